"""grading.py SEED [ENV...]: grading's share of a default run, on these or all finite ones."""

import json
import sys

from gymnasium.spaces import Box

import rlserve

shares = {}
with rlserve.local() as client:
    for env in client.list_envs():
        if isinstance(env.action_space, Box) or env.id not in (sys.argv[2:] or [env.id]):
            continue
        agent = client.create_agent(None, "q-learning", env.id, seed=int(sys.argv[1]))
        if agent.train(1, eval_episodes=0).grade:
            run = agent.train(eval_episodes=0)
            shares[env.id] = run.grading_seconds / run.seconds
print(json.dumps(shares))
