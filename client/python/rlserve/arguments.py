"""Python arguments as the fields of a request, with no silent loss."""

import keyword
import numbers
import os
import reprlib
from collections.abc import Mapping, Sequence, Sized
from typing import Any

import numpy as np
from google.protobuf import json_format, struct_pb2

from rlserve.errors import invalid_argument
from rlserve.v1 import env_pb2, mdp_pb2

INT32_MAX = 2**31 - 1
INT64_MAX = 2**63 - 1
UINT64_MAX = 2**64 - 1
# Settings travel as doubles, which hold every integer up to this one.
_EXACT_MAX = 2**53

# A registered id, or a problem of the caller's own.
EnvSource = str | mdp_pb2.Mdp


def integer(value: Any, field: str, low: int = 0, high: int = INT32_MAX) -> int:
    """Takes any whole number, such as 1e5, from `low` to `high`."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, int | float) and low <= value <= high and value == int(value):
        return int(value)
    raise invalid_argument(
        f"{field} is {reprlib.repr(value)}, but must be an integer from {low} to {high}"
    )


def integers(values: Any, field: str, dtype: type[np.integer[Any]]) -> list[int]:
    """Takes one whole number or a sequence of them, all within the range of `dtype`."""
    items = values.tolist() if isinstance(values, np.ndarray) else values
    if isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype == dtype:
        return list(items)
    limits = np.iinfo(dtype)
    low, high = limits.min, limits.max
    if not isinstance(items, Sequence):
        return [integer(items, field, low, high)]
    return [integer(item, f"{field}[{index}]", low, high) for index, item in enumerate(items)]


def optional_integer(value: Any, field: str, low: int = 0, high: int = INT32_MAX) -> int | None:
    return None if value is None else integer(value, field, low, high)


def optional_seed(value: Any, field: str = "seed") -> int | None:
    return optional_integer(value, field, high=UINT64_MAX)


def real(value: Any, field: str) -> float:
    if type(value) is float:
        return value
    if isinstance(value, np.ndarray | np.generic) and value.size == 1:
        value = value.item()
    if not isinstance(value, numbers.Real):
        raise invalid_argument(f"{field} is {reprlib.repr(value)}, but must be a number")
    return float(value)


def text(value: Any, field: str) -> str:
    if not isinstance(value, str):
        raise invalid_argument(f"{field} is {reprlib.repr(value)}, but must be a string")
    return value


def refuse_empty(rows: int, **columns: Any) -> None:
    """On the wire, an empty column would pass for one that was left out."""
    for field, column in columns.items():
        if rows and isinstance(column, Sized) and getattr(column, "ndim", 1) and not len(column):
            raise invalid_argument(f"{field} is empty, but there are {rows} rows")


def env_config(env: EnvSource, options: Mapping[str, Any] | None) -> env_pb2.EnvConfig:
    options = dict(options or {})
    if options.pop("render_mode", None) is not None:
        raise invalid_argument("only `make` and `make_vec` take a render_mode")
    if isinstance(env, mdp_pb2.Mdp):
        return env_pb2.EnvConfig(mdp=env, options=to_struct(options))
    if isinstance(env, os.PathLike) or (isinstance(env, str) and env.lower().endswith(".csv")):
        raise invalid_argument(f"env is a path; give client.read_mdp({os.fspath(env)!r}) instead")
    if not isinstance(env, str):
        raise invalid_argument(f"env is {reprlib.repr(env)}, but must be an id or rlserve.mdp(...)")
    return env_pb2.EnvConfig(id=env, options=to_struct(options))


def optional_env_config(
    env: EnvSource | None, options: Mapping[str, Any] | None
) -> env_pb2.EnvConfig | None:
    if env is None and options:
        raise invalid_argument("env_options needs env")
    return None if env is None else env_config(env, options)


def to_struct(settings: Mapping[str, Any]) -> struct_pb2.Struct:
    """A key that is a Python keyword may end in an underscore, as in `lambda_`."""
    struct = struct_pb2.Struct()
    struct.update(_to_json(settings, ""))
    return struct


def from_struct(message: struct_pb2.Struct | struct_pb2.Value) -> Any:
    """Plain Python values, with whole numbers as ints."""
    return _with_integers(json_format.MessageToDict(message))


def _to_json(value: Any, path: str) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {
            _setting_name(key): _to_json(item, f"{path}.{key}" if path else key)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple | range):
        return [_to_json(item, f"{path}[{index}]") for index, item in enumerate(value)]
    if value is None or isinstance(value, bool | float | str):
        return value
    if isinstance(value, int):
        return integer(value, path, -_EXACT_MAX, _EXACT_MAX)
    raise invalid_argument(
        f"{path} is {reprlib.repr(value)}, but must be a number, string, bool, list, dict or None"
    )


def _setting_name(key: Any) -> str:
    name = text(key, "a setting's key")
    return name[:-1] if name.endswith("_") and keyword.iskeyword(name[:-1]) else name


def _with_integers(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_integers(item) for key, item in sorted(value.items())}
    if isinstance(value, list):
        return [_with_integers(item) for item in value]
    whole = isinstance(value, float) and value.is_integer() and abs(value) <= _EXACT_MAX
    return int(value) if whole else value
