/** The native protocol in a browser or Node: connecting, requests and resuming. */

import { Match } from "./match.js";
import { BadPatch } from "./patches.js";
import { copy, disconnected, encode, Refused } from "./requests.js";

export { Match, Refused };

/** @import { Requests } from "./messages.js" */
/** @import { AnyGame, Fields, MatchOf, Player } from "./protocol.js" */
/** @import { Pushes, Room, Welcome } from "./protocol.js" */
/** @import { Waiter } from "./requests.js" */

const PING_MS = 2000;
const UNANSWERED_PINGS = 5;
/** What 32 kbit/s carries between two pings. */
const BYTES_PER_PING = 8000;
const FINAL_VIEW_RETRY_MS = 500;
const CHANGES_PLAYER = /^(sign_|link_|resume$|change_password$|delete_account$)/;
const LEAVES = ["leave_room", "sign_out", "delete_account"];
const FINAL_REFUSALS = [
  "bad_token",
  "bad_message",
  "too_long",
  "banned",
  "replaced",
  "bad_version",
];

/**
 * Connects at once, and after any drop connects and resumes by itself.
 * @template {AnyGame} [Game=AnyGame] what `matchbus types` wrote, or a union of several
 */
export class Client {
  /** @type {"connecting" | "open" | "reconnecting" | "closed"} */
  state = "connecting";
  /** @type {Player | null} */
  player = null;
  /** @type {Room | null} */
  room = null;
  /** The running match, or the room's last. @type {MatchOf<Game> | null} */
  match = null;
  /** The recent round trip, in ms. */
  latency = 0;

  #url;
  #events = new EventTarget();
  /** @type {WebSocket | null} */
  #socket = null;
  /** @type {Map<number, Waiter>} */
  #waiting = new Map();
  /** @type {(Waiter & {type: string, given: any})[]} */
  #held = [];
  #leaving = false;
  #lastId = 0;
  #failures = 0;
  #silence = 0;
  /** The size of a large message that is on its way. */
  #awaitedBytes = 0;
  #pings;
  /** Of the `goodbye` that has closed it. @type {string | undefined} */
  #closeReason;

  /** @param {{url?: string, token?: string | null}} [options] `token` resumes an earlier visit. */
  constructor({ url = `${location.origin.replace("http", "ws")}/v1/ws`, token = null } = {}) {
    this.#url = url;
    this.token = token;
    this.#connect();
    this.#pings = setInterval(() => this.#ping(), PING_MS);
  }

  /**
   * Listen to a type of push, or to `state`, `player` or `match`.
   * @template {keyof Pushes} Type
   * @param {Type} type
   * @param {(push: Pushes<Game>[Type]) => void} listener
   * @param {AddEventListenerOptions} [options]
   */
  on(type, listener, options) {
    const call = (/** @type {Event} */ event) => listener(/** @type {any} */ (event).detail);
    this.#events.addEventListener(type, call, options);
  }

  /**
   * Send a request, such as `sign_in_guest`, and get its result. Rejects with `Refused`.
   * @template {keyof Requests} Type
   * @param {Type} type
   * @param {Fields<Type, Game>} fields
   * @returns {Promise<Requests[Type]["result"]>}
   */
  request(type, ...fields) {
    return new Promise((resolve, reject) => {
      this.#held.push({ type, given: copy(fields[0] ?? {}), resolve, reject });
      this.#sendHeld();
    });
  }

