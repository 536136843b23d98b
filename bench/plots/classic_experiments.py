"""The experiments behind classic_plots.py, with the settings of the book's second edition.

A curve is the mean of many independent runs, which one tabular agent makes at once: it observes
`run * states + state`, so no two runs share an entry of its table.
"""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Discrete
from numpy.typing import NDArray

import rlserve

Array = NDArray[Any]

# Now and then REINFORCE falls into a policy whose every episode lasts until the time limit. A run
# that has reached it this often is stuck; it is left out of the curve, and counted.
MAX_TIMEOUTS = 10


@dataclasses.dataclass(frozen=True)
class Comparison:
    x: Array
    curves: dict[str, Array]
    # In the book, over the points `judged`, the curve `higher` lies above the curve `lower`.
    judged: slice
    higher: str
    lower: str
    axes: dict[str, Any]  # For matplotlib's Axes.set.
    levels: dict[str, float] = dataclasses.field(default_factory=dict)

    def summary(self) -> dict[str, float]:
        return {label: float(curve[self.judged].mean()) for label, curve in self.curves.items()}

    def agrees(self) -> bool:
        return self.summary()[self.higher] > self.summary()[self.lower]


class Endings(NamedTuple):
    """The episodes that ended at one step."""

    runs: Array
    returns: Array
    lengths: Array


@dataclasses.dataclass(frozen=True)
class Runs:
    """Independent runs on one problem."""

    client: rlserve.Client
    seed: int
    count: int
    states: int
    actions: int

    def observe(self, runs: Array, states: Array | int) -> Array:
        return np.asarray(runs * self.states + states)

    @contextlib.contextmanager
    def agent(self, algorithm: str, **settings: Any) -> Iterator[rlserve.Agent]:
        spaces = Discrete(self.count * self.states), Discrete(self.actions)
        agent = self.client.create_agent(None, algorithm, *spaces, seed=self.seed, **settings)
        try:
            yield agent
        finally:
            agent.delete()

    def play(
        self, agent: rlserve.Agent, env: str, episodes: int, measure: Callable[[Endings], Array]
    ) -> Array:
        """Learns on a hosted environment, and returns the mean measure of each episode."""
        runs = np.arange(self.count)
        results = np.zeros((self.count, episodes))
        played, timeouts, lengths, actions = np.zeros((4, self.count), np.int64)
        returns, rewards = np.zeros((2, self.count))
        terminated, truncated = np.zeros((2, self.count), bool)
        starts = np.ones(self.count, bool)
        envs = self.client.make_vec(env, self.count)
        with contextlib.closing(envs), agent.interact(self.count) as stream:
            states, info = envs.reset(seed=self.seed * self.count)
            while True:
                observations, masks = self.observe(runs, states), info.get("action_mask")
                acting, chosen = stream.send(
                    observations, rewards, terminated, truncated, starts=starts, masks=masks
                )
                if chosen is not None:
                    actions[acting] = chosen
                returns = np.where(starts, 0, returns + rewards)
                lengths = np.where(starts, 0, lengths + 1)
                starts = terminated | truncated
                if len(ended := runs[starts & (played < episodes)]):
                    endings = Endings(ended, returns[ended], lengths[ended])
                    results[ended, played[ended]] = measure(endings)
                played += starts
                timeouts += truncated
                if ((played >= episodes) | (timeouts >= MAX_TIMEOUTS)).all():
                    break
                states, rewards, terminated, truncated, info = envs.step(actions)
        if stuck := np.count_nonzero(played < episodes):
            print(f"{stuck} of {self.count} runs on {env} got stuck, and are left out", flush=True)
        return np.asarray(results[played >= episodes].mean(axis=0))


