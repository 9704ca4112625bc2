// The sky, the hills, the sea and the beams. World pictures are in centimetres, with y downward.

/** @import { Pen } from "/canvas/paint.js" */
/** @import { Camera } from "./camera.js" */

import { box, INK, line, noise, oval, shape, within } from "/canvas/paint.js";

/** @typedef {{sky: string[], sun: string, cloud: string, hills: string[], sea: string[]}} Theme */

/** @type {Theme[]} */
const THEMES = [
  {
    sky: ["#3f8fe0", "#86d0f4", "#fdf0cf"],
    sun: "#fff6c9",
    cloud: "#ffffffd9",
    hills: ["#a6cfe6", "#7fb8cf", "#58a3a6"],
    sea: ["#4cc0e0", "#2b9ad0", "#1f72b5"],
  },
  {
    sky: ["#45398f", "#d9708f", "#ffcf87"],
    sun: "#fff0b8",
    cloud: "#ffd9c9b3",
    hills: ["#d98a94", "#a5648f", "#6d4a85"],
    sea: ["#8f78c9", "#6455ad", "#433d8a"],
  },
  {
    sky: ["#171a45", "#33478f", "#6fb0c0"],
    sun: "#f2f4ff",
    cloud: "#aebfee59",
    hills: ["#5484ab", "#3d6394", "#2b4678"],
    sea: ["#3f8fbf", "#2a669f", "#1c447d"],
  },
];

/** A map names a picture of the original client's. Each name gets one of our skies.
 * @param {string} background */
export function themeOf(background) {
  return THEMES[Number(background.match(/\d/)?.[0] ?? 0) % THEMES.length];
}

const CLOUD = "M-70 20a22 22 0 0 1 8-42 32 32 0 0 1 58-14 27 27 0 0 1 46 16 20 20 0 0 1 12 40z";

/**
 * Drawn in the screen's pixels, behind everything.
 * @param {Pen} pen @param {Theme} theme @param {Camera} camera
 * @param {number} blown How far the wind has carried things, in pixels.
 */
export function drawBackdrop(pen, theme, camera, blown) {
  const { width, height } = camera;
  const size = Math.min(1, Math.sqrt(width * height) / 900);
  const horizon = height * 0.78 + (camera.sea - camera.y - 900) * camera.scale * 0.08;
  const sky = pen.createLinearGradient(0, horizon - height * 1.1, 0, horizon);
  for (const [n, colour] of theme.sky.entries()) sky.addColorStop(n / 2, colour);
  pen.fillStyle = sky;
  pen.fillRect(0, 0, width, height);
  for (const [radius, alpha] of [
    [96, 0.12],
    [70, 0.2],
    [46, 1],
  ]) {
    within(pen, { x: width * 0.76, y: horizon - height * 0.45, alpha, scale: size }, () =>
      oval(pen, [0, 0, radius], theme.sun, 0),
    );
  }
  for (let n = 0; n < 7; n++) {
    const near = 0.5 + noise(n + 9) * 0.8;
    const x = wrap(n * 331 + (blown * 0.15 - camera.x * 0.05) * near, width + 300) - 150;
    within(pen, { x, y: horizon - height * (0.34 + noise(n) * 0.4), scale: near * size }, () =>
      shape(pen, CLOUD, theme.cloud, 0),
    );
  }
  for (const [layer, colour] of theme.hills.entries()) {
    const shift = camera.x * 0.04 * (layer + 1) + layer * 700;
    const tall = height * (0.3 - layer * 0.09);
    drawRidge(pen, camera, colour, (x) => {
      const along = (x + shift) / (150 - layer * 20);
      return (
        horizon -
        tall *
          (0.75 -
            0.4 * Math.abs(Math.sin(along * 0.6)) +
            0.2 * Math.sin(along * 0.37 + 2) +
            0.04 * Math.sin(along * 3.1))
      );
    });
  }
  box(pen, [0, horizon, width, height, 0], theme.sea[0], 0);
  for (let n = 0; n < 26; n++) {
    const near = noise(n + 80);
    const x = wrap(n * 173 + (blown * 0.03 - camera.x * 0.15) * (1 + near), width + 100) - 80;
    box(
      pen,
      [x, horizon + 5 + near ** 2 * height * 0.25, 16 + near * 50, 2 + near * 2, 2],
      "#ffffff47",
      0,
    );
  }
}

