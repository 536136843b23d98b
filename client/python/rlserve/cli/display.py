"""A run's progress on standard error, its curve in a file, and its result in words."""

import csv
import dataclasses
import datetime
import os
import sys
import time
from typing import Any, TextIO

from rlserve.cli.training import CurvePoint, Progress

_REDRAW_SECONDS = 0.1
_LEAST_SECONDS_BETWEEN_LINES = 5


class ProgressBar:
    """A bar that is redrawn on a terminal, and otherwise plain lines that grow sparser."""

    def __init__(self) -> None:
        self._on_terminal = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._next = time.monotonic() + (0 if self._on_terminal else _LEAST_SECONDS_BETWEEN_LINES)

    def show(self, progress: Progress) -> None:
        now = time.monotonic()
        if now < self._next:
            return
        try:
            if self._on_terminal:
                self._next = now + _REDRAW_SECONDS
                width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
                print(f"\r{_bar(progress, width)}\x1b[K", end="", file=sys.stderr, flush=True)
            else:
                self._next = now + max(_LEAST_SECONDS_BETWEEN_LINES, progress.seconds / 10)
                print("  ".join(_figures(progress)), file=sys.stderr, flush=True)
        except OSError:  # The terminal or the pipe has closed, which must not cost the run.
            self._on_terminal, self._next = False, float("inf")

    def close(self) -> None:
        if self._on_terminal:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


class CurveFile:
    """Appends each point as it is measured, so that a resumed run continues the same file."""

    def __init__(self, file: TextIO) -> None:
        self._file, self._written = file, 0
        if not file.seekable() or file.tell() == 0:
            csv.writer(file).writerow(field.name for field in dataclasses.fields(CurvePoint))

    def extend(self, curve: list[CurvePoint]) -> None:
        if len(curve) > self._written:
            csv.writer(self._file).writerows(map(dataclasses.astuple, curve[self._written :]))
            self._file.flush()
            self._written = len(curve)


def describe(result: dict[str, Any]) -> str:
    """What `--json` would print, for people."""
    env, mean, mark = result["env"], result["eval_return"], result["pass_mark"]
    if result["state"] == "stopped":
        verdict = f"The run on {env} stopped after {result['run_steps']:,} steps."
    elif mean is None:
        verdict = f"Trained on {env}, with no evaluation."
    elif mark is None:
        verdict = f"Trained on {env}, which has no pass mark: the mean return is {mean:.5g}."
    else:
        solved = "solved" if result["solved"] else "not solved"
        verdict = (
            f"{env} is {solved}: the mean return is {mean:.5g}, and the pass mark is {mark:g}."
        )
    rows = {
        "agent": "{agent} ({algorithm}, {parameters:,} parameters)".format_map(result),
        "this run": f"{result['run_steps']:,} steps in {_duration(result['seconds'])}",
        "in all": "{steps:,} steps, {episodes:,} episodes, {updates:,} updates".format_map(result),
    }
    if result["policy_step"] is not None:
        rows["policy"] = f"the best of the run, from step {result['policy_step']:,}"
    if evaluation := result["evaluation"]:
        rows["mean return"] = (
            "{mean_return:.5g} over {episodes:,} fresh episodes, "
            "with a standard error of {standard_error:.3g}"
        ).format_map(evaluation)
        rows["returns"] = "from {min_return:.5g} to {max_return:.5g}".format_map(evaluation)
        rows["mean length"] = (
            "{mean_length:.5g} steps, with {truncated_episodes:,} episodes truncated"
        ).format_map(evaluation)
    return "\n".join([verdict, *(f"  {name:<13}{text}" for name, text in rows.items())])


def _share_spent(progress: Progress) -> float:
    """Of the steps or the time, whichever will run out first."""
    spent = (progress.steps, progress.max_steps), (progress.seconds, progress.max_seconds)
    return min(1, max((used / limit for used, limit in spent if limit), default=0))


def _figures(progress: Progress) -> list[str]:
    """The most useful first."""
    share = _share_spent(progress)
    figures = [f"{int(100 * share):3}%", f"{progress.steps:,} steps"]
    if progress.activity != "training":
        figures.append(progress.activity)
    for name, value in (("return", progress.episode_return), ("best", progress.best_return)):
        if value is not None:
            figures.append(f"{name} {value:,.0f}" if abs(value) >= 100 else f"{name} {value:.3g}")
    if progress.activity != "evaluating" and share > 0 and progress.seconds > 0:
        figures.append(f"{_duration(progress.seconds * (1 - share) / share)} left")
        figures.append(f"{progress.steps / progress.seconds:,.0f} steps/s")
    return figures


def _bar(progress: Progress, width: int) -> str:
    cells = min(width // 5, 30)
    line = f"[{'#' * int(cells * _share_spent(progress)):.<{cells}}]"
    for figure in _figures(progress):
        if len(line) + 2 + len(figure) >= width:
            break
        line += f"  {figure}"
    return line


def _duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 60 else str(datetime.timedelta(seconds=round(seconds)))
