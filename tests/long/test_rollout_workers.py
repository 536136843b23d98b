"""Learning from two workers alone, with default settings, and outwaiting one that has died."""

import pytest

from harness import eventually
from worker_process import Worker


@pytest.mark.parametrize(
    ("algorithm", "env", "steps", "mark"),
    [
        ("impala", "CartPole-v1", None, 475),
        ("dqn", "CartPole-v1", None, 475),
        ("rainbow", "CartPole-v1", None, 475),
        ("sac", "Pendulum-v1", 10_000, -200),
    ],
)
def test_two_workers_teach_it(binary, server, client, algorithm, env, steps, mark):
    passes = 0
    with Worker(binary, "a", server.address), Worker(binary, "a", server.address):
        for seed in range(10):
            agent = client.create_agent("a", algorithm, env=env, seed=seed)
            run = agent.train(steps, workers_only=True)
            statistics = agent.info().statistics
            refused = {name: n for name, n in statistics.items() if name.startswith("refused")}
            score = run.evaluation.mean_return
            print(algorithm, seed, run.steps, score, statistics["policy_lag"], refused)
            assert statistics["worker_transitions"] == run.steps
            passes += score >= mark
            agent.delete()
    assert passes >= 9


def test_the_lanes_of_a_dead_worker_are_cut(binary, server, client):
    agent = client.create_agent(
        "a", "dqn", env="MountainCar-v0", env_options={"max_episode_steps": 10**6}
    )
    agent.train(seconds=600, num_envs=3, workers_only=True, wait=False)
    with Worker(binary, "a", server.address):
        eventually(lambda: agent.info().lanes == 3)
    eventually(lambda: agent.info().lanes == 0)
