"""One training run of rlserve, RLtools, Stable-Baselines3 or SBX, as the rows see it."""

import functools
import itertools
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from processes import BENCH, CORES, RLSERVE, run, run_workload
from side_by_side import Sample

EVALUATION_EPISODES = 100
EVALUATION_SEED = 1_000_000


@dataclass(frozen=True)
class Training:
    """No clock covers the evaluation, which gives `score`."""

    process_seconds: float
    loop_seconds: float | None
    updates: int
    score: float
    cores: int = 1

    def sample(self, gflop: float | None = None, loop_only: bool = False) -> Sample:
        """`gflop` is the work in the products of the whole run, with nothing skipped."""
        seconds = self.loop_seconds if loop_only else self.process_seconds
        assert seconds
        rate = gflop and gflop / seconds / self.cores
        return Sample(seconds, f"{self.updates:,} updates", self.score, rate)


def pass_gflop(*widths: int) -> float:
    """The work of taking one row through dense layers. Going back is two such passes."""
    return 2e-9 * sum(a * b for a, b in itertools.pairwise(widths))


def our_config(name: str) -> Path:
    return BENCH / "configs" / f"{name}.json"


def algorithm_of(config: str) -> str:
    """A configuration is named ALGORITHM-WORD, or ALGORITHM-solve-TASK."""
    return config.rpartition("-")[0].removesuffix("-solve")


def hosted(config: str, env: str, steps: int, seed: int, threads: int = CORES) -> Training:
    with tempfile.TemporaryDirectory() as state:
        place = "--json", "--state-dir", state, "--threads", threads
        flags = "--config", our_config(config), "--steps", steps, "--seed", seed, "--name", "bench"
        command = RLSERVE, "train", algorithm_of(config), env, "--eval-episodes", 0
        seconds, result = run(*command, *flags, *place)
        flags_to_score = "--episodes", EVALUATION_EPISODES, "--seed", EVALUATION_SEED
        _, evaluation = run(RLSERVE, "evaluate", "bench", *flags_to_score, *place)
    return Training(
        seconds, result["seconds"], result["updates"], evaluation["eval_return"], threads
    )


def rltools_config(name: str) -> Path:
    return BENCH / "configs/rltools" / f"{name}.json"


@functools.cache
def rltools_program(config: str, env: str, backend: str) -> str:
    """See workloads/rltools_loop/main.cpp for its arguments."""
    arguments = algorithm_of(config), env.partition("-")[0], backend, rltools_config(config)
    return str(run_workload("rltools_build", *arguments)[1])


def rltools(config: str, env: str, steps: int, seed: int, backend: str) -> Training:
    seconds, result = run(rltools_program(config, env, backend), seed, EVALUATION_EPISODES, steps)
    settings = json.loads(rltools_config(config).read_text())
    updates = _rltools_updates(algorithm_of(config), settings, result["steps"])
    return Training(seconds - result["evaluating"], result["seconds"], updates, result["return"])


def _rltools_updates(algorithm: str, settings: dict[str, Any], steps: int) -> int:
    if algorithm == "ppo":
        return int(steps * settings["N_EPOCHS"] // settings["BATCH_SIZE"])
    rounds = steps // settings.get("N_ENVIRONMENTS", 1)
    return int(max(0, rounds - settings["N_WARMUP_STEPS_CRITIC"]))


def baselines(library: str, recipe: str, steps: int, seed: int, threads: int = 1) -> Training:
    arguments = library, recipe, steps, seed, threads
    seconds, result = run_workload("baselines", *arguments, OMP_NUM_THREADS=threads)
    seconds -= result["evaluating"]
    return Training(seconds, None, result["updates"], result["return"], threads)
