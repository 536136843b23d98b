"""Times the deep learners beside RLtools and Stable-Baselines3, on one thread.

It needs stable-baselines3, rltools[mkl], and Python's headers, since RLtools compiles itself at
first use. RLTOOLS_BACKEND may be mkl, the default, blas or none: give it the fastest on your CPU.
rlserve's time is that of its whole process, with an evaluation. RLtools's is that of training only.
"""

import functools
import json
import os

from processes import BENCH, run_rlserve, run_workload
from side_by_side import Goal, Row, Sample, Trial

SAC_STEPS = 10_000
PPO_STEPS = 303_104
# ppo-pendulum.json in RLtools's words. The rest are its defaults.
RLTOOLS_PPO = {
    "N_ENVIRONMENTS": 4,
    "ON_POLICY_RUNNER_STEPS_PER_ENV": 1024,
    "BATCH_SIZE": 256,
    "N_EPOCHS": 2,
    "GAMMA": 0.9,
    "INITIAL_ACTION_STD": 1.0,
    "ACTION_ENTROPY_COEFFICIENT": 0.0,
    "NORMALIZE_OBSERVATIONS": True,
    "EPISODE_STEP_LIMIT": 200,
}
RLTOOLS_BACKEND = os.environ.get("RLTOOLS_BACKEND", "mkl")


@functools.cache  # Each run is compared with two peers.
def hosted(algorithm: str, steps: int, trial: Trial) -> Sample:
    config = BENCH / "configs" / f"{algorithm}-pendulum.json"
    flags = ["--config", config, "--steps", trial.size(steps), "--seed", trial.seed]
    seconds, result = run_rlserve(
        "train", algorithm, "Pendulum-v1", *flags, "--threads", 1, "--eval-episodes", 100
    )
    return Sample(seconds, f"{result['updates']:,} updates, return {result['eval_return']:.0f}")


def rltools(algorithm: str, trial: Trial, **settings: object) -> Sample:
    arguments = algorithm, RLTOOLS_BACKEND, trial.seed, json.dumps(settings)
    return Sample(run_workload("rltools_train", *arguments)[1]["seconds"])


def sb3(algorithm: str, steps: int, trial: Trial) -> Sample:
    seconds, result = run_workload(f"sb3_{algorithm}", trial.size(steps), trial.seed)
    return Sample(seconds, f"{result['updates']:,} updates")


SAC_WORK = f"`sac-pendulum.json`, {SAC_STEPS:,} steps"
PPO_WORK = f"`ppo-pendulum.json`, {PPO_STEPS:,} steps"
ROWS = [
    Row(
        "sac-pendulum",
        SAC_WORK,
        lambda trial: hosted("sac", SAC_STEPS, trial),
        {"RLtools": lambda trial: rltools("SAC", trial, STEP_LIMIT=trial.size(SAC_STEPS))},
        [Goal(1.3)],
    ),
    Row(
        "ppo-pendulum",
        PPO_WORK,
        lambda trial: hosted("ppo", PPO_STEPS, trial),
        {
            "RLtools": lambda trial: rltools(
                "PPO", trial, TOTAL_STEP_LIMIT=trial.size(PPO_STEPS), **RLTOOLS_PPO
            )
        },
        [Goal(1.3)],
    ),
]
