"""MDP files, which the server reads."""

import itertools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rlserve import arguments
from rlserve.connection import Connection
from rlserve.errors import Error, invalid_argument
from rlserve.v1 import mdp_file_service_pb2 as pb
from rlserve.v1 import mdp_pb2

_PIECE_BYTES = 1 << 20


def read(
    connection: Connection, path: str | os.PathLike[str], options: Mapping[str, Any]
) -> mdp_pb2.Mdp:
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise invalid_argument(f"cannot read {os.fspath(path)}: {error.strerror}") from None
    requests = itertools.chain(
        [pb.ReadMdpRequest(options=arguments.to_struct(options))],
        (
            pb.ReadMdpRequest(csv=data[begin : begin + _PIECE_BYTES])
            for begin in range(0, len(data), _PIECE_BYTES)
        ),
    )
    try:
        pieces = [response.mdp for response in connection.upload(requests, pb.ReadMdpResponse)]
    except Error as error:
        raise Error(error.code, f"{os.fspath(path)}: {error.message}") from None
    return mdp_pb2.Mdp.FromString(b"".join(pieces))
