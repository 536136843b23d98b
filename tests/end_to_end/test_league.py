"""A league, through a real server."""

import csv
import io
import signal

import numpy as np
import onnxruntime
import pytest

from harness import eventually, fails_with
from worker_process import Worker

# For a run of a second.
SMALL = {"games_per_round": 256, "hidden": [32], "max_versions": 12, "seed": 0}
SMALL |= {"learning_rate": 0.01, "entropy": 0.08, "magnet": 0.2}


def kuhn_view(seat, card, *actions):
    view = np.zeros(11, np.int8)
    view[[seat, 2 + card, *(5 + 2 * turn + action for turn, action in enumerate(actions))]] = 1
    return view


@pytest.fixture
def kuhn(client):
    agent = client.create_agent("kuhn", "league", "KuhnPoker-v0", **SMALL)
    assert agent.train(steps=2_000_000).grade["exploitability"] < 0.06
    return agent


def test_greedy_calls_and_the_export_draw_from_the_mixture(kuhn, tmp_path):
    kuhn.export_onnx(tmp_path / "kuhn.onnx")
    model = onnxruntime.InferenceSession(tmp_path / "kuhn.onnx")
    names = [each.name for each in model.get_inputs()]
    # A queen that has checked and faces a bet; and a view that no game gives.
    for view in kuhn_view(0, 1, 0, 1), np.ones(11, np.int8):
        views = np.tile(view, (8000, 1))
        calls = kuhn.probabilities(view)[1]
        assert kuhn.act(views, greedy=True).mean() == pytest.approx(calls, abs=0.03)
        for mask, expected in ([True, True], calls), ([True, False], 0), ([False, True], 1):
            feed = dict(zip(names, (views, np.tile(mask, (8000, 1))), strict=True))
            assert model.run(None, feed)[0].mean() == pytest.approx(expected, abs=0.03)
    assert 0.15 < kuhn.probabilities(kuhn_view(0, 1, 0, 1))[1] < 0.85
    assert kuhn.state_values(kuhn_view(1, 2, 1)) == pytest.approx(2, abs=0.3)


def test_it_takes_a_seat_and_does_not_search(client, kuhn):
    # In the first seat, an equilibrium loses 1/18 to another.
    seating = {"agent": "kuhn", "seat": "first"}
    against_itself = kuhn.evaluate(40_000, env="KuhnPoker-v0", env_options=seating, seed=0)
    assert against_itself.mean_return == pytest.approx(-1 / 18, abs=0.03)
    with fails_with("FAILED_PRECONDITION", "does not search"):
        kuhn.search([0, 1])
    with fails_with("INVALID_ARGUMENT", "cannot search"):
        client.make("KuhnPoker-v0", agent="kuhn", simulations=8)


def test_the_payoff_table_is_stored_and_exported(server, cli, kuhn):
    table = kuhn.payoffs()
    players = [rating.player for rating in table.players]
    weights = np.array([rating.weight for rating in table.players])
    assert players[0] == "random" and weights.sum() == pytest.approx(1)
    assert {rating.role for rating in table.players if rating.weight} == {"main"}
    assert table.players[-1].settings.keys() == {"learning_rate", "entropy", "magnet"}
    np.testing.assert_array_equal(table.means, -table.means.T)
    assert np.isnan(table.means[table.games == 0]).all()
    assert np.nansum(weights * table.means[:, 0]) > 0.05

    assert server.stop() == 0
    rows = list(csv.reader(io.StringIO(cli("ratings", "kuhn", "--payoffs").stdout)))
    assert rows[0] == ["player", *players]
    cells = [[float(cell or "nan") for cell in row[1:]] for row in rows[1:]]
    np.testing.assert_array_equal(cells, table.means)
    ratings = list(csv.DictReader(io.StringIO(cli("ratings", "kuhn").stdout)))
    assert [float(row["elo"]) for row in ratings] == [rating.elo for rating in table.players]
    assert float(ratings[-1]["magnet"]) == table.players[-1].settings["magnet"]
    assert len(cli.json("ratings", "kuhn")["payoffs"]) == np.count_nonzero(table.games)
    assert "mixture" in cli("show", "kuhn").stdout


def test_uploaded_games_are_imitated_and_survive_a_crash(start_server):
    server = start_server()
    with server.connect() as client:
        agent = client.create_agent("kuhn", "league", "KuhnPoker-v0", seed=0)
        # A jack bluffs, and a king folds to it.
        assert agent.upload_games([([0, 2, 1, 0], 1), ([0, 2, 1, 0], 0)] * 100) == 200
        assert agent.info().transitions == 400
        folds = agent.probabilities(kuhn_view(1, 2, 1))[0]
        assert folds > 0.9
        with fails_with("INVALID_ARGUMENT", r"games\[0\]: moves leaves the game unfinished"):
            agent.upload_games([([0, 2, 1], 1)])
    server.stop(signal.SIGKILL)
    with start_server().connect() as client:
        assert client.agent("kuhn").probabilities(kuhn_view(1, 2, 1))[0] == folds


def test_a_worker_plays_its_games_and_they_survive_a_crash(binary, start_server):
    server = start_server()
    with server.connect() as client, Worker(binary, "kuhn", server.address) as worker:
        agent = client.create_agent(
            "kuhn", "league", "KuhnPoker-v0", env_options={"players": 3}, max_lag=10**9, **SMALL
        )
        agent.train(seconds=300, wait=False)
        eventually(lambda: agent.info().statistics["worker_games"] > 0)
        assert worker.stop() == 0
        server.stop(signal.SIGKILL)
    totals = worker.lines[-1]
    assert totals["refused"] == 0
    with start_server().connect() as client:
        assert client.agent("kuhn").info().statistics["worker_games"] == totals["acknowledged"]


def test_a_stop_does_not_wait_for_the_round(server, client):
    # The round would take half a minute.
    agent = client.create_agent("go", "league", "Go-v0", games_per_round=4096)
    begun = server.usage()["processor_seconds"]
    agent.train(wait=False)
    eventually(lambda: server.usage()["processor_seconds"] > begun + 0.3)
    assert agent.stop().state == "stopped"
    assert (agent.info().updates, agent.info().transitions) == (0, 0)
