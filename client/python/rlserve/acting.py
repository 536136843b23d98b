"""Asking an agent's policy for actions and values."""

import dataclasses
import functools
from typing import Any

import numpy as np
from grpc import StatusCode

from rlserve.codec import Codec
from rlserve.connection import Connection
from rlserve.errors import error_from_proto, failed_precondition, invalid_argument
from rlserve.masks import MaskCodec
from rlserve.memory import Memory
from rlserve.spaces import Space
from rlserve.table import Codecs
from rlserve.tensors import Array, read_tensor, to_array, to_tensor, write_tensor
from rlserve.v1 import agent_service_pb2 as pb
from rlserve.v1.tensor_pb2 import TENSOR_FORM_DATA

_UNARY_MAY_WORK = StatusCode.UNAVAILABLE.value[0], StatusCode.RESOURCE_EXHAUSTED.value[0]
_VALUE_METHODS = {
    "action_values": "values",
    "state_values": "state_values",
    "probabilities": "probabilities",
}


@dataclasses.dataclass(frozen=True)
class Decision:
    """An action and where it came from. For a batch, all but the version have a row for each."""

    action: Any
    probability: Any  # Or density, with which the action was drawn.
    id: Any  # For the `decision_ids` of `Agent.update`.
    policy_version: int


class Acting:
    """The part of `Agent` that is about its policy."""

    name: str
    _connection: Connection

    def __init__(self, spaces: tuple[Space, Space], memory_size: int) -> None:
        self.observation_space, self.action_space = spaces
        self.memory_size = memory_size
        self._observations, self._actions = map(Codec.of, spaces)

    def act(
        self,
        observation: Any,
        mask: Any = None,
        greedy: bool = True,
        *,
        memory: Memory | None = None,
    ) -> Any:
        """Chooses an action, and learns nothing. It moves `memory` on by a step."""
        return self._act(observation, mask, greedy, memory)[0]

    def decide(
        self,
        observation: Any,
        mask: Any = None,
        greedy: bool = False,
        *,
        memory: Memory | None = None,
    ) -> Decision:
        """`act` for collecting experience: it explores by default, and says how it chose."""
        action, response, batched = self._act(observation, mask, greedy, memory)
        probabilities, first = read_tensor(response.probabilities), response.first_decision_id
        if not batched:
            return Decision(action, probabilities.item(), first, response.policy_version)
        ids = np.arange(len(probabilities), dtype=np.uint64) + np.uint64(first)
        return Decision(action, probabilities, ids, response.policy_version)

    def values(self, observation: Any) -> Array:
        """The value of each action. Those of several parts come with the last varying fastest."""
        return self._read_values("action_values", observation, memory=Memory())

    def state_values(
        self, observation: Any, mask: Any = None, *, memory: Memory | None = None
    ) -> Any:
        """Ask before acting on the observation: this reads `memory` and does not move it on."""
        return self._read_values("state_values", observation, mask, memory=memory)

    def probabilities(
        self,
        observation: Any,
        mask: Any = None,
        greedy: bool = False,
        *,
        memory: Memory | None = None,
    ) -> Array:
        """The chance that the policy takes each action. `memory` is as for `state_values`."""
        return self._read_values("probabilities", observation, mask, greedy, memory)

    def distribution(self, observation: Any) -> tuple[Array, Array]:
        """The atoms, which are returns in rising order, and each action's chance of each."""
        request = pb.GetValuesRequest(agent=self.name, distributions=True, form=TENSOR_FORM_DATA)
        batched = self._describe(request, observation, None, Memory())
        values = self._connection.call(request, pb.GetValuesResponse).values
        if not values.atoms.data:
            raise failed_precondition(
                f"agent {self.name} has no distributions: use rainbow, with categorical on"
            )
        rows = read_tensor(values.atom_probabilities)
        return read_tensor(values.atoms), rows if batched else rows[0]

    def set_values(
        self,
        observation: Any,
        values: Any = None,
        *,
        state_values: Any = None,
        probabilities: Any = None,
    ) -> None:
        """Overwrites entries of a tabular agent, shaped as the methods above return them."""
        batched = self._observations.is_batch(observation)
        given = pb.Values(
            action_values=to_tensor(values, "values", batched),
            state_values=to_tensor(state_values, "state_values", batched),
            probabilities=to_tensor(probabilities, "probabilities", batched),
        )
        request = pb.SetValuesRequest(agent=self.name, values=given)
        self._observations.write(observation, "observation", batched, request.observations)
        self._connection.call(request, pb.SetValuesResponse)

    @functools.cached_property
    def _codecs(self) -> Codecs:
        return Codecs(self._observations, self._actions, MaskCodec(self.action_space))

    def _describe(
        self,
        request: pb.ActRequest | pb.GetValuesRequest,
        observation: Any,
        mask: Any,
        memory: Memory | None,
    ) -> bool:
        """Puts one observation or a batch in `request`, and says whether it was a batch."""
        if memory is None:
            if self.memory_size:
                raise invalid_argument(
                    f"agent {self.name} has memory: make a rlserve.Memory() for each episode, "
                    "and pass it as memory= at every step"
                )
        elif not isinstance(memory, Memory):
            raise invalid_argument(f"memory is a {type(memory).__name__}, but must be a Memory")
        elif memory.state is not None:
            write_tensor(to_array(memory.state, "memory"), request.memory)
        batched = self._observations.is_batch(observation)
        if batched:
            self._observations.write(observation, "observation", True, request.observations)
        else:
            self._observations.write_one(observation, "observation", request.observations)
        if mask is not None:
            rows = request.observations[0].shape[0] if batched else None
            write_tensor(self._codecs.masks.flatten(mask, "mask", rows), request.masks)
        return batched

    def _act(
        self, observation: Any, mask: Any, greedy: bool, memory: Memory | None
    ) -> tuple[Any, pb.ActResponse, bool]:
        streamed, connection = pb.StreamActRequest(), self._connection
        request = streamed.act
        request.agent, request.greedy, request.form = self.name, bool(greedy), TENSOR_FORM_DATA
        batched = self._describe(request, observation, mask, memory)
        answer = connection.act_shortcut.exchange(
            streamed, pb.StreamActResponse, connection.begin_shortcut
        )
        if answer is not None and answer.HasField("act"):
            response = answer.act
        elif answer is None or answer.error.code in _UNARY_MAY_WORK:
            response = connection.call(request, pb.ActResponse)
        else:
            raise error_from_proto(answer.error)
        if memory is not None and response.memory.data:
            memory.state = read_tensor(response.memory)
        read = self._actions.read if batched else self._actions.read_one
        return read(response.actions), response, batched

    def _read_values(
        self,
        field: str,
        observation: Any,
        mask: Any = None,
        greedy: bool = False,
        memory: Memory | None = None,
    ) -> Array:
        request = pb.GetValuesRequest(agent=self.name, greedy=bool(greedy), form=TENSOR_FORM_DATA)
        batched = self._describe(request, observation, mask, memory)
        values = self._connection.call(request, pb.GetValuesResponse).values
        present = [name for name in _VALUE_METHODS if getattr(values, name).data]
        if field not in present:
            others = " or ".join(f"{_VALUE_METHODS[name]}()" for name in present)
            raise failed_precondition(
                f"agent {self.name} has no {field.replace('_', ' ')}: try {others or 'act()'}"
            )
        rows = read_tensor(getattr(values, field))
        return rows if batched else rows[0]
