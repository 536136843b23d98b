"""Logged transitions, as the requests of an `Upload` call."""

import dataclasses
import os
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from rlserve.connection import Connection
from rlserve.errors import Error, invalid_argument
from rlserve.table import Table
from rlserve.tensors import Array
from rlserve.v1 import agent_service_pb2 as pb

_PIECE_BYTES = 1 << 20


@dataclasses.dataclass(frozen=True)
class Upload:
    """What one call of `Agent.upload` did."""

    rows: int
    episodes: int  # The rows that were terminated or truncated.
    repeated: bool  # The agent had an upload of this id already.
    exceeds_replay: bool  # Training will pass the rows through replay, which cannot hold them all.


def send_file(
    connection: Connection, first: pb.UploadRequest, path: str | os.PathLike[str]
) -> Upload:
    try:
        with open(path, "rb") as file:
            return _send(connection, first, _pieces_of_file(file))
    except OSError as error:
        raise invalid_argument(f"cannot read {os.fspath(path)}: {error.strerror}") from None
    except Error as error:
        raise Error(error.code, f"{os.fspath(path)}: {error.message}") from None


def send_table(
    connection: Connection, first: pb.UploadRequest, table: Table, episodes: object
) -> Upload:
    numbers = None if episodes is None else _number_episodes(episodes)
    for name, array in [*table.columns, ("episodes", numbers)]:
        if array is not None and len(array) != table.rows:
            raise invalid_argument(f"{name} has {len(array)} rows, but rewards has {table.rows}")
    size = sum(array.nbytes for _, array in table.columns)
    stride = 1 + _PIECE_BYTES * table.rows // max(size, 1)

    def pieces() -> Iterator[pb.UploadRequest]:
        for begin in range(0, table.rows, stride):
            request, rows = pb.UploadRequest(), slice(begin, begin + stride)
            table.write(rows, request.rows)
            if numbers is not None:
                request.rows.lanes.extend(numbers[rows].tolist())
            yield request

    return _send(connection, first, pieces())


def _number_episodes(episodes: object) -> Array:
    """Episodes may have names, or numbers of any type."""
    try:
        labels = np.asarray(episodes)
        if labels.ndim == 1:
            return np.unique(labels, return_inverse=True)[1]
    except (TypeError, ValueError):
        pass
    raise invalid_argument("episodes must have a number or a name for each row")


def _pieces_of_file(file: BinaryIO) -> Iterator[pb.UploadRequest]:
    while piece := file.read(_PIECE_BYTES):
        yield pb.UploadRequest(csv=piece)


def _send(
    connection: Connection, first: pb.UploadRequest, pieces: Iterator[pb.UploadRequest]
) -> Upload:
    failures: list[Exception] = []

    def requests() -> Iterator[pb.UploadRequest]:
        yield first
        try:
            yield from pieces
        except Exception as failure:  # gRPC would hide it. Without a commit, nothing is kept.
            failures.append(failure)
        else:
            yield pb.UploadRequest(commit=True)

    try:
        (response,) = connection.upload(requests(), pb.UploadResponse)
    except Error as error:
        raise (failures[0] if failures else error) from None
    return Upload(response.rows, response.episodes, response.repeated, response.exceeds_replay)
