"""Playing a greedy policy on a simulator in this process."""

import math
from collections.abc import Callable

import numpy as np

from rlserve.agent import Agent
from rlserve.codec import Codec
from rlserve.masks import MaskCodec
from rlserve.memory import Memory
from rlserve.records import Evaluation
from rlserve.reports import Reports, VectorEnv, take


def score(
    agent: Agent, envs: VectorEnv, episodes: int, seed: int, stop: Callable[[], bool]
) -> Evaluation | None:
    """None if told to `stop` first.

    Each environment plays a fixed share of the episodes. Taking the first to end would favour
    short ones.
    """
    observations, actions = Codec.of(agent.observation_space), Codec.of(agent.action_space)
    reports = Reports(envs, observations, actions, MaskCodec(agent.action_space))
    count = envs.num_envs
    owed = (episodes + np.arange(count)) // count
    totals = np.zeros(count)
    memories = np.zeros((count, agent.memory_size), np.float32)
    returns: list[float] = []
    steps = truncated = 0
    rows = reports.reset(seed)
    while not stop():
        columns = rows.columns
        lanes, ended = columns["lanes"], columns["terminated"] | columns["truncated"]
        counted = (owed[lanes] > 0) & ~columns["starts"]
        totals += np.bincount(lanes, columns["rewards"] * counted, count)
        steps += int(np.count_nonzero(counted))
        truncated += int(np.count_nonzero(counted & ended & ~columns["terminated"]))
        finished = lanes[counted & ended]
        returns += totals[finished].tolist()
        totals[finished] = 0
        owed[finished] -= 1
        if not owed.any():
            return _summarize(returns, steps, truncated)

        memories[lanes[ended]] = 0
        live = take(rows, ~ended)
        acting = live.columns["lanes"]
        chosen = []
        if not ended.all():
            memory = Memory(memories[acting])
            seen = observations.join(iter(live.leaves))
            batch = agent.act(seen, live.columns.get("masks"), memory=memory)
            memories[acting] = memory.state
            chosen = actions.split(batch, "actions", batched=True)
        rows = reports.step(acting, chosen)
    return None


def _summarize(returns: list[float], steps: int, truncated: int) -> Evaluation:
    episodes = len(returns)
    spread = float(np.std(returns, ddof=1)) if episodes > 1 else 0.0
    return Evaluation(
        episodes=episodes,
        mean_return=float(np.mean(returns)),
        standard_error=spread / math.sqrt(episodes),
        min_return=min(returns),
        max_return=max(returns),
        mean_length=steps / episodes,
        truncated_episodes=truncated,
        grade={},
    )
