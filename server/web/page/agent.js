// Everything that is shown of one agent.
/** @import {Shown} from "./curves.js" */
/** @import {Progress} from "./progress.js" */
import { get } from "./api.js";
import { BoardPanel } from "./board.js";
import { Card, Refresher } from "./card.js";
import { Curves } from "./curves.js";
import { arrange, button, html } from "./dom.js";
import { EpisodePanel } from "./episode.js";
import { Heading } from "./heading.js";
import { MapPanel } from "./map.js";
import { RatingsPanel } from "./ratings.js";

/** @typedef {{elements: HTMLElement[], update(stamp: string): void}} Panel */

/** @param {Record<string, unknown>} settings */
function settingsList(settings) {
  const rows = Object.keys(settings)
    .sort()
    .map((name) =>
      html("div", {}, html("dt", {}, name), html("dd", {}, JSON.stringify(settings[name]))),
    );
  const list = html("dl", {}, ...rows);
  return html("details", { class: "card settings" }, html("summary", {}, "Settings"), list);
}

export class AgentView {
  #curves = new Curves();
  #panelRow = html("div", { class: "panels" });
  /** It stands in for the panels, which need the agent in memory. */
  #closed = new Card("Not loaded", "These curves are as it was last saved", "stage closed");
  #opener = new Refresher(this.#closed, () => this.#open());
  #heading;
  #entry;
  /** @type {Panel[] | undefined} */
  #panels;
  #asked = false;
  #stamp = "";

  /** @param {Progress} progress */
  constructor(progress) {
    this.name = progress.name;
    this.#entry = progress.entry;
    this.#heading = new Heading(this.name);
    this.element = html("div", {}, ...this.#heading.elements, this.#panelRow, this.#curves.rest);
    const load = button("Load the agent", () => {
      this.#asked = true;
      this.#opener.now();
    });
    const advice =
      "Load it to see its policy at work. This server then holds it until it stops, " +
      "so other commands can reach it only with --server.";
    this.#closed.body.append(html("p", {}, advice), load);
  }

  /**
   * It does not if that is another agent, or one that a restarted server has not loaded.
   * @param {Progress} progress
   */
  serves({ entry: { agent, loaded } }) {
    const fields = /** @type {const} */ (["name", "algorithm", "envId"]);
    const same = fields.every((field) => agent[field] === this.#entry.agent[field]);
    return same && (loaded || !this.#entry.loaded);
  }

  /** @param {Shown[]} shown Its own comes first. */
  show(shown) {
    const { progress } = shown[0].history;
    this.#entry = progress.entry;
    this.#stamp = progress.stamp;
    this.#heading.show(progress);
    if (progress.entry.loaded && !this.#panels) this.#opener.offer("once");
    this.#layOut(!progress.entry.loaded);
    this.#curves.show(shown);
  }

  /** @param {boolean} closed */
  #layOut(closed) {
    const cards = this.#panels?.flatMap((panel) => panel.elements);
    arrange(this.#panelRow, [
      this.#curves.headline,
      ...(cards ?? (closed ? [this.#closed.element] : [])),
    ]);
    for (const panel of this.#panels ?? []) panel.update(this.#stamp);
  }

  async #open() {
    const details = await get("agent", { agent: this.name, load: this.#asked });
    if (this.#panels) return;
    this.#panels = [
      ...(details.hasBoard ? [new BoardPanel(this.name)] : []),
      ...(details.hasEpisode && !details.hasBoard ? [new EpisodePanel(this.name)] : []),
      ...(details.hasMap ? [new MapPanel(this.name)] : []),
      ...(details.hasRatings ? [new RatingsPanel(this.name)] : []),
      ...(details.hasEpisode && details.hasBoard ? [new EpisodePanel(this.name)] : []),
    ];
    this.element.append(settingsList(details.settings ?? {}));
    this.#layOut(false);
  }
}
