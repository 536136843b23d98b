// Turns a PageMap into figures of its values and of its policy.
/** @import {Action, Axis, PageMap} from "./messages.js" */
/** @import {Cell} from "./heat_map.js" */
/** @import {Drawing} from "./surface.js" */
import { drawChart } from "./chart.js";
import { CATEGORY_COLORS, DIVERGING, LINE_COLORS, RISING, shade } from "./colors.js";
import { html, keyed } from "./dom.js";
import { short } from "./format.js";
import { drawHeatMap, rampKey } from "./heat_map.js";
import { extent } from "./scale.js";

/** @typedef {{draw: (width: number, height: number) => Drawing, key: Element[]}} Figure */

const TIE_COLOR = "var(--line)";

/**
 * @param {Axis} axis
 * @param {number} point
 */
function coordinate({ first = 0, last = 0, points }, point) {
  const share = points > 1 ? point / (points - 1) : 0;
  return first * (1 - share) + last * share;
}

/**
 * @param {Axis} axis
 * @param {number} point
 */
export function pointName(axis, point) {
  return axis.labels?.[point] ?? short(coordinate(axis, point));
}

/**
 * One that has only a number goes by its direction, if it has any.
 * @param {Action} action
 */
function actionName({ name = "", down = 0, right = 0 }) {
  if (!/^-?\d+$/.test(name)) return name;
  const ways = [["up", "", "down"][down + 1], ["left", "", "right"][right + 1]];
  return ways.filter(Boolean).join("-") || `action ${name}`;
}

/**
 * The likeliest actions in a cell, by number.
 * @param {PageMap} map
 * @param {number} cell
 */
function choicesAt({ actions = [], choices = [] }, cell) {
  return [...actions.keys()].filter((action) => choices[cell] & (1 << action));
}

/**
 * @param {PageMap} map
 * @param {(cell: number) => Cell | undefined} paint
 */
function plane(map, paint) {
  const across = map.axes[map.x ?? 0];
  const up = map.y === undefined ? { points: 1 } : map.axes[map.y];
  /** @type {(name: string, text: string) => HTMLElement} */
  const fact = (name, text) => html("div", {}, name, html("b", {}, text));
  return drawHeatMap({
    across,
    up,
    cell: (column, row) => paint(row * across.points + column),
    describe(column, row) {
      const cell = row * across.points + column;
      const place = [
        across.name ? `${across.name} ${pointName(across, column)}` : `column ${column}`,
      ];
      if (up.name) place.push(`${up.name} ${pointName(up, row)}`);
      else if (up.points > 1) place.unshift(`row ${up.points - 1 - row}`);
      const action = map.actions
        ? choicesAt(map, cell)
            .map((each) => actionName(map.actions?.[each] ?? {}))
            .join(" or ")
        : short(Number(map.amounts?.[cell]));
      return [
        html("div", { class: "hint" }, place.join(", ")),
        fact("Value", short(Number(map.values?.[cell]), 4)),
        fact("Action", action || "–"),
      ];
    },
  });
}

/**
 * A number for each cell: a curve along a line, and colours on a plane.
 * @param {PageMap} map
 * @param {number[]} numbers
 * @param {string} name
 * @param {boolean} signed Whether 0 is the middle, if it lies between them.
 * @returns {Figure}
 */
function quantities(map, numbers, name, signed) {
  if (map.y === undefined) {
    const axis = map.axes[map.x ?? 0];
    const points = [...numbers.keys()].filter((point) => Number.isFinite(numbers[point]));
    const xs = points.map((point) => coordinate(axis, point));
    const line = { name, color: LINE_COLORS[0], xs, ys: points.map((point) => numbers[point]) };
    return { draw: drawChart({ lines: [line], xName: axis.name ?? "", namesX: true }), key: [] };
  }
  let [low, high] = extent(numbers) ?? [0, 0];
  const ramp = signed && low < 0 && high > 0 ? DIVERGING : RISING;
  if (ramp === DIVERGING) [low, high] = [Math.min(low, -high), Math.max(high, -low)];
  const paint = (/** @type {number} */ cell) => {
    const number = numbers[cell];
    if (!Number.isFinite(number)) return undefined;
    const text = short(Math.abs(number) < 1 && high - low > 0.1 ? +number.toFixed(2) : number);
    return { ...shade(ramp, (number - low) / (high - low || 1)), text };
  };
  return { draw: plane(map, paint), key: [rampKey(ramp, low, high)] };
}

/** @param {PageMap} map */
export function valueFigure(map) {
  return quantities(map, (map.values ?? []).map(Number), "Value", false);
}

/**
 * @param {PageMap} map
 * @returns {Figure}
 */
export function policyFigure(map) {
  const { actions, amounts = [] } = map;
  if (!actions) return quantities(map, amounts.map(Number), "Action", true);
  const paint = (/** @type {number} */ cell) => {
    const choices = choicesAt(map, cell);
    if (choices.length === 0) return undefined;
    const arrows = choices
      .map((choice) => ({ right: actions[choice].right ?? 0, down: actions[choice].down ?? 0 }))
      .filter(({ right, down }) => right || down);
    if (choices.length > 1) return { fill: TIE_COLOR, ink: "var(--muted)", arrows };
    const [choice] = choices;
    return { fill: CATEGORY_COLORS[choice], ink: "#14161a", arrows, text: actions[choice].name };
  };
  const taken = (map.choices ?? []).reduce((all, bits) => all | bits, 0);
  const key = actions.flatMap((action, i) =>
    taken & (1 << i) ? [keyed(CATEGORY_COLORS[i], actionName(action))] : [],
  );
  if (map.choices?.some((bits) => bits & (bits - 1))) key.push(keyed(TIE_COLOR, "tied"));
  return { draw: plane(map, paint), key };
}
