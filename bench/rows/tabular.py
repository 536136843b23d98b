"""Tabular Q-learning beside the loop of Gymnasium's tutorials."""

from processes import run_rlserve, run_workload
from side_by_side import Goal, Row, Sample, Trial

STEPS = 2_000_000


def hosted(trial: Trial) -> Sample:
    flags = "--steps", trial.size(STEPS), "--seed", trial.seed, "--threads", 1
    seconds, result = run_rlserve("train", "q-learning", "Taxi-v4", *flags)
    return Sample(seconds, f"{result['updates']:,} updates", result["eval_return"])


def python_loop(trial: Trial) -> Sample:
    seconds, result = run_workload("q_learning_loop", trial.size(STEPS), trial.seed)
    return Sample(seconds, f"{result['updates']:,} updates", result["return"])


ROWS = [
    Row(
        "taxi",
        f"`q-learning` on Taxi, {STEPS:,} steps, one thread",
        hosted,
        {"A Python loop on Gymnasium": python_loop},
        [Goal(200)],
        peer_runs=1,
    )
]
