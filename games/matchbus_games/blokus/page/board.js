/** The board: the pieces on it, the player's corners, and the preview of their move. */

import { fill, seatStyle, svg } from "/ui.js";
import { cellsOf, SIZE, START_CORNERS } from "./rules.js";
import { outline, tiles } from "./tiles.js";

/** @import { Cell } from "./rules.js" */
/** @import { Move } from "./game.js" */

const DROP_MS = 240;

export class Board {
  #pieces = svg("g", { class: "pieces" });
  #corners = svg("g", { class: "corners" });
  #preview = svg("g", { class: "preview" });
  /** Each seat's latest piece, which stands out. @type {Map<number, Element>} */
  #latest = new Map();
  #nextDrop = 0;

  /** @param {string} label */
  constructor(label) {
    const well = svg("rect", {
      class: "well",
      x: 0.05,
      y: 0.05,
      width: 0.9,
      height: 0.9,
      rx: 0.14,
    });
    const starts = START_CORNERS.map(([x, y], seat) => {
      const { color, shape } = seatStyle(seat);
      return svg("path", {
        d: shape,
        fill: color,
        transform: `translate(${x + 0.5} ${y + 0.5}) scale(0.03)`,
      });
    });
    this.element = svg(
      "svg",
      { class: "board", viewBox: `0 0 ${SIZE} ${SIZE}`, role: "img", "aria-label": label },
      svg(
        "pattern",
        { id: "blokus-wells", width: 1, height: 1, patternUnits: "userSpaceOnUse" },
        well,
      ),
      svg("rect", { width: SIZE, height: SIZE, fill: "url(#blokus-wells)" }),
      starts,
      this.#pieces,
      this.#corners,
      this.#preview,
    );
  }

  /** Where the pointer is, in cells and fractions of one. @param {MouseEvent} event */
  locate({ clientX, clientY }) {
    const { left, top, width } = this.element.getBoundingClientRect();
    return [clientX - left, clientY - top].map((pixels) => (pixels * SIZE) / width);
  }

  /** @param {Move[]} moves */
  reset(moves) {
    fill(this.#pieces);
    for (const move of moves) this.add(move, false);
  }

  /** @param {Move} move @param {boolean} animated */
  add(move, animated) {
    const cells = cellsOf(move);
    const piece = tiles(cells, move.seat);
    const halo = svg("path", { class: "halo", d: outline(cells, 0.16) });
    this.#latest.get(move.seat)?.remove();
    this.#latest.set(move.seat, halo);
    piece.prepend(halo);
    this.#pieces.append(piece);
    if (!animated) return;
    // Bots move in an instant, so their pieces take turns to land.
    const delay = Math.min(Math.max(this.#nextDrop - performance.now(), 0), 3 * DROP_MS);
    this.#nextDrop = performance.now() + delay + DROP_MS;
    piece.style.animation = `blokus-drop ${DROP_MS}ms ${delay}ms ease-out backwards`;
  }

  /** @param {Cell[]} corners @param {number} seat */
  showCorners(corners, seat) {
    const { color } = seatStyle(seat);
    const dots = corners.map(([x, y]) =>
      svg("circle", { cx: x + 0.5, cy: y + 0.5, r: 0.15, fill: color }),
    );
    fill(this.#corners, dots);
  }

  /** A legal move is solid, and an illegal one is faint and crossed out. @param {Cell[]} cells @param {number} seat @param {boolean} legal */
  showPreview(cells, seat, legal) {
    const crosses = cells.map(([x, y]) => `M${x + 0.3} ${y + 0.3}l.4 .4m0-.4l-.4 .4`).join("");
    const halo = svg("path", { class: "halo", d: outline(cells, 0.16) });
    this.#preview.dataset.legal = `${legal}`;
    fill(
      this.#preview,
      legal && halo,
      tiles(cells, seat),
      !legal && svg("path", { class: "crosses", d: crosses }),
    );
  }
}
