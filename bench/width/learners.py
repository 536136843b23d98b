"""Every algorithm: trained by the command line, and asked and taught by the two libraries."""

import functools
import itertools
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from grpc import StatusCode
from gymnasium import spaces

import rlserve
from cells import Cell
from width import arithmetic
from width.arithmetic import DeepLearner, GameLearner, Network, peak
from width.clients import Clients, Cpp, Python
from width.envs import ROWS, by_rows

WIDTHS = 48, 100, 400
# A residual network takes only multiples of 16, up to 256.
CHANNELS = 48, 112
ACTIONS = 17
OBSERVATIONS: dict[str, spaces.Space[Any]] = {
    "Discrete": spaces.Discrete(999),
    "Box": spaces.Box(-1, 1, (11,)),
    "Dict": spaces.Dict(
        kind=spaces.Discrete(3), place=spaces.Box(-1, 1, (5,)), switches=spaces.MultiBinary(2)
    ),
}
FEATURES = "polynomial", "fourier", "coarse", "radial", "nearest", "kernel"
IMAGES = (11, 13), (37, 43)
GAME, GAME_MOVES = "ConnectFour-v0", 42
# 17 states and 17 actions.
STOCK: dict[str, Any] = {"env": "Inventory-v0", "env_options": {"capacity": ACTIONS - 1}}
# Episodes are short, so that validating a policy does not take the time.
POLE: dict[str, Any] = {"env": "CartPole-v1", "env_options": {"max_episode_steps": 20}}


def deep_training(clients: Clients) -> Iterator[Cell]:
    for algorithm, width, batch in itertools.product(_algorithms(clients, "deep"), WIDTHS, ROWS):
        settings = _deep_settings(algorithm, width, batch)
        problem = {"env": "Pendulum-v1"} if _is_continuous(algorithm) else STOCK
        with clients.agent(algorithm.name, **problem, **settings) as agent:
            rollout = settings.get("rollout_steps")
            run = clients.cli.train(
                agent,
                rollout or settings["warmup_steps"] + 4,
                rollout or (2 if batch == ROWS[-1] else 32),
            )
            work, lanes = _deep_learner(agent), agent.info().traits.num_envs
        flops = work.learn(run.steps, run.updates) + run.steps / lanes * work.act(lanes)
        name, predicted = f"width {width}, batch {batch}", flops / peak() / run.steps
        yield Cell(f"train {algorithm.name}", name, run.pace, "step", predicted)


def deep_calls(clients: Clients) -> Iterator[Cell]:
    for library in clients.libraries:
        sizes = [("Dict", WIDTHS[0])] + [("Box", width) for width in WIDTHS]
        for algorithm, (shape, width) in itertools.product(_algorithms(clients, "deep"), sizes):
            both = OBSERVATIONS[shape], _actions(algorithm)
            # The same made-up steps are sent over and over, on which values may diverge.
            rates = {
                it.name: 1e-6 for it in algorithm.settings if it.name.endswith("learning_rate")
            }
            settings = _deep_settings(algorithm, width, 7) | rates
            with clients.agent(algorithm.name, *both, **settings) as agent:
                work, act_trip = _deep_learner(agent), library.act(clients.idle, 1)
                update_trip = library.update(clients.idle, 1) if width == WIDTHS[0] else 0
                for rows in reversed(ROWS):  # The most come first, to get past the warm-up.
                    name = f"{algorithm.name}, {shape}, width {width}, {rows} rows"
                    if width == WIDTHS[0]:  # `deep_training` times the updates of the others.
                        seconds, updates = _teach(library, agent, rows)
                        predicted = update_trip + work.learn(rows, updates) / peak()
                        yield Cell(f"Update, {library.name}", name, seconds, predicted=predicted)
                    seconds = library.act(agent, rows)
                    predicted = act_trip + work.act(rows) / peak()
                    yield Cell(f"Act, {library.name}", name, seconds, predicted=predicted)


