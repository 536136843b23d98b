from rlserve.v1 import agent_pb2 as _agent_pb2
from rlserve.v1 import env_pb2 as _env_pb2
from rlserve.v1 import error_pb2 as _error_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class RunState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    RUN_STATE_UNSPECIFIED: _ClassVar[RunState]
    RUN_STATE_TRAINING: _ClassVar[RunState]
    RUN_STATE_EVALUATING: _ClassVar[RunState]
    RUN_STATE_FINISHED: _ClassVar[RunState]
    RUN_STATE_STOPPED: _ClassVar[RunState]
    RUN_STATE_FAILED: _ClassVar[RunState]
RUN_STATE_UNSPECIFIED: RunState
RUN_STATE_TRAINING: RunState
RUN_STATE_EVALUATING: RunState
RUN_STATE_FINISHED: RunState
RUN_STATE_STOPPED: RunState
RUN_STATE_FAILED: RunState

class Evaluation(_message.Message):
    __slots__ = ("episodes", "mean_return", "standard_error", "min_return", "max_return", "mean_length", "truncated_episodes")
    EPISODES_FIELD_NUMBER: _ClassVar[int]
    MEAN_RETURN_FIELD_NUMBER: _ClassVar[int]
    STANDARD_ERROR_FIELD_NUMBER: _ClassVar[int]
    MIN_RETURN_FIELD_NUMBER: _ClassVar[int]
    MAX_RETURN_FIELD_NUMBER: _ClassVar[int]
    MEAN_LENGTH_FIELD_NUMBER: _ClassVar[int]
    TRUNCATED_EPISODES_FIELD_NUMBER: _ClassVar[int]
    episodes: int
    mean_return: float
    standard_error: float
    min_return: float
    max_return: float
    mean_length: float
    truncated_episodes: int
    def __init__(self, episodes: _Optional[int] = ..., mean_return: _Optional[float] = ..., standard_error: _Optional[float] = ..., min_return: _Optional[float] = ..., max_return: _Optional[float] = ..., mean_length: _Optional[float] = ..., truncated_episodes: _Optional[int] = ...) -> None: ...

class Run(_message.Message):
    __slots__ = ("agent", "env_id", "state", "steps", "max_steps", "seconds", "max_seconds", "pass_mark", "validation_return", "evaluation", "solved", "grade", "error", "grading_seconds")
    class GradeEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    AGENT_FIELD_NUMBER: _ClassVar[int]
    ENV_ID_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    MAX_STEPS_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    MAX_SECONDS_FIELD_NUMBER: _ClassVar[int]
    PASS_MARK_FIELD_NUMBER: _ClassVar[int]
    VALIDATION_RETURN_FIELD_NUMBER: _ClassVar[int]
    EVALUATION_FIELD_NUMBER: _ClassVar[int]
    SOLVED_FIELD_NUMBER: _ClassVar[int]
    GRADE_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    GRADING_SECONDS_FIELD_NUMBER: _ClassVar[int]
    agent: _agent_pb2.AgentInfo
    env_id: str
    state: RunState
    steps: int
    max_steps: int
    seconds: float
    max_seconds: float
    pass_mark: float
    validation_return: float
    evaluation: Evaluation
    solved: bool
    grade: _containers.ScalarMap[str, float]
    error: _error_pb2.Error
    grading_seconds: float
    def __init__(self, agent: _Optional[_Union[_agent_pb2.AgentInfo, _Mapping]] = ..., env_id: _Optional[str] = ..., state: _Optional[_Union[RunState, str]] = ..., steps: _Optional[int] = ..., max_steps: _Optional[int] = ..., seconds: _Optional[float] = ..., max_seconds: _Optional[float] = ..., pass_mark: _Optional[float] = ..., validation_return: _Optional[float] = ..., evaluation: _Optional[_Union[Evaluation, _Mapping]] = ..., solved: bool = ..., grade: _Optional[_Mapping[str, float]] = ..., error: _Optional[_Union[_error_pb2.Error, _Mapping]] = ..., grading_seconds: _Optional[float] = ...) -> None: ...

class StartRunRequest(_message.Message):
    __slots__ = ("agent", "env", "steps", "seconds", "eval_episodes", "num_envs", "logged", "workers_only")
    AGENT_FIELD_NUMBER: _ClassVar[int]
    ENV_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    EVAL_EPISODES_FIELD_NUMBER: _ClassVar[int]
    NUM_ENVS_FIELD_NUMBER: _ClassVar[int]
    LOGGED_FIELD_NUMBER: _ClassVar[int]
    WORKERS_ONLY_FIELD_NUMBER: _ClassVar[int]
    agent: str
    env: _env_pb2.EnvConfig
    steps: int
    seconds: float
    eval_episodes: int
    num_envs: int
    logged: bool
    workers_only: bool
    def __init__(self, agent: _Optional[str] = ..., env: _Optional[_Union[_env_pb2.EnvConfig, _Mapping]] = ..., steps: _Optional[int] = ..., seconds: _Optional[float] = ..., eval_episodes: _Optional[int] = ..., num_envs: _Optional[int] = ..., logged: bool = ..., workers_only: bool = ...) -> None: ...

