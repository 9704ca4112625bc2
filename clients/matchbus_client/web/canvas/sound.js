// Sound effects, made on the spot from oscillators and noise.

import { browserStorage } from "../storage.js";

const MUTED = "matchbus.muted";

/** Each is a wave, its first and last pitch in Hz, its length in seconds, and its volume.
 * @satisfies {Record<string, [OscillatorType | "noise", number, number, number, number]>} */
const SOUNDS = {
  blast: ["noise", 1400, 50, 0.6, 0.7],
  launch: ["noise", 500, 3500, 0.22, 0.25],
  splash: ["noise", 5000, 500, 0.45, 0.25],
  drop: ["sine", 260, 90, 0.12, 0.35],
  gain: ["triangle", 520, 1400, 0.16, 0.25],
  hop: ["sine", 280, 620, 0.13, 0.2],
  loss: ["sawtooth", 420, 70, 0.45, 0.1],
  chime: ["triangle", 880, 880, 0.3, 0.18],
};

/** @type {AudioContext | undefined} */
let audio;
let muted = browserStorage.getItem(MUTED) === "yes";

export function isMuted() {
  return muted;
}

export function toggleMuted() {
  muted = !muted;
  browserStorage.setItem(MUTED, muted ? "yes" : "no");
}

/** @param {keyof typeof SOUNDS} name */
export function playSound(name) {
  // Browsers allow no sound before the first click or key.
  if (isMuted() || !navigator.userActivation.hasBeenActive) return;
  audio ??= new AudioContext();
  const [wave, from, to, seconds, volume] = SOUNDS[name];
  const [start, end] = [audio.currentTime, audio.currentTime + seconds];
  const gain = new GainNode(audio);
  gain.gain.setValueAtTime(volume / 2, start).exponentialRampToValueAtTime(0.001, end);
  gain.connect(audio.destination);

  const source =
    wave === "noise" ? hiss(audio, seconds) : new OscillatorNode(audio, { type: wave });
  const pitched = source instanceof OscillatorNode ? source : new BiquadFilterNode(audio);
  if (pitched !== source) source.connect(pitched);
  pitched.frequency.setValueAtTime(from, start).exponentialRampToValueAtTime(to, end);
  pitched.connect(gain);
  source.start();
  source.stop(end);
}

/** @param {AudioContext} audio @param {number} seconds */
function hiss(audio, seconds) {
  const buffer = audio.createBuffer(1, audio.sampleRate * seconds, audio.sampleRate);
  buffer.copyToChannel(
    Float32Array.from({ length: buffer.length }, () => Math.random() * 2 - 1),
    0,
  );
  return new AudioBufferSourceNode(audio, { buffer });
}
