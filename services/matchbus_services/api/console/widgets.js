/** Tables, forms and buttons. Those that act fire `changed`, so that the page is drawn again. */

import { h } from "/console/ui.js";

/** @import { Child } from "/console/ui.js" */

/** @param {string[]} columns @param {(Child | Child[])[][]} rows */
export function table(columns, rows) {
  if (!rows.length) return h("p", { class: "muted" }, "None.");
  const head = h(
    "tr",
    {},
    columns.map((column) => h("th", {}, column)),
  );
  return h(
    "table",
    {},
    head,
    rows.map((row) =>
      h(
        "tr",
        {},
        row.map((one) => h("td", {}, one)),
      ),
    ),
  );
}

/** @param {string} name @param {string} placeholder @param {object} [more] */
export const field = (name, placeholder, more) =>
  h("input", { name, placeholder, "aria-label": placeholder, ...more });

/**
 * @param {HTMLInputElement[]} inputs
 * @param {string} label
 * @param {(values: Record<string, string>) => unknown} submit
 * @param {string} [name] tells the button from others of its label, which must not get its focus
 */
export function form(inputs, label, submit, name) {
  const button = h("button", { name }, label);
  const onsubmit = async (/** @type {Event} */ event) => {
    event.preventDefault();
    if (button.ariaBusy) return;
    button.ariaBusy = "true";
    try {
      await submit(Object.fromEntries(inputs.map((input) => [input.name, input.value.trim()])));
    } finally {
      button.ariaBusy = null;
    }
    dispatchEvent(new Event("changed"));
  };
  return h("form", { onsubmit }, inputs, button);
}

/** @param {string} label @param {() => unknown} act @param {string} question asked first */
export function action(label, act, question) {
  return form([], label, () => confirm(question) && act());
}

/** Right-to-left names would change places in plain text. @param {string[]} all */
export const names = (all) => all.flatMap((name, place) => [place > 0 && ", ", h("bdi", {}, name)]);

/** @param {string} page @param {string} id @param {string} [text] */
export const link = (page, id, text = id) =>
  h("a", { href: `#/${page}/${encodeURIComponent(id)}` }, text);

/** @param {number} seconds Unix time */
export const when = (seconds) => new Date(seconds * 1000).toLocaleString();

/** @param {unknown} value */
export const json = (value) => h("pre", {}, JSON.stringify(value, null, 2));
