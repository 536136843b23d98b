"""Uploads that count once."""

import threading
import uuid

import grpc

from rlserve.connection import Connection, refuse_fork
from rlserve.errors import Error
from rlserve.v1 import agent_service_pb2 as pb

_RECONNECT_SECONDS = 3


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
            return self._call(request)
        refuse_fork()
        with self._lock:
            self._sequence += 1
            request.writer_id, request.sequence = self._id, self._sequence
            return self._call(request)

    def _call(self, request: pb.UpdateRequest) -> pb.UpdateResponse:
        try:
            return self._connection.call(request, pb.UpdateResponse)
        except Error as error:
            if error.code != grpc.StatusCode.UNAVAILABLE or not request.sequence:
                raise
        self._connection.check_health(_RECONNECT_SECONDS, wait=True)
        return self._connection.call(request, pb.UpdateResponse)
