"""The calls of `TrainingService`."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import grpc

from rlserve import arguments
from rlserve.arguments import INT64_MAX, EnvSource
from rlserve.connection import Connection
from rlserve.errors import Error
from rlserve.event_files import write_events
from rlserve.records import AgentInfo, Evaluation, HistoryPoint, Run
from rlserve.v1 import training_service_pb2 as pb


class Runs:
    """The part of `Agent` that is about runs, scores and history."""

    def __init__(self, connection: Connection, name: str) -> None:
        self.name = name
        self._connection = connection

    def train(
        self,
        steps: int | None = None,
        *,
        seconds: float | None = None,
        env: EnvSource | None = None,
        env_options: Mapping[str, Any] | None = None,
        num_envs: int | None = None,
        eval_episodes: int | None = None,
        logged: bool = False,
        workers_only: bool = False,
        wait: bool = True,
    ) -> Run:
        """Trains inside the server, on the agent's own environment unless given another.

        If `logged`, or if there is no environment, it trains on what has been uploaded.
        With `workers_only`, it steps no environments itself, but waits for `rlserve worker`.

        With no limit it stops at the pass mark or the algorithm's budget. If it is to `wait`, it
        returns the finished run, raises the error of one that failed, and stops it at Ctrl-C.
        """
        request = pb.StartRunRequest(
            agent=self.name,
            env=arguments.optional_env_config(env, env_options),
            steps=arguments.optional_integer(steps, "steps", high=INT64_MAX),
            seconds=None if seconds is None else arguments.real(seconds, "seconds"),
            eval_episodes=arguments.optional_integer(eval_episodes, "eval_episodes"),
            num_envs=arguments.optional_integer(num_envs, "num_envs", low=1),
            logged=bool(logged),
            workers_only=bool(workers_only),
        )
        try:
            run = Run.from_proto(self._connection.call(request, pb.StartRunResponse).run)
            for latest in self.watch() if wait else ():
                run = latest
        except KeyboardInterrupt:
            try:
                self.stop()
            except Error as error:
                if error.code != grpc.StatusCode.NOT_FOUND:  # The run had not begun.
                    raise
            raise
        if run.error:
            raise run.error
        return run

    def watch(self) -> Iterator[Run]:
        """Yields the state of the hosted run ten times a second, until it is over."""
        request = pb.WatchRunRequest(agent=self.name)
        for response in self._connection.watch(request, pb.WatchRunResponse, endless=True):
            yield Run.from_proto(response.run)

    def stop(self) -> Run:
        """Stops the hosted run, and returns when the agent is saved."""
        request = pb.StopRunRequest(agent=self.name)
        return Run.from_proto(self._connection.call(request, pb.StopRunResponse).run)

    def evaluate(
        self,
        episodes: int = 100,
        *,
        env: EnvSource | None = None,
        env_options: Mapping[str, Any] | None = None,
        seed: int | None = None,
        greedy: bool = True,
    ) -> Evaluation:
        """Plays fresh episodes of a hosted environment, and changes nothing in the agent."""
        request = pb.EvaluateRequest(
            agent=self.name,
            env=arguments.optional_env_config(env, env_options),
            episodes=arguments.integer(episodes, "episodes", low=1),
            seed=arguments.optional_seed(seed),
            explore=not greedy,
        )
        return Evaluation.from_proto(self._connection.call(request, pb.EvaluateResponse))

    def report_validation(
        self,
        mean_return: float | None = None,
        policy_version: int = 0,
        *,
        forget_best: bool = False,
        serve_best: bool = False,
    ) -> AgentInfo:
        """Says how the latest greedy policy did on your simulator; the agent keeps the best one.

        With `serve_best`, that one answers greedy calls until the agent learns more.
        """
        request = pb.ReportValidationRequest(
            agent=self.name,
            mean_return=None if mean_return is None else arguments.real(mean_return, "mean_return"),
            policy_version=arguments.integer(policy_version, "policy_version", high=INT64_MAX),
            forget_best=bool(forget_best),
            serve_best=bool(serve_best),
        )
        response = self._connection.call(request, pb.ReportValidationResponse)
        return AgentInfo.from_proto(response.agent)

    def history(self) -> list[HistoryPoint]:
        """The measurements taken as the agent learned, oldest first."""
        request = pb.GetHistoryRequest(agent=self.name)
        chunks = self._connection.watch(request, pb.GetHistoryResponse)
        return [HistoryPoint.from_proto(point) for chunk in chunks for point in chunk.points]

    def export_tensorboard(self, logdir: str | os.PathLike[str]) -> Path:
        """Writes the history for `tensorboard --logdir LOGDIR`, and returns the run's folder.

        That has the agent's name. Exporting again brings the run up to date.
        """
        folder = Path(logdir, self.name)
        write_events(self.history(), folder)
        return folder
