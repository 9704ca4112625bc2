/** How a match ended. */

import { fill, h, seatMark, teamName } from "/ui.js";
import { icon, iconButton } from "./icons.js";
import { listed, t } from "./language.js";
import { changeTag, ratingText } from "./rating.js";

/** @import { Seat } from "/contract.js" */
/** @import { Outcome, PastMatch } from "/protocol.js" */
/** @import { Child } from "/ui.js" */
/** @import { Game } from "./games.js" */

/**
 * @param {Game} game
 * @param {Outcome} outcome
 * @param {Seat[]} seats
 * @param {number[]} mine
 * @param {Child[]} actions
 * @param {Promise<PastMatch | undefined>} [record] brings the changes of rating
 */
export function resultCard(game, outcome, seats, mine, actions, record) {
  const names = seats.map((seat) => seat.name);
  const fold = iconButton("eye", t("result.fold"), () => card.classList.toggle("folded"));
  const trophy = !outcome.aborted && h("div", { class: "trophy" }, icon("crown"));
  const title = h("h2", {}, headline(outcome, names, mine));
  const teams = seats.map((seat) => seat.team);
  const table = standings(game, outcome, names, { mine, teams, record });
  const card = h(
    "div",
    { class: "result" },
    h("section", { class: "panel", role: "status" }, fold, trophy, title, table, actions),
  );
  return card;
}

/** @param {Outcome} outcome @param {string[]} names @param {number[]} mine */
export function headline({ aborted, ranks }, names, mine) {
  if (aborted) return t(aborted === "left" ? "result.part" : "result.aborted");
  const best = Math.min(...ranks);
  const winners = ranks.flatMap((rank, seat) => (rank === best ? [seat] : []));
  if (ranks.length > 1 && winners.length === ranks.length) return t("result.draw");
  if (mine.length === 1 && winners.includes(mine[0])) return t("result.you_win");
  // More names would push the buttons off a phone's screen.
  if (winners.length > 2) return t("result.many_winners", { number: winners.length });
  const list = listed(winners.map((seat) => names[seat]));
  return t(winners.length > 1 ? "result.winners" : "result.winner", { names: list });
}

/**
 * @param {Game} game
 * @param {Outcome} outcome
 * @param {string[]} names
 * @param {{mine?: number[], teams?: (number | null)[], record?: Promise<PastMatch | undefined>}} details
 */
export function standings(game, outcome, names, { mine = [], teams = [], record }) {
  const { aborted, reason, ranks, scores } = outcome;
  if (aborted) return h("p", { class: "muted" }, game.t(`aborted.${aborted}`, {}, reason ?? ""));
  const order = [...ranks.keys()].filter((seat) => names[seat]).sort((a, b) => ranks[a] - ranks[b]);

  /** @param {number} seat @param {PastMatch} [past] */
  function row(seat, past) {
    const team = teams[seat] ?? null;
    return h(
      "li",
      { class: mine.includes(seat) && "own" },
      h("span", { class: "rank", "data-rank": ranks[seat] }, ranks[seat]),
      seatMark(seat),
      h("b", { class: "grow" }, names[seat]),
      team !== null && h("span", { class: "tag" }, teamName(team)),
      changeTag(past?.seats[seat].rating_change),
      scores && h("b", { class: "score" }, scores[seat]),
    );
  }

  const list = h(
    "ol",
    { class: "rows standings" },
    order.map((seat) => row(seat)),
  );
  // It keeps its place while empty, so that the buttons under it do not move.
  const note = record && h("p", { class: "muted rating-note" });
  record?.then((past) => {
    if (!past || !note) return;
    fill(
      list,
      order.map((seat) => row(seat, past)),
    );
    fill(note, ratingText(past.unrated));
  });
  return h("div", {}, list, note);
}

/** @param {Game} game @param {string} match */
export function replayButton(game, match) {
  if (!game.info.replays) return null;
  const onclick = () => location.assign(`#/replay/${match}`);
  return h("button", { class: "watch-replay", onclick }, icon("play"), t("replay"));
}
