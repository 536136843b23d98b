"""Ratings of a self-play agent's versions."""

import shutil

import pytest

from harness import eventually


def create(client):
    return client.create_agent(
        "noughts", "alphazero", "TicTacToe-v0", blocks=1, channels=16, seed=0
    )


def train_until_rated(agent, steps=1000):
    """Rating is timed, so on a busy machine a brief run may find no time for a game."""
    agent.train(steps, eval_episodes=0)
    latest = agent.search(simulations=0).version

    def rated():
        if (ratings := agent.ratings()) and ratings[-1].version == latest:
            return ratings
        agent.train(0, eval_episodes=0)

    return eventually(rated)


def test_a_runs_last_version_is_rated_and_shown_everywhere(server, client, cli):
    agent = create(client)
    assert agent.ratings() == []
    anchor, *_, last = train_until_rated(agent)
    assert (anchor.player, anchor.version, anchor.elo, anchor.elo_high) == ("random", None, 0, 0)
    assert last.player == f"version-{last.version}"
    assert last.transitions == agent.info().transitions
    assert last.elo_low < last.elo < last.elo_high
    assert last.games > 0
    assert last.games % 2 == 0
    for name in "elo", "elo_low", "elo_high":
        expected = pytest.approx(getattr(last, name))
        assert agent.info().statistics[name] == expected
        assert agent.history()[-1].values[name] == expected
        assert server.metric(f"rlserve_agent_{name}", agent="noughts") == expected
    server.stop()
    assert last.player in cli("show", "noughts").stdout.partition("Ratings")[2]
    assert cli.json("show", "noughts")["ratings"][-1]["games"] == last.games


def test_ratings_outlast_a_restart_but_not_a_return_to_an_older_checkpoint(start_server, tmp_path):
    server = start_server()
    with server.connect() as client:
        first = train_until_rated(create(client))
    server.stop()
    shutil.copytree(server.state_dir, tmp_path / "older")

    server = start_server()
    with server.connect() as client:
        assert client.agent("noughts").ratings() == first
        second = train_until_rated(client.agent("noughts"))
    server.stop()
    assert second[-1].version > first[-1].version
    assert first[-1].player in [rating.player for rating in second]

    (newer,), (older,) = (
        path.rglob("ratings.db") for path in (server.state_dir, tmp_path / "older")
    )
    shutil.copy(newer, older)
    with start_server(state_dir=tmp_path / "older").connect() as client:
        assert client.agent("noughts").ratings()[-1].version == first[-1].version


def test_a_damaged_file_is_set_aside_and_training_goes_on(server, client):
    agent = create(client)
    train_until_rated(agent)
    (file,) = server.state_dir.rglob("ratings.db")
    file.write_bytes(b"rubbish" * 1000)
    train_until_rated(agent)
    assert len(list(file.parent.glob("ratings.db.damaged-*"))) == 1
