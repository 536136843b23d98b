"""Gymnasium's environments by id, as vectors."""

import contextlib
import dataclasses
import functools
import importlib
import re
from collections.abc import Callable, Mapping
from typing import Any

import gymnasium

from rlserve.errors import failed_precondition, invalid_argument
from rlserve.reports import VectorEnv

# A greedy policy may never end an episode that has no time limit.
_LONGEST_SCORED_EPISODE = 10_000

# Mnih et al. (2015). The id decides the game and its sticky actions. Rewards are clipped later,
# so that scores are not.
_ATARI_PREPROCESSING = {
    "frameskip": 4,
    "maxpool": True,
    "grayscale": True,
    "img_height": 84,
    "img_width": 84,
    "stack_num": 4,
    "noop_max": 30,
    "reward_clipping": False,
}


@dataclasses.dataclass(frozen=True)
class Simulator:
    """A way to make any number of copies of an environment."""

    id: str
    for_training: Callable[[int], VectorEnv]
    for_scoring: Callable[[int], VectorEnv]
    pass_mark: float | None = None
    clip_rewards: bool = False
    eval_episodes: int = 100


def find_simulator(env_id: str, options: Mapping[str, Any], threads: int | None) -> Simulator:
    """`env_id` is registered with Gymnasium, ALE or MinAtar, or is `module:id`."""
    spec = _find_spec(env_id)
    if isinstance(spec.entry_point, str) and spec.entry_point.startswith("ale_py."):
        return _atari(spec, options, threads)

    def copies(count: int, **more: Any) -> VectorEnv:
        make = functools.partial(gymnasium.make, spec.id, **{**more, **options})
        return _make(spec.id, lambda: gymnasium.vector.SyncVectorEnv([make] * count, copy=False))

    limit = spec.max_episode_steps or _LONGEST_SCORED_EPISODE
    for_scoring = functools.partial(copies, max_episode_steps=limit)
    return Simulator(spec.id, copies, for_scoring, spec.reward_threshold)


def _atari(
    spec: gymnasium.envs.registration.EnvSpec, options: Mapping[str, Any], threads: int | None
) -> Simulator:
    vector_env = importlib.import_module("ale_py.vector_env").AtariVectorEnv
    settings = {**spec.kwargs, **_ATARI_PREPROCESSING, "num_threads": threads or 0, **options}
    clip_rewards = bool(options.get("reward_clipping", True))

    def copies(count: int, **fixed: Any) -> VectorEnv:
        arguments = {**settings, "reward_clipping": False, **fixed}
        return _make(spec.id, lambda: vector_env(num_envs=count, **arguments))

    whole_games = functools.partial(copies, episodic_life=False, life_loss_info=False)
    return Simulator(spec.id, copies, whole_games, clip_rewards=clip_rewards, eval_episodes=20)


def _find_spec(env_id: str) -> gymnasium.envs.registration.EnvSpec:
    module, _, env_id = env_id.rpartition(":")
    if module:
        try:
            importlib.import_module(module)
        except ImportError as error:
            raise invalid_argument(f"cannot import {module}: {error}") from None
    if env_id not in gymnasium.registry:
        if env_id.startswith("MinAtar/"):
            _import_extra("minatar.gym", "minatar", env_id).register_envs()
        elif env_id.startswith("ALE/") or "NoFrameskip-" in env_id:
            _import_extra("ale_py", "ale-py", env_id)
        elif re.fullmatch(r"\w+-v[04]", env_id):  # Perhaps an older id of a game, such as Pong-v4.
            with contextlib.suppress(ImportError):
                importlib.import_module("ale_py")
    try:
        return gymnasium.spec(env_id)
    except gymnasium.error.Error as error:
        raise invalid_argument(f"Gymnasium has no environment {env_id!r}: {error}") from None


def _import_extra(module: str, package: str, env_id: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise failed_precondition(
            f"{env_id} needs an optional package, which is under the GPL: "
            f"`pip install {package}` ({error})"
        ) from None


def _make(env_id: str, make: Callable[[], VectorEnv]) -> VectorEnv:
    try:
        return make()
    except (gymnasium.error.Error, ImportError, TypeError, ValueError, KeyError) as error:
        raise invalid_argument(f"cannot make {env_id}: {error}") from None
