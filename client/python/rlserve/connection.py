"""The channel to a server, and calls over it."""

import contextlib
import functools
import ipaddress
import itertools
import os
import queue
import threading
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

import grpc
from google.protobuf.message import Message

from rlserve.errors import Error, failed_precondition

MAX_REQUEST_BYTES = 2**31 - 1  # Protobuf's. A server has a limit of its own.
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
    """Calls the method that takes each request. Thread-safe; failures raise `Error`.

    A KeyboardInterrupt inside grpcio can leave a channel's lock held for good. So the channel for
    single calls is replaced after one, and streams have another, which only gRPC's threads enter.
    """

    def __init__(self, address: str, on_close: Callable[[], None] | None = None) -> None:
        refuse_fork()
        self.address = address
        self.closed = False
        self._on_close = on_close
        self._call_channel = self._new_channel()
        self._stream_channel = self._new_channel()

    def check_health(self, timeout: float, wait: bool) -> None:
        """Fails as soon as the connection is refused, unless told to `wait` for the server."""
        with self._calling() as channel:
            check: Any = channel.unary_unary("/grpc.health.v1.Health/Check")
            try:
                check(b"", timeout=timeout, wait_for_ready=wait)
            except grpc.RpcError as error:
                raise Error(
                    grpc.StatusCode.UNAVAILABLE,
                    f"no server answers at {self.address}: start one with `rlserve serve`, or use "
                    f"rlserve.local() ({error.details()})",
                ) from None

    def call(self, request: Message, response_type: type[Response]) -> Response:
        with self._calling() as channel:
            method: Any = channel.unary_unary(_method_path(request.DESCRIPTOR))
            return response_type.FromString(method(_serialize(request)))

    def watch(self, request: Message, response_type: type[Response]) -> Iterator[Response]:
        """Calls a method that streams its responses."""
        with self._calling() as channel:
            method: Any = channel.unary_stream(_method_path(request.DESCRIPTOR))
            yield from _receive(method(_serialize(request)), response_type)

    def upload(
        self, requests: Iterator[Message], response_type: type[Response]
    ) -> Iterator[Response]:
        """Calls a method that takes all of `requests`, which must not raise, and then responds."""
        first = next(requests)
        # Only the first can be too large, and gRPC would hide an error from a later one.
        chunks = itertools.chain([_serialize(first)], map(_serialize, requests))
        with self._calling() as channel:
            method: Any = channel.stream_stream(_method_path(first.DESCRIPTOR))
            yield from _receive(method(chunks), response_type)

    def open(
        self, request_type: type[Message], response_type: type[Response]
    ) -> "Stream[Response]":
        self._check_open()
        path = _method_path(request_type.DESCRIPTOR)
        return Stream(self, self._stream_channel, path, response_type)

    def close(self) -> None:
        self.closed = True
        if not is_forked():
            self._call_channel.close()
            self._stream_channel.close()
        if self._on_close:
            self._on_close()

    def explain(self, call: grpc.Call | grpc.RpcError | None) -> Error:
        """The error with which a call ended."""
        if self.closed or call is None:
            return failed_precondition("the client is closed")
        if call.code() in (grpc.StatusCode.OK, grpc.StatusCode.UNAVAILABLE):
            message = f"lost the server at {self.address} ({call.details() or 'it hung up'})"
            return Error(grpc.StatusCode.UNAVAILABLE, message)
        if "Received message larger than max" in (call.details() or ""):  # In gRPC's words.
            advice = "send less at a time, or raise the server's --limit request_bytes=VALUE"
            return Error(call.code(), f"{call.details()}; {advice}")
        return Error(call.code(), call.details() or "")

    @contextlib.contextmanager
    def _calling(self) -> Iterator[grpc.Channel]:
        self._check_open()
        try:
            yield self._call_channel
        except grpc.RpcError as error:
            raise self.explain(error) from None
        except KeyboardInterrupt:
            self._call_channel = self._new_channel()
            raise

    def _check_open(self) -> None:
        refuse_fork()
        if self.closed:
            raise self.explain(None)

    def _new_channel(self) -> grpc.Channel:
        proxy = ("grpc.enable_http_proxy", int(not _is_loopback(self.address)))
        return grpc.insecure_channel(self.address, (*_CHANNEL_OPTIONS, proxy))


class Stream(Generic[Response]):
    """A call that answers each request with one response. For one thread at a time."""

    def __init__(
        self,
        connection: Connection,
        channel: grpc.Channel,
        path: str,
        response_type: type[Response],
    ) -> None:
        self._requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._responses: queue.SimpleQueue[bytes | grpc.Call | None] = queue.SimpleQueue()
        self._connection = connection
        self._parse = response_type.FromString
        # False once a request has gone unanswered, after which responses would be out of step.
        self.usable = True
        arguments = channel, path, self._requests, self._responses
        threading.Thread(target=_start_relay, args=arguments, daemon=True).start()

    def exchange(self, request: Message) -> Response:
        refuse_fork()
        if not self.usable:
            raise failed_precondition("the stream is closed, or a call on it was interrupted")
        data = _serialize(request)
        self.usable = False
        self._requests.put(data)
        response = self._responses.get()
        if not isinstance(response, bytes):
            raise self._connection.explain(response)
        self.usable = True
        return self._parse(response)

    def close(self) -> None:
        """Returns when the server has ended the call, unless a request is unanswered."""
        usable, self.usable = self.usable, False
        if not is_forked():
            self._requests.put(None)
            if usable:
                self._responses.get()

    def __del__(self) -> None:
        # The constructor may have been interrupted.
        if hasattr(self, "_requests"):
            self._requests.put(None)


def _start_relay(
    channel: grpc.Channel,
    path: str,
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
        method: Any = channel.stream_stream(path, response_deserializer=receive)
        call = method(send())
    except ValueError:  # The channel has been closed.
        responses.put(None)
    else:
        started.put(call)
        call.add_done_callback(responses.put)


def _receive(call: Any, response_type: type[Response]) -> Iterator[Response]:
    try:
        yield from map(response_type.FromString, call)
    finally:
        if not is_forked():
            call.cancel()


def _serialize(request: Message) -> bytes:
    data = request.SerializeToString()
    if len(data) > MAX_REQUEST_BYTES:
        raise Error(
            grpc.StatusCode.RESOURCE_EXHAUSTED,
            f"the request takes {len(data)} bytes, but one holds {MAX_REQUEST_BYTES}: "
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
