/** The console's pages. Each gets the id from its address, and gives its content. */

import { h } from "/console/ui.js";
import { call, path } from "./client.js";
import { action, field, form, json, link, names, table, when } from "./widgets.js";

/** @import { Child } from "/console/ui.js" */
/** @import { Problem } from "./client.js" */
/** @typedef {Record<string, any>} Row */

const HALL = "matchbus.hall";
const PAGE = 100;
const IS_ID = /^(guest|account|outside):/;
/** For a deleted player: the hash that holds their ban and mute, or a correspondence seat's id. */
const IS_FORMER_ID = /^account:([0-9a-f]{32}|deleted-\d+)$/;
/** What fits in a path. The API checks the rest. */
const SUBJECT = " *[!-.0-~]{3,128}(/64)? *";

/** @param {string} url @returns {Promise<Row[]>} */
const list = (url) => call(url);

/** An address or a deleted player has no page. @param {Row} player */
const playerLink = ({ id, name = id }) =>
  IS_ID.test(id) && !IS_FORMER_ID.test(id) ? link("player", id, name) : name;

/** Gives null in place of a refusal with one of these codes. @param {string[]} codes */
const allow =
  (...codes) =>
  (/** @type {Problem} */ problem) =>
    codes.includes(problem.code) ? null : Promise.reject(problem);

/** Someone else has been quicker, or it has run out by itself. */
const doneAlready = allow(
  "not_banned",
  "not_muted",
  "no_such_report",
  "no_such_player",
  "match_over",
);

/** @param {Row} past */
const resultRow = ({ match, game, ended_at, seats, outcome }) => [
  link("match", match),
  game,
  when(ended_at),
  names(seats.map((/** @type {Row} */ seat) => seat.name || "(free)")),
  outcome.aborted ?? outcome.ranks.join(", "),
];
const RESULT_COLUMNS = ["match", "game", "ended", "seats", "ranks"];

/** @param {string} kind `bans` or `mutes` @param {string} label @param {string} [subject] */
function sanctionForm(kind, label, subject) {
  const wanted = kind === "bans" ? "Player id or IP address" : "Player id";
  const title = `${wanted}: just one, and no name or range`;
  const pattern = !subject && SUBJECT;
  const who = field("subject", wanted, { required: true, value: subject, pattern, title });
  who.hidden = Boolean(subject);
  const days = field("days", "Days, or for good", {
    type: "number",
    min: 0.01,
    max: 36_500,
    step: "any",
  });
  const reason = field("reason", "Reason", { maxlength: 500 });
  return form([who, reason, days], label, async ({ subject, reason, days }) => {
    const body = { reason, days: days ? Number(days) : null };
    await call(path`/${kind}/${subject.replace("/64", "")}`, "PUT", body);
    // A banned guest is signed out, and the ban is of their address.
    if (kind === "bans" && subject.startsWith("guest:")) location.hash = "/bans";
  });
}

async function processes() {
  const { players, rooms, matches, processes } = await call("/status");
  const columns = ["process", "role", "host", "pid", "state", "connections", "matches"];
  const rows = processes.map((/** @type {Row} */ row) => columns.map((column) => row[column]));
  const totals = `${players} players online, ${rooms} rooms, ${matches} matches`;
  return [h("h2", {}, totals), table(columns, rows)];
}

/** @param {string} cursor */
async function matches(cursor) {
  const { rooms, next } = await call(path`/matches?cursor=${cursor || 0}`);
  const rows = rooms.map((/** @type {Row} */ room) => [
    link("match", room.match),
    room.game,
    room.name,
    names(room.seats.flatMap((/** @type {Row} */ seat) => seat?.player?.name ?? seat?.bot ?? [])),
  ]);
  const onward = next !== null && link("matches", `${next}`, "More");
  const setting = link("hall", "", "Set the hall's address");
  return [table(["match", "game", "room", "seats"], rows), onward, setting];
}

async function hallAddress() {
  const given = localStorage.getItem(HALL);
  return given || `http://${location.hostname}:${(await call("/status")).hall_port}/`;
}

/** @param {string} hall @param {string} place @param {string} text */
const hallLink = (hall, place, text) =>
  h("a", { href: `${hall}#${place}`, target: "_blank", rel: "noopener" }, text);

function hallForm() {
  const value = localStorage.getItem(HALL);
  const input = field("hall", "The hall's address, for watching", {
    value,
    pattern: "https?://.+",
  });
  return form([input], "Save", ({ hall }) => {
    localStorage.setItem(HALL, hall);
    location.hash = "/matches";
  });
}

/** The matches ended from here. A correspondence match counts as running until it is next woken. */
const ending = new Set();

/** @param {string} id */
async function match(id) {
  const { state, match, room, correspondence, outcome, result } = await call(path`/matches/${id}`);
  const stage = state === "running" && ending.has(match) ? "ending" : state;
  const [title, hall] = [h("h2", {}, `Match ${match}: ${stage}`), await hallAddress()];
  if (state === "ended") {
    const replay = hallLink(hall, path`/replay/${match}`, "Watch the replay");
    return result
      ? [title, replay, table(RESULT_COLUMNS, [resultRow(result)])]
      : [title, json(outcome)];
  }
  const away = (/** @type {Row} */ { id }) =>
    room?.members.find((/** @type {Row} */ member) => member.player.id === id)?.away;
  const seats = ((room ?? correspondence)?.seats ?? []).filter(Boolean);
  const rows = seats.map((/** @type {Row} */ { player, bot, left }) =>
    player ? [playerLink(player), left ? "left" : away(player) && "away"] : [`Bot (${bot})`, ""],
  );
  const order = async () => {
    await call(path`/matches/${id}/end`, "POST", {}).catch(doneAlready);
    ending.add(match);
  };
  const end = !ending.has(match) && action("End", order, "End this match?");
  const watch = room && hallLink(hall, path`/room/${room.id}`, "Watch");
  const now = await call(path`/matches/${id}/state`).catch((error) => error.message);
  return [title, h("div", { class: "actions" }, end, watch), table(["seat", ""], rows), json(now)];
}

