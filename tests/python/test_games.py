"""Games as environments, and the opponents that a server seats in them."""

import contextlib
import signal
import threading

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import rlserve
from harness import fails_with

TIC_TAC_TOE = "TicTacToe-v0"


def random_games(env, count):
    """The returns of a player who takes any legal action."""
    returns = []
    env.action_space.seed(0)
    for seed in range(count):
        _, info = env.reset(seed=seed)
        over = False
        while not over:
            _, reward, over, _, info = env.step(env.action_space.sample(info["action_mask"]))
        returns.append(reward)
    return returns


def opening_of(env):
    """The cell at which the opponent begins."""
    return int(np.argmin(env.reset(seed=0)[1]["action_mask"]))


def teach_opening(agent, empty_board, cell):
    agent.set_values(empty_board, np.eye(9)[cell])


def test_connect_four_passes_gymnasiums_checker_and_masks_full_columns(shared_client):
    env = shared_client.make("ConnectFour-v0")
    check_env(env)
    observation, info = env.reset(seed=0)
    assert observation.shape == (6, 7, 6) and info["action_mask"].tolist() == [1] * 7
    assert set(random_games(env, 20)) >= {-1, 1}


def test_an_illegal_move_is_refused_and_the_game_goes_on(shared_client):
    env = shared_client.make("Go-v0", size=5, seat="second")
    taken = opening_of(env)
    with fails_with("INVALID_ARGUMENT", "action mask"):
        env.step(taken)
    observation, *_, info = env.step(25)
    assert observation[:, :, 1].sum() == 2 and info["seat"] == 1


def test_search_beats_a_random_player_and_repeats_with_the_seed(shared_client):
    env = shared_client.make("ConnectFour-v0", opponent="search", simulations=200)
    assert random_games(env, 20) == [-1] * 20
    env.reset(seed=1)
    snapshot = env.snapshot()
    replies = [(env.restore(snapshot), env.step(3)[0].tolist())[1] for _ in range(2)]
    assert replies[0] == replies[1]


def test_a_table_learns_to_beat_the_random_player(client):
    agent = client.create_agent("table", "q-learning", env=TIC_TAC_TOE, seed=0)
    agent.train(200_000)
    assert agent.evaluate(500, seed=0).mean_return > 0.8
    assert np.mean(random_games(client.make(TIC_TAC_TOE, agent="table"), 100)) < -0.7


@pytest.mark.parametrize("algorithm", ["dqn", "ppo"])
@pytest.mark.parametrize("game", [TIC_TAC_TOE, "ConnectFour-v0"])
def test_a_network_trains_on_a_game_and_then_takes_a_seat(client, algorithm, game):
    client.create_agent("net", algorithm, env=game).train(200, eval_episodes=2)
    assert len(random_games(client.make(game, agent="net"), 5)) == 5


def test_a_self_play_agent_plays_with_search_or_without(client):
    client.create_agent("zero", "alphazero", env=TIC_TAC_TOE, seed=0)
    bare, searching = (
        random_games(client.make(TIC_TAC_TOE, agent="zero", simulations=simulations), 30)
        for simulations in (0, 400)
    )
    assert np.mean(searching) < min(np.mean(bare), -0.6)


def test_a_seated_agent_stays_as_it_was(client):
    empty_board = client.make(TIC_TAC_TOE, seat="first").reset()[0]
    rival = client.create_agent("rival", "q-learning", env=TIC_TAC_TOE)
    teach_opening(rival, empty_board, 5)
    early = client.make(TIC_TAC_TOE, agent="rival", seat="second")
    teach_opening(rival, empty_board, 7)
    late = client.make(TIC_TAC_TOE, agent="rival", seat="second")
    rival.delete()
    assert (opening_of(early), opening_of(late)) == (5, 7)


def test_an_agent_can_train_against_itself(client):
    agent = client.create_agent(
        "solo", "q-learning", env=TIC_TAC_TOE, env_options={"agent": "solo"}
    )
    for _ in range(2):
        agent.train(1000)
    assert agent.info().transitions == 2000


def test_an_agent_outlives_its_opponent(start_server):
    server = start_server()
    with server.connect() as client:
        rival = client.create_agent("rival", "q-learning", env=TIC_TAC_TOE)
        options = {"agent": "rival"}
        client.create_agent("pupil", "q-learning", env=TIC_TAC_TOE, env_options=options).train(100)
        rival.delete()
    assert server.stop() == 0
    with start_server().connect() as client:
        pupil = client.agent("pupil")
        with fails_with("NOT_FOUND", "opponent.*rival"):
            pupil.train(100)
        pupil.train(100, env=TIC_TAC_TOE)
        assert pupil.info().transitions == 200


def test_an_opponent_that_cannot_play_is_refused(client):
    client.create_agent("rival", "q-learning", env=TIC_TAC_TOE)
    with fails_with("INVALID_ARGUMENT", "has the spaces"):
        client.make("ConnectFour-v0", agent="rival")
    with fails_with("INVALID_ARGUMENT", "cannot search"):
        client.make(TIC_TAC_TOE, agent="rival", simulations=10)
    with fails_with("NOT_FOUND", "rivel"):
        client.create_agent("pupil", "q-learning", env=TIC_TAC_TOE, env_options={"agent": "rivel"})
    assert [agent.name for agent in client.list_agents()] == ["rival"]


def test_a_thinking_opponent_holds_up_neither_other_streams_nor_the_exit(start_server):
    server = start_server("--threads", 1)
    with server.connect() as client:
        # Quick resets would lead the server to expect a quick step. This one would take minutes.
        options = {"opponent": "search", "simulations": 100_000, "seat": "first"}
        slow = client.make_vec("Go-v0", 100, **options)
        for _ in range(50):
            slow.reset()

        def step():
            with contextlib.suppress(rlserve.Error):
                slow.step(np.zeros(100, int))

        stepping = threading.Thread(target=step)
        stepping.start()
        random_games(client.make(TIC_TAC_TOE), 100)
        assert stepping.is_alive()
        assert server.stop(signal.SIGTERM) == 0
        stepping.join()
