/** Reads the patches of view sync. docs/protocols/patches.md describes the format. */

const MAX_DEPTH = 7;
const MAX_TEXT_BYTES = 2 * 2 ** 20 + 64;
const CRC_TABLE = Uint32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  return crc;
});

/** A patch is damaged, or was made for another view. */
export class BadPatch extends Error {}

class Reader {
  /** @param {Uint8Array} data */
  constructor(data) {
    this.rest = data;
  }

  /** @param {number} count */
  take(count) {
    if (count > this.rest.length) throw new BadPatch("The patch is cut short.");
    const taken = this.rest.subarray(0, count);
    this.rest = this.rest.subarray(count);
    return taken;
  }

  varint() {
    let number = 0;
    for (let shift = 0; shift < 56; shift += 7) {
      const [byte] = this.take(1);
      number += (byte & 0x7f) * 2 ** shift;
      if (byte < 0x80) return number;
    }
    throw new BadPatch("A number in the patch is too long.");
  }
}

/** Splits a binary message. Throws `BadPatch`. @param {Uint8Array} message */
export function readMessage(message) {
  const reader = new Reader(message);
  return { acked: reader.varint(), time: reader.varint(), patch: reader.rest };
}

/**
 * The UTF-8 JSON that `patch` makes of `old`. Throws `BadPatch`.
 * @param {Uint8Array} old
 * @param {Uint8Array} patch
 */
export function applyPatch(old, patch) {
  const reader = new Reader(patch);
  const checksum = reader.take(4).reduce((sum, byte) => sum * 256 + byte);
  const text = edited(old, reader);
  let digits = 0;
  for (let at = 0; at < text.length; at++) if (isDigit(text[at])) digits++;
  const depth = reader.varint();
  if (depth > MAX_DEPTH) throw new BadPatch("The patch has too many masks.");
  const changes = unmasked(Math.ceil(digits / 2), depth, reader);
  for (let at = 0, index = 0; index < digits; at++) {
    if (!isDigit(text[at])) continue;
    text[at] ^= index % 2 ? changes[index >> 1] & 15 : changes[index >> 1] >> 4;
    index++;
  }
  if (reader.rest.length || crc32(text) !== checksum) {
    throw new BadPatch("The patch is damaged, or was made for another view.");
  }
  return text;
}

/** @param {number} byte */
const isDigit = (byte) => byte >= 48 && byte <= 57;

/** @param {Uint8Array} text @returns {any} */
export const parseView = (text) => JSON.parse(new TextDecoder().decode(text));

/** @param {Uint8Array} old @param {Reader} reader */
function edited(old, reader) {
  const count = reader.varint();
  if (!count) return new Uint8Array(old);
  const pieces = [];
  let size = 0;
  while (pieces.length < count) {
    const head = reader.varint();
    const length = Math.floor(head / 2);
    const piece =
      head % 2 ? old.subarray(reader.varint()).subarray(0, length) : reader.take(length);
    if (piece.length < length || size + length > MAX_TEXT_BYTES) {
      throw new BadPatch("An edit reaches past the old view, or makes too long a view.");
    }
    pieces.push({ piece, at: size });
    size += length;
  }
  const text = new Uint8Array(size);
  for (const { piece, at } of pieces) text.set(piece, at);
  return text;
}

/**
 * Reads `size` bytes that were sent under `depth` masks.
 * @param {number} size
 * @param {number} depth
 * @param {Reader} reader
 * @returns {Uint8Array}
 */
function unmasked(size, depth, reader) {
  if (!depth) return reader.take(size);
  const mask = unmasked(Math.ceil(size / 8), depth - 1, reader);
  const data = new Uint8Array(size);
  let taken = 0;
  for (let index = 0; index < size; index++) {
    if (mask[index >> 3] & (128 >> (index & 7))) data[index] = reader.rest[taken++];
  }
  reader.take(taken);
  return data;
}

/** @param {Uint8Array} bytes */
function crc32(bytes) {
  let crc = -1;
  for (let at = 0; at < bytes.length; at++) crc = CRC_TABLE[(crc ^ bytes[at]) & 255] ^ (crc >>> 8);
  return ~crc >>> 0;
}
