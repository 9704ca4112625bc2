// Every picture of Bomberman. A cell is 100 units, and each is drawn round its cell's centre.

/** @import { Pen } from "/canvas/paint.js" */
/** @import { Direction } from "./state.js" */

import { box, emblem, FIRE, INK, line, noise, oval, PAPER, shape, within } from "/canvas/paint.js";
import { HEADINGS, HEIGHT, isFloor, WIDTH } from "./board.js";

export const CELL = 100;
export const WALL = 46;
export const WOOD = ["#eab065", "#c9853f", "#9c5f2b"];
const SHADOW = "#14132b38";

/** The lawn and its wall, from the centre of the first cell.
 * @param {Pen} pen */
export function drawGround(pen) {
  const [width, height, edge] = [WIDTH * CELL, HEIGHT * CELL, -CELL / 2];
  box(
    pen,
    [edge - WALL + 3, edge - WALL + 3, width + 2 * WALL - 6, height + 2 * WALL - 6, 22],
    "#565a86",
    6,
  );
  for (let n = 0; n < WIDTH; n++) {
    for (const y of [edge - WALL + 8, edge + height + 4])
      drawStone(pen, [n * CELL + edge, y, CELL, WALL - 12]);
  }
  for (let n = 0; n < HEIGHT; n++) {
    for (const x of [edge - WALL + 8, edge + width + 4])
      drawStone(pen, [x, n * CELL + edge, WALL - 12, CELL]);
  }
  for (let row = 0; row < HEIGHT; row++) {
    for (let column = 0; column < WIDTH; column++) {
      within(pen, { x: column * CELL, y: row * CELL }, () => drawGrass(pen, column, row));
    }
  }
  box(pen, [edge, edge, width, 16, 0], SHADOW, 0);
  box(pen, [edge, edge, width, height, 2], "transparent", 6);
}

/** @param {Pen} pen @param {number[]} where */
function drawStone(pen, [x, y, width, height]) {
  box(
    pen,
    [x + 2, y + 2, width - 4, height - 4, 7],
    noise(x + y * 7) > 0.5 ? "#8489b5" : "#767ba8",
    3,
  );
}

/** @param {Pen} pen @param {number} column @param {number} row */
function drawGrass(pen, column, row) {
  box(pen, [-50, -50, CELL + 1, CELL + 1, 0], (column + row) % 2 ? "#6fbf5e" : "#7ccb68", 0);
  if (!isFloor(column, row)) return;
  const seed = row * WIDTH + column;
  within(pen, { x: noise(seed) * 60 - 30, y: noise(seed + 0.5) * 60 - 25 }, () => {
    if (noise(seed + 0.2) < 0.86) return line(pen, "M-8 0l-3-8M0 0v-11M8 0l3-8", "#58a84f", 3.5);
    for (const [x, y] of Object.values(HEADINGS)) oval(pen, [x * 5, y * 5, 4], PAPER, 0);
    oval(pen, [0, 0, 3], FIRE[1], 0);
  });
}

/** @param {Pen} pen */
export function drawPillar(pen) {
  box(pen, [-44, -30, 98, 88, 14], SHADOW, 0);
  box(pen, [-47, -56, 94, 103, 12], "#5f6492", 0);
  box(pen, [-47, -56, 94, 78, 12], "#9ba1c9", 0);
  box(pen, [-32, -43, 64, 52, 8], "#b2b7d9", 0);
  line(pen, "M-16 24v21M18 24v21", "#494d77", 3);
  box(pen, [-47, -56, 94, 103, 12], "transparent", 5);
}

/** @param {Pen} pen */
export function drawCrate(pen) {
  box(pen, [-40, -30, 92, 84, 10], SHADOW, 0);
  box(pen, [-44, -50, 88, 94, 7], WOOD[2], 0);
  box(pen, [-44, -50, 88, 72, 7], WOOD[0], 0);
  box(pen, [-32, -39, 64, 50, 2], WOOD[1], 0);
  line(pen, "M-11-39v50M11-39v50", WOOD[2], 2.5);
  shape(pen, "M-32 11v-10L20-39h12v10L-20 11z", WOOD[0], 0);
  line(pen, "M-32-39h64v50h-64zM-32 1L20-39M32-29L-20 11", WOOD[2], 2.5);
  line(pen, "M-30 24v18M30 24v18M-30 33h60", "#744420", 2.5);
  box(pen, [-44, -50, 88, 94, 7], "transparent", 5);
}

/** @param {Pen} pen @param {number} seconds @param {boolean} hot */
export function drawBomb(pen, seconds, hot) {
  oval(pen, [0, 32, 32, 11], SHADOW, 0);
  line(pen, "M12-30q6-18 20-14", INK, 9);
  line(pen, "M12-30q6-18 20-14", WOOD[0], 4);
  within(pen, { turn: 0.38 }, () => box(pen, [-10, -39, 20, 14, 3], "#9ba1c9"));
  oval(pen, [0, 3, 33], hot ? FIRE[0] : "#383557", 5);
  line(pen, "M-22-3q3-14 15-17", "#ffffffaa", 5);
  within(pen, { x: 34, y: -44, turn: seconds * 14, scale: 1 + Math.sin(seconds * 40) / 4 }, () =>
    shape(pen, "M0-13l3 9 10 4-10 3-3 10-4-10-9-3 9-4z", FIRE[2], 2),
  );
}

