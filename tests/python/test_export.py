"""Exported models, run by ONNX Runtime, against the agents that they came from."""

import contextlib
import json
import os
import subprocess

import grpc
import numpy as np
import onnx
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

import rlserve
from exported import TOLERANCE, Model, sample, sample_masks, teach
from harness import fails_with, only_predicts
from rlserve.v1 import agent_service_pb2, agent_service_pb2_grpc

PLANE = Box(np.float32([-1, 100]), np.float32([2, 400]))
MIXED = Dict(
    level=Box(-np.inf, np.inf, (2,), np.float64),
    mode=Discrete(3, start=4),
    rest=Tuple([MultiBinary(2), Box(0, 9, (), np.int16)]),
)
ARMS = Discrete(3, start=-1)
SPACES = {
    "discrete": (Discrete(7, start=-2), ARMS),
    "finite parts": (
        Tuple([MultiDiscrete([[2, 3]], start=[[5, -9]]), Box(0, 1, (1,), np.bool_)]),
        Dict(a=MultiBinary(1), b=Box(3, 4, (1,), np.uint8), c=MultiDiscrete([1, 3], start=[7, -4])),
    ),
    "mixed observations": (MIXED, MultiDiscrete([2, 3])),
    "real actions": (PLANE, Box(np.float32([-1, 10]), np.float32([0.5, 30]))),
    "real parts": (ARMS, Tuple([Box(0, 1, (1, 2), np.float64), Box(-2, 2, ()), Box(7, 7, (1,))])),
    "an image": (Box(0, 9, (5, 6, 2), np.uint8), ARMS),
    "mixed actions": (
        PLANE,
        Dict(
            gear=ARMS,
            lights=MultiBinary(2),
            pedal=Box(0, 1, (2,)),
            stock=Box(5, 20, (1,), np.int16),
        ),
    ),
}
FEATURES = ["linear", "polynomial", "fourier", "coarse", "tiles", "radial"]
KINDS = [*FEATURES, "network", "nearest", "kernel"]


@pytest.fixture
def create(shared_client):
    """Makes agents, whose networks are small unless it is told otherwise."""
    small = {"hidden": [24, 8], "batch_size": 16}
    known = {a.name: {s.name for s in a.settings} for a in shared_client.list_algorithms()}
    with contextlib.ExitStack() as stack:

        def create(algorithm, *spaces, **settings):
            settings = {key: small[key] for key in known[algorithm] & small.keys()} | settings
            agent = shared_client.create_agent(None, algorithm, *spaces, seed=0, **settings)
            stack.callback(agent.delete)
            return agent

        yield create


def taught(agent, **amounts):
    teach(agent, **amounts)
    assert agent.info().updates > 0
    return Model(agent)


def assert_matches(model):
    assert len(np.unique(model.compare_at_random(), axis=0)) > 1


@pytest.mark.parametrize("spaces", SPACES.values(), ids=SPACES)
def test_every_algorithm_exports_what_it_serves(shared_client, create, subtests, spaces):
    for algorithm in shared_client.list_algorithms():
        with subtests.test(algorithm.name):
            try:
                agent = create(algorithm.name, *spaces)
            except rlserve.Error as refusal:
                assert refusal.code.name in ("INVALID_ARGUMENT", "RESOURCE_EXHAUSTED")
                if spaces is SPACES["discrete"] and "rules of a game" not in refusal.message:
                    create(algorithm.name, *SPACES["real actions"])  # So that none goes untested.
                continue
            Model(agent).compare_at_random(rows=50)
            if algorithm.name != "solution":
                model = taught(agent)
                assert_matches(model)
                assert model.draws == only_predicts(agent)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("observations", [PLANE, MIXED], ids=["plane", "mixed"])
def test_every_approximator(create, observations, kind):
    agent = create("double-q", observations, ARMS, approximator={"kind": kind}, initial_value=0.25)
    Model(agent).compare_at_random(rows=50)
    assert_matches(taught(agent, rounds=3))


