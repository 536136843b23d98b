"""Bad input gets a clear status, and the server and its contents stay as they were.

The `server` fixture checks that the process outlives each test.
"""

import math
import random

import grpc
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete, Tuple

import rlserve
from harness import fails_with
from rlserve.connection import Connection
from rlserve.credentials import Credentials
from rlserve.v1 import agent_service_pb2 as pb
from rlserve.v1 import env_service_pb2 as env_pb
from rlserve.v1 import rollout_service_pb2, table_service_pb2, training_service_pb2

INVALID, EXHAUSTED = "INVALID_ARGUMENT", "RESOURCE_EXHAUSTED"


@pytest.fixture
def connection(server):
    """For requests that the Python client would not make."""
    connection = Connection(server.address, Credentials(), reconnect=0)
    yield connection
    connection.close()


def state_of(agent):
    return agent.info(), agent.values(np.ones(4)).tolist()


def transitions():
    return {
        "observations": np.zeros((32, 4)),
        "actions": np.zeros(32),
        "rewards": np.ones(32),
        "next_observations": np.zeros((32, 4)),
        "terminated": np.zeros(32),
        "next_masks": np.ones((32, 2)),
        "behavior_probabilities": np.full(32, 0.5),
    }


def test_one_bad_row_is_named_and_none_is_learned(client):
    agent = client.create_agent("pole", "dqn", "CartPole-v1")
    before = state_of(agent)
    cases = [(field, bad) for field in transitions() for bad in (math.nan, math.inf, -1e300)]
    cases += [("actions", bad) for bad in (2, -1, 0.5, 2**32)]
    cases += [("terminated", 2), ("next_masks", 0), ("behavior_probabilities", 0)]
    for field, bad in cases:
        rows = transitions()
        rows[field][17] = bad
        with fails_with(INVALID, rf"\b{field}\[17\b"):
            agent.update(**rows)
    for field in transitions():
        with fails_with(INVALID, "31|32"):
            agent.update(**transitions() | {field: transitions()[field][:31]})
    with fails_with(INVALID, "terminated is empty"):
        agent.update(**transitions() | {"terminated": []})
    with fails_with("NOT_FOUND", "decision_ids"):
        agent.update(**transitions(), decision_ids=np.arange(32) + 10**9)
    assert state_of(agent) == before
    assert agent.update(**transitions()) == 32


def test_a_bad_observation_or_mask_is_named_by_its_path(client):
    space = Dict(day=Discrete(7), shelf=Tuple([Box(0, 9, (2,), np.uint8), Box(0, 1)]))
    agent = client.create_agent("depot", "dqn", space, Discrete(2))
    good = {"day": 0, "shelf": ([1, 2], [0.5])}
    for change, path in [
        ({"day": 7}, r"\.day"),
        ({"day": 1.5}, r"\.day"),
        ({"shelf": ([1, 257], [0.5])}, r"\.shelf\[0\]"),
        ({"shelf": ([1, 10], [0.5])}, r"\.shelf\[0\]"),
        ({"shelf": ([1, 2], [1e39])}, r"\.shelf\[1\]"),
    ]:
        for call in (agent.act, agent.values):
            with fails_with(INVALID, path):
                call(good | change)
    for mask in ([0, 0], [2, 1], [1, 1, 1]):
        with fails_with(INVALID, "mask"):
            agent.act(good, mask)
    with fails_with("FAILED_PRECONDITION", "tabular"):
        agent.set_values(good, [1, 2])


def test_an_agent_that_cannot_be_made_leaves_no_trace(server, client):
    small = Discrete(2), Discrete(2)
    for name in ("../up", "a/b", ".hidden", "a b", "x" * 65, "é", "a\0b"):
        with fails_with(INVALID, "name"):
            client.create_agent(name, "sarsa", *small)
    for settings in (
        {"discount": 1.5},
        {"discount": "high"},
        {"discount": math.nan},
        {"learning_rate": -1},
        {"seed": -1},
        {"seed": 0.5},
        {"epsilon": [1]},
    ):
        with fails_with(INVALID, next(iter(settings))):
            client.create_agent("a", "sarsa", *small, **settings)
    with fails_with("NOT_FOUND", "q-learning"):
        client.create_agent("a", "qlearning", *small)
    with fails_with("NOT_FOUND", "CartPole-v1"):
        client.create_agent("a", "dqn", "Cartpole-v1")
    for algorithm in ("q-learning", "dqn"):
        for actions in (Box(0, 1), Discrete(2**40), MultiDiscrete([1000] * 8)):
            with pytest.raises(rlserve.Error, match="(?i)action"):
                client.create_agent("a", algorithm, Discrete(2), actions)
    assert client.list_agents() == []
    assert [path for path in server.state_dir.parent.rglob("*") if path.is_file()] == []