/** @type {Record<string, [string, (pen: Pen) => void]>} */
const BADGES = {
  range: [
    "#ff7a59",
    (pen) => {
      shape(
        pen,
        "M2-25c2 12 17 17 17 31a19 18 0 0 1-38 0c0-8 4-12 7-16l4 7c3-7 2-15 10-22z",
        FIRE[2],
      );
      shape(pen, "M0 2c8 8 9 17 0 17s-8-9 0-17z", FIRE[0], 0);
    },
  ],
  bomb: [
    "#58b7ff",
    (pen) => within(pen, { x: -2, y: 3, scale: 0.56 }, () => drawBomb(pen, 0, false)),
  ],
  fuse: [
    "#ffd23f",
    (pen) => {
      line(pen, "M-6-23h12M0-23v8", INK, 5);
      oval(pen, [0, 4, 19], PAPER);
      shape(pen, "M0 4v-14a14 14 0 0 1 14 14z", FIRE[0], 0);
      line(pen, "M0-8v12h11", INK, 3.5);
    },
  ],
  jump: [
    "#5ee0b5",
    (pen) => {
      shape(pen, "M0-25l19 19h-10v10h-18v-10h-10z", PAPER);
      line(pen, "M-11 13h22M-11 22h22", INK, 5);
    },
  ],
  invulnerable: [
    "#c08cff",
    (pen) => {
      shape(pen, "M0-24q10 7 20 6 2 30-20 42-22-12-20-42 10 1 20-6z", PAPER);
      shape(pen, "M0-15q6 4 13 4 0 19-13 27z", FIRE[1], 0);
    },
  ],
  dodge: ["#9fe3ff", (pen) => shape(pen, "M6-25l-22 29h13l-4 21 23-30h-14z", PAPER)],
};

/** A power-up or an ability. One that this page has no picture for gets the dodge's.
 * @param {Pen} pen @param {string} kind */
export function drawBadge(pen, kind) {
  const [colour, drawSign] = BADGES[kind] ?? BADGES.dodge;
  box(pen, [-35, -35, 70, 70, 18], colour, 5);
  box(pen, [-29, -29, 58, 58, 13], "#ffffff38", 0);
  drawSign(pen);
}

/** @param {Pen} pen */
export function drawShadow(pen) {
  oval(pen, [0, 34, 30, 10], SHADOW, 0);
}

/**
 * A sapper in a hard hat, which carries the seat's colour and shape.
 * @param {Pen} pen
 * @param {{seat: number, colour: string, facing: Direction, stride: number, blinks?: boolean}} pose
 *   `stride` is from -1 to 1, and 0 at rest.
 */
export function drawSapper(pen, { seat, colour, facing, stride, blinks }) {
  const [dx, dy] = HEADINGS[facing];
  for (const side of [-1, 1]) {
    const swing = side * stride;
    oval(
      pen,
      [dx ? swing * 15 + side * 4 : side * 13, 30 + (dx ? 0 : swing * 6), 12, 8],
      "#4a3b52",
    );
  }
  pen.translate(0, -Math.abs(stride) * 4);
  box(pen, [-20, -6, 40, 34, 13], colour);
  line(pen, "M-18 16h36", INK, 4);
  for (const side of dx ? [-dx] : [-1, 1]) {
    oval(pen, [dx ? stride * 13 : side * 26, 11 - (dx ? 0 : side * stride * 6), 8], PAPER);
  }
  oval(pen, [0, -22, 30, 25], dy < 0 ? "#7a4e36" : "#ffdcb5");
  for (const side of dy < 0 ? [] : [-1, 1]) {
    const x = dx * 12 + side * (dx ? 8 : 11);
    oval(pen, [x + side * 7, -9, 4.5, 3], "#ff9f8f", 0);
    oval(pen, [x, -17, 4, blinks ? 1.2 : 6.5], INK, 0);
  }
  shape(pen, "M-32-30c-2-44 66-44 64 0z", colour);
  line(pen, "M-23-42q3-10 11-14", "#ffffff99", 4);
  box(pen, [-36 + dx * 5, -34, 72, 9, 5], colour);
  within(pen, { x: dx * 9, y: -47 }, () => emblem(pen, seat, 10));
}

/** @param {Pen} pen @param {string} colour */
export function drawGhost(pen, colour) {
  shape(pen, "M-28 26v-42a28 30 0 0 1 56 0v42l-9-8-10 8-9-8-9 8-10-8z", PAPER);
  line(pen, "M-16-20l10 10m0-10l-10 10M6-20l10 10m0-10l-10 10", INK, 3.5);
  pen.beginPath();
  pen.ellipse(0, -58, 20, 6, 0, 0, 7);
  pen.strokeStyle = colour;
  pen.lineWidth = 6;
  pen.stroke();
}

/** @param {Pen} pen */
export function drawWing(pen) {
  shape(pen, "M0 8q8-26 38-28 0 12-8 15 4 8-7 11-4 10-23 2z", "#d9fff0", 3);
}
