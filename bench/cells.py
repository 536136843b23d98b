"""The cells of the width sweep, and the rule that flags one as too slow."""

import ctypes
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

# A cell is flagged when it takes this many times as long as expected.
TOLERANCE = 2
# Long enough to average over, and short enough for a thousand cells.
CELL_SECONDS = 0.015


@dataclass(frozen=True)
class Cell:
    """The time for one `unit` of some work.

    It is held to `predicted`, which comes from its arithmetic. Without that, it is held to its
    neighbours: to `fixed` plus `size` at the median pace of its family.
    """

    family: str
    name: str
    seconds: float
    unit: str = "call"
    predicted: float | None = None
    size: float = 1
    fixed: float = 0


def expected_seconds(cell: Cell, cells: Sequence[Cell]) -> float:
    if cell.predicted is not None:
        return cell.predicted
    family = [it for it in cells if it.family == cell.family and it.predicted is None]
    paces = [(it.seconds - it.fixed) / it.size for it in family]
    return cell.fixed + cell.size * max(statistics.median(paces), 0)


def report(cells: Sequence[Cell], everything: bool = False) -> None:
    """Prints a Markdown table of the flagged cells, worst first, or of all in their own order."""
    rated = [(cell.seconds / expected_seconds(cell, cells), cell) for cell in cells]
    flagged = sorted((pair for pair in rated if pair[0] > TOLERANCE), key=lambda pair: -pair[0])
    print("| Family | Cell | Time | Of the expected | By |\n|---|---|---|---|---|")
    for ratio, cell in rated if everything else flagged:
        taken = f"{_duration(cell.seconds)} per {cell.unit}"
        verdict = f"**{ratio:.1f}x**" if ratio > TOLERANCE else f"{ratio:.1f}x"
        rule = "neighbours" if cell.predicted is None else "arithmetic"
        print(f"| {cell.family} | {cell.name} | {taken} | {verdict} | {rule} |")
    print(f"\n{len(flagged)} of {len(cells)} cells take over {TOLERANCE}x as long as expected.")


def cpu_clock(*pids: int) -> Callable[[], float]:
    """The processor time of these processes together, which other work hardly disturbs."""
    clocks = []
    for pid in pids:
        clock = ctypes.c_int()
        if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) != 0:
            raise ProcessLookupError(pid)
        clocks.append(clock.value)
    return lambda: sum(map(time.clock_gettime, clocks))


def seconds_each(repeat: Callable[[int], object], clock: Callable[[], float]) -> float:
    """The time of one call, after one to warm up. `repeat(count)` makes that many."""
    repeat(1)
    start, calls, count = clock(), 0, 1
    while True:
        repeat(count)
        calls += count
        spent = clock() - start
        if spent >= CELL_SECONDS:
            return spent / calls
        count = min(8 * calls, 1 + int(calls * (CELL_SECONDS / max(spent, 1e-9) - 1)))


def _duration(seconds: float) -> str:
    for name, unit in ("s", 1), ("ms", 1e-3), ("us", 1e-6):
        if seconds >= unit:
            return f"{seconds / unit:.3g} {name}"
    return f"{seconds / 1e-9:.3g} ns"
