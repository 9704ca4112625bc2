/** Starting a room's match: the master starts the first, and the players agree on each later one. */

import { h } from "/ui.js";
import { gameNamed } from "./games.js";
import { icon } from "./icons.js";
import { listed, t } from "./language.js";
import { toast } from "./overlays.js";
import { failedToStart } from "./profile.js";
import { ask, client, isMaster } from "./session.js";

/** @import { Room } from "/protocol.js" */

/** The members who have a seat. @param {Room} room */
function playersOf({ members, seats }) {
  return members.filter(({ player }) => seats.some((seat) => seat?.player?.id === player.id));
}

/** @param {Room["members"]} members */
const namesOf = (members) => listed(members.map(({ player }) => player.name));

/** Why the match cannot start yet, if there is a reason. @param {Room} room */
function obstacle(room) {
  const missing = room.seating.fewest - room.seats.filter(Boolean).length;
  if (missing > 0) return t("room.missing", { count: missing });
  const away = playersOf(room).filter((member) => member.away);
  return away.length ? t("room.away", { names: namesOf(away) }) : "";
}

/** @param {string} text */
const statusLine = (text) => text && h("span", { class: "muted status", role: "status" }, text);

/** @param {string} label @param {"start_match" | "rematch"} request @param {boolean} disabled */
function startButton(label, request, disabled) {
  const attributes = { class: "start primary", disabled, onclick: () => ask(request) };
  return h("button", attributes, icon("play"), label);
}

/** Why someone in a room is not yet shown its match. @param {Room} room */
function awaited(room) {
  // It has been shown, and the lobby has yet to hear that it ended.
  if (client.match?.id === room.match) return "";
  const seconds = gameNamed(room.game).info.observer_delay;
  const seated = room.seats.some((seat) => seat?.player?.id === client.player?.id);
  return seconds && !seated ? t("room.delayed", { seconds }) : t("room.starting");
}

/** What the player can do to start the match, and what it is waiting for. @param {Room} room */
export function startControl(room) {
  if (room.phase !== "waiting") return [h("span", { class: "spinner" }), awaited(room)];
  const hasPlayed = room.last_match && !failedToStart(room);
  if (hasPlayed && playersOf(room).length) return rematchControl(room);
  const problem = obstacle(room);
  if (isMaster()) {
    return [startButton(t("room.start"), "start_match", !!problem), statusLine(problem)];
  }
  const name = room.members.find(({ player }) => player.id === room.master)?.player.name ?? "";
  return [statusLine(problem || t("room.waiting_for", { name }))];
}

/** @param {Room} room */
function rematchControl(room) {
  const players = playersOf(room);
  const agreed = players.filter(({ player }) => room.rematch.includes(player.id));
  const undecided = players.filter((member) => !agreed.includes(member));
  const hasMe = (/** @type {Room["members"]} */ members) =>
    members.some(({ player }) => player.id === client.player?.id);
  const problem = obstacle(room);
  const decline = (/** @type {string} */ label) =>
    h("button", { onclick: () => ask("rematch", { agree: false }) }, label);
  if (hasMe(agreed)) {
    const waiting = t("rematch.waiting", { names: namesOf(undecided) });
    return [decline(t("cancel")), statusLine(problem || waiting)];
  }
  const asked = agreed.length ? t("rematch.asked", { names: namesOf(agreed) }) : "";
  return [
    hasMe(players) && startButton(t("play_again"), "rematch", !!problem),
    // A master with no seat has no vote, but may start the match.
    !hasMe(players) && isMaster() && startButton(t("room.start"), "start_match", !!problem),
    hasMe(players) && asked && decline(t("rematch.decline")),
    statusLine(problem || asked),
  ];
}

/** @type {Room | null} */
let before = null;

client.on("room", ({ room }) => {
  const earlier = before?.id === room.id && before.phase === "waiting" ? before.rematch : [];
  const me = client.player?.id ?? "";
  before = room;
  if (room.phase !== "waiting") return;
  if (earlier.includes(me) && !room.rematch.length) toast(t("rematch.off"));
  const askers = playersOf(room).filter(({ player }) => room.rematch.includes(player.id));
  const isAsked = askers.length && !earlier.length && !room.rematch.includes(me);
  // The question is out of sight behind a replay, or in a folded result.
  if (isAsked && !document.querySelector(".start")?.checkVisibility()) {
    const onclick = () => ask("rematch");
    const isSeated = playersOf(room).some(({ player }) => player.id === me);
    const action = h("button", { class: "primary", onclick }, t("play_again"));
    if (isSeated) toast(t("rematch.asked", { names: namesOf(askers) }), { action, seconds: 20 });
  }
});
