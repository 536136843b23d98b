"""sb3_sac.py STEPS SEED: Stable-Baselines3's SAC as in sac-pendulum.json, on one thread.

It is spared what it does not need: the Monitor wrapper, Gymnasium's checker, and unfused Adam.
"""

import json
import sys

import gymnasium
import torch
from stable_baselines3 import SAC
from stable_baselines3.common.vec_env import DummyVecEnv

steps, seed = int(sys.argv[1]), int(sys.argv[2])
torch.set_num_threads(1)
model = SAC(
    "MlpPolicy",
    DummyVecEnv([lambda: gymnasium.make("Pendulum-v1", disable_env_checker=True)]),
    learning_rate=1e-3,
    buffer_size=steps,
    learning_starts=100,
    batch_size=100,
    ent_coef="auto_0.5",
    policy_kwargs={"net_arch": [64, 64], "optimizer_kwargs": {"fused": True}},
    seed=seed,
    device="cpu",
)
model.learn(steps)
print(json.dumps({"updates": model._n_updates}))
