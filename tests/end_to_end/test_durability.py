"""What outlives a crash, damage and a full disk."""

import json
import resource
import shutil
import signal
import stat
import struct

import numpy as np
import pytest

from crashes import SMALL_DQN, crash_repeatedly, resume_repeatedly
from harness import ROOT, eventually, fails_with, python_process

LAKE = "FrozenLake-v1"
STATES = np.arange(16)


@pytest.fixture
def restart(start_server):
    """`restart(*flags)` kills the last server, if any, and returns a client of the next."""

    def restart(*flags, stop=signal.SIGKILL):
        if restart.server:
            restart.server.stop(stop)
            restart.client.close()
        restart.server = start_server(*flags)
        restart.client = restart.server.connect()
        return restart.client

    restart.server = None
    yield restart
    restart.client.close()


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "state/agents/a"


def teach(agent, rows, seed=0):
    random = np.random.default_rng(seed)
    states, arrivals = random.integers(16, size=(2, rows))
    actions, rewards = random.integers(4, size=rows), random.random(rows)
    return agent.update(states, actions, rewards, arrivals, lanes=np.arange(rows) % 2)


def flip(path, offset):
    contents = bytearray(path.read_bytes())
    contents[offset] ^= 1
    path.write_bytes(contents)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_kills_under_load_lose_and_repeat_nothing(start_server):
    crash_repeatedly(start_server, kills=6, seed=1)


@pytest.mark.parametrize("algorithm", ["q-learning", "dqn", "ppo"])
def test_recovery_gives_the_same_weights(restart, algorithm):
    client = restart()
    agent = client.create_agent("a", algorithm, LAKE)
    agent.fit(client.make_vec(LAKE, 8), 1200)
    agent.save()
    agent.fit(client.make_vec(LAKE, 8), 2400)
    before, beliefs = agent.info(), agent.state_values(STATES)
    assert before.journal_bytes > 0 and before.updates > 0
    client = restart()
    assert client.list_agents()[0].transitions == 3600
    assert client.agent("a").info() == before
    np.testing.assert_array_equal(client.agent("a").state_values(STATES), beliefs)


def test_set_values_validations_and_uploads_outlive_a_kill(restart):
    agent = restart().create_agent("a", "q-learning", LAKE, learning_rate=1, discount=0)
    agent.upload([0], [2], [5.0], [1], upload_id="log")
    agent.set_values(3, [1, 2, 3, 4])
    agent.report_validation(0.5, agent.info().policy_version)
    agent.set_values(3, [9, 9, 9, 9])
    agent.report_validation(serve_best=True)
    agent = restart().agent("a")
    assert agent.values([0, 3]).tolist() == [[0, 0, 5, 0], [1, 2, 3, 4]]
    assert agent.info().best_return == 0.5
    assert agent.upload([0], [2], [5.0], [1], upload_id="log").repeated


@pytest.mark.parametrize("saved", [False, True])
def test_late_rewards_and_the_rows_that_wait_for_them_outlive_a_kill(restart, saved):
    agent = restart().create_agent("a", "q-learning", LAKE, learning_rate=1, discount=0)
    waiting, coming = agent.decide(1), agent.decide(2)
    agent.update(1, waiting.action, 1, 0, decision_ids=waiting.id, reward_delay=5, writer_id="w")
    agent.add_reward([10, 20], [waiting.id, coming.id])
    stream = agent.interact(reward_delay=5)
    action, decision = stream.start(3), stream.decision_id()
    stream.step(4, 3)
    stream.add_reward(30, decision_id=decision)
    if saved:
        agent.save()
    agent = restart().agent("a")
    agent.update(2, coming.action, 2, 0, decision_ids=coming.id, reward_delay=0, writer_id="w")
    values = agent.values([1, 2, 3])[[0, 1, 2], [waiting.action, coming.action, action]]
    assert values.tolist() == [11, 22, 33]


@pytest.mark.parametrize(("sequence", "value"), [(2, 1), (3, 0), (None, 0)])
def test_an_episode_goes_on_after_a_kill_unless_a_request_may_be_missing(restart, sequence, value):
    settings = {"learning_rate": 1, "discount": 1, "n_step": 2}
    agent = restart().create_agent("a", "q-learning", LAKE, **settings)
    agent.update(0, 0, 0, 1, lanes=0, writer_id="w", sequence=sequence and 1)
    agent = restart().agent("a")
    agent.update(1, 0, 1, 2, True, lanes=0, writer_id="w", sequence=sequence)
    assert agent.values(0)[0] == value


def test_an_update_sent_again_after_a_kill_counts_once(restart):
    agent = restart().create_agent("a", "q-learning", LAKE)
    assert agent.update(0, 0, 1, 1, writer_id="w", sequence=1) == 1
    assert restart().agent("a").update(0, 0, 1, 1, writer_id="w", sequence=1) == 1


