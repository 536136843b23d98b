"""A stream that stands in for a unary call, once that has been made often."""

from collections.abc import Callable
from typing import Any

from google.protobuf.message import Message
from grpc import StatusCode

from rlserve.errors import Error
from rlserve.stream import Response, Stream

# A stream holds threads, so a program that calls only now and then is spared it.
_CALLS_BEFORE_OPENING = 32
_MAX_REQUEST_BYTES = 64 << 10  # The server's, on a stream.


class Shortcut:
    """For one method, whose requests may be repeated. Thread-safe: one thread has it at a time."""

    def __init__(self) -> None:
        self._calls = 0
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
