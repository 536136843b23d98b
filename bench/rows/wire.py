"""Hosted environments, `Act` and `agent.fit` over gRPC on loopback. Only the loops are timed."""

import functools
from contextlib import AbstractContextManager
from typing import Any

from processes import CORES, RLSERVE, run, run_workload, serving, serving_rlserve
from side_by_side import Goal, Row, Sample, Trial, fastest_of

STREAM_BENCH = RLSERVE.with_name("stream_bench")
CPP_ROUND_TRIPS = 20_000
CPP_ENV_STEPS = 40_000_000
PYTHON_ROUND_TRIPS = 6000
BATCH_SIZES = (4096, 8192, 16_384, 32_768)
VECTOR_SIZE = 1024
VECTOR_SECONDS = 0.4
VECTOR_ENVS = (
    *("CartPole-v1", "Acrobot-v1", "MountainCar-v0", "MountainCarContinuous-v0", "Pendulum-v1"),
    *("FrozenLake-v1", "FrozenLake8x8-v1", "CliffWalking-v1", "Taxi-v4", "Blackjack-v1"),
)
# By the number of simulators: the steps of each. The libraries, being slow, take a fifth.
FIT_ROUNDS = {1: 10_000, 64: 1000}
WITHIN_A_FIFTH = (Goal(1 / 1.2),)


def server(echo: str | None) -> AbstractContextManager[tuple[int, str]]:
    """An empty "stream" or "unary" echo in C++, or else rlserve."""
    return serving(STREAM_BENCH, "serve", echo) if echo else serving_rlserve()


def cpp_round_trip(kind: str, echo: str | None, trial: Trial) -> Sample:
    count = trial.size(CPP_ROUND_TRIPS)
    with server(echo) as (_, address):
        return Sample(1e6 * run(STREAM_BENCH, kind, address, count)[1]["seconds"] / count)


def python_round_trip(kind: str, echo: str | None, trial: Trial) -> Sample:
    count = trial.size(PYTHON_ROUND_TRIPS)
    with server(echo) as (_, address):
        return Sample(1e6 * run_workload("round_trips", kind, address, count)[1]["seconds"] / count)


def env_step(seconds: float, note: str = "") -> Sample:
    rate = f"{1e-6 / seconds:.3g}M steps/s"
    return Sample(1e9 * seconds, ", ".join(filter(None, (note, rate))))


def cpp_batches(size: int, trial: Trial) -> Sample:
    count = trial.size(CPP_ENV_STEPS // size)
    with serving_rlserve() as (_, address):
        _, result = run(STREAM_BENCH, "batches", address, count, size)
    return env_step(result["seconds"] / (count * size))


def numpy_batches(size: int, trial: Trial) -> Sample:
    return env_step(*run_workload("vector_envs", "numpy", trial.scale, size)[1][str(size)])


@functools.cache  # One process steps them all, since EnvPool is slow to load.
def vectors(side: str, trial: Trial) -> Any:
    seconds = VECTOR_SECONDS * trial.scale
    return run_workload("vector_envs", side, seconds, VECTOR_SIZE, *VECTOR_ENVS)[1]


def vector(side: str, env: str, trial: Trial) -> Sample:
    return env_step(*vectors(side, trial)[env])


def fit_round(result: Any) -> Sample:
    note = f"{result['updates'] / result['rounds']:.3g} updates" if "updates" in result else ""
    return Sample(1e6 * result["seconds"] / result["rounds"], note)


@functools.cache  # Two rows report these runs.
def fit(side: str, size: int, trial: Trial) -> Sample:
    rounds = trial.size(FIT_ROUNDS[size])
    with server("stream" if side == "echo" else None) as (_, address):
        return fit_round(run_workload("fit", side, address, size, rounds, trial.seed)[1])


def library_fit(library: str, size: int, trial: Trial) -> Sample:
    arguments = library, size, trial.size(FIT_ROUNDS[size] // 5), trial.seed
    return fit_round(run_workload("baselines_fit", *arguments, OMP_NUM_THREADS=CORES)[1])


def fit_rows(size: int) -> list[Row]:
    simulators = "one of Gymnasium's CartPoles" if size == 1 else f"{size} in a `SyncVectorEnv`"
    work = f"`agent.fit` with `dqn-small.json`, a step of {simulators}"
    ours = functools.partial(fit, "agent", size)
    floor = {"The step and an empty round trip": functools.partial(fit, "echo", size)}
    libraries = {name: functools.partial(library_fit, name, size) for name in ("SB3", "SBX")}
    return [
        Row(f"fit-{size}", work, ours, floor, WITHIN_A_FIFTH, unit="us"),
        Row(f"fit-{size}-libraries", work, ours, libraries, unit="us", peer_runs=3),
    ]


ROWS = [
    Row(
        "cpp-env",
        "A step of one CartPole from C++",
        functools.partial(cpp_round_trip, "step", None),
        {"An empty gRPC stream": functools.partial(cpp_round_trip, "echo", "stream")},
        [Goal(1 / 1.25)],
        unit="us",
    ),
    Row(
        "cpp-batches",
        "A step of a CartPole from C++, with three batches in flight",
        fastest_of({f"{n:,} each": functools.partial(cpp_batches, n) for n in BATCH_SIZES}, 0.3),
        {
            "Gymnasium's NumPy vector env": fastest_of(
                {f"{n:,} at a time": functools.partial(numpy_batches, n) for n in BATCH_SIZES}, 0.3
            )
        },
        [Goal(2)],
        unit="ns",
    ),
    *(
        Row(
            f"vector-{env.partition('-')[0].lower()}",
            f"A step of `{env}` from Python, {VECTOR_SIZE:,} at a time",
            functools.partial(vector, "rlserve", env),
            {"EnvPool": functools.partial(vector, "envpool", env)},
            [Goal(2)],
            unit="ns",
        )
        for env in VECTOR_ENVS
    ),
    Row(
        "python-env",
        "A step of one CartPole from Python",
        functools.partial(python_round_trip, "env_step", None),
        {"An empty grpcio stream": functools.partial(python_round_trip, "empty_stream", "stream")},
        WITHIN_A_FIFTH,
        unit="us",
    ),
    Row(
        "python-act",
        "`agent.act` on one observation, with `dqn-small.json`",
        functools.partial(python_round_trip, "act", None),
        {"An empty grpcio call": functools.partial(python_round_trip, "empty_call", "unary")},
        WITHIN_A_FIFTH,
        unit="us",
    ),
    *(row for size in FIT_ROUNDS for row in fit_rows(size)),
]
