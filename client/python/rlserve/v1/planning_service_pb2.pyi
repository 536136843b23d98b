from rlserve.v1 import control_pb2 as _control_pb2
from rlserve.v1 import env_pb2 as _env_pb2
from rlserve.v1 import mdp_pb2 as _mdp_pb2
from rlserve.v1 import tensor_pb2 as _tensor_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class SolveMethod(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SOLVE_METHOD_UNSPECIFIED: _ClassVar[SolveMethod]
    SOLVE_METHOD_AUTO: _ClassVar[SolveMethod]
    SOLVE_METHOD_VALUE_ITERATION: _ClassVar[SolveMethod]
    SOLVE_METHOD_POLICY_ITERATION: _ClassVar[SolveMethod]
    SOLVE_METHOD_MODIFIED_POLICY_ITERATION: _ClassVar[SolveMethod]
    SOLVE_METHOD_ITERATIVE: _ClassVar[SolveMethod]
    SOLVE_METHOD_DIRECT: _ClassVar[SolveMethod]
SOLVE_METHOD_UNSPECIFIED: SolveMethod
SOLVE_METHOD_AUTO: SolveMethod
SOLVE_METHOD_VALUE_ITERATION: SolveMethod
SOLVE_METHOD_POLICY_ITERATION: SolveMethod
SOLVE_METHOD_MODIFIED_POLICY_ITERATION: SolveMethod
SOLVE_METHOD_ITERATIVE: SolveMethod
SOLVE_METHOD_DIRECT: SolveMethod

class GivenPolicy(_message.Message):
    __slots__ = ("uniform", "actions", "action_names", "probabilities")
    UNIFORM_FIELD_NUMBER: _ClassVar[int]
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    ACTION_NAMES_FIELD_NUMBER: _ClassVar[int]
    PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    uniform: bool
    actions: _tensor_pb2.Tensor
    action_names: _containers.RepeatedScalarFieldContainer[str]
    probabilities: _tensor_pb2.Tensor
    def __init__(self, uniform: bool = ..., actions: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., action_names: _Optional[_Iterable[str]] = ..., probabilities: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ...) -> None: ...

class SolveRequest(_message.Message):
    __slots__ = ("env", "matrices", "control", "discount", "method", "horizon", "policy", "tolerance", "max_iterations", "evaluation_sweeps", "state_distribution", "agent", "form")
    ENV_FIELD_NUMBER: _ClassVar[int]
    MATRICES_FIELD_NUMBER: _ClassVar[int]
    CONTROL_FIELD_NUMBER: _ClassVar[int]
    DISCOUNT_FIELD_NUMBER: _ClassVar[int]
    METHOD_FIELD_NUMBER: _ClassVar[int]
    HORIZON_FIELD_NUMBER: _ClassVar[int]
    POLICY_FIELD_NUMBER: _ClassVar[int]
    TOLERANCE_FIELD_NUMBER: _ClassVar[int]
    MAX_ITERATIONS_FIELD_NUMBER: _ClassVar[int]
    EVALUATION_SWEEPS_FIELD_NUMBER: _ClassVar[int]
    STATE_DISTRIBUTION_FIELD_NUMBER: _ClassVar[int]
    AGENT_FIELD_NUMBER: _ClassVar[int]
    FORM_FIELD_NUMBER: _ClassVar[int]
    env: _env_pb2.EnvConfig
    matrices: _mdp_pb2.Matrices
    control: _control_pb2.ControlProblem
    discount: float
    method: SolveMethod
    horizon: int
    policy: GivenPolicy
    tolerance: float
    max_iterations: int
    evaluation_sweeps: int
    state_distribution: bool
    agent: str
    form: _tensor_pb2.TensorForm
    def __init__(self, env: _Optional[_Union[_env_pb2.EnvConfig, _Mapping]] = ..., matrices: _Optional[_Union[_mdp_pb2.Matrices, _Mapping]] = ..., control: _Optional[_Union[_control_pb2.ControlProblem, _Mapping]] = ..., discount: _Optional[float] = ..., method: _Optional[_Union[SolveMethod, str]] = ..., horizon: _Optional[int] = ..., policy: _Optional[_Union[GivenPolicy, _Mapping]] = ..., tolerance: _Optional[float] = ..., max_iterations: _Optional[int] = ..., evaluation_sweeps: _Optional[int] = ..., state_distribution: bool = ..., agent: _Optional[str] = ..., form: _Optional[_Union[_tensor_pb2.TensorForm, str]] = ...) -> None: ...

class SolveSummary(_message.Message):
    __slots__ = ("state_count", "action_count", "first_state", "first_action", "discount", "horizon", "method", "iterations", "error_bound", "converged", "start_value", "seconds", "grid_points")
    STATE_COUNT_FIELD_NUMBER: _ClassVar[int]
    ACTION_COUNT_FIELD_NUMBER: _ClassVar[int]
    FIRST_STATE_FIELD_NUMBER: _ClassVar[int]
    FIRST_ACTION_FIELD_NUMBER: _ClassVar[int]
    DISCOUNT_FIELD_NUMBER: _ClassVar[int]
    HORIZON_FIELD_NUMBER: _ClassVar[int]
    METHOD_FIELD_NUMBER: _ClassVar[int]
    ITERATIONS_FIELD_NUMBER: _ClassVar[int]
    ERROR_BOUND_FIELD_NUMBER: _ClassVar[int]
    CONVERGED_FIELD_NUMBER: _ClassVar[int]
    START_VALUE_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    GRID_POINTS_FIELD_NUMBER: _ClassVar[int]
    state_count: int
    action_count: int
    first_state: int
    first_action: int
    discount: float
    horizon: int
    method: SolveMethod
    iterations: int
    error_bound: float
    converged: bool
    start_value: float
    seconds: float
    grid_points: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, state_count: _Optional[int] = ..., action_count: _Optional[int] = ..., first_state: _Optional[int] = ..., first_action: _Optional[int] = ..., discount: _Optional[float] = ..., horizon: _Optional[int] = ..., method: _Optional[_Union[SolveMethod, str]] = ..., iterations: _Optional[int] = ..., error_bound: _Optional[float] = ..., converged: bool = ..., start_value: _Optional[float] = ..., seconds: _Optional[float] = ..., grid_points: _Optional[_Iterable[int]] = ...) -> None: ...

