/** The tab's one connection, kept across reloads. */

import { Client, Refused } from "/matchbus.js";
import { refusalText } from "./language.js";
import { toast } from "./overlays.js";
import { browserStorage, tabStorage } from "./storage.js";

/** @import { Translate } from "./language.js" */

// Each tab is a player of its own. A tab that closes leaves its token for the next one to open.
const KEY = "matchbus.token";
const token = tabStorage.getItem(KEY) ?? browserStorage.getItem(KEY);
if (token === browserStorage.getItem(KEY)) browserStorage.removeItem(KEY);

export const client = new Client({ token });

client.on("player", () => {
  if (client.token) tabStorage.setItem(KEY, client.token);
  else tabStorage.removeItem(KEY);
});
addEventListener("pagehide", () => {
  if (client.token && client.state !== "closed") browserStorage.setItem(KEY, client.token);
});

/** A refusal in plain words. Any other error is thrown on. @param {unknown} error @param {Translate} [translate] */
export function explain(error, translate) {
  if (!(error instanceof Refused)) throw error;
  return refusalText(error.code, error.message, translate);
}

/**
 * Whether `work` went through. If it was refused, the player is told why.
 * @param {Promise<unknown>} work
 * @param {Translate} [translate]
 */
export async function attempt(work, translate) {
  try {
    await work;
    return true;
  } catch (error) {
    const text = explain(error, translate);
    if (text) toast(text, { bad: true });
    return false;
  }
}

/** `attempt` a request. @param {string} type @param {object} [fields] */
export const ask = (type, fields) => attempt(client.request(type, fields));

/** Run `load` now if connected, and after each reconnection. @param {() => void} load @param {AbortSignal} signal */
export function whenConnected(load, signal) {
  if (client.state === "open") load();
  client.on("state", (state) => state === "open" && client.player && load(), { signal });
}

export const isMaster = () => client.room?.master === client.player?.id;
