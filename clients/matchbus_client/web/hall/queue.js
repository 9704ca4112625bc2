/** Quick match and Find opponents: joining a queue, and the wait in it. */

import { clockText, fill, h } from "/ui.js";
import { gameNamed } from "./games.js";
import { listed, onLanguage, t } from "./language.js";
import { changesIn, explainOptions } from "./options.js";
import { offerFocus, openDialog, toast } from "./overlays.js";
import { fieldsOf, schemaForm } from "./schema-form.js";
import { observersOf } from "./seats.js";
import { ask, attempt, client } from "./session.js";

/** @import { QueueStatus, Room } from "/protocol.js" */
/** @import { Game } from "./games.js" */

/** @param {Game} game */
export function quickMatch(game) {
  const hasChoices = fieldsOf(game, "choice").length > 0;
  if (!hasChoices && (game.modes.length === 1 || game.preferred.mode)) {
    return attempt(client.request("join_queue", { game: game.name, mode: game.modes[0] }), game.t);
  }
  const [mode, modeField] = modeMenu(game);
  const choices = schemaForm(game, "choice");
  const submit = () => joinQueue(game, mode.value, hasChoices ? [choices.values] : []);
  return openDialog(game.title, [modeField, choices.element], { label: t("card.quick"), submit });
}

/** Queue a room's players as a party, once its master has seen what that changes. @param {Game} game @param {Room} room */
export function findOpponents(game, room) {
  const [mode, modeField] = modeMenu(game);
  const changes = (/** @type {string} */ name) => changesIn(game, room.options, name);
  mode.value = game.modes.toSorted((a, b) => changes(a).length - changes(b).length)[0];
  const rules = h("div", { class: "rule-changes", "aria-live": "polite" });
  function showRules() {
    const lines = changes(mode.value).map((line) => h("li", {}, line));
    const intro = h("p", {}, t(lines.length ? "party.other_rules" : "party.same_rules"));
    fill(rules, intro, h("ul", {}, lines));
  }
  mode.onchange = showRules;
  showRules();
  async function submit() {
    // The queue would seat everyone in the room.
    const names = observersOf(client.room ?? room).map(({ name }) => name);
    if (names.length) return t("party.observers", { names: listed(names) });
    return joinQueue(game, mode.value, []);
  }
  const content = [h("p", { class: "muted" }, t("party.about")), modeField, rules];
  openDialog(t("room.queue"), content, { label: t("room.queue"), submit });
}

/** The menu, and its labelled row if there is a choice. @param {Game} game */
function modeMenu(game) {
  const menu = h(
    "select",
    { name: "mode" },
    game.modes.map((value) => h("option", { value }, game.label("mode", value))),
  );
  const row = h("label", { class: "field" }, h("span", {}, t("queue.mode")), menu);
  return /** @type {const} */ ([menu, game.modes.length > 1 && row]);
}

/** Resolves to the problem, if there is one. @param {Game} game @param {string} mode @param {object[]} choices */
async function joinQueue(game, mode, choices) {
  try {
    await client.request("join_queue", { game: game.name, mode, choices });
  } catch (error) {
    return explainOptions(error, game);
  }
}

const title = h("b", { role: "status" });
const detail = h("small", { class: "muted" });
const cancel = h("button", { onclick: () => ask("leave_queue") });
const panel = h(
  "div",
  { class: "queue", hidden: true },
  h("span", { class: "spinner" }),
  h("span", { class: "grow" }, title, detail),
  cancel,
);
document.body.append(panel);
let ticking = 0;
/** Where the focus was before the wait. @type {Element | null} */
let opener = null;

function label() {
  fill(title, t("queue.searching"));
  fill(cancel, t("cancel"));
}

/** @param {QueueStatus} status */
function showWait(status) {
  const game = gameNamed(status.game);
  const since = performance.now() / 1000 - status.waited_seconds;
  const tick = () => {
    const time = clockText(Math.floor(performance.now() / 1000 - since));
    fill(detail, t("queue.detail", { game: game.title, time, waiting: status.waiting }));
  };
  tick();
  clearInterval(ticking);
  ticking = setInterval(tick, 250);
  if (!panel.hidden) return;
  panel.hidden = false;
  const takeFocus = () => {
    opener = document.activeElement;
    offerFocus(panel);
  };
  const dialog = document.querySelector("dialog");
  if (dialog) dialog.addEventListener("close", takeFocus);
  else takeFocus();
}

function hideWait() {
  clearInterval(ticking);
  if (panel.contains(document.activeElement) && opener instanceof HTMLElement) opener.focus();
  panel.hidden = true;
}

label();
onLanguage(label);
client.on("queue_status", (status) => {
  if (status.state === "waiting") showWait(status);
  else hideWait();
  if (status.state === "timed_out") toast(t("queue.timed_out"));
});
// A player who makes an account or changes their password keeps their ticket.
client.on("player", (player) => player || hideWait());
client.on("state", () => {
  if (!panel.hidden) toast(t("queue.dropped"));
  hideWait();
});