def ucb(client: rlserve.Client, seed: int) -> Comparison:
    """Figure 2.4. Each run has its own ten arms."""
    runs = Runs(client, seed, count=2000, states=1, actions=10)
    random = np.random.default_rng(seed)
    means = random.normal(size=(runs.count, runs.actions))
    testbeds, over = np.arange(runs.count), np.ones(runs.count, bool)

    def curve(algorithm: str, **settings: Any) -> Array:
        points = []
        with runs.agent(algorithm, **settings) as agent:
            for _ in range(1000):
                arms = agent.act(testbeds, greedy=False)
                rewards = random.normal(means[testbeds, arms])
                agent.update(testbeds, arms, rewards, testbeds, terminated=over)
                points.append(rewards.mean())
        return np.array(points)

    bounds, greedy = "UCB, c = 2", "Epsilon-greedy, epsilon = 0.1"
    curves = {
        bounds: curve("ucb", confidence=2, epsilon=0),
        greedy: curve("epsilon-greedy", epsilon=0.1),
    }
    axes = {"title": "Ten-armed testbed", "xlabel": "Step", "ylabel": "Mean reward"}
    return Comparison(np.arange(1, 1001), curves, slice(500, None), bounds, greedy, axes)


def random_walk(client: rlserve.Client, seed: int) -> Comparison:
    """Example 6.2."""
    runs = Runs(client, seed, count=400, states=7, actions=1)
    inner = np.arange(1, 6)

    def curve(algorithm: str, rate: float, **settings: Any) -> Array:
        settings |= {"policy": "uniform", "discount": 1, "initial_value": 0.5}
        with runs.agent(algorithm, learning_rate=rate, **settings) as agent:

            def error(endings: Endings) -> Array:
                values = agent.state_values(runs.observe(endings.runs[:, None], inner).ravel())
                return np.asarray(np.sqrt(((values.reshape(-1, 5) - inner / 6) ** 2).mean(axis=1)))

            return runs.play(agent, "RandomWalk-v0", 100, error)

    curves = {f"TD, rate {rate}": curve("td", rate) for rate in (0.05, 0.1)}
    for rate in (0.01, 0.03):
        curves[f"Monte Carlo, rate {rate}"] = curve("monte-carlo", rate, every_visit=True)
    axes = {"title": "Random walk", "xlabel": "Episode", "ylabel": "RMS error", "ylim": (0, 0.25)}
    worse, better = "Monte Carlo, rate 0.03", "TD, rate 0.1"
    return Comparison(np.arange(1, 101), curves, slice(50, None), worse, better, axes)


def cliff(client: rlserve.Client, seed: int) -> Comparison:
    """Example 6.6."""
    runs = Runs(client, seed, count=200, states=48, actions=4)

    def curve(algorithm: str) -> Array:
        with runs.agent(algorithm, discount=1, learning_rate=0.5, epsilon=0.1) as agent:
            return runs.play(agent, "CliffWalking-v1", 500, lambda endings: endings.returns)

    curves = {"SARSA": curve("sarsa"), "Q-learning": curve("q-learning")}
    axes = {
        "title": "Cliff walking",
        "xlabel": "Episode",
        "ylabel": "Return while exploring",
        "ylim": (-100, -10),
    }
    return Comparison(np.arange(1, 501), curves, slice(400, None), "SARSA", "Q-learning", axes)


def maximization_bias(client: rlserve.Client, seed: int) -> Comparison:
    """Figure 6.5. An episode takes two steps only if it goes left."""
    runs = Runs(client, seed, count=2000, states=3, actions=10)

    def curve(algorithm: str) -> Array:
        with runs.agent(algorithm, discount=1, learning_rate=0.1, epsilon=0.1) as agent:
            return runs.play(agent, "MaximizationBias-v0", 300, lambda it: 100 * (it.lengths - 1))

    curves = {"Q-learning": curve("q-learning"), "Double Q-learning": curve("double-q")}
    axes = {
        "title": "Maximisation bias",
        "xlabel": "Episode",
        "ylabel": "Left from A, %",
        "ylim": (0, 100),
    }
    return Comparison(
        np.arange(1, 301), curves, slice(100), "Q-learning", "Double Q-learning", axes, {"Best": 5}
    )


