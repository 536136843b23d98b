"""The server as a process: its ports, its signals and what it keeps."""

import re
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import gymnasium
import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)
from gymnasium.utils.env_checker import data_equivalence

import rlserve
from harness import eventually, fails_with, python_process, reserved_port
from rlserve.v1 import env_service_pb2 as pb
from rlserve.v1 import env_service_pb2_grpc
from rlserve.v1.tensor_pb2 import TENSOR_FORM_DATA

FLAGS = ["listen", "http"]


@pytest.fixture
def channel(server):
    """A channel with gRPC's default limits."""
    with grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]) as channel:
        yield channel


@pytest.mark.parametrize("flag", FLAGS)
def test_a_second_server_on_a_busy_port_fails_and_names_it(server, cli, flag):
    address = server.address if flag == "listen" else server.http_address
    assert address in cli.refusal_to_serve(**{flag: address})


@pytest.mark.parametrize("flag", FLAGS)
def test_an_address_beyond_loopback_needs_insecure(cli, flag):
    # While the port is held, not even a server without the check could bind the wildcard.
    with reserved_port(listen=True) as port:
        assert "--insecure" in cli.refusal_to_serve(**{flag: f"0.0.0.0:{port}"})


@pytest.mark.parametrize("address", ["127.0.0.1", "127.0.0.1:65536", "127.0.0.1:x"])
def test_a_malformed_address_is_explained(cli, address):
    assert "HOST:PORT" in cli.refusal_to_serve(listen=address)


def test_health_and_reflection_answer_standard_clients(channel):
    health = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
    assert health.status == health_pb2.HealthCheckResponse.SERVING
    reflection = ProtoReflectionDescriptorDatabase(channel)
    services = {f"rlserve.v1.{name}Service" for name in ("Env", "Agent", "Training")}
    assert services <= set(reflection.get_services())
    assert reflection.FindFileContainingSymbol("rlserve.v1.EnvService").service[0].method


def test_health_knows_each_service_and_announces_shutdown(server, channel):
    health, status = health_pb2_grpc.HealthStub(channel), health_pb2.HealthCheckResponse
    with pytest.raises(grpc.RpcError, match="NOT_FOUND"):
        health.Check(health_pb2.HealthCheckRequest(service="rlserve.v1.Nothing"))
    watch = health.Watch(health_pb2.HealthCheckRequest(service="rlserve.v1.EnvService"))
    assert next(watch).status == status.SERVING
    assert server.stop() == 0
    assert next(watch).status == status.NOT_SERVING


