"""The time to solve a task, each side with the best algorithm and settings that a search found.

A task is solved when the greedy policy's mean over 100 episodes first reaches the mark. That is
looked at after 256 steps and then at each 10% more, at the end of a rollout if there are rollouts.
A seed gives one result, so a second run of just that many steps is timed, without that evaluation.
Our linear learners also validate their policy every 2,000 steps, on our clock, and are scored on
the best. `--scale` does not apply.

The settings come from an evolutionary search on seeds from 100 up, of 100 configurations a task for
rlserve and 130 to 160 for RLtools. It covered our `ppo` and `actor-critic`, with `dqn` and `sarsa`
or with `sac`, and RLtools's PPO, with its SAC on Pendulum. Our best networks on the other two tasks
were `dqn`'s, at 10 ms on CartPole and 44 ms on Acrobot. Linear Sarsa is quicker there but less
sure: on about one seed in six it does not solve Acrobot.

Other peers cannot be the fastest, and are left out. In seconds of processor time, on one seed and
with small networks, not counting the imports:

            Imports  CartPole, PPO  Acrobot, PPO   Pendulum, SAC
    SB3     2.5      8.3            4.8            4.8
    SBX     4.5      3.4            not within 9   3.4

PufferLib was not run. Its last wheel, 2.0.2, has no trainer, and later versions are sources whose
build downloads from outside PyPI. It trains with PyTorch, as SB3 does.
"""

import functools
import json
import math
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass

import rlserve
import trainers
from processes import serving_rlserve
from side_by_side import Goal, Row, Sample, Side, Trial
from trainers import EVALUATION_EPISODES, EVALUATION_SEED, Training

MAX_STEPS = 500_000
BACKENDS = {"RLtools with MKL": "MKL", "RLtools with OpenBLAS": "OpenBLAS", "RLtools": "none"}
CLOCKS = {"training alone": True, "whole process": False}


@dataclass(frozen=True)
class Task:
    env: str
    mark: float
    our_config: str
    rltools_config: str


TASKS = {
    "cartpole": Task("CartPole-v1", 475, "actor-critic-solve-cartpole", "ppo-solve-cartpole"),
    "acrobot": Task("Acrobot-v1", -100, "sarsa-solve-acrobot", "ppo-solve-acrobot"),
    "pendulum": Task("Pendulum-v1", -200, "sac-solve-pendulum", "sac-solve-pendulum"),
}


def checkpoints(rollout: int) -> Iterator[int]:
    steps = 256
    while steps < MAX_STEPS:
        steps += -steps % rollout
        yield steps
        steps += steps // 10


def our_steps(task: Task, seed: int) -> int:
    settings = json.loads(trainers.our_config(task.our_config).read_text())
    algorithm, done = trainers.algorithm_of(task.our_config), 0
    with serving_rlserve() as (_, address), rlserve.connect(address) as client:
        agent = client.create_agent("bench", algorithm, task.env, seed=seed, **settings)
        for steps in checkpoints(settings.get("rollout_steps", 1)):
            agent.train(steps - done, eval_episodes=0)
            done = steps
            if agent.evaluate(EVALUATION_EPISODES, seed=EVALUATION_SEED).mean_return >= task.mark:
                break
    return done


def rltools_steps(task: Task, backend: str, seed: int) -> int:
    settings = json.loads(trainers.rltools_config(task.rltools_config).read_text())
    rollout = settings["N_ENVIRONMENTS"] * settings.get("ON_POLICY_RUNNER_STEPS_PER_ENV", 1)
    program = trainers.rltools_program(task.rltools_config, task.env, backend)
    command = [program, *map(str, (seed, EVALUATION_EPISODES, *checkpoints(rollout)))]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        for report in (json.loads(line) for line in process.stdout if line.startswith("{")):
            if report["return"] >= task.mark:
                break
        process.terminate()
    return int(report["steps"])


@functools.cache  # One run gives both clocks.
def solve(side: str, task: Task, seed: int) -> tuple[int, Training]:
    if side == "rlserve":
        steps = our_steps(task, seed)
        return steps, trainers.hosted(task.our_config, task.env, steps, seed)
    steps = rltools_steps(task, BACKENDS[side], seed)
    return steps, trainers.rltools(task.rltools_config, task.env, steps, seed, BACKENDS[side])


def sample(side: str, task: Task, loop_only: bool, trial: Trial) -> Sample:
    """A run that never reaches the mark takes for ever."""
    steps, training = solve(side, task, trial.seed)
    config = task.our_config if side == "rlserve" else task.rltools_config
    solved = training.score >= task.mark
    seconds = training.sample(loop_only=loop_only).value if solved else math.inf
    note = f"`{trainers.algorithm_of(config)}`, {steps:,} steps, {training.updates:,} updates"
    return Sample(1000 * seconds, note, training.score)


def row(name: str, task: Task) -> Row:
    def timed(side: str, clock: str) -> Side:
        return functools.partial(sample, side, task, CLOCKS[clock])

    return Row(
        f"solve-{name}",
        f"Reaching {task.mark:g} on {task.env}",
        {clock: timed("rlserve", clock) for clock in CLOCKS},
        {f"{peer}, {clock}": timed(peer, clock) for clock in CLOCKS for peer in BACKENDS},
        [Goal(2, clock, [f"{peer}, {clock}" for peer in BACKENDS]) for clock in CLOCKS],
        unit="ms",
    )


ROWS = [row(name, task) for name, task in TASKS.items()]
