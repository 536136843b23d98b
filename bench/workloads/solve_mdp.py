"""solve_mdp.py SOLVER SHAPE STATES SEED: times one solver on a sparse MDP.

The clock runs from the problem in memory, in the solver's own format, to the values and the policy
as Python objects. The values are then checked by one sweep in SciPy.
"""

import json
import math
import os
import resource
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse

ACTIONS = 4
SUCCESSORS = 3
DISCOUNT = 0.99
TOLERANCE = 1e-6
# The peers' epsilon is the width of the interval, where ours is the distance from its middle.
EPSILON = 2 * TOLERANCE

# Next states and probabilities, both [actions, states, successors], and rewards [states, actions].
Problem = tuple[Any, Any, Any]
Answer = tuple[float, Any]


def random_problem(states: int, random: np.random.Generator) -> Problem:
    """Every state is a few steps from every other."""
    shape = ACTIONS, states, SUCCESSORS
    weights = random.random(shape)
    weights /= weights.sum(axis=2, keepdims=True)
    # Distinct offsets, since mdpsolver takes each next state once.
    hops = np.cumsum(random.integers(1, max(2, states // SUCCESSORS), size=shape), axis=2)
    successors = (hops + random.integers(states, size=(ACTIONS, states, 1))) % states
    return np.sort(successors).astype(np.int32), weights, random.random((states, ACTIONS))


def grid_problem(states: int, random: np.random.Generator) -> Problem:
    """A slippery torus with a few cells that pay, so values travel far."""
    side = math.isqrt(states)
    cells = np.arange(side * side, dtype=np.int32).reshape(side, side)
    moves = [np.roll(cells, step, axis).ravel() for step in (1, -1) for axis in (0, 1)]
    successors = np.array([[moves[a], moves[a - 1], moves[a - 3]] for a in range(ACTIONS)])
    successors = np.ascontiguousarray(successors.transpose(0, 2, 1))
    rewards = np.zeros((side * side, ACTIONS))
    rewards[random.integers(side * side, size=5)] = random.random((5, 1))
    return successors, np.broadcast_to([0.8, 0.1, 0.1], successors.shape).copy(), rewards


def matrices(problem: Problem) -> list[Any]:
    successors, probabilities, rewards = problem
    states = len(rewards)
    offsets = np.arange(0, SUCCESSORS * states + 1, SUCCESSORS, dtype=np.int32)
    return [
        scipy.sparse.csr_matrix((data.ravel(), columns.ravel(), offsets), (states, states))
        for columns, data in zip(successors, probabilities, strict=True)
    ]


def sweep(problem: Problem, values: Any) -> Any:
    futures = np.stack([matrix @ values for matrix in matrices(problem)], axis=1)
    return (problem[2] + DISCOUNT * futures).max(axis=1)


def timed(solve: Callable[[], Any]) -> Answer:
    start = time.perf_counter()
    values = solve()
    return time.perf_counter() - start, np.asarray(values)


def with_rlserve(problem: Problem) -> Answer:
    import rlserve

    arguments = matrices(problem), problem[2], DISCOUNT
    with rlserve.local() as client:
        return timed(lambda: client.solve(*arguments, tolerance=TOLERANCE).values)


def with_mdpsolver(problem: Problem, algorithm: str, sweeps: str, update: str) -> Answer:
    os.environ["OMP_NUM_THREADS"] = str(len(os.sched_getaffinity(0)))
    import mdpsolver

    columns, probabilities = (array.transpose(1, 0, 2).tolist() for array in problem[:2])
    rewards = problem[2].tolist()
    model = mdpsolver.model()

    def solve() -> Any:
        model.mdp(DISCOUNT, rewards, tranMatProbs=probabilities, tranMatColumns=columns)
        model.solve(algorithm, EPSILON, update, parIterLim=int(sweeps), makeFinalCheck=False)
        model.getPolicy()
        return model.getValueVector()

    return timed(solve)


def with_pymdptoolbox(problem: Problem) -> Answer:
    """Its other solvers make dense matrices. So do its input checks, which are switched off."""
    import mdptoolbox.mdp
    import mdptoolbox.util

    mdptoolbox.util.check = lambda *_: None
    mdptoolbox.mdp.ValueIteration._boundIter = lambda *_: None
    transitions = matrices(problem)

    def solve() -> Any:
        solver = mdptoolbox.mdp.ValueIteration(transitions, problem[2], DISCOUNT, EPSILON, 10**6)
        solver.run()
        return solver.V

    return timed(solve)


def main() -> None:
    (name, *settings), shape = sys.argv[1].split(":"), sys.argv[2]
    make = {"random": random_problem, "grid": grid_problem}[shape]
    solvers: dict[str, Callable[..., Answer]] = {
        "rlserve": with_rlserve,
        "mdpsolver": with_mdpsolver,
        "pymdptoolbox": with_pymdptoolbox,
    }
    problem = make(int(sys.argv[3]), np.random.default_rng(int(sys.argv[4])))
    seconds, values = solvers[name](problem, *settings)
    processes = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
    megabytes = sum(resource.getrusage(who).ru_maxrss for who in processes) / 1024
    # Up to a constant, which pymdptoolbox leaves out of its values.
    error = np.ptp(sweep(problem, values) - values) / (1 - DISCOUNT) / 2
    if error > 3 * TOLERANCE:
        sys.exit(f"the values may be wrong by {error:.3g}")
    print(json.dumps({"seconds": seconds, "megabytes": megabytes}))


main()
