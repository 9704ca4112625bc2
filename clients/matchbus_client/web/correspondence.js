/** A correspondence match as one client follows it. */

import { callGame, copy, Refused } from "./requests.js";

/** @import { Client } from "./matchbus.js" */
/** @import { CorrespondenceSummary, CorrespondenceUpdatePush, Follower } from "./protocol.js" */

/** A push can be lost, and an observer gets none. */
const LOOK_MS = 20_000;
const RETRY_MS = 1000;
const PASSING = ["disconnected", "unavailable", "timeout"];

export class CorrespondenceMatch {
  /** Null until the first snapshot. @type {CorrespondenceSummary | null} */
  summary = null;
  /** This player's seats; an observer has none. @type {number[]} */
  seats = [];

  #client;
  #follower;
  #signal;
  #acked = 0;
  #looking = false;
  /** The latest revision that a push has told of. */
  #wanted = 0;
  /** Commands go one at a time, after the first look has given their number. */
  #playing;

  /**
   * Follows the match until `signal` is aborted.
   * @param {Client} client
   * @param {string} id
   * @param {Follower & {changed(): void, hidden(): void, failed(error: Refused): void}} follower
   *   `changed` comes before the other calls, whenever `summary` has changed. `hidden` stands for
   *   `snapshot` if there is no view to show.
   * @param {AbortSignal} signal
   */
  constructor(client, id, follower, signal) {
    this.id = id;
    this.#client = client;
    this.#follower = follower;
    this.#signal = signal;
    client.on("correspondence_update", (update) => this.#receive(update), { signal });
    const look = () => this.summary?.outcome || document.hidden || this.#look();
    const reconnected = () => {
      if (this.summary) callGame(() => follower.liveChanged?.());
      if (client.state === "open") look();
    };
    client.on("state", reconnected, { signal });
    document.addEventListener("visibilitychange", look, { signal });
    const timer = setInterval(look, LOOK_MS);
    signal.addEventListener("abort", () => clearInterval(timer));
    this.#playing = this.#look();
  }

  get live() {
    return this.#client.state === "open" && !!this.summary && !this.summary.outcome;
  }

  /**
   * Send a command, which applies exactly once. Rejects with `Refused`.
   * @param {object} command
   * @param {number} [local] an index into `seats`
   */
  async play(command, local = 0) {
    const given = copy({ command, local });
    const send = async () => {
      const n = this.#acked + 1;
      const fields = { match: this.id, n, ...given };
      try {
        const update = await this.#ask(() => this.#client.request("play_correspondence", fields));
        this.#acked = Math.max(this.#acked, n);
        this.#receive(update);
      } catch (error) {
        if (error instanceof Refused && error.code === "out_of_date") this.#look();
        throw error;
      }
    };
    const done = this.#playing.then(send);
    this.#playing = done.catch(() => {});
    return done;
  }

  /** @param {CorrespondenceUpdatePush} update */
  #receive({ summary, time, events }) {
    const known = this.summary;
    if (summary.match !== this.id || (known && summary.revision <= known.revision)) return;
    const follows = known?.revision === summary.revision - 1 && known.version === summary.version;
    if (!follows || !events) return void this.#look(summary.revision);
    this.#show(summary, () => this.#follower.update?.(events, time));
  }

  /** @param {number} [revision] the least that is known to exist */
  async #look(revision = 0) {
    this.#wanted = Math.max(this.#wanted, revision);
    if (this.#looking) return;
    this.#looking = true;
    try {
      const wanted = this.#wanted;
      const get = () => this.#client.request("get_correspondence", { match: this.id });
      const { summary, seats, time, acked, view, views } = await this.#ask(get);
      this.#acked = acked;
      if (!this.#signal.aborted && summary.revision > (this.summary?.revision ?? -1)) {
        this.seats = seats;
        const each = this.seats.map((_, local) => views[local] ?? view);
        const follower = this.#follower;
        const draw = () =>
          view === null ? follower.hidden() : follower.snapshot(view, time, each);
        this.#show(summary, draw);
      }
      if (this.#wanted > Math.max(wanted, summary.revision)) setTimeout(() => this.#look());
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      if (!this.#signal.aborted && error.code !== "disconnected") this.#follower.failed(error);
    } finally {
      this.#looking = false;
    }
  }

  /** @param {CorrespondenceSummary} summary @param {() => unknown} draw */
  #show(summary, draw) {
    if (this.#signal.aborted) return;
    this.summary = summary;
    callGame(() => this.#follower.changed());
    callGame(draw);
    const { outcome } = summary;
    if (!outcome) return;
    callGame(() => this.#follower.liveChanged?.());
    callGame(() => this.#follower.ended?.(outcome));
  }

  /** These requests are safe to repeat. @template T @param {() => Promise<T>} request */
  async #ask(request) {
    for (;;) {
      try {
        return await request();
      } catch (error) {
        const isPassing = error instanceof Refused && PASSING.includes(error.code);
        if (!isPassing || this.#signal.aborted || this.#client.state === "closed") throw error;
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
    }
  }
}
