"""Every reader of files: MDPs and logs in CSV, and settings, spaces and policies in JSON.

CSV is held to NumPy's reader, and JSON to protobuf's parser in Python, plus the same work without
a file.
"""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf import json_format, struct_pb2
from gymnasium.spaces import Box, Discrete

from cells import Cell
from width.bulk_server import Server, new_server, seconds_of

ROWS = 1_000, 10_000_000
# NumPy reads this many, and the rest is in proportion.
SAMPLE_ROWS = 200_000
ACTIONS = 17
# The rows of a log repeat after this many, in new episodes.
BLOCK_ROWS = 1_000


def readers(_: object) -> Iterator[Cell]:
    for rows in ROWS:
        yield from _mdp_files(rows)
        yield from _logs(rows)
    with tempfile.TemporaryDirectory() as folder, new_server(Path(folder)) as server:
        yield from _json_files(server, Path(folder) / "file.json")


def _mdp_files(rows: int) -> Iterator[Cell]:
    """At discount 0, solving is two sweeps."""
    states = -(-rows // (2 * ACTIONS))
    successors = np.random.default_rng(0).integers(states, size=(states, ACTIONS, 2))
    tails = [[f",a{a},s%d,{p},{a / 7:.4f}\n" for p in (0.75, 0.25)] for a in range(ACTIONS)]
    template = "".join(f"s@{tail}" for pair in tails for tail in pair)
    named = "".join(
        template.replace("@", str(state)) % tuple(row.tolist())
        for state, row in enumerate(successors.reshape(states, -1))
    ).encode()
    header = b"state,action,next_state,probability,reward\n"
    with tempfile.TemporaryDirectory() as folder:
        numbers, names = Path(folder) / "numbers.csv", Path(folder) / "names.csv"
        numbers.write_bytes(header + named.translate(None, b"sa"))
        names.write_bytes(header + named)
        del named
        reading = _numpy_reading(numbers, rows)
        with new_server(Path(folder)) as server:
            solve, read = server.client.solve, server.client.read_mdp
            mdps = []
            python = server.python(lambda: mdps.append(read(numbers)))
            sending = server.python(solve, mdps.pop(), discount=0)
            times = {
                "Python": python + sending,
                "C++": server.cpp("read", numbers),
                "CLI": server.cli("solve", numbers, "--discount", 0, "--json"),
            }
            family = f"an MDP file of {rows:,} rows ({server.peak()})"
            yield from _cells(family, times, reading + sending, server)
            seconds = server.cli("solve", names, "--discount", 0, "--json")
            yield server.cell(family, "CLI", seconds, reading + sending, ", with names")


def _logs(rows: int) -> Iterator[Cell]:
    observations = np.random.default_rng(0).normal(size=(BLOCK_ROWS + 1, 4)).astype(np.float32)
    actions, ends = np.arange(BLOCK_ROWS) % ACTIONS, np.arange(BLOCK_ROWS) % 100 == 99
    cells = [",".join(f"{number:.6f}" for number in row) for row in observations]
    block = "".join(
        f"@{row // 100},{cells[row]},{actions[row]},1.0,{cells[row + 1]},{ends[row]:d}\n"
        for row in range(BLOCK_ROWS)
    )
    columns = [f"observation.{index}" for index in range(4)]
    header = ["episode", *columns, "action", "reward", *(f"next_{name}" for name in columns)]
    blocks = rows // BLOCK_ROWS
    with tempfile.TemporaryDirectory() as folder, new_server(Path(folder)) as server:
        path = Path(folder) / "log.csv"
        with path.open("w") as file:
            print(*header, "terminated", sep=",", file=file)
            file.writelines(block.replace("@", str(number)) for number in range(blocks))
        spaces = Box(-np.inf, np.inf, (4,)), Discrete(ACTIONS)
        agents = [server.client.create_agent(None, "dqn", *spaces) for _ in range(4)]
        repeats = min(blocks, SAMPLE_ROWS // BLOCK_ROWS)
        table = observations[:-1], actions, np.ones(BLOCK_ROWS), observations[1:], ends
        arrays = [np.concatenate([column] * repeats) for column in table]
        storing = server.python(agents[0].upload, *arrays) * blocks / repeats
        times = {
            "Python": server.python(agents[1].upload, path),
            "C++": server.cpp("upload", agents[2].name, path),
            "CLI": server.cli("upload", agents[3].name, path),
        }
        family = f"a log of {rows:,} rows ({server.peak()})"
        yield from _cells(family, times, _numpy_reading(path, rows) + storing, server)
        for agent in agents:
            agent.delete()


def _json_files(server: Server, path: Path) -> Iterator[Cell]:
    """Only the CLI reads these."""

    def cell(
        family: str, contents: object, without_file: float, *command: object
    ) -> Iterator[Cell]:
        text = json.dumps(contents)
        path.write_text(text)
        parsing = seconds_of(json_format.Parse, text, struct_pb2.Struct())
        return _cells(family, {"CLI": server.cli(*command, path)}, parsing + without_file, server)

    create = server.client.create_agent
    for size in 48, 100_000:
        high = np.arange(1, size + 1, dtype=np.float32)
        box = {"shape": [size], "low": (-high).tolist(), "high": high.tolist()}
        spaces = {"observation_space": {"box": box}, "action_space": {"discrete": {"n": ACTIONS}}}
        direct = server.python(create, None, "dqn", Box(-high, high), Discrete(ACTIONS), hidden=[7])
        command = "create", f"spaces-{size}", "dqn", "--set", "hidden=[7]", "--spaces"
        yield from cell(f"spaces of {size:,} numbers", spaces, direct, *command)

    settings: dict[str, Any] = {"hidden": [48, 100, 400], "discount": 0.9, "learning_rate": 1e-3}
    direct = server.python(create, None, "dqn", "CartPole-v1", **settings)
    configure = "create", "configured", "dqn", "--env", "CartPole-v1", "--config"
    yield from cell("settings", settings, direct, *configure)

    for points in 48, 100_000:
        solve = "solve", "TwoExits-v0", "--env-set", f"points={points}", "--json", "--policy"
        policy = server.client.solve("TwoExits-v0", points=points).policy.tolist()
        direct = server.cli(*solve, "uniform") - server.idle["CLI"]
        yield from cell(f"a policy for {points:,} states", {"policy": policy}, direct, *solve)


def _numpy_reading(path: Path, rows: int) -> float:
    sample = min(rows, SAMPLE_ROWS)
    return seconds_of(np.loadtxt, path, delimiter=",", skiprows=1, max_rows=sample) * rows / sample


def _cells(
    family: str, times: dict[str, float], predicted: float, server: Server
) -> Iterator[Cell]:
    return (server.cell(family, client, seconds, predicted) for client, seconds in times.items())
