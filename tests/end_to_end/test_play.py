"""`rlserve play` in the terminal."""

import json
import os
import pty
import re
import signal
import subprocess

import pytest

# Whatever the agent does, these finish a game of tic-tac-toe.
EVERY_CELL = "".join(f"{cell}\n" for cell in range(9))


@pytest.fixture
def noughts(cli):
    cli("create", "noughts", "alphazero", "--env", "TicTacToe-v0", "--set", "blocks=1", "--seed", 0)


def test_a_search_beats_a_careless_player(cli, noughts):
    output = cli("play", "noughts", "--seat", "second", "--seed", 0, input=EVERY_CELL).stdout
    assert "a forced win for noughts" in output
    assert output.endswith("noughts wins.\n")
    assert cli.json("show", "noughts")["transitions"] == 0


def test_mistakes_hints_and_undo_leave_the_game_as_it_was(cli, noughts):
    typed = "undo\n\nnine\n 4 \r\n4\nHINT\nmoves\nUndo\n0\nquit\n8\n"
    result = cli("play", "noughts", "--json", input=typed)
    game = json.loads(result.stdout)
    assert (game["moves"], game["payoff"]) == ([0, 4], None)
    for said in "no move to take back", "'nine' is not a move", "4 is illegal", "would play":
        assert said in result.stderr


def test_moves_have_their_names_in_any_case_and_the_input_may_end(cli):
    cli("create", "go", "alphazero", "--env", "Go-v0", "--env-set", "size=5", "--set", "blocks=1")
    result = cli("play", "go", "--simulations", 0, "--json", input="b5")
    assert json.loads(result.stdout)["moves"][0] == 1
    assert "A B C D E" in result.stderr
    assert cli("play", "go", input="").stdout.endswith("unfinished.\n")


def test_an_agent_without_search_plays_through_a_server(cli, server, client):
    client.create_agent("deep", "dqn", "TicTacToe-v0")
    command = [cli.binary, "play", "deep", "--server", server.address, "--json"]
    game = json.loads(subprocess.check_output(command, input=EVERY_CELL, text=True))
    assert game["payoff"] in (-1, 0, 1)
    assert len(set(game["moves"])) == len(game["moves"]) >= 5
    refused = subprocess.run([*command, "--simulations", "5"], capture_output=True, text=True)
    assert refused.returncode == 1
    assert "--simulations" in refused.stderr


def test_ctrl_c_at_a_terminal_ends_it_and_frees_the_agent(cli, noughts):
    ours, theirs = pty.openpty()
    with subprocess.Popen(cli.command("play", "noughts"), stdin=theirs, stdout=theirs) as process:
        os.close(theirs)
        shown = b""
        while b"Your move" not in shown:
            shown += os.read(ours, 4096)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
    os.close(ours)
    cli("show", "noughts")


def test_what_cannot_be_played_is_refused(cli, noughts):
    cli("create", "taxi", "q-learning", "--env", "Taxi-v4")
    for arguments, status, message in [
        (["taxi"], 1, "made for Taxi-v4, and not for a game"),
        (["nobody"], 1, "nobody"),
        (["noughts", "--gtp"], 1, "GTP is for Go-v0"),
        (["noughts", "--seat", "fourth"], 2, "first, second or third"),
        (["noughts", "--seat", "first", "--gtp"], 2, "controller"),
    ]:
        result = cli("play", *arguments, input="", check=False)
        assert (result.returncode, result.stdout) == (status, "")
        assert message in result.stderr


def test_poker_shows_only_your_own_card(cli):
    options = "--env-set", "players=3", "--env-set", "seat=first"
    cli("create", "house", "ppo", "--env", "KuhnPoker-v0", *options)
    typed = "undo\nraise\n" + "BET\n" * 3
    result = cli("play", "house", "--seat", "third", "--games", 3, "--json", input=typed)
    payoffs = re.findall(r"pays you (-?\d)", result.stderr)
    expected = {"agent": "house", "moves": [1, 1, 1], "payoff": sum(map(int, payoffs))}
    assert json.loads(result.stdout) == expected
    assert re.findall(r"^Seat \d +(\S+)", result.stderr, re.MULTILINE) == ["?"] * 12
    assert len(re.findall(r"^You +[JQKA] ", result.stderr, re.MULTILINE)) == 6
    assert "has no undo" in result.stderr and "'raise' is not a move" in result.stderr
    assert "the server deals" in cli("play", "house", "--seed", 1, check=False).stderr
