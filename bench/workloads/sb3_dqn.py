"""sb3_dqn.py small|zoo STEPS SEED: Stable-Baselines3's DQN on CartPole, on one thread.

It is spared what it does not need: the Monitor wrapper, Gymnasium's checker, and unfused Adam.
"""

import json
import sys
from typing import Any

import gymnasium
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.vec_env import DummyVecEnv

# The RL Zoo's, from hyperparams/dqn.yml in DLR-RM/rl-baselines3-zoo.
ZOO: dict[str, Any] = {
    "learning_rate": 2.3e-3,
    "batch_size": 64,
    "buffer_size": 100_000,
    "learning_starts": 1000,
    "target_update_interval": 10,
    "train_freq": 256,
    "gradient_steps": 128,
    "exploration_fraction": 0.16,
    "exploration_final_eps": 0.04,
}

is_zoo, steps, seed = sys.argv[1] == "zoo", int(sys.argv[2]), int(sys.argv[3])
torch.set_num_threads(1)
model = DQN(
    "MlpPolicy",
    DummyVecEnv([lambda: gymnasium.make("CartPole-v1", disable_env_checker=True)]),
    policy_kwargs={
        "net_arch": [256, 256] if is_zoo else [64, 64],
        "optimizer_kwargs": {"fused": True},
    },
    seed=seed,
    device="cpu",
    **(ZOO if is_zoo else {}),
)
model.learn(steps)
print(json.dumps({"updates": model._n_updates}))
