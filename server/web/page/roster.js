// The list of agents.
/** @import {Shown} from "./curves.js" */
/** @import {Progress} from "./progress.js" */
import { addressOf, MOST_SHOWN, readChoice } from "./choice.js";
import { arrange, byId, html, setText } from "./dom.js";
import { grouped, short } from "./format.js";

// With more agents than this, there is a box to find one by.
const FEW = 12;

/**
 * @param {string} name
 * @param {(name: string, wanted: boolean) => void} compare
 */
function makeRow(name, compare) {
  const box = html("input", { type: "checkbox", "aria-label": `Draw the curves of ${name}` });
  box.addEventListener("change", () => compare(name, box.checked));
  const [status, subject] = [html("span"), html("span", { class: "hint" })];
  const link = html("a", {}, html("strong", { title: name }, name), status, subject);
  return { element: html("li", {}, box, link), box, link, status, subject };
}

export class Roster {
  #details = byId("roster", HTMLDetailsElement);
  #list = byId("agents", HTMLElement);
  find = byId("find", HTMLInputElement);
  /** @type {Map<string, ReturnType<typeof makeRow>>} */
  #rows = new Map();
  /** @type {string[]} */
  #shown = [];

  constructor() {
    // On a phone it lies above the agent, and is folded away unless it is wanted.
    const narrow = matchMedia("(max-width: 800px)");
    const fold = () => (this.#details.open = !narrow.matches);
    narrow.addEventListener("change", fold);
    this.#list.addEventListener("click", ({ target }) => {
      if (target instanceof Element && target.closest("a")) fold();
    });
    fold();
  }

  /**
   * @param {Progress[]} agents
   * @param {number} omitted
   * @param {Shown[]} shown
   */
  show(agents, omitted, shown) {
    const colors = new Map(shown.map(({ history, color }) => [history.progress.name, color]));
    this.#shown = [...colors.keys()];
    const earlier = this.#rows;
    this.#rows = new Map();
    for (const progress of agents) {
      const { name, status, steps, entry } = progress;
      const row = earlier.get(name) ?? makeRow(name, (...change) => this.#compare(...change));
      this.#rows.set(name, row);
      const current = name === this.#shown[0];
      row.box.checked = colors.has(name);
      row.box.disabled = current || (!colors.has(name) && colors.size === MOST_SHOWN);
      row.box.style.setProperty("--color", colors.get(name) ?? "");
      // A company that was chosen by hand stays together.
      const together = readChoice().beside && colors.has(name);
      const beside = together ? this.#shown.filter((other) => other !== name) : undefined;
      row.link.href = addressOf({ agent: name, beside });
      row.link.ariaCurrent = current ? "page" : null;
      row.status.className = `status ${status.tone}`;
      setText(row.status, status.word);
      const subject = [entry.agent.envId ?? entry.agent.algorithm, `${short(steps)} steps`];
      setText(row.subject, subject.filter(Boolean).join(" · "));
    }
    arrange(
      this.#list,
      [...this.#rows.values()].map((row) => row.element),
    );
    if (agents.length > FEW) this.find.hidden = false;
    setText(byId("omitted", HTMLElement), omitted ? `And ${grouped(omitted)} more.` : "");
  }

  /**
   * @param {string} name
   * @param {boolean} wanted
   */
  #compare(name, wanted) {
    const [agent = name, ...others] = this.#shown;
    const beside = others.filter((other) => other !== name);
    location.hash = addressOf({ agent, beside: wanted ? [...beside, name] : beside });
  }
}
