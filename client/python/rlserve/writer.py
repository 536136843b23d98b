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
        # The last request, without its number, if it failed. The server may have some or all of it.
        self._failed: bytes | None = None
        # The server would take an update that was overtaken for a repeat.
        self._lock = threading.Lock()

    def send(self, request: pb.UpdateRequest) -> pb.UpdateResponse:
        """A request that names its own writer is numbered by its caller, if at all."""
        if request.writer_id:
            return self._connection.call(request, pb.UpdateResponse)
        with self._numbering(request) as (request.writer_id, request.sequence):
            return self._connection.call(request, pb.UpdateResponse)

    def send_games(self, request: UploadGamesRequest) -> UploadGamesResponse:
        """Like `send`."""
        if request.writer:
            return self._connection.call(request, UploadGamesResponse)
        with self._numbering(request) as (request.writer, request.sequence):
            return self._connection.call(request, UploadGamesResponse)

    @contextlib.contextmanager
    def _numbering(
        self, request: pb.UpdateRequest | UploadGamesRequest
    ) -> Iterator[tuple[str, int]]:
        """A request that repeats one that has just failed gets the same number."""
        refuse_fork()
        with self._lock:
            failed, self._failed = self._failed, None
            if failed is None or failed != request.SerializeToString():
                self._sequence += 1
            try:
                yield self._id, self._sequence
            except BaseException:
                if isinstance(request, pb.UpdateRequest):
                    request.writer_id = ""
                else:
                    request.writer = ""
                request.ClearField("sequence")
                self._failed = request.SerializeToString()
                raise
