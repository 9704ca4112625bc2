/** The server's games, each with its page. */

import { h } from "/ui.js";
import { isolated, spelledOut, translator } from "./language.js";
import * as plainPage from "./plain-page.js";
import { attempt, client } from "./session.js";

/** @import { GamePage } from "/contract.js" */
/** @import { GameInfo } from "/protocol.js" */

const RETRY_MS = 2000;

/** The import map has an address that the browser may keep. @param {string} path */
const addressOf = (path) => import.meta.resolve(`..${path}`);

export class Game {
  /** @param {GameInfo} info @param {Partial<GamePage>} page */
  constructor(info, page) {
    this.info = info;
    this.name = info.name;
    this.t = translator(page.strings);
    this.mount = page.mount ?? plainPage.mount;
    this.preferred = page.preferred ?? {};
    this.icon = addressOf(page.icon ? info.page + page.icon : "/logo.svg");
    this.cover = page.cover && addressOf(info.page + page.cover);
  }

  get title() {
    return this.t("title", {}, this.info.title);
  }

  /** The game's queues, with the one that its page prefers first. */
  get modes() {
    const isPreferred = (/** @type {string} */ mode) => Number(mode === this.preferred.mode);
    return Object.keys(this.info.modes).sort((a, b) => isPreferred(b) - isPreferred(a));
  }

  /** The text for `kind.name`, or else the name spelled out. @param {string} kind @param {string} name */
  label(kind, name) {
    return this.t(`${kind}.${name}`, {}, spelledOut(name));
  }

  /** @param {string} level */
  botName(level) {
    return this.t("bot_name", { level: this.label("bot", level).toLowerCase() });
  }

  /** Seats' names as the server writes them, translated and told apart. @param {string[]} names */
  seatNames(names) {
    const levelOf = (/** @type {string} */ name) =>
      this.info.bots.find((bot) => name === `Bot (${bot})`);
    return this.distinctNames(names.map((name) => ({ name, bot: levelOf(name) })));
  }

  /**
   * Names fit to be put in any text. A second `Ada` becomes `Ada 2`. Bots of one level go by their
   * seats' numbers, which stay when someone takes over from another bot.
   * @param {{name: string, bot?: string | null}[]} seats
   */
  distinctNames(seats) {
    const names = seats.map(({ name, bot }) => (bot ? this.botName(bot) : name));
    const taken = new Set(names);
    return names.map((name, seat) => {
      const { bot } = seats[seat];
      const isPlain = names.indexOf(name) === seat && !(bot && names.includes(name, seat + 1));
      if (!name || isPlain) return isolated(name);
      let number = bot ? seat + 1 : 2;
      while (taken.has(`${name} ${number}`)) number++;
      taken.add(`${name} ${number}`);
      return `${isolated(name)} ${number}`;
    });
  }

  badge() {
    return h("img", { class: "game-icon", src: this.icon, alt: "" });
  }

  picture() {
    const cover = this.cover && h("img", { src: this.cover, alt: "" });
    return h("div", { class: "cover" }, cover || this.badge());
  }
}

/** @type {Map<string, Game>} */
export const games = new Map();

/** A game that has been uninstalled still has a name in the history. @param {string} name */
export function gameNamed(name) {
  const nothing = { options: {}, choices: {}, modes: {}, bots: [], maps: [], page: null };
  const info = /** @type {any} */ ({ name, title: name, replays: true, ...nothing });
  return games.get(name) ?? new Game(info, {});
}

/** Resolves once `games` is filled. */
export const gamesLoaded = (async () => {
  while (!(await attempt(client.request("list_games").then(loadGames)))) {
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
})();

/** @param {GameInfo[]} infos */
async function loadGames(infos) {
  const loaded = await Promise.all(infos.map(async (info) => new Game(info, await pageOf(info))));
  for (const game of loaded) games.set(game.name, game);
}

/** A page that fails to load costs only its own game's looks. @param {GameInfo} info */
async function pageOf(info) {
  if (!info.page) return {};
  try {
    /** @type {GamePage} */
    const page = await import(`${info.page}game.js`);
    if (page.stylesheet) await loadStylesheet(addressOf(info.page + page.stylesheet));
    return page;
  } catch (error) {
    console.error(`The page of ${info.name} did not load.`, error);
    return {};
  }
}

/** @param {string} href */
function loadStylesheet(href) {
  return new Promise((onload, onerror) => {
    document.head.append(h("link", { rel: "stylesheet", href, onload, onerror }));
  });
}
