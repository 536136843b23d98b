"""Uploads, and training on them with no simulator."""

import json
import signal
import subprocess

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete

from harness import eventually, fails_with

HEADER = "episode,observation,action,reward,next_observation,terminated,truncated\n"
# A corridor of states 0, 1, 2. Action 1 moves on, and pays 8 at the end; action 0 leaves with 1.
# The rows run forwards, so one pass cannot carry the 8 back to the start.
CORRIDOR = HEADER + (
    "1,0,1,0,1,0,0\n1,1,1,0,2,0,0\n1,2,1,8,2,1,0\n2,0,0,1,0,1,0\n3,1,0,1,1,1,0\n4,2,0,1,2,1,0\n"
)
CORRIDOR_VALUES = [[1, 2], [1, 4], [1, 8]]


@pytest.fixture
def write(tmp_path):
    def write(text, name="log.csv", encoding="utf-8"):
        (tmp_path / name).write_text(text, encoding=encoding)
        return tmp_path / name

    return write


def table(client, name="a", observation_space=Discrete(3)):  # noqa: B008
    spaces = observation_space, Discrete(2)
    return client.create_agent(name, "q-learning", *spaces, discount=0.5, learning_rate=1)


def test_the_command_line_uploads_and_trains_with_no_simulator(cli, write, start_server):
    spaces = {"observation_space": {"discrete": {"n": 3}}, "action_space": {"discrete": {"n": 2}}}
    settings = "--set", "discount=0.5", "--set", "learning_rate=1"
    cli("create", "a", "q-learning", "--spaces", write(json.dumps(spaces), "s.json"), *settings)
    assert "no logged data" in cli("train", "q-learning", "--name", "a", check=False).stderr
    assert "train q-learning --name a" in cli("upload", "a", write(CORRIDOR), "--id", "x").stdout
    again = cli.json("upload", "a", write(CORRIDOR), "--id", "x")
    assert (again["repeated"], again["transitions"]) == (True, 6)
    run = cli.json("train", "q-learning", "--name", "a", "--steps", 12)
    assert (run["state"], run["steps"], run["run_steps"]) == ("finished", 6, 12)
    with start_server().connect() as client:
        assert client.agent("a").values([0, 1, 2]).tolist() == CORRIDOR_VALUES


def test_a_logged_run_is_watched_and_stopped_like_any_other(cli, client, server, write):
    agent = table(client)
    agent.upload(write(CORRIDOR))
    command = cli.command("train", "q-learning", "--name", "a", "--minutes", 5)
    with subprocess.Popen([*command, "--server", server.address], stderr=subprocess.PIPE) as train:
        eventually(lambda: server.metric("rlserve_agent_logged_steps_total", agent="a"))
        assert next(agent.watch()).state == "training"
        train.send_signal(signal.SIGINT)
        assert b"rlserve train q-learning --name a" in train.communicate()[1]
    assert (train.returncode, client.list_runs()[0].state) == (130, "stopped")
    assert agent.history()[-1].transitions == 6 + agent.info().logged_steps


