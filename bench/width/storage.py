"""Saving and loading a large replay, and a state directory of many agents.

Each is held to plain Python that copies, checksums and writes or reads the same bytes.
"""

import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from gymnasium.spaces import Box, Discrete

from cells import Cell
from processes import RLSERVE
from width.bulk_server import new_server, run, seconds_of

REPLAY_BYTES = 10**9
# The numbers in an observation.
WIDTHS = 7, 400
# Replay is filled by uploads of this size.
UPLOAD_BYTES = 10**8
AGENTS = 1_000


def storage(_: object) -> Iterator[Cell]:
    for width in WIDTHS:
        with tempfile.TemporaryDirectory() as state:
            yield from _replay(Path(state), width)
    with tempfile.TemporaryDirectory() as state:
        yield from _many_agents(Path(state))


def _replay(state: Path, width: int) -> Iterator[Cell]:
    family = f"{REPLAY_BYTES / 1e9:g} GB of replay, with observations of {width}"
    rows = UPLOAD_BYTES // (8 * width + 24)
    uploads = REPLAY_BYTES // UPLOAD_BYTES
    observations = np.random.default_rng(0).random((rows + 1, width), np.float32)
    spaces = Box(0, 1, (width,)), Discrete(2)
    with new_server(state) as server:
        agent = server.client.create_agent("full", "dqn", *spaces, replay_capacity=uploads * rows)
        for _ in range(uploads):
            agent.upload(observations[:-1], np.arange(rows) % 2, np.ones(rows), observations[1:])
        saving = server.python(agent.save)
        name = f"Python, save ({server.peak()})"
    segments = list(state.glob("agents/full/replay-*"))
    contents: list[bytes] = []
    reading = seconds_of(_read, segments, contents)
    yield Cell(family, name, saving, predicted=seconds_of(_write, contents, state / "plain"))
    contents.clear()

    with new_server(state) as server:
        loading = server.python(lambda: server.client.agent("full").info())
        yield server.cell(family, "Python", loading, reading, f", load ({server.peak()})")
    with new_server(state) as server:
        yield server.cell(family, "C++", server.cpp("load", "full"), reading, ", load")
    with new_server(state) as server:
        yield server.cell(family, "CLI", server.cli("show", "full"), reading, ", load")


def _many_agents(state: Path) -> Iterator[Cell]:
    family = f"{AGENTS:,} stored agents"
    serve = "serve", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--exit-with-stdin"
    with new_server(state) as server:
        server.client.create_agent("0", "dqn", "CartPole-v1")
        empty = server.python(run, RLSERVE, *serve, "--state-dir", state / "empty")
    for number in range(1, AGENTS):
        shutil.copytree(state / "agents/0", state / f"agents/{number}")
    peeking = seconds_of(_peek, state / "agents")
    with new_server(state) as server:
        starting = server.python(run, RLSERVE, *serve, "--state-dir", state)
        yield Cell(family, "start and stop a server", starting, predicted=empty)
        times = {
            "CLI": server.cli("list", "agents"),
            "C++": server.cpp("list"),
            "Python": server.python(server.client.list_agents),
        }
        for client, seconds in times.items():
            yield server.cell(family, client, seconds, peeking, ", list")


def _read(paths: list[Path], contents: list[bytes]) -> None:
    for path in paths:
        data = path.read_bytes()
        zlib.crc32(data)
        contents.append(bytes(memoryview(data)))


def _write(contents: list[bytes], path: Path) -> None:
    with path.open("wb", buffering=0) as file:
        for data in contents:
            copy = bytes(memoryview(data))
            zlib.crc32(copy)
            file.write(copy)
        os.fdatasync(file.fileno())
    path.unlink()


def _peek(agents: Path) -> None:
    """Finds each agent's newest checkpoint, and reads its beginning."""
    for folder in agents.iterdir():
        with max(folder.glob("checkpoint-*")).open("rb") as file:
            file.read(1024)
