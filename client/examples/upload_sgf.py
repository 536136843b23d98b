"""Teaches a Go agent to imitate the games in SGF files. It needs `pip install sgfmill`.

rlserve create go alphazero --env Go-v0 --env-set size=9
python client/examples/upload_sgf.py go games/ more.sgf --server 127.0.0.1:50051
"""

import argparse
import collections
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sgfmill import sgf, sgf_grammar

import rlserve

Game = tuple[list[int], int]


class UnusableError(Exception):
    """Its message is the reason."""


def sgf_files(paths: list[Path]) -> Iterator[Path]:
    for path in paths:
        if path.is_dir():
            found = (file for file in path.rglob("*") if file.suffix.lower() == ".sgf")
            yield from sorted(file for file in found if file.is_file())
        else:
            yield path


def black_payoff(root: Any) -> int:
    result = root.get("RE").strip().upper() if root.has_property("RE") else ""
    if result in ("0", "DRAW", "JIGO"):
        return 0
    winner, plus, margin = result.partition("+")
    if winner not in ("B", "W") or not plus:
        raise UnusableError("no result")
    # Unlike a resignation, these say nothing about the position.
    if margin.startswith(("T", "F")):
        raise UnusableError("won on time or by forfeit")
    return 1 if winner == "B" else -1


def read_game(tree: Any, size: int) -> Game:
    """Follows the main line. Go-v0 numbers points row by row from the top left, and then a pass."""
    # Only names and comments depend on the encoding, and files are often wrong about it.
    record = sgf.Sgf_game.from_coarse_game_tree(tree, override_encoding="ISO-8859-1")
    root, pass_move = record.get_root(), size * size
    if root.has_property("GM") and root.get("GM") != 1:
        raise UnusableError("not Go")
    if record.get_size() != size:
        raise UnusableError("another board size")
    if root.has_property("HA") and root.get("HA") > 1:
        raise UnusableError("handicap or setup stones")
    moves: list[int] = []
    for node in record.main_sequence_iter():
        if node.has_setup_stones():
            raise UnusableError("handicap or setup stones")
        colour, point = node.get_move()
        if colour is None:
            continue
        if colour != "bw"[len(moves) % 2]:
            raise UnusableError("a move out of turn")
        moves.append(pass_move if point is None else (size - 1 - point[0]) * size + point[1])
        if moves[-2:] == [pass_move, pass_move]:
            break
    payoff = black_payoff(root)
    if not moves:
        raise UnusableError("no moves")
    return moves, payoff


def upload(agent: rlserve.Agent, paths: list[Path]) -> tuple[int, collections.Counter[str]]:
    """Returns how many games the agent took, and how many were skipped for each reason."""
    assert agent.observation_space.shape
    size = agent.observation_space.shape[0]
    skipped: collections.Counter[str] = collections.Counter()
    sources: list[str] = []

    def skip(source: object, reason: str, detail: object = "") -> None:
        skipped[reason] += 1
        print(f"{source}: {reason}" + (f" ({detail})" if str(detail) else ""), file=sys.stderr)

    def games() -> Iterator[Game]:
        for file in sgf_files(paths):
            try:
                trees = sgf_grammar.parse_sgf_collection(file.read_bytes())
            except (OSError, ValueError) as error:
                skip(file, "unreadable file", error)
                continue
            for number, tree in enumerate(trees, 1):
                source = f"{file}, game {number}"
                try:
                    game = read_game(tree, size)
                except UnusableError as reason:
                    skip(source, str(reason))
                except ValueError as error:
                    skip(source, "malformed", error)
                else:
                    sources.append(source)
                    yield game

    # The server knows the rules, so it is the judge of what is legal.
    taken = agent.upload_games(
        games(), on_refusal=lambda index, error: skip(sources[index], "illegal move", error.message)
    )
    return taken, skipped


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("agent", help="an alphazero agent of Go-v0")
    parser.add_argument("paths", type=Path, nargs="+", help="SGF files, or folders that hold them")
    place = parser.add_mutually_exclusive_group()
    place.add_argument("--server", help="by default $RLSERVE_SERVER, or 127.0.0.1:50051")
    place.add_argument("--state-dir", help="start a private server on this directory instead")
    flags = parser.parse_args()
    if missing := [path for path in flags.paths if not path.exists()]:
        parser.error(f"{missing[0]} does not exist")

    with (
        rlserve.local(flags.state_dir) if flags.state_dir else rlserve.connect(flags.server)
    ) as client:
        agent = client.agent(flags.agent)
        if agent.info().env_id != "Go-v0":
            sys.exit(f"{agent.name} is not an agent of Go-v0")
        taken, skipped = upload(agent, flags.paths)
        agent.save()
    print(f"Uploaded: {taken}")
    for reason, count in skipped.most_common():
        print(f"Skipped, {reason}: {count}")
    if not taken:
        sys.exit("No game could be used.")


if __name__ == "__main__":
    try:
        main()
    except rlserve.Error as failure:
        sys.exit(str(failure))