def test_an_upload_is_on_disk_when_it_returns(start_server, write):
    server = start_server()
    with server.connect() as client:
        table(client).upload(write(CORRIDOR))
    server.stop(signal.SIGKILL)
    with start_server().connect() as client:
        agent = client.agent("a")
        assert agent.train(12).agent.transitions == 6
        assert agent.values([0, 1, 2]).tolist() == CORRIDOR_VALUES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CORRIDOR + "5,0,2,0,1,0,0\n", "line 8: action is '2', but must be a whole number from 0"),
        (CORRIDOR + "5,0.5,0,0,1,0,0\n", "line 8: observation is '0.5'"),
        (CORRIDOR + "5,0,0,nan,1,0,0\n", "line 8: reward is 'nan'"),
        (CORRIDOR + "5,0,0,1e39,1,0,0\n", "line 8: the reward is 1e\\+39"),
        (CORRIDOR + "5,0,0,0,,0,1\n", "line 8: next_observation is empty"),
        (CORRIDOR + "5,0,0,0,1,maybe,0\n", "line 8: terminated is 'maybe'"),
        (CORRIDOR + "5,0,0,0,1", "line 8: terminated is empty"),
        (CORRIDOR + "5,0,0,0,1,0,0,9\n", "line 8 has 8 cells"),
        (CORRIDOR.replace("terminated", "done"), "no column 'terminated'"),
        (CORRIDOR.replace("next_obs", "new_obs"), "needs the column next_observation"),
        (CORRIDOR.replace("episode", "Reward"), "two columns mean reward"),
        (CORRIDOR.replace("episode", "observation.1"), "but the header has 2"),
        (HEADER, "no rows"),
        ("", "no rows"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_bad_file_is_refused_whole(shared_client, write, text, message):
    agent = table(shared_client, None)
    with fails_with("INVALID_ARGUMENT", f"log.csv: .*{message}"):
        agent.upload(write(text))
    assert agent.info().transitions == 0
    assert not agent.values([0, 1, 2]).any()


def test_a_bad_row_far_into_an_upload_is_named_and_nothing_is_kept(client, server, write):
    agent, rows = table(client), 300_000
    with fails_with("INVALID_ARGUMENT", f"line {rows + 2}: action"):
        agent.upload(write(HEADER + "1,0,1,1,0,0,0\n" * rows + "1,0,7,1,0,0,0\n"))
    states, rewards = np.zeros(rows, int), np.ones(rows)
    rewards[-2] = np.inf
    with fails_with("INVALID_ARGUMENT", rf"rewards\[{rows - 2}\] is inf"):
        agent.upload(states, states, rewards, states)
    with fails_with("INVALID_ARGUMENT", "actions has 5 rows"):
        agent.upload(states, states[:5], rewards, states)
    with fails_with("INVALID_ARGUMENT", "cannot read"):
        agent.upload(server.state_dir / "missing.csv")
    assert (agent.info().transitions, agent.values(0).tolist()) == (0, [0, 0])
    assert not list((server.state_dir / "staging").iterdir())


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (
            "Observation;Action;Reward;Next Observation;Terminated\r\n1;1;2,5;0;TRUE\r\n",
            "utf-8-sig",
        ),
        (
            "March\n\nterminated\treward\taction\tnext_observation\tobservation\nyes\t2.5\t1\t\t1",
            "utf-16",
        ),
        (
            ",observation.0,action,action_name,reward,nextObservation.0,terminated\n0,1.0,1,go,2.5,0,True",
            "utf-8",
        ),
    ],
)
def test_files_are_read_as_spreadsheets_save_them(shared_client, write, text, encoding):
    agent = table(shared_client, None)
    agent.upload(write(text, encoding=encoding))
    assert agent.values(1).tolist() == [0, 2.5]


@pytest.mark.parametrize(
    ("space", "parts", "observation"),
    [
        (Box(0, 3, (3,), int), ["2", "10", "1"], [3, 1, 2]),
        (Box(0, 3, (3,), int), ["y", "x", "z"], [1, 2, 3]),
        (
            Dict({"stock": Box(0, 3, (2,), int), "stock_limit": Discrete(4)}),
            ["stock.1", "stock_limit", "stock.0"],
            {"stock": [3, 1], "stock_limit": 2},
        ),
    ],
)
def test_columns_go_by_key_then_index_and_otherwise_by_position(
    shared_client, write, space, parts, observation
):
    agent = table(shared_client, None, space)
    header = [f"observation.{part}" for part in parts]
    header += [f"next_observation.{part}" for part in reversed(parts)]
    rows = "1,2,3,0,0,0,0,4,1\n0,0,0,3,2,1,1,1,0\n"
    agent.upload(write(",".join(header) + ",action,reward,terminated\n" + rows))
    assert agent.values(observation).tolist() == [4, 0]
    zero = {"stock": [0, 0], "stock_limit": 0} if isinstance(space, Dict) else [0, 0, 0]
    assert agent.values(zero).tolist() == [0, 1 + 0.5 * 4]


def test_masks_keep_illegal_actions_out_of_the_target(shared_client, write):
    agent = table(shared_client, None)
    agent.set_values(1, [100, 4])
    header = "observation,action,reward,next_observation,terminated,mask.0,mask.1,"
    header += "next_mask.0,next_mask.1\n"
    with fails_with("INVALID_ARGUMENT", "line 2: the action is ruled out"):
        agent.upload(write(header + "0,0,1,1,0,0,1,0,1"))
    with fails_with("INVALID_ARGUMENT", "line 2: next_mask leaves no legal action"):
        agent.upload(write(header + "0,0,1,1,0,1,1,0,0"))
    with fails_with("INVALID_ARGUMENT", "line 2: .* needs the columns next_mask"):
        agent.upload(write(header.partition(",next_mask")[0] + "\n0,0,1,1,0,1,1"))
    header = header.replace("mask", "action_mask")
    agent.upload(write(header + "0,0,1,1,0,1,1,false,true\n2,0,5,,1,1,1,,"))
    agent.upload([0], [1], [2], [1], next_masks=[[False, True]], episodes=["monday"])
    assert agent.values([0, 2]).tolist() == [[3, 4], [5, 0]]


