/** The chat of wherever the player is: the hall, or their room. */

import { h } from "/ui.js";
import { icon } from "./icons.js";
import { t } from "./language.js";
import { ask, client } from "./session.js";

const MOST_LINES = 200;

// One log and one field serve every screen, so nothing said or half typed is lost between them.
const log = h("ol", { class: "chat-log", role: "log", "data-empty": t("chat.empty") });
const input = h("input", {
  name: "chat",
  maxlength: 2000,
  autocomplete: "off",
  placeholder: t("chat.placeholder"),
  "aria-label": t("chat"),
});
/** @type {string | undefined} */
let place;

function clearIfMoved() {
  if (place !== client.room?.id) log.replaceChildren();
  place = client.room?.id;
}

client.on("chat", ({ sender, scope, text }) => {
  clearIfMoved();
  const name = scope === "private" ? t("chat.private", { name: sender.name }) : sender.name;
  const own = sender.id === client.player?.id;
  // Newest first in a reversed column, which keeps it scrolled to the end.
  log.prepend(h("li", { class: own && "own" }, h("bdi", {}, name), " ", h("span", {}, text)));
  log.children[MOST_LINES]?.remove();
});

/** @param {Event} event */
async function onsubmit(event) {
  event.preventDefault();
  const text = input.value.trim();
  input.value = "";
  if (text && !(await ask("say", { text }))) input.value ||= text;
}

/** @param {string} title */
export function chatPanel(title) {
  clearIfMoved();
  const send = h("button", { "aria-label": t("send") }, icon("send"));
  return h(
    "section",
    { class: "panel chat-panel" },
    h("header", {}, h("h2", {}, title)),
    log,
    h("form", { onsubmit }, input, send),
  );
}
