"""The `train` command, from its flags to its exit status."""

import argparse
import contextlib
import dataclasses
import json
import os
import re
import shlex
import signal
import sys
import time
from typing import Any

import grpc

from rlserve.agent import Agent
from rlserve.cli import display, flags
from rlserve.cli.simulators import Simulator, find_simulator
from rlserve.cli.training import Progress, Training
from rlserve.client import Client, connect, local
from rlserve.errors import Error
from rlserve.records import Evaluation


class _Signals:
    """Notes the first signal. Another, a second or more later, ends the process at once."""

    def __init__(self) -> None:
        self.number = 0
        self._time = 0.0
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            # Under nohup, a closed terminal is not a request to stop.
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._note)

    def _note(self, number: int, _: object) -> None:
        if not self.number:
            self.number, self._time = number, time.monotonic()
        elif time.monotonic() >= self._time + 1:
            os._exit(128 + number)


def main(words: list[str] | None = None) -> int:
    options = flags.parse(words)
    signals = _Signals()
    try:
        # Simulators print what they like, and standard output is for the result.
        with contextlib.redirect_stdout(sys.stderr):
            result = _train(options, signals)
    except (Error, OSError) as error:
        print(f"rlserve: {error.message if isinstance(error, Error) else error}", file=sys.stderr)
        return 1
    try:
        print(json.dumps(result) if options.json else display.describe(result), flush=True)
    except BrokenPipeError:  # A reader that has seen enough. Python would flush again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if result["state"] == "finished":
        return 0
    print(f"The agent is saved. To resume:\n  {_resume_command(options, result)}", file=sys.stderr)
    return 128 + signals.number


def _train(options: argparse.Namespace, signals: _Signals) -> dict[str, Any]:
    simulator = find_simulator(options.env, dict(options.env_set), options.threads)
    with contextlib.ExitStack() as stack:
        curve = None
        if options.curve:
            curve = display.CurveFile(stack.enter_context(open(options.curve, "a", newline="")))
        client = stack.enter_context(
            connect(options.server, **flags.connection(options))
            if options.server
            else local(flags.state_dir(options), threads=options.threads or None)
        )
        agent = _find_or_create(client, options, simulator)
        step = agent.info().transitions
        what = f"{agent.name!r}: {options.algorithm} on {simulator.id}"
        print(
            f"Resuming {what}, from step {step:,}" if step else f"Training {what}", file=sys.stderr
        )
        if client.page_url:
            print(f"Watch it at {client.page_url}#agent={agent.name}", file=sys.stderr)
        bar = stack.enter_context(contextlib.closing(display.ProgressBar()))

        def report(progress: Progress) -> bool:
            bar.show(progress)
            if curve:
                curve.extend(progress.curve)
            return signals.number != 0

        seconds = options.minutes and 60 * options.minutes
        training = Training(agent, simulator, options.steps, seconds, report)
        training.run(options.num_envs)
        report(training.progress)
        episodes = (
            simulator.eval_episodes if options.eval_episodes is None else options.eval_episodes
        )
        evaluation = training.evaluate(episodes) if episodes and not training.stopped else None
        return _result(agent, simulator, training, evaluation)


def _find_or_create(client: Client, options: argparse.Namespace, simulator: Simulator) -> Agent:
    with contextlib.closing(simulator.for_training(1)) as envs:
        spaces = envs.single_observation_space, envs.single_action_space
    settings = flags.settings(options)
    if options.name:
        return client.create_agent(
            options.name, options.algorithm, *spaces, exist_ok=True, **settings
        )
    stem = re.sub("[^a-z0-9]", "-", f"{options.algorithm}-{simulator.id}".lower())[:50]
    name, number = stem, 1
    while True:
        try:
            return client.create_agent(name, options.algorithm, *spaces, **settings)
        except Error as error:
            if error.code != grpc.StatusCode.ALREADY_EXISTS:
                raise
        number += 1
        name = f"{stem}-{number}"


def _result(
    agent: Agent, simulator: Simulator, training: Training, evaluation: Evaluation | None
) -> dict[str, Any]:
    info, progress, mark = agent.info(), training.progress, simulator.pass_mark
    details = None
    if evaluation:
        details = {k: v for k, v in dataclasses.asdict(evaluation).items() if k != "grade"}
    return {
        "agent": info.name,
        "algorithm": info.algorithm,
        "env": simulator.id,
        "state": "stopped" if training.stopped else "finished",
        "steps": info.transitions,
        "run_steps": progress.steps,
        "episodes": info.episodes,
        "updates": info.updates,
        "parameters": info.parameters,
        "seconds": progress.seconds,
        "eval_return": evaluation.mean_return if evaluation else None,
        "pass_mark": mark,
        "solved": None if mark is None else bool(evaluation and evaluation.mean_return >= mark),
        "evaluation": details,
        "policy_step": info.best_policy_transitions,
        "curve": list(map(dataclasses.asdict, progress.curve)),
    }


def _resume_command(options: argparse.Namespace, result: dict[str, Any]) -> str:
    """For what is left of this run's budget."""
    left = {
        "--name": result["agent"],
        "--steps": options.steps and max(options.steps - result["run_steps"], 1),
        "--minutes": options.minutes
        and round(max(options.minutes - result["seconds"] / 60, 0.01), 2),
        "--num-envs": options.num_envs,
        "--curve": options.curve,
        "--server": options.server,
        "--state-dir": options.state_dir,
    }
    words = ["python", "-m", "rlserve", "train", options.algorithm, options.env]
    for flag, value in left.items():
        words += [flag, str(value)] if value else []
    for key, value in options.env_set:
        words += ["--env-set", f"{key}={value!r}"]
    return shlex.join(words + flags.server_flags(options))
