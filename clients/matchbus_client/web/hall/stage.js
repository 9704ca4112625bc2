/** Mounts a game's page, for a live match and a replay alike. */

import { callGame } from "/requests.js";
import { h } from "/ui.js";

/** @import { Context, Hooks, Seat } from "/contract.js" */
/** @import { Room } from "/protocol.js" */
/** @import { Game } from "./games.js" */

const VACANT = { name: "", bot: null, team: null, choices: {}, vacant: true };

/** @param {Game} game */
export const emptyStage = (game) =>
  h("div", { class: "stage", "data-game": game.name, tabindex: -1, autofocus: true });

/**
 * @param {Game} game
 * @param {HTMLElement} stage in the document by now, so that the page can measure it
 * @param {Omit<Context, "t" | "everyFrame">} source
 * @returns {Hooks & Required<Pick<Hooks, "view">>}
 */
export function mountPage(game, stage, source) {
  const { signal } = source;
  stage.addEventListener("mousedown", keepKeysInGame);
  const everyFrame = (/** @type {() => void} */ draw) => eachFrame(draw, signal);
  const hooks = game.mount(stage, Object.assign(source, { t: game.t, everyFrame }));
  signal.addEventListener("abort", () => hooks.destroy?.());
  const view = hooks.view ?? hooks.snapshot;
  return {
    snapshot: (...given) => callGame(() => hooks.snapshot(...given)),
    view: (...given) => callGame(() => view.apply(hooks, given)),
    update: (...given) => callGame(() => hooks.update?.(...given)),
    seatsChanged: () => callGame(() => hooks.seatsChanged?.()),
    liveChanged: () => callGame(() => hooks.liveChanged?.()),
    ended: (outcome) => callGame(() => hooks.ended?.(outcome)),
  };
}

/** A clicked button takes no focus, or the next Space would press it again. @param {MouseEvent} event */
function keepKeysInGame(event) {
  if (!(event.target instanceof Element && event.target.closest("button"))) return;
  event.preventDefault();
  /** @type {HTMLElement | null} */ (document.activeElement)?.blur();
}

/** @param {() => void} work @param {AbortSignal} signal */
export function eachFrame(work, signal) {
  requestAnimationFrame(() => {
    if (signal.aborted) return;
    eachFrame(work, signal);
    work();
  });
}

/**
 * @param {Game} game
 * @param {(Omit<Seat, "away"> & {away?: boolean})[]} seats
 * @returns {Seat[]}
 */
export function pageSeats(game, seats) {
  const names = game.distinctNames(seats);
  return seats.map(({ bot, team, choices, away = false, vacant = false }, seat) => {
    return { name: names[seat], bot, team, choices, away, vacant };
  });
}

/** @param {Room} room */
export const isWorld = (room) => room.seating.drop_in && room.phase !== "waiting";

/**
 * The seats as the match has them. Only a drop-in match keeps the free ones.
 * @param {Game} game
 * @param {Room} room
 */
export function seatsOf(game, room) {
  const away = new Set(room.members.flatMap((member) => (member.away ? [member.player.id] : [])));
  const seats = room.seats
    .filter((seat) => seat !== null || isWorld(room))
    .map((taken) => {
      if (!taken) return VACANT;
      const { player, left, ...seat } = taken;
      return { ...seat, name: player?.name ?? "", away: left || away.has(player?.id ?? "") };
    });
  return pageSeats(game, seats);
}
