/** A live match: the game's page, with the chat and the result laid over it. */

import { fill, focusOn, h } from "/ui.js";
import { chatPanel, isForHere } from "./chat.js";
import { gameHeading, showConnection } from "./frame.js";
import { gameNamed } from "./games.js";
import { iconButton } from "./icons.js";
import { isolated, t } from "./language.js";
import { offerFocus, toast } from "./overlays.js";
import { ratingTag, recordOf } from "./rating.js";
import { redraw } from "./redraw.js";
import { replayButton, resultCard } from "./result.js";
import { leaveButton } from "./rooms.js";
import { attempt, client } from "./session.js";
import { emptyStage, isWorld, mountPage, seatsOf } from "./stage.js";
import { startControl } from "./start.js";

/** @import { Match } from "/matchbus.js" */
/** @import { Outcome, Pushes, Room } from "/protocol.js" */
/** @import { Screen } from "./frame.js" */

const RESULT_DELAY_MS = 1200;
const STALL_MS = 250;
const LONGEST_TOAST = 120;

/** Match time between updates. It leans to the least delayed, so jitter does not show. */
class MatchClock {
  #offset = 0;
  /** @type {number | null} */
  #stoppedAt = null;

  now = () => this.#stoppedAt ?? performance.now() + this.#offset;

  /** @param {boolean} running */
  run(running) {
    this.#stoppedAt = running ? null : this.now();
  }

  /** @param {number} time */
  set(time) {
    this.#offset = time - performance.now();
    if (this.#stoppedAt !== null) this.#stoppedAt = time;
  }

  /** @param {number} time */
  follow(time) {
    const ahead = this.now() - time;
    if (this.#stoppedAt !== null || ahead < 0 || ahead > STALL_MS) this.set(time);
    else this.#offset -= ahead / 20;
  }
}

/** @param {Room} room @param {Match} match @param {() => void} toRoom @param {AbortSignal} signal @returns {Screen} */
export function matchScreen(room, match, toRoom, signal) {
  const game = gameNamed(match.game);
  const stage = emptyStage(game);
  const [chatButton, chat] = chatDrawer(stage, signal);
  const content = h("div", { class: "match" }, stage, chat);
  const clock = new MatchClock();
  let seats = seatsOf(game, room);
  const watching = h("span", { class: "row watching" });

  /** The keys go to the game, and not to the button that comes next. @param {"sit" | "stand"} request */
  function changePlace(request) {
    attempt(client.request(request), game.t).then((done) => done && focusOn(stage));
  }

  function showWatching() {
    const isOpen = isWorld(room) && match.running;
    const canSit = isOpen && seats.some((seat) => seat.vacant || seat.bot);
    const canStand = isOpen && game.info.observers;
    const sit = h("button", { class: "primary", onclick: () => changePlace("sit") }, t("join"));
    const stand = iconButton("eye", t("seat.stand"), () => changePlace("stand"));
    const tag = h("span", { class: "tag" }, t("watching"));
    const shown = match.seats.length ? [canStand && stand] : [tag, canSit && sit];
    redraw(watching, [match.seats, canSit, canStand], () => shown);
  }

  /** @param {Outcome} outcome */
  function showResult(outcome) {
    const start = h("div", { class: "row" });
    const draw = () => client.room && fill(start, startControl(client.room));
    draw();
    client.on("room", draw, { signal });
    client.on("player", draw, { signal });
    const back = h("button", { onclick: toRoom }, t("result.to_room"));
    const others = h("div", { class: "row" }, replayButton(game, match.id), back);
    const record = match.seats.length ? recordOf(match.id, signal) : undefined;
    const card = resultCard(game, outcome, seats, match.seats, [start, others], record);
    content.append(card);
    // Not a button of it, which a key still held for the game would press.
    offerFocus(card);
  }

  function mount() {
    const hooks = mountPage(game, stage, {
      get seats() {
        return seats;
      },
      get mine() {
        return match.seats;
      },
      get live() {
        return match.live;
      },
      options: room.options,
      replay: false,
      signal,
      play: (command, local) => attempt(match.play(command, local), game.t),
      pending: (local) => match.pending(local),
      now: clock.now,
      latency: () => client.latency,
    });
    match.follow({
      snapshot(view, time, views) {
        clock.set(time);
        hooks.snapshot(view, time, views);
        showWatching();
      },
      view(view, time, views) {
        clock.follow(time);
        hooks.view(view, time, views);
      },
      update(events, time) {
        clock.follow(time);
        hooks.update?.(events, time, false);
      },
      liveChanged() {
        clock.run(match.live);
        showConnection();
        hooks.liveChanged?.();
      },
      ended(outcome) {
        setTimeout(() => signal.aborted || showResult(outcome), RESULT_DELAY_MS);
        showConnection();
        hooks.ended?.(outcome);
        showWatching();
      },
    });
    const reseat = () => {
      if (client.room?.match !== match.id) return;
      seats = seatsOf(game, client.room);
      hooks.seatsChanged?.();
      showWatching();
    };
    client.on("room", reseat, { signal });
    client.on("player", reseat, { signal });
  }

  queueMicrotask(mount);
  showWatching();
  const rated = room.match === match.id && ratingTag(room.unrated);
  const bar = [leaveButton(), gameHeading(game, room.name), rated, watching, chatButton];
  return { bar, content, title: `▶ ${game.title}` };
}

/** @param {HTMLElement} stage takes the keys back @param {AbortSignal} signal */
function chatDrawer(stage, signal) {
  const panel = chatPanel();
  const button = iconButton("chat", t("chat"), toggle);
  panel.hidden = true;
  panel.onkeydown = (event) => {
    if (event.key !== "Escape") return;
    event.stopPropagation();
    toggle();
  };

  function toggle() {
    panel.hidden = !panel.hidden;
    button.classList.remove("unread");
    if (panel.hidden) focusOn(stage);
    else panel.querySelector("input")?.focus();
  }

  /** @param {Pushes["chat"]} line */
  function announce(line) {
    if (!panel.hidden || !isForHere(line)) return;
    button.classList.add("unread");
    toast(`${isolated(line.sender.name)}: ${isolated(line.text.slice(0, LONGEST_TOAST))}`);
  }

  client.on("chat", announce, { signal });
  return [button, panel];
}
