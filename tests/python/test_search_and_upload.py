"""Searching positions and uploading recorded games."""

import grpc
import numpy as np
import pytest

import rlserve
from harness import fails_with

FIRST_WINS = [0, 3, 1, 4, 2], 1
DRAW = [0, 1, 2, 4, 3, 5, 7, 6, 8], 0
ILLEGAL = [0, 0], 1


@pytest.fixture
def agent(client):
    return client.create_agent(
        "noughts", "alphazero", "TicTacToe-v0", blocks=1, channels=16, seed=0
    )


def test_plain_search_proves_a_win(shared_client):
    result = shared_client.search("ConnectFour-v0", np.array([3, 0, 3, 0, 3, 1]))
    assert (result.action, result.value, result.proven) == (3, 1, True)
    assert result.visit_counts.shape == result.priors.shape == (7,)


def test_plain_search_takes_options_and_repeats_with_its_seed(shared_client):
    def visits(seed):
        return shared_client.search("Go-v0", [12], 200, seed=seed, size=5).visit_counts.tolist()

    assert len(visits(1)) == 26
    assert visits(1)[12] == 0
    assert visits(1) == visits(1) != visits(2)


def test_an_agent_searches_or_answers_with_its_bare_network(agent):
    assert agent.search(moves=[0, 3, 1], simulations=200, root_selection="gumbel").action == 2
    bare = agent.search([4], 0)
    assert bare.priors[4] == 0
    assert bare.priors.sum() == pytest.approx(1)
    assert bare.priors[bare.action] == bare.priors.max()
    assert agent.info().transitions == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"moves": [4, 4]}, r"moves\[1\]"),
        ({"moves": [1.5]}, r"moves\[0\]"),
        ({"moves": FIRST_WINS[0]}, "end the game"),
        ({"simulations": -1}, "simulations"),
        ({"root_selection": "best"}, "gumbel"),
    ],
)
def test_a_bad_search_is_explained(shared_client, arguments, message):
    with fails_with("INVALID_ARGUMENT", message):
        shared_client.search("TicTacToe-v0", **arguments)


def test_games_go_in_batches_and_teach_their_moves(agent):
    games = (game for _ in range(150) for game in (FIRST_WINS, (*DRAW, 4)))
    assert agent.upload_games(games) == 300
    assert (agent.info().episodes, agent.info().transitions) == (300, 1500)
    assert agent.info().updates > 0
    assert agent.upload_games([]) == 0


def test_a_bad_game_is_named_by_its_place_among_all(agent):
    with fails_with("INVALID_ARGUMENT", r"games\[130\].*moves\[1\].*first 128 games were taken"):
        agent.upload_games([DRAW] * 130 + [ILLEGAL])
    assert agent.info().episodes == 128
    with fails_with("INVALID_ARGUMENT", r"games\[0\]"):
        agent.upload_games(DRAW)


def test_bad_games_can_be_skipped(agent):
    refused = {}
    games = [ILLEGAL, DRAW, ([0], 2), FIRST_WINS, ([9], 0), DRAW]
    assert agent.upload_games(games, on_refusal=refused.__setitem__) == 3
    assert sorted(refused) == [0, 2, 4]
    assert all(f"games[{index}]" in error.message for index, error in refused.items())
    assert agent.info().episodes == 3


def test_an_upload_that_was_cut_short_goes_on_under_its_id(agent):
    def interrupted():
        yield from [FIRST_WINS] * 140
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        agent.upload_games(interrupted(), upload_id="club")
    for _ in range(2):
        agent.upload_games([FIRST_WINS] * 150, upload_id="club")
        assert agent.info().episodes == 150


def test_a_batch_whose_reply_is_lost_counts_once(agent, monkeypatch):
    call = agent._connection._call_once

    def lose_a_reply(*arguments):
        monkeypatch.undo()
        call(*arguments)
        raise rlserve.Error(grpc.StatusCode.UNAVAILABLE, "lost")

    monkeypatch.setattr(agent._connection, "_call_once", lose_a_reply)
    assert agent.upload_games([DRAW, FIRST_WINS]) == 2
    assert agent.info().episodes == 2


def test_other_agents_say_that_they_do_not_play_this_way(client):
    agent = client.create_agent("taxi", "q-learning", "Taxi-v4")
    for call in agent.search, agent.ratings, lambda: agent.upload_games([DRAW]):
        with fails_with("FAILED_PRECONDITION", "alphazero"):
            call()
