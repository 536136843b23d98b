"""Small simulators in awkward units, whose episodes only time out and whose optimum is known."""

import itertools
import math

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete


def binomial(trials, chance):
    """Each count with its probability."""
    for count in range(trials + 1):
        yield count, math.comb(trials, count) * chance**count * (1 - chance) ** (trials - count)


class Simulator(gymnasium.Env):
    """A subclass sets `discount`, `horizon`, both spaces and `states`, the first of them the start.

    `outcomes(state, action)` yields (probability, next state, reward), and nothing for an illegal
    action. `observe(state)` gives the observation.
    """

    def __init__(self):
        numbers = {state: number for number, state in enumerate(self.states)}
        shape = (len(self.states), self.action_space.n)
        self.chances, self.rewards = np.zeros((*shape, shape[0])), np.zeros(shape)
        self.rows = {}
        for state, action in np.ndindex(shape):
            rows = [(p, numbers[s], r) for p, s, r in self.outcomes(self.states[state], action)]
            self.rows[state, action] = rows, np.cumsum([row[0] for row in rows])
            for chance, following, reward in rows:
                self.chances[state, action, following] += chance
                self.rewards[state, action] += chance * reward
        self.masks = self.chances.any(axis=2)
        assert np.allclose(self.chances.sum(axis=2), self.masks)

    def view(self, state):
        return self.observe(self.states[state]), {"action_mask": self.masks[state].astype(np.int8)}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.steps = 0
        return self.view(self.state)

    def step(self, action):
        assert self.masks[self.state, action], "an illegal action"
        rows, cumulative = self.rows[self.state, action]
        _, self.state, reward = rows[cumulative[:-1].searchsorted(self.np_random.random())]
        self.steps += 1
        observation, info = self.view(self.state)
        return observation, reward, False, self.steps >= self.horizon, info

    def values(self, policy):
        """The exact value of each state, given an action for each."""
        chosen = np.arange(len(policy)), policy
        system = np.eye(len(policy)) - self.discount * self.chances[chosen]
        return np.linalg.solve(system, self.rewards[chosen])

    def optimal_values(self):
        values = np.zeros(len(self.states))
        for _ in range(100):
            action_values = self.rewards + self.discount * self.chances @ values
            values = self.values(np.where(self.masks, action_values, -np.inf).argmax(axis=1))
        return values

    def share_of_optimum(self, agent):
        """What its greedy policy is worth from the start, over what the best is."""
        views = map(self.view, range(len(self.states)))
        policy = [agent.act(observation, info["action_mask"]) for observation, info in views]
        return self.values(policy)[0] / self.optimal_values()[0]


class Inventory(Simulator):
    """Order pallets of 40 into a warehouse that holds 600, against demand that follows the week."""

    discount, horizon = 0.9, 70
    states = tuple(itertools.product(range(7), range(16)))
    observation_space = Dict({"weekday": Discrete(7), "stock": Box(0, 600, (1,))})
    action_space = Discrete(9)

    def observe(self, state):
        return {"weekday": state[0], "stock": np.float32([40 * state[1]])}

    def outcomes(self, state, order):
        weekday, stock = state[0], state[1] + order
        if stock > 15:
            return
        cost = 2500 * order + (4000 if order else 0)
        for demand, chance in binomial(10, (0.2, 0.2, 0.3, 0.3, 0.5, 0.7, 0.1)[weekday]):
            left = max(stock - demand, 0)
            yield chance, ((weekday + 1) % 7, left), 5000 * (stock - left) - cost - 300 * left


class Machine(Simulator):
    """Run, service or replace a machine that wears by microns, earns little and may break."""

    discount, horizon = 0.99, 200
    states = tuple(itertools.product(range(2), range(16)))
    observation_space = Dict({"busy": Discrete(2), "wear": Box(0, np.inf, (1,))})
    action_space = Discrete(3)

    def observe(self, state):
        return {"busy": state[0], "wear": np.float32([1e-6 * state[1]])}

    def outcomes(self, state, action):
        busy, wear = state
        broken = wear == 15
        for next_busy, chance in ((busy, 0.8), (1 - busy, 0.2)):
            if action == 0 and not broken:
                risk, income = 0.001 * wear**2, 1e-4 * (1 + busy) * (1 - wear / 25)
                yield chance * risk, (next_busy, 15), -1e-3
                for worn in (wear, min(wear + 1 + busy, 14)):
                    yield chance * (1 - risk) / 2, (next_busy, worn), income
            elif action == 1 and wear > 0 and not broken:
                yield chance, (next_busy, max(wear - 3, 0)), -1.5e-4
            elif action == 2:
                yield chance, (next_busy, 0), -6e-4


class Admission(Simulator):
    """Accept or refuse customers, who offer different fees for one of eight slow servers."""

    discount, horizon = 0.97, 150
    fees = (1000, 3000, 6000, 15_000)
    states = tuple(itertools.product(range(9), fees))
    observation_space = Dict({"busy": Box(0, 8, (1,), np.int64), "fee": Box(0, 20_000, (1,))})
    action_space = Discrete(2)

    def observe(self, state):
        return {"busy": np.int64([state[0]]), "fee": np.float32([state[1]])}

    def outcomes(self, state, accept):
        busy = state[0] + accept
        if busy > 8:
            return
        for (done, chance), fee in itertools.product(binomial(busy, 0.04), self.fees):
            yield chance / len(self.fees), (busy - done, fee), accept * state[1]
