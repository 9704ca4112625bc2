/** Inviting players who are online, and being invited. */

import { fill, h } from "/ui.js";
import { gameNamed } from "./games.js";
import { t } from "./language.js";
import { openDialog, toast } from "./overlays.js";
import { enterRoom } from "./rooms.js";
import { ask, attempt, client } from "./session.js";

/** @import { Player } from "/protocol.js" */

const INVITATION_SECONDS = 45;

export function invitePlayers() {
  const list = h("ul", { class: "rows", "data-empty": t("invite.none") });
  const oninput = () => attempt(find());
  const search = h("input", {
    type: "search",
    maxlength: 32,
    placeholder: t("invite.search"),
    oninput,
  });

  async function find() {
    /** @type {{player: Player, playing: boolean}[]} */
    const online = await client.request("find_players", { name: search.value.trim() });
    const here = new Set(client.room?.members.map((member) => member.player.id));
    fill(list, online.filter(({ player }) => !here.has(player.id)).map(playerRow));
  }

  openDialog(t("invite.title"), [search, list]);
  oninput();
}

/** @param {{player: Player, playing: boolean}} online */
function playerRow({ player, playing }) {
  const button = h("button", { type: "button" }, t("invite"));
  button.onclick = async () => {
    button.disabled = true;
    fill(button, t((await ask("invite", { player: player.id })) ? "invite.sent" : "invite.failed"));
  };
  const busy = playing && h("span", { class: "tag good" }, t("rooms.playing"));
  return h("li", {}, h("b", { class: "grow" }, player.name), busy, button);
}

client.on("invitation", ({ sender, room, game }) => {
  const action = h("button", { class: "primary", onclick: () => enterRoom(room) }, t("join"));
  const text = t("invite.received", { name: sender.name, game: gameNamed(game).title });
  toast(text, { action, seconds: INVITATION_SECONDS });
});
