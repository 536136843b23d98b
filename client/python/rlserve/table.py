"""Transitions, from what a caller gives to the tensors of an `UpdateRequest`."""

from typing import Any, NamedTuple

from rlserve.arguments import refuse_empty
from rlserve.codec import Codec
from rlserve.masks import MaskCodec
from rlserve.tensors import Array, to_rows, write_tensor
from rlserve.v1 import agent_service_pb2 as pb

_OPTIONAL = {
    "terminated",
    "truncated",
    "masks",
    "next_masks",
    "next_actions",
    "behavior_probabilities",
}


class Codecs(NamedTuple):
    observations: Codec
    actions: Codec
    masks: MaskCodec


class Table:
    """Takes the request's fields by name. Unless `batched`, they are those of one transition."""

    def __init__(self, codecs: Codecs, batched: bool, rewards: Any, **fields: Any) -> None:
        rewards = to_rows(rewards, "rewards", batched)
        self.rows = len(rewards)
        # A field of a space comes once for each leaf.
        self.columns: list[tuple[str, Array]] = [("rewards", rewards)]
        for name, given in fields.items():
            if given is None and name in _OPTIONAL:
                continue
            if name.endswith("observations"):
                arrays = codecs.observations.split(given, name, batched)
            elif name.endswith("actions"):
                arrays = codecs.actions.split(given, name, batched)
            elif name.endswith("masks"):
                arrays = [codecs.masks.flatten(given, name, self.rows if batched else None)]
            else:
                refuse_empty(self.rows, **{name: given})
                arrays = [to_rows(given, name, batched)]
            self.columns += [(name, array) for array in arrays]

    def write(self, rows: slice, request: pb.UpdateRequest) -> None:
        for name, array in self.columns:
            field = getattr(request, name)
            has_leaves = name.endswith(("observations", "actions"))
            write_tensor(array[rows], field.add() if has_leaves else field)
