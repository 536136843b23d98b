"""A newcomer's mistakes: each works, or ends in one message that says what to do."""

import contextlib
import json
import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from harness import WITHOUT_ROOT, eventually

TRAIN = "train", "q-learning", "Taxi-v4", "--name", "taxi", "--steps", 10
LOG = "observation,action,reward,next_observation,terminated\n"


def one_message(result, status=1):
    lines = [line for line in result.stderr.splitlines() if not line.startswith("See `")]
    assert (result.returncode, result.stdout, len(lines)) == (status, "", 1), result.stderr
    return lines[0]


@contextlib.contextmanager
def started(command):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, **pipes, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def processor_ticks(process):
    return int(Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11])


@pytest.mark.parametrize(
    ("line", "status", "advice"),
    [
        ("train CartPole-v1", 2, "as in `rlserve train dqn CartPole-v1`"),
        ("train CartPole-v1 dqn", 1, "before the environment: dqn CartPole-v1"),
        ("create dqn pole --env CartPole-v1", 1, "before its algorithm: pole dqn"),
        ("train ppo LunarLander-v3", 1, "`python -m rlserve train ppo LunarLander-v3`"),
        ("train dqn CartPole-v1 --discount 0.9", 2, "'--set discount=VALUE'"),
        ("train dqn CartPole-v1 --set discount=0.9 n_step=2", 2, "needs a --set before it"),
        ("train dqn CartPole-v1 --set discount 0.9", 2, "--set takes KEY=VALUE"),
        ("train dqn CartPole-v1 --set gamma=0.9", 1, "did you mean 'discount'"),
        ("train dqn CartPole-v1 --set lr=0.1", 1, "did you mean 'learning_rate'"),
        ("train dqn CartPole-v1 --set hidden=8,8", 1, "several in brackets"),
        ("train dqn FrozenLake-v1 --set is_slippery=false", 1, "give it with --env-set"),
        ("train dqn FrozenLake-v1 --env-set discount=0.9", 1, "give it with --set"),
        ("train dqn Pendulum-v1", 1, "these take such spaces: sac, ppo"),
        ("train sac CartPole-v1", 1, "these take such spaces: dqn, rainbow"),
        ("train alphazero KuhnPoker-v0", 1, " league,"),
        ("list agents --port 1", 2, "use --server HOST:PORT"),
    ],
)
def test_a_mix_up_is_put_right(cli, line, status, advice):
    assert advice in one_message(cli(*line.split(), check=False), status)


def test_a_config_file_may_have_a_trailing_comma_and_other_faults_are_located(cli, tmp_path):
    config = tmp_path / "settings.json"
    config.write_text('{"discount": 0.5,\n"hidden": [8, 8,],\n}')
    create = "create", "pole", "dqn", "--env", "CartPole-v1", "--config", config
    assert cli.json(*create)["settings"]["hidden"] == [8, 8]
    for text, advice in [('{"discount": 0.5,\n,}', "line 2"), ("discount: 0.5", "a JSON object")]:
        config.write_text(text)
        assert advice in one_message(cli(*create, check=False))


def test_tls_to_a_plain_server_gets_one_message(binary, server):
    command = [binary, "list", "agents", "--server", server.address, "--tls"]
    assert "leave out --tls" in one_message(subprocess.run(command, capture_output=True, text=True))


