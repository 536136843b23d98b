"""What the server reports, as plain values. The messages in proto/ describe every field."""

import dataclasses
from typing import Any

from rlserve.arguments import from_struct
from rlserve.errors import Error, error_from_proto
from rlserve.spaces import Space, space_from_proto
from rlserve.v1 import (
    agent_pb2,
    agent_service_pb2,
    env_service_pb2,
    settings_pb2,
    training_service_pb2,
)


@dataclasses.dataclass(frozen=True)
class Setting:
    """A setting of an algorithm, or an option of an environment."""

    name: str
    accepts: str
    default: Any
    description: str

    @staticmethod
    def from_proto(message: settings_pb2.SettingInfo) -> "Setting":
        default = from_struct(message.default_value)
        return Setting(message.name, message.accepts, default, message.description)


@dataclasses.dataclass(frozen=True)
class AlgorithmInfo:
    name: str
    summary: str
    settings: list[Setting] = dataclasses.field(repr=False)

    @staticmethod
    def from_proto(message: agent_service_pb2.ListAlgorithmsResponse.Entry) -> "AlgorithmInfo":
        settings = list(map(Setting.from_proto, message.settings))
        return AlgorithmInfo(message.name, message.summary, settings)


@dataclasses.dataclass(frozen=True)
class EnvInfo:
    """A registered environment, with its default options."""

    id: str
    summary: str
    observation_space: Space
    action_space: Space
    masked: bool
    max_episode_steps: int | None
    pass_mark: float | None
    options: list[Setting] = dataclasses.field(repr=False)

    @staticmethod
    def from_proto(message: env_service_pb2.ListEnvsResponse.Entry) -> "EnvInfo":
        spec = message.spec
        return EnvInfo(
            id=spec.id,
            summary=message.summary,
            observation_space=space_from_proto(spec.observation_space),
            action_space=space_from_proto(spec.action_space),
            masked=spec.masked,
            max_episode_steps=spec.max_episode_steps or None,
            pass_mark=_optional(spec, "pass_mark"),
            options=list(map(Setting.from_proto, message.options)),
        )


@dataclasses.dataclass(frozen=True)
class Traits:
    """What whoever trains an agent should know about its learner."""

    num_envs: int
    default_steps: int
    keep_best: bool
    off_policy: bool
    memory_size: int


@dataclasses.dataclass(frozen=True)
class AgentInfo:
    """An agent's configuration and progress. Only `Agent.info` fills those from `traits` on."""

    name: str
    algorithm: str
    env_id: str | None
    transitions: int
    episodes: int
    updates: int
    parameters: int
    policy_version: int
    lanes: int
    episode_return: float | None
    statistics: dict[str, float]
    best_policy_transitions: int | None
    best_return: float | None
    logged_transitions: int
    logged_steps: int
    experience_checksum: int
    journal_bytes: int
    failure: Error | None
    traits: Traits = dataclasses.field(repr=False)
    settings: dict[str, Any] = dataclasses.field(repr=False)
    env_options: dict[str, Any] = dataclasses.field(repr=False)
    state_names: list[str] = dataclasses.field(repr=False)
    action_names: list[str] = dataclasses.field(repr=False)

    @staticmethod
    def from_proto(message: agent_pb2.AgentInfo) -> "AgentInfo":
        traits = message.traits
        return AgentInfo(
            name=message.name,
            algorithm=message.algorithm,
            env_id=message.env_id or None,
            transitions=message.transitions,
            episodes=message.episodes,
            updates=message.updates,
            parameters=message.parameters,
            policy_version=message.policy_version,
            lanes=message.lanes,
            episode_return=_optional(message, "episode_return"),
            statistics=dict(message.statistics),
            best_policy_transitions=_optional(message, "best_policy_transitions"),
            best_return=_optional(message, "best_return"),
            logged_transitions=message.logged_transitions,
            logged_steps=message.logged_steps,
            experience_checksum=message.experience_checksum,
            journal_bytes=message.journal_bytes,
            traits=Traits(
                traits.num_envs,
                traits.default_steps,
                traits.keep_best,
                traits.off_policy,
                traits.memory_size,
            ),
            failure=error_from_proto(message.failure) if message.failure.code else None,
            settings=from_struct(message.settings),
            env_options=from_struct(message.env_options),
            state_names=list(message.state_names),
            action_names=list(message.action_names),
        )


@dataclasses.dataclass(frozen=True)
class Evaluation:
    """The undiscounted returns of whole episodes."""

    episodes: int
    mean_return: float
    standard_error: float
    min_return: float
    max_return: float
    mean_length: float
    truncated_episodes: int
    grade: dict[str, float]  # The comparison with the exact answer, where there is one.

    @staticmethod
    def from_proto(
        message: training_service_pb2.EvaluateResponse | training_service_pb2.Run,
    ) -> "Evaluation":
        evaluation = message.evaluation
        return Evaluation(
            episodes=evaluation.episodes,
            mean_return=evaluation.mean_return,
            standard_error=evaluation.standard_error,
            min_return=evaluation.min_return,
            max_return=evaluation.max_return,
            mean_length=evaluation.mean_length,
            truncated_episodes=evaluation.truncated_episodes,
            grade=dict(message.grade),
        )


@dataclasses.dataclass(frozen=True)
class Run:
    """A hosted run's progress, and at the end its result."""

    agent: AgentInfo = dataclasses.field(repr=False)
    env_id: str
    state: str  # "training", "evaluating", "finished", "stopped" or "failed".
    steps: int
    max_steps: int | None
    seconds: float
    max_seconds: float | None
    pass_mark: float | None
    validation_return: float | None
    evaluation: Evaluation | None
    solved: bool
    grade: dict[str, float]
    grading_seconds: float
    error: Error | None

    @staticmethod
    def from_proto(message: training_service_pb2.Run) -> "Run":
        state = training_service_pb2.RunState.Name(message.state)
        return Run(
            agent=AgentInfo.from_proto(message.agent),
            env_id=message.env_id,
            state=state.removeprefix("RUN_STATE_").lower(),
            steps=message.steps,
            max_steps=message.max_steps or None,
            seconds=message.seconds,
            max_seconds=message.max_seconds or None,
            pass_mark=_optional(message, "pass_mark"),
            validation_return=_optional(message, "validation_return"),
            evaluation=Evaluation.from_proto(message) if message.evaluation.episodes else None,
            solved=message.solved,
            grade=dict(message.grade),
            grading_seconds=message.grading_seconds,
            error=error_from_proto(message.error) if message.error.code else None,
        )


@dataclasses.dataclass(frozen=True)
class HistoryPoint:
    """The measurements of one moment."""

    transitions: int
    time: float  # Seconds since 1970.
    values: dict[str, float]

    @staticmethod
    def from_proto(message: training_service_pb2.HistoryPoint) -> "HistoryPoint":
        return HistoryPoint(message.transitions, message.time, dict(message.values))


def _optional(message: Any, field: str) -> Any:
    return getattr(message, field) if message.HasField(field) else None
