"""Times tree search with random rollouts on Connect Four beside OpenSpiel's C++ MCTSBot.

It needs open_spiel. Both sides search the same openings on one thread, with one rollout a leaf and
with proofs on. Our time includes a call from Python for each search.
"""

import functools

from side_by_side import Row, Sample, Trial, main, run_workload

TOTAL = 1_000_000


def searching(side: str, simulations: int, trial: Trial) -> Sample:
    searches = trial.size(TOTAL // simulations)
    _, result = run_workload("rollout_search", side, searches, simulations, trial.seed)
    return Sample(
        1e6 * result["seconds"] / result["simulations"], f"{result['simulations']:,} simulations"
    )


ROWS = [
    Row(
        f"rollouts-{simulations}",
        f"One simulation, in searches of {simulations:,}",
        functools.partial(searching, "rlserve", simulations),
        goal=5,
        peer=functools.partial(searching, "open_spiel", simulations),
        peer_name="OpenSpiel",
        unit="us",
    )
    for simulations in (800, 10_000, 200_000)
]

if __name__ == "__main__":
    main(__doc__, ROWS, ["open_spiel"])
