/** How a match ended. */

import { h, seatMark } from "/ui.js";
import { icon, iconButton } from "./icons.js";
import { language, t } from "./language.js";

/** @import { Seat } from "/contract.js" */
/** @import { Outcome } from "/protocol.js" */
/** @import { Child } from "/ui.js" */
/** @import { Game } from "./games.js" */

/**
 * @param {Game} game
 * @param {Outcome} outcome
 * @param {Seat[]} seats
 * @param {number[]} mine
 * @param {Child[]} actions
 */
export function resultCard(game, outcome, seats, mine, actions) {
  const names = seats.map((seat) => seat.name);
  const fold = iconButton("eye", t("result.fold"), () => card.classList.toggle("folded"));
  const trophy = !outcome.aborted && h("div", { class: "trophy" }, icon("crown"));
  const title = h("h2", {}, headline(outcome, names, mine));
  const table = standings(game, outcome, names, mine);
  const card = h(
    "div",
    { class: "result" },
    h("section", { class: "panel", role: "status" }, fold, trophy, title, table, actions),
  );
  return card;
}

/** @param {Outcome} outcome @param {string[]} names @param {number[]} mine */
export function headline({ aborted, ranks }, names, mine) {
  if (aborted) return t("result.aborted");
  const best = Math.min(...ranks);
  const winners = ranks.flatMap((rank, seat) => (rank === best ? [seat] : []));
  if (ranks.length > 1 && winners.length === ranks.length) return t("result.draw");
  if (mine.length === 1 && winners.includes(mine[0])) return t("result.you_win");
  const list = new Intl.ListFormat(language).format(winners.map((seat) => names[seat]));
  return t(winners.length > 1 ? "result.winners" : "result.winner", { names: list });
}

/** @param {Game} game @param {Outcome} outcome @param {string[]} names @param {number[]} [mine] */
export function standings(game, { aborted, reason, ranks, scores }, names, mine = []) {
  if (aborted) return h("p", { class: "muted" }, game.t(`aborted.${aborted}`, {}, reason ?? ""));
  const rows = [...ranks.keys()]
    .sort((a, b) => ranks[a] - ranks[b])
    .map((seat) =>
      h(
        "li",
        { class: mine.includes(seat) && "own" },
        h("span", { class: "rank", "data-rank": ranks[seat] }, ranks[seat]),
        seatMark(seat),
        h("b", { class: "grow" }, names[seat]),
        scores && h("b", { class: "score" }, scores[seat]),
      ),
    );
  return h("ol", { class: "rows standings" }, rows);
}

/** @param {string} match */
export function replayButton(match) {
  const onclick = () => location.assign(`#/replay/${match}`);
  return h("button", { class: "watch-replay", onclick }, icon("play"), t("replay"));
}
