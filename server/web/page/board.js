// A game against a self-play agent. The server keeps nothing: each request lists the moves so far.
/** @import {PageBoard} from "./messages.js" */
import { get } from "./api.js";
import { Card, Refresher } from "./card.js";
import { ARROW_KEYS, button, html, menu, setText } from "./dom.js";
import { PictureView } from "./picture.js";

const STRENGTHS = [0, 50, 200, 800];

export class BoardPanel {
  #card = new Card("Play", "Against the latest weights", "stage board");
  #view = new PictureView();
  #targets = html("div", { class: "targets", role: "group", "aria-label": "Your moves" });
  #table = html("div", { class: "table", tabindex: -1 }, this.#view.element, this.#targets);
  #status = html("p", { class: "turn", role: "status" });
  /** The moves that are no place on the board, such as a pass. */
  #others = html("span", { class: "controls" });
  #undo = button("Undo", () => this.#takeBack());
  #refresher = new Refresher(this.#card, () => this.#advance());
  elements = [this.#card.element];

  #agent;
  #seat = 0;
  #simulations = STRENGTHS[2];
  /** @type {{action: number, own: boolean}[]} Replaced whenever it changes. */
  #moves = [];
  /** Where the last move was chosen, in the picture. */
  #spot = [0, 0];

  /** @param {string} agent */
  constructor(agent) {
    this.#agent = agent;
    const side = menu("You move", ["first", "second"], 0, (seat) => {
      this.#seat = seat;
      this.#setMoves([]);
    });
    const names = STRENGTHS.map((count) => (count ? `${count} simulations` : "none"));
    const strength = menu("Search", names, STRENGTHS.indexOf(this.#simulations), (index) => {
      this.#simulations = STRENGTHS[index];
      this.#refresher.now();
    });
    this.#card.aside.append(
      this.#undo,
      button("New game", () => this.#setMoves([])),
    );
    this.#card.body.append(
      html("div", { class: "screen" }, this.#table),
      html("div", { class: "controls" }, this.#status, this.#others),
      html("div", { class: "controls" }, side, strength),
    );
    this.#targets.addEventListener("keydown", (event) => this.#roam(event));
  }

  /** It changes only by the player's hand, but a request that failed is made again. */
  update() {
    this.#refresher.offer("game");
  }

  /** @param {{action: number, own: boolean}[]} moves */
  #setMoves(moves) {
    this.#moves = moves;
    // The focus would be lost with the button that has it.
    if (this.#targets.matches(":focus-within") || this.#others.matches(":focus-within")) {
      this.#table.focus({ preventScroll: true });
    }
    this.#targets.replaceChildren();
    this.#others.replaceChildren();
    this.#refresher.now();
  }

  #takeBack() {
    const own = this.#moves.findLastIndex((move) => move.own);
    if (own >= 0) this.#setMoves(this.#moves.slice(0, own));
  }

  /** Shows the position, and has the agent move for as long as it is to. */
  async #advance() {
    let opinion = "";
    for (;;) {
      const moves = this.#moves;
      const game = { agent: this.#agent, moves: moves.map((move) => move.action) };
      const board = await get("board", { ...game, seat: this.#seat });
      if (moves !== this.#moves) return;
      this.#show(board, opinion);
      if (board.mover === undefined || board.mover === this.#seat) return;
      const seed = Math.floor(Math.random() * 2 ** 32);
      const reply = await get("move", { ...game, simulations: this.#simulations, seed });
      if (moves !== this.#moves) return;
      opinion = ` and expects ${Math.round(50 + 50 * (reply.value ?? 0))}% of the point`;
      this.#moves = [...moves, { action: reply.action ?? 0, own: false }];
    }
  }

  /**
   * @param {PageBoard} board
   * @param {string} opinion
   */
  #show({ picture, mover, moves = [], payoff = 0, lastMove }, opinion) {
    let status = "It is thinking…";
    if (mover === undefined) {
      status = payoff > 0 ? "You won." : payoff < 0 ? "You lost." : "It is a draw.";
    } else if (mover === this.#seat) {
      const answered = this.#moves.at(-1)?.own === false;
      status = `Your move.${answered ? ` It played ${lastMove}${opinion}.` : ""}`;
    }
    setText(this.#status, status);
    this.#card.say("");
    this.#undo.ariaDisabled = String(!this.#moves.some((move) => move.own));
    this.#view.show(picture, `The board after ${this.#moves.length} moves`);
    this.#table.style.setProperty("--ratio", String(picture.width / picture.height));

    this.#targets.replaceChildren();
    this.#others.replaceChildren();
    for (const { action = 0, name } of moves) {
      const play = button(name, () => this.#setMoves([...this.#moves, { action, own: true }]));
      const target = picture.targets?.find((each) => (each.action ?? 0) === action);
      (target ? this.#targets : this.#others).append(play);
      if (!target) continue;
      const [left, top, right, bottom] = target.points.map(
        (length, i) => (100 * length) / (i % 2 ? picture.height : picture.width),
      );
      play.style.inset = `${top}% ${100 - right}% ${100 - bottom}% ${left}%`;
      play.tabIndex = -1;
      play.addEventListener("focus", () => (this.#spot = middleOf(play)));
    }
    const nearest = this.#nearest((right, down) => Math.hypot(right, down));
    if (nearest) nearest.tabIndex = 0;
    if (document.activeElement === this.#table) nearest?.focus({ preventScroll: true });
  }

  /**
   * The board is one stop for the tab key, and the arrow keys move within it.
   * @param {KeyboardEvent} event
   */
  #roam(event) {
    const way = ARROW_KEYS[event.key];
    if (!way || !(event.target instanceof HTMLElement)) return;
    event.preventDefault();
    const next = this.#nearest((right, down) => {
      const ahead = right * way[0] + down * way[1];
      return ahead > 2 ? ahead + 4 * Math.abs(right * way[1] + down * way[0]) : Infinity;
    });
    if (!next) return;
    event.target.tabIndex = -1;
    next.tabIndex = 0;
    next.focus();
  }

  /** @param {(right: number, down: number) => number} distance From the last spot. */
  #nearest(distance) {
    const buttons = [...this.#targets.querySelectorAll("button")];
    const distances = buttons
      .map(middleOf)
      .map(([x, y]) => distance(x - this.#spot[0], y - this.#spot[1]));
    const least = Math.min(...distances);
    return least < Infinity ? buttons[distances.indexOf(least)] : undefined;
  }
}

/** @param {HTMLElement} element */
function middleOf({ offsetLeft, offsetTop, offsetWidth, offsetHeight }) {
  return [offsetLeft + offsetWidth / 2, offsetTop + offsetHeight / 2];
}