def test_an_impossible_space_is_refused(connection):
    deep = {"discrete": {"n": 2}}
    for _ in range(30):
        deep = {"tuple": {"spaces": [deep]}}
    entry = {"key": "a", "space": {"discrete": {"n": 2}}}
    for space in (
        {},
        {"discrete": {"n": 0}},
        {"discrete": {"n": 2, "start": 2**63 - 1}},
        {"box": {"shape": [-1]}},
        {"box": {"shape": [2**32, 2**32]}},
        {"box": {"shape": [3], "low": [0, 0]}},
        {"box": {"shape": [1], "low": [1], "high": [0]}},
        {"box": {"shape": [1], "low": [math.nan]}},
        {"box": {"shape": [1], "dtype": 99}},
        {"multi_discrete": {"nvec": [2, 2], "shape": [3]}},
        {"multi_binary": {"shape": [2**40]}},
        {"tuple": {}},
        {"dict": {"entries": [entry, entry]}},
        deep,
    ):
        request = pb.CreateAgentRequest(
            algorithm="dqn", observation_space=space, action_space={"discrete": {"n": 2}}
        )
        with pytest.raises(rlserve.Error, match=f"({INVALID}|{EXHAUSTED}): .*observation_space"):
            connection.call(request, pb.CreateAgentResponse)


def test_a_malformed_tensor_is_refused(client, connection):
    client.create_agent("pole", "dqn", "CartPole-v1")
    row = {"values": [0] * 4}
    for tensors in (
        [],
        [row, row],
        [{"values": [0] * 5}],
        [{"data": bytes(15)}],
        [row | {"data": bytes(16)}],
        [row | {"shape": [4, 1]}],
        [row | {"shape": [2**62, 4]}],
        [row | {"shape": [-1, -4]}],
        [{"data": bytes(16), "dtype": 99}],
    ):
        with fails_with(INVALID, "observations"):
            connection.call(pb.ActRequest(agent="pole", observations=tensors), pb.ActResponse)


def test_an_env_that_cannot_be_made_holds_nothing(server, client):
    for code, message, env_id, options in [
        ("NOT_FOUND", "CartPole-v1", "CartPole-v2", {}),
        (INVALID, "is_slippery", "FrozenLake-v1", {"is_slipery": False}),
        (INVALID, "desc", "FrozenLake-v1", {"desc": ["SF", "G"]}),
        (INVALID, "max_episode_steps", "CartPole-v1", {"max_episode_steps": 1.5}),
        (INVALID, "render", "CartPole-v1", {"render_mode": "human"}),
        (INVALID, "num_envs", "CartPole-v1", {"num_envs": 0}),
        (INVALID, "autoreset_mode", "CartPole-v1", {"autoreset_mode": "never"}),
        (EXHAUSTED, None, "CartPole-v1", {"num_envs": 2**31 - 1}),
    ]:
        with fails_with(code, message):
            client.make_vec(env_id, **options)
    assert server.metric("rlserve_env_handles") == 0


def test_a_refused_call_moves_no_env(client, connection):
    envs = client.make_vec("Pendulum-v1", 32)
    envs.reset(seed=0)
    before = envs.snapshot()
    other = client.make_vec("Pendulum-v1", 31)
    other.reset()
    actions = np.zeros((32, 1))
    actions[17] = math.nan
    for message, call in [
        (r"actions\[17\b", lambda: envs.step(actions)),
        ("actions", lambda: envs.step(actions[:16])),
        ("seed", lambda: envs.reset(seed=-1)),
        ("seed", lambda: envs.reset(seed=[1, 2])),
        ("x_int", lambda: envs.reset(seed=1, options={"x_int": 1})),
        ("x_init", lambda: envs.reset(seed=1, options={"x_init": math.inf})),
        ("reset_mask", lambda: envs.reset(options={"reset_mask": [0, 5]})),
        ("snapshot", lambda: envs.restore(b"")),
        ("snapshot", lambda: envs.restore(before[:-1])),
        ("snapshot", lambda: envs.restore(before[:99] + bytes([before[99] ^ 1]) + before[100:])),
        ("snapshot", lambda: envs.restore(other.snapshot())),
    ]:
        with fails_with(INVALID, message):
            call()
    with fails_with("NOT_FOUND", "handle"):
        connection.call(env_pb.ResetRequest(handle="nothing"), env_pb.ResetResponse)
    assert envs.snapshot() == before


