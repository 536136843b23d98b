"""Stable-Baselines3, which knows nothing of rlserve, on hosted environments."""

import gymnasium
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

torch.set_num_threads(1)


def test_an_unchanged_ppo_script_learns_on_a_remote_env(client):
    env = client.make("CartPole-v1")
    check_env(env)
    model = PPO("MlpPolicy", env, seed=0).learn(total_timesteps=30_000)

    # Judged on Gymnasium's own CartPole, where random play gets about 22.
    judge = Monitor(gymnasium.make("CartPole-v1"))
    judge.reset(seed=1)
    mean_return, _ = evaluate_policy(model, judge, n_eval_episodes=20)
    assert mean_return >= 300


def test_remote_envs_make_a_stable_baselines_vector(server, client):
    envs = make_vec_env(lambda: client.make("Pendulum-v1"), n_envs=4, seed=0)
    PPO("MlpPolicy", envs, n_steps=256, n_epochs=1, seed=0).learn(total_timesteps=1024)
    assert server.metric("rlserve_env_steps_total", env="Pendulum-v1") == 1024
