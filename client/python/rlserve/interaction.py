"""A stream on which a simulator says what happened and gets its next actions."""

import struct
from typing import Any, NamedTuple

import numpy as np
from grpc import StatusCode

from rlserve.arguments import UINT64_MAX, integer, integers, optional_integer, real, refuse_empty
from rlserve.codec import Codec
from rlserve.connection import MAX_REPLY_BYTES, Connection, Outage
from rlserve.errors import Error, error_from_proto, failed_precondition
from rlserve.masks import MaskCodec
from rlserve.spaces import Space
from rlserve.tensors import Array, to_rows, write_tensor
from rlserve.v1 import agent_service_pb2 as pb
from rlserve.v1 import tensor_pb2

_FLOAT64 = struct.Struct("<d")


class Rows(NamedTuple):
    """An `InteractRequest` as arrays: the observations' leaves, and other fields by name."""

    leaves: list[Array]
    columns: dict[str, Array]


class Interaction:
    """Made by `Agent.interact`. Each lane is one simulator's sequence of episodes.

    A refused call changes nothing and leaves the stream open. For one thread at a time.

    It carries on when the server comes back after a loss, unless it has a `reward_delay`, and
    counts that in `reconnections`. The episodes under way count as truncated, and each lane's next
    row starts a new one: the agent does not learn from that row's step.
    """

    def __init__(
        self,
        connection: Connection,
        agent: str,
        spaces: tuple[Space, Space],
        lanes: int,
        real_time: bool,
        reward_delay: int = 0,
        learn_after_reply: bool = False,
    ) -> None:
        self.observations, self.actions = map(Codec.of, spaces)
        self.masks = MaskCodec(spaces[1])
        self._decisions: dict[int, int] = {}
        opening = pb.InteractRequest.Open(
            agent=agent,
            lane_count=integer(lanes, "lanes", low=1),
            form=tensor_pb2.TENSOR_FORM_DATA,
            real_time=real_time,
            reward_delay=integer(reward_delay, "reward_delay"),
            learn_after_reply=learn_after_reply,
            max_reply_bytes=MAX_REPLY_BYTES,
        )
        self._is_delayed = opening.reward_delay > 0
        self._connection, self._opening = connection, opening
        self._cut: set[int] = set()  # The lanes that have had no row since a reconnection.
        self._loss: Error | None = None  # Until the stream has been opened anew.
        self.reconnections = 0
        self._open(Outage(connection))
        self._default_lanes = np.arange(opening.lane_count).tobytes()

    def start(self, observation: Any, mask: Any = None, *, lane: int = 0) -> Any:
        """Begins an episode and returns its first action."""
        request = self._one_row(observation, mask, lane)
        request.starts.data = b"\1"
        return self.actions.read_one(self._exchange(request).actions)

    def step(
        self,
        observation: Any,
        reward: float,
        terminated: bool = False,
        truncated: bool = False,
        mask: Any = None,
        *,
        lane: int = 0,
    ) -> Any:
        """Reports what the last action led to. Returns the next, or None if the episode is over."""
        response = self._exchange(
            self.report(observation, reward, terminated, truncated, mask, lane)
        )
        return None if terminated or truncated else self.actions.read_one(response.actions)

    def report(
        self,
        observation: Any,
        reward: float,
        terminated: bool,
        truncated: bool,
        mask: Any,
        lane: int = 0,
    ) -> pb.InteractRequest:
        """What `step` would send. It is a copy, so the simulator may reuse its buffers."""
        request = self._one_row(observation, mask, lane)
        request.rewards.data = _FLOAT64.pack(real(reward, "reward"))
        if terminated or truncated:
            request.terminated.data = bytes([bool(terminated)])
            request.truncated.data = bytes([bool(truncated)])
        return request

    def start_after(self, ending: pb.InteractRequest, observation: Any, mask: Any) -> Any:
        """Sends the `report` of lane 0's last step, and then does `start`.

        It takes one round trip if the two rows have the same types.
        """
        opening = self._one_row(observation, mask, 0)
        pairs = list(zip(ending.observations, opening.observations, strict=True))
        if mask is not None or ending.HasField("masks"):
            pairs.append((ending.masks, opening.masks))
        if any(last.dtype != first.dtype for last, first in pairs):
            self._exchange(ending)
            return self.start(observation, mask)
        for last, first in pairs:
            last.ClearField("shape")  # The codecs have checked it.
            last.data += first.data
        ending.lanes.extend((0, 0))
        ending.starts.data = b"\0\1"
        ending.rewards.data += _FLOAT64.pack(0)
        ending.terminated.data += b"\0"
        ending.truncated.data += b"\0"
        return self.actions.read_one(self._exchange(ending, rows=2).actions)

    def decision_id(self, lane: int = 0) -> int:
        """Names the last action that the lane was given, on a stream with a `reward_delay`."""
        if lane not in self._decisions:
            raise failed_precondition(
                f"lane {lane} has not acted, or the stream was opened without a reward_delay"
            )
        return self._decisions[lane]

    def add_reward(self, reward: float, *, lane: int = 0, decision_id: int | None = None) -> None:
        """Adds to the reward for the lane's last action, before the `step` that follows it.

        With a `decision_id` it is for that action, which may be up to `reward_delay` steps older.
        """
        request = pb.InteractRequest()
        request.extra_rewards.add(
            lane=integer(lane, "lane"),
            reward=real(reward, "reward"),
            decision_id=optional_integer(decision_id, "decision_id", 1, UINT64_MAX),
        )
        self._exchange(request, rows=0)

    def send(
        self,
        observations: Any,
        rewards: Any = None,
        terminated: Any = None,
        truncated: Any = None,
        *,
        starts: Any = None,
        masks: Any = None,
        lanes: Any = None,
    ) -> tuple[Array, Any]:
        """`start` and `step` for many rows, which apply in order; lanes default to 0, 1, 2...

        Returns the lanes that must now act, and a batch of their actions or None if there are none.
        """
        leaves = self.observations.split(observations, "observations", batched=True)
        given = dict(rewards=rewards, terminated=terminated, truncated=truncated, starts=starts)
        refuse_empty(len(leaves[0]), lanes=lanes, **given)
        columns = {k: to_rows(v, k, batched=True) for k, v in given.items() if v is not None}
        if masks is not None:
            columns["masks"] = self.masks.flatten(masks, "masks", len(leaves[0]))
        if lanes is not None:
            columns["lanes"] = np.array(integers(lanes, "lanes", np.int32))
        response = self.send_rows(Rows(leaves, columns))
        acting = np.array(response.lanes[:], np.int64)
        return acting, self.actions.read(response.actions) if len(acting) else None

    def send_rows(self, rows: Rows) -> pb.InteractResponse:
        request, count = pb.InteractRequest(), len(rows.leaves[0])
        for leaf in rows.leaves:
            write_tensor(leaf, request.observations.add())
        for name, column in rows.columns.items():
            if name != "lanes":
                write_tensor(column, getattr(request, name))
            elif len(column) != count or column.tobytes() != self._default_lanes:
                request.lanes.extend(column.tolist())
        return self._exchange(request, count)

    def await_learning(self) -> None:
        """Returns when the agent has learned from all that was sent, and raises if it failed."""
        self._exchange(pb.InteractRequest(), rows=0)

    def agent_transitions(self) -> int:
        """All that the agent has accepted, from any client."""
        request = pb.GetAgentRequest(agent=self._opening.agent)
        return self._connection.call(request, pb.GetAgentResponse).agent.transitions

    def close(self) -> None:
        """Steps that await rewards are learned from, and episodes under way count as truncated."""
        self._loss = None
        self._stream.close()

    def __enter__(self) -> "Interaction":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _one_row(self, observation: Any, mask: Any, lane: int) -> pb.InteractRequest:
        request = pb.InteractRequest()
        self.observations.write_one(observation, "observation", request.observations)
        if mask is not None:
            write_tensor(self.masks.flatten(mask, "mask"), request.masks)
        if lane != 0:
            request.lanes.append(integer(lane, "lane"))
        return request

    def _open(self, outage: Outage) -> None:
        while True:
            stream, response = self._connection.open(
                pb.InteractRequest(open=self._opening), pb.InteractResponse, outage
            )
            if not response.HasField("error"):
                self._stream = stream
                return
            stream.close()
            outage.ride(error_from_proto(response.error))

    def _exchange(self, request: pb.InteractRequest, rows: int = 1) -> pb.InteractResponse:
        outage = None
        while True:
            if self._loss:
                outage = outage or Outage(self._connection)
                self._stream.close()
                outage.ride(self._loss)
                self._open(outage)
                self._loss, self._cut = None, set(range(self._opening.lane_count))
                self.reconnections += 1
            try:
                return self._deliver(request, rows)
            except Error as error:
                # A new stream would give the decision ids that the caller holds to other decisions.
                if error.code != StatusCode.UNAVAILABLE or self._is_delayed:
                    raise
                self._loss = error

    def _deliver(self, request: pb.InteractRequest, rows: int) -> pb.InteractResponse:
        if self._cut:
            _restart_lanes(request, rows, self._cut)
        response = self._stream.exchange(request)
        if response.HasField("error"):
            raise error_from_proto(response.error)
        if self._cut:
            self._cut.difference_update(request.lanes or range(rows))
        if self._is_delayed:
            self._decisions.update(zip(response.lanes, response.decision_ids, strict=True))
        return response


def _restart_lanes(request: pb.InteractRequest, rows: int, cut: set[int]) -> None:
    """The server has forgotten these lanes' last actions, so their rows become starts."""
    if request.extra_rewards and request.extra_rewards[0].lane in cut:
        request.ClearField("extra_rewards")
    starts = np.array([lane in cut for lane in request.lanes or range(rows)], np.bool_)
    given = np.frombuffer(request.starts.data, np.uint8)
    if len(starts) and len(given) % len(starts) == 0:  # Otherwise the server refuses the request.
        request.ClearField("starts")
        write_tensor(starts | given.reshape(len(starts), -1).any(axis=1), request.starts)
