/** Drops a repeated press of the hall's buttons. A game's own buttons are its page's concern. */

/** The last first click, if it was on such a button. @type {{button: Element, click: Event} | null} */
let last = null;

// A double click would send a request twice, or press what has taken the button's place.
document.addEventListener(
  "click",
  (click) => {
    const button = /** @type {Element} */ (click.target).closest("button:not(.stage *)");
    if (click.detail <= 1) last = button && { button, click };
    if (button?.ariaBusy || (click.detail > 1 && last)) {
      click.stopPropagation();
      click.preventDefault();
    }
  },
  { capture: true },
);

/** The button being pressed now, if any, takes no other press meanwhile. @param {Promise<unknown>} work */
export async function busyWith(work) {
  const button = last?.click.eventPhase ? last.button : null;
  button?.setAttribute("aria-busy", "true");
  await work.finally(() => button?.removeAttribute("aria-busy"));
}
