/** The piece that the player is holding: which one, how it is turned, and where. */

import { cellsOf, offsets, PIECES, ROTATIONS, SIZE } from "./rules.js";

/** @import { Cell, Placement, Position } from "./rules.js" */

const SNAP_CELLS = 2;

/** @param {Cell} a @param {Cell} b */
const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

/** A piece is held by its most central cell, and turns around it. */
const GRIPS = PIECES.map((cells) => {
  const spreads = cells.map((cell) => cells.reduce((sum, other) => sum + distance(cell, other), 0));
  return spreads.indexOf(Math.min(...spreads));
});

export class Hand {
  /** @type {number | null} */
  piece = null;
  #turns = 0;
  #flipped = false;

  /** @param {Cell} at the cell that the piece is held over */
  constructor(at) {
    this.at = at;
  }

  /** @param {number | null} piece */
  take(piece) {
    this.piece = piece;
    this.#turns = 0;
    this.#flipped = false;
  }

  /** @param {number} quarters clockwise */
  rotate(quarters) {
    this.#turns = (this.#turns + quarters + 4) % 4;
  }

  /** Left for right as the player sees it, though the rules mirror a piece before they turn it. */
  flip() {
    this.#flipped = !this.#flipped;
    this.#turns = (4 - this.#turns) % 4;
  }

  /** @param {Cell} cell */
  moveTo(cell) {
    this.at = cell.map((along) => Math.min(Math.max(Math.floor(along), 0), SIZE - 1));
  }

  /** Kept within the board. @returns {Placement | null} */
  get placement() {
    if (this.piece === null) return null;
    const turned = { piece: this.piece, rotation: ROTATIONS[this.#turns], flipped: this.#flipped };
    const shape = offsets(turned);
    const grip = shape[GRIPS[this.piece]];
    const [x, y] = [0, 1].map((axis) => {
      const along = shape.map((cell) => cell[axis]);
      const wanted = this.at[axis] - grip[axis];
      return Math.min(Math.max(wanted, -Math.min(...along)), SIZE - 1 - Math.max(...along));
    });
    return { ...turned, x, y };
  }

  /** A fingertip is wider than a cell, so go to a legal place if one is near. @param {Position} position */
  snap(position) {
    const { placement, at } = this;
    if (!placement) return;
    const [nearest] = position
      .places(placement)
      .map((place) => cellsOf(place)[GRIPS[place.piece]])
      .sort((a, b) => distance(a, at) - distance(b, at));
    if (nearest && distance(nearest, at) <= SNAP_CELLS) this.at = nearest;
  }
}
