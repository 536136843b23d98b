"""Default impala, hosted and behind actors whose policies are 20 updates old."""

import collections
import statistics

import gymnasium
import numpy as np
import pytest

LAG = 20
LANES = 16
STEPS = 150_000


@pytest.mark.parametrize(
    ("env", "steps", "episodes", "score"),
    [
        ("CartPole-v1", 100_000, 100, 500),
        ("Acrobot-v1", 300_000, 1000, -90),
        ("Pendulum-v1", 300_000, 1000, -200),
    ],
)
def test_the_median_of_ten_seeds_reaches_the_score(cli, env, steps, episodes, score):
    flags = ["--steps", steps, "--eval-episodes", episodes, "--threads", 1]
    returns = [
        cli.json("train", "impala", env, *flags, "--seed", seed)["eval_return"]
        for seed in range(10)
    ]
    print(env, [round(value, 1) for value in returns])
    assert statistics.median(returns) >= score, returns


def return_behind_old_actors(client, seed):
    """Of the last policy. The actor is a twin that gets each rollout `LAG` updates late."""
    learner, actor = (client.create_agent(None, "impala", "CartPole-v1", seed=seed) for _ in "ab")
    rollout_steps = int(learner.info().settings["rollout_steps"])
    envs = gymnasium.make_vec(
        "CartPole-v1", LANES, "sync", vector_kwargs={"autoreset_mode": "SameStep"}
    )
    observations, _ = envs.reset(seed=1000 * seed)
    probe, owed = observations[0], collections.deque()
    for _ in range(STEPS // rollout_steps):
        steps = []
        for _ in range(rollout_steps // LANES):
            decision = actor.decide(observations)
            following, rewards, terminated, truncated, infos = envs.step(decision.action)
            ends = following.copy()
            for lane in np.flatnonzero(terminated | truncated):
                ends[lane] = infos["final_obs"][lane]
            row = observations, decision.action, rewards, ends, terminated, truncated
            steps.append((*row, decision.probability, np.arange(LANES)))
            observations = following
        *rows, chances, lanes = map(np.concatenate, zip(*steps, strict=True))
        extras = {"behavior_probabilities": chances, "lanes": lanes}
        learner.update(*rows, **extras)
        owed.append((rows, extras, learner.probabilities(probe)))
        if len(owed) > LAG:
            rows, extras, then = owed.popleft()
            actor.update(*rows, **extras)
            assert (actor.probabilities(probe) == then).all()
    assert learner.info().updates == actor.info().updates + LAG
    return learner.evaluate(100, seed=seed).mean_return


def test_nine_of_ten_seeds_solve_cart_pole_behind_old_actors(client):
    returns = [return_behind_old_actors(client, seed) for seed in range(10)]
    print(returns)
    assert sum(value >= 475 for value in returns) >= 9, returns
