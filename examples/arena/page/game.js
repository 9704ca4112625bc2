/** @import { Context, Hooks } from "/contract.js" */
/** @import { Fish } from "./art.js" */
import { clamp, easing, within } from "/canvas/paint.js";
import { animate, bindKeys, display } from "/canvas/stage.js";
import { interpolator, predictor } from "/sync.js";
import { clockText, fill, h } from "/ui.js";
import { colourOf, drawCrumb, drawFish, drawLagoon, drawMurk, SHORE, SIGHT } from "./art.js";

export const icon = "icon.svg";
export const stylesheet = "game.css";
export const strings = {
  en: {
    tagline: "Eat crumbs and smaller fish. Swim from bigger ones.",
    hint: "Steer with the pointer or the arrow keys.",
    bot: "Bot",
  },
};

const STEER_MS = 50;

/** @param {HTMLElement} root @param {Context} context @returns {Hooks} */
export function mount(root, context) {
  const [canvas, clock, board] = [h("canvas"), h("b", { class: "clock" }), h("ol")];
  const hint = h("p", { hidden: true }, context.t("hint"));
  fill(root, canvas, h("aside", {}, clock, board), hint);

  const lagoon = interpolator(context, { jump: 100 });
  const me = predictor(context, {
    jump: 100,
    command: (/** @type {Fish} */ fish, { heading }) => Object.assign(fish, { heading }),
    advance(fish, seconds) {
      const [step, heading] = [(420 / fish.mass ** 0.2) * seconds, (fish.heading * Math.PI) / 180];
      fish.x = clamp(fish.x + step * Math.cos(heading), -SHORE, SHORE);
      fish.y = clamp(fish.y + step * Math.sin(heading), -SHORE, SHORE);
    },
  });
  const steer = steering(canvas, context);

  /** The hall names the bots, but a replay has only the seats of its end.
   * @param {number} seat @param {string} name */
  const nameOf = (seat, name) =>
    name || (context.seats[seat]?.bot ? context.seats[seat].name : context.t("bot"));
  const showLeaders = display(board, (/** @type {[number, string, number][]} */ leaders) =>
    leaders.map(([seat, name, mass]) => {
      const dot = h("i", { style: { background: colourOf(seat) } });
      const own = context.mine.includes(seat);
      return h(
        "li",
        { class: own ? "own" : "" },
        dot,
        h("span", {}, nameOf(seat, name)),
        h("b", {}, mass),
      );
    }),
  );

  /** @type {{x: number, y: number} | undefined} */
  let camera;
  animate(context, canvas, (pen, { width, height, seconds, realSeconds }) => {
    steer();
    /** @type {{fish: Fish[], crumbs: Fish[], leaders: [number, string, number][]} | undefined} */
    const view = lagoon.get();
    if (!view) return;
    const own = context.replay ? undefined : me.get();
    const fish = view.fish.map((each) => (each.id === own?.id ? own : each));
    fish.sort((a, b) => a.mass - b.mass);
    const followed = fish.find(({ id }) => id === context.mine[0]) ?? fish.at(-1);
    // Everyone may have left.
    const focus = followed ?? /** @type {Fish} */ (camera ?? { x: 0, y: 0 });
    camera ??= { x: focus.x, y: focus.y };
    camera.x += (focus.x - camera.x) * easing(8, realSeconds);
    camera.y += (focus.y - camera.y) * easing(8, realSeconds);

    const scale = Math.max(0.62, Math.max(width, height) / (1.75 * SIGHT));
    const time = context.now() / 1000;
    const [x, y] = [width / 2 - camera.x * scale, height / 2 - camera.y * scale];
    within(pen, { x, y, scale }, () => {
      drawLagoon(pen, focus, time);
      for (const crumb of view.crumbs) drawCrumb(pen, crumb, time);
      for (const each of fish)
        drawFish(pen, each, nameOf(each.id, each.name), focus, time, seconds);
      drawMurk(pen, focus);
    });
    const leads = !followed || view.leaders.some(([seat]) => seat === focus.id);
    showLeaders(leads ? view.leaders : [...view.leaders, [focus.id, focus.name, focus.mass]]);
    clock.textContent = clockText(Number(context.options.minutes) * 60 - time);
  });

  return {
    snapshot(view, time) {
      lagoon.add(view, time);
      const own = view.fish.find((/** @type {Fish} */ fish) => fish.id === context.mine[0]);
      me.add(own, time);
      hint.hidden = context.replay || !own;
    },
  };
}

/** Gives a function that sends any new heading. @param {HTMLElement} canvas @param {Context} context */
function steering(canvas, context) {
  /** @type {number | undefined} */
  let wanted;
  let sent = { heading: wanted, at: 0 };
  /** @param {number} x @param {number} y */
  const aim = (x, y) => {
    if (x || y) wanted = Math.round((Math.atan2(y, x) * 180) / Math.PI);
  };
  canvas.onpointermove = canvas.onpointerdown = ({ offsetX, offsetY }) =>
    aim(offsetX - canvas.clientWidth / 2, offsetY - canvas.clientHeight / 2);
  const held = { ArrowLeft: 0, ArrowRight: 0, ArrowUp: 0, ArrowDown: 0 };
  const onKey = (/** @type {string} */ code) => (/** @type {boolean} */ down) => {
    Object.assign(held, { [code]: Number(down) });
    aim(held.ArrowRight - held.ArrowLeft, held.ArrowDown - held.ArrowUp);
  };
  bindKeys(context.signal, Object.fromEntries(Object.keys(held).map((key) => [key, onKey(key)])));
  return () => {
    if (!context.mine.length) sent.heading = undefined; // The next fish has not been told.
    if (!context.live || !context.mine.length) return;
    if (wanted === sent.heading || performance.now() < sent.at + STEER_MS) return;
    sent = { heading: wanted, at: performance.now() };
    context.play({ type: "steer", heading: wanted });
  };
}
