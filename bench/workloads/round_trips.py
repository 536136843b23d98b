"""round_trips.py KIND ADDRESS COUNT: times one of `KINDS` from Python, after a warm-up."""

import contextlib
import itertools
import json
import queue
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import grpc
import gymnasium

import rlserve

RoundTrip = Callable[[], object]

SETTINGS = json.loads((Path(__file__).parent.parent / "configs/dqn-small.json").read_text())


def bare_channel(address: str) -> grpc.Channel:
    options = ("grpc.enable_http_proxy", 0), ("grpc.enable_retries", 0)
    return grpc.insecure_channel(address, options)


@contextlib.contextmanager
def empty_stream(address: str) -> Iterator[RoundTrip]:
    requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
    with bare_channel(address) as channel:
        method: Any = channel.stream_stream("/rlserve.v1.EnvService/StreamEnv")
        responses = method(iter(requests.get, None))

        def round_trip() -> None:
            requests.put(b"")
            next(responses)

        yield round_trip
        requests.put(None)


@contextlib.contextmanager
def empty_call(address: str) -> Iterator[RoundTrip]:
    with bare_channel(address) as channel:
        method: Any = channel.unary_unary("/rlserve.v1.AgentService/Act")
        yield lambda: method(b"")


@contextlib.contextmanager
def env_step(address: str) -> Iterator[RoundTrip]:
    """Each call is one round trip: a step, or the reset after an episode's end."""
    with rlserve.connect(address) as client:
        env, actions, ended = client.make("CartPole-v1"), itertools.cycle((0, 1)), False
        env.reset(seed=0)

        def round_trip() -> None:
            nonlocal ended
            if ended:
                env.reset()
                ended = False
            else:
                _, _, terminated, truncated, _ = env.step(next(actions))
                ended = terminated or truncated

        yield round_trip


@contextlib.contextmanager
def act(address: str) -> Iterator[RoundTrip]:
    observation, _ = gymnasium.make("CartPole-v1").reset(seed=0)
    with rlserve.connect(address) as client:
        agent = client.create_agent("bench", "dqn", "CartPole-v1", **SETTINGS)
        yield lambda: agent.act(observation)


def seconds_of(round_trip: RoundTrip, count: int) -> float:
    for _ in range(count // 10):
        round_trip()
    start = time.perf_counter()
    for _ in range(count):
        round_trip()
    return time.perf_counter() - start


KINDS = {kind.__name__: kind for kind in (empty_stream, empty_call, env_step, act)}

if __name__ == "__main__":
    with KINDS[sys.argv[1]](sys.argv[2]) as call:
        print(json.dumps({"seconds": seconds_of(call, int(sys.argv[3]))}))
