/** What requests and commands share: their encoding, how they fail, and calls to the game. */

const MAX_MESSAGE_BYTES = 16 * 1024;
const ESCAPE = /\\(?:(ud[89a-f]..)|.)/g;

/** @typedef {{resolve: (result?: any) => void, reject: (error: Refused) => void}} Waiter */

/** The server's "no", or `disconnected` if its answer was lost. */
export class Refused extends Error {
  /** @param {{code: string, reason: string}} refusal */
  constructor({ code, reason }) {
    super(reason);
    this.code = code;
  }
}

export const disconnected = (reason = "There is no connection.") =>
  new Refused({ code: "disconnected", reason });

/** What is sent later must be what was given. Throws `Refused`. @param {object} fields */
export const copy = (fields) => JSON.parse(encode(fields).text);

/** Its JSON and the size of that. Throws `Refused`. @param {object} message */
export function encode(message) {
  const json = JSON.stringify(message, (key, value) => {
    // JSON would make `{}` of either.
    if (!(value instanceof Map || value instanceof Set)) return value;
    throw new TypeError(`"${key}" is a Map or a Set. Send an object or an array.`);
  });
  // Half a surrogate pair, as from a cut emoji, is not JSON that the server can read.
  const text = json.replace(ESCAPE, (all, half) => (half ? "\ufffd" : all));
  const bytes = new TextEncoder().encode(text).length;
  if (bytes > MAX_MESSAGE_BYTES) {
    throw new Refused({ code: "too_long", reason: "The message is too long." });
  }
  return { text, bytes };
}

/** As with an event listener, what the game's code throws stops nothing else. @param {() => unknown} call */
export function callGame(call) {
  try {
    call();
  } catch (error) {
    queueMicrotask(() => {
      throw error;
    });
  }
}
