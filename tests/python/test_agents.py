"""Acting, uploading, streaming and hosted runs."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete

from harness import fails_with


def make_table(client, algorithm="q-learning", **settings):
    settings = {"discount": 0.5, "learning_rate": 1, "seed": 0} | settings
    return client.create_agent(None, algorithm, Discrete(4), Discrete(3, start=-1), **settings)


@pytest.fixture
def table(shared_client):
    return make_table(shared_client, epsilon=0.2)


def test_act_takes_one_observation_or_a_batch(table):
    table.set_values([0, 1], [[9, 3, 1], [0, 0, 5]])
    assert table.act(0) == -1 and type(table.act(0)) is int
    assert table.act(0, mask=[False, True, True]) == 0
    assert table.act([0, 1]).tolist() == [-1, 1]
    assert table.act(np.array([0]), mask=np.int8([[0, 0, 1]])).tolist() == [1]
    assert table.values(1).tolist() == [0, 0, 5]
    np.testing.assert_allclose(table.probabilities(0, mask=[0, 1, 1]), [0, 0.9, 0.1])
    assert table.state_values([0, 1]).shape == (2,)


def test_decisions_carry_their_probabilities_and_ids(table):
    table.set_values(0, [9, 3, 1])
    one, many = table.decide(0, [0, 1, 1]), table.decide([0] * 200, [[0, 1, 1]] * 200)
    assert one.probability == pytest.approx(0.9 if one.action == 0 else 0.1)
    assert set(many.action) == {0, 1}
    np.testing.assert_allclose(many.probability, np.where(many.action == 0, 0.9, 0.1))
    assert len({one.id, *many.id.tolist()}) == 201
    zeros = np.zeros(200)
    assert table.update(zeros, many.action, zeros, zeros, decision_ids=many.id) == 200
    assert table.update(0, one.action, 0, 0, decision_ids=one.id) == 201


def test_rainbow_gives_each_actions_distribution_of_returns(shared_client, table):
    spaces = Discrete(2, start=7), Discrete(2)
    agent = shared_client.create_agent(None, "rainbow", *spaces, support=[0, 30], atoms=4, seed=0)
    actions, rewards = np.tile([[0, 1, 1], [10, 0, 30]], 1000)
    states = np.full(len(actions), 7)
    agent.update(states, actions, rewards, states, terminated=states > 0)
    atoms, chances = agent.distribution(7)
    assert atoms.tolist() == [0, 10, 20, 30]
    np.testing.assert_allclose(chances, [[0, 1, 0, 0], [0.5, 0, 0, 0.5]], atol=0.05)
    np.testing.assert_allclose(chances @ atoms, agent.values(7), atol=1e-4)
    assert agent.distribution([7, 8, 7])[1].shape == (3, 2, 4)
    with fails_with("FAILED_PRECONDITION", "rainbow"):
        table.distribution(0)

    wide = shared_client.create_agent(None, "rainbow", Discrete(1), Discrete(256), atoms=256)
    with fails_with("RESOURCE_EXHAUSTED", "at most 1024"):
        wide.distribution(np.zeros(1025, int))


def test_update_keeps_terminated_and_truncated_apart(table):
    table.set_values(3, [100, 10, 2])
    table.update(
        [0, 1, 2],
        [-1, 0, 1],
        [1, 1, 1],
        [3, 3, 3],
        terminated=[False, True, True],
        truncated=[True, False, True],
        masks=np.ones((3, 3), bool),
        next_masks=[[0, 1, 1]] * 3,
        behavior_probabilities=[0.5] * 3,
    )
    assert table.values([0, 1, 2]).tolist() == [[6, 0, 0], [0, 1, 0], [0, 0, 1]]


def test_sarsa_takes_next_actions_or_lanes_that_span_calls(shared_client):
    agent = make_table(shared_client, "sarsa")
    agent.set_values(1, [100, 10, 2])
    with fails_with("INVALID_ARGUMENT", "next_actions"):
        agent.update([0], [-1], [1], [1])
    agent.update([0], [-1], [1], [1], next_actions=[0])
    agent.update([0], [0], [1], [1], lanes=[7])
    shared_client.agent(agent.name).update([1], [1], [0], [2], [True], lanes=[7])
    assert agent.values(0).tolist() == [6, 2, 0]


def test_dict_observations_come_as_columns_or_as_rows(shared_client):
    space = Dict(stock=Box(0, 500, (2,)), day=Discrete(7))
    agent = shared_client.create_agent(None, "dqn", space, Discrete(2))
    rows = [{"stock": [1, 2], "day": 3}, {"stock": np.float64([400, 0]), "day": np.uint8(6)}]
    columns = {"stock": [[1, 2], [400, 0]], "day": [3, 6]}
    np.testing.assert_array_equal(agent.values(rows), agent.values(columns))
    np.testing.assert_allclose(agent.values(rows[1]), agent.values(rows)[1], rtol=1e-4, atol=1e-6)
    assert agent.update(rows, [0, 1], [1, 2], columns) == 2
    assert shared_client.agent(agent.name).observation_space == space


def test_a_numbered_update_counts_once(table):
    counts = [table.update(0, 0, 1, 1, writer_id="log", sequence=n) for n in (1, 1, 2, 1)]
    assert counts == [1, 1, 2, 2]


def test_an_update_whose_reply_is_lost_counts_once(table, lose_next_reply):
    lose_next_reply()
    assert table.update(0, 0, 1, 1) == 1


def test_threads_share_an_agent_without_losing_updates(table):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: table.update(0, table.act(0), 1, 1), range(200)))
    assert table.info().transitions == 200


def test_an_upload_past_the_message_limit_is_refused_whole(table, monkeypatch):
    monkeypatch.setattr("rlserve.connection.MAX_REQUEST_BYTES", 1000)
    with fails_with("RESOURCE_EXHAUSTED", "fewer rows"):
        table.update(*[np.zeros(100)] * 4)
    assert table.info().transitions == 0


def test_a_stream_takes_batches_in_which_a_lane_ends_and_starts(table):
    only = np.eye(3, dtype=bool)
    with table.interact(lanes=2) as stream:
        lanes, actions = stream.send([0, 1], starts=[True, True], masks=only[[0, 2]])
        assert (lanes.tolist(), actions.tolist()) == ([0, 1], [-1, 1])
        lanes, actions = stream.send([3, 2], [5, 0], [True, False], starts=[0, 1], lanes=[1, 1])
        assert (lanes.tolist(), len(actions)) == ([1], 1)
        assert stream.send([3], [7], truncated=[True])[1] is None
    assert table.values([0, 1]).tolist() == [[7, 0, 0], [0, 0, 5]]
    with fails_with("FAILED_PRECONDITION", "closed"):
        stream.start(0)


def test_settings_are_keyword_arguments(shared_client):
    epsilon = {"start": 1, "end": 0.25, "steps": np.int64(1000)}
    info = make_table(shared_client, "sarsa", lambda_=0.75, epsilon=epsilon).info()
    assert (info.settings["lambda"], info.settings["discount"]) == (0.75, 0.5)
    assert info.settings["epsilon"].items() >= epsilon.items()
    with fails_with("INVALID_ARGUMENT", "discount"):
        make_table(shared_client, discont=0.5)


def test_an_agent_without_action_values_says_what_it_has(shared_client):
    agent = shared_client.create_agent(None, "actor-critic", env="CartPole-v1")
    assert agent.probabilities(np.zeros(4)).sum() == pytest.approx(1)
    with fails_with("FAILED_PRECONDITION", r"state_values\(\) or probabilities\(\)"):
        agent.values(np.zeros(4))


def test_agents_are_listed_found_and_deleted(client):
    lake = client.create_agent("lake", "sarsa", "FrozenLake-v1", env_options={"map_name": "8x8"})
    assert client.agent("lake").observation_space == Discrete(64)
    assert [(a.name, a.algorithm, a.env_id) for a in client.list_agents()] == [
        ("lake", "sarsa", "FrozenLake-v1")
    ]
    with fails_with("ALREADY_EXISTS", "lake"):
        client.create_agent("lake", "dqn", "CartPole-v1")
    lake.delete()
    assert client.list_agents() == []
    for call in (lake.info, lake.interact, lambda: client.agent("lake")):
        with fails_with("NOT_FOUND", "lake"):
            call()


def test_the_registries_are_described(shared_client):
    cartpole = next(env for env in shared_client.list_envs() if env.id == "CartPole-v1")
    assert (cartpole.max_episode_steps, cartpole.pass_mark) == (500, 475)
    dqn = next(entry for entry in shared_client.list_algorithms() if entry.name == "dqn")
    discount = next(setting for setting in dqn.settings if setting.name == "discount")
    assert 0 < discount.default <= 1 and discount.description


def test_a_hosted_run_is_trained_evaluated_and_recorded(client):
    agent = client.create_agent("cliff", "q-learning", "CliffWalking-v1", seed=0)
    run = agent.train(eval_episodes=5)
    assert (run.state, run.evaluation.episodes, run.evaluation.mean_return) == ("finished", 5, -13)
    assert agent.evaluate(3, seed=0).mean_length == 13
    assert 0 < agent.history()[-1].transitions <= run.steps == agent.info().transitions
    assert [(run.agent.name, run.state) for run in client.list_runs()] == [("cliff", "finished")]


def test_a_run_in_the_background_is_watched_and_stopped(client):
    agent = client.create_agent(None, "q-learning", "Taxi-v4")
    agent.train(10**15, wait=False)
    assert next(run for run in agent.watch() if run.steps).state == "training"
    assert agent.stop().state == "stopped"


def test_ctrl_c_stops_the_run_that_is_waited_for(client):
    agent = client.create_agent(None, "q-learning", "Taxi-v4")
    main = threading.get_ident()

    def interrupt():
        while not agent.info().transitions:
            pass
        signal.pthread_kill(main, signal.SIGINT)

    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        agent.train(10**15)
    assert client.list_runs()[0].state == "stopped"


def test_a_max_target_asks_for_next_masks_rather_than_count_illegal_actions(client):
    spaces = Discrete(2), Discrete(3)
    agent = client.create_agent("a", "q-learning", *spaces, discount=0.5, learning_rate=1)
    agent.set_values(1, [100, 2, 4])
    with fails_with("INVALID_ARGUMENT", "next_masks"):
        agent.update(0, 1, 1, 1, masks=[0, 1, 1])
    agent.update(0, 1, 1, 1, masks=[0, 1, 1], next_masks=[0, 1, 1])
    agent.update(0, 2, 1, 1, terminated=True, masks=[0, 1, 1])
    assert agent.values(0).tolist() == [0, 3, 1]
