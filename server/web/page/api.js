// Asks the server.
/** @import {Routes} from "./messages.js" */

const PATIENCE_MS = 30_000;

/** The server gave no answer, or said no. */
export class Refusal extends Error {
  /**
   * @param {number} status 0 if there was no answer.
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }

  /** Whether the same request may work later. */
  get passing() {
    return [0, 429, 502, 503, 504].includes(this.status);
  }
}

/**
 * @template {keyof Routes} Route
 * @param {Route} route
 * @param {Record<string, string | number | boolean | (string | number)[]>} parameters
 * @returns {Promise<Routes[Route]>}
 */
export async function get(route, parameters) {
  // It keeps a proxy's prefix, and drops any password in the page's address, which fetch refuses.
  const url = new URL(`api/${route}`, location.origin + location.pathname);
  for (const [name, value] of Object.entries(parameters)) url.searchParams.set(name, String(value));
  let response;
  let text;
  try {
    response = await fetch(url, { signal: AbortSignal.timeout(PATIENCE_MS) });
    if (response.ok) return await response.json();
    text = await response.text();
  } catch {
    throw new Refusal(0, "the server does not answer");
  }
  // A proxy's own errors are whole pages.
  const plain = response.headers.get("Content-Type")?.startsWith("text/plain");
  throw new Refusal(
    response.status,
    plain ? text.trim() : `the answer was HTTP ${response.status}`,
  );
}

/**
 * Anything but a refusal is a fault of the page's, and is thrown on.
 * @param {unknown} error
 */
export function asRefusal(error) {
  if (error instanceof Refusal) return error;
  throw error;
}
