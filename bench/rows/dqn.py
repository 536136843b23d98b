"""DQN on CartPole beside Stable-Baselines3 and SBX.

Each peer has the number of threads that was faster in a short trial on 2 cores. That mattered only
to SBX on `dqn-zoo`, where two took 1.2 times as long; the other differences were under 7%.
"""

import functools
import json

import trainers
from side_by_side import Goal, Row, Sample, Trial

STEPS = 50_000
THREADS = {"dqn-small": {"SB3": 2, "SBX": 2}, "dqn-zoo": {"SB3": 2, "SBX": 1}}


def sample(config: str, steps: int, training: trainers.Training) -> Sample:
    """A step takes one pass. An update takes the target's, one forward and two back."""
    settings = json.loads(trainers.our_config(config).read_text())
    passes = steps + 4 * settings["batch_size"] * training.updates
    return training.sample(passes * trainers.pass_gflop(4, *settings["hidden"], 2))


def ours(config: str, trial: Trial) -> Sample:
    steps = trial.size(STEPS)
    return sample(config, steps, trainers.hosted(config, "CartPole-v1", steps, trial.seed))


def peer(library: str, config: str, trial: Trial) -> Sample:
    steps, threads = trial.size(STEPS), THREADS[config][library]
    return sample(config, steps, trainers.baselines(library, config, steps, trial.seed, threads))


def row(config: str, beside_sb3: float) -> Row:
    return Row(
        config,
        f"`{config}.json` on CartPole, {STEPS:,} steps",
        functools.partial(ours, config),
        {library: functools.partial(peer, library, config) for library in THREADS[config]},
        [Goal(beside_sb3, peers=["SB3"]), Goal(2, peers=["SBX"])],
    )


ROWS = [row("dqn-small", 100), row("dqn-zoo", 8)]
