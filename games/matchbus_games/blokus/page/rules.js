/** The pieces and the rules of placement, so that a move can be judged before it is sent. */

/** @typedef {number[]} Cell [x, y] */
/** @typedef {{piece: number, rotation: string, flipped: boolean}} Turned */
/** @typedef {Turned & {x: number, y: number}} Placement */

export const SIZE = 20;
/** Clockwise quarter turns. */
export const ROTATIONS = ["S", "W", "N", "E"];
export const START_CORNERS = [0, SIZE - 1].flatMap((x) => [0, SIZE - 1].map((y) => [x, y]));

// biome-ignore format: one piece to a line
export const PIECES = [
  [[0, 0]],
  [[0, 0], [0, 1]],
  [[0, 0], [0, 1], [1, 0]],
  [[0, 0], [0, 1], [0, 2]],
  [[0, 0], [0, 1], [0, 2], [0, 3]],
  [[0, 0], [1, 0], [0, 1], [0, 2]],
  [[0, 0], [1, 0], [2, 0], [1, 1]],
  [[0, 0], [1, 0], [0, 1], [1, 1]],
  [[0, 0], [1, 0], [1, 1], [2, 1]],
  [[0, 0], [0, 1], [0, 2], [0, 3], [0, 4]],
  [[0, 0], [0, 1], [0, 2], [0, 3], [-1, 3]],
  [[0, 0], [0, 1], [0, 2], [-1, 2], [-1, 3]],
  [[0, 0], [0, 1], [0, 2], [-1, 1], [-1, 2]],
  [[0, 0], [1, 0], [1, 1], [1, 2], [0, 2]],
  [[0, 0], [0, 1], [0, 2], [0, 3], [1, 1]],
  [[0, 0], [0, 1], [0, 2], [1, 2], [-1, 2]],
  [[0, 0], [0, 1], [0, 2], [1, 2], [2, 2]],
  [[0, 0], [1, 0], [1, 1], [2, 1], [2, 2]],
  [[0, 0], [0, 1], [1, 1], [2, 1], [2, 2]],
  [[0, 0], [0, 1], [1, 1], [2, 1], [1, 2]],
  [[0, 0], [0, 1], [1, 0], [-1, 0], [0, -1]],
];

/** The cells that a piece fills, from its origin. @param {Turned} turned */
export function offsets({ piece, rotation, flipped }) {
  let cells = PIECES[piece].map(([x, y]) => [flipped ? -x : x, y]);
  for (let turns = ROTATIONS.indexOf(rotation); turns; turns--)
    cells = cells.map(([x, y]) => [-y, x]);
  return cells;
}

/** @param {Placement} placement */
export const cellsOf = (placement) =>
  offsets(placement).map(([x, y]) => [placement.x + x, placement.y + y]);

/** The board as one seat may play on it. */
export class Position {
  /** @param {(Placement & {seat: number})[]} moves @param {number} seat */
  constructor(moves, seat) {
    this.seat = seat;
    this.isFirst = !moves.some((move) => move.seat === seat);
    /** @type {(number | null)[][]} */
    this.rows = Array.from({ length: SIZE }, () => Array(SIZE).fill(null));
    for (const move of moves) for (const [x, y] of cellsOf(move)) this.rows[y][x] = move.seat;
    /** The free cells of which a piece must cover one. */
    this.corners = this.rows
      .flatMap((row, y) => row.map((_, x) => [x, y]))
      .filter((cell) => !this.problem([cell]));
  }

  /** The code with which the server would refuse a piece on `cells`, if any. @param {Cell[]} cells */
  problem(cells) {
    const own = (/** @type {number} */ x, /** @type {number} */ y) =>
      this.rows[y]?.[x] === this.seat;
    const [startX, startY] = START_CORNERS[this.seat];
    /** @param {Cell} cell */
    const isBeside = ([x, y]) => [-1, 1].some((step) => own(x + step, y) || own(x, y + step));
    /** @param {Cell} cell */
    const isCorner = ([x, y]) =>
      (x === startX && y === startY) ||
      [-1, 1].some((step) => own(x + step, y - 1) || own(x + step, y + 1));
    if (cells.some(([x, y]) => this.rows[y]?.[x] === undefined)) return "off_board";
    if (cells.some(([x, y]) => this.rows[y][x] !== null)) return "cell_taken";
    if (cells.some(isBeside)) return "touches_side";
    return cells.some(isCorner) ? null : "no_corner";
  }

  /** Every legal place for a piece as it is turned; one may come twice. @param {Turned} turned */
  places(turned) {
    const shape = offsets(turned);
    return this.corners
      .flatMap(([x, y]) => shape.map(([dx, dy]) => ({ ...turned, x: x - dx, y: y - dy })))
      .filter(({ x, y }) => !this.problem(shape.map(([dx, dy]) => [x + dx, y + dy])));
  }

  /** Whether a piece fits anywhere, however it is turned. @param {number} piece */
  fits(piece) {
    return [false, true].some((flipped) =>
      ROTATIONS.some((rotation) => this.places({ piece, rotation, flipped }).length > 0),
    );
  }
}
