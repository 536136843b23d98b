"""A training run whose simulator is in this process."""

import collections
import contextlib
import dataclasses
import enum
import statistics
import time
from collections.abc import Callable

import grpc
import numpy as np

from rlserve.agent import Agent
from rlserve.arguments import INT64_MAX
from rlserve.cli.scoring import score
from rlserve.cli.simulators import Simulator
from rlserve.errors import Error
from rlserve.fit import feed
from rlserve.records import Evaluation

# With fewer, the round trips cost more than most simulators do.
_LEAST_ENVS = 8
_VALIDATION_EPISODES = 16


class _Episodes(enum.IntEnum):
    """Each kind is seeded apart from the others."""

    TRAINING = 0
    VALIDATION = 1
    EVALUATION = 2


@dataclasses.dataclass(frozen=True)
class CurvePoint:
    """The returns are unclipped, and None where there is nothing to report."""

    step: int  # Of the agent's whole life.
    seconds: float
    episode_return: float | None  # The mean of the last 100 training episodes.
    validation_return: float | None


@dataclasses.dataclass
class Progress:
    max_steps: int | None
    max_seconds: float | None
    activity: str = "training"
    steps: int = 0
    seconds: float = 0
    returns: collections.deque[float] = dataclasses.field(
        default_factory=lambda: collections.deque(maxlen=100)
    )
    best_return: float | None = None
    curve: list[CurvePoint] = dataclasses.field(default_factory=list)

    @property
    def episode_return(self) -> float | None:
        return statistics.fmean(self.returns) if self.returns else None


class Training:
    """With no limit, it ends at the simulator's pass mark or at the algorithm's default budget.

    `report` is called at every step, and returns whether to stop early.
    """

    def __init__(
        self,
        agent: Agent,
        simulator: Simulator,
        steps: int | None,
        seconds: float | None,
        report: Callable[[Progress], bool],
    ) -> None:
        self._agent, self._simulator, self._report = agent, simulator, report
        self._before = agent.info()
        unlimited = steps is None and seconds is None
        self._pass_mark = simulator.pass_mark if unlimited else None
        self._keeps_best = self._before.traits.keep_best
        self.progress = Progress(self._before.traits.default_steps if unlimited else steps, seconds)
        self.stopped = False
        self._start = time.perf_counter()
        self._next_validation = 2000

    def run(self, num_envs: int | None) -> None:
        """Leaves the agent saved, if it can be reached, and serving its best unless stopped."""
        if self._before.failure:
            raise self._before.failure
        try:
            self._learn(num_envs or max(self._before.traits.num_envs, _LEAST_ENVS))
            # A last policy that has no rival needs no validation.
            if self._keeps_best and self.progress.best_return is not None and not self.stopped:
                self._choose_policy()
            self._plot()
        except BaseException as failure:
            if isinstance(failure, Error) and failure.code == grpc.StatusCode.UNAVAILABLE:
                raise
            with contextlib.suppress(Error):
                if self._agent.info().failure and self.progress.best_return is not None:
                    self._agent.report_validation(serve_best=True)
                self._agent.save()
            raise
        self._agent.save()

    def evaluate(self, episodes: int) -> Evaluation | None:
        """On episodes that played no part in training or in choosing the policy."""
        self.progress.activity = "evaluating"
        return self._score(episodes, self._seed(_Episodes.EVALUATION, self._step()))

    def _learn(self, num_envs: int) -> None:
        progress = self.progress
        validates = self._keeps_best or self._pass_mark is not None
        next_point = 0
        seed = self._seed(_Episodes.TRAINING, self._step())
        budget = INT64_MAX if progress.max_steps is None else progress.max_steps
        with (
            contextlib.closing(self._simulator.for_training(num_envs)) as envs,
            self._agent.interact(num_envs) as stream,
        ):
            for taken, returns in feed(envs, stream, budget, seed, self._simulator.clip_rewards):
                progress.steps += taken
                progress.returns.extend(returns)
                if self._should_stop() or progress.seconds >= (progress.max_seconds or np.inf):
                    return
                if validates and self._next_validation <= progress.steps < budget:
                    if self._validate():
                        return
                elif progress.steps >= next_point and progress.returns:
                    self._plot()
                    next_point = progress.steps + max(1000, self._step() // 100)

    def _validate(self) -> bool:
        """Plays the same episodes with every candidate. Returns whether this one passes."""
        progress = self.progress
        progress.activity = "validating"
        version = self._agent.info().policy_version
        result = self._score(_VALIDATION_EPISODES, self._seed(_Episodes.VALIDATION, 0))
        progress.activity = "training"
        if result is None:
            return False
        # Validations take at most a third of the simulator's steps, and spread out.
        cost = round(result.mean_length * result.episodes)
        self._next_validation = progress.steps + max(2000, 2 * cost, self._step() // 16)
        self._plot(result.mean_return)
        try:
            info = self._agent.report_validation(
                result.mean_return, version, forget_best=progress.best_return is None
            )
        except Error as error:
            if error.code != grpc.StatusCode.ABORTED:
                raise
            return False  # Another client has taught the agent meanwhile.
        progress.best_return = info.best_return
        floor = result.mean_return - 3 * result.standard_error
        return self._pass_mark is not None and floor >= self._pass_mark

    def _choose_policy(self) -> None:
        last = self.progress.curve[-1]
        if last.step != self._step() or last.validation_return is None:
            self._validate()
        if not self.stopped:
            self._agent.report_validation(serve_best=True)

    def _score(self, episodes: int, seed: int) -> Evaluation | None:
        count = min(episodes, 20)
        with contextlib.closing(self._simulator.for_scoring(count)) as envs:
            return score(self._agent, envs, episodes, seed, self._should_stop)

    def _should_stop(self) -> bool:
        if self.progress.activity != "evaluating":
            self.progress.seconds = time.perf_counter() - self._start
        self.stopped = self._report(self.progress)
        return self.stopped

    def _plot(self, validation_return: float | None = None) -> None:
        progress = self.progress
        if validation_return is None and progress.curve and progress.curve[-1].step == self._step():
            return
        point = CurvePoint(
            self._step(), progress.seconds, progress.episode_return, validation_return
        )
        progress.curve.append(point)

    def _step(self) -> int:
        return self._before.transitions + self.progress.steps

    def _seed(self, kind: _Episodes, step: int) -> int:
        """Small enough that ALE, which takes an int32, can add an index to it."""
        entropy = [int(self._before.settings["seed"]), int(kind), step]
        return int(np.random.SeedSequence(entropy).generate_state(1)[0]) >> 2
