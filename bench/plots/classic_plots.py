"""Redraws the classic comparisons of Sutton and Barto's textbook from a real server.

    RLSERVE_BINARY=build/bin/rlserve python bench/plots/classic_plots.py [NAME...]

It prints the figure behind each curve, and fails if a comparison does not come out as in the book.
"""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from matplotlib.figure import Figure

import classic_experiments as experiments
import rlserve
from classic_experiments import Comparison

COMPARISONS: dict[str, Callable[[rlserve.Client, int], Comparison]] = {
    "ucb": experiments.ucb,
    "random-walk": experiments.random_walk,
    "cliff": experiments.cliff,
    "maximization-bias": experiments.maximization_bias,
    "baseline": experiments.baseline,
    "importance-sampling": experiments.importance_sampling,
}


def draw(comparison: Comparison, path: Path) -> None:
    figure = Figure(figsize=(5.6, 3.4), layout="constrained")
    axes = figure.subplots()
    for label, curve in comparison.curves.items():
        axes.plot(comparison.x, curve, label=label, linewidth=1.1)
    for label, level in comparison.levels.items():
        axes.axhline(level, label=label, color="gray", linestyle="--", linewidth=0.8)
    axes.set(**comparison.axes)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=100, metadata={"Software": None})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(COMPARISONS))
    parser.add_argument("--output", type=Path, default=Path(__file__).parents[2] / "docs/images")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--server", help="an address; without one, a private server is started")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(COMPARISONS):
        parser.error(f"no comparison is called {min(unknown)}; try {', '.join(COMPARISONS)}")

    arguments.output.mkdir(parents=True, exist_ok=True)
    agreed = True
    with rlserve.connect(arguments.server) if arguments.server else rlserve.local() as client:
        for name in arguments.names or COMPARISONS:
            comparison = COMPARISONS[name](client, arguments.seed)
            draw(comparison, arguments.output / f"{name}.png")
            agreed &= comparison.agrees()
            verdict = "as in the book" if comparison.agrees() else "NOT as in the book"
            figures = "; ".join(f"{k}: {v:.3g}" for k, v in comparison.summary().items())
            print(f"{name}, {verdict}. {figures}", flush=True)
    return 0 if agreed else 1


if __name__ == "__main__":
    sys.exit(main())
