"""Plays a 7x7 Go agent against GNU Go at level 10, over GTP. It needs Debian's gnugo, and sgfmill.

python bench/strength/gnugo_match.py go7 --state-dir agents --jobs 2

Each random two-move opening is played with both colours, at komi 9. A resignation loses. Otherwise
the game ends at two passes and sgfmill counts the area, with every stone alive. That would rob a
player who leaves dead stones on the board, so GNU Go is told to capture them, and the report also
gives the points by GNU Go's own count. A move that either side refuses ends the match, and is
nobody's win.
"""

import argparse
import contextlib
import dataclasses
import itertools
import random
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sgfmill import boards, common, sgf

import yardstick

SIZE, KOMI = 7, 9
GNUGO = "--mode gtp --level 10 --chinese-rules --capture-all-dead --positional-superko"


class Engine:
    """A program that speaks GTP."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._process = process

    def __call__(self, command: str) -> str:
        assert self._process.stdin and self._process.stdout
        print(command, file=self._process.stdin, flush=True)
        reply = "".join(itertools.takewhile(str.strip, self._process.stdout))
        if not reply.startswith("="):
            raise RuntimeError(f"{self._process.args!r} answered {command!r} with {reply!r}")
        return reply[1:].strip()


@contextlib.contextmanager
def engine(*command: object) -> Iterator[Engine]:
    words, pipe = list(map(str, command)), subprocess.PIPE
    with subprocess.Popen(words, stdin=pipe, stdout=pipe, text=True) as process:
        yield Engine(process)


@dataclasses.dataclass(frozen=True)
class Outcome:
    colour: str  # The agent's.
    moves: list[str]
    result: str  # As SGF writes it.
    gnugo_result: str
    # GNU Go passed while it took stones of the agent's for dead.
    dead_stones: bool = False

    def points(self, result: str | None = None) -> float:
        winner = (result or self.result)[0].lower()
        return float(winner == self.colour) if winner in "bw" else 0.5

    def to_sgf(self) -> bytes:
        record = sgf.Sgf_game(SIZE)
        black, white = ("rlserve", "GNU Go") if self.colour == "b" else ("GNU Go", "rlserve")
        for key, value in {"KM": KOMI, "RE": self.result, "PB": black, "PW": white}.items():
            record.get_root().set(key, value)
        for colour, vertex in zip(itertools.cycle("bw"), self.moves):
            record.extend_main_sequence().set_move(colour, common.move_from_vertex(vertex, SIZE))
        return bytes(record.serialise())


def play(ours: Engine, gnugo: Engine, colour: str, opening: tuple[str, ...]) -> Outcome:
    if (komi := float(ours("get_komi"))) != KOMI:
        raise RuntimeError(f"the agent has learned komi {komi:g}, not {KOMI}")
    for side in ours, gnugo:
        for command in f"boardsize {SIZE}", "clear_board", f"komi {KOMI}":
            side(command)
    board = boards.Board(SIZE)
    moves: list[str] = []
    while moves[-2:] != ["pass", "pass"]:
        mover = "bw"[len(moves) % 2]
        player, other = (ours, gnugo) if mover == colour else (gnugo, ours)
        if len(moves) < len(opening):
            vertex = opening[len(moves)]
            player(f"play {mover} {vertex}")
        elif (vertex := player(f"genmove {mover}").lower()) == "resign":
            result = f"{common.opponent_of(mover).upper()}+R"
            return Outcome(colour, moves, result, result)
        other(f"play {mover} {vertex}")
        if point := common.move_from_vertex(vertex, SIZE):
            board.play(*point, mover)
        moves.append(vertex)

    lead = board.area_score() - KOMI
    result = f"{'B' if lead > 0 else 'W'}+{abs(lead)}" if lead else "0"
    if (counted := ours("final_score")) != result:
        raise RuntimeError(f"rlserve counts {counted} and sgfmill {result} after {moves}")
    gnugo_result = gnugo("final_score")
    dead = (common.move_from_vertex(v, SIZE) for v in gnugo("final_status_list dead").split())
    return Outcome(colour, moves, result, gnugo_result, any(board.get(*p) == colour for p in dead))


def show_progress(outcomes: list[Outcome]) -> None:
    last = outcomes[-1]
    print(
        f"game {len(outcomes)}, as {common.colour_name(last.colour)}: {last.result} "
        f"(GNU Go says {last.gnugo_result}) in {len(last.moves)} moves; "
        f"points so far: {sum(game.points() for game in outcomes):g}",
        file=sys.stderr,
    )


def report(outcomes: list[Outcome]) -> None:
    games = len(outcomes)
    print(f"points: {yardstick.share(sum(game.points() for game in outcomes), games)}")
    for colour in "bw":
        points = [game.points() for game in outcomes if game.colour == colour]
        wins, draws, losses = map(points.count, (1, 0.5, 0))
        print(f"as {common.colour_name(colour)}: {wins} won, {draws} drawn, {losses} lost")
    both = [(game.points(), game.points(game.gnugo_result)) for game in outcomes]
    print(f"by GNU Go's count: {yardstick.share(sum(theirs for _, theirs in both), games)}")
    print(f"by whichever count suits GNU Go: {yardstick.share(sum(map(min, both)), games)}")
    print(f"games with the same outcome by both: {sum(a == b for a, b in both)}")
    print(f"games that GNU Go resigned: {sum(game.result.endswith('R') for game in outcomes)}")
    print(f"games in which it left dead stones: {sum(game.dead_stones for game in outcomes)}")


def parse_flags() -> argparse.Namespace:
    parser = yardstick.parser_for(__doc__)
    parser.add_argument("--games", type=int, default=200, help="an even number")
    parser.add_argument("--gnugo", default="/usr/games/gnugo", metavar="PROGRAM")
    parser.add_argument("--sgf", type=Path, metavar="FILE", help="keep the games there")
    flags = parser.parse_args()
    if flags.games < 2 or flags.games % 2:
        parser.error("--games must be an even number from 2 up")
    return flags


def main() -> None:
    flags = parse_flags()
    generator = random.Random(flags.seed)
    points = [common.format_vertex(point) for point in boards.Board(SIZE).board_points]
    openings = list(itertools.permutations(points, 2))
    generator.shuffle(openings)
    # GNU Go takes a seed of 0 to mean the clock.
    seeds = [generator.randrange(1, 2**31) for _ in range(flags.games)]

    with yardstick.connect(flags) as client, ThreadPoolExecutor(flags.jobs) as pool:
        ours = yardstick.RLSERVE, "play", flags.agent, "--gtp", "--server", client.address

        def game(number: int) -> Outcome:
            seed = "--seed", seeds[number]
            with (
                engine(*ours, "--simulations", flags.simulations, *seed) as agent,
                engine(flags.gnugo, *GNUGO.split(), *seed) as gnugo,
            ):
                return play(agent, gnugo, "bw"[number % 2], openings[number // 2 % len(openings)])

        outcomes: list[Outcome] = []
        try:
            for outcome in pool.map(game, range(flags.games)):
                outcomes.append(outcome)
                show_progress(outcomes)
        finally:  # A match that is cut short still shows the games that it had.
            if flags.sgf:
                flags.sgf.write_bytes(b"".join(outcome.to_sgf() for outcome in outcomes))
            if outcomes:
                report(outcomes)


if __name__ == "__main__":
    main()
