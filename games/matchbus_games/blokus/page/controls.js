/** A seated player's tray and buttons, and their mouse, touch and keyboard. */

import { fill, h, isGameKey } from "/ui.js";
import { ActionButton } from "./buttons.js";
import { Hand } from "./hand.js";
import { cellsOf, PIECES, Position, START_CORNERS } from "./rules.js";
import { thumbnail } from "./tiles.js";

/** @import { Context } from "/contract.js" */
/** @import { Board } from "./board.js" */
/** @import { View } from "./game.js" */

const ARROWS = new Map([
  ["ArrowLeft", [-1, 0]],
  ["ArrowRight", [1, 0]],
  ["ArrowUp", [0, -1]],
  ["ArrowDown", [0, 1]],
]);
const DRAG_CELLS = 0.6;
const WHEEL_PAUSE_MS = 150;
const CONFIRM_MS = 5000;
const TOUCH = matchMedia("(pointer: coarse)");

export class Controls {
  #context;
  #board;
  #seat;
  #hand;
  #position;
  #slots;
  #buttons;
  #turn = h("p", { class: "whose-turn", role: "status" });
  #verdict = h("p", { class: "verdict" });
  #isPlaying = false;
  #isTurn = false;
  #isSending = false;
  #canPlace = false;

  /** @param {Context} context @param {Board} board */
  constructor(context, board) {
    const { t } = context;
    this.#context = context;
    this.#board = board;
    this.#seat = context.mine[0];
    this.#hand = new Hand(START_CORNERS[this.#seat]);
    this.#position = new Position([], this.#seat);
    this.#slots = PIECES.map((cells, piece) => {
      const label = t("piece", { number: piece + 1, cells: cells.length });
      const attributes = {
        "data-piece": piece,
        "data-size": cells.length,
        "aria-label": label,
        onclick: () => this.#pick(piece),
      };
      return h("button", attributes, thumbnail(cells, this.#seat));
    });
    /** @param {string} name @param {string} key */
    const face = (name, key) => [t(name), h("kbd", {}, key)];
    /** @param {string} name @param {string} key @param {(hand: Hand) => void} change */
    const adjuster = (name, key, change) =>
      h("button", { class: name, onclick: () => this.#adjust(change) }, face(name, key));
    this.#buttons = {
      rotate: adjuster("rotate", "R", (hand) => hand.rotate(1)),
      flip: adjuster("flip", "F", (hand) => hand.flip()),
      place: new ActionButton("place primary", face("place", "↵"), () => this.#place()),
      random: new ActionButton("random quiet", [t("random")], () =>
        this.#send({ type: "place_random" }),
      ),
      concede: new ActionButton("concede quiet", [t("concede")], () => this.#concede()),
    };
    const { rotate, flip, place, random, concede } = this.#buttons;
    // A small screen has no room for this under the scores.
    const scoring = h("p", { id: "blokus-scoring", popover: true }, t("scoring"));
    const opener = { class: "open-scoring quiet", popovertarget: scoring.id };
    const openScoring = h("button", opener, t("scoring.open"));
    this.element = h(
      "div",
      { class: "controls" },
      h("div", {}, this.#turn, this.#verdict),
      h("div", { class: "buttons" }, rotate, flip, place.element),
      h("div", { class: "tray" }, this.#slots.toReversed()),
      h("p", { class: "help muted mouse" }, t("help.mouse")),
      h("div", { class: "buttons" }, random.element, openScoring, concede.element),
      scoring,
    );
    this.#listenToPointer();
    addEventListener("keydown", (event) => this.#press(event), { signal: context.signal });
  }

  /** @param {View} view */
  show(view) {
    const left = view.hands[this.#seat];
    const focused = this.#slots.find((slot) => slot === document.activeElement);
    this.#position = new Position(view.moves, this.#seat);
    this.#isPlaying = view.turn !== null && view.status[this.#seat] === "playing";
    this.#isTurn = view.turn === this.#seat;
    for (const [piece, slot] of this.#slots.entries()) {
      slot.classList.toggle("used", !left.includes(piece));
      slot.disabled = !(this.#isPlaying && left.includes(piece) && this.#position.fits(piece));
    }
    if (focused?.disabled) this.#slots.findLast((slot) => !slot.disabled)?.focus();
    if (this.#hand.piece !== null && this.#slots[this.#hand.piece].disabled) this.#hand.take(null);
    this.#board.showCorners(this.#isPlaying ? this.#position.corners : [], this.#seat);
    const latest = view.moves.findLast((move) => move.seat === this.#seat);
    const timedOut = latest?.by === "clock" && view.turn !== null;
    const whose = this.#whose(view).map((part) => h("span", {}, part));
    fill(this.#turn, timedOut && h("em", {}, this.#context.t("timed_out"), " "), whose);
    this.#draw();
  }

  /** In parts, so that a small screen can shorten the name alone. @param {View} view */
  #whose({ turn }) {
    const { t, seats, live } = this.#context;
    if (turn === null) return [t("turn.over")];
    if (!live) return [t("turn.stalled")];
    if (turn === this.#seat) return [t("turn.yours")];
    const text = t(seats[turn].away ? "turn.away" : "turn.theirs", { name: "|" });
    const [before, after] = text.split("|");
    return [before, seats[turn].name, after];
  }

  #draw() {
    const { t, live } = this.#context;
    const { placement, piece } = this.#hand;
    const cells = placement ? cellsOf(placement) : [];
    const problem = placement && this.#position.problem(cells);
    const { rotate, flip, place, random, concede } = this.#buttons;
    const canMove = live && this.#isTurn && !this.#isSending;
    this.#canPlace = canMove && !!placement && !problem;
    this.#board.showPreview(cells, this.#seat, !!placement && !problem);
    for (const [number, slot] of this.#slots.entries()) slot.ariaPressed = `${number === piece}`;
    rotate.disabled = flip.disabled = !placement;
    place.offer(this.#canPlace);
    random.offer(canMove);
    concede.offer(live && this.#isPlaying);
    let verdict = this.#isTurn ? (TOUCH.matches ? "help.touch" : "pick") : "plan";
    if (placement) verdict = problem ? `refusal.${problem}` : "fits";
    if (problem === "no_corner" && this.#position.isFirst) verdict = "first_corner";
    if (!this.#isPlaying) verdict = "finished";
    this.#verdict.dataset.tone = placement ? (problem ? "bad" : "good") : "";
    fill(this.#verdict, t(verdict));
  }

  /** @param {(hand: Hand) => void} change */
  #adjust(change) {
    change(this.#hand);
    this.#draw();
  }

  /** Picking the held piece again turns it. @param {number} piece */
  #pick(piece) {
    this.#adjust((hand) => (hand.piece === piece ? hand.rotate(1) : hand.take(piece)));
  }

  #place() {
    if (this.#canPlace) this.#send({ type: "place_piece", ...this.#hand.placement });
  }

  /** @param {object} move */
  async #send(move) {
    this.#isSending = true;
    this.#draw();
    await this.#context.play(move);
    this.#isSending = false;
    this.#draw();
  }

  #concede() {
    const { t, play } = this.#context;
    const { element } = this.#buttons.concede;
    if (element.textContent === t("concede.confirm")) play({ type: "concede" });
    else {
      fill(element, t("concede.confirm"));
      setTimeout(() => fill(element, t("concede")), CONFIRM_MS);
    }
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const { key, target } = event;
    if (this.#hand.piece === null) return;
    // Whoever picked a piece by keyboard still has the focus on it when they place it.
    const onHeldPiece = key === "Enter" && target === this.#slots[this.#hand.piece];
    if (!isGameKey(event) && !onHeldPiece) return;
    const step = ARROWS.get(key);
    const letter = key.toLowerCase();
    if (step) this.#adjust((hand) => hand.moveTo(hand.at.map((along, axis) => along + step[axis])));
    else if (letter === "r") this.#adjust((hand) => hand.rotate(event.shiftKey ? -1 : 1));
    else if (letter === "f") this.#adjust((hand) => hand.flip());
    else if (key === "Escape") this.#adjust((hand) => hand.take(null));
    else if (key !== "Enter") return;
    else if (!event.repeat) this.#place();
    event.preventDefault();
  }

  /** A mouse carries the piece and clicks it down. A finger taps or drags it, and never places it. */
  #listenToPointer() {
    const board = this.#board.element;
    /** @type {{from: number[], held: number[], moved: boolean} | null} */
    let drag = null;
    let wheeled = 0;
    board.onpointerdown = (event) => {
      const from = this.#board.locate(event);
      if (event.pointerType !== "mouse") drag = { from, held: this.#hand.at, moved: false };
      else if (event.button === 0) {
        this.#adjust((hand) => hand.moveTo(from));
        this.#place();
      } else if (event.button === 2) this.#adjust((hand) => hand.flip());
    };
    board.onpointermove = (event) => {
      let to = this.#board.locate(event);
      if (drag) {
        // The piece follows at a distance, so that the finger need not hide it.
        const { from, held } = drag;
        drag.moved ||= Math.hypot(to[0] - from[0], to[1] - from[1]) > DRAG_CELLS;
        to = held.map((along, axis) => along + 0.5 + to[axis] - from[axis]);
        if (!drag.moved) return;
      }
      const before = `${this.#hand.at}`;
      this.#hand.moveTo(to);
      if (`${this.#hand.at}` !== before) this.#draw();
    };
    board.onpointerup = () => {
      if (drag && !drag.moved) {
        this.#hand.moveTo(drag.from);
        this.#adjust((hand) => hand.snap(this.#position));
      }
      drag = null;
    };
    board.oncontextmenu = (event) => event.preventDefault();
    board.onwheel = (event) => {
      if (this.#hand.piece === null || event.ctrlKey) return;
      event.preventDefault();
      if (event.timeStamp - wheeled < WHEEL_PAUSE_MS) return;
      wheeled = event.timeStamp;
      this.#adjust((hand) => hand.rotate(Math.sign(event.deltaY)));
    };
  }
}
