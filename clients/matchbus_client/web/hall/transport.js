/** A replay's controls. They outlast a change of the point of view. */

import { clamp } from "/canvas/paint.js";
import { clockText, h } from "/ui.js";
import { iconButton } from "./icons.js";
import { t } from "./language.js";
import { offerFocus } from "./overlays.js";

/** @import { Playback } from "./playback.js" */

const SPEEDS = [0.25, 0.5, 1, 2, 4, 8, 16];
const ARROWS = new Map([
  ["ArrowLeft", -1],
  ["ArrowDown", -1],
  ["ArrowRight", 1],
  ["ArrowUp", 1],
]);
const STEP_MS = 5000;
const FEWEST_STEPS = 10;

/** @param {Playback} playback @param {number} length in ms @param {HTMLElement | null} sides */
export function transport(playback, length, sides) {
  const resume = iconButton("play", t("replay.play"), () => setPaused(false));
  const pause = iconButton("pause", t("replay.pause"), () => setPaused(true));
  const position = h("output", { "aria-live": "off" });
  const slider = h("input", {
    type: "range",
    max: length,
    value: 0,
    "aria-label": t("replay.seek"),
  });
  const speed = h(
    "select",
    { "aria-label": t("replay.speed") },
    SPEEDS.map((value) => h("option", { value, selected: value === 1 }, `${value}×`)),
  );
  const atEnd = () => playback.time >= length;
  let paused = false;

  /** @param {boolean} wanted */
  function setPaused(wanted) {
    const hadFocus = [pause, resume].some((button) => button === document.activeElement);
    pause.hidden = paused = wanted;
    resume.hidden = !paused;
    if (hadFocus) (paused ? resume : pause).focus();
    if (!paused && atEnd()) playback.seek(0);
  }

  slider.oninput = () => playback.seek(slider.valueAsNumber);
  // The slider's own step is a millisecond, so that it moves and drags smoothly.
  slider.onkeydown = (event) => {
    const direction = ARROWS.get(event.key);
    if (!direction || event.altKey || event.metaKey) return;
    event.preventDefault();
    const step = Math.min(STEP_MS, Math.ceil(length / FEWEST_STEPS));
    playback.seek(clamp(playback.time + direction * step, 0, length));
  };
  setPaused(false);
  queueMicrotask(() => offerFocus(pause));

  return {
    element: h("div", { class: "transport" }, resume, pause, slider, position, speed, sides),
    atEnd,
    pause: () => setPaused(true),
    rate: () => (paused ? 0 : Number(speed.value)),
    /** Drive another playback, from where the last one is. @param {Playback} next */
    switchTo(next) {
      next.seek(playback.time);
      playback = next;
    },
    showPosition() {
      slider.valueAsNumber = playback.time;
      position.value = `${clockText(playback.time / 1000)} / ${clockText(length / 1000)}`;
      slider.ariaValueText = position.value;
    },
  };
}
