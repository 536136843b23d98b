"""DeepMind's own clients and compliance suite, against a real server."""

import contextlib

import dm_env
import gymnasium
import numpy as np
import pytest
from absl.testing import absltest
from dm_env import test_utils
from dm_env_rpc.v1 import compliance, dm_env_adaptor, tensor_spec_utils
from dm_env_rpc.v1 import dm_env_rpc_pb2 as pb
from dm_env_rpc.v1.connection import create_secure_channel_and_connect
from dm_env_rpc.v1.error import DmEnvRpcError
from dm_env_rpc.v1.tensor_utils import pack_tensor
from google.protobuf.any_pb2 import Any
from grpc import StatusCode

from harness import Server, eventually, python_process


def connect(server, **options):
    return create_secure_channel_and_connect(server.address, timeout=60, **options)


def join(connection, env, **settings):
    return dm_env_adaptor.create_and_join_world(connection, {"env": env, **settings}, {})


def packed(**settings):
    return {key: pack_tensor(value) for key, value in settings.items()}


@contextlib.contextmanager
def refused(code, match=None):
    with pytest.raises(DmEnvRpcError, match=match) as failure:
        yield
    assert failure.value.code == StatusCode[code].value[0]


@pytest.fixture(scope="module")
def host(binary, tmp_path_factory):
    server = Server(binary, tmp_path_factory.mktemp("state"))
    yield server
    assert server.stop() == 0


@pytest.fixture
def connection(host):
    with connect(host) as connection:
        yield connection


class InWorld:
    """What the suite's classes ask for: a connection, and a world of `env`."""

    env = "CartPole-v1"
    connection = world_name = specs = None

    @pytest.fixture(autouse=True)
    def _create(self, connection):
        self.connection = connection
        self.world_name = dm_env_adaptor.create_world(connection, {"env": self.env, "seed": 0})

    def join(self):
        self.specs = self.connection.send(pb.JoinWorldRequest(world_name=self.world_name)).specs
        return self.specs


class TestCreateDestroyWorld(InWorld, compliance.CreateDestroyWorld):
    required_world_settings = packed(env="CartPole-v1")
    invalid_world_settings = packed(seed=-1, unknown=1, max_episode_steps="many")
    has_multiple_world_support = True


class TestJoinLeaveWorld(InWorld, compliance.JoinLeaveWorld):
    invalid_join_settings = packed(unknown=1)


class TestReset(InWorld, compliance.Reset):
    join_world = InWorld.join


class TestResetWorld(InWorld, compliance.ResetWorld):
    pass


class TestStep(InWorld, compliance.Step):
    def setUp(self):
        super().setUp()
        self.join()

    @property
    def required_actions(self):
        return {
            uid: pack_tensor(np.full(spec.shape, tensor_spec_utils.bounds(spec).min))
            for uid, spec in self.specs.actions.items()
        }


class TestStepWithRealActions(TestStep):
    env = "Pendulum-v1"


class TestStepWithAMaskAndInfo(TestStep):
    env = "Taxi-v4"


class TestDmEnvContract(InWorld, test_utils.EnvironmentTestMixin, absltest.TestCase):
    env = "Blackjack-v1"

    def make_object_under_test(self):
        return dm_env_adaptor.DmEnvAdaptor(self.connection, self.join())


def test_a_time_limit_is_told_from_an_end(connection):
    def last_step(**settings):
        env, _ = join(connection, "CartPole-v1", seed=42, **settings)
        steps = [env.reset()]
        while not steps[-1].last():
            steps.append(env.step({"action": 1}))
        assert env.step({}).first()
        env.close()
        return len(steps) - 1, steps[-1].reward, steps[-1].discount

    length, *end = last_step()
    assert end == [1, 0]
    assert last_step(max_episode_steps=3) == (3, 1, 1)
    assert last_step(max_episode_steps=length) == (length, 1, 0)


@pytest.mark.parametrize(
    ("env_id", "options"),
    [
        ("Taxi-v4", {"max_episode_steps": 9}),
        ("Blackjack-v1", {}),
        ("FrozenLake-v1", {"desc": ["SFH", "FFG"], "success_rate": 0.5}),
        ("Pendulum-v1", {"g": 3.0, "max_episode_steps": 9}),
    ],
)
def test_episodes_are_gymnasiums(connection, env_id, options):
    env, _ = join(connection, env_id, seed=2**64 - 1, **options)
    twin = gymnasium.make(env_id, **options)
    twin.action_space.seed(0)
    step, (observation, info) = env.reset(), twin.reset(seed=2**64 - 1)
    for _ in range(40):
        shown = step.observation["observation"]
        if isinstance(shown, dict):
            shown = [shown[str(index)] for index in range(len(shown))]
        np.testing.assert_allclose(shown, observation, atol=1e-5)
        np.testing.assert_equal(step.observation.get("action_mask"), info.get("action_mask"))
        assert step.observation.get("info", {}).get("prob") == info.get("prob")
        action = twin.action_space.sample()
        ended, step = step.last(), env.step({"action": action})
        if ended:
            observation, info = twin.reset()
            continue
        observation, reward, terminated, truncated, info = twin.step(action)
        assert (step.reward, step.discount) == (pytest.approx(reward, abs=1e-5), 1 - terminated)
        assert step.last() == (terminated or truncated)


