// Turns what the player holds and picks into commands.
//
// The player edits a `wish`, which is drawn at once. The server takes most commands only from a
// worm that stands still, so the difference from its own state is sent whenever it would listen.

/** @import { Context } from "/contract.js" */
/** @import { GameEvent, View } from "./state.js" */
/** @import { Weapon } from "./weapons.js" */

import { clamp } from "/canvas/paint.js";
import { apply, EMPTY_HAND, inControl, passTime, wormOf } from "./state.js";
import { MAX_AIM, MAX_CHARGES, WEAPON_NAMES, WEAPONS } from "./weapons.js";

/**
 * @typedef {"left" | "right" | "up" | "down"} Arrow
 * @typedef {Arrow | "jump" | "back_jump" | "fire"} Action
 * @typedef {Pick<View, "weapon" | "aim" | "charges" | "fuse" | "target">} Hand
 */

const FULL_CHARGE_MS = 1800;
const [FIRST_REPEAT_MS, REPEAT_MS] = [220, 70];
/** A `walk` lasts 500 ms, so this keeps a worm going. */
const STRIDE_MS = 200;
const METRE = 1000;
/** @type {Record<Arrow, [number, number]>} */
const ARROWS = { left: [-1, 0], right: [1, 0], up: [0, 1], down: [0, -1] };

export class Controls {
  /** @type {Hand} */
  wish;
  /** When each held arrow next repeats. @type {Map<Arrow, number>} */
  #held = new Map();
  /** @type {{type: "walk", facing: number} | {type: "jump" | "back_jump"} | null} */
  #move = null;
  /** @type {number | null} */
  #chargingSince = null;
  #firing = false;
  #sending = false;
  /** @type {Weapon} */
  #favourite = "bazooka";
  /** By worm. @type {Record<number, number>} */
  #lastAim = {};

  /** @param {Context} context @param {View} view Kept up with the server, ahead of the picture. */
  constructor(context, view) {
    this.context = context;
    this.view = view;
    const { weapon, aim, charges, fuse, target } = view;
    this.wish = { weapon, aim, charges, fuse: fuse ?? EMPTY_HAND.fuse, target };
    if (!weapon) this.#beginTurn();
  }

  get mayMove() {
    return this.context.mine.includes(this.view.seat) && inControl(this.view);
  }

  get mayArm() {
    return this.mayMove && this.view.phase === "acting";
  }

