/** Loads the page again when the server has other code for it. */

import { client } from "./session.js";

/** @typedef {{files: string, games: Record<string, number>}} Build */

/** @type {Build | undefined} */
let loaded;
/** @type {Build | undefined} */
let served;
let lastVersion = 0;

export async function lookForNewCode() {
  try {
    served = await (await fetch("build.json")).json();
  } catch {
    return; // The gateway has gone, so the socket will reconnect and bring us here again.
  }
  loaded ??= served;
  reloadIfStale();
}

/** A match that is still on an old version keeps the page that fits it. */
export function reloadIfStale() {
  const { match } = client;
  if (!served || served.files === loaded?.files) return;
  if (!match?.running || match.version === served.games[match.game]) location.reload();
}

client.on("state", () => client.state === "open" && lookForNewCode());
client.on("snapshot", ({ version }) => {
  if (version !== lastVersion) lookForNewCode();
  lastVersion = version;
});
lookForNewCode();