def classic_training(clients: Clients) -> Iterator[Cell]:
    """Each algorithm with a table, with tiles and with networks."""
    for algorithm in _algorithms(clients, "classic"):
        functions = _functions(algorithm)
        for kind, problem in ("table", STOCK), ("tiles", POLE):
            for agent in _agent_if_any(clients, algorithm, **problem, approximator={"kind": kind}):
                pace = clients.cli.train(agent, 10_000, 20_000).pace
                yield Cell(f"train with {kind}", algorithm.name, pace, "step", size=functions)
        for width in WIDTHS:
            settings = {"kind": "network", "hidden": [width, width]}
            network = Network.dense(4, [width, width], 2)
            flops = arithmetic.STEP_FLOPS + functions * (
                2 * network.forward(1) + network.descend(1)
            )
            for agent in _agent_if_any(clients, algorithm, **POLE, approximator=settings):
                name, pace = (
                    f"{algorithm.name}, width {width}",
                    clients.cli.train(agent, 64, 64).pace,
                )
                yield Cell("train with a network", name, pace, "step", flops / peak())


def features(clients: Clients) -> Iterator[Cell]:
    """Each family of features, of which all are computed for each row and then weighted."""
    library, rows = clients.libraries[1], ROWS[-1]
    act_trip, update_trip = library.act(clients.idle, 1), library.update(clients.idle, 1)
    for kind, numbers in itertools.product(FEATURES, (3, 11)):
        both = spaces.Box(-1, 1, (numbers,)), spaces.Discrete(ACTIONS)
        with clients.agent("q-learning", *both, approximator={"kind": kind}) as agent:
            library.update(agent, rows)  # A memory grows as it learns.
            update, act = library.update(agent, rows), library.act(agent, rows)
            count = agent.info().parameters / ACTIONS
        flops = arithmetic.STEP_FLOPS + arithmetic.FEATURE_FLOPS * count * (numbers + ACTIONS)
        name, seconds = f"{kind} of {numbers} numbers, {rows} rows", rows * flops / peak()
        yield Cell("Update with features", name, update, predicted=update_trip + 2 * seconds)
        yield Cell("Act with features", name, act, predicted=act_trip + seconds)


def classic_calls(clients: Clients) -> Iterator[Cell]:
    for library in clients.libraries:
        for algorithm, shape in itertools.product(_algorithms(clients, "classic"), OBSERVATIONS):
            both = OBSERVATIONS[shape], spaces.Discrete(ACTIONS)
            for agent in _agent_if_any(clients, algorithm, *both):
                family = f"Update on {shape}, {library.name}"
                predicted, update_trip = None, library.update(clients.idle, 1)
                if algorithm.name == "lstd" and shape != "Discrete":  # It sums outer products.
                    flops = arithmetic.FEATURE_FLOPS * agent.info().parameters ** 2
                    predicted = update_trip + ROWS[-1] * flops / peak()
                update, size = functools.partial(library.update, agent), _functions(algorithm)
                yield from by_rows(family, algorithm.name, update, update_trip, size, predicted)
                act, act_trip = functools.partial(library.act, agent), library.act(clients.idle, 1)
                yield from by_rows(f"Act on {shape}, {library.name}", algorithm.name, act, act_trip)
        solved = clients.client.solve(STOCK["env"], name="solved", **STOCK["env_options"]).agent
        assert solved
        act, act_trip = functools.partial(library.act, solved), library.act(clients.idle, 1)
        yield from by_rows(f"Act on Discrete, {library.name}", "solution", act, act_trip)
        solved.delete()


def pixels(clients: Clients) -> Iterator[Cell]:
    """Images of the same size are neighbours, however they are laid out."""
    for library in clients.libraries:
        for height, width in IMAGES:
            for shape in (height, width, 6), (6, height, width), (2, height, width, 3):
                both = spaces.Box(0, 255, shape, np.uint8), spaces.Discrete(ACTIONS)
                with clients.agent("ppo", *both) as agent:
                    family = f"Act on {height}x{width} pixels, {library.name}"
                    act = functools.partial(library.act, agent)
                    act_trip = library.act(clients.idle, 1)
                    yield from by_rows(family, "x".join(map(str, shape)), act, act_trip)


