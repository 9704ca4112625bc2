/** A room between matches. */

import { fill, h } from "/ui.js";
import { chatPanel } from "./chat.js";
import { gameHeading } from "./frame.js";
import { gameNamed } from "./games.js";
import { icon, iconButton } from "./icons.js";
import { invitePlayers } from "./invitations.js";
import { t } from "./language.js";
import { toast } from "./overlays.js";
import { quickMatch } from "./queue.js";
import { replayButton, standings } from "./result.js";
import { configureRoom, fillWithBots, leaveRoom } from "./rooms.js";
import { fieldsOf } from "./schema-form.js";
import { observerRows, seatCard } from "./seats.js";
import { ask, attempt, client, isMaster } from "./session.js";

/** @import { Room } from "/protocol.js" */
/** @import { Child } from "/ui.js" */
/** @import { Screen } from "./frame.js" */
/** @import { Game } from "./games.js" */

/** @type {WeakMap<Element, string>} */
const drawn = new WeakMap();

/**
 * Redraw only what differs, so that someone else's arrival does not close an open menu.
 * @param {Element} parent
 * @param {unknown} data all that `content` depends on
 * @param {() => Child | Child[]} content
 */
function redraw(parent, data, content) {
  const key = JSON.stringify(data);
  if (drawn.get(parent) !== key) fill(parent, content());
  drawn.set(parent, key);
}

/** @param {Room} first @param {AbortSignal} signal @returns {Screen} */
export function roomScreen(first, signal) {
  const game = gameNamed(first.game);
  const title = h("div", { class: "room-title" });
  const seats = h("ol", { class: "seats" });
  const actions = h("div", { class: "row room-actions" });
  const observers = h("div", { class: "row observers" });
  const rules = h("section", { class: "panel" });
  const last = h("section", { class: "panel last-match" });

  function draw() {
    const { room } = client;
    if (room?.id !== first.id) return;
    const unlisted = !room.settings.listed && h("span", { class: "tag" }, t("room.unlisted"));
    fill(title, h("h1", {}, room.name), unlisted);
    while (seats.children.length > room.seats.length) seats.lastChild?.remove();
    for (const [number, seat] of room.seats.entries()) {
      const member = room.members.find(({ player }) => player.id === seat?.player?.id);
      const data = [seat, member, room.master, room.phase, room.seating, !seat && ownSeats(room)];
      const card = seats.children[number] ?? seats.appendChild(h("li"));
      redraw(card, data, () => seatCard(game, room, number, ownSeats(room)));
    }
    redraw(actions, [room.seats, room.master, room.phase], () => roomActions(game, room));
    redraw(observers, [room.members, room.seats, room.master], () => observerRows(room));
    redraw(rules, [room.options, room.settings, room.master], () => ruleList(game, room));
    redraw(last, [room.last_match], () => lastMatch(game, room));
  }

  draw();
  client.on("room", draw, { signal });
  client.on("player", draw, { signal });
  const table = h("section", { class: "panel table" }, title, seats, observers, actions);
  const content = h(
    "div",
    { class: "page columns room" },
    h("div", { class: "stack" }, table, invitation(first), rules),
    h("div", { class: "stack" }, game.cover && game.picture(), last, chatPanel(t("chat.room"))),
  );
  return { bar: [leaveButton(), gameHeading(game, "")], content, title: game.title };
}

export const leaveButton = () => iconButton("back", t("leave"), () => leaveRoom());

/** @param {Room} room */
function ownSeats(room) {
  return room.seats.filter((seat) => seat?.player && seat.player.id === client.player?.id).length;
}

/** The master's button to start, or what the others are waiting for. @param {Room} room @param {string} label */
export function startControl(room, label) {
  const missing = room.seating.fewest - room.seats.filter(Boolean).length;
  const master = room.members.find(({ player }) => player.id === room.master)?.player.name ?? "";
  let status = isMaster() ? "" : t("room.waiting_for", { name: master });
  if (missing > 0) status = t("room.missing", { count: missing });
  if (room.phase !== "waiting") status = "";
  const disabled = missing > 0 || room.phase !== "waiting";
  const attributes = { class: "start primary", disabled, onclick: () => ask("start_match") };
  return [
    isMaster() && h("button", attributes, icon("play"), label),
    status && h("span", { class: "muted status" }, status),
  ];
}

/** @param {Game} game @param {Room} room */
function roomActions(game, room) {
  if (room.phase !== "waiting") return [h("span", { class: "spinner" }), t("room.starting")];
  const canFill = isMaster() && room.seats.includes(null);
  const addBots = () => attempt(fillWithBots(game));
  return [
    ...startControl(room, t(room.last_match ? "play_again" : "room.start")),
    canFill &&
      game.info.bots.length > 0 &&
      h("button", { onclick: addBots }, icon("bot"), t("room.fill")),
    canFill &&
      Object.keys(game.info.modes).length > 0 &&
      h("button", { onclick: () => quickMatch(game) }, icon("quick"), t("room.queue")),
  ];
}

/** @param {Room} room */
function invitation(room) {
  const value = `${location.origin}/#/room/${room.id}`;
  const link = h("input", {
    class: "room-link",
    readonly: true,
    value,
    "aria-label": t("room.link"),
  });
  function copy() {
    link.select();
    // `navigator.clipboard` does not exist on a plain-HTTP origin.
    toast(t(document.execCommand("copy") ? "room.copied" : "room.copy_by_hand"));
  }
  const isLocal = ["localhost", "127.0.0.1", "[::1]"].includes(location.hostname);
  return h(
    "section",
    { class: "panel" },
    h("header", {}, h("h2", {}, t("room.link"))),
    h(
      "div",
      { class: "row" },
      link,
      h("button", { onclick: copy }, t("room.copy")),
      h("button", { onclick: invitePlayers }, t("invite.title")),
    ),
    isLocal && h("small", { class: "muted" }, t("room.local_link")),
  );
}

/** @param {Game} game @param {Room} room */
function ruleList(game, room) {
  const change =
    isMaster() && h("button", { onclick: () => configureRoom(room) }, t("room.change"));
  const rules = fieldsOf(game, "option").map((field) =>
    h("div", {}, h("dt", {}, field.label), h("dd", {}, field.text(room.options[field.name]))),
  );
  return [h("header", {}, h("h2", {}, t("room.options")), change), h("dl", {}, rules)];
}

/** @param {Game} game @param {Room} room */
function lastMatch(game, { last_match: last }) {
  if (!last) return [];
  const header = h("header", {}, h("h2", {}, t("room.last_match")), replayButton(last.match));
  return [header, standings(game, last.outcome, last.names.map(game.seatName))];
}
