"""The rules of the games against OpenSpiel's, along seeded random games.

The caller takes either seat against the random opponent, and OpenSpiel follows both sides' moves.
At each of the caller's turns the legal moves must agree, and at the end the board and the result.

OpenSpiel's Go differs in one rule. It forbids only a simple ko, and a move that brings back any
other earlier position ends the game as a draw. Here such a move is illegal.
"""

import numpy as np
import pyspiel
import pytest

GO_LAST_MOVE = 7


def their_board(state, shape):
    """[height, width, 2]: the first player's pieces, and the second's."""
    height, width = shape[:2]
    marks = [mark for mark in str(state).split("\n\n")[-1] if mark in ".+xoXO"]
    # A board of Go ends with a line of letters, of which one may be an O.
    cells = np.char.lower(np.array(marks[: height * width])).reshape(height, width)
    return np.stack([cells == "x", cells == "o"], axis=-1)


class Mirror:
    """An OpenSpiel game that follows one environment, from what the caller sees."""

    def __init__(self, game, observation, seat):
        self.state = game.new_initial_state()
        self.name = game.get_type().short_name
        self.seat = seat
        self.others = np.zeros_like(observation[:, :, 1])
        self.repetitions = 0
        self.follow_opponent(observation)

    def follow_opponent(self, observation):
        others, before = observation[:, :, 1], self.others
        self.others = others
        if self.state.is_terminal() or self.state.current_player() == self.seat:
            return
        placed = observation[:, :, GO_LAST_MOVE] if self.name == "go" else others > before
        move = int(placed.argmax()) if placed.any() else placed.size
        if self.name == "connect_four":
            move %= placed.shape[1]
        self.state.apply_action_with_legality_check(move)

    def check_moves(self, ours):
        theirs = self.state.legal_actions()
        if ours == theirs:
            return
        assert self.name == "go" and set(ours) < set(theirs), self.state
        for move in set(theirs) - set(ours):
            child = self.state.child(move)
            assert child.is_terminal(), child
            assert child.returns() == [0, 0] or self.at_limit(child), child
            self.repetitions += 1

    def check_end(self, observation, reward):
        assert self.state.is_terminal(), self.state
        assert self.state.returns()[self.seat] == reward, self.state
        board = their_board(self.state, observation.shape)
        # OpenSpiel numbers the rows of Go from the bottom.
        board = board[::-1] if self.name == "go" else board
        assert (board[:, :, [self.seat, 1 - self.seat]] == observation[:, :, :2]).all(), self.state

    @staticmethod
    def at_limit(state):
        return len(state.history()) == state.get_game().max_game_length()


def go(size, komi, games):
    return "Go-v0", {"size": size, "komi": komi}, f"go(board_size={size},komi={komi:.1f})", games


@pytest.mark.parametrize(
    ("env_id", "options", "theirs", "games"),
    [
        ("TicTacToe-v0", {}, "tic_tac_toe", 10_000),
        ("ConnectFour-v0", {}, "connect_four", 10_000),
        go(9, 7.5, 10_000),
        go(5, 0, 2000),
        go(7, 9, 2000),
        go(13, 7.5, 100),
        go(19, 7.5, 100),
    ],
)
def test_random_games_agree(shared_client, env_id, options, theirs, games):
    game = pyspiel.load_game(theirs)
    envs = shared_client.make_vec(env_id, 100, **options)
    random = np.random.default_rng(0)
    repetitions, results = 0, set()
    for first_seed in range(0, games, envs.num_envs):
        observations, info = envs.reset(seed=first_seed)
        live = {
            row: Mirror(game, observations[row], int(seat)) for row, seat in enumerate(info["seat"])
        }
        while live:
            masks = info["action_mask"]
            actions = (masks * (1 + random.random(masks.shape))).argmax(axis=1)
            observations, rewards, terminated, _, info = envs.step(actions)
            for row, mirror in list(live.items()):
                mirror.check_moves(masks[row].nonzero()[0].tolist())
                mirror.state.apply_action(int(actions[row]))
                mirror.follow_opponent(observations[row])
                if terminated[row]:
                    mirror.check_end(observations[row], rewards[row])
                    repetitions += live.pop(row).repetitions
                    results.add(rewards[row])
    print(f"{theirs}: {repetitions} repeating moves that only OpenSpiel allows")
    assert results >= {-1, 1}
