/** Smooth motion for a game with view sync: others a moment ago, and the player a moment ahead. */

/** @import { Context } from "./contract.js" */

const CORRECTION_MS = 100;
/** A command waits about this long for the server's next tick, on top of the round trip. */
const TICK_WAIT_MS = 25;
const LONGEST_PREDICTION_MS = 1000;

/**
 * @typedef {object} Motion
 * @property {string[]} [fields] The fields that hold places, at any depth: `x` and `y` by default.
 * @property {number} [jump] A number that changes by more than this at once is not smoothed.
 */

/**
 * Shows the views `delay` ms late, so that there is always one on each side to blend.
 * Items are paired by their key, their `id` or else their index.
 * @param {Pick<Context, "now">} context
 * @param {Motion & {delay?: number}} [options]
 */
export function interpolator(context, { delay = 100, ...motion } = {}) {
  /** @type {{view: any, time: number}[]} */
  let frames = [];
  return {
    /** Give it each view. @param {any} view @param {number} time */
    add(view, time) {
      const last = frames.at(-1);
      if (!last || time < last.time) frames = [];
      // An unchanged view is not sent, so the last one held until just now.
      else if (time - last.time > 2 * delay) frames.push({ view: last.view, time: time - delay });
      frames.push({ view, time });
      while (frames[1]?.time < time - 4 * delay) frames.shift();
    },
    /** The view to draw now, or undefined before the first. Do not change it. @returns {any} */
    get() {
      const time = context.now() - delay;
      const index = frames.findIndex((frame) => frame.time > time);
      if (index <= 0) return frames.at(index)?.view;
      const [from, to] = [frames[index - 1], frames[index]];
      const share = (time - from.time) / (to.time - from.time);
      return mix(to.view, from.view, motion, (next, last) => last + (next - last) * share);
    },
  };
}

/**
 * Shows the player's commands at once. It starts from what the server last said, and applies the
 * commands that this does not include yet. Where it was wrong, it glides to the truth.
 * @template State
 * @param {Pick<Context, "now" | "latency" | "live" | "pending">} context
 * @param {Motion & {
 *   command: (state: State, command: any) => void,
 *   advance?: (state: State, seconds: number) => void,
 *   local?: number,
 * }} rules Both functions change a copy, as the game's `@command` and `tick` would.
 */
export function predictor(context, { command, advance = () => {}, local = 0, ...motion }) {
  /** @type {{state: State, time: number} | undefined} */
  let known;
  /** @type {{state: State, at: number, live: boolean} | undefined} */
  let shown;
  /** @type {{from: State, to: State, at: number} | undefined} */
  let correction;

  /** @param {State} from @param {number} time @param {number} now */
  function predict(from, time, now) {
    const state = structuredClone(from);
    if (!context.live) return state;
    // When a command would have been sent that just made it into this state.
    const age = context.now() - time + context.latency() + TICK_WAIT_MS;
    let at = now - Math.min(Math.max(0, age), LONGEST_PREDICTION_MS);
    for (const sent of context.pending(local)) {
      advance(state, Math.max(0, sent.at - at) / 1000);
      command(state, sent.command);
      at = Math.max(at, sent.at);
    }
    advance(state, (now - at) / 1000);
    return state;
  }

  /** Go on from what was last shown, since the prediction has just changed. @param {number} now */
  function glide(now) {
    correction = undefined;
    if (!known || !shown || now - shown.at > CORRECTION_MS) return;
    const from = structuredClone(shown.state);
    if (context.live) advance(from, (now - shown.at) / 1000);
    correction = { from, to: predict(known.state, known.time, now), at: now };
  }

  return {
    /** Give it the player's part of each view. @param {State | undefined} state @param {number} time */
    add(state, time) {
      known = state == null ? undefined : { state, time };
      glide(performance.now());
    },
    /** The state to draw now, or undefined if there is none. @returns {State | undefined} */
    get() {
      if (!known) return undefined;
      const now = performance.now();
      if (shown?.live !== context.live) glide(now);
      let state = predict(known.state, known.time, now);
      if (correction) {
        const left = Math.exp((correction.at - now) / CORRECTION_MS);
        const off = mix(correction.to, correction.from, motion, (to, from) => from - to, 0);
        state = mix(state, off, { fields: motion.fields }, (right, by) => right + by * left);
      }
      shown = { state, at: now, live: context.live };
      return state;
    },
  };
}

/**
 * A copy of `value` in which each moving number is combined with its counterpart in `other`.
 * @param {any} value
 * @param {any} other
 * @param {Motion} motion
 * @param {(value: number, other: number) => number} combine
 * @param {number} [unpaired] stands for a moving number that jumped or has no counterpart
 * @param {boolean} [moves]
 * @returns {any}
 */
function mix(value, other, motion, combine, unpaired, moves = false) {
  const { fields = ["x", "y"], jump = Infinity } = motion;
  if (typeof value === "number" && moves) {
    const paired = typeof other === "number" && Math.abs(value - other) <= jump;
    return paired ? combine(value, other) : (unpaired ?? value);
  }
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) {
    const others = Array.isArray(other) ? other : [];
    const byId = new Map(others.map((item) => [item?.id, item]));
    return value.map((item, index) => {
      const counterpart = item?.id === undefined ? others[index] : byId.get(item.id);
      return mix(item, counterpart, motion, combine, unpaired, moves);
    });
  }
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [
      key,
      mix(item, other?.[key], motion, combine, unpaired, moves || fields.includes(key)),
    ]),
  );
}
