"""The `rlserve` program, run as a user runs it."""

import contextlib
import csv
import io
import json
import os
import pty
import re
import shlex
import signal
import socket
import sqlite3
import subprocess

import numpy as np
import pytest

from harness import eventually

COMMANDS = ["train", "serve", "list", "create", "show", "evaluate", "stop", "delete", "history"]
COMMANDS += ["export"]
TAXI = "train", "q-learning", "Taxi-v4", "--name", "taxi"
ENDLESS = 10**12
SPACES = {
    "observation_space": {"box": {"shape": [2], "low": [0], "high": ["Infinity"]}},
    "action_space": {"discrete": {"n": 3, "start": -1}},
}
FORK = "state,action,next_state,probability,reward,terminated\nhome,walk,park,1,1,1\n"


def refusal(cli, *arguments, status=1):
    result = cli(*arguments, check=False)
    assert (result.returncode, result.stdout) == (status, "")
    assert result.stderr.count("rlserve: ") == 1
    return result.stderr


def start_endless_run(cli, *flags):
    process = subprocess.Popen(
        cli.command(*TAXI, "--steps", ENDLESS, "--json", *flags),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    assert any(line.startswith("Training") for line in iter(process.stderr.readline, ""))
    return process


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples_and_touches_nothing(cli, command):
    assert command in cli("--help").stdout
    assert f"Examples:\n  rlserve {command}" in cli(command, "--help").stdout
    assert not cli.state_dir.exists()


def test_version(cli):
    assert re.fullmatch(r"rlserve \d+\.\d+\.\d+\n", cli("--version").stdout)


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("trian dqn CartPole-v1", 2, "did you mean 'train'"),
        ("train dqn CartPole-v1 --step 5", 2, "did you mean '--steps'"),
        ("train dqn CartPole-v1 extra", 2, "'extra'"),
        ("train dqn", 2, "ENV is missing"),
        ("train dqn CartPole-v1 --name --json", 2, "--name needs a value"),
        ("train dqn CartPole-v1 --steps 1.5", 2, "--steps must be a whole number"),
        ("train dqn CartPole-v1 --seed 1 --seed 2", 2, "--seed is given twice"),
        ("train dqn CartPole-v1 --set discount", 2, "KEY=VALUE"),
        ("list env", 2, "did you mean 'envs'"),
        ("list algorithms dnq", 1, "'dnq'"),
        ("list envs Taxi", 1, "did you mean 'Taxi-v4'"),
        ("train qlearning Taxi-v4", 1, "did you mean 'q-learning'"),
        ("train dqn Cartpole-v1", 1, "did you mean 'CartPole-v1'"),
        ("train dqn CartPole-v1 --set discout=0.9", 1, "did you mean 'discount'"),
        ("train dqn CartPole-v1 --config missing.json", 1, "missing.json: No such file"),
        ("train sarsa FrozenLake-v1 --env-set slippery=false", 1, "is_slippery"),
        ("train sarsa missing.csv", 1, "missing.csv"),
        ("train sarsa Taxi-v4 --eval-episodes 2e9", 1, "episodes"),
        ("create depot dqn", 1, "--spaces or --env"),
        ("show nobody", 1, "no agent 'nobody'"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_no_agent(cli, line, status, message):
    assert message in refusal(cli, *line.split(), status=status)
    assert cli.json("list", "agents") == []


def test_a_missing_server_is_named(binary):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        result = subprocess.run([binary, "list", "runs", "--server", address], capture_output=True)
    assert result.returncode == 1
    assert f"no rlserve server answers at {address}" in result.stderr.decode()


def test_a_result_that_cannot_be_written_is_a_failure(cli):
    with open("/dev/full", "w") as full:
        result = subprocess.run(cli.command("list", "envs"), stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == 1
    assert b"No space left" in result.stderr


@pytest.mark.parametrize(
    ("variables", "folder"),
    [({"XDG_STATE_HOME": "xdg"}, "xdg/rlserve"), ({}, "home/.local/state/rlserve")],
)
def test_default_state_directory(binary, tmp_path, variables, folder):
    environment = {k: str(tmp_path / v) for k, v in {"HOME": "home", **variables}.items()}
    subprocess.run([binary, *TAXI, "--steps", "1"], env=environment, check=True)
    assert (tmp_path / folder).is_dir()


def test_train_says_whether_the_task_is_solved(cli):
    train = "train", "q-learning", "FrozenLake-v1", "--seed", 0
    assert "FrozenLake-v1 is not solved" in cli(*train, "--steps", 10).stdout
    solved = cli(*train)
    assert "FrozenLake-v1 is solved: the exact return is 0.7" in solved.stdout
    assert "optimality gap" in solved.stdout
    assert "\r" not in solved.stderr
    assert len(cli.json("list", "agents")) == 2


def test_train_json_counts_the_run_and_the_total(cli):
    cli(*TAXI, "--steps", "1_000")
    result = cli.json(*TAXI, "--steps", "5e2", "--eval-episodes", 7)
    assert result["agent"] == "taxi"
    assert (result["steps"], result["run_steps"], result["parameters"]) == (1500, 500, 500 * 6)
    assert all(type(result[key]) is int for key in ("steps", "updates", "parameters"))
    assert result["evaluation"]["episodes"] == 7
    assert result["eval_return"] == result["evaluation"]["mean_return"]
    assert result["solved"] is None  # Taxi has no pass mark.
    assert result["grade"]["optimality_gap"] > 0
    assert cli.json(*TAXI, "--steps", 1, "--eval-episodes", 0)["eval_return"] is None


def test_set_is_laid_over_config(cli, tmp_path):
    config = tmp_path / "settings.json"
    settings = {"discount": 0.5, "epsilon": {"start": 0.9, "end": 0.2, "steps": 10}}
    config.write_text(json.dumps(settings, indent=1), encoding="utf-8-sig", newline="\r\n")
    flags = "--config", config, "--set", "epsilon.end=0.3", "--seed", 2**64 - 1, "--steps", 1
    cli(*TAXI, *flags)
    cli(*TAXI, *flags)
    stored = cli.json("show", "taxi")["settings"]
    assert stored["discount"] == 0.5
    assert stored["epsilon"] == {"start": 0.9, "end": 0.3, "steps": 10}
    assert int(stored["seed"]) == 2**64 - 1


def test_resuming_may_repeat_but_not_change_how_an_agent_was_made(cli):
    lake = "FrozenLake-v1", "--name", "lake", "--steps", 10
    made = "--seed", 1, "--set", "discount=0.9", "--env-set", "is_slippery=false"
    cli("train", "sarsa", *lake, *made)
    for line, message in [
        (("q-learning", *lake), "its algorithm is sarsa, not q-learning"),
        (("sarsa", "Taxi-v4", *lake[1:]), "its environment is FrozenLake-v1, not Taxi-v4"),
        (("sarsa", *lake, "--seed", 2), "its seed is 1, not 2"),
        (("sarsa", *lake, "--set", "discount=0.8"), "its discount is 0.9, not 0.8"),
        (("sarsa", *lake, "--set", "approximator.kind=linear"), "kind is auto, not linear"),
        (("sarsa", *lake, "--set", "discout=0.9"), "did you mean 'discount'"),
        (("sarsa", *lake, "--env-set", "is_slippery=true"), "is_slippery is false, not true"),
        (("sarsa", *lake, "--env-set", "max_episode_steps=5"), "max_episode_steps is 100, not 5"),
    ]:
        assert message in refusal(cli, "train", *line)
    cli("train", "sarsa", *lake, *made)
    cli("train", "sarsa", *lake, "--env-set", "map_name=4x4")
    assert cli.json("train", "sarsa", *lake)["steps"] == 40


def test_train_on_an_mdp_file(cli, tmp_path):
    path = tmp_path / "fork.csv"
    path.write_text(FORK + "home,drive,shop,1,3,1\n")
    train = "train", "q-learning", path, "--name", "fork", "--steps", 200
    assert cli.json(*train, "--seed", 0)["eval_return"] == 3
    assert cli.json(*train)["steps"] == 400
    path.write_text(FORK + "home,drive,shop,1,5,1\n")
    assert "another MDP" in refusal(cli, *train)


@pytest.mark.parametrize(
    ("algorithm", "env", "settings"),
    [("q-learning", "FrozenLake-v1", []), ("dqn", "CartPole-v1", ["--set", "warmup_steps=100"])],
)
def test_a_restarted_run_equals_an_unbroken_one(cli, start_server, algorithm, env, settings):
    epsilon = 'epsilon={"start": 1, "end": 0.1, "steps": 1000}'
    train = "train", algorithm, env, "--seed", 3, "--set", epsilon, *settings
    cli(*train, "--name", "whole", "--steps", 1000)
    cli(*train, "--name", "broken", "--steps", 500)
    for _ in range(5):
        assert cli.json("show", "broken")["statistics"]["epsilon"] == pytest.approx(0.55)
    for _ in range(5):
        cli(*train, "--name", "broken", "--steps", 100)

    with start_server().connect() as client:
        whole, broken = client.agent("whole"), client.agent("broken")
        assert broken.info().updates == whole.info().updates > 0
        whole.observation_space.seed(0)
        for _ in range(50):
            observation = whole.observation_space.sample()
            np.testing.assert_array_equal(broken.values(observation), whole.values(observation))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_saves_the_agent_and_says_how_to_resume(cli, number):
    with start_endless_run(cli) as process:
        process.send_signal(number)
        process.send_signal(number)
        output, advice = process.communicate()
    result = json.loads(output)
    assert (process.returncode, result["state"]) == (128 + number, "stopped")
    assert cli.json("show", "taxi")["transitions"] == result["steps"]

    resume = shlex.split(advice.splitlines()[-1])
    assert resume[1:] == cli.command(*TAXI, "--steps", ENDLESS - result["steps"])[1:]


def test_another_command_can_reach_and_stop_an_embedded_run(cli):
    with start_endless_run(cli) as process:
        try:
            address = refusal(cli, "stop", "taxi").split("--server ")[1].strip()
            assert cli.json("list", "runs", "--server", address)[0]["state"] == "training"
            assert cli.json("stop", "taxi", "--server", address)["state"] == "stopped"
            assert process.wait(60) == 0
        finally:
            process.kill()


def test_ctrl_c_stops_a_run_on_another_server(cli, server):
    with start_endless_run(cli, "--server", server.address) as process:
        process.send_signal(signal.SIGINT)
        assert f"--server {server.address}" in process.communicate()[1]
    assert cli.json("list", "runs", "--server", server.address)[0]["state"] == "stopped"


def test_losing_the_server_for_good_ends_train(cli, server):
    with start_endless_run(cli, "--server", server.address, "--reconnect", 0.2) as process:
        server.stop(signal.SIGKILL)
        assert "did not come back within 200ms" in process.communicate()[1]
    assert process.returncode == 1


def test_a_terminal_gets_a_progress_bar(cli):
    screen, terminal = pty.openpty()
    command = cli.command(*TAXI, "--steps", ENDLESS)
    with subprocess.Popen(command, stderr=terminal, env={**os.environ, "TERM": "xterm"}) as process:
        try:
            shown = b""
            while shown.count(b"\r[....") < 2:
                shown += os.read(screen, 1000)
        finally:
            process.terminate()
    os.close(screen)
    os.close(terminal)
    assert re.search(rb"0% +[\d,]+ steps?", shown)


def test_create_show_and_delete(cli, tmp_path):
    path = tmp_path / "spaces.json"
    path.write_text(json.dumps(SPACES))
    created = cli.json("create", "depot", "dqn", "--spaces", path, "--set", "discount=0.9")
    assert "already" in refusal(cli, "create", "depot", "dqn", "--spaces", path)
    assert re.search(r"actions +Discrete\(3, start=-1\)", cli("show", "depot").stdout)
    assert re.search(r"depot +dqn", cli("list", "agents").stdout)
    assert "CartPole-v1" in refusal(cli, "train", "dqn", "CartPole-v1", "--name", "depot")

    path.write_text(json.dumps({key: created[key] for key in SPACES}))
    twin = cli.json("create", "twin", "dqn", "--spaces", path)
    assert all(twin[key] == created[key] for key in SPACES)

    cli("delete", "depot")
    assert [agent["name"] for agent in cli.json("list", "agents")] == ["twin"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n"observation_space": {}\n"action_space": {}}', "line 3"),
        ('{"observation_space": {"discret": {"n": 2}}}', "did you mean 'discrete'"),
        ('{"observation_space": {"discrete": {"n": "two"}}}', "two"),
        ('{"observation_space": {"discrete": {"n": 2}}}', "action_space is missing"),
        ('{"observation_space": {"box": {"low": [0, null]}}}', "box.low holds null"),
        ('{"action_spaces": {}}', "did you mean 'action_space'"),
    ],
)
def test_a_bad_spaces_file_is_explained(cli, tmp_path, text, message):
    path = tmp_path / "spaces.json"
    path.write_text(text)
    assert re.search(
        f"spaces.json.*{message}", refusal(cli, "create", "a", "dqn", "--spaces", path)
    )


def test_evaluate_follows_its_seed_and_options(cli):
    cli("create", "lake", "q-learning", "--env", "FrozenLake-v1")
    evaluate = "evaluate", "lake", "--episodes", 30, "--seed", 1
    result = cli.json(*evaluate)
    assert result == cli.json(*evaluate)
    assert result["evaluation"]["episodes"] == 30
    assert cli.json(*evaluate, "--env-set", "max_episode_steps=1")["evaluation"]["mean_length"] == 1
    assert "30 fresh episodes" in cli(*evaluate).stdout


def test_history_is_the_same_in_csv_and_json(cli):
    cli(*TAXI, "--steps", 20_000)
    points = cli.json("history", "taxi")
    rows = list(csv.DictReader(io.StringIO(cli("history", "taxi").stdout)))
    assert points[-1]["steps"] == 20_000
    for point, row in zip(points, rows, strict=True):
        assert int(row.pop("steps")) == point["steps"]
        assert re.fullmatch(r"[\d-]{10} [\d:.]{12}", row.pop("time_utc"))
        assert {key: float(cell) for key, cell in row.items() if cell} == point["values"]


def test_history_gives_a_spreadsheet_no_formula_and_no_stray_cell(cli):
    cli(*TAXI, "--steps", 200)
    names = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", 'a,"b"', "a;=1", "a\n=1"]
    with contextlib.closing(sqlite3.connect(cli.state_dir / "agents/taxi/history.db")) as database:
        database.executemany("INSERT INTO history VALUES (200, ?, 0, -2.5)", zip(names))
        database.commit()
    heading, row = csv.reader(io.StringIO(cli("history", "taxi").stdout))
    cells = dict(zip(heading, row, strict=True))
    assert {cells[name if name[0] == "a" else f"'{name}"] for name in names} == {"-2.5"}


def test_list_explains_settings_and_options(cli):
    assert re.search(r"discount = 0\.\d+\n +\w", cli("list", "algorithms", "dqn").stdout)
    assert "is_slippery = true" in cli("list", "envs", "FrozenLake-v1").stdout
    assert re.search(r"CartPole-v1 +475 ", cli("list", "envs").stdout)


def test_serve_saves_and_exits_when_its_input_closes(cli, server):
    with start_endless_run(cli, "--server", server.address, "--reconnect", "0") as process:
        eventually(lambda: cli.json("show", "taxi", "--server", server.address)["transitions"])
        server.process.stdin.close()
        assert server.process.wait(60) == 0
        process.communicate()
    assert cli.json("show", "taxi")["transitions"] > 0


def test_the_cpp_example_learns(binary, server):
    output = subprocess.check_output([binary.with_name("example_shop"), server.address], text=True)
    assert re.match(r"With 0 in stock, order [23]\.", output)
