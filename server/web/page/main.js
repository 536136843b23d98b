// Polls the server once a second while the page can be seen, and hands out what it learns.
/** @import {Shown} from "./curves.js" */
/** @import {Refusal} from "./api.js" */
import { AgentView } from "./agent.js";
import { asRefusal, get } from "./api.js";
import { company, liveliestFirst, readChoice } from "./choice.js";
import { LINE_COLORS } from "./colors.js";
import { arrange, byId, setText } from "./dom.js";
import { History } from "./history.js";
import { Progress } from "./progress.js";
import { Roster } from "./roster.js";

const POLL_MS = 1000;
// After so long without a poll, an agent may have been replaced unseen.
const STALE_MS = 15_000;

const roster = new Roster();
/** @type {Map<string, Progress>} */
let agents = new Map();
/** @type {Shown[]} The first is the agent whose page it is. */
let shown = [];
/** @type {AgentView | undefined} */
let view;
let polledAt = 0;

/**
 * Those that were shown already keep their colours and, if they are fresh, their histories.
 * @param {Progress[]} wanted
 */
function cast(wanted) {
  const fresh = Date.now() - polledAt < STALE_MS;
  const kept = wanted.map((each) => shown.find(({ history }) => history.progress === each));
  const free = LINE_COLORS.filter((color) => !kept.some((each) => each?.color === color));
  return wanted.map((progress, i) => ({
    history: (fresh && kept[i]?.history) || new History(progress),
    color: kept[i]?.color ?? free.splice(0, 1)[0],
  }));
}

async function poll() {
  const choice = readChoice();
  let name = choice.agent ?? view?.name;
  const chosen = [name ?? "", ...(choice.beside ?? [])];
  const { entries = [], omitted = 0 } = await get("agents", { chosen, find: roster.find.value });
  agents = new Map(
    entries.map((entry) => {
      const progress = agents.get(entry.agent.name) ?? new Progress(entry);
      progress.see(entry);
      return [progress.name, progress];
    }),
  );
  const listed = [...agents.values()];
  if (!choice.agent && !agents.has(name ?? "")) name = liveliestFirst(listed).at(0)?.name;
  const own = agents.get(name ?? "");
  shown = cast(own ? company(own, choice.beside, listed) : []);
  // One at a time, so that a viewer takes one of the server's places.
  for (const { history } of shown) await history.refresh();
  polledAt = Date.now();

  roster.show(listed, omitted, shown);
  byId("welcome", HTMLElement).hidden = name !== undefined || roster.find.value !== "";
  byId("missing", HTMLElement).hidden = name === undefined || own !== undefined;
  setText(byId("missing-name", HTMLElement), name ?? "");
  document.title = own ? `${own.name} · rlserve` : "rlserve";
  if (!own || !view?.serves(own)) view = own && new AgentView(own);
  arrange(byId("agent", HTMLElement), view ? [view.element] : []);
  view?.show(shown);
}

/** @param {Refusal} [refusal] */
function showConnection(refusal) {
  const connection = byId("connection", HTMLElement);
  setText(connection, refusal ? "Disconnected" : "Live");
  connection.className = `status ${refusal ? "bad" : "good"}`;
  const outage = byId("outage", HTMLElement);
  outage.hidden = !refusal;
  if (!refusal) return;
  const advice =
    refusal.status === 401
      ? "Reload the page, and give a token as the password."
      : "This is what it last said, and the page keeps trying. " +
        "The server inside “rlserve train” ends with its run; " +
        "“rlserve serve” shows it again.";
  setText(outage, `Out of touch: ${refusal.message}. ${advice}`);
}

let hurried = false;
let wake = () => {};

function hurry() {
  hurried = true;
  wake();
}

addEventListener("hashchange", hurry);
document.addEventListener("visibilitychange", hurry);
roster.find.addEventListener("input", hurry);

for (let refused = false; ;) {
  hurried = false;
  try {
    // Each request with a token that has been withdrawn would ask for another.
    if (!document.hidden && !refused) await poll().then(() => showConnection());
  } catch (error) {
    const refusal = asRefusal(error);
    refused = refusal.status === 401;
    if (refusal.status !== 429) showConnection(refusal);
  }
  if (hurried) continue;
  await new Promise((resolve) => {
    wake = () => resolve(undefined);
    setTimeout(wake, POLL_MS);
  });
}
