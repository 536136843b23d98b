"""How long a learner's arithmetic should take, as floating-point operations at a core's peak."""

import functools
import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from processes import RLSERVE, run

# Products should reach this share of the peak.
PRODUCT_SHARE = 0.6
# Fetching a weight from the cache takes as long as using it for this many rows.
FETCH_ROWS = 3
# Adam's norm, moments, root and division for a parameter, and the averages that follow it.
OPTIMIZER_FLOPS = 80
# Encoding a row, and its loss or its choice of an action: a fixed part, and one for each number.
ROW_FLOPS, NUMBER_FLOPS = 5000, 200
# A step of a cheap environment on its way to the learner, and an update's own bookkeeping.
STEP_FLOPS, UPDATE_FLOPS = 50_000, 100_000
# A number of a feature or a weight, in double precision.
FEATURE_FLOPS = 25


@functools.cache
def peak() -> float:
    """Of one core, per second."""
    return float(run(RLSERVE.with_name("peak"))[1]["gflops"]) * 1e9


@dataclass(frozen=True)
class Network:
    weights: int
    numbers: int  # That go in and come out, for each row.

    @staticmethod
    def dense(inputs: int, hidden: list[int], outputs: int) -> "Network":
        layers = itertools.pairwise([inputs, *hidden, outputs])
        return Network(int(sum(first * second for first, second in layers)), inputs + outputs)

    def forward(self, rows: float) -> float:
        return self._products(rows) + rows * (ROW_FLOPS + NUMBER_FLOPS * self.numbers)

    def descend(self, rows: float) -> float:
        """Forward, back to the activations and to the weights, and a step of the optimiser."""
        return self.forward(rows) + 2 * self._products(rows) + OPTIMIZER_FLOPS * self.weights

    def _products(self, rows: float) -> float:
        return 2 * self.weights * (rows + FETCH_ROWS) / PRODUCT_SHARE


@dataclass(frozen=True)
class DeepLearner:
    """The work of a learner with these settings, for `inputs` numbers and `actions` outputs."""

    settings: Mapping[str, Any]
    inputs: int
    actions: int

    def act(self, rows: float) -> float:
        return self._actor().forward(rows)

    def learn(self, steps: float, updates: float) -> float:
        """`updates` counts gradient steps."""
        actor, rows = self._actor(), self.settings["batch_size"]
        flops = steps * STEP_FLOPS + updates * UPDATE_FLOPS
        if "double_q" in self.settings:
            targets = (1 + self.settings["double_q"]) * actor.forward(rows)
            noise = self.settings["noisy"] * OPTIMIZER_FLOPS * actor.weights
            return float(flops + updates * (targets + actor.descend(rows) + noise))
        if "temperature" in self.settings:
            # Each twin gives a target, learns, and passes a gradient back to the actor.
            critic = self._network(self.inputs + self.actions, 1)
            twins = 2 * (3 * critic.forward(rows) + critic.descend(rows))
            return flops + updates * (twins + actor.forward(rows) + actor.descend(rows))
        critic = self._network(self.inputs, 1)
        descents = updates * (actor.descend(rows) + critic.descend(rows))
        return flops + descents + critic.forward(steps) + actor.forward(steps)

    def _actor(self) -> Network:
        outputs = self.actions + self.settings.get("dueling", 0)
        if self.settings.get("categorical"):
            outputs *= self.settings["atoms"]
        return self._network(self.inputs, outputs * (2 if "temperature" in self.settings else 1))

    def _network(self, inputs: int, outputs: int) -> Network:
        return Network.dense(inputs, self.settings["hidden"], outputs)


@dataclass(frozen=True)
class GameLearner:
    """The work of a search or a league with these settings, on a board of this shape."""

    settings: Mapping[str, Any]
    board: tuple[int, ...]

    def act(self, rows: float) -> float:
        if "simulations" not in self.settings:
            return self._dense().forward(rows)
        cells = self.board[0] * self.board[1]
        return rows * STEP_FLOPS + 2 * self._kernels() * (rows * cells + FETCH_ROWS) / PRODUCT_SHARE

    def learn(self, moves: float, updates: float) -> float:
        """For a league, `updates` counts rounds of games."""
        if "simulations" not in self.settings:
            rows = self.settings["games_per_round"]
            playing = moves * (STEP_FLOPS + self.act(rows) / rows)
            return float(playing + updates * self._dense().descend(moves / updates))
        update = 3 * self.act(self.settings["batch_size"]) + OPTIMIZER_FLOPS * self._kernels()
        return float(self.act(moves * self.settings["simulations"]) + updates * update)

    def _dense(self) -> Network:
        return Network.dense(math.prod(self.board), self.settings["hidden"], self.board[1] + 1)

    def _kernels(self) -> float:
        """The weights of the convolutions."""
        channels = self.settings["channels"]
        return float(9 * channels * (self.board[2] + 2 * self.settings["blocks"] * channels))
