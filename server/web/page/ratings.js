// The ratings of an agent's versions, and the table of their payoffs against each other.
/** @import {Payoff, Rating} from "./messages.js" */
import { get } from "./api.js";
import { Card, Refresher } from "./card.js";
import { DIVERGING, shade } from "./colors.js";
import { html } from "./dom.js";
import { grouped, short } from "./format.js";
import { drawHeatMap, rampKey } from "./heat_map.js";
import { extent, Scale } from "./scale.js";
import { Surface } from "./surface.js";

/** @param {Rating[]} ratings */
function ratingTable(ratings) {
  const ends = ratings.flatMap(({ eloLow = 0, eloHigh = 0 }) => [eloLow, eloHigh]);
  const scale = new Scale(extent(ends) ?? [0, 0], [6, 98]);
  const mixed = ratings.some((rating) => rating.weight);
  const rows = ratings.toReversed().map((rating) => {
    const { player, version, elo = 0, eloLow = 0, eloHigh = 0, games = 0, weight = 0 } = rating;
    const [whisker, dot] = [html("i", { class: "whisker" }), html("i", { class: "point" })];
    whisker.style.insetInline = `${scale.place(eloLow)}% ${100 - scale.place(eloHigh)}%`;
    dot.style.left = `${scale.place(elo)}%`;
    return html(
      "tr",
      { class: version === undefined ? "fixed" : undefined },
      html("th", { scope: "row" }, player),
      html("td", { class: "interval" }, whisker, dot),
      html("td", {}, html("b", {}, grouped(elo))),
      html("td", {}, `± ${grouped((eloHigh - eloLow) / 2)}`),
      html("td", {}, mixed ? `${short(100 * weight, 2)}%` : grouped(Number(games))),
    );
  });
  const titles = ["Player", "", "Elo", "95%", mixed ? "Share" : "Games"];
  const head = html("tr", {}, ...titles.map((title) => html("th", { scope: "col" }, title)));
  return html("table", {}, html("thead", {}, head), html("tbody", {}, ...rows));
}

/**
 * @param {Rating[]} ratings
 * @param {Payoff[]} payoffs
 */
function payoffFigure(ratings, payoffs) {
  const met = new Set(payoffs.flatMap(({ player, opponent }) => [player, opponent]));
  const columns = ratings.map((rating) => rating.player).filter((name) => met.has(name));
  const rows = columns.toReversed();
  const table = new Map(payoffs.map((payoff) => [`${payoff.player} ${payoff.opponent}`, payoff]));
  const limit = Math.max(...payoffs.map(({ mean = 0 }) => Math.abs(mean))) || 1;
  const draw = drawHeatMap({
    across: { points: columns.length, labels: columns },
    up: { points: rows.length, labels: rows },
    cell(column, row) {
      const payoff = table.get(`${rows[row]} ${columns[column]}`);
      if (!payoff) return undefined;
      const { mean = 0 } = payoff;
      return { ...shade(DIVERGING, 0.5 + mean / limit / 2), text: short(+mean.toFixed(2)) };
    },
    describe(column, row) {
      const pair = html("div", { class: "hint" }, `${rows[row]} against ${columns[column]}`);
      const payoff = table.get(`${rows[row]} ${columns[column]}`);
      if (!payoff) return [pair, "They have not met."];
      const { mean = 0, standardError = 0, games = 0 } = payoff;
      return [
        pair,
        html("div", {}, "Payoff", html("b", {}, `${short(mean)} ± ${short(standardError, 2)}`)),
        html("div", {}, "Games", html("b", {}, grouped(Number(games)))),
      ];
    },
  });
  return { draw, key: rampKey(DIVERGING, -limit, limit) };
}

export class RatingsPanel {
  #ratings = new Card("Ratings", "Saved versions, with random play at 0", "ratings");
  #payoffs = new Card("Payoffs", "What each row earns against each column", "payoffs");
  #list = html("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": "Players" });
  #surface = new Surface("The payoff table");
  #refresher = new Refresher(this.#ratings, () => this.#load());
  elements = [this.#ratings.element, this.#payoffs.element];
  #agent;

  /** @param {string} agent */
  constructor(agent) {
    this.#agent = agent;
    this.#ratings.body.append(this.#list);
    this.#payoffs.body.append(this.#surface.element);
    this.#payoffs.element.hidden = true;
  }

  /** @param {string} stamp */
  update(stamp) {
    this.#refresher.offer(stamp);
  }

  async #load() {
    const { ratings, payoffs } = await get("ratings", { agent: this.#agent });
    this.#ratings.say(
      ratings ? "" : "no version has been rated yet. That happens as a run goes on",
    );
    this.#list.replaceChildren(...(ratings ? [ratingTable(ratings)] : []));
    this.#payoffs.element.hidden = !payoffs;
    if (!ratings || !payoffs) return;
    const { draw, key } = payoffFigure(ratings, payoffs);
    this.#payoffs.aside.replaceChildren(key);
    this.#surface.show(draw);
  }
}
