"""baselines.py SB3|SBX RECIPE STEPS SEED THREADS: trains with Stable-Baselines3 or with SBX.

A recipe is the namesake of a file in configs/. Both libraries are spared the Monitor wrapper,
Gymnasium's checker, and normalising observations and rewards. SB3 gets fused Adam. SBX keeps what
JAX has compiled from one run to the next, and does not hand each call to another thread.
"""

import json
import os
import sys
import time
from typing import Any, NamedTuple

import gymnasium
import torch
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv

EVALUATION_EPISODES = 100


class Recipe(NamedTuple):
    algorithm: str
    env: str
    hidden: list[int]
    settings: dict[str, Any]
    envs: int = 1


RECIPES = {
    # SB3's defaults, of which SBX differs in this one.
    "dqn-small": Recipe("DQN", "CartPole-v1", [64, 64], {"target_update_interval": 10_000}),
    # From hyperparams/dqn.yml in DLR-RM/rl-baselines3-zoo.
    "dqn-zoo": Recipe(
        "DQN",
        "CartPole-v1",
        [256, 256],
        {
            "learning_rate": 2.3e-3,
            "batch_size": 64,
            "buffer_size": 100_000,
            "learning_starts": 1000,
            "target_update_interval": 10,
            "train_freq": 256,
            "gradient_steps": 128,
            "exploration_fraction": 0.16,
            "exploration_final_eps": 0.04,
        },
    ),
    "ppo-pendulum": Recipe(
        "PPO",
        "Pendulum-v1",
        [64, 64],
        {"learning_rate": 1e-3, "n_steps": 1024, "batch_size": 256, "n_epochs": 2, "gamma": 0.9},
        envs=4,
    ),
    "sac-pendulum": Recipe(
        "SAC",
        "Pendulum-v1",
        [64, 64],
        {"learning_rate": 1e-3, "buffer_size": 10_000, "batch_size": 100, "ent_coef": "auto_0.5"},
    ),
}


def make_envs(name: str, count: int) -> Any:
    return DummyVecEnv([lambda: gymnasium.make(name, disable_env_checker=True)] * count)


def load_sb3(threads: int) -> tuple[Any, dict[str, Any]]:
    """The library, and its own arguments for a policy."""
    import stable_baselines3

    torch.set_num_threads(threads)
    return stable_baselines3, {"activation_fn": torch.nn.ReLU, "optimizer_kwargs": {"fused": True}}


def load_sbx(threads: int) -> tuple[Any, dict[str, Any]]:
    # XLA starts a thread for each core that it may use.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-threads:])
    os.environ.update(
        JAX_PLATFORMS="cpu",
        JAX_CPU_ENABLE_ASYNC_DISPATCH="false",
        JAX_COMPILATION_CACHE_DIR=f"{sys.prefix}/jax",
        JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS="0",
    )
    import jax
    import sbx

    return sbx, {"activation_fn": jax.nn.relu}


def make_model(library: str, recipe: Recipe, seed: int, threads: int) -> Any:
    module, policy = {"SB3": load_sb3, "SBX": load_sbx}[library](threads)
    return getattr(module, recipe.algorithm)(
        "MlpPolicy",
        make_envs(recipe.env, recipe.envs),
        policy_kwargs={"net_arch": recipe.hidden, **policy},
        seed=seed,
        device="cpu",
        **recipe.settings,
    )


def evaluate(model: Any, env: str) -> float:
    envs = make_envs(env, EVALUATION_EPISODES)
    return float(evaluate_policy(model, envs, EVALUATION_EPISODES, warn=False)[0])


def main() -> None:
    library, recipe = sys.argv[1], RECIPES[sys.argv[2]]
    steps, seed, threads = map(int, sys.argv[3:])
    model = make_model(library, recipe, seed, threads).learn(steps)
    updates = model._n_updates
    if recipe.algorithm == "PPO":  # It counts epochs.
        updates *= model.n_envs * model.n_steps // model.batch_size
    start = time.perf_counter()
    score = evaluate(model, recipe.env)
    evaluating = time.perf_counter() - start
    print(json.dumps({"updates": updates, "return": score, "evaluating": evaluating}), flush=True)
    os._exit(0)  # Unloading the libraries is no part of training.


if __name__ == "__main__":
    main()