/** @param {string} name */
async function players(name) {
  const input = field("name", "Name or id", { value: name });
  const search = form([input], "Find", ({ name }) => {
    location.hash = path`/${IS_ID.test(name) ? "player" : "players"}/${name}`;
  });
  const found = await list(path`/players?name=${name}`);
  return [
    search,
    table(
      ["name", "id"],
      found.map((one) => [playerLink(one), one.id]),
    ),
  ];
}

/** @param {string} id */
async function player(id) {
  // Of one who is offline and has no account here, there is only the export.
  const known = await call(path`/players/${id}`).catch(allow("no_such_player"));
  const { player, account, online, room, address } = known ?? {};
  const { data, history } = await call(path`/players/${id}/export`);
  const remove = async () => {
    await call(path`/players/${id}`, "DELETE").catch(doneAlready);
    location.hash = "/players";
  };
  const isGuest = account?.guest ?? id.startsWith("guest:");
  const withoutIssuer = account?.has_password ? "password" : "account service";
  const kind = isGuest ? "guest" : account && (account.issuer ?? withoutIssuer);
  const facts = [id, kind, online ? "yes" : "no", room, address, until(data.ban), until(data.mute)];
  return [
    h("h2", {}, player?.name ?? id),
    table(["id", "account", "online", "room", "address", "banned", "muted"], [facts]),
    (known || !isGuest) && sanctionForm("bans", isGuest ? "Ban the address" : "Ban", id),
    sanctionForm("mutes", "Mute", id),
    action("Delete", remove, "This cannot be undone. Delete this player?"),
    json({ ratings: data.ratings, profiles: data.profiles }),
    table(RESULT_COLUMNS, history.map(resultRow)),
  ];
}

/** @param {Row | null} sanction */
function until(sanction) {
  return sanction && (sanction.expires_at ? when(sanction.expires_at / 1000) : "for good");
}

/**
 * Some of a list, and a link to any more. A later page that has emptied gives way to the first.
 * @param {string} kind @param {string} offset @returns {Promise<[Row[], Child]>}
 */
async function pageOf(kind, offset) {
  const place = location.hash;
  const found = await list(path`/${kind}?limit=${PAGE}&offset=${offset || 0}`);
  if (offset && !found.length && location.hash === place) location.replace(`#/${kind}`);
  const next = Number(offset) + PAGE;
  const later = found.length === PAGE ? await list(path`/${kind}?limit=1&offset=${next}`) : [];
  return [found, later.length > 0 && link(kind, `${next}`, "More")];
}

/** @param {"bans" | "mutes"} kind @param {string} label @param {string} offset */
async function sanctions(kind, label, offset) {
  const [found, more] = await pageOf(kind, offset);
  const rows = found.map((sanction) => {
    const who = sanction.subject ?? sanction.player;
    const lift = () => call(path`/${kind}/${who.replace("/64", "")}`, "DELETE").catch(doneAlready);
    return [playerLink({ id: who }), sanction.reason, until(sanction), form([], "Lift", lift, who)];
  });
  const columns = ["who", "reason", "until", ""];
  return [sanctionForm(kind, label), table(columns, rows), more];
}

/** @param {string} offset */
async function reports(offset) {
  const [found, more] = await pageOf("reports", offset);
  const rows = found.map((report) => [
    when(report.created_at / 1000),
    playerLink({ id: report.reported, name: report.reported_name }),
    playerLink({ id: report.reporter, name: report.reporter_name }),
    report.reason,
    report.chat.map((/** @type {Row} */ { name, text }) =>
      h("p", {}, h("bdi", {}, name), ": ", text),
    ),
    report.match && link("match", report.match),
    form(
      [],
      "Close",
      () => call(path`/reports/${report.id}/close`, "POST").catch(doneAlready),
      report.id,
    ),
  ]);
  const columns = ["when", "of", "by", "reason", "chat", "match", ""];
  return [table(columns, rows), more];
}

/** @param {string} before */
async function audit(before) {
  const found = await list(path`/audit?limit=${PAGE}&before=${before || 2 ** 53}`);
  const rows = found.map(({ at, actor, action, subject, details }) => [
    when(at),
    actor,
    action,
    subject,
    JSON.stringify(details),
  ]);
  const older = found.length === PAGE && link("audit", `${found[PAGE - 1].id}`, "Older");
  return [table(["when", "who", "did", "to", "details"], rows), older];
}

/** A `live` page is drawn again and again. @type {Record<string, {draw: (id: string) => Promise<Child[]>, live?: boolean}>} */
export const PAGES = {
  processes: { draw: processes, live: true },
  matches: { draw: matches, live: true },
  match: { draw: match, live: true },
  players: { draw: players },
  player: { draw: player },
  reports: { draw: reports },
  bans: { draw: (offset) => sanctions("bans", "Ban", offset) },
  mutes: { draw: (offset) => sanctions("mutes", "Mute", offset) },
  hall: { draw: async () => [hallForm()] },
  audit: { draw: audit },
};
