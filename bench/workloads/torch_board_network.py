"""The network of bench/board_network.cc in PyTorch, in the fastest of three modes.

Arguments: HEIGHT WIDTH PLANES BLOCKS CHANNELS ROWS SECONDS
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn


class Block(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(channels, channels, 3, padding=1)
        self.second = nn.Conv2d(channels, channels, 3, padding=1)

    def forward(self, maps: Tensor) -> Tensor:
        result: Tensor = self.second(self.first(maps).relu_()).add_(maps).relu_()
        return result


class Network(nn.Module):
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
    for _ in range(2):  # TorchScript optimises during its first calls.
        model(planes)
    times: list[float] = []
    while sum(times) < seconds or len(times) < 3:
        start = time.perf_counter()
        model(planes)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> None:
    height, width, planes, blocks, channels, rows = map(int, sys.argv[1:7])
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    network: Any = Network(height * width, planes + 1, blocks, channels).eval()
    network.to(memory_format=torch.channels_last)
    inputs = torch.rand(rows, height, width, planes + 1).round().permute(0, 3, 1, 2)
    jit: Any = torch.jit

    def fused() -> Any:
        jit.enable_onednn_fusion(True)
        return jit.freeze(jit.trace(network, inputs, check_trace=False))

    modes: dict[str, Callable[[], Any]] = {
        "channels_last": lambda: network,
        "optimize_for_inference": lambda: jit.optimize_for_inference(jit.script(network)),
        "oneDNN fusion": fused,
    }
    times = {}
    for mode, make in modes.items():
        model = make()
        with torch.inference_mode():
            times[mode] = median_seconds(model, inputs, float(sys.argv[7]) / len(modes))
    best = min(times, key=times.__getitem__)
    print(json.dumps({"row_us": 1e6 * times[best] / rows, "mode": best, "seconds": times}))


if __name__ == "__main__":
    main()
