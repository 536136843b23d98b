"""Steps batches of environments with random actions, and gives the seconds for one env's step.

vector_envs.py rlserve|envpool SECONDS SIZE ID...: each of those environments.
vector_envs.py numpy SECONDS SIZE...: Gymnasium's vectorised CartPole, at each of those sizes.
"""

import itertools
import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

# EnvPool has earlier versions of these, whose default rules are the same.
ENVPOOL_IDS = {"Taxi-v4": "Taxi-v3", "CliffWalking-v1": "CliffWalking-v0"}


def time_steps(step: Callable[[Any], object], space: Any, size: int, seconds: float) -> float:
    """`space` is that of one environment's action."""
    batches = gymnasium.vector.utils.batch_space(space, size)
    batches.seed(0)
    # EnvPool would convert a wider integer.
    dtype = np.int32 if isinstance(space, gymnasium.spaces.Discrete) else np.float32
    actions = itertools.cycle([batches.sample().astype(dtype) for _ in range(61)])
    for _ in range(30):
        step(next(actions))
    start, steps = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < seconds:
        step(next(actions))
        steps += size
    return elapsed / steps


def time_vector(envs: Any, seconds: float) -> float:
    envs.reset(seed=0)
    return time_steps(envs.step, envs.single_action_space, envs.num_envs, seconds)


def time_pool(env_id: str, size: int, seconds: float, threads: int, batch: int) -> float:
    """With a `batch` below `size`, the pool steps the rest while the caller has those."""
    import envpool

    name = ENVPOOL_IDS.get(env_id, env_id)
    pool = envpool.make_gymnasium(name, num_envs=size, num_threads=threads, batch_size=batch)
    pool.async_reset()
    return time_steps(
        lambda actions: pool.send(actions, pool.recv()[-1]["env_id"]),
        pool.action_space,
        batch,
        seconds,
    )


def time_best_pool(env_id: str, size: int, seconds: float) -> tuple[float, str]:
    settings = itertools.product({1, len(os.sched_getaffinity(0))}, (size, size // 2))
    threads, batch = min(settings, key=lambda each: time_pool(env_id, size, seconds / 4, *each))
    note = f"num_threads={threads}, batch_size={batch}"
    return time_pool(env_id, size, seconds, threads, batch), note


def main(side: str, seconds: float, words: list[str]) -> dict[str, tuple[float, str]]:
    if side == "numpy":
        batches = (gymnasium.make_vec("CartPole-v1", int(n), "vector_entry_point") for n in words)
        return {str(envs.num_envs): (time_vector(envs, seconds), "") for envs in batches}
    size, ids = int(words[0]), words[1:]
    if side == "envpool":
        return {name: time_best_pool(name, size, seconds) for name in ids}

    import rlserve

    with rlserve.local() as client:
        return {name: (time_vector(client.make_vec(name, size), seconds), "") for name in ids}


print(json.dumps(main(sys.argv[1], float(sys.argv[2]), sys.argv[3:])))