@pytest.mark.parametrize(
    ("observations", "approximator"),
    [
        (Box(-1, 1, (9,)), {"kind": "tiles"}),  # Each tiling takes some of the axes.
        (Box(-1, 1, (2,)), {"kind": "tiles", "tiles": 400}),  # Hashed.
        (Box(-1, 1, (6,)), {"kind": "tiles", "tiles": 65536}),  # Cells overflow 64 bits.
        (Box(-1, 1, (12,)), {"kind": "fourier"}),
        (PLANE, {"kind": "radial", "low": [0, 0], "high": [1, 500]}),
        (Box(0, 20, (2,), np.int32), {"kind": "nearest"}),  # Neighbours tie.
        (PLANE, {"kind": "nearest", "centers": 2, "neighbors": 5}),
    ],
)
def test_the_corners_of_features(create, observations, approximator):
    agent = create("q-learning", observations, ARMS, approximator=approximator)
    seen = teach(agent, rounds=2)
    model = Model(agent)
    assert np.ptp(agent.values(seen)) > 0
    model.compare(seen, sample_masks(ARMS, len(seen), np.random.default_rng(0)))
    model.compare_at_random()


def test_a_table_that_grows_finds_its_rows_and_no_others(create):
    types = [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64]
    boxes = [
        Box(max(np.iinfo(t).min, -(2**40)), min(np.iinfo(t).max, 2**40), (9,), t) for t in types
    ]
    space = Tuple([*boxes, Box(0, 1, (3,), np.bool_), MultiBinary([3, 5]), Discrete(10**9)])
    agent = create("q-learning", space, ARMS, approximator={"kind": "table"})
    Model(agent).compare_at_random(rows=5)
    seen = teach(agent, rounds=3)
    model = Model(agent)
    assert np.count_nonzero(agent.values(seen)) > 100
    model.compare(seen, np.ones((256, 3), bool))
    model.compare_at_random()


@pytest.mark.parametrize(
    ("observations", "preferences", "kind"),
    [
        (MIXED, "state_action", "tiles"),
        (MIXED, "state_action", "fourier"),
        (Discrete(5), "state_action", "table"),
        (Box(-1, 1, (3, 2)), "action_rows", "linear"),
        (Box(-1, 1, (3, 2)), "action_rows", "network"),
    ],
)
def test_preferences_for_pairs_of_a_state_and_an_action(create, observations, preferences, kind):
    settings = {"preferences": preferences, "approximator": {"kind": kind}}
    assert_matches(taught(create("actor-critic", observations, ARMS, **settings), rounds=3))


@pytest.mark.parametrize("dueling", [False, True])
@pytest.mark.parametrize("switch", ["normalize_observations", "categorical", "noisy"])
def test_the_switches_of_rainbow(create, dueling, switch):
    settings = {"normalize_observations": False, "categorical": False, "noisy": False}
    settings |= {"dueling": dueling, switch: True}
    assert_matches(taught(create("rainbow", Box(-1, 1, (2, 2)), ARMS, **settings)))


@pytest.mark.parametrize(
    "observations",
    [
        Box(0, 255, (2, 36, 44), np.uint8),
        Box(0, 1, (2, 19, 22, 3)),
        Dict(grid=MultiBinary([6, 7]), speed=Box(-1, 1, (2,)), view=Box(0, 9, (7, 5, 2), np.uint8)),
    ],
    ids=["frames", "stack of channels", "images and a vector"],
)
def test_convolutions(create, observations):
    agent = create("q-learning", observations, ARMS, approximator={"kind": "network"})
    model = taught(agent, rounds=2, rows=64)
    assert "Conv" in {node.op_type for node in model.proto.graph.node}
    model.compare_at_random(rows=100)
    # Images matter by far more than the comparison allows.
    values = agent.values(sample(observations, 20, np.random.default_rng(0)))
    assert np.ptp(values, axis=0).max() > 100 * TOLERANCE * np.abs(values).max()


def types_in(model):
    graph = onnx.shape_inference.infer_shapes(model.proto).graph
    return {value.type.tensor_type.elem_type for value in graph.value_info}


@pytest.mark.parametrize(
    ("game", "options"), [("ConnectFour-v0", {}), ("Go-v0", {"size": 5})], ids=["columns", "cells"]
)
def test_a_network_that_has_learned_by_self_play(create, game, options):
    settings = {"blocks": 2, "channels": 16, "simulations": 4, "games_per_round": 8}
    agent = create("alphazero", game, env_options=options, publish_interval=1, **settings)
    agent.train(600, eval_episodes=1)
    assert agent.info().updates > 10
    assert_matches(model := Model(agent))
    assert onnx.TensorProto.DOUBLE not in types_in(model)


