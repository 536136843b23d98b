// Line charts.
/** @import {Drawing, Reading} from "./surface.js" */
import { html, keyed, svg } from "./dom.js";
import { short } from "./format.js";
import { extent, Scale } from "./scale.js";
import { label, labelsBelow, tickTexts } from "./surface.js";

/**
 * @typedef {object} Line
 * @property {string} name
 * @property {string} color
 * @property {number[]} xs Rising.
 * @property {number[]} ys Finite.
 * @property {{lows: number[], highs: number[]}} [band]
 */

/**
 * @typedef {object} Chart
 * @property {Line[]} lines The first is drawn on top.
 * @property {string} xName
 * @property {boolean} [namesX] Whether that is written under the ticks, as well as in the tip.
 * @property {boolean} [logX]
 * @property {boolean} [logY] Taken up only if the values are positive and far apart.
 * @property {boolean} [fromZero]
 * @property {{name: string, value: number}} [goal]
 */

const PIXELS_PER_DIGIT = 6.5;
// A wild start may run off the chart, if it would dwarf the rest.
const EARLY_SHARE = 0.1;
const DWARFING = 5;

/**
 * The least and the greatest that is drawn from `from` on.
 * @param {number} from
 * @param {Chart} chart
 * @param {Line[]} lines
 */
function heightsFrom(from, { goal, fromZero }, lines) {
  const heights = lines.flatMap(({ xs, ys, band }) =>
    [ys, band?.lows ?? [], band?.highs ?? []].flatMap((values) =>
      // Every line keeps its end, so that a short run is seen beside a long one.
      values.filter((_, i) => xs[i] >= from || i === xs.length - 1),
    ),
  );
  return extent([...heights, goal?.value ?? NaN, fromZero ? 0 : NaN]) ?? [0, 1];
}

/**
 * @param {Chart} chart
 * @returns {(width: number, height: number) => Drawing}
 */
export function drawChart(chart) {
  const lines = chart.lines.map((line) => (chart.logX ? afterZero(line) : line));
  const [first, last] = extent(lines.flatMap((line) => line.xs)) ?? [1, 10];
  const [least, most] = heightsFrom(-Infinity, chart, lines);
  const logY = Boolean(chart.logY) && least > 0 && most > 50 * least;
  let [low, high] = [least, most];
  const [lateLow, lateHigh] = heightsFrom(EARLY_SHARE * last, chart, lines);
  const span = lateHigh - lateLow;
  if (!logY && !chart.logX && !chart.namesX && span > 0 && most - least > DWARFING * span) {
    [low, high] = [Math.max(least, lateLow - span / 2), Math.min(most, lateHigh + span / 2)];
  }
  const start = chart.logX || chart.namesX ? first : 0;

  return (width, height) => {
    const bottom = height - (chart.namesX ? 38 : 22);
    const y = new Scale([low, high], [bottom - 4, 10], logY);
    const ticks = y.ticks(12 + height / 20);
    const texts = tickTexts(ticks);
    const left = 10 + PIXELS_PER_DIGIT * Math.max(3, ...texts.map((text) => text.length));
    const right = width - 14;
    const x = new Scale([start, last], [left, right], chart.logX);
    /** @type {(value: number, kind: string) => SVGElement} */
    const rule = (value, kind) =>
      svg("path", { class: kind, d: `M${left} ${y.place(value)}H${right}` });

    const marks = [
      ...ticks.map((tick) => rule(tick, "grid")),
      ...ticks.map((tick, i) => label(texts[i], left - 8, y.place(tick), "end")),
      ...labelsBelow(x, bottom, chart.namesX ? chart.xName : ""),
      ...(chart.goal ? [rule(chart.goal.value, "goal")] : []),
      // An inner SVG clips what it holds.
      svg(
        "svg",
        { width, height: bottom + 1 },
        ...lines.toReversed().flatMap((line) => drawLine(line, x, y, !chart.namesX)),
      ),
    ];
    if (chart.goal) {
      const level = y.place(chart.goal.value);
      marks.push(label(chart.goal.name, left + 4, level + (level < 24 ? 10 : -9), "start"));
    }
    return {
      marks,
      read: (at) => (at < left - 8 || at > width ? undefined : read(chart, lines, x, y, at)),
      home: [right, 0],
      stride: [(right - left) / 40, 0],
    };
  };
}

/**
 * @param {Line} line
 * @returns {Line}
 */
function afterZero(line) {
  const skipped = line.xs.filter((x) => x <= 0).length;
  const rest = (/** @type {number[]} */ numbers) => numbers.slice(skipped);
  const band = line.band && { lows: rest(line.band.lows), highs: rest(line.band.highs) };
  return { ...line, xs: rest(line.xs), ys: rest(line.ys), band };
}

/**
 * @param {Line} line
 * @param {Scale} x
 * @param {Scale} y
 * @param {boolean} grows Whether to mark its newest point.
 */
function drawLine(line, x, y, grows) {
  const { xs, ys, band, color } = line;
  const trace = (/** @type {number[]} */ values) =>
    values.map((value, i) => `${x.place(xs[i])},${y.place(value)}`);
  /** @type {SVGElement[]} */
  const marks = [svg("polyline", { class: "line", stroke: color, points: trace(ys).join(" ") })];
  if (band) {
    const points = [...trace(band.lows), ...trace(band.highs).reverse()].join(" ");
    marks.unshift(svg("polygon", { class: "band", fill: color, points }));
  }
  if (grows && xs.length > 0) marks.push(dot(line, xs.length - 1, x, y));
  return marks;
}

/**
 * @param {Line} line
 * @param {number} index
 * @param {Scale} x
 * @param {Scale} y
 */
function dot({ xs, ys, color }, index, x, y) {
  const [cx, cy] = [x.place(xs[index]), y.place(ys[index])];
  return svg("circle", { class: "dot", cx, cy, r: 3.5, fill: color });
}

/**
 * The point nearest to the pixel `at`, of each line that reaches so far.
 * @param {Chart} chart
 * @param {Line[]} lines
 * @param {Scale} x
 * @param {Scale} y
 * @param {number} at
 * @returns {Reading}
 */
function read(chart, lines, x, y, at) {
  const found = lines.flatMap((line) => {
    const gaps = line.xs.map((value) => Math.abs(x.place(value) - at));
    const index = gaps.lastIndexOf(Math.min(...gaps));
    const beyond = index === gaps.length - 1 && at > x.place(line.xs[index]) + 16;
    return index < 0 || beyond ? [] : [{ line, index, gap: gaps[index] }];
  });
  if (found.length === 0) return { x: at, y: 0, marks: [], tip: [] };
  const nearest = found.reduce((best, each) => (each.gap < best.gap ? each : best));
  const value = nearest.line.xs[nearest.index];
  const rows = found.map(({ line, index }) =>
    html("div", {}, keyed(line.color, line.name), html("b", {}, short(line.ys[index], 4))),
  );
  return {
    x: x.place(value),
    y: (y.range[0] + y.range[1]) / 2,
    marks: [
      svg("path", { d: `M${x.place(value)} ${y.range[0]}V${y.range[1]}` }),
      ...found
        .filter(({ line, index }) => y.first <= line.ys[index] && line.ys[index] <= y.last)
        .map(({ line, index }) => dot(line, index, x, y)),
    ],
    tip: [html("div", { class: "hint" }, `${chart.xName} ${short(value, 4)}`), ...rows],
  };
}