def test_an_upload_leaves_a_networks_served_policy_alone(client):
    agent = client.create_agent("pole", "dqn", "CartPole-v1", seed=0)
    agent.train(3000, eval_episodes=0)
    before = agent.info()
    agent.upload(np.zeros((1, 4)), [0], [1], np.zeros((1, 4)))
    assert (agent.info().transitions, agent.info().policy_version) == (3001, before.policy_version)


def test_an_agent_of_an_mdp_file_takes_its_names(cli, write):
    mdp = "state,action,next_state,probability,reward\nnew,run,worn,1,1\nworn,fix,new,1,0\n"
    cli("create", "a", "q-learning", "--env", write(mdp, "mdp.csv"))
    assert cli.json("upload", "a", write(HEADER + "1,new,run,1,worn,0,0"))["rows"] == 1
    refusal = cli("upload", "a", write(HEADER + "1,new,run,1,wron,0,0"), check=False)
    assert refusal.returncode == 1
    assert "line 2: next_observation is 'wron'" in refusal.stderr


def test_an_on_policy_agent_is_refused_with_the_names_of_those_that_can(shared_client, write):
    agent = shared_client.create_agent(None, "sarsa", Discrete(3), Discrete(2))
    with fails_with("FAILED_PRECONDITION", "is sarsa, which cannot.*: .*q-learning"):
        agent.upload(write(CORRIDOR))


@pytest.mark.parametrize("capacity", [2000, 500])
@pytest.mark.parametrize("algorithm", ["dqn", "rainbow", "sac"])
def test_a_deep_learner_uses_every_row_even_of_a_log_larger_than_its_replay(
    client, algorithm, capacity
):
    # The first half of the log has only negative observations, and the second only positive ones.
    random = np.random.default_rng(0)
    observations = np.sort(random.uniform(-1, 1, (1000, 1)), axis=0)
    space = Box(-1, 1, (1,)) if algorithm == "sac" else Discrete(3, start=-1)
    actions = (
        random.uniform(-1, 1, (1000, 1)) if algorithm == "sac" else random.integers(-1, 2, 1000)
    )
    rewards = actions.ravel() * np.sign(observations.ravel())
    agent = client.create_agent(
        None, algorithm, Box(-1, 1, (1,)), space, seed=0, replay_capacity=capacity
    )
    upload = agent.upload(observations, actions, rewards, observations, np.ones(1000))
    assert (upload.exceeds_replay, agent.info().updates) == (capacity < 1000, 0)
    assert agent.train(3000).agent.transitions == 1000
    assert agent.act([[-0.5], [0.5]]).ravel() == pytest.approx([-1, 1], abs=0.4)


def test_late_rewards_from_python(shared_client):
    agent = table(shared_client, None)
    with agent.interact(reward_delay=1) as stream:
        action, decision = stream.start(0), stream.decision_id()
        stream.step(1, 1, terminated=True)
        stream.add_reward(4, decision_id=decision)
    assert agent.values(0)[action] == 5

    decision = agent.decide(1)
    agent.update(1, decision.action, 1, 2, True, decision_ids=decision.id, reward_delay=1)
    agent.add_reward(6, decision.id)
    assert agent.flush() == 2
    assert agent.values(1)[decision.action] == 7
    with fails_with("OUT_OF_RANGE", "too late"):
        agent.add_reward(1, decision.id)


def test_a_replay_of_many_segments_comes_back_whole(start_server, tmp_path):
    observations = np.random.default_rng(0).random((3501, 1024), np.float32)
    rows = observations[:-1], np.arange(3500) % 2, observations[1:, 0], observations[1:]
    spaces = Box(0, 1, (1024,)), Discrete(2)

    def fill(client, name):
        agent = client.create_agent(name, "dqn", *spaces, hidden=[8], replay_capacity=6000, seed=0)
        for _ in range(2):
            agent.upload(*rows)
            agent.save()
        return agent

    def learn(agent):
        agent.train(300, logged=True)
        return agent.values(observations[0])

    server = start_server()
    with server.connect() as client:
        expected = learn(fill(client, "unbroken"))
        fill(client, "saved")
    server.stop(signal.SIGKILL)
    assert len(list(tmp_path.glob("state/agents/saved/replay-*"))) > 5
    with start_server().connect() as client:
        np.testing.assert_array_equal(learn(client.agent("saved")), expected)
