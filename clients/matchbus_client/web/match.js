/** A match's views and events, and its commands, which apply exactly once. */

import { applyPatch, parseView, readMessage } from "./patches.js";
import { callGame, encode, Refused } from "./requests.js";

/** @import { AnyGame, Follower, Outcome, Snapshot } from "./protocol.js" */
/** @import { Waiter } from "./requests.js" */

/** An answer that takes this much longer than two round trips means that the match is held up. */
const LATE_MS = 500;
/** A burst of commands, as after an outage, must stay under the gateway's limit on input. */
const WINDOW_MS = 250;
const COST_PER_WINDOW = 150;

const matchOver = () => new Refused({ code: "match_over", reason: "The match is over." });
const noSeat = () => new Refused({ code: "no_seat", reason: "You have no such seat." });
const resultUnknown = () =>
  new Refused({ code: "result_unknown", reason: "It is not known whether the game took that." });

/** @typedef {{type: "play", n: number, command: object, local: number}} Play */

/**
 * A match as one client follows it.
 * @template {AnyGame} [Game=AnyGame]
 */
export class Match {
  running = true;
  /** The game's, which a migration raises. */
  version = 0;
  /** This connection's seats; an observer has none. @type {number[]} */
  seats = [];
  /** @type {Outcome | null} */
  outcome = null;
  /** Of an end during a drop, while its final view is awaited. @type {Outcome | null} */
  missedOutcome = null;
  /** False from a drop until the next snapshot, while an answer is late, and after the end. */
  live = true;

  #send;
  #latency;
  /** The timer that runs while a command awaits its answer. */
  #lateTimer = 0;
  /** The server has said that the match stands still. */
  #stalled = false;
  #connected = false;
  /** What commands fail with once the client has closed. @type {Refused | null} */
  #abandoned = null;
  #number = 0;
  #lastSent = 0;
  #window = { ends: 0, spent: 0, timer: 0 };
  /** @type {(Waiter & {at: number, cost: number, play: Play})[]} */
  #pending = [];
  /** The JSON that the patches so far have made. */
  #patched = new Uint8Array();
  /** @type {Follower | null} */
  #follower = null;
  /** @type {((follower: Follower) => void)[]} */
  #backlog = [];
  /** The one call in the backlog that gives a patched view. @type {unknown} */
  #newestView = null;

  /** @param {Snapshot} snapshot @param {(play: object) => void} send @param {() => number} latency */
  constructor(snapshot, send, latency) {
    this.id = snapshot.match;
    /** @type {Game["name"]} */
    this.game = snapshot.game;
    this.#send = send;
    this.#latency = latency;
    this.#resync(snapshot);
  }