  /** Drop the connection for good. The player keeps their place for a while. */
  close() {
    clearInterval(this.#pings);
    this.#setState("closed");
    this.#drop();
    if (this.match?.missedOutcome) this.match.end(null);
    this.match?.abandon(disconnected(this.#closeReason));
  }

  #connect() {
    if (this.state === "closed") return;
    this.#silence = this.#awaitedBytes = 0;
    this.#socket = new WebSocket(this.#url);
    this.#socket.binaryType = "arraybuffer";
    this.#socket.onopen = () => this.#opened();
    this.#socket.onclose = this.#socket.onerror = () => this.#drop();
    this.#socket.onmessage = ({ data }) => {
      try {
        this.#receive(typeof data === "string" ? JSON.parse(data) : { type: "patch", data });
      } catch (error) {
        if (!(error instanceof BadPatch)) throw error;
        this.#drop(); // Resuming brings a snapshot.
      }
    };
  }

  async #opened() {
    this.#silence = 0;
    const socket = this.#socket;
    try {
      if (this.token) await this.#call("resume", { token: this.token });
    } catch (error) {
      if (socket !== this.#socket) return;
      const { code, message } = /** @type {Refused} */ (error);
      if (!FINAL_REFUSALS.includes(code)) return this.#drop();
      this.#welcome(null);
      this.#emit("goodbye", { type: "goodbye", code, reason: message, retry: false });
    }
    if (socket !== this.#socket) return; // A listener has closed the client.
    this.#failures = 0;
    this.#setState("open");
    this.#ping();
  }

  #drop() {
    const socket = this.#socket;
    if (!socket) return;
    socket.onopen = socket.onclose = socket.onerror = socket.onmessage = this.#socket = null;
    socket.close();
    this.match?.suspend();
    for (const waiter of this.#waiting.values()) waiter.reject(disconnected(this.#closeReason));
    this.#waiting.clear();
    if (this.state === "closed") return;
    this.#setState("reconnecting");
    const pause = Math.min(100 * 2 ** this.#failures++, 2000);
    setTimeout(() => this.#connect(), pause * (0.5 + Math.random() / 2));
  }

  /** A browser can take minutes to notice a dead link, so silence counts as a drop. */
  #ping() {
    const allowed = UNANSWERED_PINGS + this.#awaitedBytes / BYTES_PER_PING;
    if (++this.#silence > allowed) return this.#drop();
    if (this.state !== "open") return;
    if (this.#silence > 1) this.match?.stall();
    const sent = performance.now();
    const measure = () => {
      const trip = performance.now() - sent;
      this.latency = this.latency ? (this.latency + trip) / 2 : trip;
    };
    this.#call("ping").then(measure, () => {});
  }

  /**
   * Requests wait for the answer to a leave, which ends the match. A command of it that came after
   * a request to join the same world again would pass for the new stay's.
   */
  #sendHeld() {
    while (this.state !== "connecting" && !this.#leaving) {
      const next = this.#held.shift();
      if (!next) return;
      const { type, given, resolve, reject } = next;
      if (this.state !== "open") {
        // In a later task, or a loop that tries again would keep the page from all else.
        setTimeout(reject, 0, disconnected(this.#closeReason));
        continue;
      }
      this.#leaving = LEAVES.includes(type) || given.leave === true;
      const settled = this.#call(type, given).then(resolve, reject);
      if (!this.#leaving) continue;
      settled.then(() => {
        this.#leaving = false;
        this.#sendHeld();
      });
    }
  }

  /** @param {string} type @param {object} [fields] */
  #call(type, fields) {
    return new Promise((resolve, reject) => {
      const id = ++this.#lastId;
      this.#send({ ...fields, type, id });
      const answer = (/** @type {any} */ result) => {
        if (CHANGES_PLAYER.test(type)) this.#welcome(result);
        resolve(result);
      };
      this.#waiting.set(id, { resolve: answer, reject });
    });
  }

  /** @param {object} message */
  #send(message) {
    this.#socket?.send(encode(message).text);
  }

  /** @param {any} push */
  #receive(push) {
    const wasSilent = this.#silence > 1;
    this.#silence = 0;
    this.#awaitedBytes = push.type === "large" ? push.bytes : 0;
    if (push.type === "reply" || push.type === "refusal") {
      const waiter = this.#waiting.get(push.id);
      this.#waiting.delete(push.id);
      if (push.type === "reply") waiter?.resolve(push.result);
      else waiter?.reject(new Refused(push));
    } else if (push.type === "snapshot" && this.#startsMatch(push)) {
      this.match?.end(null);
      const send = (/** @type {object} */ play) => this.#send(play);
      this.match = /** @type {MatchOf<Game>} */ (new Match(push, send, () => this.latency));
      this.#emit("match", this.match);
    } else if (push.type === "probe") {
      this.#send({ type: "caught_up" });
    } else if (push.type === "room") {
      if (this.room && this.room.id !== push.room.id) this.#setRoom(push.room);
      else this.room = push.room;
    } else if (push.type === "room_left") {
      this.#setRoom(null);
    } else if (push.type === "goodbye" && !push.retry && push.code !== "idle") {
      this.#closeReason = push.reason;
      this.close();
    } else {
      this.match?.receive(push);
    }
    if (wasSilent) this.match?.linkRestored();
    this.#emit(push.type, push);
  }

  /** A resume repeats the end until the room has heard of it. @param {any} snapshot */
  #startsMatch(snapshot) {
    return this.match?.id !== snapshot.match || !(this.match?.running || snapshot.final);
  }

  /** @param {Welcome | null} welcome */
  #welcome(welcome) {
    this.player = welcome?.player ?? null;
    this.token = welcome?.token ?? null;
    this.#setRoom(welcome?.room ?? null);
    this.#emit("player", this.player);
  }

  /** A match that is no longer the room's will send no `ended`. @param {Room | null} room */
  #setRoom(room) {
    this.room = room;
    if (!this.match || this.match.id === room?.match) return;
    const outcome = room?.last_match?.match === this.match.id ? room.last_match.outcome : null;
    if (outcome) {
      this.match.missedOutcome = outcome;
      this.#catchUp(this.match);
    } else {
      this.match.end(null);
      this.match = null;
    }
  }

  /** Show the end of a match that finished during a drop. @param {Match} match */
  async #catchUp(match) {
    const socket = this.#socket;
    while (match.running && socket === this.#socket) {
      try {
        return match.end(null, await this.#call("get_final_view", { match: match.id }));
      } catch (error) {
        if (!(error instanceof Refused)) throw error;
        if (socket !== this.#socket) return; // The next resume asks again.
        if (error.code !== "unavailable") return match.end(null);
      }
      await new Promise((resolve) => setTimeout(resolve, FINAL_VIEW_RETRY_MS));
    }
  }

  /** @param {Client["state"]} state */
  #setState(state) {
    if (state === this.state) return;
    this.state = state;
    this.#sendHeld();
    this.#emit("state", state);
  }

  /** @param {string} type @param {unknown} detail */
  #emit(type, detail) {
    this.#events.dispatchEvent(new CustomEvent(type, { detail }));
  }
}
