"""Clients whose server goes away, comes back or freezes."""

import itertools
import signal
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import grpc
import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Discrete
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import rlserve
from harness import eventually, fails_with
from rlserve.connection import Connection
from rlserve.stream import Stream

SPACES = Discrete(8), Discrete(1)


class Counter(gymnasium.Env):
    """Counts from 0 to 7, and is paid the number that it leaves."""

    observation_space, action_space = SPACES

    def reset(self, *, seed=None, options=None):
        self.count = 0
        return 0, {}

    def step(self, action):
        self.count += 1
        return self.count, self.count - 1, self.count == 7, False, {}


@pytest.fixture
def restart(server, start_server):
    """`restart(signal)` replaces the server with another at the same address."""
    servers = [server]

    def replace(signal_number=signal.SIGKILL):
        servers[-1].stop(signal_number)
        servers.append(start_server(listen=server.address))

    return replace


@pytest.fixture
def table(client):
    """Its value of a state is the last reward that it saw there."""
    return client.create_agent("table", "q-learning", *SPACES, discount=0, learning_rate=1)


@pytest.mark.parametrize("reply_is_lost", [False, True])
@pytest.mark.parametrize("mode", [None, *AutoresetMode])
def test_fit_takes_exactly_its_steps_across_restarts(
    table, restart, monkeypatch, mode, reply_is_lost
):
    exchange, cuts = Stream.exchange, [4, 5, 13, 39]

    def cut_short(stream, request):
        """Kills the server once the agent has as many steps as the next of `cuts`."""
        if cuts and not request.HasField("open") and table.info().transitions + lanes > cuts[0]:
            cuts.pop(0)
            if reply_is_lost:
                exchange(stream, request)
            restart()
        return exchange(stream, request)

    lanes = 3 if mode else 1
    env = SyncVectorEnv([Counter] * lanes, autoreset_mode=mode) if mode else Counter()
    monkeypatch.setattr(Stream, "exchange", cut_short)
    result = table.fit(env, 40)
    assert not cuts
    assert result.steps == table.info().transitions == 40
    assert set(result.returns) == {21}
    # A step that was joined to the wrong observation would have left another's reward.
    assert all(table.values(state)[0] in (0, state) for state in range(7))


def test_a_cut_episode_is_truncated_and_its_rest_is_another(table, restart):
    with table.interact(lanes=2) as stream:
        stream.send([0, 4], starts=[True, True])
        restart(signal.SIGTERM)
        stream.add_reward(100)
        assert stream.step(1, 100) == 0
        assert stream.step(2, 5, terminated=True) is None
        assert stream.step(5, 100, terminated=True, lane=1) is None
        with fails_with("FAILED_PRECONDITION", "no episode under way"):
            stream.step(3, 100)
        assert stream.reconnections == 1
    assert table.values(np.arange(8)).ravel().tolist() == [0, 5, 0, 0, 0, 0, 0, 0]


def test_a_stream_with_a_reward_delay_ends_with_its_server(table, restart):
    with table.interact(reward_delay=3) as stream:
        restart()
        with fails_with("UNAVAILABLE", "lost the server"):
            stream.start(0)


def test_calls_wait_for_the_server_to_come_back(server, client, table, start_server, caplog):
    server.stop()
    calls = [
        lambda: table.update(0, 0, 1, 1),
        lambda: table.act(0),
        lambda: table.history(),
        lambda: client.create_agent("new", "sarsa", *SPACES).name,
        lambda: client.make("CliffWalking-v1").reset()[0],
    ]
    with ThreadPoolExecutor(len(calls)) as pool:
        results = [pool.submit(call) for call in calls]
        eventually(lambda: caplog.text.count("waiting up to 60 s") == len(calls))
        start_server(listen=server.address)
    assert [results[i].result() for i in (0, 1, 3, 4)] == [1, 0, "new", 36]
    assert isinstance(results[2].result(), list)


def test_the_wait_is_bounded(server):
    with server.connect(reconnect=0.2) as client:
        agent = client.create_agent("a", "sarsa", *SPACES)
        stream = agent.interact()
        server.stop(signal.SIGKILL)
        for call in (agent.info, agent.delete, agent.history, *[lambda: stream.start(0)] * 2):
            with fails_with("UNAVAILABLE", "did not come back within 0.2 s"):
                call()


def test_closing_a_client_ends_its_wait(server, caplog):
    with ThreadPoolExecutor() as pool, server.connect(reconnect=float("inf")) as client:
        server.stop()
        waiting = pool.submit(client.list_agents)
        eventually(lambda: "waiting" in caplog.text)
    assert "closed" in waiting.exception().message


def test_an_unnumbered_update_is_not_sent_twice(table, lose_next_reply):
    lose_next_reply()
    with fails_with("UNAVAILABLE", "may or may not have taken effect"):
        table.update(0, 0, 1, 1, writer_id="mine")
    assert table.info().transitions == 1


