"""Default sac on hosted tasks, and on a simulator in awkward units whose optimum is known."""

import statistics

import gymnasium
import numpy as np
import pytest
import scipy.linalg
from gymnasium.spaces import Box, Dict


@pytest.mark.parametrize(
    ("env", "steps", "score"),
    [("Pendulum-v1", 20_000, -152), ("MountainCarContinuous-v0", 15_000, 90)],
)
def test_the_median_of_ten_seeds_reaches_the_score(cli, env, steps, score):
    flags = ["--steps", steps, "--eval-episodes", 1000]
    returns = [
        cli.json("train", "sac", env, *flags, "--seed", seed)["eval_return"] for seed in range(10)
    ]
    print(env, [round(value, 1) for value in returns])
    assert statistics.median(returns) >= score, returns


class Reservoirs(gymnasium.Env):
    """Two leaky tanks, one feeding the other, with a pump for the first and a drain for the second.

    Levels are in litres and the actions in litres and megalitres. The pay is in cents: a fee less a
    quadratic cost. So the best policy is linear, and it stays within the bounds.
    """

    DYNAMICS = np.array([[0.9, 0], [0.3, 0.95]])
    CONTROLS = np.array([[0.3, 0], [0, -0.15]])
    EFFORT, NOISE, HORIZON, FEE, CENTS = 1.0, 0.03, 50, 4e7, 3e5
    LEVELS, LITRES = np.array([5e6, 2e4]), np.array([4e5, 3e3])

    observation_space = Box(-np.inf, np.inf, (2,), np.float64)
    action_space = Dict(
        pump=Box(1e5, 9e5, (1,), np.float64), drain=Box(-0.002, 0.004, (1,), np.float64)
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.errors, self.steps = self.np_random.uniform(-0.5, 0.5, 2), 0
        return self.LEVELS + self.LITRES * self.errors, {}

    def step(self, action):
        push = np.concatenate([(action["pump"] - 4e5) / 3e5, action["drain"] / 0.002])
        cost = self.errors @ self.errors + self.EFFORT * push @ push
        self.errors = self.DYNAMICS @ self.errors + self.CONTROLS @ push
        self.errors += self.np_random.normal(0, self.NOISE, 2)
        self.steps += 1
        observation = self.LEVELS + self.LITRES * self.errors
        return observation, self.FEE - self.CENTS * cost, False, self.steps == self.HORIZON, {}

    def linear_policy(self, gains):
        def act(observation):
            push = -gains @ ((observation - self.LEVELS) / self.LITRES)
            return {"pump": 4e5 + 3e5 * push[:1], "drain": 0.002 * push[1:]}

        return act

    def best_gains(self):
        a, b, effort = self.DYNAMICS, self.CONTROLS, self.EFFORT * np.eye(2)
        costs = scipy.linalg.solve_discrete_are(a, b, np.eye(2), effort)
        return np.linalg.solve(effort + b.T @ costs @ b, b.T @ costs @ a)

    def score(self, policy):
        total = 0
        for episode in range(100):
            observation, _ = self.reset(seed=1000 + episode)
            for _ in range(self.HORIZON):
                observation, reward, *_ = self.step(policy(observation))
                total += reward
        return total


def test_the_median_seed_gets_95_percent_of_the_best_gain_in_large_units(client):
    simulator = Reservoirs()
    best = simulator.score(simulator.linear_policy(simulator.best_gains()))
    idle = simulator.score(simulator.linear_policy(np.zeros((2, 2))))
    spaces = simulator.observation_space, simulator.action_space
    shares = []
    for seed in range(3):
        agent = client.create_agent(f"seed-{seed}", "sac", *spaces, seed=seed)
        agent.fit(simulator, steps=15_000, seed=seed)
        shares.append((simulator.score(agent.act) - idle) / (best - idle))
    print(np.round(shares, 4))
    assert statistics.median(shares) >= 0.95 and min(shares) >= 0.9, shares