def test_a_run_that_cannot_start_changes_nothing(client):
    agent = client.create_agent("pole", "dqn", Box(0, 1, (4,)), Discrete(2))
    before = state_of(agent)
    for message, call in [
        ("env", agent.train),
        ("env", agent.evaluate),
        ("observations of Taxi", lambda: agent.train(env="Taxi-v4")),
        ("observations of Taxi", lambda: agent.evaluate(env="Taxi-v4")),
    ]:
        with pytest.raises(rlserve.Error, match=message):
            call()
    hosted = client.create_agent("hosted", "dqn", "CartPole-v1")
    for field, value in [("seconds", math.nan), ("seconds", -1), ("num_envs", 2**31 - 1)]:
        with pytest.raises(rlserve.Error, match=field):
            hosted.train(**{field: value})
    assert (state_of(agent), client.list_runs()) == (before, [])


def test_a_stream_survives_episodes_that_go_wrong(client):
    agent = client.create_agent("a", "q-learning", Discrete(4), Discrete(1), learning_rate=1)
    with agent.interact(lanes=2) as stream:
        stream.send([0], terminated=[True], starts=[True])
        assert agent.info().transitions == 0

        stream.start(0)
        stream.start(1, lane=1)
        stream.add_reward(1)
        assert stream.step(3, 2, terminated=True) is None
        assert (agent.info().transitions, agent.values(0).tolist()) == (1, [3])

        with fails_with("FAILED_PRECONDITION", "lane 0"):
            stream.send([3, 3], [100, 100], [True, True], lanes=[1, 0])
        with fails_with("FAILED_PRECONDITION", "lane 0"):
            stream.add_reward(1)
        with fails_with(INVALID, "lane"):
            stream.start(0, lane=2)
        with fails_with(INVALID, "reward"):
            stream.step(3, math.inf, lane=1)
        stream.step(3, 5, terminated=True, lane=1)
        assert (agent.info().transitions, agent.values(1).tolist()) == (2, [5])


def test_a_stream_must_be_opened_once(client, connection):
    client.create_agent("a", "sarsa", Discrete(4), Discrete(2))
    stream, unopened = connection.open(pb.InteractRequest(), pb.InteractResponse)
    openings = [{"agent": "a", "lane_count": -1}, {"agent": "a", "lane_count": 2**31 - 1}]
    openings += [{"agent": "b"}, {"agent": "a"}, {"agent": "a"}]
    replies = [unopened, *(stream.exchange(pb.InteractRequest(open=o)) for o in openings)]
    errors = [reply.error.message for reply in replies]
    assert list(map(bool, errors)) == [True, True, True, True, False, True]


def test_an_agent_deleted_under_a_stream_says_so(client):
    agent = client.create_agent("a", "sarsa", Discrete(4), Discrete(2))
    with agent.interact() as stream:
        stream.start(0)
        agent.delete()
        with fails_with("FAILED_PRECONDITION", "deleted"):
            stream.step(1, 1)


def test_bytes_that_are_no_request_get_a_status(server):
    generator = random.Random(0)
    with grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]) as channel:
        for module in (pb, env_pb, training_service_pb2, rollout_service_pb2, table_service_pb2):
            (service,) = module.DESCRIPTOR.services_by_name.values()
            for method in service.methods:
                call = channel.stream_stream(f"/{service.full_name}/{method.name}")
                for data in (b"", b"\xff" * 20, generator.randbytes(100)):
                    responses = call(iter([data]), timeout=60)
                    try:
                        list(responses)
                    except grpc.RpcError as error:
                        assert error.code() != grpc.StatusCode.DEADLINE_EXCEEDED
