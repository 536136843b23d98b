"""Connecting, private servers and forks."""

import json
import os
import pickle
import signal
import socket
import tempfile
from pathlib import Path

import grpc
import pytest

import rlserve
from harness import eventually, fails_with, http_get, python_process, reserved_port


def has_closed(address):
    host, port = address.split(":")
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((host, int(port)))
        except OSError:
            return False
    return True


def test_a_refused_connection_does_not_wait_for_the_timeout():
    with reserved_port() as port, fails_with("UNAVAILABLE", f":{port}: start one with"):
        rlserve.connect(f"127.0.0.1:{port}", timeout=3600)


@pytest.mark.parametrize("address", ["localhost", "http://127.0.0.1:50051", "50051"])
def test_an_address_of_another_form_is_refused_before_it_is_dialled(address, monkeypatch):
    monkeypatch.delattr(rlserve.client, "Connection")
    with fails_with("INVALID_ARGUMENT", "must be HOST:PORT"):
        rlserve.connect(address)


def test_the_default_address_comes_from_a_variable(server, monkeypatch):
    monkeypatch.setenv("RLSERVE_SERVER", server.address)
    with rlserve.connect() as client:
        assert client.address == server.address


def test_a_private_server_says_where_its_page_is(shared_client):
    assert "<html" in http_get(shared_client.page_url)
    assert "rlserve_runs" in http_get(f"{shared_client.page_url}metrics")


def test_ctrl_c_while_a_private_server_starts_leaves_nothing_behind(binary, tmp_path, monkeypatch):
    program, scratch = tmp_path / "slow", tmp_path / "scratch"
    program.write_text(f"#!/bin/sh\necho $$ >{tmp_path}/pid\nexec cat\n")
    program.chmod(0o755)
    scratch.mkdir()
    monkeypatch.setenv("RLSERVE_BINARY", str(program))
    monkeypatch.setenv("TMPDIR", str(scratch))
    with python_process("import rlserve; rlserve.local()") as process:
        pid = eventually(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text())
        # It then waits for the server's first line.
        eventually(lambda: Path(f"/proc/{process.pid}/stat").read_text().split()[2] == "S")
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
    assert not Path(f"/proc/{pid.strip()}").exists()
    assert list(scratch.iterdir()) == []


def test_a_silent_port_times_out():
    with reserved_port(listen=True) as port, fails_with("UNAVAILABLE", "no server answers"):
        rlserve.connect(f"127.0.0.1:{port}", timeout=0.2)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_loopback_ignores_a_proxy(server, monkeypatch, host):
    for name in ("no_proxy", "no_grpc_proxy"):
        monkeypatch.delenv(name, raising=False)
    with reserved_port() as port:
        monkeypatch.setenv("grpc_proxy", f"http://127.0.0.1:{port}")
        rlserve.connect(server.address.replace("127.0.0.1", host)).close()


def test_an_error_crosses_to_another_process():
    error = pickle.loads(pickle.dumps(rlserve.Error(grpc.StatusCode.NOT_FOUND, "no agent")))
    assert (error.code, str(error)) == (grpc.StatusCode.NOT_FOUND, "NOT_FOUND: no agent")


