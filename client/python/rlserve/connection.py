"""The channel to a server, and calls over it."""

import contextlib
import functools
import itertools
import logging
import time
from collections.abc import Callable, Iterator
from typing import Any

import grpc
from google.protobuf.message import Message

from rlserve.credentials import Credentials, Secrets
from rlserve.errors import Error, failed_precondition, timed_out
from rlserve.fork import is_forked, refuse_fork
from rlserve.resending import Resend, default_timeout, resend_of
from rlserve.shortcut import Shortcut
from rlserve.stream import Response, Stream

MAX_REQUEST_BYTES = 2**31 - 1  # Protobuf's. A server has a limit of its own.
MAX_REPLY_BYTES = 1 << 30

_log = logging.getLogger("rlserve")

_CHANNEL_OPTIONS = (
    ("grpc.max_receive_message_length", MAX_REPLY_BYTES),
    # The retry layer would keep a copy of a stream's first requests.
    ("grpc.enable_retries", 0),
    ("grpc.enable_channelz", 0),
    # By default, a new channel inherits the delay of any other that failed to reach the address.
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    # A server that comes back may have another address, which gRPC would look up only after 30 s.
    ("grpc.dns_min_time_between_resolutions_ms", 2000),
    # Pings during a call tell a server that is frozen or cut off from one that is busy.
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.keepalive_timeout_ms", 20_000),
    ("grpc.http2.ping_timeout_ms", 20_000),
    ("grpc.http2.max_pings_without_data", 0),
)


class Connection:
    """Calls the method that takes each request. Thread-safe; failures raise `Error`.

    A KeyboardInterrupt inside grpcio can leave a channel's lock held for good. So the channel for
    single calls is replaced after one, and streams have another, which only gRPC's threads enter.
    """

    def __init__(
        self,
        address: str,
        credentials: Credentials,
        reconnect: float,
        call_timeout: float | None = None,
        on_close: Callable[[], None] | None = None,
    ) -> None:
        refuse_fork()
        self.address = address
        self.closed = False
        self.reconnect = reconnect
        self.secrets = Secrets(credentials, address)
        self._call_timeout = call_timeout
        self._on_close = on_close
        self._call_channel = self._new_channel()
        # For each kind of request: its unary method on that channel, and its timeout.
        self._methods: dict[type[Message], tuple[Any, float]] = {}
        self._stream_channel = self._new_channel()
        self._shortcut_channel = self._new_channel()
        self.act_shortcut = Shortcut()

    def ping(self, timeout: float | None = None, wait: bool = False) -> None:
        """Fails as soon as the connection is refused, unless told to `wait` for the server."""
        timeout = timeout or self._call_timeout or 600
        with self._calling(timeout) as channel:
            check: Any = channel.unary_unary("/grpc.health.v1.Health/Check")
            check(b"", timeout=timeout, wait_for_ready=wait)

    def call(self, request: Message, response_type: type[Response]) -> Response:
        """If the server is lost it waits, and sends the request again where `resend_of` allows."""
        data, resend, outage = _serialize(request), resend_of(request), None
        if resend is Resend.NEVER:
            outage = Outage(self)
            outage.await_server()
        while True:
            try:
                return response_type.FromString(self._call_once(request, data))
            except Error as error:
                outage = outage or Outage(self)
                outage.ride(error, resend)

    def watch(
        self, request: Message, response_type: type[Response], endless: bool = False
    ) -> Iterator[Response]:
        """Calls a method that streams its responses.

        Each response of an `endless` one stands alone, so it is taken up again after any of them.
        """
        outage, timeout = Outage(self), self._timeout(request)
        while True:
            begun = False
            try:
                with self._calling(timeout) as channel:
                    method: Any = channel.unary_stream(_method_path(request.DESCRIPTOR))
                    call = method(_serialize(request), timeout, self.secrets.metadata)
                    for response in _receive(call, response_type):
                        begun, outage = True, Outage(self)
                        yield response
                return
            except Error as error:
                if begun and not endless:
                    raise
                if not begun or error.code != grpc.StatusCode.DEADLINE_EXCEEDED:
                    outage.ride(error)

    def upload(
        self, requests: Iterator[Message], response_type: type[Response]
    ) -> Iterator[Response]:
        """Calls a method that takes all of `requests`, which must not raise, and then responds."""
        first = next(requests)
        # Only the first can be too large, and gRPC would hide an error from a later one.
        chunks = itertools.chain([_serialize(first)], map(_serialize, requests))
        Outage(self).await_server()
        self.secrets.reread_token()  # The requests cannot be sent again with a newer one.
        timeout = self._timeout(first)
        with self._calling(timeout) as channel:
            method: Any = channel.stream_stream(_method_path(first.DESCRIPTOR))
            yield from _receive(method(chunks, timeout, self.secrets.metadata), response_type)

    def open(
        self, first: Message, response_type: type[Response], outage: "Outage | None" = None
    ) -> tuple[Stream[Response], Response]:
        """Starts a two-way call with a request that may be repeated, and gives its response."""
        self._check_open()
        outage = outage or Outage(self)
        while True:
            stream = self._begin(self._stream_channel, first, response_type, self._explain)
            try:
                return stream, stream.exchange(first)
            except Error as error:
                stream.close()
                outage.ride(error)

    def begin_shortcut(self, first: Message, response_type: type[Response]) -> Stream[Response]:
        """On a channel of its own, so that streams that wait for learners cannot hold it up."""
        self._check_open()
        # This object holds the stream, which must not hold it in turn.
        return self._begin(
            self._shortcut_channel,
            first,
            response_type,
            lambda _: failed_precondition("it has ended"),
        )

    def close(self) -> None:
        self.closed = True
        if not is_forked():
            self._call_channel.close()
            self._stream_channel.close()
            self._shortcut_channel.close()
        if self._on_close:
            self._on_close()

    def _begin(
        self,
        channel: grpc.Channel,
        first: Message,
        response_type: type[Response],
        explain: Callable[[grpc.Call | None], Error],
    ) -> Stream[Response]:
        path, secrets = _method_path(first.DESCRIPTOR), self.secrets

        def begin(requests: Iterator[bytes], receive: Callable[[bytes], bytes]) -> Any:
            method: Any = channel.stream_stream(path, response_deserializer=receive)
            return method(requests, metadata=secrets.metadata)

        return Stream(begin, _serialize, response_type, explain, self._timeout(first))

    def _call_once(self, request: Message, data: bytes) -> bytes:
        """It does without `_calling`, since a context manager would slow a quick call."""
        self._check_open()
        method, timeout = self._methods.get(type(request)) or self._add_method(request)
        try:
            response: bytes = method(data, timeout, self.secrets.metadata)
        except (grpc.RpcError, KeyboardInterrupt) as error:
            raise self._recover(error, timeout) from None
        return response

    def _add_method(self, request: Message) -> tuple[Any, float]:
        # Read first, so that a channel that another thread is replacing stays out of the new table.
        methods, timeout = self._methods, self._timeout(request)
        with self._calling(timeout) as channel:
            methods[type(request)] = channel.unary_unary(_method_path(request.DESCRIPTOR)), timeout
        return methods[type(request)]

    def _timeout(self, request: Message) -> float:
        return self._call_timeout or default_timeout(request)

    def _explain(self, call: grpc.Call | grpc.RpcError | None) -> Error:
        """The error with which a call ended."""
        if self.closed or call is None:
            return failed_precondition("the client is closed")
        code, details = call.code(), call.details() or ""
        if code in (grpc.StatusCode.OK, grpc.StatusCode.UNAVAILABLE):
            message = f"lost the server at {self.address} ({details or 'it hung up'})"
            return Error(grpc.StatusCode.UNAVAILABLE, message)
        if code == grpc.StatusCode.UNAUTHENTICATED and details.endswith("certificate"):
            details += ": give `cert` and `key`"
        elif code == grpc.StatusCode.UNAUTHENTICATED and details.endswith("token"):
            details += ": give one that it has as `token_file`, or in RLSERVE_TOKEN"
        elif "Received message larger than max" in details:  # In gRPC's words.
            details += "; send less at a time, or raise the server's --limit request_bytes=VALUE"
        return Error(code, details)

    @contextlib.contextmanager
    def _calling(self, timeout: float) -> Iterator[grpc.Channel]:
        self._check_open()
        try:
            yield self._call_channel
        except (grpc.RpcError, KeyboardInterrupt) as error:
            raise self._recover(error, timeout) from None

    def _recover(self, error: grpc.RpcError | KeyboardInterrupt, timeout: float) -> BaseException:
        """Makes ready for the next call, and gives what to raise."""
        if isinstance(error, KeyboardInterrupt):
            self._call_channel, self._methods = self._new_channel(), {}
            return error
        if error.code() == grpc.StatusCode.DEADLINE_EXCEEDED:
            return timed_out(timeout)
        return self._explain(error)

    def _check_open(self) -> None:
        refuse_fork()
        if self.closed:
            raise self._explain(None)

    def _new_channel(self) -> grpc.Channel:
        return self.secrets.channel(*_CHANNEL_OPTIONS)


