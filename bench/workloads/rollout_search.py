"""Searches random Connect Four openings: SIDE SEARCHES SIMULATIONS SEED."""

import json
import sys
import time
from collections.abc import Callable

import numpy as np

side, (searches, simulations, seed) = sys.argv[1], map(int, sys.argv[2:])
openings = np.random.default_rng(seed).integers(7, size=(searches, 4)).tolist()


def measure(search: Callable[[list[int]], int]) -> None:
    """`search` gives the simulations that it made, which a proof cuts short."""
    start = time.perf_counter()
    made = sum(map(search, openings))
    print(json.dumps({"seconds": time.perf_counter() - start, "simulations": made}))


if side == "rlserve":
    import rlserve

    with rlserve.local(threads=1) as client:
        measure(
            lambda moves: int(sum(client.search("ConnectFour-v0", moves, simulations).visit_counts))
        )
else:
    import pyspiel

    game = pyspiel.load_game("connect_four")
    rollouts = pyspiel.RandomRolloutEvaluator(1, seed)
    bot = pyspiel.MCTSBot(game, rollouts, 2, simulations, 10_000, True, seed, False)

    def their_search(moves: list[int]) -> int:
        state = game.new_initial_state()
        for move in moves:
            state.apply_action(move)
        return int(bot.mcts_search(state).explore_count)

    measure(their_search)
