"""What the benchmark scripts share: timing whole processes in turn, and printing the table.

A script makes a list of `Row`s and passes it to `main`.
"""

import argparse
import contextlib
import importlib.metadata
import json
import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BENCH = Path(__file__).resolve().parent
ROOT = BENCH.parent
RLSERVE = Path(os.environ.get("RLSERVE_BINARY") or ROOT / "build/bin/rlserve").resolve()


@dataclass(frozen=True)
class Trial:
    """One repeat of a row."""

    seed: int
    scale: float

    def size(self, full: int) -> int:
        return max(1, round(full * self.scale))


@dataclass(frozen=True)
class Sample:
    """A measurement, of which less is better, and a note that shows what work was done."""

    value: float
    note: str = ""


Side = Callable[[Trial], Sample]


@dataclass(frozen=True)
class Row:
    """`goal` is the least ratio of the peer's value to ours, or with no peer, our largest value."""

    name: str
    work: str
    ours: Side
    goal: float
    peer: Side | None = None
    peer_name: str = ""
    unit: str = "s"


def run(*command: object) -> tuple[float, Any]:
    """Runs a process. Gives its wall time, and the JSON on the last line of its output."""
    environment = {
        **os.environ,
        "RLSERVE_BINARY": str(RLSERVE),
        "PYTHONPATH": str(ROOT / "client/python"),
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
    }
    words = [str(word) for word in command]
    start = time.perf_counter()
    result = subprocess.run(words, capture_output=True, text=True, env=environment, check=False)
    seconds = time.perf_counter() - start
    if result.returncode != 0:
        sys.exit(f"{' '.join(words)} failed:\n{result.stderr}")
    return seconds, json.loads(result.stdout.splitlines()[-1])


def run_rlserve(*arguments: object) -> tuple[float, Any]:
    """`run` for a command of the CLI, in a new state directory."""
    with tempfile.TemporaryDirectory() as state:
        return run(RLSERVE, *arguments, "--json", "--state-dir", state)


def run_workload(name: str, *arguments: object) -> tuple[float, Any]:
    """`run` for a script in workloads/."""
    return run(sys.executable, BENCH / "workloads" / f"{name}.py", *arguments)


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


def _cell(samples: Sequence[Sample], unit: str) -> str:
    values = sorted(sample.value for sample in samples)
    middle = sorted(samples, key=lambda sample: sample.value)[len(samples) // 2]
    spread = f" ({values[0]:.3g} to {values[-1]:.3g})" if len(values) > 1 else ""
    note = f"; {middle.note}" if middle.note else ""
    return f"{statistics.median(values):.3g} {unit}{spread}{note}"


def _ratio(speedup: float) -> str:
    return f"{speedup:.3g}x as fast" if speedup >= 1 else f"{1 / speedup:.3g}x as long"


def _measure(row: Row, trials: Sequence[Trial]) -> list[str]:
    ours, theirs = [], []
    for trial in trials:  # In turn, so that a slow spell of the machine falls on both sides.
        print(f"{row.name}: {trial.seed + 1} of {len(trials)}", file=sys.stderr)
        ours.append(row.ours(trial))
        if row.peer:
            theirs.append(row.peer(trial))
    value = statistics.median(sample.value for sample in ours)
    if row.peer:
        speedup = statistics.median(sample.value for sample in theirs) / value
        peer = f"{row.peer_name}: {_cell(theirs, row.unit)}"
        result, goal, met = _ratio(speedup), _ratio(row.goal), speedup >= row.goal
    else:
        peer, result, goal, met = "", "", f"under {row.goal:g} {row.unit}", value < row.goal
    return [row.work, _cell(ours, row.unit), peer, result, goal, "yes" if met else "**no**"]


def _setting(packages: Sequence[str]) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    versions = [subprocess.check_output([RLSERVE, "--version"], text=True).strip()]
    versions.append(f"Python {platform.python_version()}")
    for package in packages:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions.append(f"{package} {importlib.metadata.version(package)}")
    return (
        f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"{platform.freedesktop_os_release()['PRETTY_NAME']}. {', '.join(versions)}."
    )


def main(description: str | None, rows: Sequence[Row], packages: Sequence[str]) -> None:
    """Prints a Markdown table of the rows asked for, and the versions of `packages`."""
    names = [row.name for row in rows]
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(names)}")
    parser.add_argument("--repeat", type=int, default=5, help="runs of each side (default: 5)")
    parser.add_argument("--scale", type=float, default=1, help="a share of the work, for a trial")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(names):
        parser.error(f"there is no row {', '.join(unknown)}; choose from {', '.join(names)}")
    if options.repeat < 1 or options.scale <= 0:
        parser.error("--repeat and --scale must be above 0")
    if not RLSERVE.exists():
        parser.error(f"{RLSERVE} is missing: build it, or set RLSERVE_BINARY")

    trials = [Trial(seed, options.scale) for seed in range(options.repeat)]
    print("| Work | rlserve | Peer | rlserve is | Goal | Met |\n|---|---|---|---|---|---|")
    for row in rows:
        if row.name in (options.rows or names):
            print(f"| {' | '.join(_measure(row, trials))} |", flush=True)
    scaled = "" if options.scale == 1 else f", at {options.scale:g} of the full size"
    print(f"\nWhole processes, median of {options.repeat}{scaled}. {_setting(packages)}")
