// What charts and heat maps share: an SVG that follows its size, ticks, and a cursor with a tip.
/** @import {Child} from "./dom.js" */
/** @import {Scale} from "./scale.js" */
import { ARROW_KEYS, html, svg } from "./dom.js";
import { short } from "./format.js";

/**
 * @typedef {object} Reading What is under the cursor.
 * @property {number} x
 * @property {number} y
 * @property {SVGElement[]} marks
 * @property {Child[]} tip
 */

/**
 * @typedef {object} Drawing
 * @property {SVGElement[]} marks
 * @property {(x: number, y: number) => Reading | undefined} read
 * @property {[x: number, y: number]} home Where the keyboard's cursor starts.
 * @property {[x: number, y: number]} stride How far an arrow key moves it.
 */

export class Surface {
  #marks = svg("g");
  #cursorMarks = svg("g", { class: "cursor" });
  #tip = html("div", { class: "tip", role: "status" });
  #svg = svg("svg", { role: "img" }, this.#marks, this.#cursorMarks);
  element = html("div", { class: "surface", tabindex: 0, role: "group" }, this.#svg, this.#tip);
  /** @type {((width: number, height: number) => Drawing) | undefined} */
  #draw;
  /** @type {Drawing | undefined} */
  #drawing;
  /** @type {[number, number] | undefined} */
  #cursor;

  /** @param {string} label */
  constructor(label) {
    this.element.ariaLabel = `${label}. The arrow keys read its values.`;
    this.#svg.ariaLabel = label;
    new ResizeObserver(() => this.#redraw()).observe(this.element);
    for (const type of /** @type {const} */ (["pointermove", "pointerdown"])) {
      this.element.addEventListener(type, (event) => {
        const box = this.element.getBoundingClientRect();
        this.#point([event.clientX - box.left, event.clientY - box.top]);
      });
    }
    this.element.addEventListener("pointerleave", (event) => {
      if (event.pointerType === "mouse") this.#point(undefined);
    });
    this.element.addEventListener("blur", () => this.#point(undefined));
    this.element.addEventListener("keydown", (event) => this.#press(event));
  }

  /** @param {(width: number, height: number) => Drawing} draw */
  show(draw) {
    this.#draw = draw;
    this.#redraw();
  }

  #redraw() {
    const { clientWidth, clientHeight } = this.element;
    if (!this.#draw || clientWidth === 0) return;
    this.#drawing = this.#draw(clientWidth, clientHeight);
    this.#marks.replaceChildren(...this.#drawing.marks);
    this.#point(this.#cursor);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (event.key === "Escape") this.#point(undefined);
    const way = ARROW_KEYS[event.key];
    if (!way || !this.#drawing || event.altKey) return;
    event.preventDefault();
    const { home, stride, read } = this.#drawing;
    if (!this.#cursor) return this.#point(home);
    const [x, y] = this.#cursor.map((from, i) => from + way[i] * stride[i]);
    if (read(x, y)) this.#point([x, y]);
  }

  /** @param {[number, number] | undefined} cursor */
  #point(cursor) {
    const reading = cursor && this.#drawing?.read(...cursor);
    this.#cursor = reading && cursor;
    this.#cursorMarks.replaceChildren(...(reading?.marks ?? []));
    this.#tip.replaceChildren(...(reading?.tip ?? []));
    if (!reading) return;
    const { offsetWidth, offsetHeight } = this.#tip;
    const { clientWidth, clientHeight } = this.element;
    const left = reading.x > clientWidth / 2 ? reading.x - offsetWidth - 16 : reading.x + 16;
    const top = Math.min(reading.y - offsetHeight / 2, clientHeight - offsetHeight);
    this.#tip.style.left = `${Math.max(0, Math.min(left, clientWidth - offsetWidth))}px`;
    this.#tip.style.top = `${Math.max(0, top)}px`;
  }
}

/**
 * @param {string} text
 * @param {number} x
 * @param {number} y
 * @param {"start" | "middle" | "end"} anchor
 */
export function label(text, x, y, anchor) {
  return svg("text", { class: "tick", x, y, "text-anchor": anchor }, text);
}

/**
 * Ticks as text, with as many digits as tell them apart.
 * @param {number[]} ticks
 */
export function tickTexts(ticks) {
  const exact = (/** @type {number} */ digits) =>
    ticks.every(
      (tick) => Math.abs(Number(tick.toPrecision(digits)) - tick) <= 1e-9 * Math.abs(tick),
    );
  const digits = [3, 4, 5, 6].find(exact) ?? 7;
  return ticks.map((tick) => short(tick, digits, 1000));
}

/**
 * The labels under a plot whose lower edge is at `bottom`, and then its `name`.
 * @param {Scale} scale
 * @param {number} bottom
 * @param {string} name
 * @param {number} least The smallest step.
 */
export function labelsBelow(scale, bottom, name, least = 0) {
  const ticks = scale.ticks(52, least);
  const middle = (scale.range[0] + scale.range[1]) / 2;
  return [
    ...tickTexts(ticks).map((text, i) => label(text, scale.place(ticks[i]), bottom + 13, "middle")),
    label(name, middle, bottom + 29, "middle"),
  ];
}
