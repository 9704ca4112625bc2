// Short-lived decoration: smoke, debris, floating text and screen shake. None of it is game state.

/** @import { Pen } from "./paint.js" */

import { box, label, oval, TAU, within } from "./paint.js";

/** @typedef {(pen: Pen, progress: number) => void} Look */

const MOST_EFFECTS = 400;
const calm = matchMedia("(prefers-reduced-motion: reduce)");

export class Effects {
  /** @type {{x: number, y: number, vx: number, vy: number, fall: number, age: number,
   *   life: number, look: Look}[]} */
  #live = [];
  #shake = 0;

  /** @param {{x: number, y: number, life: number, vx?: number, vy?: number, fall?: number}} start
   * @param {Look} look */
  add(start, look) {
    if (this.#live.length >= MOST_EFFECTS) this.#live.shift();
    this.#live.push({ vx: 0, vy: 0, fall: 0, age: 0, look, ...start });
  }

  /** Bits thrown up from a point.
   * @param {number} x @param {number} y @param {string[]} colours */
  debris(x, y, colours, count = 10, speed = 380) {
    for (let n = 0; n < count; n++) {
      const [way, pace, size] = [
        Math.random() * TAU,
        speed * (0.4 + Math.random()),
        7 + (n % 4) * 3,
      ];
      const [vx, vy] = [Math.cos(way) * pace * 0.6, (Math.sin(way) * 0.5 - 0.7) * pace];
      this.add({ x, y, vx, vy, fall: 1500, life: 0.5 + Math.random() * 0.3 }, (pen, progress) =>
        within(pen, { turn: way + progress * 9, scale: 1 - progress ** 4 }, () =>
          box(pen, [-size, -size / 2.5, size * 2, size / 1.25, 2], colours[n % colours.length], 3),
        ),
      );
    }
  }

  /** @param {number} x @param {number} y @param {number} size */
  puff(x, y, size, colour = "#f4eee6", life = 0.6) {
    const drift = () => (Math.random() - 0.5) * size * 2;
    this.add({ x, y, vx: drift(), vy: drift() - size, life }, (pen, progress) => {
      pen.globalAlpha = 0.8;
      oval(pen, [0, 0, size * Math.min(progress * 6 + 0.4, 1) * (1 - progress ** 2)], colour, 0);
    });
  }

  /** @param {number} x @param {number} y @param {string} text @param {string} [colour] */
  say(x, y, text, colour, size = 34) {
    this.add({ x, y, vy: -size * 1.4, life: 1.4 }, (pen, progress) => {
      pen.globalAlpha = Math.min(1, (1 - progress) * 4);
      label(pen, text, [0, 0, size], colour);
    });
  }

  /** @param {number} strength */
  shake(strength) {
    if (!calm.matches) this.#shake = Math.max(this.#shake, strength);
  }

  /** How far the whole picture is off its place. */
  get jolt() {
    const now = performance.now();
    return { x: Math.sin(now / 11) * this.#shake, y: Math.cos(now / 17) * this.#shake };
  }

  /** @param {Pen} pen @param {number} seconds Since the last frame. */
  draw(pen, seconds) {
    this.#shake = this.#shake > 0.5 ? this.#shake * Math.exp(-9 * seconds) : 0;
    this.#live = this.#live.filter((effect) => effect.age + seconds < effect.life);
    for (const effect of this.#live) {
      effect.age += seconds;
      effect.vy += effect.fall * seconds;
      effect.x += effect.vx * seconds;
      effect.y += effect.vy * seconds;
      within(pen, effect, () => effect.look(pen, effect.age / effect.life));
    }
  }
}
