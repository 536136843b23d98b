"""The textbook's methods with their defaults, over ten seeds."""

import numpy as np
import pytest

SEEDS = range(10)


@pytest.mark.parametrize(("env", "score"), [("CliffWalking-v1", -13), ("Taxi-v4", 7.9)])
def test_q_learning_finds_the_best_route(cli, env, score):
    runs = [cli.json("train", "q-learning", env, "--seed", seed) for seed in SEEDS]
    returns = [round(run["grade"]["exact_return"], 6) for run in runs]
    print(env, returns)
    assert sum(value >= score for value in returns) >= 9, returns


@pytest.mark.parametrize(
    ("algorithm", "env", "episodes", "score"),
    [
        ("actor-critic", "CartPole-v1", 100, 475),
        ("sarsa", "MountainCar-v0", 1000, -115),
    ],
)
def test_tile_coding_solves_classic_control(cli, algorithm, env, episodes, score):
    flags = ["--eval-episodes", episodes]
    runs = [cli.json("train", algorithm, env, *flags, "--seed", seed) for seed in SEEDS]
    print(env, [(run["steps"], round(run["eval_return"], 1)) for run in runs])
    assert sum(run["eval_return"] >= score and run["steps"] <= 500_000 for run in runs) >= 9, runs


def test_policy_gradients_do_not_lock_into_endless_episodes(client):
    for seed in SEEDS:
        cliff = client.create_agent(None, "actor-critic", "CliffWalking-v1", seed=seed)
        assert cliff.train(400_000, eval_episodes=0).grade["exact_return"] >= -17
        corridor = client.create_agent(None, "reinforce", "ShortCorridor-v0", seed=seed)
        assert corridor.train(100_000, eval_episodes=0).grade["exploring_return"] > -14


class RandomMdp:
    """20 states, 4 actions and 3 successors each, solved here without the server's planners."""

    DISCOUNT = 0.9

    def __init__(self, seed):
        random = np.random.default_rng(seed)
        self.moves = np.zeros((20, 4, 20))
        for choice in np.ndindex(20, 4):
            successors = random.choice(20, 3, replace=False)
            self.moves[choice][successors] = random.dirichlet(np.ones(3))
        # Rewards that are all positive make untried actions look bad.
        self.rewards = (random.uniform if seed % 2 else random.normal)(size=self.moves.shape)
        self.mean_rewards = (self.moves * self.rewards).sum(axis=2)

    def write(self, path):
        rows = [
            ",".join(map(str, (*outcome, self.moves[outcome], self.rewards[outcome])))
            for outcome in zip(*self.moves.nonzero(), strict=True)
        ]
        path.write_text("\n".join(["state,action,next_state,probability,reward", *rows]))
        return path

    def value(self, policy):
        chain = np.einsum("sa,san->sn", policy, self.moves)
        rewards = (policy * self.mean_rewards).sum(axis=1)
        return np.linalg.solve(np.eye(20) - self.DISCOUNT * chain, rewards).mean()

    def share_closed(self, policy):
        """How far a policy is from random play to the best, with every start equally likely."""
        best = np.zeros(20)
        for _ in range(300):
            best = (self.mean_rewards + self.DISCOUNT * self.moves @ best).max(axis=1)
        uniform = self.value(np.full((20, 4), 0.25))
        return (self.value(policy) - uniform) / (best.mean() - uniform)


@pytest.fixture
def train(cli, client, tmp_path):
    """`train(mdp, "ALGORITHM SETTING...", seed)` gives the agent and its run."""

    def train(mdp, method, seed):
        algorithm, *settings = f"{method} discount={mdp.DISCOUNT}".split()
        flags = [flag for setting in settings for flag in ("--set", setting)]
        path = mdp.write(tmp_path / "random.csv")
        run = cli.json("train", algorithm, path, *flags, "--seed", seed)
        return client.agent(run["agent"]), run

    return train


@pytest.mark.parametrize(
    "method",
    [
        "q-learning",
        "double-q",
        "sarsa",
        "sarsa n_step=4",
        "sarsa lambda=0.8",
        "expected-sarsa",
        "monte-carlo",
        "monte-carlo exploring_starts=true",
        "monte-carlo importance_sampling=weighted",
        "monte-carlo importance_sampling=ordinary",
        "actor-critic",
        "reinforce",
    ],
)
def test_tables_close_the_gap_on_random_mdps(train, method):
    shares = []
    for seed in SEEDS:
        mdp = RandomMdp(seed)
        agent, _ = train(mdp, method, seed)
        shares.append(mdp.share_closed(agent.probabilities(np.arange(20), greedy=True)))
    print(method, f"least {min(shares):.2%}, mean {np.mean(shares):.2%}")
    assert min(shares) >= 0.98, shares


@pytest.mark.parametrize(
    "features", ['{"kind":"tiles","tilings":1,"tiles":4}', '{"kind":"polynomial","order":2}']
)
def test_linear_td_ends_at_the_lstd_solution(train, features):
    """So few features cannot hold the true values, so both must be wrong in the same way."""
    td, _ = train(RandomMdp(0), f"td approximator={features}", seed=0)
    lstd, run = train(RandomMdp(0), f"lstd approximator={features}", seed=0)
    distance = np.abs(td.state_values(np.arange(20)) - lstd.state_values(np.arange(20))).max()
    error = run["grade"]["value_error_max"]
    print(features, f"{distance:.2g} apart, and {error:.2g} from the truth")
    assert distance < 0.02
    assert error > 0.2