def test_a_variable_names_the_server_unless_a_state_directory_is_given(
    binary, start_server, cli, tmp_path, monkeypatch
):
    server = start_server(state_dir=tmp_path / "other")
    monkeypatch.setenv("RLSERVE_SERVER", server.address)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    subprocess.run([binary, "create", "there", "sarsa", "--env", "Taxi-v4"], check=True)
    assert (server.state_dir / "agents/there").is_dir()
    assert cli("list", "agents").stdout == f"There are no agents in {cli.state_dir}.\n"
    serve = [binary, "serve", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"]
    subprocess.run([*serve, "--exit-with-stdin"], stdin=subprocess.DEVNULL, check=True)


@pytest.mark.parametrize("redirection", ["<&-", ">&-", "<&- >&- 2>&-", "2>&1 | head -c 1"])
def test_train_needs_no_terminal(cli, redirection):
    shell = ["bash", "-o", "pipefail", "-c", f'"$@" {redirection}', "bash"]
    subprocess.run([*shell, *cli.command(*TRAIN)], check=True, start_new_session=True)
    assert cli.json("show", "taxi")["transitions"] == 10


def test_play_with_its_input_closed_leaves_the_game(cli):
    cli("create", "noughts", "sarsa", "--env", "TicTacToe-v0")
    # A `preexec_fn` would fork this process, whose gRPC may then abort in the child.
    command = ["sh", "-c", 'exec "$@" <&-', "sh", *cli.command("play", "noughts")]
    assert subprocess.check_output(command, text=True, timeout=60).endswith("unfinished.\n")


def test_a_state_directory_that_is_not_ones_own_is_named(cli):
    def run(*arguments):
        command = [*WITHOUT_ROOT, *cli.command(*arguments)]
        return subprocess.run(command, capture_output=True, text=True)

    cli(*TRAIN)
    folders = [cli.state_dir, *cli.state_dir.rglob("*")]
    try:
        for path in folders:
            path.chmod(0o500)
        assert "--state-dir" in one_message(run(*TRAIN))
        assert "--state-dir" in one_message(run("create", "new", "sarsa", "--env", "Taxi-v4"))
        assert "taxi" in run("list", "agents").stdout
        cli.state_dir.chmod(0)
        assert "--state-dir" in one_message(run("list", "agents"))
        assert run("solve", "Gridworld4x4-v0").returncode == 0
    finally:
        for path in folders:
            path.chmod(0o700)


def test_with_no_home_it_asks_for_a_state_directory(binary):
    result = subprocess.run([binary, *map(str, TRAIN)], env={}, capture_output=True, text=True)
    assert "--state-dir" in one_message(result)


def test_ctrl_c_ends_train_while_it_waits_for_its_server(binary):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        with (
            started([binary, *map(str, TRAIN), "--server", address]) as process,
            silent.accept()[0],
        ):
            process.send_signal(signal.SIGINT)
            assert (process.communicate(), process.returncode) == (("", ""), 130)


def test_a_slow_stop_says_how_to_leave(binary, server):
    command = [binary, *TRAIN[:-1], "1e12", "--server", server.address]
    with started(command) as process:
        assert process.stderr.readline().startswith("Training")
        with server.frozen():
            process.send_signal(signal.SIGINT)
            assert any("Another Ctrl-C" in line for line in process.stderr)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130


def test_ctrl_c_during_solve_stores_nothing(cli):
    slow = "PendulumSwingUp-v0", "--method", "value-iteration", "--name", "slow"
    with started(cli.command("solve", *slow, "--env-set", "points=401")) as process:
        eventually(lambda: processor_ticks(process) > 10)
        process.send_signal(signal.SIGINT)
        assert (process.communicate(), process.returncode) == (("", ""), -signal.SIGINT)
    assert cli.json("list", "agents") == []


def test_ctrl_c_during_an_upload_keeps_none_of_it(cli):
    cli("create", "taxi", "q-learning", "--env", "Taxi-v4")
    with started(cli.command("upload", "taxi", "/dev/stdin")) as process:
        process.stdin.write(LOG + "1,2,3,4,0\n" * 300_000)
        process.stdin.flush()
        eventually(lambda: any((cli.state_dir / "staging").iterdir()))
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
    result = cli("upload", "taxi", "/dev/stdin", "--json", input=LOG + "1,2,3,4,0\n")
    assert json.loads(result.stdout)["transitions"] == 1
    assert not any((cli.state_dir / "staging").iterdir())


def test_ctrl_c_during_an_export_leaves_the_old_file(binary, server, client, tmp_path):
    client.create_agent("taxi", "q-learning", "Taxi-v4")
    model = tmp_path / "taxi.onnx"
    model.write_text("old")
    command = [binary, "export", "taxi", model, "--server", server.address]
    with server.frozen(), started(command) as process:
        eventually(lambda: len(os.listdir(f"/proc/{process.pid}/task")) > 1)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
    assert model.read_text() == "old"
