"""NumPy arrays as tensors.

An array travels in the type that it has, with its shape. The server converts it to the declared
type and refuses what does not fit, so the client never truncates or wraps a number.
"""

import numbers
import reprlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlserve.errors import invalid_argument
from rlserve.v1 import tensor_pb2

Array = NDArray[Any]

DATA_TYPES: dict[np.dtype[Any], tensor_pb2.DataType] = {
    np.dtype("?"): tensor_pb2.DATA_TYPE_BOOL,
    np.dtype("i1"): tensor_pb2.DATA_TYPE_INT8,
    np.dtype("u1"): tensor_pb2.DATA_TYPE_UINT8,
    np.dtype("<i2"): tensor_pb2.DATA_TYPE_INT16,
    np.dtype("<u2"): tensor_pb2.DATA_TYPE_UINT16,
    np.dtype("<i4"): tensor_pb2.DATA_TYPE_INT32,
    np.dtype("<u4"): tensor_pb2.DATA_TYPE_UINT32,
    np.dtype("<i8"): tensor_pb2.DATA_TYPE_INT64,
    np.dtype("<u8"): tensor_pb2.DATA_TYPE_UINT64,
    np.dtype("<f4"): tensor_pb2.DATA_TYPE_FLOAT32,
    np.dtype("<f8"): tensor_pb2.DATA_TYPE_FLOAT64,
}
DTYPES = {data_type: dtype for dtype, data_type in DATA_TYPES.items()}


def to_array(value: Any, field: str) -> Array:
    """An array of one of `DATA_TYPES`, which may share memory with `value`."""
    try:
        array = np.asarray(value)
        if array.dtype in DATA_TYPES:
            return array
        if array.dtype.kind in "iu":
            return array.astype(array.dtype.newbyteorder("<"))
        if array.dtype.kind == "f" or all(
            isinstance(item, numbers.Real | np.bool_) for item in array.flat
        ):
            return array.astype("<f8")
    except (TypeError, ValueError, OverflowError):
        pass
    raise invalid_argument(
        f"{field} is {reprlib.repr(value)}, but must be a number or a regular array of numbers"
    )


def to_rows(value: Any, field: str, batched: bool) -> Array:
    """Like `to_array`, and a value that is not `batched` becomes a batch of one."""
    array = to_array(value, field)
    if not batched:
        return array[None]
    if array.ndim == 0:
        raise invalid_argument(f"{field} is {array}, but must be an array with an entry per row")
    return array


def write_tensor(array: Array, tensor: tensor_pb2.Tensor) -> None:
    tensor.dtype = DATA_TYPES[array.dtype]
    tensor.shape.extend(array.shape)
    tensor.data = array.tobytes()


def to_tensor(value: Any, field: str, batched: bool = True) -> tensor_pb2.Tensor | None:
    """None gives None, which leaves a request's field unset."""
    if value is None:
        return None
    tensor = tensor_pb2.Tensor()
    write_tensor(to_rows(value, field, batched), tensor)
    return tensor


def read_tensor(tensor: tensor_pb2.Tensor) -> Array:
    """A new, writable array from a tensor in `TENSOR_FORM_DATA`."""
    return np.ndarray(tensor.shape[:], DTYPES[tensor.dtype], bytearray(tensor.data))
