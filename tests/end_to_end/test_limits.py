"""Each limit at its value and just past it, on a server whose memory and time are capped."""

import contextlib
import queue
import resource

import grpc
import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from gymnasium.spaces import Box, Discrete, Tuple

import rlserve
from harness import eventually, fails_with
from rlserve.v1 import agent_service_pb2 as agent_pb
from rlserve.v1 import env_service_pb2 as env_pb
from rlserve.v1 import planning_service_pb2 as planning_pb
from rlserve.v1 import self_play_service_pb2 as self_play_pb
from rlserve.v1 import training_service_pb2 as training_pb
from rlserve.v1.agent_service_pb2_grpc import AgentServiceStub
from rlserve.v1.env_service_pb2_grpc import EnvServiceStub
from rlserve.v1.planning_service_pb2_grpc import PlanningServiceStub
from rlserve.v1.self_play_service_pb2_grpc import SelfPlayServiceStub
from rlserve.v1.training_service_pb2_grpc import TrainingServiceStub

RESERVED = "rlserve_memory_reserved_bytes"
ATARI = Box(0, 255, (4, 84, 84), np.uint8)
# It would take weeks.
ENDLESS_SOLVE = planning_pb.SolveRequest(
    env={"id": "RandomWalk-v0", "options": {"states": 10_000}},
    discount=1,
    method=planning_pb.SOLVE_METHOD_VALUE_ITERATION,
    max_iterations=2**31 - 1,
)
ENDLESS_EVALUATION = training_pb.EvaluateRequest(agent="pendulum", episodes=10**7)


@pytest.fixture
def capped(start_server):
    """`capped(NAME=VALUE, ...)` is a server that fails if it takes 1 GB or 20 s of a core."""

    def start(**limits):
        server = start_server("--threads", 1, *(f"--limit={k}={v}" for k, v in limits.items()))
        resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (10**9, 10**9))
        resource.prlimit(server.process.pid, resource.RLIMIT_CPU, (20, 20))
        return server

    return start


def refused_by(limit):
    return fails_with("RESOURCE_EXHAUSTED", f"the limit {limit} .* --limit {limit}=")


def channel_to(server):
    """A connection of its own, and so a client of its own."""
    options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
    return grpc.insecure_channel(server.address, options)


def nested(depth):
    return Tuple([nested(depth - 1)]) if depth else Discrete(2)


def table_agent(client, space=None):
    return client.create_agent(None, "q-learning", space or Discrete(2), Discrete(2))


def cycle(states):
    return np.roll(np.eye(states), 1, axis=1)[None], np.ones(states)


# Each makes a call of the given size.
SIZES = {
    "envs_per_handle": (100, lambda client, n: client.make_vec("CartPole-v1", n)),
    "space_depth": (20, lambda client, n: table_agent(client, nested(n))),
    "space_numbers": (50, lambda client, n: table_agent(client, Box(0, 1, (n,)))),
    # With one output and no hidden layer, there is a weight for each input, and a bias.
    "network_parameters": (
        100,
        lambda client, n: client.create_agent(
            None, "dqn", Box(0, 1, (n - 1,)), Discrete(1), hidden=[], dueling=False
        ),
    ),
    "planner_outcomes": (40, lambda client, n: client.solve(*cycle(n), discount=0.5)),
    "search_simulations": (30, lambda client, n: client.search("TicTacToe-v0", simulations=n)),
    "evaluation_episodes": (
        7,
        lambda client, n: client.create_agent(None, "sarsa", "Taxi-v4").evaluate(n),
    ),
}


@pytest.mark.parametrize("limit", SIZES)
def test_a_size_is_taken_at_its_limit_and_refused_past_it(capped, limit):
    value, call = SIZES[limit]
    with capped(**{limit: value}).connect() as client:
        with refused_by(limit):
            call(client, value + 1)
        call(client, value)


def start_run(client):
    agent = client.create_agent(None, "sarsa", "CliffWalking-v1")
    with channel_to(client) as channel:
        request = training_pb.StartRunRequest(agent=agent.name, seconds=1000, eval_episodes=0)
        try:
            TrainingServiceStub(channel).StartRun(request)
        except grpc.RpcError as error:
            raise rlserve.Error(error.code(), error.details()) from None
    return agent.stop


