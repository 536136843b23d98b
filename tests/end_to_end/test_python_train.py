"""`python -m rlserve train`."""

import csv
import functools
import json
import re
import shlex
import signal
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

import rlserve.cli.main
from harness import eventually, http_get
from rlserve.cli.scoring import score
from rlserve.cli.simulators import Simulator
from rlserve.cli.training import Training


@pytest.fixture
def train(server, capsys):
    """Runs the command in this process, and gives its result, or its status and error."""

    def train(words):
        status = rlserve.cli.main.main(
            ["train", *shlex.split(words), "--server", server.address, "--json"]
        )
        output = capsys.readouterr()
        return (status, output.err) if status else json.loads(output.out)

    handlers = {n: signal.getsignal(n) for n in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}
    yield train
    for number, handler in handlers.items():
        signal.signal(number, handler)


class Coin(gymnasium.Env):
    """An episode is, at even odds, 1 step that pays 0 or 20 steps that each pay `prize`."""

    observation_space = Box(0, 1, (1,))
    action_space = Discrete(2)

    def __init__(self, prize=1.0):
        self.prize = prize

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left = self.np_random.choice([1, 20])
        self.pay = self.prize * (self.left > 1)
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.left -= 1
        return np.zeros(1, np.float32), self.pay, self.left == 0, False, {}


def coins(count, **options):
    return gymnasium.vector.SyncVectorEnv([lambda: Coin(**options)] * count)


def test_with_no_budget_it_stops_at_the_pass_mark(train):
    result = train("q-learning FrozenLake-v1 --env-set is_slippery=False --seed 1")
    assert (result["agent"], result["state"]) == ("q-learning-frozenlake-v1", "finished")
    assert (result["solved"], result["eval_return"]) == (True, 1)
    assert result["steps"] < 100_000


def test_a_seed_gives_one_result_and_the_best_policy_is_served(train, client):
    command = "dqn CartPole-v1 --steps 4501 --seed 3 --eval-episodes 5 --set 'hidden=[16]'"
    first, second = train(command), train(command)
    assert (first["steps"], second["agent"]) == (4501, "dqn-cartpole-v1-2")
    assert first["evaluation"] == second["evaluation"]
    validations = {
        p["step"]: p["validation_return"] for p in first["curve"] if p["validation_return"]
    }
    assert len(validations) >= 2
    assert validations[first["policy_step"]] == max(validations.values())
    assert client.agent(first["agent"]).info().best_return == max(validations.values())


def test_a_name_resumes_its_agent_and_its_curve(train, tmp_path):
    (tmp_path / "config.json").write_text('{"discount": 0.5, "epsilon": {"start": 1, "end": 1}}')
    rest = f"Taxi-v4 --name t --steps 2e3 --eval-episodes 0 --curve {tmp_path}/curve.csv"
    train(f"q-learning {rest} --config {tmp_path}/config.json --set discount=0.9")
    result = train(f"q-learning {rest} --set discount=0.9 --num-envs 3")
    assert (result["steps"], result["run_steps"], result["eval_return"]) == (4000, 2000, None)
    with open(tmp_path / "curve.csv") as file:
        steps = [int(row["step"]) for row in csv.DictReader(file)]
    assert steps == sorted(set(steps))
    assert {2000, 4000} <= set(steps)

    assert "its discount is 0.9, not 0.8" in train(f"q-learning {rest} --set discount=0.8")[1]
    assert "its algorithm is q-learning" in train(f"sarsa {rest}")[1]
    assert "it sees Discrete(500)" in train("q-learning FrozenLake-v1 --name t")[1]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("dqn Cartpol-v1", "Did you mean: `CartPole`"),
        ("dqn nowhere:Depot-v0", "cannot import nowhere"),
        ("dqn CartPole-v1 --env-set gravty=1", "gravty"),
        ("dqn CartPole-v1 --set discont=1", "did you mean 'discount'"),
        ("dqn Pendulum-v1", "these take such spaces: .*actor-critic"),
        ("dqn ALE/Pong-v5", "pip install ale-py"),
        ("dqn MinAtar/Breakout-v1", "pip install minatar"),
    ],
)
def test_mistakes_are_explained_and_leave_no_agent(train, client, monkeypatch, words, message):
    for module in ("ale_py", "minatar.gym"):
        monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.delitem(gymnasium.registry, "ALE/Pong-v5", raising=False)
    monkeypatch.delitem(gymnasium.registry, "MinAtar/Breakout-v1", raising=False)
    status, error = train(words)
    assert status == 1
    assert re.search(message, error), error
    assert client.list_agents() == []


