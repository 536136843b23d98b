"""Recorded games, as the requests of `UploadGames` calls."""

import itertools
import re
import reprlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import grpc
import numpy as np

from rlserve import arguments
from rlserve.errors import Error, invalid_argument
from rlserve.v1 import self_play_service_pb2 as pb
from rlserve.writer import Writer

# The server learns from a batch before it replies, so a small one keeps each call short.
_BATCH_GAMES = 128
# How an error of the server's names a game of the request.
_GAME = re.compile(r"games\[(\d+)\]")

Refuse = Callable[[int, Error], None]


def send_games(
    writer: Writer,
    agent: str,
    upload_id: str,
    games: Iterable[Sequence[Any]],
    on_refusal: Refuse | None,
) -> int:
    """Returns how many of the games the agent took."""
    if isinstance(games, str | bytes) or not isinstance(games, Iterable):
        raise invalid_argument(f"games is {reprlib.repr(games)}, not a list of (moves, result)")
    numbered, taken = enumerate(games), 0

    def give_up(index: int, error: Error) -> None:
        raise Error(error.code, f"{error.message} (the first {taken} games were taken)") from None

    refuse = on_refusal or give_up
    while batch := dict(itertools.islice(numbered, _BATCH_GAMES)):
        records = {}
        for index, game in batch.items():
            try:
                records[index] = _to_proto(game, f"games[{index}]")
            except Error as error:
                refuse(index, error)
        # A batch is known by where it ends, which is the same when an upload is repeated.
        sequence = max(batch) + 1 if upload_id else 0
        while records:
            request = pb.UploadGamesRequest(
                agent=agent, games=records.values(), writer=upload_id, sequence=sequence
            )
            try:
                writer.send_games(request)
                break
            except Error as error:
                index, reason = _blame(error, list(records))
            del records[index]
            refuse(index, reason)
        taken += len(records)
    return taken


def _to_proto(game: Any, field: str) -> pb.GameRecord:
    if not isinstance(game, Sequence) or len(game) not in (2, 3) or np.isscalar(game[0]):
        raise invalid_argument(
            f"{field} is {reprlib.repr(game)}, not (moves, result) or (moves, result, opening)"
        )
    return pb.GameRecord(
        moves=arguments.integers(game[0], f"{field}.moves", np.uint32),
        result=arguments.integer(game[1], f"{field}.result", -arguments.INT32_MAX),
        opening=arguments.integer(game[2], f"{field}.opening") if len(game) == 3 else 0,
    )


def _blame(error: Error, indices: list[int]) -> tuple[int, Error]:
    """The game at fault and its error, as the caller numbers them. Any other error is raised."""
    named = _GAME.search(error.message)
    if error.code != grpc.StatusCode.INVALID_ARGUMENT or not named:
        raise error
    index = indices[int(named[1])]
    return index, Error(error.code, _GAME.sub(f"games[{index}]", error.message))