def test_an_idle_server_takes_under_50_mb(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    assert int(re.search(r"VmRSS:\s+(\d+) kB", status)[1]) * 1024 < 50e6


def test_a_client_with_default_limits_is_refused_a_batch_or_gets_its_replies(channel):
    envs = env_service_pb2_grpc.EnvServiceStub(channel)

    def create(count):
        request = pb.CreateEnvRequest(
            env={"id": "CartPole-v1"},
            num_envs=count,
            autoreset=pb.AUTORESET_MODE_SAME_STEP,
        )
        request.env.options["max_episode_steps"] = 1  # Every step has final observations too.
        try:
            return envs.CreateEnv(request).handle
        except grpc.RpcError as error:
            assert error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
            assert "max_reply_bytes" in error.details()
            return None

    accepted, refused = 1, 1 << 18
    assert create(refused) is None
    while refused - accepted > 1:
        middle = (accepted + refused) // 2
        if handle := create(middle):
            accepted = middle
            envs.CloseEnv(pb.CloseEnvRequest(handle=handle))
        else:
            refused = middle
    handle = create(accepted)
    envs.Reset(pb.ResetRequest(handle=handle))
    step = envs.Step(pb.StepRequest(handle=handle, actions=[{"values": [0] * accepted}]))
    assert step.ByteSize() > 2 << 20


def test_a_client_that_vanishes_leaves_no_envs_lanes_or_streams(server):
    source = """
        import sys, rlserve
        client = rlserve.connect(sys.argv[1])
        envs = client.make_vec("CartPole-v1", 8)
        stream = client.create_agent("pole", "dqn", "CartPole-v1").interact(lanes=8)
        stream.send(envs.reset()[0], starts=[True] * 8)
        print("ready")
        sys.stdin.read()
    """

    def held():
        return [
            server.metric(f"rlserve_{name}") for name in ("envs", "agent_lanes", "grpc_streams")
        ]

    with python_process(source, server.address) as process:
        assert process.stdout.readline() == "ready\n"
        assert held() == [8, 8, 2]
    eventually(lambda: held() == [0, 0, 0])
    with server.connect() as client:
        client.agent("pole").delete()
    assert "pole" not in server.scrape()


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_saves_and_exits_despite_idle_and_deaf_clients(
    server, hasty_client, channel, start_server, signal_number
):
    client = hasty_client
    agent = client.create_agent("cliff", "q-learning", "CliffWalking-v1")
    agent.fit(client.make("CliffWalking-v1"), 300)
    values = agent.values(np.arange(48))
    idle = agent.interact()
    idle.start(36)
    create = {"env": {"id": "CartPole-v1"}, "num_envs": 50_000, "form": TENSOR_FORM_DATA}
    requests = [pb.StreamEnvRequest(create=create)] + [pb.StreamEnvRequest(reset={})] * 1000
    deaf = env_service_pb2_grpc.EnvServiceStub(channel).StreamEnv(iter(requests))
    eventually(lambda: server.metric("rlserve_envs") >= 50_000)

    server.process.send_signal(signal_number)
    assert server.process.wait(5) == 0
    deaf.cancel()
    with fails_with("UNAVAILABLE"):
        idle.step(24, -1)
    with start_server().connect() as client:
        assert client.agent("cliff").info().transitions == 300
        np.testing.assert_array_equal(client.agent("cliff").values(np.arange(48)), values)


def test_a_long_request_holds_up_neither_other_saves_nor_a_shutdown(start_server):
    server = start_server("--save-interval", 0.05)
    lanes = 60_000
    with server.connect(reconnect=0) as client, ThreadPoolExecutor() as pool:
        # Learning all that the request below brings would take many minutes.
        busy = client.create_agent("a", "dqn", "CartPole-v1", updates_per_round=400)
        stream = busy.interact(lanes=lanes)
        stream.send(np.zeros((lanes, 4)), starts=[True] * lanes)
        request = pool.submit(stream.send, np.zeros((lanes, 4)), rewards=np.ones(lanes))
        other = client.create_agent("b", "q-learning", "CliffWalking-v1")
        for _ in range(3):
            checkpoints = set(server.state_dir.glob("agents/b/checkpoint-*"))
            other.update(0, 1, -1, 1)
            eventually(lambda: set(server.state_dir.glob("agents/b/checkpoint-*")) - checkpoints)  # noqa: B023
        assert server.stop() == 0
        assert request.exception().code == grpc.StatusCode.UNAVAILABLE


def test_a_damaged_history_is_set_aside(cli):
    train = "train", "q-learning", "Taxi-v4", "--name", "taxi", "--steps", 1000
    cli(*train)
    (cli.state_dir / "agents/taxi/history.db").write_text("junk" * 1000)
    assert cli.json(*train)["steps"] == 2000
    assert [path.read_text() for path in cli.state_dir.rglob("*.damaged-*")] == ["junk" * 1000]
    assert "\n2000," in cli("history", "taxi").stdout


def test_after_kill_9_an_agent_is_as_it_was_saved(server, hasty_client, start_server):
    client = hasty_client
    agent = client.create_agent("pole", "dqn", "CartPole-v1", seed=0)
    client.create_agent("untouched", "sarsa", "Taxi-v4")
    agent.train(3000, eval_episodes=0)
    agent.fit(client.make_vec("CartPole-v1", 10), 500)
    agent.save()
    saved, values = agent.info(), agent.values(np.zeros(4))
    env = client.make("CliffWalking-v1")
    env.reset()
    server.stop(signal.SIGKILL)
    for call in (agent.info, lambda: env.step(0)):
        with fails_with("UNAVAILABLE", server.address):
            call()

    start_server(listen=server.address)
    assert eventually(lambda: tried(client.list_agents))[1].name == "untouched"
    info = agent.info()
    assert (info.transitions, info.updates) == (3500, saved.updates)
    assert info.statistics["replay_size"] == saved.statistics["replay_size"]
    np.testing.assert_array_equal(agent.values(np.zeros(4)), values)
    assert env.reset()[0] == 36


def tried(call):
    """None while the channel has yet to reconnect."""
    try:
        return call()
    except rlserve.Error as error:
        assert error.code == grpc.StatusCode.UNAVAILABLE
        return None


def test_an_agent_in_use_by_one_server_names_it_to_another(server, client, start_server):
    client.create_agent("cliff", "q-learning", "CliffWalking-v1").update(0, 1, -1, 1)
    with start_server().connect() as other:
        with pytest.raises(rlserve.Error, match=server.address):
            other.agent("cliff").update(0, 1, -1, 1)
        server.stop()
        assert other.agent("cliff").update(0, 1, -1, 1) == 2


@pytest.mark.parametrize("env_id", ["CartPole-v1", "Blackjack-v1", "Taxi-v4"])
def test_a_snapshot_carries_on_in_another_server(client, shared_client, env_id):
    first, second = (c.make_vec(env_id, 3, max_episode_steps=5) for c in (client, shared_client))
    first.reset()
    actions = [first.action_space.sample() for _ in range(30)]
    shown = [first.step(action) for action in actions[:8]][-1][0]
    assert data_equivalence(second.restore(first.snapshot())[0], shown, exact=True)
    for action in actions:
        assert data_equivalence(second.step(action), first.step(action), exact=True)


def test_metrics_count_what_happened(server, client):
    agent = client.create_agent("pole", "dqn", "CartPole-v1")
    envs = client.make_vec("CartPole-v1", 4, autoreset_mode="same_step", max_episode_steps=5)
    agent.fit(envs, 4000)
    with fails_with("NOT_FOUND"):
        client.agent("nobody")
    assert server.metric("rlserve_env_steps_total", env="CartPole-v1") == 4000
    assert server.metric("rlserve_agent_transitions_total", agent="pole") == 4000
    assert server.metric("rlserve_agent_episodes_total", agent="pole") == 800
    assert server.metric("rlserve_agent_episode_return", agent="pole") == 5
    assert server.metric("rlserve_agent_updates_total", agent="pole") == agent.info().updates > 0
    assert server.metric("rlserve_grpc_calls_total", code="NOT_FOUND") == 1
    for gauge in ("loss", "epsilon", "replay_size", "policy_version"):
        assert server.metric(f"rlserve_agent_{gauge}", agent="pole") > 0
    assert "nobody" not in server.scrape()


def test_metrics_follow_a_run_and_the_disk(server, client, tmp_path):
    assert server.metric("rlserve_disk_size_bytes") == shutil.disk_usage(tmp_path).total
    assert 0 < server.metric("rlserve_disk_free_bytes") <= server.metric("rlserve_disk_size_bytes")
    agent = client.create_agent("lake", "q-learning", "FrozenLake-v1")
    assert server.metric("rlserve_run_state") is None
    agent.train(1000)
    assert server.metric("rlserve_run_state", agent="lake", state="finished") == 1
    assert server.metric("rlserve_run_state") == 1
    assert server.metric("rlserve_run_steps", agent="lake") == 1000
    assert server.metric("rlserve_run_seconds", agent="lake") > 0
    agent.delete()
    assert "lake" not in server.scrape()


def test_a_history_survives_kill_9_and_follows_the_agent_back(start_server, tmp_path):
    def restart(server):
        server.stop(signal.SIGKILL)
        server = start_server()
        return server, server.connect(reconnect=0).agent("taxi")

    server = start_server()
    agent = server.connect(reconnect=0).create_agent("taxi", "q-learning", "Taxi-v4")
    agent.train(3000)
    saved = agent.history()
    folder = server.state_dir / "agents/taxi"
    shutil.copytree(folder, tmp_path / "earlier")
    agent.fit(gymnasium.make("Taxi-v4"), 1000, seed=0)
    agent.update(0, 0, 0.0, 0, False, False, masks=[1] * 6, next_masks=[1] * 6)  # Syncs it all.
    journalled = agent.history()
    assert len(journalled) > len(saved) > 10

    server, agent = restart(server)
    assert agent.history()[: len(saved)] == saved
    assert [(p.transitions, p.values) for p in agent.history()] == [
        (p.transitions, p.values) for p in journalled
    ]

    # As after a crash that fell between writing the history and the checkpoint.
    agent.save()
    server.stop(signal.SIGKILL)
    shutil.copy(folder / "history.db", tmp_path / "earlier")
    shutil.rmtree(folder)
    shutil.copytree(tmp_path / "earlier", folder)
    assert restart(server)[1].history() == saved


def test_a_connection_with_no_call_may_ping(server):
    """By default, gRPC hangs up at the third such ping."""
    options = {
        "grpc.enable_http_proxy": 0,
        "grpc.keepalive_time_ms": 1050,
        "grpc.keepalive_permit_without_calls": 1,
        "grpc.http2.max_pings_without_data": 0,
    }
    states = []
    with grpc.insecure_channel(server.address, list(options.items())) as channel:
        grpc.channel_ready_future(channel).result(60)
        channel.subscribe(states.append)
        time.sleep(5)
        assert states == [grpc.ChannelConnectivity.READY]
