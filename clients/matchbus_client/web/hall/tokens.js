/**
 * The token that lets a tab resume. Each tab is a player of its own, and one that closes leaves its
 * token for the next to open. Signing out voids every token that this browser holds for the player.
 */

import { browserStorage, tabStorage } from "/storage.js";

/** @typedef {typeof tabStorage} Store */

const TOKEN = "matchbus.token";
/** Whose token it is, and how often they had signed out here when they got it. */
const OWNER = "matchbus.owner";

/** @param {string} player */
const signOutsKey = (player) => `matchbus.sign_outs.${player}`;
/** @param {string} player */
const signOuts = (player) => Number(browserStorage.getItem(signOutsKey(player)));

/** @param {Store} store */
function isVoid(store) {
  const owner = JSON.parse(store.getItem(OWNER) ?? "null");
  return owner !== null && owner.signOuts < signOuts(owner.player);
}

/** @param {Store} store */
function clear(store) {
  store.removeItem(TOKEN);
  store.removeItem(OWNER);
}

/** @param {Store} from @param {Store} to */
function copy(from, to) {
  for (const key of [OWNER, TOKEN]) {
    const value = from.getItem(key);
    if (value) to.setItem(key, value);
  }
}

/** The tab's own token, or else the one that a closed tab left. */
export function takeToken() {
  for (const store of [tabStorage, browserStorage]) if (isVoid(store)) clear(store);
  if (!tabStorage.getItem(TOKEN)) copy(browserStorage, tabStorage);
  const token = tabStorage.getItem(TOKEN);
  if (token === browserStorage.getItem(TOKEN)) clear(browserStorage);
  return token;
}

/** @param {string} player @param {string} token */
export function keepToken(player, token) {
  tabStorage.setItem(OWNER, JSON.stringify({ player, signOuts: signOuts(player) }));
  tabStorage.setItem(TOKEN, token);
}

export const forgetToken = () => clear(tabStorage);

export const leaveTokenForNextTab = () => copy(tabStorage, browserStorage);

/** @param {string} player */
export function voidTokens(player) {
  browserStorage.setItem(signOutsKey(player), `${signOuts(player) + 1}`);
  if (isVoid(browserStorage)) clear(browserStorage);
}

/** Call `listener` when another tab signs this tab's player out. @param {() => void} listener */
export function onTokenVoided(listener) {
  addEventListener("storage", () => isVoid(tabStorage) && listener());
}
