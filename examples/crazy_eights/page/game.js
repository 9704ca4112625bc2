/** @import { Context, Hooks } from "/contract.js" */
import { fill, h, seatMark } from "/ui.js";

export const stylesheet = "game.css";
export const strings = {
  en: {
    tagline: "Follow suit or rank. Eights are wild.",
    draw: "Draw ({stock} left)",
    cards: "{name}: {count} cards",
    follow: "Follow {suit}",
  },
};

/** @type {Record<string, string>} */
const SUITS = { C: "♣", D: "♦", H: "♥", S: "♠" };

/** @param {HTMLElement} root @param {Context} context @returns {Hooks} */
export function mount(root, context) {
  /** @type {{top: string, suit: string, turn: number, counts: number[], stock: number}} */
  let table;
  /** @type {string[]} */
  let hand;

  // The second half of a double click would draw again, or press what has moved under the pointer.
  root.addEventListener("click", (click) => click.detail > 1 && click.stopPropagation(), {
    capture: true,
  });

  /** @param {string} card @param {object} attributes */
  const face = (card, attributes) =>
    h("button", { "data-card": card, ...attributes }, card[0].replace("T", "10"), SUITS[card[1]]);

  /** @param {string} [eight] The one whose suit is being chosen. */
  function draw(eight) {
    const disabled = !context.live || !context.mine.includes(table.turn);
    /** @param {string} card @param {string} [suit] */
    const play = (card, suit) =>
      card[0] === "8" && !suit ? draw(card) : context.play({ type: "play_card", card, suit });
    const players = context.seats.map(({ name }, seat) =>
      h(
        "p",
        { class: seat !== table.turn && "muted" },
        seatMark(seat),
        ` ${context.t("cards", { name, count: table.counts[seat] })}`,
      ),
    );
    const stock = h(
      "button",
      { disabled, onclick: () => context.play({ type: "draw" }) },
      context.t("draw", { stock: table.stock }),
    );
    const follow = context.t("follow", { suit: SUITS[table.suit] });
    const suits = Object.entries(SUITS).map(
      ([suit, sign]) => eight && h("button", { onclick: () => play(eight, suit) }, sign),
    );
    const cards = hand.map((card) => face(card, { disabled, onclick: () => play(card) }));
    const rows = [players, [stock, face(table.top, { inert: true }), follow], suits, cards];
    fill(root, ...rows.map((row) => h("div", {}, ...row)));
  }

  return {
    liveChanged: () => draw(),
    snapshot(view) {
      ({ public: table, hand } = view);
      draw();
    },
    update(events) {
      for (const event of events) {
        if (event.type === "dealt") hand.push(event.card);
        else table = event;
        hand = hand.filter((card) => card !== table.top);
      }
      draw();
    },
  };
}
