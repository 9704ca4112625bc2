/** The player's language, and texts in it. */

import { browserStorage } from "/storage.js";
import { en } from "./en.js";
import { pl } from "./pl.js";

/** @import { Strings } from "/contract.js" */

const KEY = "matchbus.language";
/** @type {Strings} */
const HALL = { en, pl };

export const LANGUAGES = { en: "English", pl: "Polski" };

export let language =
  [browserStorage.getItem(KEY), ...navigator.languages.map((tag) => tag.slice(0, 2))].find(
    (code) => code && code in LANGUAGES,
  ) ?? "en";

document.documentElement.lang = language;

/** What is on screen is redrawn by those who listen with `onLanguage`. @param {string} code */
export function setLanguage(code) {
  browserStorage.setItem(KEY, code);
  document.documentElement.lang = language = code;
  dispatchEvent(new Event(KEY));
}

/** @param {() => void} redraw */
export const onLanguage = (redraw) => addEventListener(KEY, redraw);

/**
 * Looks a key up in `strings`, then in the hall's own.
 * @param {Strings} [strings]
 */
export function translator(strings = {}) {
  const textsIn = (/** @type {string} */ code) =>
    new Map(Object.entries({ ...en, ...HALL[code], ...strings.en, ...strings[code] }));
  const texts = Object.fromEntries(Object.keys(LANGUAGES).map((code) => [code, textsIn(code)]));
  /** @param {string} key @param {Record<string, string | number>} [values] @param {string} [otherwise] */
  return (key, values = {}, otherwise = key) =>
    texts[language].get(key)?.replace(/\{(\w+)\}/g, (mark, name) => `${values[name] ?? mark}`) ??
    otherwise;
}

/** @typedef {ReturnType<typeof translator>} Translate */

export const t = translator();

const RIGHT_TO_LEFT =
  /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;

/** A right-to-left name would otherwise turn the names and numbers beside it round. @param {string} name */
export const isolated = (name) => (RIGHT_TO_LEFT.test(name) ? `\u2068${name}\u2069` : name);

/** Such as `Ada, Bob and Cy`. @param {string[]} items */
export const listed = (items) => new Intl.ListFormat(language).format(items.map(isolated));

/** `turn_seconds` as `Turn seconds`, for a name that has no text. @param {string} name */
export function spelledOut(name) {
  return name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");
}

/** @param {string} code @param {string} reason the server's, in English @param {Translate} [translate] */
export function refusalText(code, reason, translate = t) {
  return translate(`refusal.${code}`, { reason }, reason || spelledOut(code));
}
