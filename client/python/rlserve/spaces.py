"""Gymnasium's spaces as messages."""

from collections import OrderedDict
from typing import Any

import numpy as np
from gymnasium import spaces

from rlserve.arguments import text
from rlserve.errors import invalid_argument
from rlserve.tensors import DATA_TYPES, DTYPES, Array
from rlserve.v1 import space_pb2, tensor_pb2

Space = spaces.Space[Any]


def space_to_proto(space: Space, field: str) -> space_pb2.Space:
    match space:
        case spaces.Discrete():
            discrete = space_pb2.DiscreteSpace(n=int(space.n), start=int(space.start))
            return space_pb2.Space(discrete=discrete)
        case spaces.Box():
            box = space_pb2.BoxSpace(
                shape=space.shape,
                low=_bounds_to_proto(space.low),
                high=_bounds_to_proto(space.high),
                dtype=DATA_TYPES.get(np.dtype(space.dtype), tensor_pb2.DATA_TYPE_FLOAT32),
            )
            return space_pb2.Space(box=box)
        case spaces.MultiDiscrete():
            multi_discrete = space_pb2.MultiDiscreteSpace(
                nvec=space.nvec.ravel().tolist(),
                start=space.start.ravel().tolist(),
                shape=space.shape,
            )
            return space_pb2.Space(multi_discrete=multi_discrete)
        case spaces.MultiBinary():
            return space_pb2.Space(multi_binary=space_pb2.MultiBinarySpace(shape=space.shape))
        case spaces.Tuple():
            parts = [space_to_proto(part, f"{field}[{i}]") for i, part in enumerate(space.spaces)]
            return space_pb2.Space(tuple=space_pb2.TupleSpace(spaces=parts))
        case spaces.Dict():
            entries = [
                space_pb2.DictSpace.Entry(
                    key=text(key, f"a key of {field}"), space=space_to_proto(part, f"{field}.{key}")
                )
                for key, part in space.spaces.items()
            ]
            return space_pb2.Space(dict=space_pb2.DictSpace(entries=entries))
    raise invalid_argument(
        f"{field} is {space!r}, but must be one of Gymnasium's Discrete, Box, MultiDiscrete, "
        "MultiBinary, Tuple and Dict"
    )


def space_from_proto(message: space_pb2.Space) -> Space:
    match message.WhichOneof("kind"):
        case "discrete":
            return spaces.Discrete(message.discrete.n, start=message.discrete.start)
        case "box":
            box = message.box
            shape, dtype = tuple(box.shape), DTYPES[box.dtype or tensor_pb2.DATA_TYPE_FLOAT32]
            low = _bounds_from_proto(box.low[:] or [-np.inf], shape, dtype)
            high = _bounds_from_proto(box.high[:] or [np.inf], shape, dtype)
            return spaces.Box(low, high, shape, dtype.type)
        case "multi_discrete":
            multi = message.multi_discrete
            counts = np.reshape(multi.nvec[:], multi.shape[:] or -1)
            starts = np.reshape(multi.start[:], counts.shape) if multi.start else None
            return spaces.MultiDiscrete(counts, start=starts)
        case "multi_binary":
            # Gymnasium holds MultiBinary(3) and MultiBinary([3]) to be different.
            sizes = message.multi_binary.shape[:]
            return spaces.MultiBinary(sizes[0] if len(sizes) == 1 else sizes)
        case "tuple":
            return spaces.Tuple(space_from_proto(part) for part in message.tuple.spaces)
        case "dict":
            # Gymnasium would sort the keys of a plain dict.
            entries = message.dict.entries
            return spaces.Dict(OrderedDict((e.key, space_from_proto(e.space)) for e in entries))
    raise invalid_argument("the server sent a kind of space that this client does not know")


def conform(space: Space, template: Space, field: str) -> Space:
    """`space` with its keys in the order of `template`, which it must otherwise equal."""
    if isinstance(space, spaces.Dict) and isinstance(template, spaces.Dict):
        if space.spaces.keys() == template.spaces.keys():
            return spaces.Dict(
                OrderedDict(
                    (key, conform(space[key], part, f"{field}.{key}"))
                    for key, part in template.spaces.items()
                )
            )
    elif isinstance(space, spaces.Tuple) and isinstance(template, spaces.Tuple):
        if len(space) == len(template):
            return spaces.Tuple(
                conform(space[i], part, f"{field}[{i}]") for i, part in enumerate(template.spaces)
            )
    elif _as_sent(space, field) == _as_sent(template, field):
        return space
    raise invalid_argument(f"{field} is {space}, but the agent's is {template}")


def _as_sent(space: Space, field: str) -> Space:
    return space_from_proto(space_to_proto(space, field))


def _bounds_to_proto(bounds: Array) -> list[float]:
    flat = bounds.ravel().astype(np.float64)
    return list(flat[:1] if np.all(flat == flat[:1]) else flat)


def _bounds_from_proto(bounds: list[float], shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    exact: list[Any] = bounds
    if dtype.kind != "f":
        # The nearest double to the largest 64-bit integer is past it.
        least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        exact = [int(min(max(bound, least), most)) for bound in bounds]
    array = np.array(exact, dtype)
    return np.full(shape, array[0]) if array.size == 1 else array.reshape(shape)
