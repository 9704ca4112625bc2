/** How the lagoon looks. None of this is game state. */

/** @import { Pen } from "/canvas/paint.js" */
import {
  box,
  easing,
  INK,
  label,
  line,
  noise,
  oval,
  PAPER,
  shape,
  TAU,
  within,
} from "/canvas/paint.js";

/** @typedef {{x: number, y: number}} Place */
/** @typedef {Place & {id: number, heading: number, mass: number, name: string}} Fish */

export const [SHORE, SIGHT] = [1600, 900];
const TILE = 260;
const NAME_END = /(?<=^.{16}).{2,}/u;
const CRUMB_COLOURS = ["#ffe066", "#ffb3c7", "#c8f7a6", PAPER];
const CORAL_COLOURS = ["#e98a9b", "#e9b27a", "#a793dc"];
const BODY = "M12 0C12-8 3-10.5-3-8.5S-11-3-14 0C-11 3-9 6.5-3 8.5S12 8 12 0Z";
const TAIL = "M2 0C-2-3-5-8-10-8C-8-4-7-2-7 0S-8 4-10 8C-5 8-2 3 2 0Z";
const FIN = "M2 0C1-4-2-7-7-7C-7-3-4 0 2 0Z";
const STAR = "M0-20L6-7L19-6L9 4L12 17L0 10L-12 17L-9 4L-19-6L-6-7Z";

/** Each fish as it is drawn, which trails its heading and size. @type {Map<number, {turn: number, size: number}>} */
const poses = new Map();

/** @param {number} seat */
export const colourOf = (seat) => `oklch(78% 0.17 ${(45 + seat * 137.5) % 360})`;

/** The beach, the water and the sea bed round `centre`. @param {Pen} pen @param {Place} centre @param {number} time */
export function drawLagoon(pen, centre, time) {
  /** @param {number} beyond @param {string} colour */
  const pool = (beyond, colour) => {
    const edge = SHORE + beyond;
    box(pen, [-edge, -edge, 2 * edge, 2 * edge, 60 + beyond], colour, 0);
  };
  pool(3 * SIGHT, "#f3dfae");
  pool(150, "#e3cb94");
  pool(105 + 10 * Math.sin(time * 1.3), "#f4fffc");
  pool(88 + 7 * Math.sin(time * 1.3 - 0.6), "#6fd3d0");
  pool(40, "#35b3c4");
  pool(-30, "#1f98b6");
  /** @param {number} at */
  const tiles = (at) =>
    Array.from({ length: 9 }, (_, n) => Math.round(at / TILE) - 4 + n).filter(
      (tile) => Math.abs(tile * TILE) < SHORE - TILE / 2,
    );
  for (const column of tiles(centre.x)) {
    for (const row of tiles(centre.y)) {
      const seed = column * 31 + row * 7.3;
      const [x, y] = [(column + noise(seed) - 0.5) * TILE, (row + noise(seed + 1) - 0.5) * TILE];
      within(pen, { x, y, turn: noise(seed + 2) * TAU }, () => drawBed(pen, seed, time));
      const alpha = 0.14 + 0.14 * Math.sin(time * 1.2 + seed);
      within(pen, { x: x + 110 + 14 * Math.sin(time / 2 + seed), y: y + 95, alpha }, () =>
        line(pen, "M-45 0Q-30-11-15 0T15 0T45 0M-10 22Q5 11 20 22T50 22", PAPER, 4),
      );
    }
  }
}

