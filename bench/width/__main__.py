"""Times algorithms, environments, planners and files on untuned sizes, and flags the slow ones."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from cells import Cell, report
from width import envs, learners, planners, readers, storage
from width.clients import connected

PARTS = {
    "step": envs.stepping,
    "hosted": envs.hosted,
    "deep-training": learners.deep_training,
    "deep-calls": learners.deep_calls,
    "classic-training": learners.classic_training,
    "classic-calls": learners.classic_calls,
    "features": learners.features,
    "pixels": learners.pixels,
    "games": learners.games,
    "planners": planners.planners,
    "readers": readers.readers,
    "storage": storage.storage,
}


def main() -> None:
    parser = argparse.ArgumentParser("./run bench width", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--all", action="store_true", help="print the cells that pass, too")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(unknown)}; choose from {', '.join(PARTS)}")
    cells: list[Cell] = []
    with tempfile.TemporaryDirectory() as state, connected(Path(state)) as clients:
        for part in options.parts or PARTS:
            start = time.perf_counter()
            cells += PARTS[part](clients)
            print(f"{part}: {time.perf_counter() - start:.0f} s", file=sys.stderr)
    report(cells, options.all)


if __name__ == "__main__":
    main()
