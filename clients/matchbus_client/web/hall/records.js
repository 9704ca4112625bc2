/** The leaderboards, and the player's past matches. */

import { clockText, h } from "/ui.js";
import { navigation } from "./frame.js";
import { gameNamed, games } from "./games.js";
import { language, t } from "./language.js";
import { headline, replayButton } from "./result.js";
import { attempt, client } from "./session.js";

/** @import { PastMatch, Standing } from "/protocol.js" */
/** @import { Screen } from "./frame.js" */

const PAGE_SIZE = 25;

/**
 * A request's results, a page at a time.
 * @param {string} type
 * @param {object} fields
 * @param {(entry: any) => HTMLElement} row
 * @param {string} whenEmpty
 */
function pagedList(type, fields, row, whenEmpty) {
  const list = h("ol", { class: "rows" });
  const more = h("button", { onclick: next }, t("more"));
  async function load() {
    const page = { offset: list.children.length, limit: PAGE_SIZE };
    const entries = await client.request(type, { ...fields, ...page });
    list.append(...entries.map(row));
    list.dataset.empty = whenEmpty;
    more.hidden = entries.length < PAGE_SIZE;
  }
  async function next() {
    more.hidden = true;
    if (!(await attempt(load()))) more.hidden = false;
  }
  next();
  return h("div", { class: "stack" }, list, more);
}

/** @param {"leaderboard" | "history"} page @param {HTMLElement[]} content @returns {Screen} */
function screen(page, content) {
  const panel = h(
    "section",
    { class: `panel stack ${page}` },
    h("h1", {}, t(`nav.${page}`)),
    content,
  );
  return { bar: navigation(page), content: h("div", { class: "page narrow" }, panel) };
}

export function leaderboardScreen() {
  const board = h("div");
  const tabs = [...games.values()].flatMap((game) => {
    const modes = Object.keys(game.info.modes);
    return modes.map((mode) => {
      const label = modes.length > 1 ? `${game.title}: ${game.label("mode", mode)}` : game.title;
      const tab = h("button", {}, game.badge(), label);
      tab.onclick = () => {
        for (const other of tabs) other.ariaPressed = `${other === tab}`;
        const queue = { game: game.name, mode };
        board.replaceChildren(
          pagedList("get_leaderboard", queue, standingRow, t("leaderboard.none")),
        );
      };
      return tab;
    });
  });
  tabs[0]?.click();
  const about = h("p", { class: "muted" }, t("leaderboard.about"));
  return screen("leaderboard", [about, h("div", { class: "row" }, tabs), board]);
}

/** @param {Standing} standing */
function standingRow({ rank, player, rating, matches }) {
  return h(
    "li",
    { class: player.id === client.player?.id && "own" },
    h("span", { class: "rank", "data-rank": rank }, rank),
    h("b", { class: "grow" }, player.name),
    h("small", { class: "muted" }, t("leaderboard.matches", { count: matches })),
    h("b", { class: "score" }, Math.round(rating)),
  );
}

export function historyScreen() {
  return screen("history", [pagedList("get_history", {}, pastRow, t("history.none"))]);
}

const dates = new Intl.DateTimeFormat(language, { dateStyle: "medium", timeStyle: "short" });
const changes = new Intl.NumberFormat(language, {
  signDisplay: "always",
  maximumFractionDigits: 0,
});

/** @param {PastMatch} past */
function pastRow({ match, game: name, ended_at, seconds, seats, outcome }) {
  const game = gameNamed(name);
  const names = seats.map((seat) => game.seatName(seat.name));
  const mine = seats.flatMap((seat, number) => (seat.player === client.player?.id ? [number] : []));
  const change = seats[mine[0]]?.rating_change ?? null;
  const facts = [game.title, dates.format(ended_at * 1000), clockText(seconds), names.join(", ")];
  return h(
    "li",
    {},
    game.badge(),
    h(
      "span",
      { class: "grow" },
      h("b", {}, headline(outcome, names, mine)),
      h("small", { class: "muted" }, facts.join(" · ")),
    ),
    change !== null &&
      h("span", { class: `tag ${change < 0 ? "bad" : "good"}` }, changes.format(change)),
    replayButton(match),
  );
}
