// A chart for each series of an agent's history, with the same series of the agents beside it.
/** @import {Chart, Line} from "./chart.js" */
/** @import {History} from "./history.js" */
/** @import {Series} from "./messages.js" */
import { Card } from "./card.js";
import { drawChart } from "./chart.js";
import { arrange, html, keyed, menu, setText } from "./dom.js";
import { short } from "./format.js";
import { charted, measureOf } from "./measures.js";
import { Surface } from "./surface.js";

/** @typedef {{history: History, color: string}} Shown */
/** @typedef {{name: string, color: string, series: Map<string, Series>}} Source */

/**
 * @param {Source} source
 * @param {string} measure
 * @returns {Line[]} One, or none.
 */
function lineOf({ name, color, series }, measure) {
  const own = series.get(measure);
  if (!own) return [];
  const [lows, highs] = ["low", "high"].map((end) => series.get(`${measure}_${end}`)?.values);
  const banded = lows?.length === own.steps.length && highs?.length === own.steps.length;
  return [
    { name, color, xs: own.steps, ys: own.values, band: banded ? { lows, highs } : undefined },
  ];
}

class ChartCard extends Card {
  #drawn = "";

  /** @param {string} name */
  constructor(name) {
    const { title, hint } = measureOf(name);
    super(title, hint, "chart");
    this.element.dataset.series = name;
    this.surface = new Surface(`${title} by step`);
    this.body.append(this.surface.element);
  }

  /** @param {Chart} chart */
  draw(chart) {
    const ends = chart.lines.map(({ color, xs, ys }) => [color, xs.length, xs.at(-1), ys.at(-1)]);
    const drawn = JSON.stringify([ends, chart.logX, chart.goal]);
    if (drawn !== this.#drawn) this.surface.show(drawChart(chart));
    this.#drawn = drawn;
  }
}

export class Curves {
  /** The place of the first chart, which is the largest. */
  headline = html("div", { class: "headline" });
  rest = html("div", { class: "charts" });
  #blank = new Card("Learning curves", "", "chart");
  #key = html("div", { class: "key" });
  #axis = menu("Steps", ["linear", "logarithmic"], 0, (index) => {
    this.#logX = index === 1;
    this.show(this.#shown);
  });
  #footer = html("footer", { class: "controls" }, this.#key, this.#axis);
  /** @type {Map<string, ChartCard>} */
  #cards = new Map();
  /** @type {Shown[]} */
  #shown = [];
  #logX = false;

  /** @param {Shown[]} shown The first is the agent whose page it is. */
  show(shown) {
    this.#shown = shown;
    const { trouble, progress } = shown[0].history;
    const sources = shown.map(({ history, color }) => {
      return { name: history.progress.name, color, series: history.series() };
    });
    const [own] = sources;
    const names = charted(own.series.keys());
    const cards = names.map((name) => {
      const card = this.#cards.get(name) ?? new ChartCard(name);
      this.#cards.set(name, card);
      return card;
    });
    this.#blank.say(trouble || "nothing has been measured yet. Curves appear as the agent learns");
    arrange(this.headline, [(cards[0] ?? this.#blank).element]);
    arrange(
      this.rest,
      cards.slice(1).map((card) => card.element),
    );
    if (cards[0] && this.#footer.parentNode !== cards[0].body) cards[0].body.append(this.#footer);

    const passMark = progress.entry.run?.passMark;
    const optimum = own.series.get("optimal_value")?.values.at(-1);
    names.forEach((name, i) => {
      const { logY, fromZero, isReturn } = measureOf(name);
      const lines = sources.flatMap((source) => lineOf(source, name));
      /** @type {Chart} */
      const chart = { lines, xName: "step", logX: this.#logX, logY, fromZero };
      if (isReturn && passMark !== undefined) chart.goal = { name: "pass mark", value: passMark };
      if (name === "greedy_value" && optimum !== undefined) {
        chart.goal = { name: "optimum", value: optimum };
      }
      cards[i].draw(chart);
      setText(cards[i].aside, short(lines[0].ys.at(-1) ?? NaN));
    });
    this.#key.replaceChildren(...sources.map(({ name, color }) => keyed(color, name)));
  }
}
