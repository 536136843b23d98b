"""Tables that several clients share."""

import collections
import concurrent.futures
import signal

import numpy as np
import pytest

from harness import eventually, fails_with, python_process, succeeds

SIGNS, KUHN = "RockPaperScissors-v0", "KuhnPoker-v0"


def play(seat, games):
    """The payoffs of the highest legal move."""
    payoffs = []
    while len(payoffs) < games:
        if (turn := seat.wait()).over:
            payoffs.append(turn.payoff)
        else:
            seat.move(turn.mask.nonzero()[0][-1])
    return payoffs


def shown(turn):
    return turn.observation.tobytes(), turn.mask.tobytes(), turn.text


def test_two_clients_and_an_agent_play_game_after_game(server, client):
    client.create_agent("house", "ppo", env=KUHN, env_options={"players": 3})
    with (
        server.connect() as other,
        client.open_table(KUHN, 2, agents={0: "house"}, players=3) as host,
        other.join_table(host.table) as guest,
        concurrent.futures.ThreadPoolExecutor() as pool,
    ):
        assert (host.number, guest.number, guest.seats) == (2, 1, 3)
        payoffs = list(pool.map(play, [host, guest], [100, 100]))
    # Both always bet, so what is left for the agent is to fold, to lose or to win.
    assert set(-np.sum(payoffs, axis=0)) == {-1, -2, 4}


def test_a_board_game_takes_a_search(shared_client):
    with shared_client.open_table("TicTacToe-v0", agents={1: None}, simulations=2000) as seat:
        assert play(seat, 2) == [-1, -1]


def test_a_choice_is_hidden_until_both_have_chosen(shared_client):
    with shared_client.open_table(SIGNS) as first, shared_client.join_table(first.table) as second:
        before = set()
        for sign, payoff in ("rock", 1), ("paper", 0), ("scissors", -1):
            first.wait()
            first.move(sign)
            before.add(shown(second.wait()))
            second.move("paper")
            result = second.wait()
            assert (result.payoff, first.wait().payoff) == (payoff, -payoff)
            assert result.text.split() == ["Seat", "0", sign, "You", "paper"]
    assert len(before) == 1


def test_a_seat_is_sent_the_same_whatever_the_other_holds(shared_client):
    sent, held = collections.defaultdict(set), collections.defaultdict(set)
    with shared_client.open_table(KUHN) as first, shared_client.join_table(first.table) as second:
        for _ in range(150):
            other_card = first.wait().observation[2:5].argmax()
            first.move("bet")
            turn = second.wait()
            second.move("bet")
            first.wait()
            card = turn.observation[2:5].argmax()
            sent[card].add((shown(turn), shown(second.wait())))
            held[card].add(other_card)
    assert [(len(sent[card]), len(held[card])) for card in range(3)] == [(1, 2)] * 3


def test_a_refused_move_changes_nothing(shared_client):
    with shared_client.open_table("LeducPoker-v0", agents={1: None}) as seat:
        with fails_with("FAILED_PRECONDITION", "wait for your turn"):
            seat.move("call")
        turn = seat.wait()
        for move in "fold", 3, 65537, "check":
            with fails_with("INVALID_ARGUMENT", "move is"):
                seat.move(move)
        assert shown(seat.wait()) == shown(turn)
        seat.move("call")
        with fails_with("FAILED_PRECONDITION", "wait for your turn"):
            seat.move("call")


def test_a_seat_is_taken_once(shared_client):
    with shared_client.open_table(KUHN, agents={1: None}, players=3) as host:
        for seat in 0, 1:
            with fails_with("ALREADY_EXISTS", f"seat {seat} is taken"):
                shared_client.join_table(host.table, seat)
        with fails_with("INVALID_ARGUMENT", "seats 0 to 2"):
            shared_client.join_table(host.table, 3)
        with shared_client.join_table(host.table):
            with fails_with("ALREADY_EXISTS", "every seat"):
                shared_client.join_table(host.table)
            assert not host.wait().over
        with fails_with("NOT_FOUND", "may have ended"):
            shared_client.join_table(host.table)


@pytest.mark.parametrize(
    ("game", "keywords", "complaint"),
    [
        ("CartPole-v1", {}, "not a game"),
        (KUHN, {"seed": 1}, "unknown key 'seed'"),
        (KUHN, {"opponent": "random"}, "own options"),
        (KUHN, {"seat": 2}, "seats 0 to 1"),
        (KUHN, {"agents": {2: None}}, "seats 0 to 1"),
        (KUHN, {"agents": {0: None, 1: None}}, "leaves the caller none"),
        (KUHN, {"agents": {0: None}, "seat": 0}, "the caller's"),
        (KUHN, {"agents": ["rival"]}, "must be a dict"),
        (KUHN, {"agents": {0: None}, "simulations": 5}, "cannot play"),
        (KUHN, {"patience": 4000}, "patience"),
    ],
)
def test_a_table_that_cannot_be_is_refused(shared_client, game, keywords, complaint):
    with fails_with("INVALID_ARGUMENT", complaint):
        shared_client.open_table(game, **keywords)


def test_a_finished_game_is_paid_though_the_loser_leaves(shared_client):
    with shared_client.open_table(SIGNS) as first:
        with shared_client.join_table(first.table) as second:
            for seat, sign in (first, "paper"), (second, "rock"):
                seat.wait()
                seat.move(sign)
        assert first.wait().payoff == 1
        with fails_with("ABORTED", "seat 1 has left"):
            first.wait()


def test_a_client_that_stalls_ends_the_table(shared_client):
    with (
        shared_client.open_table(SIGNS, patience=0.1) as lonely,
        fails_with("ABORTED", "seat 1 was not taken within 0.1 s"),
    ):
        lonely.wait()
    with (
        shared_client.open_table(SIGNS, patience=0.1) as slow,
        shared_client.join_table(slow.table) as waiting,
    ):
        slow.wait()
        for call in waiting.wait, lambda: slow.move("rock"):
            with fails_with("ABORTED", "seat 0 did not move within 0.1 s"):
                call()


def test_a_client_that_vanishes_ends_the_table_and_frees_its_seat(start_server):
    server = start_server("--limit", "seats=2")
    source = """
        import sys, rlserve
        seat = rlserve.connect(sys.argv[1]).join_table(sys.argv[2])
        print("seated")
        seat.wait()
    """
    with server.connect() as client, client.open_table(SIGNS) as host:
        with python_process(source, server.address, host.table) as guest:
            assert guest.stdout.readline() == "seated\n"
            with fails_with("RESOURCE_EXHAUSTED", "seats"):
                client.open_table(SIGNS)
        eventually(lambda: succeeds(lambda: client.open_table(SIGNS).close()))
        with fails_with("ABORTED", "seat 1 has left"):
            host.wait()


def test_tables_do_not_hold_up_the_exit(server, hasty_client):
    waiting, _idle = (hasty_client.open_table(SIGNS) for _ in range(2))
    with concurrent.futures.ThreadPoolExecutor() as pool:
        turn = pool.submit(waiting.wait)
        assert server.stop(signal.SIGTERM) == 0
        with fails_with("UNAVAILABLE"):
            turn.result()
