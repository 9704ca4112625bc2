/** What surrounds every screen: the bar, and the state of the connection. */

import { fill, focusOn, h, isControlKey } from "/ui.js";
import { openAccount } from "./account.js";
import { iconButton } from "./icons.js";
import { LANGUAGES, language, refusalText, setLanguage, t } from "./language.js";
import { toast } from "./overlays.js";
import { client, signOut } from "./session.js";

/** @import { Child } from "/ui.js" */
/** @import { Game } from "./games.js" */
/** @typedef {{bar: Child[], content: HTMLElement, title?: string}} Screen */

const bar = h("header", { class: "bar" });
const main = h("main");
const banner = h("div", { class: "connection", role: "alert", hidden: true });
const loading = /** @type {Element} */ (document.querySelector(".loading"));

document.body.prepend(bar, main, banner);

// What works the hall's own controls is not for a game's key handlers, which are on `window`.
document.addEventListener("keydown", (event) => {
  const isInGame = /** @type {Element} */ (event.target).closest?.(".stage");
  if (!isInGame && isControlKey(event)) event.stopPropagation();
});

/** Say what the player is waiting for, if anything. */
export function showConnection() {
  if (client.state === "closed") return;
  const isHeldUp = client.match?.running && !client.match.live;
  const wait = client.state === "reconnecting" ? "reconnecting" : isHeldUp && "held_up";
  banner.hidden = !wait;
  if (wait) fill(banner, h("span", { class: "spinner" }), t(wait));
}

client.on("state", showConnection);

client.on("goodbye", ({ code, reason, retry }) => {
  if (retry || code === "idle") return;
  const text = refusalText(code, reason);
  if (client.state !== "closed") return toast(text);
  banner.hidden = false;
  fill(banner, text, h("button", { onclick: () => location.reload() }, t("reconnect")));
});

/** @param {Screen} screen */
export function show(screen) {
  const languages = h(
    "select",
    {
      class: "language",
      name: "language",
      "aria-label": t("language"),
      onchange: () => setLanguage(languages.value),
    },
    Object.entries(LANGUAGES).map(([value, title]) =>
      h("option", { value, title, selected: value === language }, value.toUpperCase()),
    ),
  );
  const me =
    client.player &&
    h(
      "button",
      { class: "quiet me", title: t("account.title"), onclick: openAccount },
      client.player.name,
    );
  const canSignOut = client.player && !client.room;
  const exit = canSignOut && iconButton("leave", t("sign_out"), signOut);
  fill(bar, screen.bar, h("span", { class: "account" }, me, languages, exit));
  fill(main, screen.content);
  loading.remove();
  document.title = screen.title ? `${screen.title} · matchbus` : "matchbus";
  main.scrollTop = 0;
  const first = main.querySelector("[autofocus]");
  if (first instanceof HTMLElement) focusOn(first);
  showConnection();
}

/** Go back to the notice with which the page began. */
export function showLoading() {
  fill(bar);
  fill(main, loading);
}

export function brand() {
  const logo = h("img", { src: import.meta.resolve("/logo.svg"), alt: "matchbus" });
  return h("a", { class: "brand", href: "#/" }, logo, h("span", {}, "match", h("b", {}, "bus")));
}

/** The bar of the screens outside a room. @param {"play" | "leaderboard" | "history"} current */
export function navigation(current) {
  const links = ["play", "leaderboard", "history"].map((page) => {
    const href = page === "play" ? "#/" : `#/${page}`;
    return h("a", { href, "aria-current": page === current && "page" }, t(`nav.${page}`));
  });
  return [brand(), h("nav", {}, links)];
}

/** @param {Game} game @param {Child} detail */
export function gameHeading(game, detail) {
  const title = h("b", {}, game.title);
  return h(
    "span",
    { class: "heading" },
    game.badge(),
    title,
    h("span", { class: "muted" }, detail),
  );
}
