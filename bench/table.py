"""Times rlserve beside its peers, and prints the table of docs/performance.md.

`./run bench` builds the programs, installs the peers and calls this. The table goes to stdout, a
row at a time, and each run's figure to stderr.
"""

import argparse
import contextlib
import importlib
import importlib.metadata
import pkgutil
import platform
import re
import subprocess
import sys
import time
import traceback
from collections.abc import Mapping, Sequence
from pathlib import Path

import side_by_side
from processes import BENCH, CORES, RLSERVE, run
from side_by_side import Row, Trial

Groups = Mapping[str, Sequence[Row]]


def find_groups() -> Groups:
    names = [module.name for module in pkgutil.iter_modules([str(BENCH / "rows")])]
    return {name: importlib.import_module(f"rows.{name}").ROWS for name in names}


def choose(groups: Groups, names: Sequence[str]) -> list[Row]:
    """The rows and groups that are named, in that order. Raises KeyError for an unknown name."""
    choices = {name: [row for row in rows if row.by_default] for name, rows in groups.items()}
    choices |= {row.name: [row] for rows in groups.values() for row in rows}
    return list({row.name: row for name in names or groups for row in choices[name]}.values())


def print_rows(rows: Sequence[Row], trials: Sequence[Trial], peak: float | None) -> list[str]:
    """Gives the names of those that failed."""
    failures = []
    print(side_by_side.HEADING, flush=True)
    for row in rows:
        start = time.perf_counter()
        try:
            lines = side_by_side.lines(row, *side_by_side.measure(row, trials), peak)
        except Exception:  # One broken peer should not cost the rest of the table.
            traceback.print_exc()
            failures.append(row.name)
            lines = [side_by_side.failed(row)]
        print(f"{row.name} took {time.perf_counter() - start:.0f} s", file=sys.stderr)
        print(*lines, sep="\n", flush=True)
    return failures


def measure_peak() -> float | None:
    program = RLSERVE.with_name("peak")
    return run(program)[1]["gflops"] if program.exists() else None


def hardware(peak: float | None) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    limit = f", each with a measured peak of {peak:.0f} GFLOP/s" if peak else ""
    system = platform.freedesktop_os_release()["PRETTY_NAME"]
    return f"{model[1] if model else platform.machine()}, {CORES} cores{limit}. {system}."


def versions() -> str:
    found = [subprocess.check_output([RLSERVE, "--version"], text=True).strip()]
    found.append(f"Python {platform.python_version()}")
    for package in re.findall(r"^[\w-]+", (BENCH / "requirements.txt").read_text(), re.MULTILINE):
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            found.append(f"{package} {importlib.metadata.version(package)}")
    return f"{', '.join(found)}."


def listing(groups: Groups) -> str:
    text = "groups and their rows (those in brackets run only when named):\n"
    for name, rows in groups.items():
        names = (row.name if row.by_default else f"[{row.name}]" for row in rows)
        text += f"  {name}: {' '.join(names)}\n"
    return text


def main() -> None:
    groups = find_groups()
    parser = argparse.ArgumentParser(
        "./run bench",
        description=__doc__,
        epilog=listing(groups),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("rows", nargs="*", metavar="ROW", help="rows or groups (default: all)")
    parser.add_argument("--repeat", type=int, default=5, help="runs of each side (default: 5)")
    parser.add_argument("--scale", type=float, default=1, help="a share of the work, for a trial")
    parser.add_argument("--seed", type=int, default=0, help="that of the first run (default: 0)")
    options = parser.parse_args()
    try:
        rows = choose(groups, options.rows)
    except KeyError as name:
        parser.error(f"there is no row {name}; here are the {listing(groups)}")
    if options.repeat < 1 or options.scale <= 0:
        parser.error("--repeat and --scale must be above 0")
    if not RLSERVE.exists():
        parser.error(f"{RLSERVE} is missing: build it, or set RLSERVE_BINARY")

    trials = [Trial(options.seed + number, options.scale) for number in range(options.repeat)]
    peak = measure_peak()
    failures = print_rows(rows, trials, peak)
    scaled = "" if options.scale == 1 else f", at {options.scale:g} of the full size"
    print(f"\nMedian and range of {options.repeat}{scaled}. {hardware(peak)} {versions()}")
    if failures:
        sys.exit(f"these rows failed: {' '.join(failures)}")


if __name__ == "__main__":
    main()