def test_a_network_needs_no_doubles_even_for_a_small_spread_around_a_large_mean(create):
    model = taught(create("dqn", Box(1e6, 1e6 + 1, (3,)), ARMS))
    assert_matches(model)
    types = types_in(model)
    assert types == {onnx.TensorProto.FLOAT, onnx.TensorProto.INT64, onnx.TensorProto.BOOL}


def test_real_actions_stop_at_their_bounds(create):
    agent = create("reinforce", PLANE, Box(-1, 3, (1,)), approximator={"kind": "linear"})
    actions = taught(agent).compare_at_random()
    assert np.isin(actions, (-1, 3)).any()
    assert not np.isin(actions, (-1, 3)).all()


def test_a_solution_follows_its_policy_and_where_that_is_illegal_its_values(create):
    agent = create("solution", Discrete(1), ARMS)
    agent.set_values(0, [1, 2, 3], probabilities=[1, 0, 0])
    model = Model(agent)
    masks = np.array([[1, 1, 1], [0, 1, 1], [0, 1, 0]], bool)
    assert model.run(np.zeros(3, np.int64), masks)["action"].tolist() == [-1, 1, 0]
    assert not model.draws


def test_a_planners_solution(shared_client):
    agent = shared_client.solve("Taxi-v4", name="exported-taxi").agent
    assert_matches(Model(agent))
    agent.delete()


def test_a_policy_that_leaves_something_to_chance_draws_as_the_agent_does(create):
    model = Model(create("td", Discrete(2), ARMS, policy=[[0.2, 0.2, 0.6], 0]))
    rows = 20_000
    for state, mask, shares in [
        (0, [1, 1, 1], [0.2, 0.2, 0.6]),
        (0, [0, 1, 1], [0, 0.25, 0.75]),
        (1, [1, 1, 1], [0, 1, 0]),
    ]:
        actions = model.run(np.full(rows, state), np.tile(np.bool_(mask), (rows, 1)))["action"]
        # Seven standard errors, since the runtime seeds itself.
        assert np.bincount(actions + 1, minlength=3) / rows == pytest.approx(shares, abs=0.025)


def test_a_predictor_exports_the_greedy_policy_that_it_borrowed_but_no_other(create, tmp_path):
    lender = create("q-learning", Discrete(9), ARMS)
    teach(lender)
    borrower = create("td", Discrete(9), ARMS, policy=lender.name)
    assert Model(borrower).proto.graph == Model(lender).proto.graph
    explorer = create("td", Discrete(9), ARMS, policy={"agent": lender.name, "explore": True})
    with fails_with("FAILED_PRECONDITION", "exploring policy"):
        explorer.export_onnx(tmp_path / "policy.onnx")
    assert os.listdir(tmp_path) == []


def test_it_is_the_best_validated_policy_while_that_one_is_served(create):
    # At this rate the policy keeps changing, so the last is seldom the best.
    agent = create("q-learning", "CartPole-v1", learning_rate=1, epsilon=0.5)
    for _ in range(20):
        agent.train(5000, eval_episodes=1)
        if agent.info().best_policy_transitions:
            break
    assert 0 < agent.info().best_policy_transitions < agent.info().transitions
    best = Model(agent)
    states = np.random.default_rng(0).normal(0, 0.1, (1000, 4)).astype(np.float32)
    best.compare(states, np.ones((1000, 2), bool))
    # This changes no value, but returns greedy calls to the latest policy.
    agent.update(states[0], 0, agent.values(states[0])[0], states[0], True)
    latest = Model(agent)
    latest.compare(states, np.ones((1000, 2), bool))
    assert latest.bytes != best.bytes


