/** Starts the hall, and picks the screen that fits the address and the player's room. */

import { reloadIfStale } from "./build.js";
import { correspondenceScreen } from "./correspondence.js";
import { show, showLoading } from "./frame.js";
import { gamesLoaded } from "./games.js";
import { homeScreen } from "./home.js";
import "./invitations.js";
import { onLanguage, t } from "./language.js";
import { matchScreen } from "./match.js";
import { clearToasts, closeDialogs, toast } from "./overlays.js";
import "./queue.js";
import { historyScreen, leaderboardScreen } from "./records.js";
import { replayScreen } from "./replay.js";
import { roomScreen } from "./room.js";
import { enterRoom, offerRoom } from "./rooms.js";
import { client } from "./session.js";
import { welcomeScreen } from "./welcome.js";

/** @import { Screen } from "./frame.js" */

/** Marks a room in the tab's history, since going back to it must not leave the present one. */
const VISITED = "visited";

/** @type {unknown} */
let shownKey;
let shown = new AbortController();
/** The finished match whose result the player has put away. @type {unknown} */
let dismissed;
/** The room that the player was last known to be in. @type {string | undefined} */
let lastRoom;
let hasGames = false;

const address = () => location.hash.split("/").slice(1);

/** @returns {[key: unknown, create: (signal: AbortSignal) => Screen]} */
function choose() {
  const { player, room, match } = client;
  if (room?.correspondence) history.replaceState(null, "", `#/game/${room.correspondence}`);
  const [page, id] = address();
  if (!player) return ["welcome", welcomeScreen];
  if (page === "game" && id && !match?.running) {
    dismissed = match;
    return [`game ${id}`, (signal) => correspondenceScreen(id, signal)];
  }
  if (page === "replay" && id && !match?.running) {
    dismissed = match;
    return [`replay ${id}`, (signal) => replayScreen(id, signal)];
  }
  if (room) history.replaceState(VISITED, "", `#/room/${room.id}`);
  else if (page === "room") history.replaceState(null, "", "#/");
  // On resuming, a match can arrive before the room that says who sits where.
  const isKnown = room && match && [room.match, room.last_match?.match].includes(match.id);
  if (isKnown && match !== dismissed) {
    const dismiss = () => {
      dismissed = match;
      route();
    };
    return [match, (signal) => matchScreen(room, match, dismiss, signal)];
  }
  if (room) return [`room ${room.id}`, (signal) => roomScreen(room, signal)];
  if (page === "leaderboard") return [page, leaderboardScreen];
  if (page === "history") return [page, historyScreen];
  return ["home", homeScreen];
}

function route() {
  if (client.player && !hasGames) {
    shownKey = undefined;
    return showLoading();
  }
  lastRoom = client.room?.id;
  const [key, create] = choose();
  if (key === shownKey) return;
  shownKey = key;
  reloadIfStale();
  shown.abort();
  shown = new AbortController();
  closeDialogs();
  show(create(shown.signal));
}

function followAddress() {
  const [page, id] = address();
  const isLink = page === "room" && id && client.player && client.room?.id !== id;
  const isGoingBack = client.room && history.state === VISITED;
  route();
  if (hasGames && isLink && !isGoingBack) enterRoom(id);
}

function playerChanged() {
  if (!client.player) clearToasts();
  else if (lastRoom && !client.room) offerRoom(t("room_left.away"), lastRoom);
  if (shownKey === "welcome") followAddress();
  else route();
}

/** A game's page can start again only from a snapshot, which a reload brings. */
function languageChanged() {
  if (client.match?.running) return location.reload();
  dismissed = client.match;
  shownKey = undefined;
  route();
}

addEventListener("hashchange", followAddress);
onLanguage(languageChanged);
client.on("player", playerChanged);
client.on("room", route);
client.on("match", route);
client.on("room_left", ({ why }) => {
  if (why !== "left") toast(t(`room_left.${why}`));
  route();
});
// The games' pages can arrive while a new player types a name.
if (!client.token) route();
await gamesLoaded;
hasGames = true;
followAddress();
