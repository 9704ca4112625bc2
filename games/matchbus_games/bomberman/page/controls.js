// Keys, a gamepad and touch, as commands for up to three local players.

/** @import { Command } from "./predictor.js" */
/** @import { Direction } from "./state.js" */

import { bindKeys } from "/canvas/stage.js";

/** @typedef {Direction | "place_bomb" | "use_ability"} Action */

/** @type {Record<string, Action>[]} */
const KEYBOARDS = [
  {
    KeyW: "up",
    KeyA: "left",
    KeyS: "down",
    KeyD: "right",
    Space: "place_bomb",
    KeyE: "use_ability",
  },
  {
    ArrowUp: "up",
    ArrowLeft: "left",
    ArrowDown: "down",
    ArrowRight: "right",
    Enter: "place_bomb",
    NumpadEnter: "place_bomb",
    Period: "use_ability",
  },
];
/** By their numbers in the standard layout. @type {Record<number, Action>} */
const PAD_BUTTONS = {
  0: "place_bomb",
  1: "use_ability",
  12: "up",
  13: "down",
  14: "left",
  15: "right",
};
const DEAD_ZONE = 0.45;

/** The first gamepad. A browser may offer none at all to a plain-HTTP page. */
export function gamepad() {
  return navigator.getGamepads?.().find((pad) => pad?.connected) ?? null;
}

export class Controls {
  /** For each local player, the directions held. The latest wins. @type {Direction[][]} */
  #held;
  /** @type {Action[]} */
  #padActions = [];

  /**
   * A lone player gets both sets of keys. The gamepad is the last player's.
   * @param {number} players
   * @param {AbortSignal} signal
   * @param {(command: Command, local: number) => void} send
   */
  constructor(players, signal, send) {
    this.send = send;
    this.#held = Array.from({ length: players }, () => []);
    for (const [index, keys] of KEYBOARDS.entries()) {
      const local = Math.min(index, players - 1);
      const handlers = Object.entries(keys).map(([code, action]) => [
        code,
        (/** @type {boolean} */ down) => this.change(local, action, down),
      ]);
      bindKeys(signal, Object.fromEntries(handlers));
    }
  }

  /** @param {number} local */
  direction(local) {
    return this.#held[local].at(-1) ?? null;
  }

  /** @param {number} local @param {Action} action @param {boolean} down */
  change(local, action, down) {
    if (action === "place_bomb" || action === "use_ability") {
      if (down) this.send({ type: action }, local);
      return;
    }
    const [held, before] = [this.#held[local], this.direction(local)];
    if (down) held.push(action);
    else if (held.includes(action)) held.splice(held.indexOf(action), 1);
    const direction = this.direction(local);
    if (direction !== before) this.send({ type: "move", direction }, local);
  }

  readGamepad() {
    const pad = gamepad();
    const [before, now] = [this.#padActions, pad ? actionsOf(pad) : []];
    this.#padActions = now;
    const local = this.#held.length - 1;
    for (const action of now) if (!before.includes(action)) this.change(local, action, true);
    for (const action of before) if (!now.includes(action)) this.change(local, action, false);
  }
}

/** @param {Gamepad} pad */
function actionsOf({ buttons, axes: [x = 0, y = 0] }) {
  const actions = buttons.flatMap(({ pressed }, n) => (pressed && PAD_BUTTONS[n]) || []);
  if (Math.hypot(x, y) > DEAD_ZONE) {
    if (Math.abs(x) > Math.abs(y)) actions.push(x > 0 ? "right" : "left");
    else actions.push(y > 0 ? "down" : "up");
  }
  return [...new Set(actions)];
}
