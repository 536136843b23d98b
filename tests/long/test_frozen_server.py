"""Pings, which take most of a minute to tell."""

import subprocess
import time

from harness import eventually, fails_with


def test_both_clients_notice_a_frozen_server_long_before_their_deadlines(server, cli):
    train = "train", "q-learning", "Taxi-v4", "--minutes", 60, "--server", server.address
    with (
        server.connect(reconnect=0) as client,
        subprocess.Popen(
            cli.command(*train, "--reconnect", 0), stderr=subprocess.PIPE, text=True
        ) as command,
    ):
        try:
            env = client.make("CartPole-v1")
            eventually(lambda: server.metric("rlserve_grpc_streams") == 2)
            with server.frozen():
                with fails_with("UNAVAILABLE", "lost the server"):
                    env.reset()
                assert "lost the server" in command.communicate(timeout=120)[1]
        finally:
            command.kill()


def test_the_server_puts_up_with_the_pings_of_an_idle_stream(client):
    env = client.make("CliffWalking-v1")
    env.reset()
    time.sleep(55)
    assert env.step(0)[0] == 24
