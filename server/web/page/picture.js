// Draws the shapes of picture.proto.
/** @import {Picture, Shape} from "./messages.js" */
import { svg } from "./dom.js";

/** @param {Shape} shape */
function draw({ kind, color, points, size = 0, text = "" }) {
  const fill = color.startsWith("#") ? color : `var(--${color})`;
  const [x, y, right, bottom] = points;
  switch (kind) {
    case "KIND_RECTANGLE": {
      // Smoothing would leave seams between neighbours.
      const edges = { rx: size, "shape-rendering": size === 0 ? "crispEdges" : undefined };
      return svg("rect", { x, y, width: right - x, height: bottom - y, fill, ...edges });
    }
    case "KIND_CIRCLE":
      return svg("circle", { cx: x, cy: y, r: size, fill });
    case "KIND_LINE":
      return svg("polyline", { points: points.join(), stroke: fill, "stroke-width": size });
    case "KIND_POLYGON":
      return svg("polygon", { points: points.join(), fill });
    default:
      return svg("text", { x, y, "font-size": size, fill }, text);
  }
}

export class PictureView {
  element = svg("svg", { class: "picture", role: "img" });
  /** @type {Shape[]} */
  #shapes = [];

  /**
   * Shapes at its front that are the same objects as last time are not drawn again.
   * @param {Picture} picture
   * @param {string} description
   */
  show({ width, height, shapes = [] }, description) {
    this.element.setAttribute("viewBox", `0 0 ${width} ${height}`);
    this.element.ariaLabel = description;
    let kept = 0;
    while (kept < shapes.length && shapes[kept] === this.#shapes[kept]) kept++;
    for (let i = this.#shapes.length; i > kept; i--) this.element.lastChild?.remove();
    this.element.append(...shapes.slice(kept).map(draw));
    this.#shapes = shapes;
  }
}
