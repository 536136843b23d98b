"""SelfPlayService, as a plain gRPC client sees it."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from harness import eventually, fails_with
from rlserve.v1 import self_play_service_pb2 as pb
from rlserve.v1 import self_play_service_pb2_grpc
from rlserve.v1.env_pb2 import EnvConfig

# The first player takes the top row.
WIN = [0, 3, 1, 4, 2]
CONNECT_FOUR = EnvConfig(id="ConnectFour-v0")
# Each uploaded position makes one update, and each update a version.
BRISK = {"batch_size": 4, "samples_per_position": 4, "publish_interval": 1, "max_lag": 5}


@contextlib.contextmanager
def stub_for(server):
    """On a channel with gRPC's default limits."""
    with grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]) as channel:
        yield self_play_service_pb2_grpc.SelfPlayServiceStub(channel)


@pytest.fixture
def stub(server):
    with stub_for(server) as stub:
        yield stub


@pytest.fixture
def agent(client):
    return client.create_agent("ttt", "alphazero", env="TicTacToe-v0", **BRISK)


@contextlib.contextmanager
def refused(code, text):
    with pytest.raises(grpc.RpcError) as failure:
        yield
    assert failure.value.code().name == code and text in failure.value.details(), failure.value


def played(moves=WIN, result=1, **fields):
    """A worker's game, whose searches were sure of each move."""
    policies = [int(cell == move) for move in moves for cell in range(9)]
    searches = {"policies": policies, "values": [0] * len(moves)}
    return pb.GameRecord(moves=moves, result=result, **(searches | fields))


def submit(stub, games, first=1, worker="w"):
    request = pb.SubmitGamesRequest(agent="ttt", worker=worker, first_game=first, games=games)
    return stub.SubmitGames(request)


def upload(stub, games, **fields):
    return stub.UploadGames(pb.UploadGamesRequest(agent="ttt", games=games, **fields))


def recorded(moves=WIN):
    return pb.GameRecord(moves=moves, result=1)


def get_work(stub, **fields):
    chunks = list(stub.GetWork(pb.GetWorkRequest(agent="ttt", **fields)))
    return chunks[0].work, b"".join(chunk.weights for chunk in chunks)


def test_a_game_sent_twice_is_stored_once(stub, agent):
    assert submit(stub, [played()] * 2).stored == 2
    assert submit(stub, [played()] * 2).stored == 2
    assert (agent.info().episodes, agent.info().transitions) == (2, 10)
    assert submit(stub, [played()] * 3).stored == 3
    assert submit(stub, [played()] * 2, first=3).stored == 2
    assert submit(stub, [played()] * 2).stored == 2
    assert agent.info().episodes == 4
    assert submit(stub, [played()], worker="another").stored == 1
    assert (agent.info().episodes, agent.info().updates) == (5, 0)


def test_bad_games_are_refused_and_counted_once(server, stub, agent):
    upload(stub, [recorded()] * 2)
    assert get_work(stub)[0].version == 10
    bad = [
        ("illegal_move", played([0, 0, 1, 4, 2], version=10), "moves[1]"),
        ("illegal_move", played([*WIN, 5], version=10), "moves[5]"),
        ("illegal_move", played([0, 3, 1, 4, 2 + 2**16], version=10), "moves[4]"),
        ("false_result", played(result=-1, version=10), "result"),
        ("unfinished", played(WIN[:4], version=10), "unfinished"),
        ("malformed", played(version=10, values=[float("nan")] * 5), "values[0]"),
        ("malformed", played(version=10, opening=2**32 - 1), "opening"),
        ("malformed", played(version=10, policies=[], values=[]), "UploadGames"),
        ("future_version", played(version=16), "version is 16"),
        ("too_old", played(version=4), "too old"),
    ]
    games = [played(version=5), *(game for _, game, _ in bad), played(version=15)]
    reply = submit(stub, games)
    assert reply.stored == 2
    assert [refusal.index for refusal in reply.refusals] == list(range(1, len(bad) + 1))
    for refusal, (_, _, text) in zip(reply.refusals, bad, strict=True):
        assert text in refusal.error.message
    assert submit(stub, games) == reply

    reasons = [reason for reason, _, _ in bad]
    for reason in reasons:
        count = server.metric("rlserve_agent_refused_games_total", agent="ttt", reason=reason)
        assert count == reasons.count(reason)
    assert server.metric("rlserve_agent_worker_games_total", agent="ttt") == 2
    assert server.metric("rlserve_agent_workers", agent="ttt") == 1
    assert server.metric("rlserve_agent_policy_lag", agent="ttt") == pytest.approx((5 + 6 + 0) / 3)
    assert server.metric("rlserve_agent_games_per_second", agent="ttt") > 0
    assert agent.info().episodes == 4
    agent.delete()
    assert 'agent="ttt"' not in server.scrape()


