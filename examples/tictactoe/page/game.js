/** @import { Context, Hooks } from "/contract.js" */
import { fill, h, seatMark } from "/ui.js";

export const stylesheet = "game.css";
export const strings = { en: { tagline: "Three in a row.", turn: "{name} to move" } };

/** @param {HTMLElement} root @param {Context} context @returns {Hooks} */
export function mount(root, context) {
  /** @type {{cells: (number | null)[], turn: number}} */
  let board;

  function draw() {
    const cells = board.cells.map((seat, cell) =>
      h(
        "button",
        {
          "aria-label": seat === null ? `${cell + 1}` : context.seats[seat].name,
          disabled: seat !== null || !context.live || !context.mine.includes(board.turn),
          // The second half of a double click is no move.
          onclick: (/** @type {MouseEvent} */ { detail }) =>
            detail > 1 || context.play({ type: "mark", cell }),
        },
        seat !== null && seatMark(seat),
      ),
    );
    const turn = context.t("turn", { name: context.seats[board.turn].name });
    fill(root, h("h2", {}, seatMark(board.turn), " ", turn), h("div", { class: "cells" }, cells));
  }

  return {
    liveChanged: draw,
    snapshot(view) {
      board = view;
      draw();
    },
    update(events) {
      for (const { seat, cell } of events) {
        board.cells[cell] = seat;
        board.turn = 1 - seat;
      }
      draw();
    },
  };
}
