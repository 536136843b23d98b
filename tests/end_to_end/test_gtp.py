"""`rlserve play --gtp`, as a Go program sees it."""

import random
import subprocess

import pytest
from sgfmill import boards, common


@pytest.fixture
def talk(binary, shared_client):
    """`talk(script, size=...)` gives the responses to its lines, and keeps stderr in `talk.log`."""

    def talk(script, **options):
        agent = shared_client.create_agent(
            None, "alphazero", "Go-v0", env_options={"size": 7} | options, blocks=1, channels=16
        )
        command = [binary, "play", agent.name, "--gtp", "--server", shared_client.address]
        result = subprocess.run(
            [*command, "--simulations", "60"],
            input=script.encode(),
            capture_output=True,
            check=True,
        )
        agent.delete()
        talk.log = result.stderr.decode()
        *responses, rest = result.stdout.decode().split("\n\n")
        assert rest == ""
        return [response.rstrip() for response in responses]

    return talk


def check(talk, exchanges, **options):
    responses = talk("\n".join(command for command, _ in exchanges), **options)
    assert list(zip((command for command, _ in exchanges), responses, strict=True)) == exchanges


def test_ids_comments_and_control_characters(talk):
    script = (
        "\n# a comment\n 7\tna\x01me # another\r\n8 nonsense\n9\nprotocol_version\nquit\nname\n"
    )
    assert talk(script) == ["=7 rlserve", "?8 unknown command", "?9 unknown command", "= 2", "="]


def test_the_required_commands_are_listed_and_known(talk):
    required = {"protocol_version", "name", "version", "known_command", "list_commands", "quit"}
    required |= {"boardsize", "clear_board", "komi", "play", "genmove"}
    listed, *known = talk("list_commands\nknown_command undo\nknown_command loadsgf")
    assert required <= set(listed[2:].split("\n"))
    assert known == ["= true", "= false"]


def test_mistakes_get_the_specified_errors_and_change_nothing(talk):
    check(
        talk,
        [
            ("undo", "? cannot undo"),
            ("play BLACK d4", "="),
            ("play w D4", "? illegal move"),
            ("play w H1", "? illegal move"),
            ("play w", "? syntax error"),
            ("play red A1", "? syntax error"),
            ("play w 44", "? syntax error"),
            ("genmove", "? syntax error"),
            ("komi nan", "? syntax error"),
            ("boardsize seven", "? syntax error"),
            ("boardsize 19", "? unacceptable size"),
            ("time_settings 300 30 1", "="),
            ("time_left b 20 0", "="),
            ("final_score", "= B+40"),
            ("boardsize 7", "="),
            ("final_score", "= W+9"),
        ],
    )


def test_another_komi_is_scored_with_a_warning(talk):
    check(talk, [("get_komi", "= 0.5"), ("komi 0.5", "="), ("final_score", "= W+0.5")], komi=0.5)
    assert talk.log == ""
    check(talk, [("komi 0", "="), ("final_score", "= 0"), ("get_komi", "= 0")])
    assert "goes on playing for 9" in talk.log


def test_play_goes_on_after_two_passes_and_undo_takes_back_any_move(talk):
    script = "play b A1\nplay b B1\nplay w pass\nplay b PASS\nplay w pass\nplay w G7\nshowboard\n"
    *played, board = talk(script)
    assert played == ["="] * 6
    assert board.splitlines()[1] == "7 . . . . . . O"
    assert board.splitlines()[7] == "1 X X . . . . ."
    assert talk(script + "undo\n" * 7)[-2:] == ["=", "? cannot undo"]


def test_the_agent_passes_to_win_and_only_genmove_plays(talk):
    check(
        talk,
        [
            ("play b D4", "="),
            ("play w pass", "="),
            ("genmove b", "= pass"),
            ("clear_board", "="),
        ],
    )
    suggested, undone, first, second, board = talk(
        "reg_genmove w\nundo\ngenmove w\ngenmove b\nshowboard"
    )
    assert (suggested[0], undone) == ("=", "? cannot undo")
    assert board.count("X") + board.count("O") == 2 - [first, second].count("= pass")


def test_a_position_that_is_set_up_is_not_taken_for_a_pass(talk):
    setup = "play b C3\nplay w B2\nplay b D4\n"
    assert talk(setup + "genmove b", size=5, komi=0)[-1] != "= pass"
    assert talk(setup + "play w pass\ngenmove b", size=5, komi=0)[-1] == "= pass"


def test_fixed_handicaps_are_the_specified_ones(talk):
    script = "".join(f"clear_board\nfixed_handicap {count}\n" for count in (1, 3, 5, 6, 9, 10))
    assert talk(script, size=19)[1::2] == [
        "? invalid number of stones",
        "= D4 Q16 D16",
        "= D4 Q16 D16 Q4 K10",
        "= D4 Q16 D16 Q4 D10 Q10",
        "= D4 Q16 D16 Q4 D10 Q10 K4 K16 K10",
        "? invalid number of stones",
    ]


def test_free_handicaps(talk):
    check(
        talk,
        [
            ("set_free_handicap A1", "? bad vertex list"),
            ("set_free_handicap A1 B2 A1", "? bad vertex list"),
            ("set_free_handicap A1 pass", "? bad vertex list"),
            ("set_free_handicap A1 B2", "="),
            ("undo", "? cannot undo"),
            ("place_free_handicap 2", "? board not empty"),
            ("play w B2", "? illegal move"),
        ],
    )
    stones, reply, score = talk("place_free_handicap 24\ngenmove w\nfinal_score", size=5)
    assert len(set(stones[2:].split())) == 24
    assert (reply == "= pass") == score.startswith("= B+")


def test_a_game_far_past_the_environments_limit_keeps_the_rules(talk):
    """Random stones of random colours, refereed by sgfmill and a set of past positions."""
    generator, board, seen, exchanges = random.Random(0), boards.Board(5), {()}, []
    for _ in range(1500):
        colour, point = generator.choice("bw"), generator.choice(board.board_points)
        after = board.copy()
        if board.get(*point) is None:
            after.play(*point, colour)
        stones = tuple(after.list_occupied_points())
        legal = after.get(*point) == colour and stones not in seen
        command = f"play {colour} {common.format_vertex(point)}"
        exchanges.append((command, "=" if legal else "? illegal move"))
        if legal:
            board = after
            seen.add(stones)
            lead = board.area_score() - 7.5
            exchanges.append(("final_score", f"= {'B' if lead > 0 else 'W'}+{abs(lead)}"))
    assert len(seen) > 200
    check(talk, exchanges, size=5)
    played = "\n".join(command for command, _ in exchanges)
    assert all(
        reply[0] == "=" for reply in talk(played + "\ngenmove b\ngenmove w" * 5, size=5)[-10:]
    )
