"""The channel to a server, and calls over it."""

import contextlib
import functools
import ipaddress
import itertools
import os
import queue
from collections.abc import Callable, Generator, Iterator
from typing import Any, Generic, TypeVar

import grpc
from google.protobuf.message import Message

from rlserve.errors import Error, failed_precondition

MAX_REQUEST_BYTES = 256 << 20
MAX_REPLY_BYTES = 1 << 30

Response = TypeVar("Response", bound=Message)

_CHANNEL_OPTIONS = (
    ("grpc.max_receive_message_length", MAX_REPLY_BYTES),
    # The retry layer would keep a copy of a stream's first requests.
    ("grpc.enable_retries", 0),
    # By default, a new channel inherits the delay of any other that failed to reach the address.
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
)


@functools.cache
def _first_user_of_grpc() -> int:
    return os.getpid()


def is_forked() -> bool:
    """Whether this is a fork of a process that used gRPC, whose threads and locks it lacks."""
    return os.getpid() != _first_user_of_grpc()


def refuse_fork() -> None:
    if is_forked():
        raise failed_precondition(
            "this process was forked from one that had used rlserve, and gRPC does not survive a "
            'fork: start processes with multiprocessing.get_context("spawn") and connect in each'
        )


class Connection:
    """Calls the method that takes each request. Thread-safe; failures raise `Error`."""

    def __init__(self, address: str, on_close: Callable[[], None] | None = None) -> None:
        refuse_fork()
        self.address = address
        self.closed = False
        self._on_close = on_close
        proxy = ("grpc.enable_http_proxy", int(not _is_loopback(address)))
        self._channel = grpc.insecure_channel(address, (*_CHANNEL_OPTIONS, proxy))

    def check_health(self, timeout: float, wait: bool) -> None:
        """Fails as soon as the connection is refused, unless told to `wait` for the server."""
        check: Any = self._usable_channel().unary_unary("/grpc.health.v1.Health/Check")
        try:
            check(b"", timeout=timeout, wait_for_ready=wait)
        except grpc.RpcError as error:
            raise Error(
                grpc.StatusCode.UNAVAILABLE,
                f"no server answers at {self.address}: start one with `rlserve serve`, or use "
                f"rlserve.local() ({error.details()})",
            ) from None

    def call(self, request: Message, response_type: type[Response]) -> Response:
        method: Any = self._usable_channel().unary_unary(_method_path(request.DESCRIPTOR))
        try:
            return response_type.FromString(method(_serialize(request)))
        except grpc.RpcError as error:
            raise self.explain(error) from None

    def watch(
        self, request: Message, response_type: type[Response]
    ) -> Generator[Response, None, None]:
        """Calls a method that streams its responses."""
        method: Any = self._usable_channel().unary_stream(_method_path(request.DESCRIPTOR))
        return self._receive(lambda: method(_serialize(request)), response_type)

    def upload(
        self, requests: Iterator[Message], response_type: type[Response]
    ) -> Generator[Response, None, None]:
        """Calls a method that takes all of `requests`, which must not raise, and then responds."""
        first = next(requests)
        method: Any = self._usable_channel().stream_stream(_method_path(first.DESCRIPTOR))
        # Only the first can be too large, and gRPC would hide an error from a later one.
        chunks = itertools.chain([_serialize(first)], map(_serialize, requests))
        return self._receive(lambda: method(chunks), response_type)

    def open(
        self, request_type: type[Message], response_type: type[Response]
    ) -> "Stream[Response]":
        method: Any = self._usable_channel().stream_stream(_method_path(request_type.DESCRIPTOR))
        return Stream(self, method, response_type)

    def close(self) -> None:
        self.closed = True
        if not is_forked():
            self._channel.close()
        if self._on_close:
            self._on_close()

    def explain(self, error: grpc.RpcError) -> Error:
        if self.closed:
            return failed_precondition("the client is closed")
        message = error.details() or ""
        if error.code() == grpc.StatusCode.UNAVAILABLE:
            message = f"lost the server at {self.address} ({message})"
        return Error(error.code(), message)

    def _receive(
        self, start: Callable[[], Any], response_type: type[Response]
    ) -> Generator[Response, None, None]:
        responses = start()
        try:
            yield from map(response_type.FromString, responses)
        except grpc.RpcError as error:
            raise self.explain(error) from None
        finally:
            if not is_forked():
                responses.cancel()

    def _usable_channel(self) -> grpc.Channel:
        refuse_fork()
        if self.closed:
            raise failed_precondition("the client is closed")
        return self._channel


class Stream(Generic[Response]):
    """A call that answers each request with one response. For one thread at a time."""

    def __init__(self, connection: Connection, method: Any, response_type: type[Response]) -> None:
        self._connection = connection
        self._parse = response_type.FromString
        self._requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._call = method(iter(self._requests.get, None))
        # False once a request has gone unanswered, after which responses would be out of step.
        self.usable = True

    def exchange(self, request: Message) -> Response:
        refuse_fork()
        if not self.usable:
            raise failed_precondition("the stream is closed, or a call on it was interrupted")
        data = _serialize(request)
        self.usable = False
        self._requests.put(data)
        try:
            response = next(self._call)
        except grpc.RpcError as error:
            raise self._connection.explain(error) from None
        except StopIteration:
            raise Error(grpc.StatusCode.UNAVAILABLE, "the server ended the stream") from None
        self.usable = True
        return self._parse(response)

    def close(self) -> None:
        """Returns when the server has ended the call, unless a request is unanswered."""
        if is_forked():
            return
        usable, self.usable = self.usable, False
        self._requests.put(None)
        if usable:
            with contextlib.suppress(grpc.RpcError):
                next(self._call, None)
        self._call.cancel()

    def __del__(self) -> None:
        # Frees the thread in which gRPC waits for requests.
        self._requests.put(None)


def _serialize(request: Message) -> bytes:
    data = request.SerializeToString()
    if len(data) > MAX_REQUEST_BYTES:
        raise Error(
            grpc.StatusCode.RESOURCE_EXHAUSTED,
            f"the request takes {len(data)} bytes, but the server accepts {MAX_REQUEST_BYTES}: "
            "send fewer rows at a time",
        )
    return data


@functools.cache
def _method_path(request: Any) -> str:
    """From a request's descriptor: each method has its own, declared beside its service."""
    (service,) = request.file.services_by_name.values()
    return f"/{service.full_name}/{request.name.removesuffix('Request')}"


def _is_loopback(address: str) -> bool:
    host = address.rpartition(":")[0].rpartition("/")[2].strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
