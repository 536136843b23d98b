"""Starts and times the processes that the rows compare."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

BENCH = Path(__file__).resolve().parent
ROOT = BENCH.parent
RLSERVE = Path(os.environ.get("RLSERVE_BINARY") or ROOT / "build/bin/rlserve").resolve()
CORES = len(os.sched_getaffinity(0))
TIMEOUT_SECONDS = 900


def run(*command: object, **variables: object) -> tuple[float, Any]:
    """Runs a process. Gives its wall time, and the JSON on the last line of its output.

    Numeric libraries get one thread, unless `variables` for the environment say otherwise.
    """
    environment = {
        **os.environ,
        "RLSERVE_BINARY": str(RLSERVE),
        "PYTHONPATH": str(ROOT / "client/python"),
        "PYTHONDONTWRITEBYTECODE": "",  # Or a peer might be compiled anew at each start.
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
        **{name: str(value) for name, value in variables.items()},
    }
    words = [str(word) for word in command]
    start = time.perf_counter()
    # A time limit in `subprocess` would poll for the exit, and so add to the time.
    result = subprocess.run(
        ["timeout", "--foreground", "--verbose", str(TIMEOUT_SECONDS), *words],
        capture_output=True,
        text=True,
        env=environment,
        check=False,
    )
    seconds = time.perf_counter() - start
    if result.returncode != 0:
        raise RuntimeError(f"{' '.join(words)} failed:\n{result.stderr}")
    return seconds, json.loads(result.stdout.splitlines()[-1])


def run_rlserve(*arguments: object) -> tuple[float, Any]:
    """`run` for a command of the CLI, in a new state directory."""
    with tempfile.TemporaryDirectory() as state:
        return run(RLSERVE, *arguments, "--json", "--state-dir", state)


def run_workload(name: str, *arguments: object, **variables: object) -> tuple[float, Any]:
    """`run` for a script in workloads/."""
    return run(sys.executable, BENCH / "workloads" / f"{name}.py", *arguments, **variables)


@contextlib.contextmanager
def serving(*command: object) -> Iterator[tuple[int, str]]:
    """The process id and address of a server that announces itself as `serve --json` does."""
    with subprocess.Popen(
        [str(word) for word in command], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        try:
            assert process.stdout
            yield process.pid, json.loads(process.stdout.readline())["grpc"]
        finally:
            process.terminate()


@contextlib.contextmanager
def serving_rlserve() -> Iterator[tuple[int, str]]:
    ports = "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"
    with (
        tempfile.TemporaryDirectory() as state,
        serving(RLSERVE, "serve", "--json", "--state-dir", state, *ports) as server,
    ):
        yield server
