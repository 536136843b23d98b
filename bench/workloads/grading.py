"""grading.py SEED: the share of a default run that grading takes, on each finite environment."""

import json
import sys

from gymnasium.spaces import Box

import rlserve

shares = {}
with rlserve.local() as client:
    for env in client.list_envs():
        if isinstance(env.action_space, Box):
            continue
        agent = client.create_agent(None, "q-learning", env.id, seed=int(sys.argv[1]))
        if agent.train(1, eval_episodes=0).grade:
            run = agent.train(eval_episodes=0)
            shares[env.id] = run.grading_seconds / run.seconds
print(json.dumps(shares))
