// Which agents are shown. It is kept in the address, so that a view can be shared and gone back to.
/** @import {Progress} from "./progress.js" */
import { LINE_COLORS } from "./colors.js";

export const MOST_SHOWN = LINE_COLORS.length;

/** @typedef {{agent: string | undefined, beside: string[] | undefined}} Choice */

/** @returns {Choice} What the address says. */
export function readChoice() {
  const parts = new URLSearchParams(location.hash.slice(1));
  const beside = parts.get("beside")?.split(",").filter(Boolean).slice(0, MOST_SHOWN);
  return { agent: parts.get("agent") || undefined, beside };
}

/** @param {Choice} choice */
export function addressOf({ agent = "", beside }) {
  const others = beside ? `&beside=${beside.map(encodeURIComponent).join()}` : "";
  return `#agent=${encodeURIComponent(agent)}${others}`;
}

/**
 * Those in training come first, and then those that are loaded.
 * @param {Progress[]} agents
 */
export function liveliestFirst(agents) {
  const rank = (/** @type {Progress} */ { status, entry }) =>
    Number(status.tone === "live") + Number(entry.loaded ?? false);
  return agents.toSorted((a, b) => rank(b) - rank(a));
}

/**
 * `agent`, and then those that are named or, by default, that share its environment.
 * @param {Progress} agent
 * @param {string[] | undefined} beside
 * @param {Progress[]} agents
 */
export function company(agent, beside, agents) {
  const { envId } = agent.entry.agent;
  const others = liveliestFirst(agents).filter((other) => {
    if (other === agent) return false;
    return beside?.includes(other.name) ?? (envId && other.entry.agent.envId === envId);
  });
  return [agent, ...others].slice(0, MOST_SHOWN);
}
