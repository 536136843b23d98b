// An agent's history, of which each poll fetches only what is new.
/** @import {Series} from "./messages.js" */
/** @import {Progress} from "./progress.js" */
import { asRefusal, get } from "./api.js";

// Past this it is fetched whole, which the server thins to 500.
const MOST_POINTS = 1000;
// Of the intervals over which throughput is taken.
const LEAST_POINTS = 4;
const LEAST_SHARE = 1 / 30;
const AMPLE_SECONDS = 3;

/**
 * `later` takes the place of whatever `earlier` has from the step `from` on.
 * @param {Series | undefined} earlier
 * @param {Partial<Series> | undefined} later
 * @param {number} from
 * @returns {Series}
 */
function joined({ steps, values } = { steps: [], values: [] }, later = {}, from) {
  const kept = steps.findLastIndex((step) => step < from) + 1;
  return {
    steps: steps.slice(0, kept).concat(later.steps ?? []),
    values: values.slice(0, kept).concat(later.values ?? []),
  };
}

/** @param {Series} clock */
function throughput({ steps, values: times }) {
  /** @type {Series} */
  const pace = { steps: [], values: [] };
  const enough = Math.min(LEAST_SHARE * ((times.at(-1) ?? 0) - times[0]), AMPLE_SECONDS);
  for (let first = 0, last = LEAST_POINTS; last < steps.length; last++) {
    const seconds = times[last] - times[first];
    if (seconds <= Math.max(enough, 0) || last - first < LEAST_POINTS) continue;
    pace.steps.push(steps[last]);
    pace.values.push((steps[last] - steps[first]) / seconds);
    first = last;
  }
  return pace;
}

export class History {
  /** @type {Map<string, Series>} None is empty. */
  #recorded = new Map();
  /** @type {Series} */
  #clock = { steps: [], values: [] };
  #stamp = "";
  #steps = 0;
  /** Why it could not be read, if it could not. */
  trouble = "";

  /** @param {Progress} progress */
  constructor(progress) {
    this.progress = progress;
  }

  async refresh() {
    const { stamp, steps } = this.progress;
    if (stamp === this.#stamp) return;
    const last = this.#clock.steps.at(-1) ?? 0;
    const from = this.#clock.steps.length > MOST_POINTS ? 0 : last;
    try {
      // It has gone back to a checkpoint, or is another agent of that name.
      if (steps < this.#steps || !(await this.#extend(from))) await this.#extend(0);
      this.trouble = "";
    } catch (error) {
      const refusal = asRefusal(error);
      if (refusal.passing) return;
      this.trouble = refusal.message;
    }
    this.#stamp = stamp;
    this.#steps = steps;
  }

  /**
   * Returns whether the server still has the point at `from`.
   * @param {number} from
   */
  async #extend(from) {
    const { series = {}, clock } = await get("curves", { agent: this.progress.name, from });
    if (from > 0 && clock.steps?.[0] !== from) return false;
    this.#clock = joined(this.#clock, clock, from);
    const fresh = new Map(Object.entries(series));
    for (const name of new Set([...this.#recorded.keys(), ...fresh.keys()])) {
      const whole = joined(this.#recorded.get(name), fresh.get(name), from);
      if (whole.steps.length > 0) this.#recorded.set(name, whole);
      else this.#recorded.delete(name);
    }
    return true;
  }

  /** What was recorded, with `throughput`, and with the return brought up to the present. */
  series() {
    const series = new Map(this.#recorded);
    for (const [name, { steps, values }] of series) {
      // A learner reports a loss of 0 until its first update.
      const first = name.endsWith("loss") ? values.findIndex((value) => value !== 0) : 0;
      if (first > 0) series.set(name, { steps: steps.slice(first), values: values.slice(first) });
    }
    const pace = throughput(this.#clock);
    if (pace.steps.length > 0) series.set("throughput", pace);
    const { steps, entry } = this.progress;
    const latest = Number(entry.agent.episodeReturn);
    const returns = series.get("episode_return");
    if (returns && Number.isFinite(latest) && steps > (returns.steps.at(-1) ?? 0)) {
      series.set("episode_return", joined(returns, { steps: [steps], values: [latest] }, steps));
    }
    return series;
  }
}
