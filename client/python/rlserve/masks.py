"""Action masks as rows of flags, in which true means legal.

A mask is either flat, with one flag per choice as in space.proto, or shaped as the `sample` method
of its Gymnasium space takes it: a tuple or dict of masks, with None for a part that is free.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from rlserve.errors import invalid_argument
from rlserve.spaces import Space
from rlserve.tensors import Array, to_array


class MaskCodec:
    """Flattens the masks of one action space."""

    def __init__(self, space: Space) -> None:
        self._parts = {key: MaskCodec(part) for key, part in _parts(space).items()}
        self._container = Mapping if isinstance(space, spaces.Dict) else tuple
        self._binary_shape = space.shape if isinstance(space, spaces.MultiBinary) else None
        self.width: int = sum(part.width for part in self._parts.values())
        if isinstance(space, spaces.Discrete):
            self.width = int(space.n)
        elif self._binary_shape is not None:
            self.width = 2 * int(np.prod(self._binary_shape))

    def flatten(self, mask: Any, field: str, rows: int | None = None) -> Array:
        """An array [rows, width] from a batch, or [1, width] from one mask if `rows` is None."""
        if mask is None:
            return np.ones((1 if rows is None else rows, self.width), np.bool_)
        if rows and _holds_objects(mask) and len(mask) == rows:
            return np.concatenate([self.flatten(m, f"{field}[{i}]") for i, m in enumerate(mask)])
        if self._parts and self._has_parts(mask, rows):
            flat = [
                part.flatten(mask[key], f"{field}[{key!r}]", rows)
                for key, part in self._parts.items()
            ]
            return np.concatenate(flat, axis=1)
        array = to_array(mask, field)
        leading = () if rows is None else (rows,)
        if self._binary_shape is not None and array.shape == leading + self._binary_shape:
            if not np.isin(array, (0, 1, 2)).all():
                raise invalid_argument(f"{field} must hold 0, 1, or 2 for either")
            return np.stack([array != 1, array != 0], axis=-1).reshape(-1, self.width)
        if array.shape != (*leading, self.width):
            raise invalid_argument(
                f"{field} has shape {array.shape}, but must have shape {(*leading, self.width)}, "
                "with a flag for each choice"
            )
        return array[None] if rows is None else array

    def _has_parts(self, mask: Any, rows: int | None) -> bool:
        if self._container is Mapping:
            return isinstance(mask, Mapping) and all(key in mask for key in self._parts)
        is_sequence = isinstance(mask, tuple) or (rows is None and isinstance(mask, list))
        return is_sequence and len(mask) == len(self._parts) and not np.isscalar(mask[0])


def _parts(space: Space) -> dict[Any, Space]:
    if isinstance(space, spaces.Dict):
        return dict(space.spaces)
    if isinstance(space, spaces.Tuple):
        return dict(enumerate(space.spaces))
    if isinstance(space, spaces.MultiDiscrete):
        return {
            index: spaces.MultiDiscrete(counts) if counts.ndim else spaces.Discrete(int(counts))
            for index, counts in enumerate(space.nvec)
        }
    return {}


def _holds_objects(masks: Any) -> bool:
    """Whether a batch is a sequence of single masks, as vector environments make of tuples."""
    return isinstance(masks, list) or (isinstance(masks, np.ndarray) and masks.dtype == object)