def games(clients: Clients) -> Iterator[Cell]:
    for algorithm, batch in itertools.product(_algorithms(clients, "games"), ROWS):
        searches = _has(algorithm, "simulations")
        for width in CHANNELS if searches else WIDTHS:
            settings: dict[str, Any] = {"hidden": [width, width], "games_per_round": batch}
            if searches:  # A round of games calls for one update or a few.
                settings = {"channels": width, "blocks": 1, "simulations": 4, "batch_size": batch}
                settings |= {
                    "games_per_round": 7,
                    "samples_per_position": 7 if batch > 7 else 0.1 * batch,
                }
            with clients.agent(algorithm.name, GAME, **settings) as agent:
                assert agent.observation_space.shape
                work = GameLearner(agent.info().settings, agent.observation_space.shape)
                # Acting comes first, while a league's mixture is one network.
                for library in clients.libraries:
                    name = f"{algorithm.name}, width {width}, {batch} rows"
                    predicted = library.act(clients.idle, 1) + work.act(batch) / peak()
                    seconds = library.act(agent, batch)
                    yield Cell(f"Act, {library.name}", name, seconds, predicted=predicted)
                run = clients.cli.train(agent, 1, GAME_MOVES * settings["games_per_round"])
                name = f"width {width}, batch {batch}"
                predicted = work.learn(run.steps, run.updates) / peak() / run.steps
                yield Cell(f"train {algorithm.name}", name, run.pace, "move", predicted)


def _algorithms(clients: Clients, kind: str) -> list[rlserve.AlgorithmInfo]:
    """Sorted by their settings, so that a new one is timed without an entry here."""

    def kind_of(algorithm: rlserve.AlgorithmInfo) -> str:
        if _has(algorithm, "games_per_round"):
            return "games"
        if _has(algorithm, "hidden"):
            return "deep"
        return "classic" if algorithm.name != "solution" else "solved"

    return [it for it in clients.client.list_algorithms() if kind_of(it) == kind]


def _has(algorithm: rlserve.AlgorithmInfo, name: str) -> bool:
    return any(setting.name == name for setting in algorithm.settings)


def _is_continuous(algorithm: rlserve.AlgorithmInfo) -> bool:
    return _has(algorithm, "temperature")


def _actions(algorithm: rlserve.AlgorithmInfo) -> spaces.Space[Any]:
    return spaces.Box(-1, 1, (ACTIONS,)) if _is_continuous(algorithm) else spaces.Discrete(ACTIONS)


def _deep_settings(algorithm: rlserve.AlgorithmInfo, width: int, batch: int) -> dict[str, Any]:
    settings = {"hidden": [width, width], "batch_size": batch, "keep_best": False}
    if _has(algorithm, "warmup_steps"):
        return settings | {"warmup_steps": 100, "scout_steps": 0, "normalize_values": batch > 1}
    return settings | {
        "rollout_steps": max(batch, 56),
        "lane_steps": 1,
        "epochs": 1,
        "max_divergence": 0,
    }


def _deep_learner(agent: rlserve.Agent) -> DeepLearner:
    inputs, actions = map(spaces.flatdim, (agent.observation_space, agent.action_space))
    return DeepLearner(agent.info().settings, inputs, actions)


def _teach(library: Python | Cpp, agent: rlserve.Agent, rows: int) -> tuple[float, float]:
    """The time of an `Update`, and how many updates the learner makes in one."""
    before, seconds, after = agent.info(), library.update(agent, rows), agent.info()
    calls = (after.transitions - before.transitions) / rows
    return seconds, (after.updates - before.updates) / calls


def _functions(algorithm: rlserve.AlgorithmInfo) -> int:
    """An actor has a critic beside it."""
    return 1 + _has(algorithm, "critic_learning_rate")


def _agent_if_any(
    clients: Clients, algorithm: rlserve.AlgorithmInfo, *both: Any, **settings: Any
) -> Iterator[rlserve.Agent]:
    """Yields none if the algorithm does not take these spaces or this approximator."""
    try:
        with clients.agent(algorithm.name, *both, **settings) as agent:
            yield agent
    except rlserve.Error as error:
        if error.code not in (StatusCode.INVALID_ARGUMENT, StatusCode.RESOURCE_EXHAUSTED):
            raise
        print(f"left out: {error.message.partition(';')[0]}", file=sys.stderr)
