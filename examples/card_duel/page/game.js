/** @import { Context, Hooks } from "/contract.js" */
import { fill, h, seatMark } from "/ui.js";

export const stylesheet = "game.css";
export const strings = {
  en: {
    tagline: "Bring three cards. A win earns coins and a new card.",
    profile: "Your deck",
    "loadout.deck.help": "The larger animal wins, but a mouse scares a bear or an elephant.",
    "loadout.saved": "Your deck is saved.",
    tricks: "{name}: {count}",
    ready: "has chosen",
    last: "Last trick: {first} and {second}",
  },
};

/** @param {string} card */
const title = (card) => card[0].toUpperCase() + card.slice(1);

/** @param {HTMLElement} root @param {Context} context @returns {Hooks} */
export function mount(root, context) {
  /** @type {{hand: string[], chosen: boolean[], tricks: number[]}} */
  let view;
  /** @type {string[]} */
  let last = [];

  function draw() {
    const players = context.seats.map(({ name }, seat) =>
      h(
        "p",
        {},
        seatMark(seat),
        ` ${context.t("tricks", { name, count: view.tricks[seat] })} `,
        view.chosen[seat] && h("span", { class: "tag" }, context.t("ready")),
      ),
    );
    const disabled = !context.live || view.chosen[context.mine[0]];
    const hand = view.hand.map((card) => {
      // The second half of a double click would play the card that has moved into this one's place.
      const onclick = (/** @type {MouseEvent} */ { detail }) =>
        detail > 1 || context.play({ type: "play_card", card });
      return h("button", { disabled, onclick }, title(card));
    });
    const [first, second] = last.map(title);
    const trick = h("div", { role: "status" }, first && context.t("last", { first, second }));
    fill(root, h("div", {}, players), trick, h("div", {}, hand));
  }

  return {
    liveChanged: draw,
    snapshot(whole) {
      [view, last] = [whole, []];
      draw();
    },
    update(events) {
      for (const event of events) {
        if (event.type === "chosen") view.chosen[event.seat] = true;
        if (event.type !== "trick") continue;
        last = event.cards;
        const hand = view.hand.filter((card) => card !== last[context.mine[0]]);
        view = { hand, chosen: [false, false], tricks: event.tricks };
      }
      draw();
    },
  };
}
