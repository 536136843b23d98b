"""The planner beside mdpsolver and pymdptoolbox.

A solver's time leaves out making the problem, and its memory includes that. The peer of each row is
whichever library and setting is fastest.
"""

import functools

from processes import run_workload
from side_by_side import Goal, Row, Sample, Trial

SMALL = 100_000
LARGE = 1_000_000
# mdpsolver's are its algorithm, the sweeps between two improvements, and its kind of update.
SETTINGS = {
    "mdpsolver": [":vi:1:standard", ":mpi:5:standard", ":mpi:20:standard", ":mpi:100:standard"],
    "pymdptoolbox": [""],
}


@functools.cache
def solve(solver: str, shape: str, states: int, trial: Trial) -> Sample:
    _, result = run_workload("solve_mdp", solver, shape, trial.size(states), trial.seed)
    return Sample(result["seconds"], f"{result['megabytes']:,.0f} MB")


def best_setting(library: str, shape: str, scale: float) -> str:
    """Chosen once, at the smaller size."""
    solvers = [library + setting for setting in SETTINGS[library]]
    return min(solvers, key=lambda solver: solve(solver, shape, SMALL, Trial(0, scale)).value)


def best_peer(shape: str, states: int, trial: Trial) -> Sample:
    solvers = [best_setting(library, shape, trial.scale) for library in SETTINGS]
    samples = {solver: solve(solver, shape, states, trial) for solver in solvers}
    notes = [f"{name} {sample.value:.3g} s, {sample.note}" for name, sample in samples.items()]
    return Sample(min(sample.value for sample in samples.values()), "; ".join(notes))


def solving(name: str, shape: str, states: int) -> Row:
    return Row(
        name,
        f"Solve a {shape} MDP of {states:,} states, from Python",
        functools.partial(solve, "rlserve", shape, states),
        peers={"The faster": functools.partial(best_peer, shape, states)},
        goals=[Goal(2)],
    )


def grading(trial: Trial) -> Sample:
    """The share of default `q-learning` runs that goes to grading, where that is greatest."""
    _, shares = run_workload("grading", trial.seed)
    worst, second = sorted(shares, key=shares.get, reverse=True)[:2]
    return Sample(100 * shares[worst], f"{worst}, then {second} at {shares[second]:.1%}")


ROWS = [
    solving("random-small", "random", SMALL),
    solving("random-large", "random", LARGE),
    solving("grid", "grid", SMALL),
    Row(
        "grading",
        "Grading, on the finite environment where it costs most",
        grading,
        goals=[Goal(under=5)],
        unit="%",
    ),
]
