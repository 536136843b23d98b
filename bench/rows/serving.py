"""`agent.fit`, hosted environments and an idle server."""

import ctypes
import functools
import re
import time
from pathlib import Path

from processes import BENCH, RLSERVE, run, run_workload, serving, serving_rlserve
from rows.dqn import sb3_dqn
from side_by_side import Goal, Row, Sample, Trial

DQN_STEPS = 50_000
ROUND_TRIPS = 50_000
VECTOR_SIZE = 4096
VECTOR_STEPS = 2000
IDLE_SECONDS = 30
STREAM_BENCH = RLSERVE.with_name("stream_bench")


def fit(trial: Trial) -> Sample:
    seconds, result = run_workload(
        "fit", BENCH / "configs/dqn-small.json", trial.size(DQN_STEPS), trial.seed
    )
    return Sample(seconds, f"{result['updates']:,} updates")


def stream(kind: str, trial: Trial) -> Sample:
    count = trial.size(ROUND_TRIPS)
    with serving(STREAM_BENCH, "serve") if kind == "echo" else serving_rlserve() as (_, address):
        seconds, result = run(STREAM_BENCH, kind, address, count)
    return Sample(seconds, f"{result['seconds'] / count * 1e6:.1f} us a round trip")


def vector(side: str, trial: Trial) -> Sample:
    steps = trial.size(VECTOR_STEPS)
    seconds, result = run_workload("cartpoles", side, VECTOR_SIZE, steps)
    rate = VECTOR_SIZE * steps / result["seconds"]
    return Sample(seconds, f"{rate / 1e6:.3g}M steps/s in the loop")


@functools.cache
def idle(trial: Trial) -> tuple[Sample, Sample]:
    """The server's share of a core, and its resident memory."""
    with serving_rlserve() as (pid, _):
        clock = ctypes.c_int()
        assert ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) == 0
        time.sleep(1)
        seconds = IDLE_SECONDS * trial.scale
        before = time.clock_gettime(clock.value)
        time.sleep(seconds)
        busy = time.clock_gettime(clock.value) - before
        resident = re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    assert resident
    return Sample(100 * busy / seconds), Sample(int(resident[1]) * 1024 / 1e6)


ROWS = [
    Row(
        "fit",
        "`agent.fit` on Gymnasium's CartPole, with `dqn-small.json`",
        ours=fit,
        peers={"SB3": functools.partial(sb3_dqn, "small")},
        goals=[Goal(2)],
    ),
    Row(
        "stream",
        f"One CartPole, streamed from C++, {ROUND_TRIPS:,} steps",
        ours=functools.partial(stream, "step"),
        peers={"An empty gRPC echo": functools.partial(stream, "echo")},
        goals=[Goal(1 / 1.25)],
    ),
    Row(
        "vector",
        f"{VECTOR_SIZE:,} CartPoles from Python, {VECTOR_STEPS:,} steps",
        ours=functools.partial(vector, "rlserve"),
        peers={"`SyncVectorEnv`": functools.partial(vector, "gymnasium")},
        goals=[Goal(50)],
        by_default=False,
    ),
    Row(
        "idle-cpu",
        "An idle server",
        lambda trial: idle(trial)[0],
        goals=[Goal(under=0.1)],
        unit="% of a core",
        by_default=False,
    ),
    Row(
        "idle-memory",
        "An idle server",
        lambda trial: idle(trial)[1],
        goals=[Goal(under=50)],
        unit="MB",
        by_default=False,
    ),
]
