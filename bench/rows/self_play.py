"""The two costs of self-play, on one thread: evaluating the network, and searching the tree.

Both sides search the same openings with one rollout a leaf and with proofs on. Our time includes a
call from Python for each search. Shares of the peak count only the 3x3 convolutions.
"""

import functools

from processes import RLSERVE, run, run_workload
from side_by_side import Goal, Row, Sample, Trial

SECONDS = 1.0
BATCH = 128
SIMULATIONS = 400_000


def network(
    height: int, width: int, planes: int, blocks: int, channels: int, by_default: bool = False
) -> Row:
    sizes = height, width, planes, blocks, channels, BATCH
    # As a direct convolution would multiply, for one position.
    kiloflop = 2e-3 * 9 * height * width * channels * (planes + 1 + 2 * blocks * channels)

    def ours(trial: Trial) -> Sample:
        _, result = run(RLSERVE.with_name("board_network"), *sizes, SECONDS * trial.scale)
        note = f"Winograd, with {result['executed_share']:.0%} of the products"
        return Sample(result["row_us"], note, gflops=kiloflop / result["row_us"])

    def torch(trial: Trial) -> Sample:
        _, result = run_workload("torch_board_network", *sizes, SECONDS * trial.scale)
        return Sample(result["row_us"], result["mode"], gflops=kiloflop / result["row_us"])

    return Row(
        f"network-{height}x{width}-{blocks}x{channels}",
        f"Evaluating a {height}x{width} position, {blocks} blocks of {channels}, batch {BATCH}",
        ours,
        {"PyTorch": torch},
        [Goal(1.5)],
        unit="us",
        by_default=by_default,
    )


def search(simulations: int, by_default: bool = False) -> Row:
    def side(name: str, trial: Trial) -> Sample:
        searches = trial.size(SIMULATIONS // simulations)
        _, result = run_workload("rollout_search", name, searches, simulations, trial.seed)
        made = result["simulations"]
        return Sample(1e6 * result["seconds"] / made, f"{made:,} simulations")

    return Row(
        f"search-{simulations}",
        f"A simulation on Connect Four, in searches of {simulations:,}",
        functools.partial(side, "rlserve"),
        {"OpenSpiel": functools.partial(side, "open_spiel")},
        [Goal(5)],
        unit="us",
        by_default=by_default,
    )


ROWS = [
    network(6, 7, 6, 4, 32, by_default=True),
    network(6, 7, 6, 6, 64),
    network(7, 7, 14, 4, 32),
    network(7, 7, 14, 6, 64),
    network(19, 19, 14, 6, 64),
    search(800, by_default=True),
    search(10_000),
    search(200_000),
]