def test_hosted_environments_die_with_the_server_and_say_so(client, restart):
    stepped, restored = client.make("CliffWalking-v1"), client.make("CliffWalking-v1")
    stepped.reset()
    stepped.step(0)
    snapshot = stepped.snapshot()
    restart()
    with fails_with("UNAVAILABLE", "the environment went with it"):
        stepped.step(0)
    assert stepped.reset()[0] == 36
    assert restored.restore(snapshot)[0] == 24


def test_every_kind_of_call_to_a_frozen_server_has_a_deadline(server, table):
    with server.connect(call_timeout=1) as client:
        agent, env = client.agent("table"), client.make("CliffWalking-v1")
        stream = agent.interact()
        calls = [agent.info, agent.delete, agent.history, env.reset, lambda: stream.start(0)]
        calls += [lambda: client.solve("Taxi-v4"), lambda: list(agent.watch()), agent.interact]
        with server.frozen(), ThreadPoolExecutor(len(calls)) as pool:
            failures = [future.exception() for future in list(map(pool.submit, calls))]
        assert [failure.code.name for failure in failures] == ["DEADLINE_EXCEEDED"] * len(calls)
        eventually(lambda: server.metric("rlserve_grpc_streams") == 0)


def test_watching_a_run_outlasts_the_deadline_of_one_response(server, client):
    agent = client.create_agent("a", "sarsa", "Taxi-v4")
    with server.connect(call_timeout=1) as impatient:
        watched = impatient.agent("a")
        agent.train(seconds=2, eval_episodes=0, wait=False)
        *_, run = watched.watch()
    assert run.state == "finished"


def test_an_update_that_is_repeated_after_a_timeout_counts_once(client, monkeypatch):
    agent, call = client.create_agent("a", "q-learning", *SPACES), Connection.call

    def time_out(*arguments):
        call(*arguments)
        raise rlserve.Error(grpc.StatusCode.DEADLINE_EXCEEDED, "the answer came too late")

    def fail(reward):
        with monkeypatch.context() as patch, fails_with("DEADLINE_EXCEEDED"):
            patch.setattr(Connection, "call", time_out)
            agent.update(0, 0, reward, 1, False)

    fail(1)
    fail(1)
    assert agent.update(0, 0, 1, 1, False) == 1
    assert agent.update(0, 0, 1, 1, False) == 2
    fail(1)
    assert agent.update(0, 0, 2, 1, False) == 4


def test_a_private_server_resumes_no_run(binary, tmp_path):
    with rlserve.local(tmp_path) as client:
        client.create_agent("a", "sarsa", "Taxi-v4").train(seconds=600, wait=False)
    with rlserve.local(tmp_path) as client:
        assert client.agent("a").train(100).steps == 100


def test_many_acts_move_to_a_stream_which_survives_refusals_threads_and_restarts(
    server, client, restart
):
    table = client.create_agent("pair", "q-learning", Discrete(8), Discrete(2))
    table.set_values(1, [0, 1])
    assert [table.act(1) for _ in range(40)] == [1] * 40
    assert server.metric("rlserve_grpc_streams", method="AgentService/StreamAct") == 1
    with fails_with("INVALID_ARGUMENT", "observations"):
        table.act(99)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda n: table.act([1] * n).sum(), range(1, 99))) == [*range(1, 99)]
    assert table.act(np.ones(30_000, np.uint8)).sum() == 30_000  # Its reply is too large.
    exhausted = {"method": "AgentService/StreamAct", "code": "RESOURCE_EXHAUSTED"}
    assert server.metric("rlserve_grpc_calls_total", **exhausted) == 1
    restart()
    assert [table.act(1) for _ in range(40)] == [1] * 40


def test_an_act_that_a_stream_refuses_draws_no_random_numbers(server, client):
    actions = []
    # The first request is small enough for a stream, though its reply is not.
    for dtype in (np.uint8, np.int64):
        agent = client.create_agent(None, "q-learning", Discrete(8), Discrete(2), seed=1)
        for _ in range(40):
            agent.act(1)
        actions.append(agent.act(np.ones(30_000, dtype)))
    exhausted = {"method": "AgentService/StreamAct", "code": "RESOURCE_EXHAUSTED"}
    assert server.metric("rlserve_grpc_calls_total", **exhausted) == 1
    np.testing.assert_array_equal(*actions)


def test_acts_leave_their_stream_after_a_pause(server, client, monkeypatch):
    agent = client.create_agent(None, "q-learning", Discrete(8), Discrete(2))
    clock = SimpleNamespace(monotonic=lambda: 0.0)
    monkeypatch.setattr("rlserve.shortcut.time", clock)

    def streams():
        return server.metric("rlserve_grpc_streams", method="AgentService/StreamAct")

    for _ in range(40):
        agent.act(1)
    assert streams() == 1
    clock.monotonic = itertools.count(2, 2).__next__
    for _ in range(40):
        agent.act(1)
    eventually(lambda: streams() == 0)