def open_stream(client):
    stream = table_agent(client).interact()
    stream.start(0)
    return stream.close


# Each takes one, and returns the function that gives it back.
COUNTS = {
    "agents": lambda client: table_agent(client).delete,
    "runs": start_run,
    "handles": lambda client: client.make("Taxi-v4").close,
    "handles_per_client": lambda client: client.make("Taxi-v4").close,
    "streams": open_stream,
    "streams_per_client": open_stream,
}


@pytest.mark.parametrize("limit", COUNTS)
def test_one_too_many_is_refused_until_another_is_given_back(capped, limit):
    server, take = capped(**{limit: 2}), COUNTS[limit]
    with server.connect() as client, server.connect() as other:
        held = [take(client), take(client)]
        with refused_by(limit):
            take(client)
        with contextlib.nullcontext() if limit.endswith("per_client") else refused_by(limit):
            take(other)
        held.pop()()
        take(client)


def test_a_message_and_an_upload_have_their_limits(capped, tmp_path):
    header, row = "observation,action,reward,next_observation,terminated,note\n", "0,0,1,1,yes,"
    with capped(request_bytes="10kB", upload_bytes=1000).connect() as client:
        agent = table_agent(client)
        with fails_with("RESOURCE_EXHAUSTED", "--limit request_bytes="):
            agent.act(np.zeros(1251, int))
        agent.act(np.zeros(1240, int))
        (tmp_path / "log.csv").write_text((header + row).ljust(1001, "x"))
        with refused_by("upload_bytes"):
            agent.upload(tmp_path / "log.csv")
        (tmp_path / "log.csv").write_text((header + row).ljust(1000, "x"))
        agent.upload(tmp_path / "log.csv")
        assert agent.info().transitions == 1


def test_only_a_file_that_must_be_converted_counts_toward_the_budget(capped, tmp_path):
    header, row = "observation,action,reward,next_observation,terminated,note\n", "0,0,1,1,yes,"
    text, path = header + (row.ljust(999, "x") + "\n") * 8000, tmp_path / "log.csv"
    with capped(memory="32MiB").connect() as client:
        agent = table_agent(client)
        path.write_text(text, encoding="utf-16")
        with refused_by("memory"):
            agent.upload(path)
        path.write_text(text, encoding="utf-8")
        agent.upload(path)
        assert agent.info().transitions == 8000


def test_the_two_halves_of_a_memory_are_one_network(capped):
    with capped(network_parameters=10_000).connect() as client:
        spaces = Box(0, 1, (40,)), Discrete(2)
        with refused_by("network_parameters"):
            client.create_agent("a", "ppo", *spaces, memory=41, hidden=[8])  # 10,209 of them.
        client.create_agent("a", "ppo", *spaces, memory=40, hidden=[8])  # 9,840.


def test_a_solution_has_a_limit_on_its_time(capped):
    with channel_to(capped(planner_seconds=1)) as channel:
        answer = PlanningServiceStub(channel).Solve(iter([ENDLESS_SOLVE]))
        assert answer.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
        assert "--limit planner_seconds=" in answer.details()


def test_what_the_budget_lacks_is_refused_before_it_is_allocated(capped):
    server = capped(memory="400MiB", memory_per_client="40MiB")
    with server.connect() as client:
        create, wide = client.create_agent, Box(0, 1, (1000,))
        before, peak = server.metric(RESERVED), server.usage()["peak_bytes"]
        for call in [
            lambda: create("a", "dqn", "CartPole-v1", replay_capacity=2 * 10**9),
            lambda: create("a", "sac", "Pendulum-v1", hidden=[4000, 4000]),
            lambda: create("a", "ppo", wide, Discrete(2), rollout_steps=100_000),
            lambda: create("a", "sarsa", wide, Discrete(16_000), approximator={"kind": "linear"}),
            lambda: create("a", "alphazero", "ConnectFour-v0", max_window=10**8),
            lambda: client.make_vec("Bandit-v0", 10_000, arms=10_000, drift=1),
            lambda: client.solve("PendulumSwingUp-v0", points=2001),
            lambda: client.search("Go-v0", simulations=10**6),
            lambda: client.make("Go-v0", size=19, opponent="search", simulations=10**5),
        ]:
            with refused_by("memory"):
                call()
        with refused_by("memory_per_client"):
            client.make_vec("CartPole-v1", 400_000)
    eventually(lambda: server.metric(RESERVED) == before)
    assert server.usage()["peak_bytes"] < peak + 20e6