class StartRunResponse(_message.Message):
    __slots__ = ("run", "page")
    RUN_FIELD_NUMBER: _ClassVar[int]
    PAGE_FIELD_NUMBER: _ClassVar[int]
    run: Run
    page: HttpAddress
    def __init__(self, run: _Optional[_Union[Run, _Mapping]] = ..., page: _Optional[_Union[HttpAddress, _Mapping]] = ...) -> None: ...

class HttpAddress(_message.Message):
    __slots__ = ("host", "port", "tls")
    HOST_FIELD_NUMBER: _ClassVar[int]
    PORT_FIELD_NUMBER: _ClassVar[int]
    TLS_FIELD_NUMBER: _ClassVar[int]
    host: str
    port: int
    tls: bool
    def __init__(self, host: _Optional[str] = ..., port: _Optional[int] = ..., tls: bool = ...) -> None: ...

class WatchRunRequest(_message.Message):
    __slots__ = ("agent",)
    AGENT_FIELD_NUMBER: _ClassVar[int]
    agent: str
    def __init__(self, agent: _Optional[str] = ...) -> None: ...

class WatchRunResponse(_message.Message):
    __slots__ = ("run",)
    RUN_FIELD_NUMBER: _ClassVar[int]
    run: Run
    def __init__(self, run: _Optional[_Union[Run, _Mapping]] = ...) -> None: ...

class StopRunRequest(_message.Message):
    __slots__ = ("agent",)
    AGENT_FIELD_NUMBER: _ClassVar[int]
    agent: str
    def __init__(self, agent: _Optional[str] = ...) -> None: ...

class StopRunResponse(_message.Message):
    __slots__ = ("run",)
    RUN_FIELD_NUMBER: _ClassVar[int]
    run: Run
    def __init__(self, run: _Optional[_Union[Run, _Mapping]] = ...) -> None: ...

class ListRunsRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListRunsResponse(_message.Message):
    __slots__ = ("runs",)
    RUNS_FIELD_NUMBER: _ClassVar[int]
    runs: _containers.RepeatedCompositeFieldContainer[Run]
    def __init__(self, runs: _Optional[_Iterable[_Union[Run, _Mapping]]] = ...) -> None: ...

class EvaluateRequest(_message.Message):
    __slots__ = ("agent", "env", "episodes", "seed", "explore")
    AGENT_FIELD_NUMBER: _ClassVar[int]
    ENV_FIELD_NUMBER: _ClassVar[int]
    EPISODES_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    EXPLORE_FIELD_NUMBER: _ClassVar[int]
    agent: str
    env: _env_pb2.EnvConfig
    episodes: int
    seed: int
    explore: bool
    def __init__(self, agent: _Optional[str] = ..., env: _Optional[_Union[_env_pb2.EnvConfig, _Mapping]] = ..., episodes: _Optional[int] = ..., seed: _Optional[int] = ..., explore: bool = ...) -> None: ...

class EvaluateResponse(_message.Message):
    __slots__ = ("evaluation", "grade")
    class GradeEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    EVALUATION_FIELD_NUMBER: _ClassVar[int]
    GRADE_FIELD_NUMBER: _ClassVar[int]
    evaluation: Evaluation
    grade: _containers.ScalarMap[str, float]
    def __init__(self, evaluation: _Optional[_Union[Evaluation, _Mapping]] = ..., grade: _Optional[_Mapping[str, float]] = ...) -> None: ...

class ReportValidationRequest(_message.Message):
    __slots__ = ("agent", "policy_version", "mean_return", "forget_best", "serve_best")
    AGENT_FIELD_NUMBER: _ClassVar[int]
    POLICY_VERSION_FIELD_NUMBER: _ClassVar[int]
    MEAN_RETURN_FIELD_NUMBER: _ClassVar[int]
    FORGET_BEST_FIELD_NUMBER: _ClassVar[int]
    SERVE_BEST_FIELD_NUMBER: _ClassVar[int]
    agent: str
    policy_version: int
    mean_return: float
    forget_best: bool
    serve_best: bool
    def __init__(self, agent: _Optional[str] = ..., policy_version: _Optional[int] = ..., mean_return: _Optional[float] = ..., forget_best: bool = ..., serve_best: bool = ...) -> None: ...

class ReportValidationResponse(_message.Message):
    __slots__ = ("agent",)
    AGENT_FIELD_NUMBER: _ClassVar[int]
    agent: _agent_pb2.AgentInfo
    def __init__(self, agent: _Optional[_Union[_agent_pb2.AgentInfo, _Mapping]] = ...) -> None: ...

class GetHistoryRequest(_message.Message):
    __slots__ = ("agent",)
    AGENT_FIELD_NUMBER: _ClassVar[int]
    agent: str
    def __init__(self, agent: _Optional[str] = ...) -> None: ...

class HistoryPoint(_message.Message):
    __slots__ = ("transitions", "time", "values")
    class ValuesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    TRANSITIONS_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    transitions: int
    time: float
    values: _containers.ScalarMap[str, float]
    def __init__(self, transitions: _Optional[int] = ..., time: _Optional[float] = ..., values: _Optional[_Mapping[str, float]] = ...) -> None: ...

class GetHistoryResponse(_message.Message):
    __slots__ = ("points",)
    POINTS_FIELD_NUMBER: _ClassVar[int]
    points: _containers.RepeatedCompositeFieldContainer[HistoryPoint]
    def __init__(self, points: _Optional[_Iterable[_Union[HistoryPoint, _Mapping]]] = ...) -> None: ...
