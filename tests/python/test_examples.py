"""The Python programs in client/examples."""

import runpy
import subprocess
import sys

from sgfmill import sgf_grammar

from harness import ROOT


def figures(example):
    output = subprocess.check_output(
        [sys.executable, ROOT / "client/examples" / example], text=True
    )
    return {name: float(value) for name, value in (row.split(": ") for row in output.splitlines())}


def test_the_depot_learns_to_beat_a_rule_of_thumb(binary):
    profits = figures("own_simulator.py")
    assert profits["Learned"] > 1.1 * profits["Always fill up"] > 0


def test_an_agent_of_the_users_own_solves_cartpole(binary):
    assert figures("own_agent.py")["Learned"] >= 475


def test_sgf_games_are_uploaded_or_skipped_with_a_reason(server, client, tmp_path):
    agent = client.create_agent("go", "alphazero", "Go-v0", env_options={"size": 5}, blocks=1)
    games = tmp_path / "games"
    (games / "club").mkdir(parents=True)
    (games / "club/collection.SGF").write_text("""
        (;SZ[5]RE[B+R];B[cc];W[bb](;B[cb])(;B[dd];W[ee]))
        (;SZ[5]RE[0];B[ba];W[tt];B[];W[])
        (;SZ[5]RE[W+3.5]CA[nonsense];B[ab];C[no move];W[cc])
        (;SZ[5]RE[B+1]HA[2]AB[bb][dd];W[cc])
        (;SZ[5]RE[B+1];B[cc];AW[bb])
        (;RE[B+1];B[cc])
        (;SZ[5];B[cc])
        (;SZ[5]RE[Void];B[cc])
        (;SZ[5]RE[W+T];B[cc])
        (;SZ[5]RE[B+1];B[cc];B[dd])
        (;SZ[5]RE[B+1];B[ba];W[ee];B[ab];W[aa])
        (;SZ[5]RE[B+1];B[zz])
    """)
    (games / "notes.txt").write_text("(;SZ[5]RE[B+R];B[cc])")
    (tmp_path / "torn.sgf").write_text("(;SZ[5]RE[B+R];B[c")
    example = [sys.executable, ROOT / "client/examples/upload_sgf.py", "go"]
    command = [*example, games, tmp_path / "torn.sgf", "--server", server.address]
    result = subprocess.run(command, capture_output=True, text=True, check=True)

    assert dict(row.split(": ") for row in result.stdout.splitlines()) == {
        "Uploaded": "3",
        "Skipped, handicap or setup stones": "2",
        "Skipped, another board size": "1",
        "Skipped, no result": "2",
        "Skipped, won on time or by forfeit": "1",
        "Skipped, a move out of turn": "1",
        "Skipped, illegal move": "1",
        "Skipped, malformed": "1",
        "Skipped, unreadable file": "1",
    }
    assert "collection.SGF, game 11: illegal move" in result.stderr
    assert (agent.info().episodes, agent.info().transitions) == (3, 8)


def test_sgf_points_are_numbered_from_the_top_left():
    read_game = runpy.run_path(str(ROOT / "client/examples/upload_sgf.py"))["read_game"]
    tree = sgf_grammar.parse_sgf_game(b"(;SZ[5]RE[W+Resign];B[ba];W[ae];B[])")
    assert read_game(tree, 5) == ([1, 20, 25], -1)
