// The brushes of the canvas games: flat fills inside an ink outline. Shapes are SVG path data.

/** @typedef {CanvasRenderingContext2D} Pen */

import { INK, seatStyle } from "../ui.js";

export { INK };
export const PAPER = "#fff8ea";
export const FIRE = ["#f0482b", "#ff9d2e", "#ffe066", "#fffbe8"];
export const TAU = 2 * Math.PI;

/** @type {Map<string, Path2D>} */
const paths = new Map();

/** @param {string} data One of a fixed set of strings, as each is kept. */
export function path(data) {
  let made = paths.get(data);
  if (!made) {
    made = new Path2D(data);
    paths.set(data, made);
  }
  return made;
}

/** @param {Pen} pen @param {string} data @param {string} colour */
export function line(pen, data, colour = INK, width = 4) {
  pen.strokeStyle = colour;
  pen.lineWidth = width;
  pen.stroke(path(data));
}

/** @param {Pen} pen @param {string} data @param {string} fill */
export function shape(pen, data, fill, outline = 4) {
  pen.fillStyle = fill;
  pen.fill(path(data));
  if (outline) line(pen, data, INK, outline);
}

/** @param {Pen} pen @param {string} fill @param {number} outline */
function finish(pen, fill, outline) {
  pen.fillStyle = fill;
  pen.fill();
  if (!outline) return;
  pen.strokeStyle = INK;
  pen.lineWidth = outline;
  pen.stroke();
}

/** @param {Pen} pen @param {[x: number, y: number, rx: number, ry?: number]} where
 * @param {string} fill */
export function oval(pen, [x, y, rx, ry = rx], fill, outline = 4) {
  pen.beginPath();
  pen.ellipse(x, y, Math.max(0, rx), Math.max(0, ry), 0, 0, TAU);
  finish(pen, fill, outline);
}

/** @param {Pen} pen
 * @param {[x: number, y: number, width: number, height: number, radius: number]} where
 * @param {string} fill */
export function box(pen, where, fill, outline = 4) {
  pen.beginPath();
  pen.roundRect(...where);
  finish(pen, fill, outline);
}

/** A seat's shape. @param {Pen} pen @param {number} seat @param {number} radius */
export function emblem(pen, seat, radius, colour = INK) {
  within(pen, { scale: radius / 10 }, () => shape(pen, seatStyle(seat).shape, colour, 0));
}

/** Centred, outlined text.
 * @param {Pen} pen @param {string} text @param {[x: number, y: number, size: number]} where */
export function label(pen, text, [x, y, size], colour = PAPER) {
  pen.font = `800 ${size}px ui-rounded, "Segoe UI", Roboto, Arial, sans-serif`;
  pen.textAlign = "center";
  pen.textBaseline = "middle";
  pen.strokeStyle = INK;
  pen.lineWidth = size / 4;
  pen.strokeText(text, x, y);
  pen.fillStyle = colour;
  pen.fillText(text, x, y);
}

/** Runs `draw` with the origin moved, then turned, then scaled.
 * @param {Pen} pen
 * @param {{x?: number, y?: number, turn?: number, scale?: number, flip?: number, alpha?: number}} at
 * @param {() => void} draw */
export function within(pen, { x = 0, y = 0, turn = 0, scale = 1, flip = 1, alpha = 1 }, draw) {
  pen.save();
  pen.translate(x, y);
  pen.rotate(turn);
  pen.scale(scale * flip, scale);
  pen.globalAlpha *= clamp(alpha, 0, 1);
  draw();
  pen.restore();
}

/** A new canvas that shows `width` by `height` units round the origin, at `scale` pixels each.
 * @param {number} width @param {number} height @param {number} scale
 * @param {(pen: Pen) => void} draw */
export function picture(width, height, scale, draw) {
  const canvas = document.createElement("canvas");
  canvas.width = Math.max(1, Math.round(width * scale));
  canvas.height = Math.max(1, Math.round(height * scale));
  const pen = /** @type {Pen} */ (canvas.getContext("2d"));
  pen.lineJoin = pen.lineCap = "round";
  within(pen, { x: canvas.width / 2, y: canvas.height / 2, scale }, () => draw(pen));
  return canvas;
}

/** @param {number} value @param {number} least @param {number} most */
export function clamp(value, least, most) {
  return Math.max(least, Math.min(value, most));
}

/** The part of a gap that closes in `seconds`, at `rate` a second, whatever the frame rate.
 * @param {number} rate @param {number} seconds */
export function easing(rate, seconds) {
  return 1 - Math.exp(-rate * seconds);
}

/** A number from 0 to 1 that looks random and is the same for the same seed.
 * @param {number} seed */
export function noise(seed) {
  return Math.abs(Math.sin(seed * 127.1 + 311.7) * 43758.5453) % 1;
}
