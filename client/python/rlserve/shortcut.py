"""A stream that stands in for a unary call, while that is made often."""

import time
from collections.abc import Callable
from typing import Any

from google.protobuf.message import Message
from grpc import StatusCode

from rlserve.errors import Error
from rlserve.stream import Response, Stream

# A stream holds threads, so a program that calls only now and then is spared it.
_CALLS_BEFORE_OPENING = 32
# The server keeps learning out of a stream's way for twice this long after each request.
_LONGEST_PAUSE_SECONDS = 0.5
_MAX_REQUEST_BYTES = 64 << 10  # The server's, on a stream.


class Shortcut:
    """For one method, whose requests may be repeated. Thread-safe: one thread has it at a time."""

    def __init__(self) -> None:
        self._calls = 0
        self._last_call = 0.0
        # Whoever takes this item has the turn. Unlike a lock, it cannot make a caller wait.
        self._turn: list[Stream[Any] | None] = [None]

    def exchange(
        self,
        request: Message,
        response_type: type[Response],
        begin: Callable[[Message, type[Response]], Stream[Response]],
    ) -> Response | None:
        """None if the caller is to make the unary call, which also tells what else is wrong."""
        if request.ByteSize() > _MAX_REQUEST_BYTES:
            return None
        try:
            stream = self._turn.pop()
        except IndexError:
            return None
        try:
            before, self._last_call = self._last_call, time.monotonic()
            if self._last_call - before > _LONGEST_PAUSE_SECONDS:
                stream, self._calls = None, 0  # It ends once it is dropped.
            if stream is None:
                self._calls = (self._calls + 1) % _CALLS_BEFORE_OPENING
                if self._calls:
                    return None
                stream = begin(request, response_type)
            return stream.exchange(request)
        except Error as error:
            if error.code == StatusCode.DEADLINE_EXCEEDED:
                raise
            return None
        finally:
            self._turn.append(stream if stream and stream.usable else None)
