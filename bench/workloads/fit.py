"""fit.py agent|echo ADDRESS ENVS ROUNDS SEED: steps Gymnasium's CartPoles in this process.

With `agent`, a hosted DQN learns from them. With `echo`, they take random actions, and an empty
round trip follows each step.
"""

import itertools
import json
import sys
from typing import Any

import gymnasium
from round_trips import SETTINGS, empty_stream, seconds_of

import rlserve

side, address = sys.argv[1:3]
size, rounds, seed = map(int, sys.argv[3:])
env: Any = gymnasium.make("CartPole-v1", disable_env_checker=True)
if size > 1:
    env = gymnasium.make_vec("CartPole-v1", size, "sync", disable_env_checker=True)

if side == "agent":
    with rlserve.connect(address) as client:
        agent = client.create_agent("bench", "dqn", "CartPole-v1", **{**SETTINGS, "seed": seed})
        step, rounds_made = env.step, itertools.count()
        # A round in which an environment only resets gives fewer transitions.
        env.step = lambda actions: (next(rounds_made), step(actions))[1]
        seconds = agent.fit(env, size * rounds, seed=seed).seconds
        result = {"seconds": seconds, "rounds": next(rounds_made), "updates": agent.info().updates}
else:
    env.reset(seed=seed)
    env.action_space.seed(seed)
    drawn = [env.action_space.sample() for _ in range(1000)]
    actions = itertools.cycle(map(int, drawn) if size == 1 else drawn)  # As an agent gives them.
    with empty_stream(address) as round_trip:

        def one_round() -> None:
            _, _, terminated, truncated, _ = env.step(next(actions))
            if size == 1 and (terminated or truncated):
                env.reset()
            round_trip()

        result = {"seconds": seconds_of(one_round, rounds), "rounds": rounds}
print(json.dumps(result))
