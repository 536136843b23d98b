"""Times the evaluation of AlphaZero's network beside PyTorch, on one thread.

It needs build/bin/board_network, which is built with the tests. Shares of the core's peak count
only the 3x3 convolutions: as a direct convolution would multiply, and as rlserve does.
"""

from side_by_side import RLSERVE, Row, Sample, Trial, main, run, run_workload

SECONDS = 1.0


def compare(height: int, width: int, planes: int, blocks: int, channels: int, rows: int) -> Row:
    sizes = height, width, planes, blocks, channels, rows

    def ours(trial: Trial) -> Sample:
        _, result = run(RLSERVE.with_name("board_network"), *sizes, SECONDS * trial.scale)
        peak = result["peak_gflops"]
        direct, executed = result["direct_gflops"] / peak, result["executed_gflops"] / peak
        note = f"{direct:.0%} direct and {executed:.0%} executed, of {peak:.0f} GFLOP/s"
        return Sample(result["row_us"], note)

    def peer(trial: Trial) -> Sample:
        _, result = run_workload("torch_board_network", *sizes, SECONDS * trial.scale)
        return Sample(result["row_us"], result["mode"])

    return Row(
        name=f"{height}x{width}-{blocks}x{channels}-{rows}",
        work=f"A {height}x{width} position, {blocks} blocks of {channels}, in batches of {rows}",
        ours=ours,
        goal=1,
        peer=peer,
        peer_name="PyTorch",
        unit="µs",
    )


ROWS = [
    compare(6, 7, 6, 4, 32, 128),
    compare(6, 7, 6, 6, 64, 128),
    compare(7, 7, 14, 4, 32, 128),
    compare(7, 7, 14, 6, 64, 128),
    compare(19, 19, 14, 6, 64, 128),
]

if __name__ == "__main__":
    main(__doc__, ROWS, ["torch"])
