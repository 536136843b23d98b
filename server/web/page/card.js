// The frame around each part of the page, and keeping its content fresh.
import { asRefusal } from "./api.js";
import { html, setText } from "./dom.js";
import { capitalized } from "./format.js";

export class Card {
  #note = html("p", { class: "note", role: "status" });
  aside = html("div", { class: "aside" });
  body = html("div", { class: "body" });

  /**
   * @param {string} title
   * @param {string} hint
   * @param {string} kind A class for the style sheet.
   */
  constructor(title, hint, kind) {
    const titles = html("div", {}, html("h2", {}, title), html("p", { class: "hint" }, hint));
    const header = html("header", {}, titles, this.aside);
    const attributes = { class: `card ${kind}`, "aria-label": title };
    this.element = html("section", attributes, header, this.body, this.#note);
  }

  /** @param {string} text Empty takes it away. */
  say(text) {
    setText(this.#note, text && `${capitalized(text)}.`);
  }
}

const LEAST_REST_MS = 1500;
const RESTS_PER_LOAD = 8;

/** Loads something again when its agent has changed: one request at a time, and seldom if slow. */
export class Refresher {
  #card;
  #load;
  #busy = false;
  #asked = false;
  #restUntil = 0;
  #shown = "";
  #latest = "";

  /**
   * @param {Card} card It shows any refusal.
   * @param {() => Promise<void>} load
   */
  constructor(card, load) {
    this.#card = card;
    this.#load = load;
  }

  /** @param {string} stamp It differs whenever the agent does. */
  offer(stamp) {
    this.#latest = stamp;
    if (stamp !== this.#shown && !this.#busy && performance.now() >= this.#restUntil) this.now();
  }

  /** Loads at once, or as soon as the request under way has ended. */
  async now() {
    this.#asked = true;
    while (this.#asked && !this.#busy) {
      this.#asked = false;
      this.#busy = true;
      this.#shown = this.#latest;
      const start = performance.now();
      try {
        await this.#load();
      } catch (error) {
        const refusal = asRefusal(error);
        this.#card.say(refusal.message);
        if (refusal.passing) this.#shown = "";
      } finally {
        const end = performance.now();
        this.#restUntil = end + Math.max(LEAST_REST_MS, RESTS_PER_LOAD * (end - start));
        this.#busy = false;
      }
    }
  }
}
