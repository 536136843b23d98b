// An agent's name, what it is doing, and its main figures.
/** @import {Progress} from "./progress.js" */
import { arrange, html, setText } from "./dom.js";
import { capitalized, elapsed, grouped, short } from "./format.js";

/** @typedef {[title: string, value: string, detail: string]} Figure */

/**
 * @param {Progress} progress
 * @returns {Figure[]}
 */
function figuresOf({ entry: { agent, run }, steps, pace, status }) {
  /** @type {Figure[]} */
  const figures = [["Steps", short(steps), `${grouped(Number(agent.episodes ?? 0))} episodes`]];
  const mean = run?.seconds ? Number(run.steps ?? 0) / run.seconds : 0;
  const speed = (status.tone === "live" && pace) || mean;
  if (speed) figures.push(["Steps a second", short(speed), run ? elapsed(run.seconds ?? 0) : ""]);

  const statistics = new Map(Object.entries(agent.statistics ?? {}));
  const read = (/** @type {string} */ name) => Number(statistics.get(name));
  if (run?.evaluation) {
    const { meanReturn = 0, standardError = 0, episodes = 0 } = run.evaluation;
    const detail = `± ${short(Number(standardError), 2)} in ${grouped(episodes)} episodes`;
    figures.push(["Final return", short(Number(meanReturn)), detail]);
  } else if (agent.episodeReturn !== undefined) {
    const best = agent.bestReturn === undefined ? "" : `best ${short(Number(agent.bestReturn))}`;
    figures.push(["Return", short(Number(agent.episodeReturn)), best]);
  }
  if (statistics.has("exploitability")) {
    figures.push(["Exploitability", short(read("exploitability")), "exact"]);
  } else if (statistics.has("optimality_gap")) {
    const optimum = `which is ${short(read("optimal_value"))}`;
    figures.push(["From the optimum", short(read("optimality_gap")), optimum]);
  }
  if (statistics.has("elo")) {
    const margin = `± ${grouped(read("elo_high") - read("elo"))}`;
    figures.push(["Rating", grouped(read("elo")), margin]);
  }
  const size = `${short(Number(agent.parameters ?? 0))} parameters`;
  figures.push(["Updates", short(Number(agent.updates ?? 0)), size]);
  if (statistics.has("workers")) {
    const details = [];
    if (read("games_per_second") > 0) details.push(`${short(read("games_per_second"))} games/s`);
    const delivered = read("worker_transitions_per_second");
    if (delivered > 0) details.push(`${short(delivered)} steps/s`);
    if (statistics.has("policy_lag")) details.push(`lag ${short(read("policy_lag"), 2)}`);
    figures.push(["Workers", grouped(read("workers")), details.join(" · ")]);
  }
  if (agent.lanes) figures.push(["Simulators", grouped(agent.lanes), "feeding it now"]);
  return figures;
}

/** @param {string} title */
function makeTile(title) {
  const [value, detail] = [html("dd"), html("dd", { class: "hint" })];
  return { element: html("div", {}, html("dt", {}, title), value, detail), value, detail };
}

export class Heading {
  #subject = html("p", { class: "subject" });
  #status = html("span");
  #progress = html("progress", { "aria-label": "The share of the run that is done" });
  #failure = html("p", { class: "banner", role: "alert" });
  #figures = html("dl", { class: "figures" });
  /** @type {Map<string, ReturnType<typeof makeTile>>} */
  #tiles = new Map();

  /** @param {string} name */
  constructor(name) {
    const parts = [html("h1", {}, name), this.#subject, this.#progress, this.#status];
    this.elements = [html("header", { class: "heading" }, ...parts), this.#failure, this.#figures];
  }

  /** @param {Progress} progress */
  show(progress) {
    const { agent, run } = progress.entry;
    const place = agent.envId ?? "its clients' simulators";
    setText(this.#subject, agent.algorithm ? `${agent.algorithm} on ${place}` : "");
    setText(this.#status, progress.status.word);
    this.#status.className = `status ${progress.status.tone}`;
    this.#progress.hidden = run?.state !== "RUN_STATE_TRAINING";
    this.#progress.value = progress.share;
    const failure = (agent.failure ?? run?.error)?.message;
    this.#failure.hidden = !failure;
    setText(this.#failure, capitalized(failure ?? ""));
    const tiles = figuresOf(progress).map(([title, value, detail]) => {
      const tile = this.#tiles.get(title) ?? makeTile(title);
      this.#tiles.set(title, tile);
      setText(tile.value, value);
      setText(tile.detail, detail);
      return tile.element;
    });
    arrange(this.#figures, tiles);
  }
}
