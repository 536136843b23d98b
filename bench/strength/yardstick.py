"""What the scripts that measure a game-playing agent share."""

import argparse
import math
import os
from pathlib import Path

import rlserve

ROOT = Path(__file__).resolve().parents[2]
RLSERVE = Path(os.environ.get("RLSERVE_BINARY") or ROOT / "build/bin/rlserve").resolve()


def parser_for(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("agent")
    place = parser.add_mutually_exclusive_group(required=True)
    place.add_argument("--server", metavar="HOST:PORT")
    place.add_argument("--state-dir", metavar="DIR", help="start a private server there")
    parser.add_argument("--simulations", type=int, default=800)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1, help="how many to work on at once")
    return parser


def connect(flags: argparse.Namespace) -> rlserve.Client:
    if flags.server:
        return rlserve.connect(flags.server)
    os.environ["RLSERVE_BINARY"] = str(RLSERVE)
    return rlserve.local(flags.state_dir)


def share(points: float, count: int) -> str:
    """With Wilson's 95% interval, which is a little wide if there are half points."""
    mean, spread = points / count, 1.96**2 / count
    middle = (mean + spread / 2) / (1 + spread)
    half = math.sqrt(spread * mean * (1 - mean) + spread**2 / 4) / (1 + spread)
    low, high = max(middle - half, 0), middle + half
    return f"{points:g} of {count} = {mean:.1%} (95% interval {low:.1%} to {high:.1%})"
