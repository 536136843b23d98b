"""The commands and programs of docs/tutorials, taken from the pages themselves."""

import base64
import json
import os
import re
import runpy
import ssl
import urllib.parse
from pathlib import Path

import gymnasium
import numpy as np
import onnxruntime
import pytest

import rlserve
from harness import eventually, http_status
from tutorial import PAGES, Reader, shows

WAREHOUSE = runpy.run_path(str(PAGES / "warehouse.py"))


@pytest.fixture
def open_page(binary, tmp_path):
    readers = []

    def open_page(name):
        readers.append(Reader(name, binary, tmp_path))
        return readers[-1]

    yield open_page
    for reader in readers:
        reader.close()


def after(label, output):
    return re.search(f"{label} +(.*)", output)[1]


def share_of_best(output):
    return float(re.search(r"earns (\S+)% of the best", output)[1])


def test_output_that_differs_by_more_than_its_figures_is_noticed():
    assert shows("a 1,000.5  b\nnoise\nc d e", "a 2 b\n...\nc ...")
    assert not shows("a 1 x", "a 2 b")
    assert not shows("b\na", "a\nb")


def test_bring_your_agent(open_page):
    reader = open_page("bring-your-agent.md")
    reader.follow("Start a server")

    env = gymnasium.make("CartPole-v1")
    start, pushed, reward = map(json.loads, reader.follow("Step it with grpcurl").splitlines())
    assert start == pytest.approx(env.reset(seed=42)[0])
    assert (pushed, reward) == (pytest.approx(env.step(1)[0]), [1])

    lengths = re.findall(r"lasts (\d+)", reader.follow("Run a Python agent on 256 environments"))
    assert int(lengths[0]) < 150 and int(lengths[-1]) > 450

    output = reader.follow("Continue an episode on a second server")
    assert after("Unbroken:", output) == after("Continued:", output)
    assert len(set(json.loads(after("Continued:", output)))) > 1

    reader.follow("Stop the servers")
    assert not reader.unread


def test_bring_your_simulator(open_page):
    reader = open_page("bring-your-simulator.md")
    reader.follow("Make an agent")
    reader.follow("Upload past decisions")
    from_the_log = share_of_best(reader.follow("Compare with the exact solution"))
    assert from_the_log > 85

    trained = reader.follow("Train from four simulators, through a crash")
    assert "The agent gained 40,000 transitions" in trained
    assert 97.5 < share_of_best(trained) <= 100
    logged = (reader.folder / "past.csv").read_text().count("\n") - 1
    weekdays, stocks = np.transpose(WAREHOUSE["STATES"])
    seen = {"stock": np.float32(stocks[:, None]), "weekday": weekdays}
    masks = np.array([WAREHOUSE["legal_orders"](stock) for stock in stocks])
    with rlserve.connect(reader.address) as client:
        agent = client.agent("warehouse")
        assert agent.info().transitions == logged + 40_000
        orders = agent.act(seen, masks)

    assert after("On Friday", reader.follow("Order with no server")) == after("  learned", trained)
    inputs = {f"observation.{key}": value for key, value in seen.items()} | {"action_mask": masks}
    model = onnxruntime.InferenceSession(reader.folder / "warehouse.onnx")
    assert model.run(["action"], inputs)[0].tolist() == orders.tolist()
    assert not reader.unread


def test_the_warehouses_table_is_what_its_simulator_does():
    warehouse, table, states = WAREHOUSE["Warehouse"](), WAREHOUSE["table"](), WAREHOUSE["STATES"]
    warehouse.reset(seed=0)
    for weekday, stock, order in [(0, 0, 3), (4, 2, 6), (5, 12, 0), (6, 5, 1)]:
        days = []
        for _ in range(4000):
            warehouse.weekday, warehouse.stock = weekday, stock
            seen, profit, *_ = warehouse.step(order)
            days.append((states.index((seen["weekday"], seen["stock"][0])), profit))
        for chance, *outcome, _ in table[states.index((weekday, stock))][order]:
            assert days.count(tuple(outcome)) / len(days) == pytest.approx(chance, abs=0.03)


def test_run_self_play(open_page):
    reader = open_page("run-self-play.md")
    reader.follow("Start a server with TLS and tokens")
    reader.follow("Train with two workers")
    keys = reader.folder / "keys"
    client = rlserve.connect(reader.address, ca=keys / "cert.pem", token_file=keys / "client.token")
    with client:
        agent = eventually(client.list_runs) and client.agent("c4")

        def statistic(name):
            return agent.info().statistics[name]

        eventually(lambda: statistic("workers") == 2 and statistic("worker_games"))
        assert (
            after('rlserve_agent_workers{agent="c4"}', reader.follow("Watch the dashboard")) == "2"
        )

        page = urllib.parse.urlsplit(re.search("Open <(.*?)>", reader.text)[1])
        trust = ssl.create_default_context(cafile=keys / "cert.pem")
        login = base64.b64encode(b"me:" + (keys / "observer.token").read_bytes().strip()).decode()
        headers = {"Authorization": f"Basic {login}"}
        assert http_status(page.netloc, page.path, context=trust).status == 401
        assert "<html" in http_status(page.netloc, page.path, headers, trust).text
        assert '"c4"' in http_status(page.netloc, "/api/agents", headers, trust).text

        worker = int(reader.variable("worker1"))
        assert b"worker" in Path(f"/proc/{worker}/cmdline").read_bytes()
        reader.follow("Kill a worker")
        eventually(lambda: not os.path.exists(f"/proc/{worker}/exe"))
        # Twice, since the dead worker's last games may have been on their way.
        for _ in range(2):
            games = statistic("worker_games")
            eventually(lambda games=games: statistic("worker_games") > games)
        updates = agent.info().updates
        eventually(lambda: agent.info().updates > updates)
        reader.follow("See the run go on")

    # Columns that are full are refused, so these moves last to the end of any game.
    game = reader.follow("Play against it", typing="".join(f"{c}\n" * 6 for c in "0615243"))
    assert game.endswith(("c4 wins.\n", "You win.\n", "It is a draw.\n"))
    reader.follow("Stop the server")
    assert not reader.unread
