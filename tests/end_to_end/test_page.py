"""The routes behind the web page. tests/integration has it in a browser."""

import json
import re
import urllib.parse
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from gymnasium import spaces

from harness import http_status


def ask(server, route, **parameters):
    return http_status(server.http_address, f"/api/{route}?{urllib.parse.urlencode(parameters)}")


def read(server, route, **parameters):
    response = ask(server, route, **parameters)
    assert response.status == 200, response.text
    return json.loads(response.text)


def test_the_page_is_whole_and_may_load_nothing_else(server):
    wanted, seen = [""], set()
    for name in wanted:
        response = http_status(server.http_address, f"/{name}")
        assert response.status == 200, name
        policy = response.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert response.headers["X-Content-Type-Options"] == "nosniff"
        named = set(re.findall(r'(?:src="|href="|from "\./)([^"]+\.\w+)"', response.text))
        wanted += named - seen
        seen |= named
    assert {"main.js", "board.js", "layout.css"} <= seen


@pytest.mark.parametrize(
    ("headers", "status"), [({"Sec-Fetch-Site": "cross-site"}, 403), ({"Range": "bytes=9-99"}, 416)]
)
def test_requests_that_the_page_would_not_make_are_refused(server, headers, status):
    assert http_status(server.http_address, "/api/agents", headers).status == status


def test_curves_are_the_history_from_a_step_on(server, client):
    agent = client.create_agent("walker", "q-learning", "CliffWalking-v1")
    agent.train(20_000, eval_episodes=0)
    points = [point for point in agent.history() if "episode_return" in point.values]
    for first in (0, len(points) - 3):
        curves = read(server, "curves", agent="walker", **{"from": points[first].transitions})
        assert curves["series"]["episode_return"] == {
            "steps": [point.transitions for point in points[first:]],
            "values": [point.values["episode_return"] for point in points[first:]],
        }


def test_a_stored_agent_is_shown_without_being_held(server, cli):
    train = "train", "q-learning", "Taxi-v4", "--name", "taxi", "--steps", 1000
    cli(*train)
    (entry,) = read(server, "agents")["entries"]
    assert (entry["agent"]["transitions"], entry.get("loaded")) == ("1000", None)
    assert read(server, "curves", agent="taxi")["clock"]["steps"][-1] == 1000
    assert ask(server, "episode", agent="taxi").status == 409
    cli(*train)

    assert read(server, "agent", agent="taxi", load="true")["hasEpisode"]
    (entry,) = read(server, "agents")["entries"]
    assert (entry["agent"]["transitions"], entry["loaded"]) == ("2000", True)


def test_a_long_list_keeps_the_chosen_and_can_be_searched(server, cli):
    cli("train", "q-learning", "Taxi-v4", "--name", "first", "--steps", 1)
    for number in range(210):
        (server.state_dir / f"agents/empty-{number:03}").mkdir()

    def names(**parameters):
        listing = read(server, "agents", **parameters)
        return [entry["agent"]["name"] for entry in listing["entries"]], listing.get("omitted")

    assert names(chosen="first") == (
        [f"empty-{number:03}" for number in range(199)] + ["first"],
        11,
    )
    assert names(find="Y-209", chosen="first") == (["empty-209", "first"], None)


def test_a_grids_map_has_its_values_and_arrows(server, client):
    client.solve("Gridworld5x5-v0", discount=0.9, name="grid")
    grid = read(server, "map", agent="grid")
    assert grid["values"][20:] == pytest.approx([21.98, 24.42, 21.98, 19.42, 17.48], abs=0.01)
    assert grid["actions"][grid["choices"][20].bit_length() - 1] == {"name": "right", "right": 1}


def test_a_control_problems_map_has_its_controls(server, client):
    client.solve("TwoExits-v0", name="exits")
    line = read(server, "map", agent="exits")
    assert "y" not in line and line["axes"][0]["last"] == 1
    place = np.linspace(0, 1, line["axes"][0]["points"])
    assert line["values"] == pytest.approx(np.exp(-np.minimum(place, 1 - place)), abs=0.01)
    assert (line["amounts"][1], line["amounts"][-2]) == (-1, 1)


def test_a_slice_through_real_observations_is_what_the_agent_would_do(server, client):
    seen = spaces.Box(np.float32([0, -np.inf, 10]), np.float32([1, np.inf, 20]))
    agent = client.create_agent("arm", "sac", seen, spaces.Box(-2, 2, (1,)))
    plane = read(server, "map", agent="arm", x=2, y=1, at="10,0,0", reach=5)
    assert [axis["points"] for axis in plane["axes"]] == [51, 51, 51]
    observation = np.float32([0.2, 5, 12])
    assert plane["amounts"][50 * 51 + 10] == pytest.approx(agent.act(observation)[0], abs=1e-5)
    assert plane["values"][50 * 51 + 10] == pytest.approx(agent.state_values(observation), abs=1e-4)


