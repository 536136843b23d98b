"""The network of bench/board_network.cc in PyTorch, channels last, in the faster of two modes.

Arguments: HEIGHT WIDTH PLANES BLOCKS CHANNELS ROWS SECONDS
"""

import ctypes
import json
import statistics
import sys
import time
from collections.abc import Callable

import torch
from torch import Tensor, nn

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4


class Block(nn.Module):  # type: ignore[misc]
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(channels, channels, 3, padding=1)
        self.second = nn.Conv2d(channels, channels, 3, padding=1)

    def forward(self, maps: Tensor) -> Tensor:
        return self.second(self.first(maps).relu_()).add_(maps).relu_()


class Network(nn.Module):  # type: ignore[misc]
    def __init__(self, cells: int, planes: int, blocks: int, channels: int) -> None:
        super().__init__()
        stem = nn.Conv2d(planes, channels, 3, padding=1)
        self.trunk = nn.Sequential(stem, nn.ReLU(True), *(Block(channels) for _ in range(blocks)))
        self.cell = nn.Conv2d(channels, 10, 1)
        self.dense = nn.Sequential(
            nn.Linear(8 * cells + channels, 64), nn.ReLU(True), nn.Linear(64, cells + 2)
        )

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        maps = self.trunk(planes)
        cells = self.cell(maps)
        features = torch.cat([cells[:, :8].relu().flatten(1), maps.mean((2, 3))], 1)
        return self.dense(features), cells[:, 8] * planes[:, 0], cells[:, 9]


def median_seconds(model: Callable[[Tensor], object], planes: Tensor, seconds: float) -> float:
    model(planes)  # It compiles at the first call.
    times: list[float] = []
    while sum(times) < seconds or len(times) < 3:
        start = time.perf_counter()
        model(planes)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> None:
    height, width, planes, blocks, channels, rows = map(int, sys.argv[1:7])
    torch.set_num_threads(1)
    # By default glibc gives each freed map back to the system, and must then fault it in again.
    ctypes.CDLL(None).mallopt(M_MMAP_MAX, 0)
    ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 1 << 30)
    network = Network(height * width, planes + 1, blocks, channels).eval()
    network.to(memory_format=torch.channels_last)
    inputs = torch.rand(rows, height, width, planes + 1).round().permute(0, 3, 1, 2)
    modes = {
        "eager": network,
        "compiled and frozen": torch.compile(network, options={"freezing": True}),
    }
    with torch.inference_mode():
        seconds = float(sys.argv[7]) / len(modes)
        times = {mode: median_seconds(model, inputs, seconds) for mode, model in modes.items()}
    best = min(times, key=times.__getitem__)
    print(json.dumps({"row_us": 1e6 * times[best] / rows, "mode": best, "seconds": times}))


if __name__ == "__main__":
    main()
