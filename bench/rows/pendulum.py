"""PPO and SAC on Pendulum beside RLtools, on its own C++ Pendulum.

Our time is that of the whole process, and RLtools's that of its training loop alone.
"""

import functools

import trainers
from side_by_side import Goal, Row, Sample, Trial

ENV = "Pendulum-v1"
STEPS = {"ppo-pendulum": 303_104, "sac-pendulum": 10_000}
PASSES = {
    # Actor and critic each go forward once, and forward and back in each of 2 epochs.
    "ppo-pendulum": 2 * (1 + 2 * 3),
    # For each of 100 rows: the next action, 2 targets, 2 critics and the actor forward and back,
    # and 2 critics forward and back to their inputs.
    "sac-pendulum": 100 * (1 + 2 + 3 * 3 + 2 * 2),
}


def gflop(config: str, steps: int) -> float:
    return steps * PASSES[config] * trainers.pass_gflop(3, 64, 64, 1)


def ours(config: str, threads: int, trial: Trial) -> Sample:
    steps = trial.size(STEPS[config])
    return trainers.hosted(config, ENV, steps, trial.seed, threads).sample(gflop(config, steps))


def rltools(config: str, backend: str, trial: Trial) -> Sample:
    steps = trial.size(STEPS[config])
    training = trainers.rltools(config, ENV, steps, trial.seed, backend)
    return training.sample(gflop(config, steps), loop_only=True)


def baselines(config: str, library: str, trial: Trial) -> Sample:
    steps = trial.size(STEPS[config])
    return trainers.baselines(library, config, steps, trial.seed).sample(gflop(config, steps))


def beside_rltools(config: str) -> Row:
    return Row(
        config,
        f"`{config}.json`, {STEPS[config]:,} steps",
        {
            "two threads": functools.partial(ours, config, 2),
            "one thread": functools.partial(ours, config, 1),
        },
        {
            f"RLtools with {backend}": functools.partial(rltools, config, backend)
            for backend in ("MKL", "OpenBLAS")
        },
        [Goal(2, "two threads"), Goal(1.3, "one thread")],
    )


def beside_baselines(config: str) -> Row:
    return Row(
        f"{config}-baselines",
        f"`{config}.json`, {STEPS[config]:,} steps, one thread",
        functools.partial(ours, config, 1),
        {library: functools.partial(baselines, config, library) for library in ("SB3", "SBX")},
        by_default=False,
    )


ROWS = [*map(beside_rltools, STEPS), *map(beside_baselines, STEPS)]
