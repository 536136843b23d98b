"""`rlserve worker` as it steps a run's environments, with real servers."""

import signal
import struct
import zlib

import grpc
import numpy as np
import pytest

from harness import eventually, fails_with, reserved_port
from rlserve.v1 import rollout_service_pb2 as pb
from worker_process import Worker, relay_before

SMALL = {"hidden": [8], "batch_size": 4, "warmup_steps": 0, "keep_best": False}


class Relay(grpc.GenericRpcHandler):
    """Stands before a server, and notes each worker's parcels by their numbers."""

    def __init__(self, channel, front):
        front.add_generic_rpc_handlers([self])
        self.channel = channel
        self.parcels = {}
        self.replies_to_lose = 0
        self.spoil = lambda parcel: None

    def service(self, details):
        def forward(request, context):
            if submits := details.method.endswith("SubmitRollouts"):
                parcel = pb.SubmitRolloutsRequest.FromString(request)
                self.parcels.setdefault(parcel.worker, {})[parcel.sequence] = parcel
                self.spoil(parcel)
                request = parcel.SerializeToString()
            try:
                replies = list(self.channel.unary_stream(details.method)(request))
            except grpc.RpcError as error:
                context.abort(error.code(), error.details())
            if submits and self.replies_to_lose:
                self.replies_to_lose -= 1
                context.abort(grpc.StatusCode.UNAVAILABLE, "the reply was lost")
            yield from replies

        return grpc.unary_stream_rpc_method_handler(forward)

    def batches(self):
        return [b for sent in self.parcels.values() for p in sent.values() for b in p.batches]


@pytest.fixture
def relay(server):
    with relay_before(server, Relay) as relay:
        yield relay


def finish(agent):
    *_, run = agent.watch()
    assert run.error is None
    return run


def refusals(agent):
    return sum(n for name, n in agent.info().statistics.items() if name.startswith("refused"))


def cart_poles(batch):
    return np.frombuffer(batch.observations[0].data, np.float32).reshape(-1, batch.lane_count, 4)


def checksum(batch):
    seen = cart_poles(batch)[:, 0]
    finals = iter(np.frombuffer(b"".join(t.data for t in batch.final_observations), "4f4"))
    total = 0
    for row in range(batch.steps):
        ended = batch.terminated.data[row] or batch.truncated.data[row]
        after = next(finals) if ended else seen[row + 1]
        total += zlib.crc32(seen[row].tobytes() + struct.pack("<d", 1) + after.tobytes())
    return total


def test_two_workers_play_different_episodes_on_the_learners_schedule(
    binary, server, client, relay
):
    epsilon = {"start": 1, "end": 0.2, "steps": 500}
    agent = client.create_agent(
        "a", "dqn", env="CartPole-v1", epsilon=epsilon, max_lag=200, **SMALL
    )
    agent.train(seconds=600, eval_episodes=0, workers_only=True, wait=False)
    with Worker(binary, "a", relay.address) as one, Worker(binary, "a", relay.address) as two:
        for worker in (one, two):
            worker.until(lambda line: line["acknowledged"] > 2000)
        assert one.stop() == two.stop() == 0
    run, info = agent.stop(), agent.info()
    acknowledged = one.lines[-1]["acknowledged"] + two.lines[-1]["acknowledged"]
    assert acknowledged == run.steps == info.transitions and refusals(agent) == 0
    assert server.metric("rlserve_agent_worker_transitions_total") == acknowledged
    assert info.updates == acknowledged // 2 and info.episode_return > 8
    assert 0 < server.metric("rlserve_agent_policy_lag") <= 200
    assert 0 < max(point.values.get("policy_lag", 0) for point in agent.history()) <= 200

    assert info.experience_checksum == sum(map(checksum, relay.batches()))

    first, second = relay.parcels.values()
    assert not np.any(cart_poles(first[1].batches[0])[0] == cart_poles(second[1].batches[0])[0])
    for number in range(1, len(first)):
        before, after = (cart_poles(first[n].batches[0]) for n in (number, number + 1))
        assert first[number + 1].continues and np.array_equal(before[-1], after[0])
    assert set(np.round(first[len(first)].batches[0].behavior_probabilities, 6)) <= {0.1, 0.9}


def test_a_lost_reply_counts_once_and_a_refusal_starts_new_episodes(binary, server, client, relay):
    agent = client.create_agent("a", "dqn", env="CartPole-v1", max_lag=100, **SMALL)
    relay.replies_to_lose = 1
    relay.spoil = lambda parcel: parcel.sequence == 10 and parcel.ClearField("version")
    agent.train(1500, eval_episodes=0, workers_only=True, wait=False)
    with Worker(binary, "a", relay.address) as worker:
        assert finish(agent).steps == 1500
        assert worker.stop() == 0
    last = worker.lines[-1]
    assert (last["acknowledged"], last["refused"]) == (1500, refusals(agent))
    parcels = relay.parcels[last["worker"]]
    too_old = server.metric("rlserve_agent_refused_transitions_total", reason="too_old")
    assert too_old == parcels[10].batches[0].steps
    assert [n for n, parcel in parcels.items() if not parcel.continues] in ([1, 11], [1, 12])


