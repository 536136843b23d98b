"""Draws learning curves that `python -m rlserve train ... --curve FILE.csv` wrote.

python bench/plots/pixel_curves.py docs/images/pong.png --goal 15 pong.csv
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("picture", type=Path)
    parser.add_argument("curves", type=Path, nargs="+", help="each is labelled with its name")
    parser.add_argument("--goal", type=float, help="a return to mark")
    arguments = parser.parse_args()

    figure = Figure(figsize=(5.6, 3.4), layout="constrained")
    axes = figure.subplots()
    for path in arguments.curves:
        curve = np.genfromtxt(path, delimiter=",", names=True, ndmin=1)
        steps = curve["step"] / 1000
        (line,) = axes.plot(steps, curve["episode_return"], label=path.stem, linewidth=1.1)
        axes.plot(steps, curve["validation_return"], ".", color=line.get_color())
    if arguments.goal is not None:
        axes.axhline(arguments.goal, color="gray", linestyle="--", linewidth=0.8)
    axes.set(xlabel="Thousands of steps", ylabel="Return")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(arguments.picture, dpi=100, metadata={"Software": None})


if __name__ == "__main__":
    main()
