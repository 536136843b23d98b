"""Uploads that count once."""

import contextlib
import threading
import uuid
from collections.abc import Iterator

from rlserve.connection import Connection
from rlserve.fork import refuse_fork
from rlserve.v1 import agent_service_pb2 as pb
from rlserve.v1.self_play_service_pb2 import UploadGamesRequest, UploadGamesResponse


class Writer:
    """Numbers one client's updates to one agent, so that sending one again is harmless."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._id = uuid.uuid4().hex
        self._sequence = 0
        # The server would take an update that was overtaken for a repeat.
        self._lock = threading.Lock()

    def send(self, request: pb.UpdateRequest) -> pb.UpdateResponse:
        """A request that names its own writer is numbered by its caller, if at all."""
        if request.writer_id:
            return self._connection.call(request, pb.UpdateResponse)
        with self._numbering() as (request.writer_id, request.sequence):
            return self._connection.call(request, pb.UpdateResponse)

    def send_games(self, request: UploadGamesRequest) -> UploadGamesResponse:
        """Like `send`."""
        if request.writer:
            return self._connection.call(request, UploadGamesResponse)
        with self._numbering() as (request.writer, request.sequence):
            return self._connection.call(request, UploadGamesResponse)

    @contextlib.contextmanager
    def _numbering(self) -> Iterator[tuple[str, int]]:
        refuse_fork()
        with self._lock:
            self._sequence += 1
            yield self._id, self._sequence
