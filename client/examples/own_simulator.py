"""Trains a hosted learner to restock a depot, with no reinforcement-learning code of our own."""

import argparse
import statistics
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

import rlserve

Observation = dict[str, Any]
Info = dict[str, Any]

CAPACITY = 400
PALLET = 100
PRICE, COST, DELIVERY, STORAGE = 30, 10, 1500, 2
MEAN_DEMAND = [40, 40, 40, 60, 120, 260, 0]  # From Monday to Sunday.


class Depot(gymnasium.Env[Observation, Any]):
    """Each morning we order 0 to 4 pallets, which must fit. An episode is four weeks."""

    def __init__(self) -> None:
        self.observation_space = spaces.Dict(
            {"stock": spaces.Box(0, CAPACITY, (1,)), "weekday": spaces.Discrete(7)}
        )
        self.action_space = spaces.Discrete(5)
        self.stock = self.day = 0

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[Observation, Info]:
        super().reset(seed=seed)
        self.stock = self.day = 0
        return self.observe()

    def step(self, action: int) -> tuple[Observation, float, bool, bool, Info]:
        self.stock += action * PALLET
        sold = min(self.stock, self.np_random.poisson(MEAN_DEMAND[self.day % 7]))
        self.stock -= sold
        self.day += 1
        spent = action * PALLET * COST + (DELIVERY if action else 0) + self.stock * STORAGE
        observation, info = self.observe()
        # Business goes on after the four weeks, so the episode is truncated, not terminated.
        return observation, sold * PRICE - spent, False, self.day == 28, info

    def observe(self) -> tuple[Observation, Info]:
        observation = {"stock": np.array([self.stock], np.float32), "weekday": self.day % 7}
        return observation, {"action_mask": self.stock + np.arange(5) * PALLET <= CAPACITY}


def mean_profit(policy: Callable[[Observation, Any], int]) -> float:
    depot, profits = Depot(), []
    for seed in range(1000, 1020):
        observation, info = depot.reset(seed=seed)
        profit, truncated = 0.0, False
        while not truncated:
            action = policy(observation, info["action_mask"])
            observation, reward, _, truncated, info = depot.step(action)
            profit += reward
        profits.append(profit)
    return statistics.fmean(profits)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", help="HOST:PORT; by default a private server is started")
    server = parser.parse_args().server

    depot = Depot()
    with rlserve.connect(server) if server else rlserve.local() as client:
        agent = client.create_agent(
            None, "dqn", depot.observation_space, depot.action_space, discount=0.9, seed=0
        )
        agent.fit(depot, steps=20_000, seed=0)
        print(f"Always fill up: {mean_profit(lambda _, mask: int(mask.sum()) - 1):.0f}")
        print(f"Learned: {mean_profit(agent.act):.0f}")


if __name__ == "__main__":
    main()
