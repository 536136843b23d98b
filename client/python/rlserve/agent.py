"""A hosted learner and its policy."""

import dataclasses
import functools
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import gymnasium
import numpy as np

from rlserve import arguments
from rlserve.arguments import INT64_MAX, UINT64_MAX, EnvSource
from rlserve.codec import Codec
from rlserve.connection import Connection
from rlserve.errors import failed_precondition, invalid_argument
from rlserve.fit import FitResult, fit_env, fit_vector_env
from rlserve.interaction import Interaction
from rlserve.masks import MaskCodec
from rlserve.records import AgentInfo, Evaluation, HistoryPoint, Run
from rlserve.spaces import Space, conform
from rlserve.tensors import Array, read_tensor, to_array, to_tensor, write_tensor
from rlserve.v1 import agent_service_pb2 as pb
from rlserve.v1 import training_service_pb2 as training_pb
from rlserve.v1.tensor_pb2 import TENSOR_FORM_DATA
from rlserve.writer import Writer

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


class Agent:
    """Made by `Client.create_agent` or `Client.agent`. Thread-safe.

    Methods that take an observation also take a batch of them, and then return a batch.
    """

    def __init__(
        self, connection: Connection, writer: Writer, name: str, spaces: tuple[Space, Space]
    ) -> None:
        self.name = name
        self.observation_space, self.action_space = spaces
        self._connection = connection
        self._writer = writer
        self._observations, self._actions = map(Codec.of, spaces)

    def __repr__(self) -> str:
        return f"<rlserve.Agent {self.name!r} at {self._connection.address}>"

    def fit(
        self,
        env: gymnasium.Env[Any, Any] | gymnasium.vector.VectorEnv[Any, Any, Any],
        steps: int,
        *,
        seed: int | None = None,
    ) -> FitResult:
        """Learns from exactly `steps` transitions of a simulator in this process.

        `seed` goes to its first reset, and masks come from `info["action_mask"]`. After an
        exception or a Ctrl-C, the agent keeps what it has learned.
        """
        steps = arguments.integer(steps, "steps", high=INT64_MAX)
        seed = arguments.optional_seed(seed)
        loop: Callable[[Interaction, int, int | None], list[float]]
        if isinstance(env, gymnasium.vector.VectorEnv):
            loop, lanes = functools.partial(fit_vector_env, env), env.num_envs
            observation_space, action_space = env.single_observation_space, env.single_action_space
        elif isinstance(env, gymnasium.Env):
            loop, lanes = functools.partial(fit_env, env), 1
            observation_space, action_space = env.observation_space, env.action_space
        else:
            raise invalid_argument(
                f"env is {env!r}, but must be a gymnasium.Env or a gymnasium.vector.VectorEnv; "
                "`train` takes the id of a hosted one"
            )
        spaces = (
            conform(observation_space, self.observation_space, "the simulator's observation_space"),
            conform(action_space, self.action_space, "the simulator's action_space"),
        )
        start = time.perf_counter()
        with Interaction(self._connection, self.name, spaces, lanes, real_time=False) as stream:
            returns = loop(stream, steps, seed) if steps else []
        return FitResult(steps, time.perf_counter() - start, returns)

    def interact(self, lanes: int = 1, *, real_time: bool = False) -> Interaction:
        """Opens a stream for a simulator that owns its loop.

        A `real_time` stream is answered from the latest policy, without waiting for the learner.
        """
        spaces = self.observation_space, self.action_space
        return Interaction(self._connection, self.name, spaces, lanes, bool(real_time))

    def act(self, observation: Any, mask: Any = None, greedy: bool = True) -> Any:
        """Chooses an action, and learns nothing."""
        return self._act(observation, mask, greedy)[0]

    def decide(self, observation: Any, mask: Any = None, greedy: bool = False) -> Decision:
        """`act` for collecting experience: it explores by default, and says how it chose."""
        action, response, batched = self._act(observation, mask, greedy)
        probabilities, first = read_tensor(response.probabilities), response.first_decision_id
        if not batched:
            return Decision(action, probabilities.item(), first, response.policy_version)
        ids = np.arange(len(probabilities), dtype=np.uint64) + np.uint64(first)
        return Decision(action, probabilities, ids, response.policy_version)

    def update(
        self,
        observations: Any,
        actions: Any,
        rewards: Any,
        next_observations: Any,
        terminated: Any = None,
        truncated: Any = None,
        *,
        masks: Any = None,
        next_masks: Any = None,
        next_actions: Any = None,
        behavior_probabilities: Any = None,
        decision_ids: Any = None,
        lanes: Any = None,
        writer_id: str | None = None,
        sequence: int | None = None,
    ) -> int:
        """Learns from all the rows or none, and returns the agent's count of transitions.

        A scalar reward means one transition, without the leading axis. The rows of a lane are
        consecutive in time, across calls too; without `lanes`, rows are unrelated.

        If the connection drops, the update is sent once more and counts once. For the same safety
        across restarts of your program, give a lasting `writer_id` and a rising `sequence`.
        """
        if sequence is not None and not writer_id:
            raise invalid_argument("sequence needs a writer_id")
        rewards = to_array(rewards, "rewards")
        batched = rewards.ndim > 0
        arguments.refuse_empty(
            rewards.size,
            terminated=terminated,
            truncated=truncated,
            behavior_probabilities=behavior_probabilities,
            decision_ids=decision_ids,
            lanes=lanes,
        )
        request = pb.UpdateRequest(
            agent=self.name,
            rewards=to_tensor(rewards, "rewards", batched),
            terminated=to_tensor(terminated, "terminated", batched),
            truncated=to_tensor(truncated, "truncated", batched),
            behavior_probabilities=to_tensor(
                behavior_probabilities, "behavior_probabilities", batched
            ),
            writer_id=arguments.text(writer_id or "", "writer_id"),
            sequence=arguments.optional_integer(sequence, "sequence", 1, UINT64_MAX),
        )
        self._observations.write(observations, "observations", batched, request.observations)
        self._observations.write(
            next_observations, "next_observations", batched, request.next_observations
        )
        self._actions.write(actions, "actions", batched, request.actions)
        if next_actions is not None:
            self._actions.write(next_actions, "next_actions", batched, request.next_actions)
        for field, given in (("masks", masks), ("next_masks", next_masks)):
            if given is not None:
                flat = self._masks.flatten(given, field, len(rewards) if batched else None)
                write_tensor(flat, getattr(request, field))
        if decision_ids is not None:
            request.decision_ids.extend(arguments.integers(decision_ids, "decision_ids", np.uint64))
        if lanes is not None:
            request.lanes.extend(arguments.integers(lanes, "lanes", np.int64))
        return self._writer.send(request).transitions

    def values(self, observation: Any) -> Array:
        """The value of each action. Those of several parts come with the last varying fastest."""
        return self._read_values("action_values", observation)

    def state_values(self, observation: Any, mask: Any = None) -> Any:
        return self._read_values("state_values", observation, mask)

    def probabilities(self, observation: Any, mask: Any = None, greedy: bool = False) -> Array:
        """The chance that the policy takes each action."""
        return self._read_values("probabilities", observation, mask, greedy)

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

    def info(self) -> AgentInfo:
        response = self._connection.call(pb.GetAgentRequest(agent=self.name), pb.GetAgentResponse)
        return AgentInfo.from_proto(response.agent)

    def save(self) -> None:
        """Returns once everything that the agent has learned is on disk."""
        self._connection.call(pb.SaveAgentRequest(agent=self.name), pb.SaveAgentResponse)

    def delete(self) -> None:
        """Stops the agent's run and removes the agent with its files."""
        self._connection.call(pb.DeleteAgentRequest(agent=self.name), pb.DeleteAgentResponse)

    def train(
        self,
        steps: int | None = None,
        *,
        seconds: float | None = None,
        env: EnvSource | None = None,
        env_options: Mapping[str, Any] | None = None,
        num_envs: int | None = None,
        eval_episodes: int | None = None,
        wait: bool = True,
    ) -> Run:
        """Trains inside the server, on the agent's own environment unless given another.

        With no limit it stops at the pass mark or the algorithm's budget. If it is to `wait`, it
        returns the finished run, raises the error of one that failed, and stops it at Ctrl-C.
        """
        request = training_pb.StartRunRequest(
            agent=self.name,
            env=arguments.optional_env_config(env, env_options),
            steps=arguments.optional_integer(steps, "steps", high=INT64_MAX),
            seconds=None if seconds is None else arguments.real(seconds, "seconds"),
            eval_episodes=arguments.optional_integer(eval_episodes, "eval_episodes"),
            num_envs=arguments.optional_integer(num_envs, "num_envs", low=1),
        )
        run = Run.from_proto(self._connection.call(request, training_pb.StartRunResponse).run)
        try:
            for latest in self.watch() if wait else ():
                run = latest
        except KeyboardInterrupt:
            self.stop()
            raise
        if run.error:
            raise run.error
        return run

    def watch(self) -> Iterator[Run]:
        """Yields the state of the hosted run ten times a second, until it is over."""
        request = training_pb.WatchRunRequest(agent=self.name)
        for response in self._connection.watch(request, training_pb.WatchRunResponse):
            yield Run.from_proto(response.run)

    def stop(self) -> Run:
        """Stops the hosted run, and returns when the agent is saved."""
        request = training_pb.StopRunRequest(agent=self.name)
        return Run.from_proto(self._connection.call(request, training_pb.StopRunResponse).run)

    def evaluate(
        self,
        episodes: int = 100,
        *,
        env: EnvSource | None = None,
        env_options: Mapping[str, Any] | None = None,
        seed: int | None = None,
        greedy: bool = True,
    ) -> Evaluation:
        """Plays fresh episodes of a hosted environment, and changes nothing in the agent."""
        request = training_pb.EvaluateRequest(
            agent=self.name,
            env=arguments.optional_env_config(env, env_options),
            episodes=arguments.integer(episodes, "episodes", low=1),
            seed=arguments.optional_seed(seed),
            explore=not greedy,
        )
        return Evaluation.from_proto(self._connection.call(request, training_pb.EvaluateResponse))

    def history(self) -> list[HistoryPoint]:
        """The measurements taken as the agent learned, oldest first."""
        request = training_pb.GetHistoryRequest(agent=self.name)
        chunks = self._connection.watch(request, training_pb.GetHistoryResponse)
        return [HistoryPoint.from_proto(point) for chunk in chunks for point in chunk.points]

    @functools.cached_property
    def _masks(self) -> MaskCodec:
        return MaskCodec(self.action_space)

    def _describe(
        self, request: pb.ActRequest | pb.GetValuesRequest, observation: Any, mask: Any
    ) -> bool:
        """Puts one observation or a batch in `request`, and says whether it was a batch."""
        batched = self._observations.is_batch(observation)
        if batched:
            self._observations.write(observation, "observation", True, request.observations)
        else:
            self._observations.write_one(observation, "observation", request.observations)
        if mask is not None:
            rows = request.observations[0].shape[0] if batched else None
            write_tensor(self._masks.flatten(mask, "mask", rows), request.masks)
        return batched

    def _act(self, observation: Any, mask: Any, greedy: bool) -> tuple[Any, pb.ActResponse, bool]:
        request = pb.ActRequest(agent=self.name, greedy=bool(greedy), form=TENSOR_FORM_DATA)
        batched = self._describe(request, observation, mask)
        response = self._connection.call(request, pb.ActResponse)
        read = self._actions.read if batched else self._actions.read_one
        return read(response.actions), response, batched

    def _read_values(
        self, field: str, observation: Any, mask: Any = None, greedy: bool = False
    ) -> Array:
        request = pb.GetValuesRequest(agent=self.name, greedy=bool(greedy), form=TENSOR_FORM_DATA)
        batched = self._describe(request, observation, mask)
        values = self._connection.call(request, pb.GetValuesResponse).values
        present = [name for name in _VALUE_METHODS if getattr(values, name).data]
        if field not in present:
            others = " or ".join(f"{_VALUE_METHODS[name]}()" for name in present)
            raise failed_precondition(
                f"agent {self.name} has no {field.replace('_', ' ')}: try {others or 'act()'}"
            )
        rows = read_tensor(getattr(values, field))
        return rows if batched else rows[0]
