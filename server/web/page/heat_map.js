// Grids of coloured cells.
/** @import {Ramp} from "./colors.js" */
/** @import {Child} from "./dom.js" */
/** @import {Drawing} from "./surface.js" */
import { gradient } from "./colors.js";
import { html, svg } from "./dom.js";
import { short } from "./format.js";
import { Scale } from "./scale.js";
import { label, labelsBelow, tickTexts } from "./surface.js";

/**
 * @typedef {object} Side From the left, or from the bottom.
 * @property {number} points
 * @property {string} [name] With it, the side has ticks from `first` to `last`.
 * @property {number} [first]
 * @property {number} [last]
 * @property {string[]} [labels] Instead, one for each point.
 */

/**
 * @typedef {object} Cell
 * @property {string} fill
 * @property {string} [ink]
 * @property {string} [text] Written if it fits.
 * @property {{right: number, down: number}[]} [arrows]
 */

/**
 * @typedef {object} HeatMap
 * @property {Side} across
 * @property {Side} up
 * @property {(column: number, row: number) => Cell | undefined} cell
 * @property {(column: number, row: number) => Child[]} describe
 */

// In pixels. Smaller cells are drawn as one field, without gaps or arrows.
const ROOMY = 14;
const LARGEST = 72;
const LETTER = 6.2;
// Without room for so many, no cell is written in, rather than only some.
const USUAL_LETTERS = 5;

/**
 * @param {HeatMap} map
 * @returns {(width: number, height: number) => Drawing}
 */
export function drawHeatMap(map) {
  const { across, up } = map;
  /** @type {(side: Side, forTicks: number, slant: number) => number} */
  const margin = ({ labels, name }, forTicks, slant) => {
    if (!labels) return name ? forTicks : 2;
    return 12 + slant * LETTER * Math.max(...labels.map((text) => text.length));
  };
  return (width, height) => {
    const [before, below] = [margin(up, 56, 1), margin(across, 38, 0.72)];
    let wide = (width - before - 10) / across.points;
    let high = (height - below - 6) / up.points;
    // Places on a grid are square, and measured axes fill the room.
    if (!across.name && !across.labels) wide = high = Math.min(wide, high, LARGEST);
    if (across.labels) [wide, high] = [Math.min(wide, LARGEST), Math.min(high, LARGEST)];
    const left = before + (width - before - 10 - wide * across.points) / 2;
    const bottom = (height - below + 6 + high * up.points) / 2;
    const box = { left, bottom, wide, high };
    return {
      marks: [...drawCells(map, box), ...drawSides(map, box)],
      read(x, y) {
        const [column, row] = [Math.floor((x - left) / wide), Math.floor((bottom - y) / high)];
        if (column < 0 || row < 0 || column >= across.points || row >= up.points) return undefined;
        const corner = { x: left + column * wide, y: bottom - (row + 1) * high };
        return {
          x: corner.x + wide / 2,
          y: corner.y + high / 2,
          marks: [svg("rect", { ...corner, width: wide, height: high, rx: 2 })],
          tip: map.describe(column, row),
        };
      },
      home: [left + wide / 2, bottom - (up.points - 0.5) * high],
      stride: [wide, high],
    };
  };
}

/** @typedef {{left: number, bottom: number, wide: number, high: number}} Box */

/**
 * @param {HeatMap} map
 * @param {Box} box
 */
