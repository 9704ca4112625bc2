// Everything round the board: the clock, the scoreboard, the banner and the controls.

/** @import { Context } from "/contract.js" */
/** @import { Action, Controls } from "./controls.js" */
/** @import { View } from "./state.js" */

import { picture } from "/canvas/paint.js";
import { display, holdButton, soundButton } from "/canvas/stage.js";
import { clockText, h, seatMark, seatStyle } from "/ui.js";
import { drawBadge } from "./art.js";
import { TICK_RATE } from "./board.js";
import { gamepad } from "./controls.js";

const POWER_UPS = ["range", "bomb", "fuse", "jump", "invulnerable"];
/** For moving, a bomb and the ability. */
const KEY_CAPS = [
  ["W A S D", "key.space", "E"],
  ["↑ ← ↓ →", "Enter", "."],
  ["key.stick", "Pad A", "Pad B"],
];
/** @type {[Action, string][]} */
const TOUCH_ARROWS = [
  ["up", "▲"],
  ["left", "◀"],
  ["right", "▶"],
  ["down", "▼"],
];

/** @param {string} kind */
function badge(kind) {
  return picture(76, 76, 1, (pen) => drawBadge(pen, kind));
}

export class Hud {
  /** The seats that won the round, or null if that is not known. @type {number[] | null} */
  winners = null;

  /** @param {Context} context @param {Controls | null} controls */
  constructor(context, controls) {
    this.context = context;
    const { t } = context;
    const clock = h("div", { class: "clock" });
    const cards = context.seats.map((_, seat) =>
      h("li", { "data-seat": seat, style: { "--seat": seatStyle(seat).color } }),
    );
    const padNote = h("p", { class: "muted pad-note" });
    this.banner = h("div", { class: "banner", role: "status" });
    this.scores = h("section", { class: "scores" }, clock, h("ol", {}, cards));
    this.help = h(
      "section",
      { class: "help" },
      controls &&
        h(
          "div",
          { class: "keys" },
          context.mine.map((seat, local) => this.#keyHelp(seat, local)),
          padNote,
        ),
      h(
        "ul",
        {},
        POWER_UPS.map((kind) => h("li", {}, badge(kind), t(`power.${kind}`))),
      ),
      soundButton(context),
    );
    this.touch = controls && touchPad(context, controls);

    this.showClock = display(clock, (/** @type {string[]} */ [time, round]) => [
      h("b", {}, time),
      h("span", { class: "muted" }, round),
    ]);
    this.showBanner = display(this.banner, (/** @type {string[]} */ lines) =>
      lines.map((text) => h("p", {}, text)),
    );
    this.showPadNote = display(padNote, (/** @type {string} */ note) => note);
    this.showCards = cards.map((card, seat) =>
      display(card, (/** @type {ReturnType<typeof factsOf>} */ facts) => this.#card(seat, facts)),
    );
  }

  /** @param {View} view What the server has confirmed. @param {number} tick */
  show(view, tick) {
    const { t, seats } = this.context;
    const { round, round_ends, rules } = view;
    const running = round_ends && view.next_round === null && !this.winners;
    this.showClock([
      running ? clockText((round_ends - tick) / TICK_RATE) : round_ends ? "–:––" : "∞",
      round > rules.rounds ? t("tiebreak") : t("round", { round, rounds: rules.rounds }),
    ]);
    for (const [seat, show] of this.showCards.entries())
      show(factsOf(view, seat, tick, seats[seat].away));
    this.showBanner(this.#bannerLines(view, tick));
    this.showPadNote(t(gamepad() ? "pad.ready" : isSecureContext ? "pad.none" : "pad.insecure"));
  }

  /** @param {View} view @param {number} tick */
  #bannerLines({ next_round }, tick) {
    const { t, seats } = this.context;
    if (next_round === null) return [];
    const names = this.winners?.map((seat) => seats[seat].name).join(" + ");
    const verdict = this.winners ? [names ? t("round_won", { names }) : t("round_drawn")] : [];
    return [...verdict, t("next_round", { seconds: secondsUntil(next_round, tick) })];
  }

  /** @param {number} seat @param {ReturnType<typeof factsOf>} facts */
  #card(seat, { team, points, kills, deaths, rounds, powers, status, respawn }) {
    const { t, seats } = this.context;
    return [
      h(
        "header",
        {},
        seatMark(seat),
        h("b", { class: "name" }, seats[seat].name),
        team && h("kbd", {}, team),
        h("b", { class: "points" }, points),
      ),
      h(
        "p",
        { class: "muted tally" },
        status ? t(status, { seconds: respawn }) : t("tally", { kills, deaths, rounds }),
      ),
      h(
        "p",
        { class: "powers" },
        Object.entries(powers).map(([kind, value]) =>
          h("span", { "data-power": kind, title: t(`power.${kind}`) }, badge(kind), value),
        ),
      ),
    ];
  }

  /** @param {number} seat @param {number} local */
  #keyHelp(seat, local) {
    const { t, mine, seats } = this.context;
    const sets = local === mine.length - 1 ? KEY_CAPS.slice(local) : [KEY_CAPS[local]];
    const rows = ["move", "bomb", "ability"].flatMap((action, n) => [
      h("dt", { class: "muted" }, t(`action.${action}`)),
      h(
        "dd",
        {},
        sets.map((caps) => h("kbd", {}, caps[n].startsWith("key.") ? t(caps[n]) : caps[n])),
      ),
    ]);
    const name = mine.length > 1 ? `${local + 1}. ${seats[seat].name}` : seats[seat].name;
    return h(
      "div",
      {},
      h("header", {}, seatMark(seat), h("b", { class: "name" }, name)),
      h("dl", {}, rows),
    );
  }
}

/** @param {number} then @param {number} tick */
function secondsUntil(then, tick) {
  return Math.max(0, Math.ceil((then - tick) / TICK_RATE));
}

/** @param {View} view @param {number} seat @param {number} tick @param {boolean} away */
function factsOf({ players, rules }, seat, tick, away) {
  const { score, powers, side, ability, alive, left, respawns } = players[seat];
  /** @type {Record<string, string | number>} */
  const shown = {
    range: powers.range,
    bomb: powers.bombs,
    fuse: (powers.fuse / TICK_RATE).toFixed(1),
  };
  shown[ability] = secondsUntil(powers.ability_ready, tick) || "✓";
  for (const kind of POWER_UPS) {
    if (powers.effects[kind] > tick) shown[kind] = secondsUntil(powers.effects[kind], tick);
  }
  const absence = left ? "status.left" : away && "status.away";
  return {
    team: rules.teams && "AB"[side],
    points: rules.win_by === "kills" ? score.kills : score.rounds_won,
    kills: score.kills,
    deaths: rules.player_deaths > 1 ? `${score.round_deaths}/${rules.player_deaths}` : score.deaths,
    rounds: score.rounds_won,
    powers: shown,
    status: absence || (!alive && (respawns ? "status.respawning" : "status.out")),
    respawn: secondsUntil(respawns ?? 0, tick),
  };
}

/** @param {Context} context @param {Controls} controls */
function touchPad({ t }, controls) {
  /** @type {(action: Action, name: string, face: Node | string) => HTMLElement} */
  const button = (action, name, face) =>
    holdButton(
      { class: action, "aria-label": t(`action.${name}`) },
      (down) => controls.change(0, action, down),
      face,
    );
  return h(
    "section",
    { class: "touch" },
    TOUCH_ARROWS.map(([action, arrow]) => button(action, action, arrow)),
    button("use_ability", "ability", badge("dodge")),
    button("place_bomb", "bomb", badge("bomb")),
  );
}
