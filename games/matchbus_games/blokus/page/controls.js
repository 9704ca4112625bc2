/** A seated player's tray and buttons, and their mouse, touch and keyboard. */

import { fill, h } from "/ui.js";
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

export class Controls {
  #context;
  #board;
  #seat;
  #hand;
  #position;
  #slots;
  #buttons;
  #verdict = h("p", { class: "verdict" });
  #isPlaying = false;
  #isTurn = false;
  #isSending = false;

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
    /** @param {string} name @param {string} key @param {() => void} act */
    const button = (name, key, act) =>
      h("button", { class: name, onclick: act }, t(name), key && h("kbd", {}, key));
    this.#buttons = {
      rotate: button("rotate", "R", () => this.#adjust((hand) => hand.rotate(1))),
      flip: button("flip", "F", () => this.#adjust((hand) => hand.flip())),
      place: button("place", "↵", () => this.#place()),
      random: button("random", "", () => this.#send({ type: "place_random" })),
      concede: button("concede", "", () => this.#concede()),
    };
    const { rotate, flip, place, random, concede } = this.#buttons;
    place.classList.add("primary");
    for (const minor of [random, concede]) minor.classList.add("quiet");
    concede.onblur = () => fill(concede, t("concede"));
    this.element = h(
      "div",
      { class: "controls" },
      this.#verdict,
      h("div", { class: "buttons" }, rotate, flip, place),
      h("div", { class: "tray" }, this.#slots.toReversed()),
      h("p", { class: "help muted mouse" }, t("help.mouse")),
      h("p", { class: "help muted touch" }, t("help.touch")),
      h("div", { class: "buttons" }, random, concede),
    );
    this.#listenToPointer();
    addEventListener("keydown", (event) => this.#press(event), { signal: context.signal });
  }

  /** @param {View} view */
  show(view) {
    const left = view.hands[this.#seat];
    this.#position = new Position(view.moves, this.#seat);
    this.#isPlaying = view.turn !== null && view.status[this.#seat] === "playing";
    this.#isTurn = view.turn === this.#seat;
    for (const [piece, slot] of this.#slots.entries()) {
      slot.classList.toggle("used", !left.includes(piece));
      slot.disabled = !(this.#isPlaying && left.includes(piece) && this.#position.fits(piece));
    }
    if (this.#hand.piece !== null && this.#slots[this.#hand.piece].disabled) this.#hand.take(null);
    this.#board.showCorners(this.#isPlaying ? this.#position.corners : [], this.#seat);
    this.#draw();
  }

  #draw() {
    const { placement, piece } = this.#hand;
    const cells = placement ? cellsOf(placement) : [];
    const problem = placement && this.#position.problem(cells);
    const { rotate, flip, place, random, concede } = this.#buttons;
    this.#board.showPreview(cells, this.#seat, !!placement && !problem);
    for (const [number, slot] of this.#slots.entries()) slot.ariaPressed = `${number === piece}`;
    rotate.disabled = flip.disabled = !placement;
    random.disabled = !this.#isTurn || this.#isSending;
    place.disabled = random.disabled || !placement || !!problem;
    concede.disabled = !this.#isPlaying;
    let verdict = this.#isTurn ? "pick" : "plan";
    if (placement) verdict = problem ? `refusal.${problem}` : "fits";
    if (problem === "no_corner" && this.#position.isFirst) verdict = "first_corner";
    if (!this.#isPlaying) verdict = "finished";
    this.#verdict.dataset.tone = placement ? (problem ? "bad" : "good") : "";
    fill(this.#verdict, this.#context.t(verdict));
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
    if (!this.#buttons.place.disabled) this.#send({ type: "place_piece", ...this.#hand.placement });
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
    const { concede } = this.#buttons;
    const question = this.#context.t("concede.confirm");
    if (concede.textContent === question) this.#context.play({ type: "concede" });
    else fill(concede, question);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const { key, target } = event;
    if (this.#hand.piece === null || event.ctrlKey || event.metaKey || event.altKey) return;
    const step = ARROWS.get(key);
    const letter = key.toLowerCase();
    if (step) this.#adjust((hand) => hand.moveTo(hand.at.map((along, axis) => along + step[axis])));
    else if (letter === "r") this.#adjust((hand) => hand.rotate(event.shiftKey ? -1 : 1));
    else if (letter === "f") this.#adjust((hand) => hand.flip());
    else if (key === "Escape") this.#adjust((hand) => hand.take(null));
    else if (key === "Enter" && !this.#wantsEnter(target)) this.#place();
    else return;
    event.preventDefault();
  }

  /** Whether the focus is on a button that has nothing to do with the held piece. @param {EventTarget | null} focus */
  #wantsEnter(focus) {
    const { rotate, flip } = this.#buttons;
    return (
      focus instanceof HTMLButtonElement &&
      ![rotate, flip].includes(focus) &&
      focus.ariaPressed !== "true"
    );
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
