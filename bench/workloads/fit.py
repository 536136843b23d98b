"""fit.py CONFIG STEPS SEED: a hosted DQN learns from Gymnasium's CartPole in this process."""

import json
import sys
from pathlib import Path

import gymnasium

import rlserve

settings = json.loads(Path(sys.argv[1]).read_text())
steps, seed = int(sys.argv[2]), int(sys.argv[3])
env = gymnasium.make("CartPole-v1", disable_env_checker=True)
with rlserve.local(threads=1) as client:
    agent = client.create_agent(
        "bench", "dqn", env.observation_space, env.action_space, **{**settings, "seed": seed}
    )
    agent.fit(env, steps, seed=seed)
    print(json.dumps({"updates": agent.info().updates}))
