"""The web page in Debian's Chromium, against real runs."""

import http.server
import re
import shutil
import subprocess
import threading

import numpy as np
import pytest
from gymnasium import spaces
from playwright.sync_api import expect, sync_playwright

from certificates import Authority
from harness import eventually, http_status

HOSTILE = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    assert program, "chromium is not on PATH"
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-sync", "--no-proxy-server"]
        yield playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
def complaints():
    """What has gone wrong in the browser, which must be nothing when the test ends."""
    complaints = []
    yield complaints
    assert complaints == []


@pytest.fixture
def visit(browser, complaints):
    def visit(url, **options):
        page = browser.new_context(**options).new_page()
        page.set_default_timeout(60_000)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error.stack))
        page.on("dialog", lambda dialog: complaints.append(dialog.message))
        page.goto(url)
        return page

    yield visit
    for context in browser.contexts:
        context.close()


@pytest.fixture
def show(server, visit):
    """Opens the page of `server`. The tab is closed before the server stops."""
    return lambda agent="", **options: visit(
        f"http://{server.http_address}/#agent={agent}", **options
    )


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def test_a_run_is_watched_at_the_address_that_train_prints(cli, visit, complaints):
    cli("train", "ppo", "CartPole-v1", "--name", "earlier", "--steps", 5000, "--eval-episodes", 0)
    command = cli.command("train", "dqn", "CartPole-v1", "--minutes", 5, "--threads", 1)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as training:
        try:
            told = (re.match(r"Watch it at (\S+)", line) for line in training.stderr)
            page = visit(next(filter(None, told))[1])
            expect(page.get_by_role("heading", level=1)).to_have_text("dqn-cartpole-v1")

            lines = card(page, "Return").locator(".line")
            expect(lines).to_have_count(2)
            count = "line => line.points.length"
            points = lines.last.evaluate(count)
            eventually(lambda: lines.last.evaluate(count) > points + 1)
            expect(card(page, "Loss").locator(".line")).not_to_have_count(0)
            expect(card(page, "Throughput").locator(".line")).not_to_have_count(0)
            page.get_by_label("Draw the curves of earlier").click()
            expect(lines).to_have_count(1)

            screen = card(page, "Episode").locator(".picture")
            frames = set()
            eventually(lambda: frames.add(screen.inner_html()) or len(frames) > 5)
            expect(card(page, "Maps").locator(".field")).not_to_have_count(0)
            assert complaints == []
        finally:
            training.terminate()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    expect(lines).to_have_count(1)
    page.close()
    assert all("net::ERR_" in text or "503" in text for text in complaints)
    complaints.clear()


def test_a_game_is_played_with_the_mouse_and_the_keyboard(client, show):
    agent = client.create_agent("game", "alphazero", "TicTacToe-v0")
    eventually(lambda: agent.train(500, eval_episodes=0) and agent.ratings())
    page = show()
    board = card(page, "Play")
    squares = board.get_by_role("group", name="Your moves").get_by_role("button")
    expect(squares).to_have_count(9)
    squares.nth(4).click()
    expect(squares).to_have_count(7)
    expect(board).to_contain_text("It played")
    board.get_by_role("button", name="Undo").click()
    expect(squares).to_have_count(9)

    squares.first.focus()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowDown")
    expect(squares.nth(4)).to_be_focused()
    page.keyboard.press("Enter")
    expect(squares).to_have_count(7)
    expect(board.locator(".targets :focus")).to_have_count(1)

    board.get_by_label("You move").select_option("second")
    expect(squares).to_have_count(8)
    expect(card(page, "Ratings").get_by_role("row", name="version-")).not_to_have_count(0)


def test_go_can_be_passed_on_a_phone(client, show):
    client.create_agent("go", "alphazero", "Go-v0", env_options={"size": 5})
    page = show(viewport={"width": 360, "height": 740}, color_scheme="dark")
    card(page, "Play").get_by_role("button", name="pass").click()
    expect(card(page, "Play")).to_contain_text(re.compile("It played|You won|You lost"))
    assert page.locator("html").evaluate("root => root.scrollWidth") == 360


