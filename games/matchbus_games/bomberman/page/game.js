// Bomberman's page: it joins the controls, the predictor, the scene and the scoreboard.

/** @import { Context, Hooks } from "/contract.js" */
/** @import { Command } from "./predictor.js" */

import { animate } from "/canvas/stage.js";
import { fill, h } from "/ui.js";
import { Controls } from "./controls.js";
import { Hud } from "./hud.js";
import { Predictor, ticksAt } from "./predictor.js";
import { Scene } from "./scene.js";

export { strings } from "./strings.js";
export const stylesheet = "game.css";
export const icon = "icon.svg";
export const cover = "cover.svg";

/** @param {HTMLElement} root @param {Context} context @returns {Hooks} */
export function mount(root, context) {
  /** @type {Predictor} */
  let predictor;
  let skipping = false;
  const now = () => ticksAt(context.now());
  const over = new AbortController();
  const playing = AbortSignal.any([context.signal, over.signal]);

  /** @param {Command} command @param {number} local */
  async function send(command, local) {
    if (playing.aborted) return;
    const asked = predictor;
    asked.guessLead(context.latency());
    const input = asked.sent(context.mine[local], command, now());
    await context.play({ ...command, at: input.at }, local);
    asked.answered(input, now());
  }

  const controls = context.mine.length ? new Controls(context.mine.length, playing, send) : null;
  const scene = new Scene(context);
  const hud = new Hud(context, controls);
  const canvas = h("canvas", { role: "img", "aria-label": context.t("board") });
  fill(root, hud.scores, h("div", { class: "board" }, canvas, hud.banner), hud.help, hud.touch);

  animate(context, canvas, (pen, frame) => {
    if (!predictor) return;
    controls?.readGamepad();
    const world = predictor.forecast(now());
    scene.draw(pen, frame, world);
    hud.show(predictor.view, world.tick);
  });

  return {
    snapshot(view) {
      scene.cut();
      hud.winners = null;
      predictor = new Predictor(view, context.mine, (event) => {
        if (event.type === "round_ended") hud.winners = event.winners;
        if (event.type === "round_started") hud.winners = null;
        if (!skipping) scene.react(event, view);
      });
      // The server lets go of the keys of a player whose connection drops.
      for (const local of context.mine.keys()) {
        send({ type: "move", direction: controls?.direction(local) ?? null }, local);
      }
    },
    update(events, time, seeking) {
      predictor.received(events, time);
      skipping = seeking || document.hidden;
      if (skipping) {
        predictor.catchUp(Infinity);
        scene.cut();
      }
    },
    ended() {
      over.abort();
      predictor.finish();
    },
  };
}