def test_a_private_server_leaves_nothing_behind(binary, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    with rlserve.local() as client:
        client.create_agent("cliff", "sarsa", "CliffWalking-v1").save()
    assert has_closed(client.address)
    assert list(tmp_path.iterdir()) == []


def test_a_private_server_keeps_agents_in_a_given_state_directory(binary, tmp_path):
    with rlserve.local(tmp_path, threads=1) as client:
        client.create_agent("cliff", "q-learning", "CliffWalking-v1").update(0, 1, -1, 1)
    with rlserve.local(tmp_path) as client:
        assert client.agent("cliff").info().transitions == 1


def test_a_private_server_lasts_as_long_as_what_was_made_from_it(binary):
    assert rlserve.local().make("CliffWalking-v1").reset()[0] == 36


def test_the_program_is_found_on_path_or_asked_for(binary, tmp_path, monkeypatch):
    monkeypatch.delenv("RLSERVE_BINARY")
    monkeypatch.setenv("PATH", str(tmp_path))
    with fails_with("UNAVAILABLE", "RLSERVE_BINARY"):
        rlserve.local()
    (tmp_path / "rlserve").symlink_to(binary)
    rlserve.local().close()


def test_a_program_that_does_not_start_is_quoted(tmp_path, monkeypatch):
    program = tmp_path / "broken"
    monkeypatch.setenv("RLSERVE_BINARY", str(program))
    with fails_with("UNAVAILABLE", "cannot run .*broken"):
        rlserve.local()
    program.write_text("#!/bin/sh\necho out of luck >&2\n")
    program.chmod(0o755)
    with fails_with("UNAVAILABLE", "out of luck"):
        rlserve.local()


def test_a_private_server_dies_with_its_parent_although_a_fork_lives(binary, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    source = """
        import os, sys, rlserve
        client = rlserve.local()
        if os.fork() == 0:
            print(client.address)
        sys.stdin.read()
    """
    with python_process(source) as parent:
        address = parent.stdout.readline().strip()
        assert not has_closed(address)
        parent.kill()
        eventually(lambda: has_closed(address))


def test_ctrl_c_at_a_terminal_stops_fit_but_not_the_private_server(binary):
    source = """
        import gymnasium, rlserve
        with rlserve.local() as client:
            agent = client.create_agent("pole", "dqn", "CartPole-v1")
            env = gymnasium.make("CartPole-v1")
            try:
                agent.fit(gymnasium.wrappers.TransformReward(env, lambda r: print(r) or r), 10**9)
            except KeyboardInterrupt:
                print("then", agent.fit(env, 10).steps)
    """
    with python_process(source) as process:
        process.stdout.readline()
        os.killpg(process.pid, signal.SIGINT)
        assert process.communicate()[0].endswith("then 10\n")
        assert process.returncode == 0


def test_a_client_survives_ctrl_c_at_any_moment(binary):
    source = """
        import random, signal, gymnasium, rlserve
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        random.seed(0)
        with rlserve.local() as client:
            # An interrupt can break Gymnasium's wrappers, which are not under test.
            env, simulator = client.make("Taxi-v4"), gymnasium.make("Taxi-v4").unwrapped
            agent = client.create_agent("taxi", "q-learning", "Taxi-v4")
            calls = [env.reset, lambda: agent.fit(simulator, 5), lambda: agent.update(0, 0, 0, 0)]
            for call in calls * 100:
                try:
                    # It repeats, because Python drops an interrupt that lands in a finalizer.
                    signal.setitimer(signal.ITIMER_REAL, random.uniform(1e-3, 5e-3), 1)
                    while True:
                        call()
                except KeyboardInterrupt:
                    signal.setitimer(signal.ITIMER_REAL, 0)
                call()
    """
    with python_process(source) as process:
        assert process.wait(120) == 0


def test_a_forked_child_is_advised_to_spawn_and_its_parent_carries_on(binary):
    source = """
        import json, os, sys, rlserve
        with rlserve.local() as client:
            env = client.make("CartPole-v1")
            agent = client.create_agent("pole", "dqn", "CartPole-v1")
            observation, _ = env.reset()
            if os.fork() == 0:
                messages = []
                for call in (
                    lambda: env.step(0),
                    lambda: agent.act(observation),
                    lambda: agent.update(observation, 0, 1, observation),
                    lambda: rlserve.connect(client.address),
                    rlserve.local,
                ):
                    try:
                        call()
                    except rlserve.Error as error:
                        messages.append(str(error))
                print(json.dumps(messages))
                env.close()
                sys.exit(0)
            assert os.wait()[1] == 0
            print(env.step(agent.act(observation))[1])
    """
    with python_process(source) as process:
        child, parent = process.communicate(timeout=120)[0].splitlines()
    assert ["spawn" in message for message in json.loads(child)] == [True] * 5
    assert (parent, process.returncode) == ("1.0", 0)