def test_a_misspelt_flag_gets_one_message(train, capsys):
    with pytest.raises(SystemExit, match="2"):
        train("dqn CartPole-v1 --step 5")
    assert capsys.readouterr().err.splitlines() == [
        "rlserve: did not expect '--step'; did you mean '--steps'?",
        "See `python -m rlserve train --help`.",
    ]


def test_a_config_file_may_have_a_trailing_comma(train, client, tmp_path, capsys):
    config = tmp_path / "settings.json"
    config.write_text('{"discount": 0.5,\n"hidden": [8, 8, ],\n}')
    train(f"dqn CartPole-v1 --name a --steps 8 --eval-episodes 0 --config {config}")
    assert client.agent("a").info().settings["hidden"] == [8, 8]
    config.write_text('{"discount": 0.5,\n,"hidden": [8]}')
    with pytest.raises(SystemExit, match="2"):
        train(f"dqn CartPole-v1 --config {config}")
    assert re.search("settings.json: .*line 2", capsys.readouterr().err)


def test_a_reader_that_has_left_is_no_failure(binary, cli):
    command = [sys.executable, "-m", "rlserve", "train", "q-learning", "Taxi-v4", "--steps", "8"]
    command += ["--eval-episodes", "0", "--state-dir", cli.state_dir]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert process.returncode == 0


def test_ctrl_c_saves_and_says_how_to_resume(binary, cli, tmp_path):
    curve = tmp_path / "curve.csv"
    command = [sys.executable, "-m", "rlserve", "train", "q-learning", "Taxi-v4", "--name", "t"]
    command += ["--steps", "1e9", "--json", "--curve", curve, "--state-dir", cli.state_dir]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, **pipes, text=True) as process:
        eventually(lambda: curve.exists() and curve.read_text().count("\n") > 1)
        page = next(line for line in process.stderr if line.startswith("Watch it at "))
        assert "<html" in http_get(page.split()[-1])
        process.send_signal(signal.SIGINT)
        output, error = process.communicate()
    result = json.loads(output)
    assert (process.returncode, result["state"]) == (130, "stopped")
    assert f"--name t --steps {10**9 - result['steps']}" in error
    assert int(cli.json("show", "t")["transitions"]) == result["steps"] > 0


def test_evaluation_does_not_favour_short_episodes(client):
    agent = client.create_agent(None, "dqn", Coin.observation_space, Coin.action_space)
    envs = coins(16, prize=1 / 20)
    means = [score(agent, envs, 16, 16 * seed, lambda: False).mean_return for seed in range(20)]
    assert np.mean(means) == pytest.approx(0.5, abs=0.1)
    assert score(agent, envs, 21, 0, lambda: False).episodes == 21


def test_clipped_rewards_are_learned_from_and_whole_ones_reported(client):
    agent = client.create_agent(None, "dqn", Coin.observation_space, Coin.action_space, seed=0)
    make = functools.partial(coins, prize=5.0)
    training = Training(
        agent, Simulator("coin", make, make, clip_rewards=True), 400, None, lambda _: False
    )
    training.run(2)
    assert set(training.progress.returns) == {0, 100}
    assert agent.info().episode_return == pytest.approx(training.progress.episode_return / 5)
    assert training.evaluate(10).max_return == 100
