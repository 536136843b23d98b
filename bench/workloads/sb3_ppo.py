"""sb3_ppo.py STEPS SEED: Stable-Baselines3's PPO as in ppo-pendulum.json, on one thread.

It is spared what it does not need: the Monitor wrapper, Gymnasium's checker, unfused Adam, and
normalising observations and rewards.
"""

import json
import sys

import gymnasium
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv

ENVS, LANE_STEPS, BATCH = 4, 1024, 256

steps, seed = int(sys.argv[1]), int(sys.argv[2])
torch.set_num_threads(1)
model = PPO(
    "MlpPolicy",
    DummyVecEnv([lambda: gymnasium.make("Pendulum-v1", disable_env_checker=True)] * ENVS),
    learning_rate=1e-3,
    n_steps=LANE_STEPS,
    batch_size=BATCH,
    n_epochs=2,
    gamma=0.9,
    policy_kwargs={
        "net_arch": [64, 64],
        "activation_fn": torch.nn.ReLU,
        "optimizer_kwargs": {"fused": True},
    },
    seed=seed,
    device="cpu",
)
model.learn(steps)
print(json.dumps({"updates": model._n_updates * ENVS * LANE_STEPS // BATCH}))
