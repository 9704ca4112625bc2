/** Pieces, drawn in SVG at one unit to a cell. */

import { seatStyle, svg } from "/ui.js";

/** @import { Cell } from "./rules.js" */

/** One path for all of `cells`, joined where they meet. @param {Cell[]} cells @param {number} inset */
export function outline(cells, inset) {
  const has = (/** @type {number} */ x, /** @type {number} */ y) =>
    cells.some(([a, b]) => a === x && b === y);
  const side = 1 - 2 * inset;
  /** @param {Cell} cell @param {boolean} wide @param {boolean} tall */
  const box = ([x, y], wide, tall) =>
    `M${x + inset} ${y + inset}h${side + +wide}v${side + +tall}h${-side - +wide}z`;
  return cells
    .map(([x, y]) => {
      const [right, below] = [has(x + 1, y), has(x, y + 1)];
      if (right && below && has(x + 1, y + 1)) return box([x, y], true, true);
      return box([x, y], right, false) + box([x, y], false, below);
    })
    .join("");
}

/** @param {Cell[]} cells @param {number} seat */
export function tiles(cells, seat) {
  const { color, shade, shape } = seatStyle(seat);
  /** @param {string} fill @param {number} y */
  const layer = (fill, y) =>
    svg("path", {
      class: "slab",
      d: outline(cells, 0.16),
      fill,
      stroke: fill,
      transform: `translate(0 ${y})`,
    });
  const marks = cells.map(([x, y]) =>
    svg("path", {
      d: shape,
      fill: shade,
      transform: `translate(${x + 0.5} ${y + 0.46}) scale(0.022)`,
    }),
  );
  return svg("g", { class: "piece" }, layer(shade, 0.05), layer(color, -0.04), marks);
}

/** A piece in the middle of a square of five cells. @param {Cell[]} cells @param {number} seat */
export function thumbnail(cells, seat) {
  const [left, top] = [0, 1].map((axis) => {
    const along = cells.map((cell) => cell[axis]);
    return (Math.min(...along) + Math.max(...along)) / 2 - 2;
  });
  return svg("svg", { viewBox: `${left} ${top} 5 5`, "aria-hidden": "true" }, tiles(cells, seat));
}
