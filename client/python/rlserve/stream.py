"""Two-way calls."""

import contextlib
import queue
import threading
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

import grpc
from google.protobuf.message import Message

from rlserve.errors import Error, failed_precondition, timed_out
from rlserve.fork import is_forked, refuse_fork

Response = TypeVar("Response", bound=Message)


class Stream(Generic[Response]):
    """A call that answers each request with one response. For one thread at a time."""

    def __init__(
        self,
        begin: Callable[[Iterator[bytes], Callable[[bytes], bytes]], Any],
        serialize: Callable[[Message], bytes],
        response_type: type[Response],
        explain: Callable[[grpc.Call | None], Error],
        timeout: float,
    ) -> None:
        """`begin(requests, deserializer)` starts the call, and `explain` words its end."""
        self._requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._responses: queue.SimpleQueue[bytes | grpc.Call | None] = queue.SimpleQueue()
        self._serialize, self._explain, self._timeout = serialize, explain, timeout
        self._calls: list[Any] = []
        self._parse = response_type.FromString
        # False once a request has gone unanswered, after which responses would be out of step.
        self.usable = True
        arguments = begin, self._calls, self._requests, self._responses
        threading.Thread(target=_start_relay, args=arguments, daemon=True).start()

    def exchange(self, request: Message) -> Response:
        refuse_fork()
        if not self.usable:
            raise failed_precondition("the stream is closed, or a call on it was interrupted")
        data = self._serialize(request)
        self.usable = False
        self._requests.put(data)
        response = self._await()
        if not isinstance(response, bytes):
            raise self._explain(response)
        self.usable = True
        return self._parse(response)

    def close(self) -> None:
        """Returns when the server has ended the call, unless a request is unanswered."""
        usable, self.usable = self.usable, False
        if not is_forked():
            self._requests.put(None)
            if usable:
                with contextlib.suppress(Error):
                    self._await()

    def _await(self) -> bytes | grpc.Call | None:
        try:
            return self._responses.get(timeout=self._timeout)
        except queue.Empty:
            for call in self._calls:  # Not on this thread, where a Ctrl-C could land inside gRPC.
                threading.Thread(target=call.cancel, daemon=True).start()
            raise timed_out(self._timeout) from None

    def __del__(self) -> None:
        # The constructor may have been interrupted.
        if hasattr(self, "_requests"):
            self._requests.put(None)


def _start_relay(
    begin: Callable[[Iterator[bytes], Callable[[bytes], bytes]], Any],
    calls: list[Any],
    requests: queue.SimpleQueue[bytes | None],
    responses: queue.SimpleQueue[bytes | grpc.Call | None],
) -> None:
    """Sends `requests` up to a None. `responses` gets each answer, and then the ended call.

    The threads that grpcio starts anyway do the work: the one that sends also asks for the
    response, and the one that receives hands it straight to the caller.
    """
    started: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def send() -> Iterator[bytes]:
        call = started.get()
        with contextlib.suppress(grpc.RpcError):
            for request in iter(requests.get, None):
                yield request
                next(call, None)

    def receive(response: bytes) -> bytes:
        responses.put(response)
        return response

    try:
        call = begin(send(), receive)
    except ValueError:  # The channel has been closed.
        responses.put(None)
    else:
        calls.append(call)
        started.put(call)
        call.add_done_callback(responses.put)
