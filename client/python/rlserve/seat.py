"""A seat at a table that several clients share."""

import dataclasses
from collections.abc import Mapping

import gymnasium
import numpy as np

from rlserve import arguments
from rlserve.codec import Codec
from rlserve.connection import Connection
from rlserve.errors import error_from_proto, invalid_argument
from rlserve.spaces import space_from_proto
from rlserve.tensors import Array
from rlserve.v1 import table_service_pb2 as pb
from rlserve.v1.tensor_pb2 import TENSOR_FORM_DATA


@dataclasses.dataclass(frozen=True, eq=False)
class Turn:
    """What a seat may see, when it is to move or the game is over."""

    observation: Array
    mask: Array  # 1 for each legal move.
    text: str
    payoff: float | None  # Once the game is over.

    @property
    def over(self) -> bool:
        return self.payoff is not None


class Seat:
    """Made by `Client.open_table` or `join_table`. For one thread at a time.

    Closing it, or losing it with its process, ends the table for everyone.
    """

    def __init__(self, connection: Connection, request: pb.SitRequest) -> None:
        self._stream, response = connection.open(request, pb.SitResponse)
        seated = response.seated
        self.table = seated.table  # The name by which others join.
        self.number = seated.seat
        self.seats = seated.seats
        self.env_id = seated.env_id
        self.move_names = list(seated.move_names)
        self.observation_space = space_from_proto(seated.observation_space)
        self.action_space: gymnasium.Space[np.int64] = gymnasium.spaces.Discrete(
            len(self.move_names)
        )
        self._observations = Codec.of(self.observation_space)

    def __repr__(self) -> str:
        return f"<rlserve.Seat {self.number} of {self.seats} at {self.env_id}>"

    def __enter__(self) -> "Seat":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def wait(self) -> Turn:
        """Returns on this seat's turn or at the end of a game, after which it waits for the next.

        It fails with ABORTED if another client has left, or takes longer than the table's patience.
        """
        turn = self._exchange(pb.SitRequest(wait=pb.SitRequest.Wait(form=TENSOR_FORM_DATA))).turn
        mask = np.zeros(len(self.move_names), np.int8)
        mask[list(turn.legal_moves)] = 1
        payoff = turn.payoff if turn.HasField("payoff") else None
        return Turn(self._observations.read_one(turn.observation), mask, turn.text, payoff)

    def move(self, move: int | np.int64 | str) -> None:
        """Makes a move, given by its number or its name, and returns at once."""
        if isinstance(move, str):
            if move not in self.move_names:
                raise invalid_argument(f"move is {move!r}, which is not in `move_names`")
            move = self.move_names.index(move)
        self._exchange(pb.SitRequest(move=arguments.integer(move, "move")))

    def close(self) -> None:
        self._stream.close()

    def _exchange(self, request: pb.SitRequest) -> pb.SitResponse:
        response = self._stream.exchange(request)
        if response.HasField("error"):
            raise error_from_proto(response.error)
        return response


def hosted_seats(agents: Mapping[int, str | None] | None) -> dict[int, str]:
    """As a request has them."""
    if not isinstance(agents, Mapping | None):
        raise invalid_argument("agents must be a dict from seats to names, such as {1: 'rival'}")
    return {
        arguments.integer(seat, "a seat in agents"): arguments.text(name or "", f"agents[{seat}]")
        for seat, name in (agents or {}).items()
    }
