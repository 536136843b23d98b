"""Draws a league's exploitability beside that of plain self-play.

python bench/plots/league_plot.py docs/images/league.png
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import rlserve

# Plain self-play is the same learner with the league's devices switched off.
LEARNERS: dict[str, dict[str, Any]] = {
    "Plain self-play": {
        "main_agents": 1,
        "main_exploiters": 0,
        "league_exploiters": 0,
        "self_play": 1,
        "max_versions": 1,
        "freeze_interval": 0,
        "averaging": 0,
        "entropy": 0,
        "magnet": 0,
    },
    "League": {},
}
COLOURS = {"Plain self-play": "tab:orange", "League": "tab:blue"}
MEMBERS = {"Plain self-play": 1, "League": 4}
# The title, the steps for each member, and the exploitability to stay under.
GAMES = {
    "RockPaperScissors-v0": ("Rock-paper-scissors", 5 * 10**6, 0.02),
    "KuhnPoker-v0": ("Kuhn poker", 25 * 10**6, 0.02),
    "LeducPoker-v0": ("Leduc poker", 8 * 10**7, 0.15),
}
CORNERS = np.array([[0, 0], [1, 0], [0.5, 0.75**0.5]])


def draw_orbit(axes: Axes, client: rlserve.Client, seed: int) -> None:
    """The first seat's policy, as a point of the triangle of all policies."""
    first_seat = np.eye(8, dtype=np.int8)[0]
    axes.fill(*CORNERS.T, fill=False, edgecolor="gray", linewidth=0.8)
    for name, corner in zip(("rock", "paper", "scissors"), CORNERS, strict=True):
        axes.annotate(
            name, corner, (0, 4 if corner[1] else -12), "data", "offset points", ha="center"
        )
    for label, settings in LEARNERS.items():
        agent = client.create_agent(None, "league", "RockPaperScissors-v0", seed=seed, **settings)
        points = []
        for _ in range(150):
            agent.train(4096 * MEMBERS[label], eval_episodes=0)
            points.append(agent.probabilities(first_seat) @ CORNERS)
        axes.plot(*np.transpose(points), color=COLOURS[label], linewidth=0.9)
    axes.set(title="Rock-paper-scissors, at the start", aspect="equal", ylim=(-0.1, 1))
    axes.axis("off")


def draw_curves(axes: Axes, client: rlserve.Client, env: str, seed: int) -> None:
    title, steps, goal = GAMES[env]
    for label, settings in LEARNERS.items():
        agent = client.create_agent(None, "league", env, seed=seed, **settings)
        agent.train(steps * MEMBERS[label], eval_episodes=0)
        graded = [point for point in agent.history() if "exploitability" in point.values]
        unit = 1e6 * MEMBERS[label]
        curve = [(point.transitions / unit, point.values["exploitability"]) for point in graded]
        axes.plot(*np.transpose(curve), label=label, color=COLOURS[label], linewidth=1.1)
        print(f"{title}, {label}: {curve[-1][1]:.4f}", flush=True)
    axes.axhline(goal, color="gray", linestyle="--", linewidth=0.8)
    axes.set(
        title=title,
        xlabel="Millions of steps for each member",
        ylabel="Exploitability",
        yscale="log",
    )
    axes.spines[["top", "right"]].set_visible(False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("picture", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()

    figure = Figure(figsize=(8.4, 6), layout="constrained")
    orbit, *panels = figure.subplots(2, 2).flat
    with rlserve.local(threads=arguments.threads) as client:
        draw_orbit(orbit, client, arguments.seed)
        for axes, env in zip(panels, GAMES, strict=True):
            draw_curves(axes, client, env, arguments.seed)
    orbit.legend(*panels[0].get_legend_handles_labels(), frameon=False, loc=(-0.3, 0.75))
    figure.savefig(arguments.picture, dpi=100, metadata={"Software": None})


if __name__ == "__main__":
    main()
