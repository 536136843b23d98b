"""Times DQN, `agent.fit`, hosted environments and an idle server beside their peers.

It needs stable-baselines3 and grpcio, and a build with -DRLSERVE_TESTS=ON for `stream_bench`.
"""

import ctypes
import functools
import re
import time
from pathlib import Path

from side_by_side import (
    BENCH,
    RLSERVE,
    Row,
    Sample,
    Trial,
    main,
    run,
    run_rlserve,
    run_workload,
    serving,
    serving_rlserve,
)

DQN_STEPS = 50_000
ROUND_TRIPS = 50_000
VECTOR_SIZE = 4096
VECTOR_STEPS = 2000
IDLE_SECONDS = 30
STREAM_BENCH = RLSERVE.with_name("stream_bench")


def config(name: str) -> Path:
    return BENCH / "configs" / f"dqn-{name}.json"


def hosted_dqn(name: str, trial: Trial) -> Sample:
    flags = ["--config", config(name), "--steps", trial.size(DQN_STEPS), "--seed", trial.seed]
    seconds, result = run_rlserve(
        "train", "dqn", "CartPole-v1", *flags, "--threads", 1, "--eval-episodes", 0
    )
    return Sample(seconds, f"{result['updates']:,} updates")


@functools.cache  # Two rows have each of these runs as their peer.
def sb3_dqn(name: str, trial: Trial) -> Sample:
    seconds, result = run_workload("sb3_dqn", name, trial.size(DQN_STEPS), trial.seed)
    return Sample(seconds, f"{result['updates']:,} updates")


def fit(trial: Trial) -> Sample:
    seconds, result = run_workload("fit", config("small"), trial.size(DQN_STEPS), trial.seed)
    return Sample(seconds, f"{result['updates']:,} updates")


def default_dqn(trial: Trial) -> Sample:
    seconds, result = run_rlserve("train", "dqn", "CartPole-v1", "--seed", trial.seed)
    return Sample(seconds, f"return {result['eval_return']:.0f} after {result['steps']:,} steps")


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
        "dqn-small",
        f"`dqn-small.json` on CartPole, {DQN_STEPS:,} steps, one thread",
        ours=lambda trial: hosted_dqn("small", trial),
        peer=lambda trial: sb3_dqn("small", trial),
        peer_name="SB3",
        goal=50,
    ),
    Row(
        "dqn-zoo",
        f"`dqn-zoo.json` on CartPole, {DQN_STEPS:,} steps, one thread",
        ours=lambda trial: hosted_dqn("zoo", trial),
        peer=lambda trial: sb3_dqn("zoo", trial),
        peer_name="SB3",
        goal=4,
    ),
    Row(
        "solve",
        "`rlserve train dqn CartPole-v1`, with its evaluation",
        ours=default_dqn,
        peer=lambda trial: sb3_dqn("zoo", trial),
        peer_name="SB3's RL Zoo run",
        goal=10,
    ),
    Row(
        "fit",
        "`agent.fit` on Gymnasium's CartPole, with `dqn-small.json`",
        ours=fit,
        peer=lambda trial: sb3_dqn("small", trial),
        peer_name="SB3",
        goal=2,
    ),
    Row(
        "stream",
        f"One CartPole, streamed from C++, {ROUND_TRIPS:,} steps",
        ours=lambda trial: stream("step", trial),
        peer=lambda trial: stream("echo", trial),
        peer_name="an empty gRPC echo",
        goal=1 / 1.25,
    ),
    Row(
        "vector",
        f"{VECTOR_SIZE:,} CartPoles from Python, {VECTOR_STEPS:,} steps",
        ours=lambda trial: vector("rlserve", trial),
        peer=lambda trial: vector("gymnasium", trial),
        peer_name="`SyncVectorEnv`",
        goal=50,
    ),
    Row("idle-cpu", "An idle server", lambda trial: idle(trial)[0], goal=0.1, unit="% of a core"),
    Row("idle-memory", "An idle server", lambda trial: idle(trial)[1], goal=50, unit="MB"),
]

if __name__ == "__main__":
    main(__doc__, ROWS, ["stable-baselines3", "torch", "gymnasium", "numpy", "grpcio"])
