// Makes elements. A string child is always text, never markup.

/** @typedef {Record<string, string | number | boolean | undefined>} Attributes */
/** @typedef {Node | string} Child */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || value === false) continue;
    element.setAttribute(name, value === true ? "" : String(value));
  }
  element.append(...children);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * An element of index.html.
 * @template {HTMLElement} E
 * @param {string} id
 * @param {new () => E} type
 */
export function byId(id, type) {
  const element = document.getElementById(id);
  if (element instanceof type) return element;
  throw new Error(`the page has no #${id}`);
}

/**
 * Leaves the same text alone, so that it stays selected and is not read aloud again.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * Like replaceChildren, but those that stay in order are not moved, and so keep the focus.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  children.forEach((child, i) => {
    if (parent.children[i] !== child) parent.insertBefore(child, parent.children[i] ?? null);
  });
}

/**
 * @param {string} label
 * @param {() => void} act
 */
export function button(label, act) {
  const element = html("button", { type: "button" }, label);
  element.addEventListener("click", act);
  return element;
}

/**
 * A labelled list.
 * @param {string} label
 * @param {string[]} options
 * @param {number} chosen
 * @param {(index: number) => void} choose
 */
export function menu(label, options, chosen, choose) {
  const items = options.map((text, i) => html("option", { selected: i === chosen }, text));
  const select = html("select", { "aria-label": label }, ...items);
  select.addEventListener("change", () => choose(select.selectedIndex));
  return html("label", {}, label, select);
}

/**
 * A name with its colour.
 * @param {string} color
 * @param {Child[]} children
 */
export function keyed(color, ...children) {
  const swatch = html("i", { class: "swatch" });
  swatch.style.background = color;
  return html("span", { class: "keyed" }, swatch, html("span", {}, ...children));
}

/** @type {Record<string, [right: number, down: number] | undefined>} */
export const ARROW_KEYS = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};
