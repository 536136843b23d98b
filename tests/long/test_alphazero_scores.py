"""alphazero with its defaults, against minimax in every position of tic-tac-toe."""

import functools

import pytest

LINES = [{0, 1, 2}, {3, 4, 5}, {6, 7, 8}, {0, 3, 6}, {1, 4, 7}, {2, 5, 8}, {0, 4, 8}, {2, 4, 6}]


@functools.cache
def outcomes(own, other):
    """What each move is worth to the mover; empty if the game is over."""
    if any(line <= other for line in LINES):
        return {}
    return {move: -value(other, own | {move}) for move in set(range(9)) - own - other}


def value(own, other):
    lost = any(line <= other for line in LINES)
    return max(outcomes(own, other).values(), default=-1 if lost else 0)


@functools.cache
def positions():
    """Moves that reach each unfinished position, and the moves that keep its value."""
    found = {}

    def visit(own, other, moves):
        if (own, other) in found or not (worth := outcomes(own, other)):
            return
        found[own, other] = moves, {move for move in worth if worth[move] == value(own, other)}
        for move in worth:
            visit(other, own | {move}, [*moves, move])

    visit(frozenset(), frozenset(), [])
    return list(found.values())


@pytest.mark.parametrize("seed", range(10))
def test_tic_tac_toe(client, seed):
    agent = client.create_agent(None, "alphazero", "TicTacToe-v0", seed=seed)
    agent.train()

    def right(simulations):
        return sum(agent.search(moves, simulations).action in good for moves, good in positions())

    assert len(positions()) == 4520
    assert right(50) == 4520
    assert right(0) >= 0.97 * 4520