def baseline(client: rlserve.Client, seed: int) -> Comparison:
    """Figure 13.2. Every run starts by going right one time in twenty."""
    runs = Runs(client, seed, count=100, states=1, actions=2)
    textbook = {"discount": 1, "normalize": False, "entropy_bonus": 0, "running_baseline": True}

    def curve(**settings: Any) -> Array:
        with runs.agent("reinforce", critic_learning_rate=2**-6, **textbook, **settings) as agent:
            agent.set_values(np.arange(runs.count), probabilities=[[0.95, 0.05]] * runs.count)
            return runs.play(agent, "ShortCorridor-v0", 1000, lambda endings: endings.returns)

    helped, plain = "With a baseline, rate 1/512", "Without, rate 1/8192"
    curves = {
        helped: curve(learning_rate=2**-9),
        plain: curve(learning_rate=2**-13, baseline=False),
    }
    axes = {"title": "REINFORCE in the short corridor", "xlabel": "Episode", "ylabel": "Return"}
    return Comparison(
        np.arange(1, 1001), curves, slice(100, 200), helped, plain, axes, {"Best": -11.657}
    )


def _draw_card(random: np.random.Generator, total: Array, soft: Array) -> tuple[Array, Array]:
    """Adds a card to blackjack hands. In a soft one, an ace counts 11."""
    card = np.minimum(random.integers(1, 14, len(total)), 10)
    hard = total - 10 * soft + card
    soft = (soft | (card == 1)) & (hard <= 11)
    return hard + 10 * soft, soft


def _random_blackjack(random: np.random.Generator, episodes: int) -> dict[str, Array]:
    """A log of random play from a soft 13 against a 2. A state is `2 * total + soft`."""
    dealer, dealer_soft = np.full(episodes, 2), np.zeros(episodes, bool)
    while (low := dealer < 17).any():
        dealer[low], dealer_soft[low] = _draw_card(random, dealer[low], dealer_soft[low])
    live, total, soft = np.arange(episodes), np.full(episodes, 13), np.ones(episodes, bool)
    steps = []
    while len(live):
        hit = random.integers(2, size=len(live))
        after, soft_after = _draw_card(random, total, soft)
        goes_on = (hit == 1) & (after <= 21)
        showdown = np.where(dealer[live] > 21, 1, np.sign(total - dealer[live]))
        reward = np.where(goes_on, 0, np.where(hit, -1, showdown))
        next_state = np.where(goes_on, 2 * after + soft_after, 0)
        steps.append(np.stack([live, 2 * total + soft, hit, reward, next_state]))
        live, total, soft = live[goes_on], after[goes_on], soft_after[goes_on]
    log = np.concatenate(steps, axis=1)
    names = "episode", "state", "action", "reward", "next_state"
    return dict(zip(names, log[:, np.argsort(log[0], kind="stable")], strict=True))


def importance_sampling(client: rlserve.Client, seed: int) -> Comparison:
    """Figure 5.3: the value of sticking on 20, from logs of random play."""
    runs = Runs(client, seed, count=200, states=44, actions=2)
    policy = [int(state // 2 < 20) for state in range(runs.states)] * runs.count
    starts = runs.observe(np.arange(runs.count), 2 * 13 + 1)
    episodes = np.unique(np.geomspace(1, 10_000, 60).round().astype(int))

    def curve(kind: str) -> Array:
        random = np.random.default_rng(seed)
        points = []
        with runs.agent(
            "monte-carlo", policy=policy, discount=1, importance_sampling=kind
        ) as agent:
            for more in np.diff(episodes, prepend=0):
                log = _random_blackjack(random, more * runs.count)
                run = log["episode"] % runs.count
                agent.update(
                    runs.observe(run, log["state"]),
                    log["action"],
                    log["reward"],
                    runs.observe(run, log["next_state"]),
                    terminated=log["next_state"] == 0,
                    behavior_probabilities=np.full(len(run), 0.5),
                    lanes=run,
                )
                points.append(((agent.state_values(starts) + 0.27726) ** 2).mean())
        return np.array(points)

    curves = {"Ordinary": curve("ordinary"), "Weighted": curve("weighted")}
    axes = {
        "title": "Importance sampling in blackjack",
        "xlabel": "Episodes",
        "ylabel": "Mean squared error",
        "xscale": "log",
        "yscale": "log",
    }
    return Comparison(episodes, curves, slice(10), "Ordinary", "Weighted", axes)