  /**
   * Hand over the view and all that has happened since, and from now on.
   * @param {Follower<Game>} follower
   */
  follow(follower) {
    this.#follower = follower;
    for (const call of this.#backlog.splice(0)) this.#tell(call);
  }

  /**
   * Send a command, which applies exactly once whatever connections drop meanwhile.
   * Resolves once it is journaled, or rejects with `Refused`.
   * @param {Game["command"]} command
   * @param {number} [local] an index into `seats`
   * @returns {Promise<void>}
   */
  play(command, local = 0) {
    return new Promise((resolve, reject) => {
      if (!this.running) throw matchOver();
      if (this.#abandoned) throw this.#abandoned;
      if (local !== 0 && !(Number.isInteger(local) && local in this.seats)) throw noSeat();
      const longest = { type: "play", n: Number.MAX_SAFE_INTEGER, match: this.id, command, local };
      const { text, bytes } = encode(longest);
      // A copy, since the caller may change the command before it is sent, or sent again.
      // The server refuses a null, but cannot even read the number of a message with no command.
      const copied = JSON.parse(text).command ?? null;
      /** @type {Play} */
      const play = { type: "play", n: ++this.#number, command: copied, local };
      const cost = 1 + (bytes >> 8);
      const at = performance.now();
      if (this.#pending.push({ play, at, cost, resolve, reject }) === 1) this.#awaitAnswer();
      this.#flush();
    });
  }

  /**
   * The commands that await their answer, each with its `performance.now()`. With view sync, these
   * are the ones that the view does not include yet.
   * @param {number} [local] an index into `seats`
   * @returns {{command: Game["command"], at: number}[]}
   */
  pending(local = 0) {
    const own = this.#pending.filter(({ play }) => play.local === local);
    // Copies, since a prediction may take a command's parts into the state that it changes.
    return own.map(({ play, at }) => ({ command: structuredClone(play.command), at }));
  }

  /** @param {any} push */
  receive(push) {
    if (!this.running) return;
    if (push.type === "stalled") {
      this.#stalled = true;
      return this.stall();
    }
    if (push.type === "update") this.#tell((follower) => follower.update?.(push.events, push.time));
    else if (push.type === "patch") this.#patch(new Uint8Array(push.data));
    else if (push.type === "ack") this.#acknowledge(push.n);
    else if (push.type === "rejected") this.#reject(push);
    else if (push.type === "snapshot") this.#resync(push);
    else if (push.type === "ended" && push.match === this.id) this.end(push.outcome);
    else return;
    this.#stalled = false;
    this.#awaitAnswer();
    this.#setLive(true);
  }

  /** Nothing comes through, though the socket is open. */
  stall() {
    this.#setLive(false);
  }

  /** The gateway answers again. That says nothing of a match that owes an answer. */
  linkRestored() {
    if (!this.#pending.length && !this.#stalled) this.#setLive(true);
  }

  /** Hold commands back until the next snapshot. */
  suspend() {
    this.#connected = false;
    this.stall();
  }

  /** The client has closed, so no answer will come. @param {Refused} refusal */
  abandon(refusal) {
    this.#abandoned = refusal;
    clearTimeout(this.#lateTimer);
    for (const waiter of this.#pending.splice(0)) waiter.reject(refusal);
  }

  /** @param {Outcome | null} pushed null if no `ended` came @param {Snapshot} [last] */
  end(pushed, last) {
    if (!this.running) return;
    const outcome = pushed ?? this.missedOutcome;
    if (last) {
      this.#settle(last);
      this.#show(last);
    }
    this.running = false;
    this.outcome = outcome;
    this.#setLive(false);
    for (const waiter of this.#pending.splice(0)) waiter.reject(matchOver());
    if (outcome) this.#tell((follower) => follower.ended?.(outcome));
  }

  #flush() {
    const now = performance.now();
    clearTimeout(this.#window.timer);
    if (now >= this.#window.ends) this.#window = { ends: now + WINDOW_MS, spent: 0, timer: 0 };
    for (const { play, cost } of this.#connected ? this.#pending : []) {
      if (play.n <= this.#lastSent) continue;
      if (this.#window.spent + cost > COST_PER_WINDOW) {
        this.#window.timer = setTimeout(() => this.#flush(), this.#window.ends - now);
        return;
      }
      this.#window.spent += cost;
      this.#lastSent = play.n;
      this.#send(play.n === 1 ? { ...play, match: this.id } : play);
    }
  }

  #awaitAnswer() {
    clearTimeout(this.#lateTimer);
    if (!this.#pending.length) return;
    this.#lateTimer = setTimeout(() => this.stall(), LATE_MS + 2 * this.#latency());
  }

  /** @param {boolean} answering */
  #setLive(answering) {
    const live = answering && this.#connected && this.running;
    if (live === this.live) return;
    this.live = live;
    this.#tell((follower) => follower.liveChanged?.());
  }

  /** @param {Snapshot} snapshot */
  #resync(snapshot) {
    this.version = snapshot.version;
    this.#settle(snapshot);
    this.#connected = true;
    // If Redis lost commands that it had acknowledged, the numbers go back with it.
    this.#number = this.#lastSent = snapshot.acked;
    for (const { play } of this.#pending) play.n = ++this.#number;
    this.#flush();
    this.#show(snapshot);
  }

  /** Answer the commands that a snapshot accounts for. @param {Snapshot} snapshot */
  #settle({ rejected, forgotten = 0, acked }) {
    for (const each of rejected) this.#reject(each);
    while (this.#pending[0]?.play.n <= forgotten) this.#pending.shift()?.reject(resultUnknown());
    this.#acknowledge(acked);
  }

  /** @param {Snapshot} snapshot */
  #show({ seats, view, views, time }) {
    this.seats = seats;
    this.#backlog = [];
    const each = seats.map((_, local) => views?.[local] ?? view);
    this.#tell((follower) => follower.snapshot(view, time, each));
  }

  /** Throws `BadPatch`. @param {Uint8Array} message */
  #patch(message) {
    if (!this.running) return;
    const { acked, time, patch } = readMessage(message);
    this.#patched = applyPatch(this.#patched, patch);
    this.#acknowledge(acked);
    const parsed = parseView(this.#patched);
    const views = this.seats.length > 1 ? parsed : [parsed];
    const each = views.slice(0, this.seats.length);
    const show = (/** @type {Follower} */ follower) =>
      (follower.view ?? follower.snapshot).call(follower, views[0], time, each);
    this.#backlog = this.#backlog.filter((call) => call !== this.#newestView);
    this.#newestView = show;
    this.#tell(show);
  }

  /** @param {number} number */
  #acknowledge(number) {
    while (this.#pending[0]?.play.n <= number) this.#pending.shift()?.resolve();
  }

  /** @param {Snapshot["rejected"][number]} rejected */
  #reject(rejected) {
    const index = this.#pending.findIndex(({ play }) => play.n === rejected.n);
    if (index >= 0) this.#pending.splice(index, 1)[0].reject(new Refused(rejected));
  }

  /** @param {(follower: Follower) => void} call */
  #tell(call) {
    const follower = this.#follower;
    if (follower) callGame(() => call(follower));
    else this.#backlog.push(call);
  }
}
