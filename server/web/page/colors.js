// Colours for lines, and for cells, which look the same on a light page and on a dark one.

export const LINE_COLORS = [0, 1, 2, 3, 4, 5].map((i) => `var(--line-${i})`);

// prettier-ignore
export const CATEGORY_COLORS = [
  "#5b8def", "#f0a04b", "#4cb992", "#d977b4", "#9d86e9",
  "#e0c84e", "#55bdd6", "#e57368", "#93b558", "#b08d6e",
];

/** @typedef {number[][]} Ramp Evenly spaced red, green and blue. */

/** @type {Ramp} From low to high, growing lighter all the way. */
export const RISING = [
  [38, 46, 110],
  [44, 98, 160],
  [48, 152, 162],
  [124, 201, 148],
  [246, 236, 160],
];

/** @type {Ramp} From below zero to above it. */
export const DIVERGING = [
  [196, 84, 32],
  [240, 170, 112],
  [236, 234, 230],
  [128, 168, 236],
  [40, 88, 200],
];

// Few enough that cells can be drawn a colour at a time.
const LEVELS = 64;

/**
 * @param {Ramp} ramp
 * @param {number} share From 0 to 1.
 * @returns {{fill: string, ink: string}} `ink` can be read on `fill`.
 */
export function shade(ramp, share) {
  const level = Math.round(Math.min(Math.max(share, 0), 1) * LEVELS) / LEVELS;
  const place = level * (ramp.length - 1);
  const stop = Math.min(Math.floor(place), ramp.length - 2);
  const [red, green, blue] = ramp[stop].map((from, i) =>
    Math.round(from + (ramp[stop + 1][i] - from) * (place - stop)),
  );
  const light = 0.299 * red + 0.587 * green + 0.114 * blue > 125;
  return { fill: `rgb(${red} ${green} ${blue})`, ink: light ? "#14161a" : "#fff" };
}

/** @param {Ramp} ramp */
export function gradient(ramp) {
  return `linear-gradient(to right, ${ramp.map((stop) => `rgb(${stop.join(" ")})`).join()})`;
}
