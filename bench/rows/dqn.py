"""DQN on CartPole beside Stable-Baselines3."""

import functools

from processes import BENCH, run_rlserve, run_workload
from side_by_side import Goal, Row, Sample, Trial

STEPS = 50_000


def hosted(name: str, trial: Trial) -> Sample:
    flags = ["--config", BENCH / f"configs/dqn-{name}.json", "--steps", trial.size(STEPS)]
    seconds, result = run_rlserve("train", "dqn", "CartPole-v1", *flags, "--seed", trial.seed)
    return Sample(seconds, f"{result['updates']:,} updates", result["eval_return"])


@functools.cache  # Other rows have these runs as their peer too.
def sb3_dqn(name: str, trial: Trial) -> Sample:
    seconds, result = run_workload("sb3_dqn", name, trial.size(STEPS), trial.seed)
    return Sample(seconds, f"{result['updates']:,} updates")


ROWS = [
    Row(
        f"dqn-{name}",
        f"`dqn-{name}.json` on CartPole, {STEPS:,} steps",
        functools.partial(hosted, name),
        {"SB3": functools.partial(sb3_dqn, name)},
        [Goal(speedup)],
    )
    for name, speedup in (("small", 100), ("zoo", 8))
]
