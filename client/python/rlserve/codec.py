"""Elements of a space as tensors, one for each leaf.

A batch is laid out as in Gymnasium's vector environments: an array with a leading axis, or a tuple
or dict of batches. In a request, a list of elements is a batch too.
"""

import abc
import reprlib
import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from google.protobuf.internal.containers import RepeatedCompositeFieldContainer
from gymnasium import spaces

from rlserve.errors import Error, invalid_argument
from rlserve.spaces import Space
from rlserve.tensors import DATA_TYPES, DTYPES, Array, read_tensor, to_rows, write_tensor
from rlserve.v1.tensor_pb2 import Tensor

Tensors: TypeAlias = RepeatedCompositeFieldContainer[Tensor]

_INT64 = struct.Struct("<q")


class Codec(abc.ABC):
    """Converts the elements of one space. Its tree is walked without looking at the space again."""

    @staticmethod
    def of(space: Space) -> "Codec":
        if isinstance(space, spaces.Dict):
            return _Dict({key: Codec.of(part) for key, part in space.spaces.items()})
        if isinstance(space, spaces.Tuple):
            return _Tuple([Codec.of(part) for part in space.spaces])
        return _Discrete(space) if isinstance(space, spaces.Discrete) else _Array(space)

    @abc.abstractmethod
    def is_batch(self, value: Any) -> bool:
        """Whether `value` has more axes than an element."""

    @abc.abstractmethod
    def split(self, value: Any, field: str, batched: bool) -> list[Array]:
        """The leaves of a batch, or of one element as a batch of one. They may be views."""

    @abc.abstractmethod
    def join(self, leaves: Iterator[Array]) -> Any:
        """The inverse of `split` for a batch."""

    @abc.abstractmethod
    def elements(self, batch: Any) -> Iterable[Any]:
        """The rows of what `join` returned."""

    @abc.abstractmethod
    def _read_one(self, tensors: Iterator[Tensor]) -> Any:
        """Takes as many tensors as it has leaves."""

    def write_one(self, value: Any, field: str, tensors: Tensors) -> None:
        """`write` for one element, which subclasses do without NumPy where they can."""
        self.write(value, field, False, tensors)

    def write(self, value: Any, field: str, batched: bool, tensors: Tensors) -> None:
        for leaf in self.split(value, field, batched):
            write_tensor(leaf, tensors.add())

    def read_one(self, tensors: Sequence[Tensor]) -> Any:
        """The element in a reply of one row."""
        return self._read_one(iter(tensors[:]))

    def read(self, tensors: Tensors) -> Any:
        return self.join(map(read_tensor, tensors[:]))


class _Array(Codec):
    def __init__(self, space: Space) -> None:
        self._shape = space.shape or ()
        self._dtype = np.dtype(space.dtype)

    def is_batch(self, value: Any) -> bool:
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return value.ndim > len(self._shape)
        axes = 0
        while _is_sequence(value) and axes <= len(self._shape):
            axes += 1
            value = value[0] if len(value) else None
        return axes > len(self._shape)

    def split(self, value: Any, field: str, batched: bool) -> list[Array]:
        array = to_rows(value, field, batched)
        if array.shape[1:] != self._shape:
            if not batched:
                raise invalid_argument(
                    f"{field} has shape {array.shape[1:]}, but must have shape {self._shape}"
                )
            if len(array):
                raise invalid_argument(
                    f"{field} has shape {array.shape}, but must be rows of shape {self._shape}"
                )
        return [array]

    def join(self, leaves: Iterator[Array]) -> Any:
        return next(leaves).astype(self._dtype, copy=False)

    def elements(self, batch: Any) -> Iterable[Any]:
        return list(batch)

    def read_one(self, tensors: Sequence[Tensor]) -> Any:
        tensor = tensors[0]
        dtype = DTYPES[tensor.dtype]
        array: Array = np.ndarray(self._shape, dtype, bytearray(tensor.data))
        return array if dtype is self._dtype else array.astype(self._dtype, copy=False)

    def _read_one(self, tensors: Iterator[Tensor]) -> Any:
        return self.read_one([next(tensors)])

    def write_one(self, value: Any, field: str, tensors: Tensors) -> None:
        if type(value) is np.ndarray and value.shape == self._shape:
            data_type = DATA_TYPES.get(value.dtype)
            if data_type is not None:
                tensor = tensors.add()
                tensor.dtype, tensor.data = data_type, value.tobytes()
                return
        super().write_one(value, field, tensors)


