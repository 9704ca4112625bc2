/** Friends, the players lately met, and blocking and reporting them. */

import { Refused } from "/matchbus.js";
import { fill, h } from "/ui.js";
import { iconButton } from "./icons.js";
import { t } from "./language.js";
import { openDialog, toast } from "./overlays.js";
import { ask, client, explain, isGuest } from "./session.js";

/** @import { Contact, RequestType } from "/protocol.js" */
/** @typedef {{id: string, name: string}} Someone */

const MOST_MET = 30;
const REFRESH_MS = 5000;
const RELATIONS = ["received", "friend", "sent"];
const STATUSES = ["online", "playing", "offline"];

/** Oldest first, each with the last match in which they had a seat. @type {Map<string, Someone & {match?: string}>} */
const met = new Map();
/** @type {Contact[]} */
let contacts = [];
/** A new guest has no contacts to ask for. */
let isReturning = !!client.token;
/** Fires `change` when `contacts` has been read again. */
const news = new EventTarget();

/** @param {Someone} player @param {string | null} [match] */
function meet({ id, name }, match) {
  if (id === client.player?.id) return;
  const known = met.get(id);
  met.delete(id);
  met.set(id, { id, name, match: match ?? known?.match });
  if (met.size > MOST_MET) met.delete([...met.keys()][0]);
}

function meetRoom() {
  for (const { player } of client.room?.members ?? []) meet(player);
  for (const seat of client.room?.seats ?? []) {
    if (seat?.player) meet(seat.player, client.room?.match);
  }
}

async function refresh() {
  contacts = await client.request("list_contacts");
  news.dispatchEvent(new Event("change"));
}

/** For a refresh that the player did not ask for. */
const refreshQuietly = () => refresh().catch(explain);

/** @param {RequestType} type @param {object} fields */
async function change(type, fields) {
  await client.request(type, fields);
  await refresh();
}

/** A button whose refusal is shown in its own dialog, since a dialog covers the toasts. */
class Actions {
  problem = h("p", { class: "problem", role: "alert" });

  /** @param {() => Promise<unknown>} work */
  async run(work) {
    fill(this.problem);
    await work().catch((error) => fill(this.problem, explain(error)));
  }

  /** @param {string} label @param {string} id @param {(button: HTMLElement) => Promise<unknown>} work */
  button(label, id, work) {
    const onclick = () => this.run(() => work(button));
    const button = h("button", { type: "button", name: `act ${id}`, onclick }, t(label));
    return button;
  }
}

/** @param {Someone} player */
function openReport({ id, name }) {
  const reason = h("textarea", { name: "reason", rows: 3, maxlength: 500, required: true });
  /** @param {string} [match] @returns {Promise<string | undefined>} */
  async function send(match) {
    try {
      await client.request("report", { player: id, reason: reason.value, match });
      toast(t("report.sent"));
    } catch (error) {
      const isUnknownMatch = match && error instanceof Refused && error.code === "no_such_match";
      return isUnknownMatch ? send() : explain(error);
    }
  }
  const content = [
    h("p", { class: "muted" }, t("report.help")),
    h("label", { class: "stack" }, t("report.reason"), reason),
  ];
  const submit = () => send(met.get(id)?.match);
  openDialog(t("report.title", { name }), content, { label: t("report.send"), submit });
}

/** What can be done about one player. @param {Someone} player */
export function openPlayer(player) {
  const { id, name } = player;
  const relation = contacts.find((contact) => contact.player === id)?.relation ?? "none";
  const actions = new Actions();
  /** @param {string} label @param {RequestType} type */
  const button = (label, type) =>
    actions.button(label, type, async () => {
      await client.request(type, { player: id });
      // First, so that the focus is back in the list when that is redrawn.
      dialog.close();
      refreshQuietly();
      toast(t(`friends.done.${type}`, { name }));
    });
  const report = async () => {
    dialog.close();
    openReport(player);
  };
  const dialog = openDialog(name, [
    relation === "none" && button("friends.add", "add_friend"),
    relation === "received" && button("friends.accept", "add_friend"),
    RELATIONS.includes(relation) && button(`friends.remove.${relation}`, "remove_friend"),
    relation === "blocked"
      ? button("friends.unblock", "unblock")
      : button("friends.block", "block"),
    h("small", { class: "muted" }, t("friends.block.help")),
    actions.button("report", "report", report),
    actions.problem,
  ]);
}

