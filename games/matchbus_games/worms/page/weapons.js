// What each weapon asks of its player, and its picture: pointing right, in centimetres.

/** @import { Pen } from "/canvas/paint.js" */

import { box, INK, line, oval, PAPER, shape, within } from "/canvas/paint.js";

export const MAX_AIM = 15;
export const MAX_CHARGES = 42;
export const AIM_STEP = Math.PI / 32;

const [STEEL, RED, GOLD, OLIVE] = ["#9ba1c9", "#f0482b", "#ffd23f", "#6b9b45"];

/** @param {Pen} pen @param {string} colour */
function drawGrenade(pen, colour) {
  box(pen, [-5, -23, 10, 10, 2], STEEL, 3);
  oval(pen, [0, 1, 14, 16], colour, 3);
  line(pen, "M-13-4h26M-13 6h26M-4-14q-4 15 0 30M4-14q4 15 0 30", "#14132b66", 2);
  line(pen, "M4-22q13 2 14 18", INK, 3);
}

/** @param {Pen} pen @param {string} colour */
function drawRocket(pen, colour) {
  shape(pen, "M-12 0l-14-14 3 14-3 14z", colour, 3);
  shape(pen, "M-20-7h28v14h-28z", PAPER, 3);
  shape(pen, "M8-8q12 0 19 8-7 8-19 8z", colour, 3);
}

/** @param {Pen} pen */
function drawMortarShell(pen) {
  shape(pen, "M-8 0l-18-12v24z", STEEL, 3);
  oval(pen, [3, 0, 19, 13], "#565a86", 3);
  line(pen, "M8-10v20", GOLD, 4);
}

/**
 * @typedef {"bazooka" | "mortar" | "green_grenade" | "red_grenade" | "banana" | "holy_grenade"
 *   | "dynamite" | "bat" | "air_strike" | "teleport"} Weapon
 * @typedef {{aimed?: true, charged?: true, fused?: true, targeted?: true,
 *   draw: (pen: Pen) => void, drawShot?: (pen: Pen) => void}} Spec
 */

/** @type {Omit<Spec, "draw">} */
const THROWN = { aimed: true, charged: true, fused: true };

/** @type {Record<Weapon, Spec>} */
export const WEAPONS = {
  bazooka: {
    aimed: true,
    charged: true,
    draw(pen) {
      box(pen, [-4, 4, 8, 15, 2], "#565a86", 3);
      box(pen, [-30, -8, 58, 16, 3], OLIVE, 3);
      box(pen, [22, -11, 11, 22, 3], GOLD, 3);
      box(pen, [-33, -10, 8, 20, 2], "#565a86", 3);
      line(pen, "M-19-3h34", "#ffffff66", 2.5);
    },
    drawShot: (pen) => drawRocket(pen, RED),
  },
  mortar: {
    aimed: true,
    charged: true,
    draw(pen) {
      shape(pen, "M22-13h-34a13 13 0 0 0 0 26h34z", "#565a86", 3);
      box(pen, [18, -16, 10, 32, 3], STEEL, 3);
      line(pen, "M-2-10v20", GOLD, 4);
    },
    drawShot: drawMortarShell,
  },
  green_grenade: { ...THROWN, draw: (pen) => drawGrenade(pen, OLIVE) },
  red_grenade: {
    ...THROWN,
    draw(pen) {
      for (const x of [-14, 14]) oval(pen, [x, 11, 8], GOLD, 3);
      drawGrenade(pen, RED);
    },
  },
  banana: {
    ...THROWN,
    draw(pen) {
      shape(pen, "M-24 2q26 8 36-19l7 1q5 34-26 31-12-2-17-13z", GOLD, 3);
      line(pen, "M-12 8q20 3 27-15", "#d99a1c", 2);
      line(pen, "M15-17l1-6", INK, 6);
    },
  },
  holy_grenade: {
    ...THROWN,
    draw(pen) {
      shape(pen, "M-3-12v-6h-6v-6h6v-6h6v6h6v6h-6v6z", PAPER, 2.5);
      oval(pen, [0, 3, 17], GOLD, 3);
      line(pen, "M-14 3h28M0 3v-14", PAPER, 4);
      oval(pen, [0, 3, 4], RED, 2);
    },
  },
  dynamite: {
    fused: true,
    draw(pen) {
      line(pen, "M0-20q0-10 10-9", INK, 3);
      for (const x of [-16, 5, -5.5]) box(pen, [x, -20, 11, 36, 3], RED, 3);
      box(pen, [-17, -6, 34, 8, 1], PAPER, 2.5);
      oval(pen, [12, -29, 4], GOLD, 2);
    },
  },
  bat: {
    aimed: true,
    draw(pen) {
      shape(pen, "M-28-3l18 0 36-6a9 9 0 0 1 0 18l-36-6h-18z", "#eab065", 3);
      box(pen, [-32, -6, 6, 12, 3], RED, 3);
    },
  },
  air_strike: {
    targeted: true,
    draw(pen) {
      line(pen, "M-6-14v-16", INK, 4);
      box(pen, [-13, -16, 26, 38, 5], OLIVE, 3);
      box(pen, [-8, -10, 16, 10, 2], "#9fe3ff", 2);
      oval(pen, [0, 10, 5], RED, 2);
      line(pen, "M2-30q4 4 0 8M9-33q7 7 0 14", RED, 2.5);
    },
    drawShot: (pen) => within(pen, { x: 10, scale: 1.25 }, () => drawRocket(pen, OLIVE)),
  },
  teleport: {
    targeted: true,
    draw(pen) {
      oval(pen, [0, 0, 21], "#9a63f0", 3);
      line(pen, "M0 0a3 3 0 0 1 6 0 7 7 0 0 1-14 0 11 11 0 0 1 22 0 15 15 0 0 1-15 15", PAPER, 3);
    },
  },
};

export const WEAPON_NAMES = /** @type {Weapon[]} */ (Object.keys(WEAPONS));

/** @param {Pen} pen @param {Weapon | "fragment"} kind */
export function drawShot(pen, kind) {
  if (kind === "fragment") oval(pen, [0, 0, 8], GOLD, 3);
  else (WEAPONS[kind].drawShot ?? WEAPONS[kind].draw)(pen);
}