def test_a_real_time_backlog_outlives_a_shutdown(restart):
    settings = {**SMALL_DQN, "update_interval": 1, "updates_per_round": 4}
    agent = restart().create_agent("a", "dqn", LAKE, **settings)
    stream, states = agent.interact(20_000, real_time=True), np.zeros(20_000, int)
    stream.send(states, starts=states == 0)
    stream.send(states, rewards=states)
    assert restart(stop=signal.SIGTERM).list_agents()[0].transitions == 20_000


def test_steps_are_synced_although_nobody_asks(restart):
    stream = restart().create_agent("a", "q-learning", LAKE).interact()
    stream.start(0)
    stream.step(1, 0)
    eventually(lambda: restart.server.metric("rlserve_journal_syncs_total"))
    assert restart.server.metric("rlserve_journal_bytes_total") > 0


def test_the_journal_stays_bounded(restart, folder):
    agent = restart("--journal-size", 0.02).create_agent("a", "q-learning", LAKE)
    for seed in range(200):
        teach(agent, 50, seed)
        assert sum(path.stat().st_size for path in folder.glob("journal-*")) < 50_000
    assert restart().agent("a").info().transitions == 10_000


def test_a_damaged_checkpoint_costs_no_experience(restart, folder, capfd):
    agent = restart().create_agent("a", "dqn", LAKE, **SMALL_DQN)
    for seed in range(3):
        agent.save()
        teach(agent, 100, seed)
    values = agent.values(STATES)
    newest = max(folder.glob("checkpoint-*"))
    flip(newest, -1)
    np.testing.assert_array_equal(restart().agent("a").values(STATES), values)
    assert str(newest) in capfd.readouterr().err
    assert len(list(folder.glob(newest.name + ".damaged-*"))) == 1
    assert restart.server.metric("rlserve_damaged_files_total") == 1


@pytest.mark.parametrize(("segments", "damaged", "left"), [(3, 0, 2), (3, 1, 3), (1, 0, 0)])
def test_a_damaged_replay_segment_costs_only_its_records(restart, folder, segments, damaged, left):
    agent = restart().create_agent("a", "rainbow", LAKE, n_step=1, **SMALL_DQN)
    for seed in range(segments):
        teach(agent, 1100, seed)
        agent.save()
    agent.report_validation(forget_best=True)
    agent.save()  # Now both checkpoints need every segment.
    flip(sorted(folder.glob("replay-*"))[damaged], 100)
    for _ in range(3):
        agent = restart(stop=signal.SIGTERM).agent("a")
        assert agent.info().transitions == 1100 * segments
        assert agent.info().statistics["replay_size"] == 1100 * left
    assert teach(agent, 100) == 1100 * segments + 100
    assert len(list(folder.glob("*.damaged-*"))) == 1


def test_a_window_of_games_is_saved_in_segments_and_comes_back_whole(restart, folder):
    settings = {"blocks": 1, "channels": 16, "samples_per_position": 0.05, "seed": 0}
    games = [([0, 3, 1, 4, 2], 1), ([0, 1, 2, 4, 3, 5, 7, 6, 8], 0)] * 1300
    client = restart()
    twin, agent = (
        client.create_agent(name, "alphazero", "TicTacToe-v0", **settings) for name in "ba"
    )
    for _ in range(2):
        twin.upload_games(games)
    expected = twin.search(simulations=0).value

    agent.upload_games(games)
    agent = restart(stop=signal.SIGTERM).agent("a")
    assert len(list(folder.glob("replay-*"))) > 1
    agent.upload_games(games)
    assert agent.search(simulations=0).value == expected != 0


def test_damage_within_a_journal_is_refused_until_the_loss_is_accepted(restart, folder):
    client = restart()
    agent = client.create_agent("a", "q-learning", LAKE)
    client.create_agent("b", "q-learning", LAKE).update(0, 0, 1, 1)
    for _ in range(3):
        agent.update(0, 0, 1, 1)
    (journal,) = folder.glob("journal-*")
    whole = journal.read_bytes()
    first = len(whole) // 3
    journal.write_bytes(whole[:-5])
    assert restart().agent("a").info().transitions == 2
    journal.write_bytes(whole)
    flip(journal, first + 60)
    client = restart()
    with fails_with("DATA_LOSS", f"{journal}.*truncate that file to {first} bytes"):
        client.agent("a")
    assert [agent.failure is None for agent in client.list_agents()] == [False, True]
    journal.write_bytes(whole[:first])
    assert client.agent("a").info().transitions == 1


@pytest.mark.parametrize("kind", ["config", "checkpoint-*", "journal-*"])
def test_a_newer_format_is_refused_untouched(restart, folder, kind):
    restart().create_agent("a", "q-learning", LAKE).update(0, 0, 1, 1)
    with max(folder.glob(kind)).open("r+b") as file:
        file.seek(8)
        file.write(struct.pack("<I", 99))
    before = contents(folder)
    with fails_with("FAILED_PRECONDITION", "format 99.*upgrade"):
        restart().agent("a")
    restart(stop=signal.SIGTERM)
    assert contents(folder) == before


