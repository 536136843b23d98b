"""A warehouse that decides each morning how many pallets to order."""

import math
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

Observation = dict[str, Any]
Info = dict[str, Any]
Outcome = tuple[float, int, float, bool]

CAPACITY, TRUCK = 12, 6  # In pallets.
PRICE, COST, DELIVERY, STORAGE = 900, 500, 400, 30
MEAN_DEMAND = [1, 1, 2, 2, 4, 6, 0]  # From Monday to Sunday.

# Each (weekday, stock) that there is. The exact solution numbers them in this order.
STATES = [(weekday, stock) for weekday in range(7) for stock in range(CAPACITY + 1)]


def observe(weekday: int, stock: int) -> Observation:
    return {"stock": np.array([stock], np.float32), "weekday": weekday}


def legal_orders(stock: int) -> NDArray[np.bool_]:
    """An order must fit on the shelves."""
    return stock + np.arange(TRUCK + 1) <= CAPACITY


def trade(stock: int, order: int, demand: int) -> tuple[int, float]:
    """One day's business: the stock that is left, and the profit."""
    sold = min(stock + order, demand)
    left = stock + order - sold
    return left, sold * PRICE - order * COST - (DELIVERY if order else 0) - left * STORAGE


class Warehouse(gymnasium.Env[Observation, Any]):
    """An episode is four weeks, from any weekday and stock."""

    def __init__(self) -> None:
        self.observation_space = spaces.Dict(
            {"stock": spaces.Box(0, CAPACITY, (1,)), "weekday": spaces.Discrete(7)}
        )
        self.action_space = spaces.Discrete(TRUCK + 1)
        self.weekday = self.stock = self.days = 0

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[Observation, Info]:
        super().reset(seed=seed)
        self.weekday, self.stock = STATES[self.np_random.integers(len(STATES))]
        self.days = 0
        return observe(self.weekday, self.stock), {"action_mask": legal_orders(self.stock)}

    def step(self, action: int) -> tuple[Observation, float, bool, bool, Info]:
        demand = self.np_random.poisson(MEAN_DEMAND[self.weekday])
        self.stock, profit = trade(self.stock, int(action), demand)
        self.weekday = (self.weekday + 1) % 7
        self.days += 1
        info = {"action_mask": legal_orders(self.stock)}
        # Business goes on after the four weeks, so the episode is truncated, not terminated.
        return observe(self.weekday, self.stock), profit, False, self.days == 28, info


def table() -> dict[int, dict[int, list[Outcome]]]:
    """The same warehouse as `table[state][order] = [(chance, next state, profit, ended), ...]`."""
    return {
        state: {
            int(order): _outcomes(weekday, stock, int(order))
            for order in np.flatnonzero(legal_orders(stock))
        }
        for state, (weekday, stock) in enumerate(STATES)
    }


def _outcomes(weekday: int, stock: int, order: int) -> list[Outcome]:
    mean = MEAN_DEMAND[weekday]
    chances = [math.exp(-mean) * mean**n / math.factorial(n) for n in range(stock + order)]
    chances.append(max(1 - sum(chances), 0))  # Any greater demand empties the shelves too.
    outcomes = []
    for demand, chance in enumerate(chances):
        left, profit = trade(stock, order, demand)
        outcomes.append((chance, STATES.index(((weekday + 1) % 7, left)), profit, False))
    return outcomes