def test_the_inputs_and_outputs_are_named_after_the_leaves(create):
    agent = create("q-learning", MIXED, Tuple([ARMS, MultiBinary([1, 2])]))
    model = Model(agent)
    ends = [*model.session.get_inputs(), *model.session.get_outputs()]
    assert [(end.name, end.type, end.shape) for end in ends] == [
        ("observation.level", "tensor(double)", ["batch", 2]),
        ("observation.mode", "tensor(int64)", ["batch"]),
        ("observation.rest[0]", "tensor(int8)", ["batch", 2]),
        ("observation.rest[1]", "tensor(int16)", ["batch"]),
        ("action_mask", "tensor(bool)", ["batch", 7]),
        ("action[0]", "tensor(int64)", ["batch"]),
        ("action[1]", "tensor(int8)", ["batch", 1, 2]),
        ("action_values", "tensor(float)", ["batch", 12]),
    ]
    metadata = model.session.get_modelmeta().custom_metadata_map
    assert (metadata["agent"], metadata["algorithm"]) == (agent.name, "q-learning")
    model.compare(sample(MIXED, 1, np.random.default_rng(0)), np.ones((1, 7), bool))


def test_leaves_with_one_path_get_names_of_their_own(create):
    model = Model(create("q-learning", Dict({"a": Dict(b=ARMS), "a.b": ARMS}), ARMS))
    names = [given.name for given in model.session.get_inputs()]
    assert names == ["observation.a.b", "observation.a.b_", "action_mask"]


def test_a_large_model_reaches_a_client_with_default_limits(shared_client, create):
    agent = create("q-learning", Discrete(300_000), ARMS)
    agent.set_values(299_999, [0, 0, 1])
    token = shared_client._connection.secrets.metadata
    with grpc.insecure_channel(shared_client.address, [("grpc.enable_http_proxy", 0)]) as channel:
        stub = agent_service_pb2_grpc.AgentServiceStub(channel)
        request = agent_service_pb2.ExportRequest(agent=agent.name)
        received = b"".join(part.chunk for part in stub.Export(request, metadata=token))
    model = Model(agent)
    assert len(received) > 4 << 20
    assert received == model.bytes
    assert model.run(np.array([299_999]), np.ones((1, 3), bool))["action"] == [1]


def test_exporting_during_a_run_changes_nothing_that_is_learned(create):
    quiet, watched = (create("sarsa", "MountainCar-v0") for _ in range(2))
    quiet.train(30_000, eval_episodes=1)
    watched.train(30_000, eval_episodes=1, wait=False)
    for _ in watched.watch():
        Model(watched)
    assert Model(watched).proto.graph == Model(quiet).proto.graph


@pytest.fixture(params=["command", "python"])
def export(request, server, client, binary):
    """`export(name, path)` returns the error's text, or None."""

    def by_command(name, path):
        command = [binary, "export", name, path, "--server", server.address]
        result = subprocess.run(command, capture_output=True, text=True)
        return result.stderr if result.returncode else None

    def by_python(name, path):
        try:
            client.agent(name).export_onnx(path)
        except (OSError, rlserve.Error) as error:
            return str(error)

    return by_command if request.param == "command" else by_python


def test_the_file_is_replaced_whole_or_left_alone(client, export, tmp_path):
    agent = client.create_agent("taxi", "q-learning", "Taxi-v4")
    folder = tmp_path / "models"
    folder.mkdir()
    path, link, pipe = folder / "taxi.onnx", folder / "latest.onnx", folder / "pipe"
    path.write_bytes(b"old")
    link.symlink_to(path.name)
    os.mkfifo(pipe)

    assert "taxo" in export("taxo", path)
    assert "not a regular file" in export("taxi", pipe)
    assert "not a regular file" in export("taxi", folder)
    assert f"{folder}/missing/taxi.onnx" in export("taxi", folder / "missing/taxi.onnx")
    assert path.read_bytes() == b"old"

    with path.open("rb") as reader:
        assert export("taxi", link) is None
        assert reader.read() == b"old"
    assert path.read_bytes() == Model(agent).bytes
    assert sorted(os.listdir(folder)) == ["latest.onnx", "pipe", "taxi.onnx"]


def test_the_command_exports_a_stored_agent(cli, tmp_path):
    cli("create", "lake", "q-learning", "--env", "FrozenLake-v1")
    result = cli("export", "lake", "lake.onnx", "--json", cwd=tmp_path)
    size = (tmp_path / "lake.onnx").stat().st_size
    assert json.loads(result.stdout) == {"agent": "lake", "file": "lake.onnx", "bytes": size}
    onnx.checker.check_model(tmp_path / "lake.onnx")
