// Steps a hosted environment, and then trains a hosted learner on a simulator of its own.
//
//   npm ci && npm run build && npm start 127.0.0.1:50051
//
// RLSERVE_TOKEN gives a token, and RLSERVE_CA the authority to trust for TLS.
import { readFileSync } from "node:fs";
import { PassThrough } from "node:stream";
import { create } from "@bufbuild/protobuf";
import { ConnectError, createClient, type Interceptor } from "@connectrpc/connect";
import { createGrpcTransport } from "@connectrpc/connect-node";
import { AgentService, InteractRequestSchema } from "./gen/rlserve/v1/agent_service_pb.js";
import { EnvService } from "./gen/rlserve/v1/env_service_pb.js";

const SHELF = 5;
const SHOPS = 32;
const DAYS = 1000;

const address = process.argv[2] ?? "127.0.0.1:50051";
const { RLSERVE_TOKEN: token, RLSERVE_CA: ca } = process.env;
const authorize: Interceptor = (next) => (request) => {
  if (token) request.header.set("authorization", `Bearer ${token}`);
  return next(request);
};
const transport = createGrpcTransport({
  baseUrl: `${ca ? "https" : "http"}://${address}`,
  nodeOptions: ca ? { ca: readFileSync(ca) } : {},
  interceptors: [authorize],
  defaultTimeoutMs: 300_000,
});
const envs = createClient(EnvService, transport);
const agents = createClient(AgentService, transport);

/** Plays a day: a shop orders up to 3 items, and then up to 3 customers come. */
function trade(stock: number, order: number) {
  const offered = Math.min(stock + order, SHELF);
  const sold = Math.min(offered, Math.floor(Math.random() * 4));
  return { left: offered - sold, profit: 5 * sold - 2 * order - 0.5 * (offered - sold) };
}

/** Plays an episode of CartPole, pushing the cart to where the pole is falling. */
async function balance() {
  const { handle } = await envs.createEnv({ env: { id: "CartPole-v1" } });
  let { observations } = await envs.reset({ handle, seed: 42n });
  let total = 0;
  for (let over = false; !over;) {
    const [, , angle, spin] = observations!.leaves[0].values;
    const step = await envs.step({ handle, actions: [{ values: [angle + spin > 0 ? 1 : 0] }] });
    observations = step.observations;
    total += step.rewards!.values[0];
    over = step.terminated!.values[0] === 1 || step.truncated!.values[0] === 1;
  }
  await envs.closeEnv({ handle });
  console.log(`CartPole's return: ${total}`);
}

/**
 * Runs many shops side by side. Each request says what happened in all of them, and its response
 * holds their next orders.
 */
async function train(agent: string) {
  let stocks: number[] = Array(SHOPS).fill(0);
  const requests = new PassThrough({ objectMode: true });
  requests.write(
    create(InteractRequestSchema, {
      open: { agent, laneCount: SHOPS },
      starts: { values: Array(SHOPS).fill(1) },
      observations: [{ values: stocks }],
    }),
  );
  let day = 0;
  for await (const { actions, error } of agents.interact(requests)) {
    if (error) throw new ConnectError(error.message, error.code);
    if (++day === DAYS) {
      requests.end();
      continue;
    }
    const outcomes = actions[0].values.map((order, i) => trade(stocks[i], order));
    stocks = outcomes.map(({ left }) => left);
    requests.write(
      create(InteractRequestSchema, {
        observations: [{ values: stocks }],
        rewards: { values: outcomes.map(({ profit }) => profit) },
      }),
    );
  }
}

/** Has a new agent learn what to order, and checks the result. */
async function restock() {
  // With no name, the server picks one.
  const created = await agents.createAgent({
    algorithm: "q-learning",
    observationSpace: { kind: { case: "discrete", value: { n: BigInt(SHELF + 1) } } },
    actionSpace: { kind: { case: "discrete", value: { n: 4n } } },
    settings: { discount: 0.9 },
  });
  const agent = created.agent!.name;
  await train(agent);
  const observations = [{ values: [0, 1, 2, 3, 4, 5] }];
  const orders = (await agents.act({ agent, observations, greedy: true })).actions[0].values;
  let mean = 0;
  for (let day = 0, stock = 0; day < 100_000; day++) {
    const { left, profit } = trade(stock, orders[stock]);
    stock = left;
    mean += profit / 100_000;
  }
  console.log(`${agent} earns ${mean.toFixed(2)} a day`);
  if (mean < 3) {
    throw new Error("the agent has not learned: no fixed order earns 3, but a good policy does");
  }
}

await balance();
await restock();