@pytest.mark.parametrize("stored", sorted((ROOT / "tests/stored").glob("format-*")), ids=str)
def test_every_format_opens_and_goes_on(restart, tmp_path, stored):
    shutil.copytree(stored, tmp_path / "state")
    expected = json.loads((stored / "expected.json").read_text())
    client = restart()
    for name, facts in expected.items():
        agent = client.agent(name)
        assert agent.info().transitions == facts["transitions"]
        beliefs = agent.state_values(STATES) if name == "actor" else agent.values(STATES)
        np.testing.assert_allclose(beliefs, facts["beliefs"], rtol=1e-4, atol=1e-6)
    count = expected["network"]["transitions"]
    assert client.agent("network").update(0, 0, 1, 1, writer_id="robot", sequence=7) == count
    assert client.agent("table").train(10, logged=True).steps == 10
    for name in expected:
        client.agent(name).fit(client.make(LAKE), 10)
    client = restart()
    for name, facts in expected.items():
        assert client.agent(name).info().transitions == facts["transitions"] + 10
        # A release that knows no journal must refuse it now.
        assert (tmp_path / "state/agents" / name / "config").read_bytes()[8] > 1


def test_a_full_disk_refuses_experience_and_serves_actions_until_there_is_room(restart):
    agent = restart().create_agent("a", "q-learning", LAKE, learning_rate=1, discount=0)
    streams = [agent.interact(real_time=real_time) for real_time in (False, True)]
    for stream in streams:
        stream.start(1)
    agent.update(0, 2, 1, 1)
    # To the server, a limit on the size of its files is a disk with no room.
    pid, unlimited = restart.server.process.pid, resource.RLIM_INFINITY
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (30, unlimited))
    refused = [lambda: agent.update(0, 1, 9, 1), lambda: agent.set_values(0, [9] * 4), agent.save]
    for call in refused + [lambda stream=stream: stream.step(2, 9) for stream in streams]:
        with fails_with("RESOURCE_EXHAUSTED", "File too large"):
            call()
    assert agent.act(0) == 2
    assert restart.server.metric("rlserve_journal_failures_total") == 4

    resource.prlimit(pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    for stream in streams:
        stream.step(2, 0.5)
    agent.update(0, 3, 0.25, 1)
    agent = restart().agent("a")
    assert agent.info().transitions == 4
    assert agent.values(0).tolist() == [0, 0, 1, 0.25]
    assert agent.values(1).max() == 0.5


def test_a_killed_upload_leaves_nothing_and_all_state_is_private(restart, tmp_path):
    agent = restart().create_agent("a", "dqn", LAKE, **SMALL_DQN)
    agent.upload([0], [2], [5.0], [1])
    agent.train(300, eval_episodes=0)
    agent.train(seconds=1000, wait=False)
    source = """
        import sys, grpc
        from rlserve.v1 import agent_service_pb2 as pb, agent_service_pb2_grpc as rpc

        def requests():
            header = b"episode,observation,action,reward,next_observation,terminated,truncated\\n"
            yield pb.UploadRequest(agent="a", csv=header)
            yield from [pb.UploadRequest(csv=b"1,0,2,0,1,0,1\\n" * 100_000)] * 5  # Over a chunk.
            sys.stdin.read()

        channel = grpc.insecure_channel(sys.argv[1], [("grpc.enable_http_proxy", 0)])
        rpc.AgentServiceStub(channel).Upload(requests())
    """
    state = tmp_path / "state"
    with python_process(source, restart.server.address):
        eventually(lambda: list(state.glob("staging/*/*")))
        restart.client.create_agent("b", "q-learning", LAKE)
        assert list(state.glob("staging/*/*")), "an upload under way was swept"
        restart.server.stop(signal.SIGKILL)
    for path in [state, *state.rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path
    restart()
    assert not list(state.glob("staging/*"))


@pytest.mark.parametrize("algorithm", ["q-learning", "dqn"])
def test_a_run_resumes_by_itself_and_ends_as_an_unbroken_one(start_server, algorithm):
    resume_repeatedly(start_server, algorithm, seconds=0.5, restarts=3)


def test_only_serve_resumes_and_only_what_nobody_stopped(restart, cli, tmp_path):
    client = restart()
    for name in ("bad", "cancelled", "done", "going", "stopped"):
        agent = client.create_agent(name, "q-learning", LAKE)
        agent.train(10 if name == "done" else 10**12, wait=name == "done")
    client.agent("stopped").stop()
    restart.server.stop(signal.SIGKILL)
    flip(tmp_path / "state/agents/bad/config", -1)
    assert not restart("--no-resume").list_runs()
    restart.server.stop()
    assert "going" not in cli("list", "runs").stdout
    cli("stop", "cancelled")
    assert [run.agent.name for run in restart().list_runs()] == ["going"]