/** @param {Pen} pen @param {number} seed @param {number} time */
function drawBed(pen, seed, time) {
  const [kind, colour] = [noise(seed + 3), CORAL_COLOURS[Math.floor(noise(seed + 4) * 3)]];
  oval(pen, [0, 0, 70 + 50 * kind, 55 + 20 * kind], "#0b5f8c22", 0);
  pen.globalAlpha = 0.55;
  if (kind < 0.4) {
    for (let leaf = 0; leaf < 7; leaf++) {
      const turn = (leaf * TAU) / 7 + 0.2 * Math.sin(time * 1.5 + seed + leaf);
      within(pen, { turn, scale: 0.8 + 0.5 * noise(seed + leaf) }, () =>
        shape(pen, "M0 0C14-14 30 6 52-8C36 18 16 8 0 0Z", leaf % 2 ? "#3fcf9a" : "#1c9c78", 0),
      );
    }
  } else if (kind < 0.6) {
    for (let arm = 0; arm < 5; arm++) {
      within(pen, { turn: (arm * TAU) / 5 }, () =>
        line(pen, "M0 0L24 3L40-9M24 3L38 17", colour, 9),
      );
    }
  } else if (kind < 0.7) {
    shape(pen, STAR, colour, 0);
    line(pen, STAR, colour, 6);
  } else {
    oval(pen, [-12, 0, 32, 24], "#136e94", 0);
    oval(pen, [-17, -5, 19, 12], "#4aa9c6", 0);
    oval(pen, [34, 18, 15, 12], "#136e94", 0);
  }
}

/** @param {Pen} pen @param {Place & {id: number}} crumb @param {number} time */
export function drawCrumb(pen, { id, x, y }, time) {
  const size = 7 + Math.sin(time * 3 + id);
  oval(pen, [x, y, size * 2], "#ffffff22", 0);
  oval(pen, [x, y, size], CRUMB_COLOURS[id % CRUMB_COLOURS.length], 2.5);
}

/**
 * One that could eat `focus` frowns.
 * @param {Pen} pen @param {Fish} fish @param {string} name @param {Fish} focus
 * @param {number} time @param {number} seconds since the last frame
 */
export function drawFish(pen, { id, x, y, heading, mass }, name, focus, time, seconds) {
  const [turn, size] = [(heading * TAU) / 360, 8 * mass ** 0.4];
  const pose = poses.get(id) ?? { turn, size };
  poses.set(id, pose);
  const bend = Math.atan2(Math.sin(turn - pose.turn), Math.cos(turn - pose.turn));
  pose.turn += bend * easing(14, seconds);
  pose.size += (size - pose.size) * easing(8, seconds);
  const [scale, wag, colour] = [pose.size / 10, Math.sin(time * 11 + id), colourOf(id)];
  const [ink, fierce] = [3.5 / scale, focus.mass < 0.8 * mass];
  within(pen, { x: x + 10, y: y + 18, turn: pose.turn, scale }, () =>
    shape(pen, BODY, "#06395540", 0),
  );
  within(pen, { x, y, turn: pose.turn + wag * 0.05, scale }, () => {
    within(pen, { x: -12, turn: wag * 0.4 - bend / 3 }, () => shape(pen, TAIL, colour, ink));
    for (const side of [1, -1]) {
      within(pen, { turn: TAU / 4, flip: side }, () =>
        within(pen, { x: -7.5, y: -1, turn: -TAU / 4 + wag * 0.25 }, () =>
          shape(pen, FIN, PAPER, ink),
        ),
      );
    }
    shape(pen, BODY, colour, 0);
    line(pen, "M0-7.8Q-3.5 0 0 7.8M-6-5.8Q-8.5 0-6 5.8", "#ffffff99", 2);
    line(pen, BODY, INK, ink);
    for (const side of [1, -1]) {
      oval(pen, [6, side * 4, 2.9], PAPER, ink * 0.7);
      oval(pen, [7, side * 3.8, 1.4], fierce ? "#d92b2b" : INK, 0);
    }
    if (fierce) line(pen, "M2.5-7L6-1.2M2.5 7L6 1.2", INK, 1.5);
  });
  const short = name.replace(NAME_END, "…");
  label(pen, short, [x, y - pose.size * 1.5 - 14, 19], id === focus.id ? "#ffe066" : PAPER);
}

/** Hides the edge of sight, where things come and go. @param {Pen} pen @param {Place} centre */
export function drawMurk(pen, { x, y }) {
  const murk = pen.createRadialGradient(x, y, SIGHT * 0.55, x, y, SIGHT * 0.98);
  murk.addColorStop(0, "#0a3f6300");
  murk.addColorStop(0.7, "#0a3f6388");
  murk.addColorStop(1, "#0a3f63");
  pen.fillStyle = murk;
  pen.fillRect(x - 4 * SIGHT, y - 4 * SIGHT, 8 * SIGHT, 8 * SIGHT);
}
