"""What a run with the default threads loses on cores that it must share.

Each row holds the processes to two cores, of which the run's fair share is one. So it is compared
with the same run on one thread of idle cores. Every process has a session of its own, as it would
from a terminal of its own, since Linux may schedule a session's processes as a group.
"""

import contextlib
import functools
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from processes import BENCH, RLSERVE, ROOT, run, serving
from side_by_side import Goal, Row, Sample, Trial

TWO_CORES = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
APART = "setsid", "--wait", "taskset", "--cpu-list", TWO_CORES
RUNS = {
    "ppo-pendulum": ("ppo", "Pendulum-v1", 303_104),
    "sac-pendulum": ("sac", "Pendulum-v1", 5_000),
    "dqn-zoo": ("dqn", "CartPole-v1", 5_000),
}


def train(config: str, trial: Trial, *flags: object) -> Sample:
    algorithm, env, steps = RUNS[config]
    flags += "--config", BENCH / "configs" / f"{config}.json", "--steps", trial.size(steps)
    flags += "--seed", trial.seed, "--eval-episodes", 0, "--json"
    return Sample(run(*APART, RLSERVE, "train", algorithm, env, *flags)[1]["seconds"])


def embedded(config: str, trial: Trial, *flags: object) -> Sample:
    with tempfile.TemporaryDirectory() as state:
        return train(config, trial, "--state-dir", state, *flags)


def alone(config: str, trial: Trial) -> Sample:
    return embedded(config, trial, "--threads", 1)


def two_at_once(config: str, trial: Trial) -> Sample:
    with ThreadPoolExecutor(2) as pool:
        both = pool.map(embedded, [config] * 2, [trial] * 2)
        return max(both, key=lambda sample: sample.value)


@contextlib.contextmanager
def busy_client(address: str) -> Iterator[None]:
    command = [*APART, sys.executable, str(BENCH / "workloads/busy_client.py"), address]
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "client/python")}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as client:
        try:
            assert client.stdout
            client.stdout.readline()
            yield
        finally:
            client.terminate()


def beside_client(config: str, trial: Trial) -> Sample:
    flags = "--json", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"
    with (
        tempfile.TemporaryDirectory() as state,
        serving(*APART, RLSERVE, "serve", "--state-dir", state, *flags) as (_, address),
        busy_client(address),
    ):
        return train(config, trial, "--server", address)


TWO_RUNS = "the slower of two runs at once"
BUSY_CLIENT = "while a Python client steps an environment on the same server"
ROWS = [
    Row(
        f"crowded-{algorithm}",
        f"`{config}.json`, {steps:,} steps, training only",
        {
            TWO_RUNS: functools.partial(two_at_once, config),
            BUSY_CLIENT: functools.partial(beside_client, config),
        },
        {"Alone, on one thread": functools.partial(alone, config)},
        [Goal(1 / 1.25, TWO_RUNS), Goal(1 / 1.25, BUSY_CLIENT)],
    )
    for config, (algorithm, _, steps) in RUNS.items()
]
