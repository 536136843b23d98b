"""Every method of planning."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse.linalg

from cells import Cell
from width.bulk_server import Server, new_server, seconds_of

# In the order of SolveMethod. The last two evaluate a policy.
METHODS = (
    *("auto", "value-iteration", "policy-iteration", "modified-policy-iteration"),
    *("iterative", "direct"),
)
DISCOUNT = 0.9
HORIZON = 48
# What modified policy iteration makes between two improvements.
POLICY_SWEEPS = 20
# Of a square of states, and the number of actions.
SIZES = (7, 17), (48, 17), (100, 3), (217, 7)


def planners(_: object) -> Iterator[Cell]:
    with tempfile.TemporaryDirectory() as state, new_server(Path(state)) as server:
        for env in "Taxi-v4", "PendulumSwingUp-v0":
            yield from _through_each_client(server, env)
        for shape in "random", "torus":
            for side, actions in SIZES:
                yield from _of_matrices(server, shape, side, actions)


def _through_each_client(server: Server, env: str) -> Iterator[Cell]:
    for number, method in enumerate(METHODS, 1):
        policy = _policy_for(method)
        flags = ("--policy", policy) if policy else ()
        family = f"solve {env}, {method}, against Python"
        python = server.python(server.client.solve, env, method=method, policy=policy)
        cli = server.cli("solve", env, "--method", method, *flags, "--json")
        yield server.cell(family, "CLI", cli, python)
        yield server.cell(family, "C++", server.cpp("solve", env, number), python)


def _of_matrices(server: Server, shape: str, side: int, actions: int) -> Iterator[Cell]:
    """Sweeps are held to SciPy's products, and exact solves to its LU on the same matrix."""
    random = np.random.default_rng(0)
    matrices = [_matrix(shape, side, action, random) for action in range(actions)]
    rewards = random.random((side * side, actions))
    family = f"solve a {shape} MDP of {side * side:,} states and {actions} actions"
    values = rewards[:, 0].copy()
    sweep = min(seconds_of(lambda: [matrix @ values for matrix in matrices]) for _ in range(3))

    def solve(**options: Any) -> tuple[float, int]:
        answers = []
        call = server.client.solve
        seconds = server.python(lambda: answers.append(call(matrices, rewards, **options)))
        return seconds, answers[0].iterations

    sending = max(solve(discount=0)[0] for _ in range(2))
    # For each iteration.
    paces = {
        "value-iteration": sweep,
        "modified-policy-iteration": sweep * (1 + POLICY_SWEEPS / actions),
        "iterative": sweep,
    }
    if shape == "torus":  # The factors of a random one are dense.
        paces["policy-iteration"] = sweep + _factoring(matrices[0])
        paces["direct"] = sweep + _factoring(sum(matrices) / actions)
    else:
        paces["policy-iteration"] = sweep + _krylov(matrices[0], values)
    times = {}
    for method, pace in paces.items():
        times[method], iterations = solve(
            discount=DISCOUNT, method=method, policy=_policy_for(method)
        )
        yield Cell(family, method, times[method], predicted=sending + iterations * pace)
    best = min(seconds for method, seconds in times.items() if not _policy_for(method))
    yield Cell(family, "auto, against the best method", solve(discount=DISCOUNT)[0], predicted=best)
    seconds, _ = solve(discount=DISCOUNT, horizon=HORIZON)
    # For each state, a step's policy has 4 bytes, and the rest of the call 56 for each action.
    step = sweep + sending * 4 / (56 * actions)
    yield Cell(family, f"a horizon of {HORIZON}", seconds, predicted=sending + HORIZON * step)


def _policy_for(method: str) -> str | None:
    return "uniform" if method in METHODS[-2:] else None


def _matrix(shape: str, side: int, action: int, random: np.random.Generator) -> Any:
    """Three successors for each state: any, or three of its neighbours."""
    states = side * side
    if shape == "random":
        successors = random.integers(states, size=(states, 3))
    else:
        cells = np.arange(states).reshape(side, side)
        moves = [np.roll(cells, step, axis).ravel() for step in (1, -1) for axis in (0, 1)]
        successors = np.stack([moves[(action + turn) % 4] for turn in range(3)], axis=1)
    weights = random.dirichlet([1, 1, 1], states)
    rows = weights.ravel(), successors.ravel(), np.arange(0, 3 * states + 1, 3)
    return scipy.sparse.csr_matrix(rows, (states, states))


def _equations(matrix: Any) -> Any:
    return (scipy.sparse.identity(matrix.shape[0]) - DISCOUNT * matrix).tocsc()


def _factoring(matrix: Any) -> float:
    return seconds_of(scipy.sparse.linalg.splu, _equations(matrix), "MMD_AT_PLUS_A")


def _krylov(matrix: Any, rewards: Any) -> float:
    return seconds_of(scipy.sparse.linalg.bicgstab, _equations(matrix), rewards, rtol=1e-14)