def test_a_league_has_its_exploitability_and_payoffs_but_no_board(client, show):
    agent = client.create_agent("kuhn", "league", "KuhnPoker-v0", games_per_round=256, hidden=[32])
    agent.train(300_000, eval_episodes=0)
    page = show()
    expect(page.locator(".headline h2")).to_have_text("Exploitability")
    expect(card(page, "Ratings").get_by_role("row", name="main-")).not_to_have_count(0)
    expect(card(page, "Episode").locator(".picture > *")).not_to_have_count(0)
    expect(card(page, "Play")).to_have_count(0)
    table = card(page, "Payoffs").get_by_role("group")
    expect(table.locator('[fill^="rgb"]')).not_to_have_count(0)

    payoffs = agent.payoffs()
    met = (payoffs.games + payoffs.games.T).any(axis=0)
    names = [rating.player for rating, shown in zip(payoffs.players, met, strict=True) if shown]
    games = payoffs.games[met][:, met]
    row, column = np.argwhere(games)[0]
    for key in ["ArrowRight", *["ArrowDown"] * row, *["ArrowRight"] * column]:
        table.press(key)
    tip = f"{names[row]} against {names[column]}Payoff.+ ± .+Games{games[row, column]:,}$"
    expect(table.get_by_role("status")).to_have_text(re.compile(tip))
    table.press("Escape")
    expect(table.get_by_role("status")).to_be_empty()
    table.hover()
    expect(table.get_by_role("status")).to_contain_text(" against ")


def test_hostile_names_stay_text(server, client, cli, show, tmp_path):
    page = show()
    expect(page.get_by_role("heading", name="No agents yet")).to_be_visible()
    (table := tmp_path / "table.csv").write_text(
        "state,action,next_state,probability,reward\n"
        f"{HOSTILE},{HOSTILE},home,1,1\nhome,{HOSTILE},{HOSTILE},1,0\n"
    )
    cli("solve", table, "--name", "table", "--server", server.address)
    expect(card(page, "Episode")).to_contain_text(HOSTILE)
    expect(card(page, "Maps")).to_contain_text(HOSTILE)

    seen = spaces.Dict({HOSTILE: spaces.Box(0, 1, (3,))})
    client.create_agent("keys", "dqn", seen, spaces.Discrete(2))
    page.get_by_role("link", name="keys").click()
    expect(card(page, "Maps").get_by_label("Across")).to_contain_text(HOSTILE)
    page.goto(page.url.replace("keys", HOSTILE))
    expect(page.locator("#missing")).to_contain_text(HOSTILE)
    expect(page.locator("main img")).to_have_count(0)


def test_a_stored_agent_is_loaded_on_request_and_its_map_read_by_keyboard(cli, show):
    cli("solve", "Gridworld5x5-v0", "--discount", 0.9, "--name", "grid")
    page = show("grid")
    page.get_by_role("button", name="Load the agent").click()
    values = page.get_by_role("group", name="A map of the value")
    expect(values).to_contain_text("24.4")
    values.press("ArrowRight")
    values.press("ArrowRight")
    expect(values.get_by_role("status")).to_contain_text("row 0, column 1Value24.42")


def test_it_works_over_tls_with_a_token_as_the_password(start_server, cli, visit, tmp_path):
    cli("train", "q-learning", "Taxi-v4", "--steps", 5000)
    certificate, key = Authority(tmp_path, "ca").issue("server")
    (tokens := tmp_path / "tokens").write_text("observer 0123456789abcdef")
    server = start_server("--tls-cert", certificate, "--tls-key", key, "--tokens", tokens)
    login = {"username": "anyone", "password": "0123456789abcdef"}
    page = visit(
        f"https://{server.http_address}/", http_credentials=login, ignore_https_errors=True
    )
    expect(card(page, "Distance from the optimum").locator(".line")).to_have_count(1)


def test_it_works_behind_a_proxys_prefix(server, client, visit):
    class Proxy(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if not self.path.startswith("/tools/rl/"):
                return self.send_error(404)
            answer = http_status(server.http_address, self.path.removeprefix("/tools/rl"))
            self.send_response(answer.status)
            self.send_header("Content-Type", answer.headers["Content-Type"])
            self.end_headers()
            self.wfile.write(answer.text.encode())

    client.create_agent("taxi", "q-learning", "Taxi-v4").train(5000, eval_episodes=0)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        page = visit(f"http://127.0.0.1:{proxy.server_port}/tools/rl/")
        expect(card(page, "Return").locator(".line")).to_have_count(1)
        page.close()
        proxy.shutdown()
