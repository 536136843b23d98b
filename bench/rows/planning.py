"""The planner beside mdpsolver and pymdptoolbox.

A solver's time leaves out making the problem, and its memory includes that.
"""

import dataclasses
import functools

from processes import run_workload
from side_by_side import Goal, Row, Sample, Trial, fastest_of

SMALL = 100_000
LARGE = 1_000_000
# mdpsolver runs at whichever setting is fastest with this many states.
TRIAL_STATES = 30_000
# Its algorithm, the sweeps between two improvements, and its kind of update.
SETTINGS = "vi:1:standard", "mpi:5:standard", "mpi:20:standard", "mpi:100:standard"


def solve(solver: str, shape: str, states: int, trial: Trial) -> Sample:
    _, result = run_workload("solve_mdp", solver, shape, trial.size(states), trial.seed)
    return Sample(result["seconds"], f"{result['megabytes']:,.0f} MB")


def solving(name: str, shape: str, states: int) -> Row:
    def side(solver: str) -> functools.partial[Sample]:
        return functools.partial(solve, solver, shape, states)

    settings = {setting: side(f"mdpsolver:{setting}") for setting in SETTINGS}
    return Row(
        name,
        f"Solve a {shape} MDP of {states:,} states, from matrices in Python to values in Python",
        side("rlserve"),
        peers={
            "mdpsolver": fastest_of(settings, TRIAL_STATES / states),
            "pymdptoolbox": side("pymdptoolbox"),
        },
        goals=[Goal(2)],
    )


def grading(name: str, where: str, *envs: str) -> Row:
    def share(trial: Trial) -> Sample:
        _, shares = run_workload("grading", trial.seed, *envs)
        worst = max(shares, key=shares.get)
        return Sample(100 * shares[worst], "" if envs else worst)

    work = f"Grading, as a share of a default `q-learning` run on {where}"
    return Row(name, work, share, goals=[Goal(under=5)], unit="%", by_default=bool(envs))


ROWS = [
    solving("random-small", "random", SMALL),
    dataclasses.replace(solving("random-large", "random", LARGE), peer_runs=1),
    dataclasses.replace(solving("grid", "grid", SMALL), peer_runs=1, by_default=False),
    grading("grading", "`PendulumSwingUp-v0`", "PendulumSwingUp-v0"),
    grading("grading-all", "the finite environment where it costs most"),
]
