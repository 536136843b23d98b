"""`rlserve worker`, with real servers."""

import signal
import subprocess

import grpc
import pytest

from harness import eventually, reserved_port
from rlserve.v1 import self_play_service_pb2_grpc as rpc
from worker_process import Worker, relay_before


def create(client, game="TicTacToe-v0"):
    return client.create_agent("player", "alphazero", env=game, simulations=8, max_lag=10**9)


class Relay(rpc.SelfPlayServiceServicer):
    """Stands before a server, notes the games, and lets workers play although there is no run."""

    def __init__(self, channel, front):
        rpc.add_SelfPlayServiceServicer_to_server(self, front)
        self.server = rpc.SelfPlayServiceStub(channel)
        self.games = {}
        self.replies_to_lose = 0

    def GetWork(self, request, context):
        for chunk in self.server.GetWork(request):
            if chunk.HasField("work"):
                chunk.work.paused = False
            yield chunk

    def SubmitGames(self, request, context):
        reply = self.server.SubmitGames(request)
        self.games.setdefault(request.worker, {}).update(
            enumerate(request.games, request.first_game)
        )
        if self.replies_to_lose:
            self.replies_to_lose -= 1
            context.abort(grpc.StatusCode.UNAVAILABLE, "the reply was lost")
        reply.paused = False
        return reply


@pytest.fixture
def relay(server):
    with relay_before(server, Relay) as relay:
        yield relay


def test_two_workers_with_one_command_line_play_different_games(binary, client, relay):
    create(client, "ConnectFour-v0")
    with (
        Worker(binary, "player", relay.address) as one,
        Worker(binary, "player", relay.address) as two,
    ):
        for worker in (one, two):
            worker.until(lambda line: line["acknowledged"] >= 10)
    first, second = (
        {tuple(games[number].moves) for number in range(1, 11)} for games in relay.games.values()
    )
    # The shortest games are few enough to meet by chance.
    assert len(first & second) < 5


def test_games_whose_reply_is_lost_count_once_and_a_signal_delivers_the_rest(binary, client, relay):
    agent = create(client)
    relay.replies_to_lose = 1
    with Worker(binary, "player", relay.address) as worker:
        worker.until(lambda line: line["acknowledged"])
        assert worker.stop(signal.SIGINT) == 0
    assert any(line["state"] == "waiting" and line["unconfirmed"] for line in worker.lines)
    last = worker.lines[-1]
    assert (last["state"], last["held"], last["refused"]) == ("stopped", 0, 0)
    assert last["acknowledged"] == agent.info().episodes == len(relay.games[last["worker"]])


def test_it_takes_new_weights(binary, client, relay):
    agent = client.create_agent(
        "player", "alphazero", env="TicTacToe-v0", batch_size=4, publish_interval=1
    )
    agent.upload_games([([0, 3, 1, 4, 2], 1)])
    with Worker(binary, "player", relay.address) as worker:
        assert worker.until(lambda line: line["version"])["version"] == 5
        agent.train(steps=20, eval_episodes=0)
        latest = agent.info().statistics["weights_version"]
        assert latest > 5
        name = worker.until(lambda line: line["version"] == latest)["worker"]
        eventually(
            lambda: any(game.version == latest for game in [*relay.games.get(name, {}).values()])
        )


def test_it_waits_for_the_server_the_agent_and_a_run_and_outlives_them(binary, start_server):
    with reserved_port() as port:
        address = f"127.0.0.1:{port}"
    with Worker(binary, "player", address) as worker:
        worker.until(lambda line: address in line["error"])
        server = start_server("--threads", 1, listen=address)
        worker.until(lambda line: "no agent" in line["error"])
        with server.connect() as client:
            agent = create(client)
            assert worker.until(lambda line: line["state"] == "paused")["held"] == 0
            agent.train(seconds=600, wait=False)
            worker.until(lambda line: line["acknowledged"])
        # A clean stop would first pause the worker, which might then hold nothing.
        server.stop(signal.SIGKILL)
        lost = worker.until(lambda line: line["state"] == "waiting" and line["held"])

        server = start_server("--threads", 1, listen=address)
        with server.connect() as client:
            worker.until(lambda line: line["acknowledged"] >= lost["acknowledged"] + lost["held"])
            assert worker.stop() == 0
            stored = client.agent("player").info().statistics["worker_games"]
    assert (worker.lines[-1]["acknowledged"], worker.lines[-1]["refused"]) == (stored, 0)


def test_it_follows_an_agent_that_is_made_again_for_another_game(binary, start_server):
    server = start_server("--threads", 1)
    with server.connect() as client:
        agent = create(client)
        agent.train(seconds=600, wait=False)
        with Worker(binary, "player", server.address) as worker:
            worker.until(lambda line: line["acknowledged"])
            agent.delete()
            before = worker.until(lambda line: "no agent" in (line["error"] or ""))
            agent = create(client, "ConnectFour-v0")
            agent.train(seconds=600, wait=False)
            after = worker.until(lambda line: line["acknowledged"] > before["acknowledged"])
    assert after["dropped"] >= before["held"] > 0
    assert after["refused"] == 0


def test_it_stops_without_its_server(binary, client, relay):
    create(client)
    relay.replies_to_lose = 10**9
    with Worker(binary, "player", relay.address) as worker:
        worker.until(lambda line: "lost" in (line["error"] or ""))
        assert worker.stop() == 0
    last = worker.lines[-1]
    assert last["held"] > 0 and last["acknowledged"] == 0 and relay.address in last["error"]


def test_what_waiting_would_not_mend_is_an_error(binary, server, client):
    client.create_agent("lake", "q-learning", env="FrozenLake-v1")
    for arguments, text in [
        (["lake", "--server", server.address], "self-play"),
        (["no/name", "--server", server.address], "name"),
        (["lake", "--server", "127.0.0.1"], "HOST:PORT"),
        (["lake"], "--server"),
    ]:
        result = subprocess.run([binary, "worker", *arguments], capture_output=True, text=True)
        assert (result.returncode, result.stdout) == (1, "") and text in result.stderr