@pytest.mark.parametrize(
    ("algorithm", "env", "settings"),
    [
        ("rainbow", "Taxi-v4", SMALL),
        ("dqn", "Blackjack-v1", SMALL),
        ("dqn", "TicTacToe-v0", SMALL),
        ("sac", "Pendulum-v1", SMALL),
        ("impala", "TMaze-v0", {"memory": 8, "keep_best": False}),
    ],
)
def test_it_serves_any_spaces(binary, server, client, algorithm, env, settings):
    agent = client.create_agent("a", algorithm, env=env, **settings)
    agent.train(601, num_envs=3, eval_episodes=0, workers_only=True, wait=False)
    with Worker(binary, "a", server.address, threads=2):
        assert finish(agent).steps == 601
    assert agent.info().statistics["worker_transitions"] == 601 and agent.info().updates > 0


def test_real_actions_travel_as_they_were_drawn_with_their_densities(binary, client, relay):
    # A learning rate of 0 keeps the first policy, which is close to N(0, 2 * 1.5).
    settings = {"learning_rate": 0, "initial_spread": 1.5, "keep_best": False}
    agent = client.create_agent("a", "impala", env="Pendulum-v1", **settings)
    agent.train(256, eval_episodes=0, workers_only=True, wait=False)
    with Worker(binary, "a", relay.address):
        finish(agent)
    batch = relay.batches()[0]
    torques = np.frombuffer(batch.actions[0].data, np.float32)
    assert np.abs(torques).max() > 2
    densities = np.exp(-((torques / 3) ** 2) / 2) / (3 * np.sqrt(2 * np.pi))
    assert np.allclose(batch.behavior_probabilities, densities, rtol=0.1)


def test_parcels_of_images_fit_the_servers_limit(binary, start_server):
    server = start_server("--limit", "request_bytes=1MiB")
    with server.connect() as client:
        options = {"rows": 10, "columns": 10, "cell_pixels": 8}
        agent = client.create_agent(
            "a", "dqn", env="Catch-v0", env_options=options, replay_capacity=999, keep_best=False
        )
        agent.train(500, num_envs=64, eval_episodes=0, workers_only=True, wait=False)
        with Worker(binary, "a", server.address) as worker:
            assert finish(agent).steps == 500
    assert not any(line["error"] for line in worker.lines)


def test_a_run_acts_itself_only_while_it_has_no_worker(binary, server, client):
    agent = client.create_agent("a", "dqn", env="CartPole-v1")

    def own_steps():
        return server.metric("rlserve_env_steps_total")

    agent.train(seconds=600, wait=False)
    with Worker(binary, "a", server.address) as worker:
        before = worker.until(lambda line: line["acknowledged"])["acknowledged"]
        own = own_steps()
        worker.until(lambda line: line["acknowledged"] > before + 2000)
        assert own_steps() == own > 0
    eventually(lambda: own_steps() > own)
    run, info = agent.stop(), agent.info()
    assert run.steps == info.transitions == own_steps() + info.statistics["worker_transitions"]


def test_counts_agree_across_a_killed_worker_and_a_killed_server(binary, start_server):
    with reserved_port() as port:
        address = f"127.0.0.1:{port}"
    server = start_server(listen=address)
    with server.connect() as client:
        agent = client.create_agent("a", "rainbow", env="CartPole-v1", **SMALL)
        agent.train(seconds=600, workers_only=True, wait=False)
        with Worker(binary, "a", address) as victim, Worker(binary, "a", address) as survivor:
            for worker in (victim, survivor):
                worker.until(lambda line: line["acknowledged"] > 1000)
            victim.stop(signal.SIGKILL)
            server.stop(signal.SIGKILL)
            lost = survivor.until(lambda line: line["state"] == "waiting")
            start_server(listen=address)
            survivor.until(lambda line: line["acknowledged"] > lost["acknowledged"] + 3000)
            assert survivor.stop() == 0
        run, info = agent.stop(), agent.info()
        assert survivor.lines[-1]["refused"] == refusals(agent) == 0
    assert run.steps == info.transitions == info.statistics["worker_transitions"]
    # The parcel that the victim had on its way is kept whole or not at all.
    acknowledged = victim.lines[-1]["acknowledged"] + survivor.lines[-1]["acknowledged"]
    assert info.transitions - acknowledged in (0, victim.lines[-1]["unconfirmed"])


def test_it_changes_jobs_with_its_agent(binary, server, client):
    agent = client.create_agent("a", "dqn", env="CartPole-v1", **SMALL)
    with Worker(binary, "a", server.address) as worker:
        assert worker.until(lambda line: line["state"] == "paused")["unit"] == "transition"
        agent.delete()
        agent = client.create_agent("a", "alphazero", env="TicTacToe-v0", simulations=2)
        assert worker.until(lambda line: line["unit"] == "game")["dropped"] == 0


def test_only_some_learners_can_leave_acting_to_workers(client):
    with fails_with("INVALID_ARGUMENT", "such as impala"):
        client.create_agent("a", "ppo", env="CartPole-v1").train(workers_only=True)


def test_a_run_does_not_wait_for_workers_that_cannot_have_its_opponent(client):
    options = {"opponent": "search", "simulations": 2}
    agent = client.create_agent("a", "impala", env="TicTacToe-v0", env_options=options)
    with fails_with("INVALID_ARGUMENT", "cannot play against"):
        agent.train(100, workers_only=True, wait=False)
    assert agent.train(100, eval_episodes=0).steps == 100