def test_a_stream_that_the_budget_lacks_is_refused_before_it_is_allocated(capped):
    server = capped(memory="400MiB")
    with server.connect() as client:
        atari = client.create_agent("a", "dqn", ATARI, Discrete(2), replay_capacity=100, hidden=[8])
        before, peak = server.metric(RESERVED), server.usage()["peak_bytes"]
        with refused_by("memory"):
            atari.interact(lanes=60_000).start(np.zeros(ATARI.shape, np.uint8))
    eventually(lambda: server.metric(RESERVED) == before)
    assert server.usage()["peak_bytes"] < peak + 20e6


def test_memory_is_reserved_for_as_long_as_the_thing_lasts(capped):
    server = capped(memory="100MiB")
    assert server.metric("rlserve_memory_budget_bytes") == 100 << 20
    with server.connect() as client:
        first = client.create_agent("a", "dqn", "CartPole-v1", replay_capacity=800_000)
        assert server.metric(RESERVED) > 800_000 * 58
        with refused_by("memory"):
            client.create_agent("b", "dqn", "CartPole-v1", replay_capacity=800_000)
        first.train(100, eval_episodes=1)
        with first.interact(lanes=4) as stream, client.make("Taxi-v4"):
            stream.start(np.zeros(4))
        client.solve("Taxi-v4")
        first.delete()
        eventually(lambda: server.metric(RESERVED) == 0)
        client.create_agent("b", "dqn", "CartPole-v1", replay_capacity=800_000)


def test_a_million_atari_frames_are_within_a_small_machine(capped):
    with capped(memory="1GiB").connect() as client:
        client.create_agent("pong", "dqn", ATARI, Discrete(6), replay_capacity=10**6)


def test_images_that_outgrow_the_budget_are_refused_and_none_is_lost(capped):
    generator = np.random.default_rng(0)

    def send_noise(agent):
        images = generator.integers(256, size=(2, 40, *ATARI.shape), dtype=np.uint8)
        return agent.update(images[0], np.zeros(40), np.zeros(40), images[1], np.zeros(40))

    server = capped(memory="150MiB")
    with server.connect() as client:
        settings = {"replay_capacity": 10_000, "hidden": [8], "warmup_steps": 10**6}
        agent = client.create_agent("noise", "dqn", ATARI, Discrete(2), **settings)
        with agent.interact() as stream:
            with refused_by("memory"):
                for _ in range(80):
                    accepted = send_noise(agent)
            stream.await_learning()  # It brings nothing, so it needs no room.
        assert agent.info().statistics["replay_size"] == accepted > 100
        agent.act(np.zeros(ATARI.shape, np.uint8))
    assert server.stop() == 0
    with capped(memory="512MiB").connect() as client:
        assert send_noise(client.agent("noise")) == accepted + 40


@pytest.mark.parametrize(("limit", "value"), [("memory", "10MiB"), ("network_parameters", 100)])
def test_an_agent_stored_under_a_higher_limit_is_refused_and_untouched(capped, limit, value):
    def contents():
        paths = (server.state_dir / "agents/pole").iterdir()
        return {path.name: path.read_bytes() for path in paths if path.name != "lock"}

    server = capped()
    with server.connect() as client:
        client.create_agent("pole", "dqn", "CartPole-v1", replay_capacity=10**6).train(
            100, eval_episodes=0
        )
    assert server.stop() == 0
    before = contents()
    server = capped(**{limit: value})
    with server.connect() as client, refused_by(limit):
        client.agent("pole")
    assert server.stop() == 0
    assert contents() == before
    with capped().connect() as client:
        assert client.agent("pole").info().transitions == 100