/** @param {Actions} actions @param {Someone} player @param {Contact} [contact] */
function row(actions, { id, name }, contact) {
  const { relation, status } = contact ?? {};
  const isHere = client.room?.members.some(({ player }) => player.id === id);
  const canInvite = client.room && !isHere && status && status !== "offline";
  const invite = async (/** @type {HTMLElement} */ button) => {
    await client.request("invite", { player: id });
    fill(button, t("invite.sent"));
  };
  const accept = () => change("add_friend", { player: id });
  const note = relation && t(`friends.${status ?? relation}`);
  return h(
    "li",
    {},
    h("span", { class: "grow" }, h("b", {}, name), h("small", { class: status ?? "muted" }, note)),
    canInvite && actions.button("invite", id, invite),
    relation === "received" && actions.button("friends.accept", id, accept),
    iconButton("more", t("friends.more", { name }), () => openPlayer({ id, name })),
  );
}

/** @param {Actions} actions */
function sections(actions) {
  const rank = (/** @type {Contact} */ { relation, status }) =>
    RELATIONS.indexOf(relation) * STATUSES.length + STATUSES.indexOf(status ?? "offline");
  const rowsOf = (/** @type {string[]} */ relations) =>
    contacts
      .filter(({ relation }) => relations.includes(relation))
      .sort((a, b) => rank(a) - rank(b))
      .map((contact) => row(actions, { id: contact.player, name: contact.name }, contact));
  const strangers = [...met.values()]
    .filter(({ id }) => !contacts.some(({ player }) => player === id))
    .reverse()
    .map((player) => row(actions, player));
  /** @param {string} title @param {HTMLElement[]} rows */
  const section = (title, rows) =>
    rows.length ? [h("h3", {}, t(title)), h("ul", { class: "rows" }, rows)] : [];
  return [
    h("ul", { class: "rows", "data-empty": t("friends.none") }, rowsOf(RELATIONS)),
    ...section("friends.met", strangers),
    ...section("friends.blocked_players", rowsOf(["blocked"])),
  ];
}

export function openFriends() {
  const actions = new Actions();
  const lists = h("div", { class: "stack contacts" });
  const label = t("friends.name");
  const name = h("input", { maxlength: 32, placeholder: label, "aria-label": label });
  async function add() {
    if (name.value.trim()) await change("add_friend", { name: name.value.trim() });
    name.value = "";
  }
  let drawn = "";
  function draw() {
    const now = JSON.stringify([contacts, [...met.keys()], client.room?.members]);
    if (now !== drawn) fill(lists, sections(actions));
    drawn = now;
  }
  const dialog = openDialog(t("friends"), [
    h("div", { class: "row" }, name, actions.button("friends.add", "by name", add)),
    actions.problem,
    lists,
    isGuest() && h("small", { class: "muted" }, t("friends.guest")),
  ]);
  dialog.addEventListener("submit", () => actions.run(add));
  news.addEventListener("change", draw);
  const polling = setInterval(refreshQuietly, REFRESH_MS);
  dialog.addEventListener("close", () => {
    clearInterval(polling);
    news.removeEventListener("change", draw);
  });
  draw();
  actions.run(refresh);
}

const requestCount = h("span", { class: "tag good", hidden: true });

/** It counts the requests that wait for an answer. */
export const friendsButton = () =>
  h("button", { class: "friends", onclick: openFriends }, t("friends"), requestCount);

/** @param {(id: string) => void} forget is called with each blocked player, whenever that may change */
export function onBlocked(forget) {
  news.addEventListener("change", () => {
    for (const { player, relation } of contacts) if (relation === "blocked") forget(player);
  });
}

news.addEventListener("change", () => {
  const count = contacts.filter(({ relation }) => relation === "received").length;
  fill(requestCount, count).hidden = !count;
});
client.on("room", meetRoom);
client.on("chat", ({ sender }) => meet(sender));
client.on("invitation", ({ sender }) => meet(sender));
client.on("player", (player) => {
  if (!player) {
    met.clear();
    contacts = [];
    news.dispatchEvent(new Event("change"));
  }
  meetRoom();
  // A request cannot be sent from within the reply that resumes the session.
  if (player && (isReturning || !isGuest())) setTimeout(refreshQuietly);
  isReturning = !!player;
});
client.on("friend_news", ({ sender, relation }) => {
  const onclick = async () => (await ask("add_friend", { player: sender.id })) && refreshQuietly();
  const accept = h("button", { class: "primary", onclick }, t("friends.accept"));
  const options = relation === "received" ? { action: accept, seconds: 20 } : {};
  toast(t(`friends.news.${relation}`, { name: sender.name }), options);
  refreshQuietly();
});