class SolveResponse(_message.Message):
    __slots__ = ("summary", "values", "policy", "action_values", "action_counts", "actions", "step_policies", "state_distribution", "state_names", "action_names", "coordinates", "controls")
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    POLICY_FIELD_NUMBER: _ClassVar[int]
    ACTION_VALUES_FIELD_NUMBER: _ClassVar[int]
    ACTION_COUNTS_FIELD_NUMBER: _ClassVar[int]
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    STEP_POLICIES_FIELD_NUMBER: _ClassVar[int]
    STATE_DISTRIBUTION_FIELD_NUMBER: _ClassVar[int]
    STATE_NAMES_FIELD_NUMBER: _ClassVar[int]
    ACTION_NAMES_FIELD_NUMBER: _ClassVar[int]
    COORDINATES_FIELD_NUMBER: _ClassVar[int]
    CONTROLS_FIELD_NUMBER: _ClassVar[int]
    summary: SolveSummary
    values: _tensor_pb2.Tensor
    policy: _tensor_pb2.Tensor
    action_values: _tensor_pb2.Tensor
    action_counts: _tensor_pb2.Tensor
    actions: _tensor_pb2.Tensor
    step_policies: _tensor_pb2.Tensor
    state_distribution: _tensor_pb2.Tensor
    state_names: _containers.RepeatedScalarFieldContainer[str]
    action_names: _containers.RepeatedScalarFieldContainer[str]
    coordinates: _tensor_pb2.Tensor
    controls: _tensor_pb2.Tensor
    def __init__(self, summary: _Optional[_Union[SolveSummary, _Mapping]] = ..., values: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., policy: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., action_values: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., action_counts: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., actions: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., step_policies: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., state_distribution: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., state_names: _Optional[_Iterable[str]] = ..., action_names: _Optional[_Iterable[str]] = ..., coordinates: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., controls: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ...) -> None: ...
