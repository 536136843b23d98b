"""Continuous-time control problems of one's own, for `Client.solve`."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, Literal

import grpc
import numpy as np

from rlserve import arguments
from rlserve.connection import MAX_REQUEST_BYTES
from rlserve.errors import Error, invalid_argument
from rlserve.tensors import Array, to_array, write_tensor
from rlserve.v1 import control_pb2

_BOUNDARIES = {
    "reflect": control_pb2.BOUNDARY_REFLECT,
    "periodic": control_pb2.BOUNDARY_PERIODIC,
    "exit": control_pb2.BOUNDARY_EXIT,
}


@dataclasses.dataclass(frozen=True)
class Axis:
    """Evenly spaced points. On a periodic axis `high` is `low` again, and not a point."""

    low: float
    high: float
    points: int
    boundary: Literal["reflect", "periodic", "exit"] = "reflect"

    def coordinates(self) -> Array:
        return np.linspace(self.low, self.high, self.points, endpoint=self.boundary != "periodic")

    def to_proto(self) -> control_pb2.Axis:
        if self.boundary not in _BOUNDARIES:
            raise invalid_argument(
                f"boundary is {self.boundary!r}, but must be one of {', '.join(_BOUNDARIES)}"
            )
        return control_pb2.Axis(
            low=arguments.real(self.low, "low"),
            high=arguments.real(self.high, "high"),
            points=arguments.integer(self.points, "points", low=2),
            boundary=_BOUNDARIES[self.boundary],
        )


@dataclasses.dataclass(frozen=True)
class ControlProblem:
    """ds = drift dt + noise dW, with rewards at time t counting exp(-rate t) times.

    `drift` and `noise` have an entry for each axis, and `covariance`, which can stand in for
    `noise`, a row of entries for each. An entry, like `reward`, is anything that broadcasts to
    (*points, control_count). `exit_reward` and `stops` broadcast to the points alone::

        axis = Axis(-3, 3, 601)
        s, u = axis.coordinates()[:, None], np.linspace(-2, 2, 41)
        ControlProblem([axis], len(u), rate=1, drift=[u], noise=[0.5], reward=-(s**2 + u**2))
    """

    axes: Sequence[Axis]
    control_count: int
    rate: float
    drift: Sequence[Any] | None = None
    noise: Sequence[Any] | None = None
    covariance: Sequence[Sequence[Any]] | None = None
    reward: Any = None  # Per unit of time.
    exit_reward: Any = None  # For crossing an "exit" boundary, or reaching one of `stops`.
    stops: Any = None  # True at the points that end an episode.

    def to_proto(self) -> control_pb2.ControlProblem:
        message = control_pb2.ControlProblem(
            axes=[axis.to_proto() for axis in self.axes],
            control_count=arguments.integer(self.control_count, "control_count", low=1),
            rate=arguments.real(self.rate, "rate"),
        )
        points = tuple(axis.points for axis in message.axes)
        everywhere = (*points, message.control_count)
        for field, shape, depth in (
            ("drift", everywhere, 1),
            ("noise", everywhere, 1),
            ("covariance", everywhere, 2),
            ("reward", everywhere, 0),
            ("exit_reward", points, 0),
            ("stops", points, 0),
        ):
            if (value := getattr(self, field)) is not None:
                entries = _entries(value, field, len(points), depth)
                write_tensor(_sample(entries, field, shape), getattr(message, field))
        return message


def _entries(value: Any, field: str, axes: int, depth: int) -> list[Array]:
    if depth == 0:
        return [to_array(value, field)]
    if not np.iterable(value) or len(list(value)) != axes:
        raise invalid_argument(f"{field} must be a list with an entry for each of {axes} axes")
    return [entry for part in value for entry in _entries(part, field, axes, depth - 1)]


def _sample(entries: list[Array], field: str, shape: tuple[int, ...]) -> Array:
    if field != "stops" and all(entry.ndim == 0 for entry in entries):
        return np.array(entries)
    if 8 * len(entries) * math.prod(shape) > MAX_REQUEST_BYTES:
        raise Error(
            grpc.StatusCode.RESOURCE_EXHAUSTED,
            f"the samples of {field} would take over {MAX_REQUEST_BYTES} bytes: use a coarser grid",
        )
    try:
        return np.stack([np.broadcast_to(entry, shape) for entry in entries], axis=-1).ravel()
    except ValueError:
        shapes = ", ".join(str(entry.shape) for entry in entries)
        raise invalid_argument(f"{field} has {shapes}, which must broadcast to {shape}") from None