def test_every_environment_keeps_to_its_specs(host, connection):
    with host.connect() as client:
        ids = [info.id for info in client.list_envs()]
    for env_id in ids:
        env, world = join(connection, env_id, seed=0)
        spec, step = env.action_spec()["action"], env.reset()
        for _ in range(3):
            first_legal = np.argmax(step.observation.get("action_mask", [True]))
            step = env.step({"action": spec.generate_value() + spec.dtype.type(first_legal)})
            validate(env.observation_spec(), step.observation)
        env.close()
        connection.send(pb.DestroyWorldRequest(world_name=world))


def validate(spec, value):
    if isinstance(spec, dict):
        for key in spec | value:
            validate(spec[key], value[key])
    else:
        spec.validate(value)


def test_a_refused_request_changes_nothing(connection):
    env, _ = join(connection, "CarRental-v0", seed=1)
    spec = env.action_spec()["action"]
    assert (spec.minimum, spec.maximum) == (-5, 5)
    env.close()

    env, world = join(connection, "ConnectFour-v0", seed=1, seat="first")
    env.reset()
    expected = [env.step({"action": column}) for column in range(3)][-1]
    connection.send(pb.ResetRequest(settings=packed(seed=1)))
    env.reset()
    for column in range(3):
        for request in (
            pb.StepRequest(),
            pb.StepRequest(actions={1: pack_tensor(7)}),
            pb.StepRequest(actions={1: pack_tensor(0)}, requested_observations=[99]),
            pb.ResetRequest(settings=packed(seed=5, unknown=1)),
            pb.ResetWorldRequest(world_name=world, settings=packed(seed="five")),
        ):
            with refused("INVALID_ARGUMENT"):
                connection.send(request)
        with refused("UNIMPLEMENTED"):
            connection.send(Any(type_url="type.googleapis.com/some.Extension"))
        step = env.step({"action": column})
    np.testing.assert_equal(step.observation, expected.observation)


def test_errors_say_what_to_change(connection):
    with refused("NOT_FOUND", "did you mean .*CartPole-v1"):
        join(connection, "cartpole")
    with refused("INVALID_ARGUMENT", "is_slippery"):
        join(connection, "FrozenLake-v1", is_slipery=True)
    env, _ = join(connection, "Gambler-v0", goal=4, seed=0)
    while env.reset().observation["action_mask"].all():
        pass
    with refused("INVALID_ARGUMENT", "Gambler-v0"):
        env.step({"action": 2})


def test_a_prefix_reaches_the_seed_of_a_bandits_arms(connection):
    def pull(seed, arms):
        env, _ = join(connection, "Bandit-v0", seed=seed, options={"seed": arms, "noise": 0})
        env.reset()
        with contextlib.closing(env):
            return env.step({"action": 0}).reward

    assert pull(seed=0, arms=1) == pull(seed=5, arms=1) != pull(seed=0, arms=2)


def test_another_connection_may_make_reset_and_destroy_a_world(host, connection):
    with connect(host) as maker:
        world = dm_env_adaptor.create_world(maker, {"env": "CartPole-v1"})
    env = dm_env_adaptor.join_world(connection, world, {})
    env.reset()
    with connect(host) as other:
        for request in (pb.JoinWorldRequest, pb.DestroyWorldRequest):
            with refused("FAILED_PRECONDITION", "agent"):
                other.send(request(world_name=world))
        settings = packed(seed=42, low=0.01, high=0.02)
        other.send(pb.ResetWorldRequest(world_name=world, settings=settings))
        assert env.step({"action": 0})[:3] == (dm_env.StepType.LAST, 1, 1)
        start, _ = gymnasium.make("CartPole-v1").reset(seed=42, options={"low": 0.01, "high": 0.02})
        np.testing.assert_equal(env.step({}).observation["observation"], start)
        env.close()
        other.send(pb.DestroyWorldRequest(world_name=world))
    with refused("NOT_FOUND"):
        dm_env_adaptor.join_world(connection, world, {})


def test_worlds_are_limited_counted_and_freed_with_their_client(start_server):
    server = start_server("--limit", "handles=1")
    source = """
        import sys
        from dm_env_rpc.v1 import connection, dm_env_adaptor
        link = connection.create_secure_channel_and_connect(sys.argv[1])
        env, _ = dm_env_adaptor.create_and_join_world(link, {"env": "Taxi-v4"}, {})
        env.reset(), env.step({"action": 0})
        print("playing")
        input()
    """
    with connect(server) as connection:
        with python_process(source, server.address) as process:
            assert process.stdout.readline() == "playing\n"
            assert server.metric("rlserve_env_steps_total", env="Taxi-v4") == 1
            with refused("RESOURCE_EXHAUSTED", "handles"):
                join(connection, "Taxi-v4")
        eventually(lambda: server.metric("rlserve_env_handles") == 0, seconds=20)
        join(connection, "Taxi-v4").env.reset()
        assert server.stop() == 0


def test_a_token_travels_as_metadata(start_server, tmp_path):
    token, tokens = "client-0123456789abcdef", tmp_path / "tokens"
    tokens.touch(0o600)
    tokens.write_text(f"client {token}\n")
    server = start_server("--tokens", tokens)
    with connect(server) as connection, pytest.raises(Exception, match="UNAUTHENTICATED"):
        join(connection, "Taxi-v4")
    with connect(server, metadata=[("authorization", f"Bearer {token}")]) as connection:
        assert join(connection, "Taxi-v4").env.reset().first()
