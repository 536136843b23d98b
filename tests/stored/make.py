"""make.py FOLDER: writes a small state directory with the program that RLSERVE_BINARY names.

Run it once for each new format, and keep the result: later releases must go on reading it.
"""

import json
import os
import signal
import sys
from pathlib import Path

import numpy as np

from harness import Server

folder = Path(sys.argv[1])
server = Server(os.environ["RLSERVE_BINARY"], folder)
client = server.connect()
small = {"seed": 1, "hidden": [4]}
table = client.create_agent("table", "q-learning", "FrozenLake-v1", seed=1)
network = client.create_agent("network", "dqn", "FrozenLake-v1", warmup_steps=20, n_step=2, **small)
actor = client.create_agent("actor", "ppo", "FrozenLake-v1", **small)
agents = [table, network, actor]
for agent in agents:
    agent.train(100, eval_episodes=0, num_envs=2)
table.upload([0, 1], [2, 2], [0.0, 1.0], [1, 2], [False, True], upload_id="log")
table.set_values(3, [1, 2, 3, 4])
network.update([0, 4], [1, 1], [0.5, 1], [4, 8], lanes=[0, 0], writer_id="robot", sequence=7)
stream = network.interact()
stream.start(0)
stream.step(1, 0.25)

# From format 2 on, the last of that is left in the journals.
has_journal = any(folder.glob("agents/*/journal-*"))
expected = {}
for agent in agents:
    if not has_journal:
        agent.save()
    states = np.arange(16)
    beliefs = agent.state_values(states) if agent is actor else agent.values(states)
    expected[agent.name] = {"transitions": agent.info().transitions, "beliefs": beliefs.tolist()}
server.stop(signal.SIGKILL)
(folder / "expected.json").write_text(json.dumps(expected) + "\n")
for path in folder.glob("agents/*/lock"):
    path.unlink()
