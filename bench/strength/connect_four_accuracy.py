"""Counts the solved Connect Four positions in which an agent's move is right.

python bench/strength/connect_four_accuracy.py c4 positions.jsonl --state-dir agents --rollouts

Each line of the file has a "board" of 42 cells, top row first, with 1 for the first player and 2
for the second, and a "move score" for each column, which is -99 if it is full. A move is right if
its score has the sign of the best.
"""

import functools
import json
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import rlserve
import yardstick

ROWS, COLUMNS, FULL = 6, 7, -99


def move_order(board: list[int]) -> list[int]:
    """Moves that lead to `board`. If it has no line of four, nor has any position on the way."""
    stacks = [
        [cell for cell in reversed(board[column::COLUMNS]) if cell] for column in range(COLUMNS)
    ]
    pieces = sum(map(len, stacks))

    @functools.cache
    def rest(heights: tuple[int, ...]) -> tuple[int, ...] | None:
        played = sum(heights)
        if played == pieces:
            return ()
        for column, height in enumerate(heights):
            if stacks[column][height : height + 1] == [1 + played % 2]:
                later = rest((*heights[:column], height + 1, *heights[column + 1 :]))
                if later is not None:
                    return (column, *later)
        return None

    moves = rest((0,) * COLUMNS)
    floating = any(
        above and not below for above, below in zip(board, board[COLUMNS:], strict=False)
    )
    if moves is None or floating or len(board) != ROWS * COLUMNS:
        raise ValueError(f"no game leads to {board}")
    return list(moves)


def is_right(scores: list[int], column: int) -> bool:
    return scores[column] != FULL and bool(np.sign(scores[column]) == np.sign(max(scores)))


def main() -> None:
    parser = yardstick.parser_for(__doc__)
    parser.add_argument("positions", type=Path, metavar="FILE.jsonl")
    parser.add_argument("--rollouts", action="store_true", help="also measure plain tree search")
    flags = parser.parse_intermixed_args()
    rows = [json.loads(line) for line in flags.positions.read_text().splitlines() if line.strip()]
    games = [move_order(row["board"]) for row in rows]

    with yardstick.connect(flags) as client, ThreadPoolExecutor(flags.jobs) as pool:
        agent = client.agent(flags.agent)
        if agent.info().env_id != "ConnectFour-v0":
            sys.exit(f"{agent.name} is not an agent of ConnectFour-v0")

        def measure(label: str, search: Callable[..., rlserve.SearchResult], budget: int) -> None:
            def choose(index: int) -> int:
                return search(games[index], budget, seed=flags.seed * len(games) + index).action

            choices = zip(rows, pool.map(choose, range(len(games))), strict=True)
            right = sum(is_right(row["move score"], column) for row, column in choices)
            print(f"{label}: {yardstick.share(right, len(rows))}", flush=True)

        measure("bare network", agent.search, 0)
        if flags.simulations:
            measure(f"{flags.simulations} simulations", agent.search, flags.simulations)
        if flags.rollouts:
            plain = functools.partial(client.search, "ConnectFour-v0")
            measure(f"{flags.simulations} rollouts", plain, flags.simulations)


if __name__ == "__main__":
    main()
