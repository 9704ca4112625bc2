// What lies over the battlefield: health, the clock and the wind.

/** @import { Context } from "/contract.js" */
/** @import { View } from "./state.js" */

import { clamp } from "/canvas/paint.js";
import { display } from "/canvas/stage.js";
import { h, seatMark, seatStyle } from "/ui.js";
import { inControl } from "./state.js";

const STRONGEST_WIND = 20;
const HURRY_SECONDS = 5;

/** @typedef {{seat: number, hp: number, most: number, note: string}} Team */

export class Hud {
  #mostHp = 1;

  /** @param {Context} context */
  constructor(context) {
    this.context = context;
    const [teams, turn, wind] = [
      h("ol", { class: "teams" }),
      h("div", { class: "turn" }),
      h("div", { class: "wind" }),
    ];
    this.element = h("div", { class: "hud" }, teams, turn, wind);
    this.showTeams = display(teams, (/** @type {Team[]} */ rows) =>
      rows.map((row) => this.#team(row)),
    );
    this.showTurn = display(
      turn,
      (
        /** @type {{seat: number, seconds: number | null, text: string}} */ { seat, seconds, text },
      ) => [
        seconds !== null &&
          h("b", { class: seconds <= HURRY_SECONDS ? "clock hurry" : "clock" }, seconds),
        h("p", {}, seatMark(seat), h("span", { class: "name" }, text)),
      ],
    );
    this.showWind = display(wind, (/** @type {number} */ speed) => {
      const part = clamp(speed / STRONGEST_WIND, -1, 1) * 50;
      const style = { left: `${50 + Math.min(part, 0)}%`, width: `${Math.abs(part)}%` };
      return [
        h("b", {}, speed < 0 && "◀ ", `${context.t("wind")} ${Math.abs(speed)}`, speed > 0 && " ▶"),
        h("div", { class: "gauge" }, h("i", { style })),
      ];
    });
  }

  /** @param {View} view @param {number} now */
  show(view, now) {
    const { seats, t } = this.context;
    const teams = view.players.map(({ status }, seat) => {
      const living = view.worms.filter((worm) => worm.seat === seat && worm.hp);
      const absence = status === "playing" ? seats[seat].away && "away" : status;
      const hp = living.reduce((sum, worm) => sum + worm.hp, 0);
      return { seat, hp, note: absence ? t(`status.${absence}`) : "" };
    });
    this.#mostHp = Math.max(this.#mostHp, ...teams.map(({ hp }) => hp));
    this.showTeams(teams.map((team) => ({ ...team, most: this.#mostHp })));
    this.showWind(view.wind);
    const retreat =
      view.retreatEnds && view.retreatEnds > now
        ? Math.ceil((view.retreatEnds - now) / 1000)
        : null;
    const seconds = view.phase === "acting" ? view.seconds : inControl(view) ? retreat : null;
    this.showTurn({ seat: view.seat, seconds, text: this.#turnText(view) });
  }

  /** @param {View} view */
  #turnText(view) {
    const { mine, seats, t } = this.context;
    if (view.phase === "over") return t("turn.last");
    if (!inControl(view)) return t("turn.over");
    if (!mine.includes(view.seat)) return t("turn.other", { name: seats[view.seat].name });
    return t(view.phase === "acting" ? "turn.mine" : "turn.retreat");
  }

  /** @param {Team} team */
  #team({ seat, hp, most, note }) {
    const style = { width: `${(100 * hp) / most}%`, background: seatStyle(seat).color };
    return h(
      "li",
      { "data-seat": seat },
      seatMark(seat),
      h("b", { class: "name" }, this.context.seats[seat].name),
      h("span", { class: "hp" }, note || hp),
      h("div", { class: "gauge" }, h("i", { style })),
    );
  }
}
