// What the page knows about the series of a history. One that it does not know is drawn too.
import { capitalized } from "./format.js";

/**
 * @typedef {object} Measure
 * @property {string} title
 * @property {string} hint
 * @property {boolean} [logY] It falls toward 0 through many orders of magnitude.
 * @property {boolean} [fromZero]
 * @property {boolean} [isReturn] A pass mark applies to it.
 */

/** @type {Map<string, Measure>} In the order shown. The first that an agent has is its headline. */
const MEASURES = new Map([
  [
    "exploitability",
    {
      title: "Exploitability",
      hint: "What a best response gains; 0 at an equilibrium",
      logY: true,
    },
  ],
  ["elo", { title: "Rating", hint: "Elo of each new version, with its 95% interval" }],
  [
    "episode_return",
    { title: "Return", hint: "Mean of the last 100 training episodes", isReturn: true },
  ],
  [
    "validation_return",
    { title: "Validation return", hint: "The greedy policy on separate episodes", isReturn: true },
  ],
  [
    "optimality_gap",
    {
      title: "Distance from the optimum",
      hint: "The best value less the greedy policy's",
      logY: true,
    },
  ],
  ["loss", { title: "Loss", hint: "Of the latest updates", logY: true }],
  ["throughput", { title: "Throughput", hint: "Steps a second", fromZero: true }],
  [
    "exact_return",
    { title: "Exact return", hint: "Of the greedy policy, from the table", isReturn: true },
  ],
  [
    "exploring_return",
    { title: "Exploring return", hint: "Of the exploring policy, from the table" },
  ],
  ["greedy_value", { title: "Greedy value", hint: "Its discounted return from the start" }],
  [
    "value_error_max",
    { title: "Largest value error", hint: "Against the exact values", logY: true },
  ],
  [
    "value_error_mean_square",
    { title: "Mean squared value error", hint: "Weighted by the time in each state", logY: true },
  ],
]);

// They are drawn within the chart of another.
const ACCOMPANYING = ["elo_low", "elo_high", "optimal_value"];

/**
 * @param {string} name
 * @returns {Measure}
 */
export function measureOf(name) {
  const title = capitalized(name.replaceAll("_", " "));
  return MEASURES.get(name) ?? { title, hint: "", logY: name.endsWith("loss") };
}

/**
 * Those that get a chart: the known, then the losses, and then the rest.
 * @param {Iterable<string>} names
 */
export function charted(names) {
  const known = [...MEASURES.keys()];
  const rank = (/** @type {string} */ name) =>
    MEASURES.has(name) ? known.indexOf(name) : known.length + Number(!name.endsWith("loss"));
  return [...new Set(names)]
    .filter((name) => !ACCOMPANYING.includes(name))
    .sort((a, b) => rank(a) - rank(b) || a.localeCompare(b));
}
