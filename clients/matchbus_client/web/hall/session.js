/** The tab's one connection, kept across reloads. */

import { Client, Refused } from "/matchbus.js";
import { refusalText } from "./language.js";
import { toast } from "./overlays.js";
import { busyWith } from "./presses.js";
import * as tokens from "./tokens.js";

/** @import { Translate } from "./language.js" */
/** @import { Fields, RequestType } from "/protocol.js" */

// Relative, since a proxy may serve the hall under a path prefix.
const url = new URL("v1/ws", location.href).href.replace("http", "ws");
export const client = new Client({ url, token: tokens.takeToken() });

client.on("player", (player) => {
  if (player && client.token) tokens.keepToken(player.id, client.token);
  else tokens.forgetToken();
});
addEventListener("pagehide", () => {
  if (client.state !== "closed") tokens.leaveTokenForNextTab();
});
tokens.onTokenVoided(startOver);

/** A new page holds nothing of the last player's. */
function startOver() {
  client.close();
  tokens.forgetToken();
  location.replace("./");
}

export async function signOut() {
  const { player, state } = client;
  // A tab that another has replaced can no longer ask the server.
  if (!player || (state !== "closed" && !(await ask("sign_out")))) return;
  forgetPlayer(player.id);
}

/** In every tab. @param {string} id */
export function forgetPlayer(id) {
  tokens.voidTokens(id);
  startOver();
}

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
    await busyWith(work);
    return true;
  } catch (error) {
    const text = explain(error, translate);
    if (text) toast(text, { bad: true });
    return false;
  }
}

/** `attempt` a request. @template {RequestType} Type @param {Type} type @param {Fields<Type>} fields */
export const ask = (type, ...fields) => attempt(client.request(type, ...fields));

/** Run `load` now if connected, and after each reconnection. @param {() => void} load @param {AbortSignal} signal */
export function whenConnected(load, signal) {
  if (client.state === "open") load();
  client.on("state", (state) => state === "open" && client.player && load(), { signal });
}

export const isGuest = () => (client.player?.number ?? 0) >= 2_000_000_000;
export const isMaster = () => client.room?.master === client.player?.id;
