"""A hosted learner and its policy."""

import functools
import os
import time
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

from rlserve import arguments
from rlserve.acting import Acting
from rlserve.arguments import INT64_MAX, UINT64_MAX
from rlserve.connection import Connection
from rlserve.errors import invalid_argument
from rlserve.files import replace_file
from rlserve.fit import FitResult, fit_env, fit_vector_env
from rlserve.interaction import Interaction
from rlserve.records import AgentInfo
from rlserve.runs import Runs
from rlserve.self_play import SelfPlay
from rlserve.spaces import Space, conform
from rlserve.table import Table
from rlserve.tensors import to_array
from rlserve.upload import Upload, send_file, send_table
from rlserve.v1 import agent_service_pb2 as pb
from rlserve.writer import Writer


class Agent(Acting, Runs, SelfPlay):
    """Made by `Client.create_agent` or `Client.agent`. Thread-safe.

    Methods that take an observation also take a batch of them, and then return a batch. If the
    agent has a `memory_size`, they need a `Memory` too.
    """

    def __init__(
        self,
        connection: Connection,
        writer: Writer,
        name: str,
        spaces: tuple[Space, Space],
        memory_size: int,
    ) -> None:
        Runs.__init__(self, connection, name)
        Acting.__init__(self, spaces, memory_size)
        self._writer = writer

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
        exception or a Ctrl-C, the agent keeps what it has learned. It carries on across a restart
        of the server, and the episodes that were cut count as truncated.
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
        # Only the learners of discrete actions are known to reach their scores a step behind.
        overlap = gymnasium.spaces.flatten_space(action_space).dtype not in (np.float32, np.float64)
        start = time.perf_counter()
        with Interaction(
            self._connection, self.name, spaces, lanes, real_time=False, learn_after_reply=overlap
        ) as stream:
            returns = loop(stream, steps, seed) if steps else []
            stream.await_learning()
        return FitResult(steps, time.perf_counter() - start, returns)

    def interact(
        self, lanes: int = 1, *, real_time: bool = False, reward_delay: int = 0
    ) -> Interaction:
        """Opens a stream for a simulator that owns its loop.

        A `real_time` stream is answered from the latest policy, without waiting for the learner.
        A reward may name a decision that is up to `reward_delay` of its lane's steps old.
        """
        spaces = self.observation_space, self.action_space
        return Interaction(
            self._connection, self.name, spaces, lanes, bool(real_time), reward_delay
        )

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
        reward_delay: int | None = None,
        writer_id: str | None = None,
        sequence: int | None = None,
    ) -> int:
        """Learns from all the rows or none, and returns the agent's count of transitions.

        A scalar reward means one transition, without the leading axis. The rows of a lane are
        consecutive in time, across calls too; without `lanes`, rows are unrelated.

        From a call with a `reward_delay` on, this client's newest rows, as many as that, wait for
        `add_reward` before they are learned from. They need `decision_ids`.

        If the server is lost, the update is sent again and counts once. For the same safety
        across restarts of your program, give a lasting `writer_id` and a rising `sequence`.
        """
        if sequence is not None and not writer_id:
            raise invalid_argument("sequence needs a writer_id")
        batched = to_array(rewards, "rewards").ndim > 0
        table = Table(
            self._codecs,
            batched,
            rewards,
            observations=observations,
            actions=actions,
            next_observations=next_observations,
            terminated=terminated,
            truncated=truncated,
            masks=masks,
            next_masks=next_masks,
            next_actions=next_actions,
            behavior_probabilities=behavior_probabilities,
        )
        arguments.refuse_empty(table.rows, decision_ids=decision_ids, lanes=lanes)
        request = pb.UpdateRequest(
            agent=self.name,
            reward_delay=arguments.optional_integer(reward_delay, "reward_delay"),
            writer_id=arguments.text(writer_id or "", "writer_id"),
            sequence=arguments.optional_integer(sequence, "sequence", 1, UINT64_MAX),
        )
        table.write(slice(None), request)
        if decision_ids is not None:
            request.decision_ids.extend(arguments.integers(decision_ids, "decision_ids", np.uint64))
        if lanes is not None:
            request.lanes.extend(arguments.integers(lanes, "lanes", np.int64))
        return self._writer.send(request).transitions

    def add_reward(self, rewards: Any, decision_ids: Any) -> None:
        """Adds to the rewards of decisions from `decide`, all or none. Any client may call it.

        Their rows must be waiting, or yet to be given to `update` with these ids.
        """
        ids = arguments.integers(decision_ids, "decision_ids", np.uint64)
        amounts = to_array(rewards, "rewards").ravel().tolist()
        if len(amounts) != len(ids):
            raise invalid_argument(f"there are {len(amounts)} rewards, but {len(ids)} decision_ids")
        request = pb.UpdateRequest(agent=self.name)
        for decision_id, amount in zip(ids, amounts, strict=True):
            request.late_rewards.add(decision_id=decision_id, reward=amount)
        if ids:
            self._writer.send(request)

    def flush(self, writer_id: str | None = None) -> int:
        """Ends this client's `reward_delay`, and learns from the rows that were waiting."""
        writer_id = arguments.text(writer_id or "", "writer_id")
        request = pb.UpdateRequest(agent=self.name, reward_delay=0, writer_id=writer_id)
        return self._writer.send(request).transitions

    def upload(
        self,
        observations: Any,
        actions: Any = None,
        rewards: Any = None,
        next_observations: Any = None,
        terminated: Any = None,
        truncated: Any = None,
        *,
        episodes: Any = None,
        masks: Any = None,
        next_masks: Any = None,
        upload_id: str | None = None,
    ) -> Upload:
        """Stores logged transitions, all or none, for `train(logged=True)`.

        Give the path of a CSV file alone, or arrays of any length with a row per transition. An
        upload with the `upload_id` of an earlier one adds nothing.
        """
        first = pb.UploadRequest(
            agent=self.name, upload_id=arguments.text(upload_id or "", "upload_id")
        )
        if isinstance(observations, str | os.PathLike):
            others = actions, rewards, next_observations, terminated, truncated, episodes, masks
            if any(other is not None for other in (*others, next_masks)):
                raise invalid_argument("give either a file or arrays, not both")
            return send_file(self._connection, first, observations)
        table = Table(
            self._codecs,
            True,
            rewards,
            observations=observations,
            actions=actions,
            next_observations=next_observations,
            terminated=terminated,
            truncated=truncated,
            masks=masks,
            next_masks=next_masks,
        )
        return send_table(self._connection, first, table, episodes)

    def info(self) -> AgentInfo:
        response = self._connection.call(pb.GetAgentRequest(agent=self.name), pb.GetAgentResponse)
        return AgentInfo.from_proto(response.agent)

    def save(self) -> None:
        """Returns once everything that the agent has learned is on disk."""
        self._connection.call(pb.SaveAgentRequest(agent=self.name), pb.SaveAgentResponse)

    def export_onnx(self, path: str | os.PathLike[str]) -> None:
        """Writes the policy that answers greedy `act` as an ONNX model, whole or not at all."""
        parts = self._connection.watch(pb.ExportRequest(agent=self.name), pb.ExportResponse)
        replace_file(path, (part.chunk for part in parts))

    def delete(self) -> None:
        """Stops the agent's run and removes the agent with its files."""
        self._connection.call(pb.DeleteAgentRequest(agent=self.name), pb.DeleteAgentResponse)
