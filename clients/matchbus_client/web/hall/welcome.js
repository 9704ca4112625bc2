/** Signing in, as a guest or to an account. */

import { browserStorage } from "/storage.js";
import { fill, h } from "/ui.js";
import { brand } from "./frame.js";
import { games, gamesLoaded } from "./games.js";
import { t } from "./language.js";
import { client, explain } from "./session.js";

/** @import { Screen } from "./frame.js" */

const KEY = "matchbus.name";
const MOST_COVERS = 3;

/** @returns {Screen} */
export function welcomeScreen() {
  const name = h("input", {
    name: "name",
    value: browserStorage.getItem(KEY),
    maxlength: 32,
    autocomplete: "username",
    autofocus: true,
  });
  const guestName = t("welcome.guest_name", { number: 100 + Math.floor(Math.random() * 900) });
  const password = h("input", { name: "password", type: "password" });
  const problem = h("p", { class: "problem", role: "alert" });
  const form = h("form", { class: "panel" });

  /** @param {"guest" | "sign_in" | "register"} way */
  function draw(way) {
    const isGuest = way === "guest";
    name.placeholder = isGuest ? guestName : "";
    password.autocomplete = way === "register" ? "new-password" : "current-password";
    form.onsubmit = async (event) => {
      event.preventDefault();
      const fields = { name: name.value.trim() || name.placeholder };
      if (!fields.name || !(isGuest || password.value)) {
        fill(problem, t(fields.name ? "welcome.no_password" : "welcome.no_name"));
        return (fields.name ? password : name).focus();
      }
      const secret = { password: password.value, register: way === "register" };
      try {
        if (isGuest) await client.request("sign_in_guest", fields);
        else await client.request("sign_in", { ...fields, ...secret });
        browserStorage.setItem(KEY, fields.name);
      } catch (error) {
        fill(problem, explain(error));
      }
    };
    const others = /** @type {const} */ (["guest", "sign_in", "register"])
      .filter((other) => other !== way)
      .map((other) => {
        const attributes = { type: "button", class: "quiet", onclick: () => draw(other) };
        return h("button", attributes, t(`welcome.${other}`));
      });
    fill(
      form,
      h("label", {}, t("welcome.name"), name),
      !isGuest && h("label", {}, t("welcome.password"), password),
      !isGuest && !isSecureContext && h("small", { class: "muted" }, t("welcome.unencrypted")),
      fill(problem),
      h("button", { class: "primary" }, t(`welcome.${way}`)),
      h("div", { class: "row" }, others),
    );
    name.focus();
  }

  draw("guest");
  const fan = h("div", { class: "fan" });
  gamesLoaded.then(() => {
    const covered = [...games.values()].filter((game) => game.cover).slice(0, MOST_COVERS);
    fan.append(...covered.map((game) => game.picture()));
  });
  const isInvited = location.hash.startsWith("#/room/");
  const content = h(
    "div",
    { class: "welcome" },
    fan,
    h("h1", {}, t(isInvited ? "welcome.invited" : "welcome.title")),
    form,
  );
  return { bar: [brand()], content };
}