  get #mayAdjust() {
    return this.mayArm && !this.#firing && this.#chargingSince === null;
  }

  get #spec() {
    return this.mayArm && this.wish.weapon ? WEAPONS[this.wish.weapon] : null;
  }

  /** @param {GameEvent} event @param {number} time */
  received(event, time) {
    apply(this.view, event, time);
    if (event.type === "turn_started") this.#beginTurn();
    if (event.type === "fired") [this.#chargingSince, this.#firing] = [null, false];
  }

  #beginTurn() {
    const weapon =
      [this.#favourite, ...WEAPON_NAMES].find((name) => this.view.ammo[name] !== 0) ?? null;
    this.wish = {
      ...this.wish,
      weapon,
      aim: this.#lastAim[this.view.worm] ?? 0,
      charges: 0,
      target: null,
    };
    this.#move = this.#chargingSince = null;
    this.#firing = false;
  }

  /** @param {Weapon} weapon */
  select(weapon) {
    if (!this.#mayAdjust || this.view.ammo[weapon] === 0 || weapon === this.wish.weapon) return;
    Object.assign(this.wish, { weapon, charges: 0, target: null });
    if (!WEAPONS[weapon].targeted) this.#favourite = weapon;
  }

  /** @param {number} way 1 for the next weapon with ammunition, -1 for the one before. */
  cycle(way) {
    const stocked = WEAPON_NAMES.filter((name) => this.view.ammo[name] !== 0);
    const index = this.wish.weapon ? stocked.indexOf(this.wish.weapon) : 0;
    const weapon = stocked.at((index + way) % stocked.length);
    if (weapon) this.select(weapon);
  }

  /** @param {number} seconds */
  setFuse(seconds) {
    if (this.#mayAdjust) this.wish.fuse = seconds;
  }

  /** @param {number} x @param {number} y */
  setTarget(x, y) {
    if (!this.#mayAdjust || !this.#spec?.targeted) return;
    /** @type {(value: number, most: number) => number} */
    const snap = (value, most) => Math.round(clamp(value, METRE, most) / METRE) * METRE;
    this.wish.target = [snap(x, this.view.width), -snap(-y, this.view.height)];
  }

  /** @param {Action} action @param {boolean} down */
  change(action, down) {
    if (action === "fire") this.#trigger(down);
    else if (action === "jump" || action === "back_jump") {
      if (down && wormOf(this.view).motion !== "airborne") this.#move = { type: action };
    } else if (down) {
      this.#held.set(action, performance.now() + FIRST_REPEAT_MS);
      this.#nudge(action);
    } else this.#held.delete(action);
    this.step();
  }

  /** @param {boolean} down */
  #trigger(down) {
    if (down && this.#mayAdjust && this.#spec) {
      if (this.#spec.charged) this.#chargingSince = performance.now();
      else this.#firing = true;
    } else if (!down && this.#chargingSince !== null) {
      this.#charge();
      this.#chargingSince = null;
      this.#firing = true;
    }
  }

  #charge() {
    if (this.#chargingSince === null) return;
    const part = Math.min(1, (performance.now() - this.#chargingSince) / FULL_CHARGE_MS);
    this.wish.charges = Math.max(this.wish.charges, Math.floor(part * MAX_CHARGES));
  }

  /** One step of an arrow. Returns the ms until it may repeat. @param {Arrow} arrow */
  #nudge(arrow) {
    const [dx, dy] = ARROWS[arrow];
    const worm = wormOf(this.view);
    if (this.#spec?.targeted) {
      const [x, y] = this.wish.target ?? [worm.x, worm.y];
      this.setTarget(x + dx * METRE, y + dy * METRE);
    } else if (dx) {
      if (this.#move?.type === "walk" || !this.#move) this.#move = { type: "walk", facing: dx };
      return STRIDE_MS;
    } else if (this.#spec?.aimed && !this.#firing) {
      this.wish.aim = this.#lastAim[worm.worm] = clamp(this.wish.aim + dy, -MAX_AIM, MAX_AIM);
    }
    return REPEAT_MS;
  }

  /** Call it on every frame. */
  step() {
    const now = performance.now();
    for (const [arrow, due] of this.#held) {
      if (due <= now) this.#held.set(arrow, now + this.#nudge(arrow));
    }
    this.#charge();
    passTime(this.view, this.context.now());
    if (this.#sending || !this.mayMove) return;
    const { motion, facing } = wormOf(this.view);
    const commands = motion === "idle" ? this.#arming() : [];
    if (this.#chargingSince !== null || this.#firing || motion === "airborne") this.#move = null;
    // A walking worm would take any `walk` as a call to go on the way it faces.
    const goesOn =
      motion === "walking" && this.#move?.type === "walk" && this.#move.facing === facing;
    if (this.#move && (motion === "idle" || goesOn)) {
      commands.push(this.#move);
      this.#move = null;
    }
    if (commands.length) this.#send(commands);
  }

  /** The commands that make the server's hand the wished one. @returns {object[]} */
  #arming() {
    const { wish } = this;
    const spec = this.#spec;
    if (!spec) return [];
    const commands = [];
    /** @type {Hand} */
    let hand = this.view;
    if (hand.weapon !== wish.weapon) {
      commands.push({ type: "select", weapon: wish.weapon });
      hand = EMPTY_HAND;
    }
    if (spec.aimed && wish.aim !== hand.aim)
      commands.push({ type: "aim", steps: wish.aim - hand.aim });
    if (spec.fused && wish.fuse !== hand.fuse)
      commands.push({ type: "set_fuse", seconds: wish.fuse });
    if (wish.target && `${wish.target}` !== `${hand.target}`) {
      commands.push({ type: "target", x: wish.target[0], y: wish.target[1] });
    }
    if (wish.charges > hand.charges)
      commands.push({ type: "charge", steps: wish.charges - hand.charges });
    if (this.#firing && wish.charges < MAX_CHARGES) commands.push({ type: "fire" });
    this.#firing = false;
    return commands;
  }

  /** @param {object[]} commands */
  async #send(commands) {
    this.#sending = true;
    await Promise.all(commands.map((command) => this.context.play(command)));
    this.#sending = false;
  }
}
