"""cartpoles.py rlserve|gymnasium SIZE STEPS: steps a vector of CartPoles with random actions."""

import json
import sys
import time
from typing import Any

import gymnasium
import numpy as np


def step(envs: gymnasium.vector.VectorEnv[Any, Any, Any], steps: int) -> None:
    actions = np.random.default_rng(0).integers(2, size=(64, envs.num_envs))
    envs.reset(seed=0)
    start = time.perf_counter()
    for i in range(steps):
        envs.step(actions[i % len(actions)])
    print(json.dumps({"seconds": time.perf_counter() - start}))


size, steps = int(sys.argv[2]), int(sys.argv[3])
if sys.argv[1] == "rlserve":
    import rlserve

    with rlserve.local() as client:
        step(client.make_vec("CartPole-v1", size), steps)
else:
    step(gymnasium.make_vec("CartPole-v1", size, "sync", disable_env_checker=True), steps)