def test_an_episode_is_whole_unless_it_is_too_long(server, client):
    client.solve("CliffWalking-v1", name="best")
    episode = read(server, "episode", agent="best")
    assert [frame.get("earned", 0) for frame in episode["frames"]] == list(range(0, -14, -1))
    assert "cutShort" not in episode
    client.solve("Gridworld5x5-v0", name="endless", max_episode_steps=0)
    episode = read(server, "episode", agent="endless")
    assert episode["cutShort"] and len(episode["frames"]) == 1001


def test_a_board_offers_moves_to_the_seat_that_has_the_turn(server, client):
    client.create_agent("game", "alphazero", "TicTacToe-v0")
    game = {"agent": "game", "moves": "0,3,1,4"}
    offered = read(server, "board", **game, seat=0)["moves"]
    assert [move["action"] for move in offered] == [2, 5, 6, 7, 8]
    assert "moves" not in read(server, "board", **game, seat=1)
    assert read(server, "move", **game, simulations=50)["action"] == 2
    over = read(server, "board", agent="game", moves="0,3,1,4,2", seat=1)
    assert over["payoff"] == -1 and "mover" not in over


def test_bad_requests_say_what_is_wrong(server, client):
    client.create_agent("game", "alphazero", "TicTacToe-v0")
    client.create_agent("pole", "dqn", "CartPole-v1")
    for path, status, complaint in [
        ("nothing", 404, "nothing at this path"),
        ("curves?agent=nobody", 404, "no agent 'nobody'"),
        ("curves?agent=..", 400, "name"),
        ("curves?agent=pole&from=-1", 400, "from has '-1'"),
        ("map?agent=pole&x=1", 400, "must differ"),
        ("map?agent=pole&at=0,0,0,51", 400, "at[3] is 51"),
        ("map?agent=pole&reach=nan", 400, "reach"),
        ("map?agent=game", 409, "not those of a game"),
        ("board?agent=pole", 409, "board game"),
        ("board?agent=game&moves=4,4", 400, "moves[1] is 4"),
        ("move?agent=game&simulations=801", 400, "takes 0 to 800"),
        ("ratings?agent=pole", 409, "self-play"),
    ]:
        response = http_status(server.http_address, f"/api/{path}")
        assert response.status == status and complaint in response.text, (path, response.text)


@pytest.mark.parametrize(("algorithm", "env"), [("dqn", "CartPole-v1"), ("sac", "Pendulum-v1")])
def test_being_watched_changes_nothing(server, client, algorithm, env):
    observation = client.make(env).reset(seed=0)[0]

    def live(name, routes):
        agent = client.create_agent(name, algorithm, env, seed=1, hidden=[8])
        for _ in range(2):
            agent.train(600, eval_episodes=0)
            for route in routes:
                read(server, route, agent=name)
        actions = [agent.act(observation, greedy=False) for _ in range(20)]
        return np.ravel(actions).tolist(), agent.state_values(observation)

    assert live("watched", ["agents", "agent", "curves", "map", "episode"]) == live("alone", [])


def test_a_crowd_of_viewers_is_turned_away_and_monitoring_is_not(server, client):
    client.create_agent("go", "alphazero", "Go-v0")
    with ThreadPoolExecutor(40) as crowd:
        answers = [
            crowd.submit(ask, server, "move", agent="go", simulations=200) for _ in range(40)
        ]
        assert server.metric("rlserve_runs") == 0
    assert {answer.result().status for answer in answers} == {200, 429}


def test_train_tells_where_the_page_is(server, cli):
    train = "train", "q-learning", "Taxi-v4", "--steps", 1, "--name"
    assert re.search(
        r"at http://127.0.0.1:\d+/[0-9a-f]{32}/#agent=here\n", cli(*train, "here").stderr
    )
    told = cli(*train, "there", "--server", server.address).stderr
    assert f"at http://{server.http_address}/#agent=there\n" in told


def test_a_private_servers_page_is_only_at_the_address_that_train_tells(start_server, cli):
    private = start_server("--private")
    told = cli("train", "q-learning", "Taxi-v4", "--steps", 1, "--server", private.address).stderr
    path = re.search(rf"at http://{private.http_address}(/\w+/)#", told)[1]
    assert "q-learning-taxi-v4" in http_status(private.http_address, f"{path}api/agents").text
    for unknown in ("/", "/api/agents", f"/{'0' * 32}/api/agents"):
        assert http_status(private.http_address, unknown).status == 404
