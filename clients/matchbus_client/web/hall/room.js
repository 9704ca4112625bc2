/** A room between matches. */

import { fill, h } from "/ui.js";
import { chatPanel } from "./chat.js";
import { gameHeading } from "./frame.js";
import { openFriends } from "./friends.js";
import { gameNamed } from "./games.js";
import { icon } from "./icons.js";
import { invitePlayers } from "./invitations.js";
import { t } from "./language.js";
import { toast } from "./overlays.js";
import { failedToStart, profileButton } from "./profile.js";
import { findOpponents } from "./queue.js";
import { ratingText, recordOf } from "./rating.js";
import { redraw } from "./redraw.js";
import { replayButton, standings } from "./result.js";
import { configureRoom, fillWithBots, leaveButton } from "./rooms.js";
import { fieldsOf } from "./schema-form.js";
import { observerRows, seatCard } from "./seats.js";
import { attempt, client, isMaster } from "./session.js";
import { isWorld, seatsOf } from "./stage.js";
import { startControl } from "./start.js";

/** @import { Room } from "/protocol.js" */
/** @import { Child } from "/ui.js" */
/** @import { Screen } from "./frame.js" */
/** @import { Game } from "./games.js" */

/** More would push the button that starts the match out of sight. */
const MAX_SEATS_ABOVE_ACTIONS = 10;

/** @param {Room} first @param {AbortSignal} signal @returns {Screen} */
export function roomScreen(first, signal) {
  const game = gameNamed(first.game);
  const title = h("div", { class: "room-title" });
  const seats = h("ol", { class: "seats" });
  const actions = h("div", { class: "row room-actions" });
  const rated = h("p", { class: "muted rating-note" });
  const observers = h("div", { class: "row observers" });
  const rules = h("section", { class: "panel" });
  const last = h("section", { class: "panel last-match" });

  function draw() {
    const { room } = client;
    if (room?.id !== first.id) return;
    const unlisted = !room.settings.listed && h("span", { class: "tag" }, t("room.unlisted"));
    fill(title, h("h1", {}, room.name), unlisted);
    while (seats.children.length > room.seats.length) seats.lastChild?.remove();
    const inMatch = seatsOf(game, room);
    for (const [number, seat] of room.seats.entries()) {
      const place = isWorld(room) ? number : room.seats.slice(0, number).filter(Boolean).length;
      const shown = seat && { ...inMatch[place], place };
      const held = seat ? 0 : ownSeats(room);
      const data = [seat, shown, held, room.master, room.phase, room.seating];
      const card = seats.children[number] ?? seats.appendChild(h("li"));
      redraw(card, data, () => seatCard(game, room, number, shown, held));
    }
    const table = [room.seats, room.seating, room.members, room.master, room.phase, room.rematch];
    redraw(actions, table, () => roomActions(game, room));
    fill(rated, ratingText(room.unrated));
    redraw(observers, [room.members, room.seats, room.master], () => observerRows(room));
    redraw(rules, [room.options, room.settings, room.master], () => ruleList(game, room));
    redraw(last, [room.last_match], () => lastMatch(game, room, signal));
  }

  draw();
  client.on("room", draw, { signal });
  client.on("player", draw, { signal });
  const parts =
    first.seats.length > MAX_SEATS_ABOVE_ACTIONS
      ? [actions, rated, observers, seats]
      : [seats, observers, actions, rated];
  const table = h("section", { class: "panel table" }, title, parts);
  const content = h(
    "div",
    { class: "page columns room" },
    h("div", { class: "stack" }, table, invitation(first), rules),
    h("div", { class: "stack" }, game.cover && game.picture(), last, chatPanel()),
  );
  return { bar: [leaveButton(), gameHeading(game, "")], content, title: game.title };
}

/** @param {Room} room */
function ownSeats(room) {
  return room.seats.filter((seat) => seat?.player && seat.player.id === client.player?.id).length;
}

/** @param {Game} game @param {Room} room */
function roomActions(game, room) {
  const canFill = isMaster() && room.phase === "waiting" && room.seats.includes(null);
  const addBots = () => attempt(fillWithBots(game));
  return [
    ...startControl(room),
    profileButton(game),
    canFill &&
      game.info.bots.length > 0 &&
      h("button", { onclick: addBots }, icon("bot"), t("room.fill")),
    canFill &&
      game.modes.length > 0 &&
      h(
        "button",
        { onclick: () => findOpponents(game, client.room ?? room) },
        icon("quick"),
        t("room.queue"),
      ),
  ];
}

/** @param {Room} room */
function invitation(room) {
  const value = new URL(`./#/room/${room.id}`, location.href).href;
  const link = h("input", {
    class: "room-link",
    readonly: true,
    value,
    "aria-label": t("room.link"),
  });
  function copy() {
    const button = document.activeElement;
    link.select();
    // `navigator.clipboard` does not exist on a plain-HTTP origin.
    const copied = document.execCommand("copy");
    toast(t(copied ? "room.copied" : "room.copy_by_hand"));
    if (copied && button instanceof HTMLElement) button.focus();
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
      h("button", { onclick: openFriends }, t("invite.friend")),
      h("button", { onclick: invitePlayers }, t("invite.title")),
    ),
    isLocal && h("small", { class: "muted" }, t("room.local_link")),
  );
}

/** @param {Game} game @param {Room} room */
function ruleList(game, room) {
  const change =
    isMaster() && h("button", { onclick: () => configureRoom(room) }, t("room.change"));
  const rules = [
    ...fieldsOf(game, "option").map((field) => [field.label, field.text(room.options[field.name])]),
    [t("master_loss"), t(`master_loss.${room.settings.on_master_loss}`)],
  ].map(([label, value]) => h("div", {}, h("dt", {}, label), h("dd", {}, value)));
  return [h("header", {}, h("h2", {}, t("room.options")), change), h("dl", {}, rules)];
}

/** @param {Game} game @param {Room} room @param {AbortSignal} signal */
function lastMatch(game, room, signal) {
  const last = room.last_match;
  if (!last) return [];
  if (failedToStart(room)) return [h("p", { class: "problem" }, game.t("aborted.no_loadout"))];
  const replay = replayButton(game, last.match);
  const header = h("header", {}, h("h2", {}, t("room.last_match")), replay);
  const hasPlayed = last.names.includes(client.player?.name ?? "");
  const record = hasPlayed ? recordOf(last.match, signal) : undefined;
  return [header, standings(game, last.outcome, game.seatNames(last.names), { record })];
}
