/** The chat of wherever the player is: the hall, or their room. */

import { h } from "/ui.js";
import { friendsButton, onBlocked, openPlayer } from "./friends.js";
import { icon } from "./icons.js";
import { isolated, t } from "./language.js";
import { ask, client } from "./session.js";

/** @import { Pushes } from "/protocol.js" */

const MOST_LINES = 200;

// One log and one field serve every screen, so nothing said or half typed is lost between them.
const log = h("ol", { class: "chat-log", role: "log" });
const input = h("input", { name: "chat", maxlength: 2000, autocomplete: "off" });
let place = "";

/** What was said or typed in one place, or by one player, is not for the next. */
function clearIfMoved() {
  const now = `${client.player?.id} ${client.room?.id}`;
  if (place === now) return;
  place = now;
  log.replaceChildren();
  input.value = "";
}

/** A line of the hall's can be on its way while the player enters a room. @param {Pushes["chat"]} line */
export const isForHere = ({ scope }) => scope !== "hall" || !client.room;

client.on("player", clearIfMoved);
onBlocked((id) => {
  for (const line of log.querySelectorAll("li")) if (line.dataset.player === id) line.remove();
});
client.on("chat", (line) => {
  if (!isForHere(line)) return;
  const { sender, scope, text } = line;
  clearIfMoved();
  const name = isolated(sender.name);
  const label = scope === "private" ? t("chat.private", { name }) : name;
  const own = sender.id === client.player?.id;
  // The keyboard reaches the same menu through Friends, without a stop for each line.
  const who = h("b", { onclick: !own && (() => openPlayer(sender)) }, label);
  // Newest first in a reversed column, which keeps it scrolled to the end.
  log.prepend(
    h("li", { class: own && "own", "data-player": sender.id }, who, " ", h("bdi", {}, text)),
  );
  log.children[MOST_LINES]?.remove();
});

/** @param {Event} event */
async function onsubmit(event) {
  event.preventDefault();
  const text = input.value.trim();
  input.value = "";
  if (text && !(await ask("say", { text }))) input.value ||= text;
}

export function chatPanel() {
  clearIfMoved();
  const scope = client.room ? "room" : "hall";
  const title = t(`chat.${scope}`);
  log.dataset.empty = t("chat.empty");
  input.placeholder = t(`chat.${scope}_placeholder`);
  input.ariaLabel = title;
  const send = h("button", { "aria-label": t("send") }, icon("send"));
  return h(
    "section",
    { class: "panel chat-panel" },
    h("header", {}, h("h2", {}, title), friendsButton()),
    log,
    h("form", { onsubmit }, input, send),
  );
}
