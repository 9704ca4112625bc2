/** Calls the API with the key that this tab has been given. */

const KEY = "matchbus.api-key";
const SILENT = { code: "unavailable", reason: "The API is not answering." };

export class Problem extends Error {
  /** @param {{code: string, reason: string}} problem */
  constructor({ code, reason }) {
    super(reason);
    this.code = code;
  }
}

/** @param {string} key */
export const keepKey = (key) => sessionStorage.setItem(KEY, key);

/** A path with each value escaped. @param {TemplateStringsArray} parts @param {unknown[]} values */
export function path(parts, ...values) {
  return String.raw(parts, ...values.map((value) => encodeURIComponent(`${value}`)));
}

/** @param {string} url @param {string} [method] @param {object} [body] @returns {Promise<any>} */
export async function call(url, method = "GET", body) {
  const key = sessionStorage.getItem(KEY);
  if (key === null) throw new Problem({ code: "no_key", reason: "" });
  // A header takes only bytes.
  const bytes = String.fromCharCode(...new TextEncoder().encode(key));
  const headers = { Authorization: `Bearer ${bytes}` };
  const request = fetch(`/v1${url}`, { method, headers, body: JSON.stringify(body) });
  const response = await request.catch(() => null);
  if (response?.status === 204) return null;
  // A proxy's own error page is no JSON.
  const answer = await response?.json().catch(() => null);
  if (response?.ok && answer) return answer;
  throw new Problem(answer?.reason ? answer : SILENT);
}
