// The board's geometry and the movement rule, as docs/games/bomberman.md gives them.

/** @import { Direction, Flame, Player, View } from "./state.js" */

export const WIDTH = 13;
export const HEIGHT = 11;
/** Steps from one cell's centre to the next. A player takes one step a tick. */
export const UNIT = 10;
export const TICK_RATE = 30;
export const JUMP_TICKS = 2 * UNIT;
export const FLAME_TICKS = 15;
const ASSIST = 7;

/** @type {Record<Direction, [number, number]>} */
export const HEADINGS = { up: [0, -1], down: [0, 1], left: [-1, 0], right: [1, 0] };

/** @param {{x: number, y: number}} position */
export function cellAt({ x, y }) {
  return Math.round(y / UNIT) * WIDTH + Math.round(x / UNIT);
}

/** @param {number} cell @returns {[number, number]} */
export function columnAndRow(cell) {
  return [cell % WIDTH, Math.floor(cell / WIDTH)];
}

/** @param {number} column @param {number} row */
export function isFloor(column, row) {
  return column >= 0 && column < WIDTH && row >= 0 && row < HEIGHT && !(column % 2 && row % 2);
}

/** @param {number} vx @param {number} vy */
export function directionOf(vx, vy) {
  if (vx) return vx > 0 ? "right" : "left";
  if (vy) return vy > 0 ? "down" : "up";
  return null;
}

/**
 * Sets the velocity of a player's next step, and starts a jump if that step is one.
 * @param {View} view
 * @param {Player} player At their position for `view.tick`.
 */
export function steer(view, player) {
  if (view.tick < player.lands) return;
  player.vx = player.vy = 0;
  if (!player.held) return;
  const [dx, dy] = HEADINGS[player.held];
  const offset = (((dx ? player.y : player.x) + UNIT) % (2 * UNIT)) - UNIT;
  if (Math.abs(offset) > ASSIST) return;
  const slide = offset > 0 ? -1 : 1;
  const [vx, vy] = offset ? [dx ? 0 : slide, dx ? slide : 0] : [dx, dy];
  const column = nextCentre(player.x, vx);
  const row = nextCentre(player.y, vy);

  /** @type {(column: number, row: number) => boolean} */
  const jumpable = (column, row) =>
    (player.powers.effects.jump ?? 0) > view.tick &&
    isFloor(column, row) &&
    view.crates.includes(row * WIDTH + column) &&
    isFree(view, column + dx, row + dy);
  /** @type {(column: number, row: number) => boolean} */
  const passable = (column, row) => isFree(view, column, row) || jumpable(column, row);

  const ownCell = isFloor(column, row) && row * WIDTH + column === cellAt(player);
  if (!ownCell && !passable(column, row)) return;
  if (offset && !passable(column + dx, row + dy)) return;
  if (!offset && !ownCell && jumpable(column, row)) player.lands = view.tick + JUMP_TICKS;
  player.vx = vx;
  player.vy = vy;
}

/** @param {number} position @param {number} velocity */
function nextCentre(position, velocity) {
  return velocity > 0 ? Math.floor(position / UNIT) + 1 : Math.ceil(position / UNIT) + velocity;
}

/** @param {View} view @param {number} column @param {number} row */
function isFree(view, column, row) {
  const cell = row * WIDTH + column;
  return (
    isFloor(column, row) &&
    !view.crates.includes(cell) &&
    !view.bombs.some((bomb) => bomb.cell === cell)
  );
}

/**
 * The cells that a bomb's flame would fill.
 * @param {View} view
 * @param {{cell: number, range: number}} bomb
 */
export function reach(view, bomb) {
  const cells = [bomb.cell];
  const [column, row] = columnAndRow(bomb.cell);
  for (const [dx, dy] of Object.values(HEADINGS)) {
    for (let far = 1; far <= bomb.range && isFloor(column + dx * far, row + dy * far); far++) {
      const cell = bomb.cell + (dy * WIDTH + dx) * far;
      cells.push(cell);
      if (view.crates.includes(cell)) break;
    }
  }
  return cells;
}

/**
 * The flames of the bombs that are due at `view.tick`, and of those that they set off.
 * @param {View} view
 * @returns {Flame[]}
 */
export function dueFlames(view) {
  const lit = new Set(view.bombs.filter((bomb) => bomb.explodes <= view.tick));
  const flames = [];
  for (const bomb of lit) {
    const cells = reach(view, bomb);
    flames.push({ cell: bomb.cell, cells, until: view.tick + FLAME_TICKS });
    for (const other of view.bombs) if (cells.includes(other.cell)) lit.add(other);
  }
  return flames;
}
