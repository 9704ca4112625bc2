/** The console's frame: the key, the navigation, and which page is shown. */

import { fill, h } from "/console/ui.js";
import { keepKey, Problem } from "./client.js";
import { PAGES } from "./pages.js";
import { form } from "./widgets.js";

/** @import { Child } from "/console/ui.js" */

const TABS = ["processes", "matches", "players", "reports", "bans", "mutes", "audit"];
/** What stands in for a page whose id is missing. */
const LISTS = new Map([
  ["match", "matches"],
  ["player", "players"],
]);
const REFRESH_MS = 2000;

const header = h("header");
const [pageProblem, actionProblem] = [h("p"), h("p")];
const problems = h("div", { class: "problem", role: "alert" }, pageProblem, actionProblem);
const main = h("main");
let drawn = 0;

/** @param {boolean} [isRefresh] by the clock, and not for something that the operator did */
async function draw(isRefresh) {
  const [name, id = ""] = location.hash.slice(2).split("/");
  const wanted = (!id && LISTS.get(name)) || name;
  const page = Object.hasOwn(PAGES, wanted) ? wanted : TABS[0];
  const links = TABS.map((tab) =>
    h("a", { href: `#/${tab}`, "aria-current": tab === page && "page" }, tab),
  );
  if (!isRefresh) {
    fill(header, h("img", { src: "/console/logo.svg", alt: "matchbus" }), links);
    fill(actionProblem);
  }
  const turn = ++drawn;
  let again = PAGES[page].live;
  try {
    const content = await PAGES[page].draw(decoded(id));
    if (turn !== drawn) return;
    show(content, isRefresh);
    fill(pageProblem);
  } catch (error) {
    if (turn !== drawn) return;
    explain(pageProblem, error);
    again ||= error instanceof Problem && error.code === "unavailable";
  }
  if (again) setTimeout(() => turn === drawn && draw(true), REFRESH_MS);
}

/** An address typed by hand may have a bare `%`. @param {string} id */
function decoded(id) {
  try {
    return decodeURIComponent(id);
  } catch {
    return id;
  }
}

/** A refresh that brings nothing new keeps the selection. @param {Child[]} content @param {boolean} [isRefresh] */
function show(content, isRefresh) {
  const fresh = h("main", {}, content);
  if (isRefresh && fresh.innerHTML === main.innerHTML) return;
  const scrolled = main.querySelector("pre")?.scrollTop ?? 0;
  fill(main, content);
  main.querySelector("pre")?.scrollTo(0, scrolled);
}

/** @param {HTMLElement} place @param {any} error */
function explain(place, error) {
  if (error.code === "no_key" || error.code === "bad_key") askForKey(error.code === "bad_key");
  else fill(place, error.message);
}

/** @param {boolean} wasWrong */
function askForKey(wasWrong) {
  drawn++; // No refresh may clear the field.
  fill(pageProblem, wasWrong && "That is not the key.");
  fill(actionProblem);
  const key = h("input", {
    name: "key",
    type: "password",
    placeholder: "API key",
    "aria-label": "API key",
  });
  fill(
    main,
    form([key], "Open", ({ key }) => keepKey(key)),
  );
  key.focus();
}

document.body.append(header, problems, main);
addEventListener("changed", () => draw());
addEventListener("hashchange", () => fill(main) && draw());
addEventListener("unhandledrejection", (event) => {
  if (event.reason instanceof Problem) event.preventDefault();
  explain(actionProblem, event.reason);
});
// The second half of a double click would act on the row that has taken the first one's place.
addEventListener("click", (click) => {
  if (click.detail > 1 && click.target instanceof HTMLButtonElement) click.preventDefault();
});
draw();
