"""What a row of the table is: its sides, how they take turns, and how they are compared."""

import functools
import statistics
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

HEADING = "| Work | rlserve | Peer | rlserve is | Goal | Met |\n|---|---|---|---|---|---|"


@dataclass(frozen=True)
class Trial:
    """One repeat of a row."""

    seed: int
    scale: float

    def size(self, full: int) -> int:
        return max(1, round(full * self.scale))


@dataclass(frozen=True)
class Sample:
    """A measurement, of which less is better, and what shows that the work was done.

    The table gives the median of `value`, `score` and `gflops`, and the middle run's `note`.
    """

    value: float
    note: str = ""
    score: float | None = None  # The return of the policy that was learned.
    gflops: float | None = None  # For each core that the side was given.


Side = Callable[[Trial], Sample]


@dataclass(frozen=True)
class Goal:
    """A line of the table, which compares one of our sides with the fastest of some peers.

    With neither `speedup` nor `under`, the comparison is only reported.
    """

    speedup: float | None = None  # The least ratio of the peer's value to ours.
    ours: str = ""  # A key of `Row.ours`, if there are several.
    peers: Sequence[str] = ()  # Keys of `Row.peers`; by default all.
    under: float | None = None  # A bound on our value, for a row without peers.


@dataclass(frozen=True)
class Row:
    """One piece of work. Each side runs once a trial, however many goals name it."""

    name: str
    work: str  # With what the clock leaves out, unless it covers whole processes.
    ours: Side | Mapping[str, Side]
    peers: Mapping[str, Side] = field(default_factory=dict)
    goals: Sequence[Goal] = (Goal(),)
    unit: str = "s"
    peer_runs: int | None = None  # A limit for peers that take minutes.
    by_default: bool = True  # Whether it runs without being named.


Samples = dict[str, list[Sample]]


def fastest_of(settings: Mapping[str, Side], share: float) -> Side:
    """A side with whichever setting is fastest on `share` of the work, which is chosen once."""

    @functools.cache
    def best(scale: float) -> str:
        trial = Trial(0, share * scale)
        next(iter(settings.values()))(trial)  # Or the first would pay for filling the caches.
        return min(settings, key=lambda name: settings[name](trial).value)

    def side(trial: Trial) -> Sample:
        name = best(trial.scale)
        sample = settings[name](trial)
        note = ", ".join(filter(None, (name, sample.note)))
        return Sample(sample.value, note, sample.score, sample.gflops)

    return side


def measure(row: Row, trials: Sequence[Trial]) -> tuple[Samples, Samples]:
    """Our samples and the peers'. Sides take turns, so that a slow spell falls on all of them."""
    variants = row.ours if isinstance(row.ours, Mapping) else {"": row.ours}
    ours: Samples = {name: [] for name in variants}
    peers: Samples = {name: [] for name in row.peers}
    for number, trial in enumerate(trials, 1):
        turns = [(f"rlserve {name}".strip(), side, ours[name]) for name, side in variants.items()]
        if number <= (row.peer_runs or number):
            turns += [(name, side, peers[name]) for name, side in row.peers.items()]
        for name, side, samples in turns:
            samples.append(side(trial))
            progress = f"{row.name}, {number} of {len(trials)}, {name}"
            print(f"{progress}: {_cell(samples[-1:], row.unit)}", file=sys.stderr)
    return ours, peers


def lines(row: Row, ours: Samples, peers: Samples, peak: float | None = None) -> list[str]:
    """A line of Markdown for each goal. `peak` is that of one core, in GFLOP/s."""
    table = []
    for goal in row.goals:
        value = _median(ours[goal.ours])
        rivals = sorted(goal.peers or peers, key=lambda name: _median(peers[name]))
        cells = [f"{name}: {_cell(peers[name], row.unit, peak)}" for name in rivals]
        if rivals and len(peers[rivals[0]]) < len(ours[goal.ours]):
            cells.append(f"Runs: {len(peers[rivals[0]])}")
        result = target = verdict = ""
        if rivals:
            speedup = _median(peers[rivals[0]]) / value
            result = _ratio(speedup)
            if goal.speedup is not None:
                target, verdict = _ratio(goal.speedup), _verdict(speedup >= goal.speedup)
        if goal.under is not None:
            target, verdict = f"under {goal.under:g} {row.unit}", _verdict(value < goal.under)
        work = "; ".join(filter(None, (row.work, goal.ours)))
        our_cell = _cell(ours[goal.ours], row.unit, peak)
        table.append(_line(work, our_cell, "<br>".join(cells), result, target, verdict))
    return table


def failed(row: Row) -> str:
    return _line(row.work, "", "", "", "", "**failed**")


def _line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def _median(samples: Sequence[Sample]) -> float:
    return statistics.median(sample.value for sample in samples)


def _number(value: float) -> str:
    """Three digits, with no exponent for a large one."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _cell(samples: Sequence[Sample], unit: str, peak: float | None = None) -> str:
    ordered = sorted(samples, key=lambda sample: sample.value)
    text = f"{_number(_median(samples))} {unit}"
    if len(samples) > 1:
        text += f" ({_number(ordered[0].value)} to {_number(ordered[-1].value)})"
    notes = [ordered[len(ordered) // 2].note]
    if scores := [sample.score for sample in samples if sample.score is not None]:
        notes.append(f"return {_number(statistics.median(scores))}")
    if peak and (rates := [sample.gflops for sample in samples if sample.gflops is not None]):
        notes.append(f"{statistics.median(rates) / peak:.0%} of peak")
    return "; ".join(filter(None, (text, ", ".join(filter(None, notes)))))


def _ratio(speedup: float) -> str:
    return f"{_number(speedup)}x as fast" if speedup >= 1 else f"{_number(1 / speedup)}x as long"


def _verdict(met: bool) -> str:
    return "yes" if met else "**no**"