function drawCells(map, { left, bottom, wide, high }) {
  const size = Math.min(wide, high);
  const roomy = size >= ROOMY;
  /** @type {Map<string, string>} The outline of all the small cells of a colour. */
  const fields = new Map();
  /** @type {SVGElement[]} */
  const marks = [];
  for (let row = 0; row < map.up.points; row++) {
    for (let column = 0; column < map.across.points; column++) {
      const { fill, ink, text, arrows } = map.cell(column, row) ?? { fill: "var(--faint)" };
      const [x, y] = [left + column * wide, bottom - (row + 1) * high];
      if (!roomy) {
        const [x0, x1, y0, y1] = [x, x + wide, y, y + high].map(Math.round);
        fields.set(fill, `${fields.get(fill) ?? ""}M${x0} ${y0}H${x1}V${y1}H${x0}Z`);
        continue;
      }
      const place = { x: x + 1, y: y + 1, width: wide - 2, height: high - 2 };
      marks.push(svg("rect", { ...place, rx: Math.min(5, size / 8), fill }));
      const [cx, cy] = [x + wide / 2, y + high / 2];
      if (arrows?.length) {
        const d = arrows.map((way) => arrow(cx, cy, size, way, arrows.length > 1)).join("");
        marks.push(svg("path", { class: "arrow", stroke: ink, d }));
      } else if (text && Math.max(text.length, USUAL_LETTERS) * LETTER + 3 <= wide) {
        marks.push(svg("text", { class: "cell", x: cx, y: cy, fill: ink }, text));
      }
    }
  }
  return [...[...fields].map(([fill, d]) => svg("path", { class: "field", fill, d })), ...marks];
}

/**
 * @param {number} x
 * @param {number} y
 * @param {number} size Of the cell.
 * @param {{right: number, down: number}} way
 * @param {boolean} shared With others, it starts from the middle.
 */
function arrow(x, y, size, { right, down }, shared) {
  const reach = (size * (shared ? 0.3 : 0.22)) / Math.hypot(right, down);
  const [dx, dy] = [right * reach, down * reach];
  const barb = shared ? 0.3 : 0.6;
  const [tipX, tipY] = [x + dx, y + dy];
  return (
    `M${shared ? x : x - dx} ${shared ? y : y - dy}L${tipX} ${tipY}` +
    `M${tipX - barb * (dx + dy)} ${tipY - barb * (dy - dx)}L${tipX} ${tipY}` +
    `L${tipX - barb * (dx - dy)} ${tipY - barb * (dy + dx)}`
  );
}

/**
 * @param {HeatMap} map
 * @param {Box} box
 */
function drawSides({ across, up }, { left, bottom, wide, high }) {
  const xOf = (/** @type {number} */ column) => left + (column + 0.5) * wide;
  const yOf = (/** @type {number} */ row) => bottom - (row + 0.5) * high;
  /** @type {(side: Side, place: (point: number) => number) => Scale} */
  const scale = (side, place) =>
    new Scale([side.first ?? 0, side.last ?? 0], [place(0), place(side.points - 1)]);
  // Things that are counted have whole ticks.
  const least = (/** @type {Side} */ { first = 0, last = 0, points }) =>
    Number(Math.abs(last - first) === points - 1);
  /** @type {(text: string, x: number, y: number, angle: number) => SVGElement} */
  const turned = (text, x, y, angle) => {
    const upright = label(text, x, y, angle === -90 ? "middle" : "end");
    return svg("g", { transform: `rotate(${angle} ${x} ${y})` }, upright);
  };

  /** @type {SVGElement[]} */
  const marks = [];
  across.labels?.forEach((text, i) => {
    if (i % Math.ceil(16 / wide) === 0) marks.push(turned(text, xOf(i), bottom + 8, -45));
  });
  up.labels?.forEach((text, i) => {
    if (i % Math.ceil(12 / high) === 0) marks.push(label(text, left - 6, yOf(i), "end"));
  });
  if (across.name)
    marks.push(...labelsBelow(scale(across, xOf), bottom, across.name, least(across)));
  if (up.name) {
    const y = scale(up, yOf);
    const ticks = y.ticks(28, least(up));
    marks.push(
      ...tickTexts(ticks).map((text, i) => label(text, left - 6, y.place(ticks[i]), "end")),
    );
    marks.push(turned(up.name, left - 48, yOf((up.points - 1) / 2), -90));
  }
  return marks;
}

/**
 * The key to a ramp.
 * @param {Ramp} ramp
 * @param {number} low
 * @param {number} high
 */
export function rampKey(ramp, low, high) {
  const bar = html("i", { class: "ramp" });
  bar.style.background = gradient(ramp);
  const [left, right] = [low, high].map((end) => (Math.abs(end) < 1e-6 * (high - low) ? 0 : end));
  return html("span", { class: "keyed" }, short(left), bar, short(right));
}