def test_a_retry_gets_the_same_answer_after_new_versions_and_a_restart(start_server):
    games = [played(version=0), played(version=7), played(result=0)]
    server = start_server()
    with server.connect() as client, stub_for(server) as stub:
        client.create_agent("ttt", "alphazero", env="TicTacToe-v0", **BRISK)
        first = submit(stub, games)
        assert upload(stub, [recorded()], writer="u", sequence=1).games == 2
        assert get_work(stub)[0].version == 10
    assert server.stop() == 0

    server = start_server()
    with server.connect() as client, stub_for(server) as stub:
        again = submit(stub, games)
        assert (again.stored, again.refusals) == (1, first.refusals)
        assert upload(stub, [recorded()], writer="u", sequence=1).games == 2
        info = client.agent("ttt").info()
        assert (info.episodes, info.statistics["refused_games_future_version"]) == (2, 1)


def test_many_workers_that_repeat_themselves_during_a_run_count_once(stub, client):
    agent = client.create_agent("ttt", "alphazero", env="TicTacToe-v0", max_lag=10**9)
    assert get_work(stub)[0].paused
    agent.train(seconds=600, wait=False)
    assert not get_work(stub)[0].paused

    def deliver(caller):
        for first in range(1, 31, 3):
            reply = submit(stub, [played()] * 3, first, worker=str(caller // 2))
            assert (reply.stored, reply.paused) == (3, False)

    with ThreadPoolExecutor(40) as pool:
        list(pool.map(deliver, range(40)))
    agent.stop()
    assert submit(stub, []).paused
    assert agent.info().statistics["worker_games"] == 20 * 30


def test_games_that_arrive_interrupt_a_round(stub, client):
    agent = client.create_agent(
        "ttt", "alphazero", "TicTacToe-v0", games_per_round=65536, simulations=10_000, batch_size=4
    )
    agent.train(seconds=300, eval_episodes=0, wait=False)
    eventually(lambda: not get_work(stub)[0].paused)
    assert submit(stub, [played()]).stored == 1
    eventually(lambda: agent.info().updates > 0, seconds=10)
    assert agent.info().episodes < 65536


def test_a_run_out_of_time_keeps_the_games_that_it_finished(client):
    agent = client.create_agent("a", "alphazero", "ConnectFour-v0", games_per_round=65536)
    eventually(lambda: agent.train(seconds=0.5, eval_episodes=0).agent.episodes > 0)
    assert agent.info().episodes < 65536


def test_a_run_takes_no_other_game(client):
    agent = client.create_agent("a", "alphazero", "Go-v0", env_options={"size": 5, "komi": 0.5})
    with fails_with("INVALID_ARGUMENT", "leave out env"):
        agent.train(10, env="Go-v0", env_options={"size": 5, "komi": -30})


def test_a_faulty_request_changes_nothing(stub, agent, client):
    with refused("INVALID_ARGUMENT", "worker is empty"):
        submit(stub, [played()], worker="")
    for first in (0, 2**64 - 1):
        with refused("INVALID_ARGUMENT", "first_game"):
            submit(stub, [played()], first)
    with refused("RESOURCE_EXHAUSTED", "at most 1024"):
        submit(stub, [played()] * 1025)
    with refused("INVALID_ARGUMENT", "games[1]: moves[1]"):
        upload(stub, [recorded(), recorded([4, 4])])
    with refused("INVALID_ARGUMENT", "games[0]: version, policies, values and league"):
        upload(stub, [played()])
    with refused("INVALID_ARGUMENT", "needs a writer"):
        upload(stub, [recorded()], sequence=1)
    assert agent.info().episodes == 0

    agent.delete()
    with refused("NOT_FOUND", "ttt"):
        submit(stub, [played()])
    client.create_agent("ttt", "q-learning", env="FrozenLake-v1")
    with refused("FAILED_PRECONDITION", "self-play"):
        get_work(stub)


def test_weights_past_4_mib_arrive_and_are_not_sent_twice(stub, client):
    agent = client.create_agent("ttt", "alphazero", env="TicTacToe-v0", blocks=4, channels=128)
    work, weights = get_work(stub)
    assert work.env.id == "TicTacToe-v0"
    assert len(weights) >= 4 * agent.info().parameters > 4 << 20
    assert get_work(stub, fingerprint=work.fingerprint) == (work, b"")
    assert get_work(stub, fingerprint=work.fingerprint ^ 1) == (work, weights)


def test_a_search_proves_a_win_and_changes_nothing(stub, agent):
    for player in ({"agent": "ttt"}, {"env": EnvConfig(id="TicTacToe-v0")}):
        reply = stub.Search(pb.SearchRequest(moves=WIN[:4], **player))
        assert (reply.action, reply.value, reply.proven) == (2, 1, True)
        assert [reply.priors[move] for move in WIN[:4]] == [0] * 4
    bare = stub.Search(pb.SearchRequest(agent="ttt", simulations=0))
    assert bare.priors[bare.action] == max(bare.priors)
    assert agent.info().policy_version == 0


def test_one_seed_gives_one_search(stub):
    def visits(seed):
        return stub.Search(pb.SearchRequest(env=CONNECT_FOUR, seed=seed)).visit_counts

    assert visits(1) == visits(1) != visits(2)
    assert sum(visits(1)) == pytest.approx(800, abs=1)


@pytest.mark.parametrize(
    ("fields", "code", "text"),
    [
        ({"moves": [3, -1]}, "INVALID_ARGUMENT", "moves[1] is -1"),
        ({"moves": [3] * 7}, "INVALID_ARGUMENT", "moves[6] is 3"),
        ({"moves": [0, 1] * 3 + [0]}, "INVALID_ARGUMENT", "end the game"),
        ({"simulations": -1}, "INVALID_ARGUMENT", "simulations"),
        ({"simulations": 2**31 - 1}, "RESOURCE_EXHAUSTED", "simulations"),
        ({"rollout_weight": float("nan")}, "INVALID_ARGUMENT", "rollout_weight"),
        ({"root_selection": 9}, "INVALID_ARGUMENT", "root_selection"),
        ({"env": EnvConfig(id="CartPole-v1")}, "INVALID_ARGUMENT", "board game"),
        ({"env": None}, "INVALID_ARGUMENT", "agent or env"),
    ],
)
def test_a_faulty_search_is_explained(stub, fields, code, text):
    with refused(code, text):
        stub.Search(pb.SearchRequest(**({"env": CONNECT_FOUR} | fields)))


def test_a_search_stops_when_its_caller_leaves(server, stub, client):
    client.create_agent("c4", "alphazero", env="ConnectFour-v0")
    with refused("DEADLINE_EXCEEDED", ""):
        stub.Search(pb.SearchRequest(agent="c4", simulations=10**6), timeout=0.5)
    labels = {"method": "SelfPlayService/Search", "code": "CANCELLED"}
    eventually(lambda: server.metric("rlserve_grpc_calls_total", **labels))
