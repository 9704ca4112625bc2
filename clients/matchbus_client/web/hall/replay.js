/** The replay player. */

import { h } from "/ui.js";
import { gameHeading } from "./frame.js";
import { gameNamed } from "./games.js";
import { iconButton } from "./icons.js";
import { t } from "./language.js";
import { Playback, patiently } from "./playback.js";
import { resultCard } from "./result.js";
import { explain } from "./session.js";
import { eachFrame, emptyStage, mountPage, pageSeats } from "./stage.js";
import { transport } from "./transport.js";

/** @import { Replay } from "/protocol.js" */
/** @import { Screen } from "./frame.js" */
/** @typedef {ReturnType<typeof transport>} Transport */

/** A tab that was hidden carries on where it stopped. */
const LONGEST_FRAME_MS = 250;

/** @param {string} match @param {AbortSignal} signal @returns {Screen} */
export function replayScreen(match, signal) {
  const heading = h("span", { class: "heading" }, h("b", {}, t("replay")));
  const waiting = h(
    "p",
    { class: "notice" },
    h("span", { class: "spinner" }),
    t("replay.preparing"),
  );
  const content = h("div", { class: "match replay" }, waiting);
  let shown = new AbortController();
  /** @type {Transport | undefined} */
  let controls;

  /** The controls stay put, or an open menu would close. @param {HTMLElement[]} parts */
  function show(...parts) {
    for (const child of [...content.children]) if (child !== controls?.element) child.remove();
    content.prepend(...parts);
  }

  /** @param {unknown} error */
  function fail(error) {
    shown.abort();
    show(h("p", { class: "notice", role: "alert" }, explain(error)));
    return null;
  }

  /** @param {number | null} seat whose side to show */
  async function open(seat) {
    shown.abort();
    shown = new AbortController();
    const until = AbortSignal.any([signal, shown.signal]);
    const failNow = (/** @type {unknown} */ error) => (until.aborted ? null : fail(error));
    show(waiting);
    /** @type {Replay | null} */
    const replay = await patiently("get_replay", { match, seat }, until).catch(failNow);
    if (!replay || until.aborted) return;
    const fetchPage = (/** @type {number} */ page) =>
      patiently("get_replay_page", { match, page, seat }, until).catch(failNow);
    const playback = new Playback(replay, fetchPage, seat === null ? [] : [seat]);
    if (controls) controls.switchTo(playback);
    else {
      heading.replaceWith(gameHeading(gameNamed(replay.game), t("replay")));
      controls = transport(playback, replay.time, sidePicker(replay, open));
      content.append(controls.element);
    }
    play(show, replay, playback, controls, until);
  }

  open(null);
  return {
    bar: [iconButton("back", t("back"), () => location.assign("#/history")), heading],
    content,
  };
}

/** @param {Replay} replay @param {(seat: number | null) => void} pick */
function sidePicker(replay, pick) {
  if (!replay.seat_views) return null;
  const seats = pageSeats(gameNamed(replay.game), replay.seats);
  const options = Array.from({ length: replay.seat_views }, (_, value) => {
    const name = seats[value]?.name || t("replay.seat", { number: value + 1 });
    return h("option", { value }, name);
  });
  const observer = h("option", { value: "" }, t("replay.observer"));
  const picker = h("select", { class: "side", "aria-label": t("replay.side") }, observer, options);
  picker.onchange = () => pick(picker.value ? Number(picker.value) : null);
  return picker;
}

/** @param {(...parts: HTMLElement[]) => void} show @param {Replay} replay @param {Playback} playback @param {Transport} controls @param {AbortSignal} signal */
function play(show, replay, playback, controls, signal) {
  const game = gameNamed(replay.game);
  const seats = pageSeats(game, replay.seats);
  const stage = emptyStage(game);
  const result = resultCard(game, replay.outcome, seats, [], []);
  result.hidden = true;
  show(stage, result);
  const hooks = mountPage(game, stage, {
    seats,
    mine: playback.seats,
    options: replay.options,
    replay: true,
    live: false,
    signal,
    play: async () => false,
    pending: () => [],
    now: () => playback.time,
    latency: () => 0,
  });

  let before = performance.now();
  eachFrame(() => {
    const elapsed = Math.min(performance.now() - before, LONGEST_FRAME_MS);
    before = performance.now();
    const shown = playback.advance(hooks, elapsed * controls.rate());
    const over = shown && controls.atEnd();
    if (over && result.hidden) {
      hooks.ended?.(replay.outcome);
      controls.pause();
    }
    result.hidden = !over;
    controls.showPosition();
  }, signal);
}