class Outage:
    """The attempts at one piece of work, which together may wait `Connection.reconnect` seconds."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._deadline: float | None = None
        self._pause = 0.02
        self._reread_token = False

    def ride(self, error: Error, resend: Resend = Resend.FREELY) -> None:
        """Returns when another attempt is worth making, and otherwise raises.

        A call that was refused for its token did nothing, so it is tried with the file's latest.
        """
        connection, patience = self._connection, self._connection.reconnect
        if error.code == grpc.StatusCode.UNAUTHENTICATED and not self._reread_token:
            self._reread_token = True
            if connection.secrets.reread_token():
                return
        if error.code != grpc.StatusCode.UNAVAILABLE or not patience or resend is Resend.POINTLESS:
            raise error
        if resend is Resend.NEVER:
            message = f"{error.message}; the call may or may not have taken effect"
            raise Error(error.code, message) from None
        if self._deadline is None:
            self._deadline = time.monotonic() + patience
            _log.warning("lost the server at %s; waiting up to %g s", connection.address, patience)
        # gRPC spaces its own attempts to connect. This is for a server that answers as it stops.
        time.sleep(max(0, min(self._pause, self._deadline - time.monotonic())))
        self._pause = min(2 * self._pause, 1)
        with contextlib.suppress(Error):  # The next attempt tells what is wrong.
            connection.ping(max(self._deadline - time.monotonic(), 1e-3), wait=True)
        if time.monotonic() >= self._deadline:
            message = f"{error.message}; it did not come back within {patience:g} s"
            raise Error(error.code, message) from None

    def await_server(self) -> None:
        """Returns once the server is known to be there."""
        while self._connection.reconnect:
            try:
                return self._connection.ping()
            except Error as error:
                self.ride(error)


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
