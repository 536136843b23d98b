// Plays episodes of an agent's policy, each with the policy as it then stands.
/** @import {Picture, Shape} from "./messages.js" */
import { get } from "./api.js";
import { Card, Refresher } from "./card.js";
import { button, html, setText } from "./dom.js";
import { short } from "./format.js";
import { PictureView } from "./picture.js";

// A longer episode is played faster, so that the next is not long in coming.
const LONGEST_SECONDS = 20;

export class EpisodePanel {
  #card = new Card("Episode", "Of the greedy policy", "stage");
  #view = new PictureView();
  #slider = html("input", { type: "range", min: 0, max: 0, value: 0, "aria-label": "Step" });
  #toggle = button("Pause", () => this.#setPlaying(!this.#playing));
  #refresher = new Refresher(this.#card, () => this.#load());
  elements = [this.#card.element];

  #agent;
  #seed = 0;
  /** @type {{picture: Picture, earned: number}[]} */
  #frames = [];
  #framesPerSecond = 1;
  #playing = false;
  #animation = 0;
  /** Counts the episodes that have been played to their end. */
  #watched = 0;

  /** @param {string} agent */
  constructor(agent) {
    this.#agent = agent;
    const next = button("New", () => this.#refresher.now());
    next.ariaLabel = "New episode";
    this.#card.body.append(
      html("div", { class: "screen" }, this.#view.element),
      html("div", { class: "controls" }, this.#toggle, this.#slider, next),
    );
    this.#slider.addEventListener("input", () => {
      this.#setPlaying(false);
      this.#show(this.#slider.valueAsNumber);
    });
    this.#setPlaying(!matchMedia("(prefers-reduced-motion: reduce)").matches);
  }

  update() {
    this.#refresher.offer(String(this.#watched));
  }

  async #load() {
    const episode = await get("episode", { agent: this.#agent, seed: this.#seed++ });
    /** @type {Shape[]} */
    let shapes = [];
    this.#frames = episode.frames.map(({ keptShapes = 0, picture, earned = 0 }) => {
      shapes = shapes.slice(0, keptShapes).concat(picture.shapes ?? []);
      return { picture: { ...picture, shapes }, earned: Number(earned) };
    });
    const steps = this.#frames.length - 1;
    this.#framesPerSecond = Math.max(episode.framesPerSecond ?? 1, steps / LONGEST_SECONDS);
    this.#slider.max = String(steps);
    this.#card.say(episode.cutShort ? `only its first ${steps} steps are shown` : "");
    this.#show(0);
    this.#setPlaying(this.#playing);
  }

  /** @param {boolean} playing */
  #setPlaying(playing) {
    this.#playing = playing;
    setText(this.#toggle, playing ? "Pause" : "Play");
    cancelAnimationFrame(this.#animation);
    if (!playing || this.#frames.length === 0) return;
    const last = this.#frames.length - 1;
    const first = this.#slider.valueAsNumber === last ? 0 : this.#slider.valueAsNumber;
    const start = performance.now();
    const advance = () => {
      if (!this.#card.element.isConnected) return;
      const step = first + ((performance.now() - start) / 1000) * this.#framesPerSecond;
      this.#show(Math.min(Math.floor(step), last));
      // The last frame is held for a second.
      if (step > last + this.#framesPerSecond) this.#watched++;
      else this.#animation = requestAnimationFrame(advance);
    };
    advance();
  }

  /** @param {number} step */
  #show(step) {
    const frame = this.#frames[step];
    if (!frame) return;
    const caption = `step ${step} · return ${short(frame.earned)}`;
    this.#slider.valueAsNumber = step;
    this.#view.show(frame.picture, `The environment at ${caption}`);
    setText(this.#card.aside, caption);
  }
}