class _Discrete(_Array):
    def elements(self, batch: Any) -> Iterable[Any]:
        return list(batch.tolist())

    def read_one(self, tensors: Sequence[Tensor]) -> Any:
        return _INT64.unpack(tensors[0].data)[0]

    def write_one(self, value: Any, field: str, tensors: Tensors) -> None:
        try:
            data = _INT64.pack(value)
        except (struct.error, TypeError, OverflowError):
            super().write_one(value, field, tensors)
        else:
            tensors.add().data = data


class _Tuple(Codec):
    def __init__(self, parts: list[Codec]) -> None:
        self._parts = parts

    def is_batch(self, value: Any) -> bool:
        return _is_sequence(value) and len(value) > 0 and self._parts[0].is_batch(value[0])

    def split(self, value: Any, field: str, batched: bool) -> list[Array]:
        if batched and _is_sequence(value) and not isinstance(value, tuple):
            rows = [self._check(row, f"{field}[{i}]") for i, row in enumerate(value)]
            value = [[row[i] for row in rows] for i in range(len(self._parts))]
        self._check(value, field)
        return [
            leaf
            for i, part in enumerate(self._parts)
            for leaf in part.split(value[i], f"{field}[{i}]", batched)
        ]

    def join(self, leaves: Iterator[Array]) -> Any:
        return tuple([part.join(leaves) for part in self._parts])

    def elements(self, batch: Any) -> Iterable[Any]:
        return zip(*(part.elements(batch[i]) for i, part in enumerate(self._parts)), strict=True)

    def _read_one(self, tensors: Iterator[Tensor]) -> Any:
        return tuple([part._read_one(tensors) for part in self._parts])

    def write_one(self, value: Any, field: str, tensors: Tensors) -> None:
        self._check(value, field)
        for i, part in enumerate(self._parts):
            part.write_one(value[i], f"{field}[{i}]", tensors)

    def _check(self, value: Any, field: str) -> Any:
        if not _is_sequence(value) or len(value) != len(self._parts):
            raise _mismatch(value, field, f"a tuple of length {len(self._parts)}")
        return value


class _Dict(Codec):
    def __init__(self, parts: dict[str, Codec]) -> None:
        self._parts = parts

    def is_batch(self, value: Any) -> bool:
        if not isinstance(value, Mapping):
            return _is_sequence(value)
        key, part = next(iter(self._parts.items()))
        return part.is_batch(value.get(key))

    def split(self, value: Any, field: str, batched: bool) -> list[Array]:
        if batched and _is_sequence(value):
            rows = [self._check(row, f"{field}[{i}]") for i, row in enumerate(value)]
            value = {key: [row[key] for row in rows] for key in self._parts}
        self._check(value, field)
        return [
            leaf
            for key, part in self._parts.items()
            for leaf in part.split(value[key], f"{field}.{key}", batched)
        ]

    def join(self, leaves: Iterator[Array]) -> Any:
        return {key: part.join(leaves) for key, part in self._parts.items()}

    def elements(self, batch: Any) -> Iterable[Any]:
        columns = [part.elements(batch[key]) for key, part in self._parts.items()]
        return (dict(zip(self._parts, row, strict=True)) for row in zip(*columns, strict=True))

    def _read_one(self, tensors: Iterator[Tensor]) -> Any:
        return {key: part._read_one(tensors) for key, part in self._parts.items()}

    def write_one(self, value: Any, field: str, tensors: Tensors) -> None:
        self._check(value, field)
        for key, part in self._parts.items():
            part.write_one(value[key], f"{field}.{key}", tensors)

    def _check(self, value: Any, field: str) -> Any:
        if not isinstance(value, Mapping):
            raise _mismatch(value, field, f"a dict with the keys {list(self._parts)}")
        if value.keys() != self._parts.keys():
            raise invalid_argument(
                f"{field} has the keys {list(value)}, but must have {list(self._parts)}"
            )
        return value


def _is_sequence(value: Any) -> bool:
    if isinstance(value, Sequence):
        return not isinstance(value, str | bytes)
    return getattr(value, "ndim", 0) > 0


def _mismatch(value: Any, field: str, expected: str) -> Error:
    return invalid_argument(f"{field} is {reprlib.repr(value)}, but must be {expected}")