@pytest.mark.parametrize("expires", [False, True])
def test_a_call_that_is_given_up_stops(capped, expires):
    server = capped(memory="8GiB")
    search = self_play_pb.SearchRequest(env={"id": "Go-v0"}, simulations=10**6)
    with server.connect() as client, channel_to(server) as channel:
        client.create_agent("pendulum", "ppo", "Pendulum-v1")
        before = server.metric(RESERVED)
        for method, start, request in [
            ("PlanningService/Solve", PlanningServiceStub(channel).Solve, iter([ENDLESS_SOLVE])),
            (
                "TrainingService/Evaluate",
                TrainingServiceStub(channel).Evaluate.future,
                ENDLESS_EVALUATION,
            ),
            ("SelfPlayService/Search", SelfPlayServiceStub(channel).Search.future, search),
        ]:
            call = start(request, timeout=1 if expires else None)
            if not expires:
                eventually(lambda: server.metric("rlserve_computations") == 1)
                call.cancel()
            ended = {"method": method, "code": "CANCELLED"}
            eventually(lambda: server.metric("rlserve_grpc_calls_total", **ended))  # noqa: B023
            assert server.metric(RESERVED) == before


def test_a_greedy_clients_computations_take_turns_and_others_are_served(capped):
    server = capped(computations_per_client=2, calls_per_client=20, calls=21)
    with server.connect() as client, channel_to(server) as greedy:
        agent = client.create_agent("pendulum", "ppo", "Pendulum-v1")
        calls = [TrainingServiceStub(greedy).Evaluate.future(ENDLESS_EVALUATION) for _ in range(21)]
        (refused,) = eventually(lambda: [call for call in calls if call.done()])
        assert "--limit calls_per_client=" in refused.details()
        eventually(lambda: server.metric("rlserve_computations") == 2)
        assert agent.evaluate(1).episodes == 1
        agent.act(np.zeros(3))
        health = health_pb2_grpc.HealthStub(greedy).Check(health_pb2.HealthCheckRequest())
        assert health.status == health.SERVING
        assert server.metric("rlserve_computations") == 2
    eventually(lambda: server.metric("rlserve_calls") == 0)


def test_a_thousand_streams_at_once_are_all_answered(server, client):
    client.create_agent("a", "q-learning", "FrozenLake-v1")
    state = {"observations": [{"values": [0]}]}
    interaction = [agent_pb.InteractRequest(open={"agent": "a"}, starts={"values": [1]}, **state)]
    interaction += [agent_pb.InteractRequest(rewards={"values": [1]}, **state)] * 3
    stepping = [env_pb.StreamEnvRequest(create={"env": {"id": "CartPole-v1"}})]
    stepping += [env_pb.StreamEnvRequest(reset={})]
    stepping += [env_pb.StreamEnvRequest(step={"actions": [{"values": [0]}]})] * 2
    with contextlib.ExitStack() as stack:
        streams = []
        for _ in range(10):
            channel = stack.enter_context(channel_to(server))
            kinds = (
                (AgentServiceStub(channel).Interact, interaction),
                (EnvServiceStub(channel).StreamEnv, stepping),
            )
            for start, script in kinds * 50:
                requests = queue.SimpleQueue()
                stack.callback(requests.put, None)
                streams.append((requests, script, start(iter(requests.get, None))))
        for turn in range(4):
            for requests, script, _ in streams:
                requests.put(script[turn])
            assert not any(next(responses).HasField("error") for _, _, responses in streams)
            assert server.metric("rlserve_grpc_streams") == 1000
    eventually(lambda: server.metric("rlserve_grpc_streams") == 0)
    assert client.agent("a").info().transitions == 1500


def test_a_private_and_an_embedded_server_take_limits(cli):
    with rlserve.local(limits={"envs_per_handle": 2}) as client, refused_by("envs_per_handle"):
        client.make_vec("CartPole-v1", 3)
    refusal = cli("train", "dqn", "CartPole-v1", "--limit", "memory=1MiB", check=False)
    assert "--limit memory=" in refusal.stderr
    assert cli("list", "limits", "--limit", "memory=lots", check=False).returncode == 2
