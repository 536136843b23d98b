// What an agent is doing, as the list and the heading both tell it.
/** @import {Entry} from "./messages.js" */

const PACE_WINDOW_MS = 4000;

/** An entry of the list, followed from one poll to the next. */
export class Progress {
  /** @type {{time: number, steps: number}[]} */
  #sightings = [];

  /** @param {Entry} entry */
  constructor(entry) {
    this.entry = entry;
    this.name = entry.agent.name;
  }

  /** @param {Entry} entry */
  see(entry) {
    this.entry = entry;
    const time = performance.now();
    this.#sightings = this.#sightings.filter(
      (seen) => time - seen.time < PACE_WINDOW_MS && seen.steps <= this.steps,
    );
    this.#sightings.push({ time, steps: this.steps });
  }

  /** The clock of its history. */
  get steps() {
    const { transitions = 0, loggedSteps = 0 } = this.entry.agent;
    return Number(transitions) + Number(loggedSteps);
  }

  /** Steps a second, lately. */
  get pace() {
    const [first] = this.#sightings;
    const last = this.#sightings.at(-1);
    if (!last || last === first || !this.entry.loaded) return 0;
    return (1000 * (last.steps - first.steps)) / (last.time - first.time);
  }

  /** It differs whenever the agent does. */
  get stamp() {
    const { agent, run, loaded } = this.entry;
    const { policyVersion, bestReturn, statistics } = agent;
    return [this.steps, policyVersion, bestReturn, statistics?.elo, run?.state, loaded].join();
  }

  /** @returns {{word: string, tone: "live" | "good" | "bad" | "quiet"}} */
  get status() {
    const { agent, run, loaded } = this.entry;
    if (agent.failure) return { word: "Failed", tone: "bad" };
    if (run?.state === "RUN_STATE_TRAINING") return { word: "Training", tone: "live" };
    if (run?.state === "RUN_STATE_EVALUATING") return { word: "Evaluating", tone: "live" };
    if (agent.lanes && this.pace > 0) return { word: "Learning", tone: "live" };
    if (run?.state === "RUN_STATE_FAILED") return { word: "Failed", tone: "bad" };
    if (run?.solved) return { word: "Solved", tone: "good" };
    if (run) {
      return { word: run.state === "RUN_STATE_STOPPED" ? "Stopped" : "Finished", tone: "quiet" };
    }
    if (this.pace > 0) return { word: "Learning", tone: "live" };
    return { word: loaded ? "Idle" : "Saved", tone: "quiet" };
  }

  /** How much of its run's steps or time is spent, whichever is more. */
  get share() {
    const { steps = 0, maxSteps, seconds = 0, maxSeconds } = this.entry.run ?? {};
    return Math.max(
      Number(steps) / Number(maxSteps ?? Infinity),
      seconds / (maxSeconds ?? Infinity),
    );
  }
}
