// The value and policy maps, and the controls that choose their slice.
/** @import {Axis, PageMap} from "./messages.js" */
import { get } from "./api.js";
import { Card, Refresher } from "./card.js";
import { html, menu, setText } from "./dom.js";
import { pointName, policyFigure, valueFigure } from "./map_figures.js";
import { Surface } from "./surface.js";

class Half {
  #key = html("div", { class: "key" });

  /** @param {string} title */
  constructor(title) {
    this.surface = new Surface(`A map of the ${title.toLowerCase()}`);
    const caption = html("figcaption", {}, html("h3", {}, title), this.#key);
    this.element = html("figure", { hidden: true }, caption, this.surface.element);
  }

  /** @param {import("./map_figures.js").Figure | undefined} figure */
  show(figure) {
    this.element.hidden = !figure;
    if (!figure) return;
    this.#key.replaceChildren(...figure.key);
    this.surface.show(figure.draw);
  }
}

export class MapPanel {
  #card = new Card("Maps", "What it expects from each state, and what it does there", "maps");
  #values = new Half("Value");
  #policy = new Half("Policy");
  #controls = html("div", { class: "controls" });
  #refresher = new Refresher(this.#card, () => this.#load());
  elements = [this.#card.element];

  #agent;
  /** @type {{x: number, y: number, at: number[], reach: number}} */
  #slice = { x: 0, y: 1, at: [], reach: 3 };
  /** @type {Axis[]} */
  #axes = [];
  /** @type {(() => void)[]} Each brings a control up to date with the two above. */
  #followers = [];

  /** @param {string} agent */
  constructor(agent) {
    this.#agent = agent;
    const halves = html("div", { class: "halves" }, this.#values.element, this.#policy.element);
    this.#card.body.append(halves, this.#controls);
  }

  /** @param {string} stamp */
  update(stamp) {
    this.#refresher.offer(stamp);
  }

  async #load() {
    const map = await get("map", { agent: this.#agent, ...this.#slice });
    const first = this.#axes.length === 0;
    this.#axes = map.axes;
    if (first) this.#addControls(map);
    for (const follow of this.#followers) follow();
    this.#card.say("");
    this.#values.show(map.values && valueFigure(map));
    this.#policy.show(policyFigure(map));
  }

  /** @param {PageMap} map */
  #addControls({ axes, turnable }) {
    this.#slice.at = axes.map((axis) => axis.at ?? 0);
    if (turnable) this.#controls.append(this.#axisMenu("Across", "x"), this.#axisMenu("Up", "y"));
    axes.forEach((axis, index) => {
      if (axis.points > 1) this.#controls.append(this.#holder(axis, index));
    });
    if (!axes.some((axis) => axis.unbounded)) return;
    const limits = { min: 1e-9, max: 1e9, step: "any", required: true };
    const reach = html("input", { type: "number", value: this.#slice.reach, ...limits });
    reach.addEventListener("change", () => {
      if (!reach.reportValidity()) return;
      this.#slice.reach = reach.valueAsNumber;
      this.#refresher.now();
    });
    this.#controls.append(html("label", {}, "Unbounded axes ±", reach));
  }

  /**
   * @param {string} title
   * @param {"x" | "y"} side
   */
  #axisMenu(title, side) {
    const slice = this.#slice;
    const other = side === "x" ? "y" : "x";
    const names = this.#axes.map((axis) => axis.name ?? "");
    const control = menu(title, names, slice[side], (index) => {
      if (slice[other] === index) slice[other] = slice[side];
      slice[side] = index;
      this.#refresher.now();
    });
    const [select] = control.getElementsByTagName("select");
    this.#followers.push(() => (select.selectedIndex = slice[side]));
    return control;
  }

  /**
   * Chooses where an axis is held while it is not shown.
   * @param {Axis} axis
   * @param {number} index
   */
  #holder({ name = "Slice", points, labels }, index) {
    const slice = this.#slice;
    const hold = (/** @type {number} */ point) => {
      slice.at[index] = point;
      this.#refresher.now();
    };
    if (labels) return menu(name, labels, slice.at[index], hold);
    const slider = html("input", {
      type: "range",
      min: 0,
      max: points - 1,
      value: slice.at[index],
    });
    slider.addEventListener("input", () => hold(slider.valueAsNumber));
    const reading = html("b");
    const control = html("label", {}, name, slider, reading);
    this.#followers.push(() => {
      control.hidden = index === slice.x || index === slice.y;
      slider.ariaValueText = pointName(this.#axes[index], slice.at[index]);
      setText(reading, slider.ariaValueText);
    });
    return control;
  }
}