/** The waves in front of the world, and leaves that show the wind. In the screen's pixels.
 * @param {Pen} pen @param {Theme} theme @param {Camera} camera
 * @param {number} blown @param {number} seconds */
export function drawForeground(pen, theme, camera, blown, seconds) {
  for (let n = 0; n < 14; n++) {
    const x =
      wrap(
        noise(n) * 3000 + blown * (0.7 + noise(n + 30)) - camera.x * camera.scale,
        camera.width + 40,
      ) - 20;
    const y =
      wrap(
        noise(n + 60) * 2000 + seconds * (18 + n) - camera.y * camera.scale,
        camera.height + 40,
      ) - 20;
    within(pen, { x, y, turn: Math.sin(seconds * 2 + n) + n, alpha: 0.75 }, () =>
      shape(pen, "M-6 0q6-7 12 0-6 6-12 0z", n % 2 ? "#b5e07a" : "#ffe066", 0),
    );
  }
  const level = camera.toScreen(0, camera.sea).y;
  for (const [layer, colour] of theme.sea.slice(1).entries()) {
    const top = level + layer * 70 * camera.scale;
    if (top > camera.height + 20) return;
    drawRidge(pen, camera, colour, (x) => {
      const along = camera.toWorld(x, 0).x / 90 + seconds * (layer ? -1.3 : 1);
      return top + (Math.abs(Math.sin(along / 2)) * 26 - 20) * camera.scale;
    });
    pen.strokeStyle = "#ffffff80";
    pen.lineWidth = 2;
    pen.stroke();
  }
}

/** @param {Pen} pen @param {Camera} camera @param {string} colour
 * @param {(x: number) => number} top */
function drawRidge(pen, { width, height }, colour, top) {
  pen.beginPath();
  pen.moveTo(-20, height + 20);
  for (let x = -20; x <= width + 20; x += 8) pen.lineTo(x, top(x));
  pen.lineTo(width + 20, height + 20);
  pen.fillStyle = colour;
  pen.fill();
}

/** @param {number} value @param {number} span */
function wrap(value, span) {
  return ((value % span) + span) % span;
}

/** Drawn for all beams before their faces, so that those which touch have no seam.
 * @param {Pen} pen @param {number} length */
export function drawBeamEdge(pen, length) {
  box(pen, [-length / 2 - 6, -45, length + 12, 90, 9], INK, 0);
}

/** A slab of earth, with turf on the side that faces up.
 * @param {Pen} pen @param {number} length @param {number} seed @param {boolean} turfed */
export function drawBeam(pen, length, seed, turfed) {
  const half = length / 2;
  box(pen, [-half - 1, -40, length + 2, 80, 4], turfed ? "#b0703f" : "#8489b5", 0);
  box(pen, [-half - 1, 18, length + 2, 22, 4], turfed ? "#8a5230" : "#666b9a", 0);
  for (let x = -half + 37; x < half; x += 75) {
    const luck = noise(seed + x);
    if (turfed)
      oval(
        pen,
        [x + luck * 20 - 10, 4 + luck * 18, 7 + luck * 7, 5 + luck * 3],
        luck > 0.5 ? "#d39a62" : "#744420",
        0,
      );
    else within(pen, { x }, () => line(pen, "M-37 0h75M-20-38v38M18 0v38", "#494d77", 3));
  }

  if (!turfed) return;
  const scallops = "q-12 17-25 0".repeat(length / 25);
  line(pen, `M${half} -18${scallops}`, "#5c3a22", 7);
  shape(pen, `M${-half - 1} -20v-20h${length + 2}v20${scallops}z`, "#7ccb68", 0);
  line(pen, `M${-half + 2} -35h${length - 4}`, "#b5e88a", 5);
  for (let x = -half + 50; x < half; x += 100) {
    const luck = noise(seed - x);
    within(pen, { x: x + luck * 40 - 20, y: -42 }, () => {
      if (luck < 0.55) shape(pen, "M-10 1l-3-13 9 7 4-13 4 13 9-7-3 13", "#7ccb68", 3);
      if (luck < 0.85) return;
      line(pen, "M0 0v-16", INK, 3);
      oval(pen, [0, -21, 7], "#fff8ea", 3);
      oval(pen, [0, -21, 2.5], "#ff9d2e", 0);
    });
  }
}
