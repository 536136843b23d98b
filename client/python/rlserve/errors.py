"""The one exception that the package raises."""

import grpc

from rlserve.v1 import error_pb2

_CODES = {code.value[0]: code for code in grpc.StatusCode}


class Error(Exception):
    """A call failed, in the server or before it was sent. `code` is its `grpc.StatusCode`."""

    def __init__(self, code: grpc.StatusCode, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.code.name}: {self.message}"


def invalid_argument(message: str) -> Error:
    return Error(grpc.StatusCode.INVALID_ARGUMENT, message)


def failed_precondition(message: str) -> Error:
    return Error(grpc.StatusCode.FAILED_PRECONDITION, message)


def timed_out(seconds: float) -> Error:
    message = f"the server did not answer within {seconds:g} s: `call_timeout` allows it longer"
    return Error(grpc.StatusCode.DEADLINE_EXCEEDED, message)


def error_from_proto(error: error_pb2.Error) -> Error:
    return Error(_CODES.get(error.code, grpc.StatusCode.UNKNOWN), error.message)
