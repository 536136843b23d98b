from rlserve.v1 import tensor_pb2 as _tensor_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Boundary(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    BOUNDARY_UNSPECIFIED: _ClassVar[Boundary]
    BOUNDARY_REFLECT: _ClassVar[Boundary]
    BOUNDARY_PERIODIC: _ClassVar[Boundary]
    BOUNDARY_EXIT: _ClassVar[Boundary]
BOUNDARY_UNSPECIFIED: Boundary
BOUNDARY_REFLECT: Boundary
BOUNDARY_PERIODIC: Boundary
BOUNDARY_EXIT: Boundary

class Axis(_message.Message):
    __slots__ = ("low", "high", "points", "boundary")
    LOW_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    POINTS_FIELD_NUMBER: _ClassVar[int]
    BOUNDARY_FIELD_NUMBER: _ClassVar[int]
    low: float
    high: float
    points: int
    boundary: Boundary
    def __init__(self, low: _Optional[float] = ..., high: _Optional[float] = ..., points: _Optional[int] = ..., boundary: _Optional[_Union[Boundary, str]] = ...) -> None: ...

class ControlProblem(_message.Message):
    __slots__ = ("axes", "control_count", "rate", "drift", "noise", "covariance", "reward", "exit_reward", "stops")
    AXES_FIELD_NUMBER: _ClassVar[int]
    CONTROL_COUNT_FIELD_NUMBER: _ClassVar[int]
    RATE_FIELD_NUMBER: _ClassVar[int]
    DRIFT_FIELD_NUMBER: _ClassVar[int]
    NOISE_FIELD_NUMBER: _ClassVar[int]
    COVARIANCE_FIELD_NUMBER: _ClassVar[int]
    REWARD_FIELD_NUMBER: _ClassVar[int]
    EXIT_REWARD_FIELD_NUMBER: _ClassVar[int]
    STOPS_FIELD_NUMBER: _ClassVar[int]
    axes: _containers.RepeatedCompositeFieldContainer[Axis]
    control_count: int
    rate: float
    drift: _tensor_pb2.Tensor
    noise: _tensor_pb2.Tensor
    covariance: _tensor_pb2.Tensor
    reward: _tensor_pb2.Tensor
    exit_reward: _tensor_pb2.Tensor
    stops: _tensor_pb2.Tensor
    def __init__(self, axes: _Optional[_Iterable[_Union[Axis, _Mapping]]] = ..., control_count: _Optional[int] = ..., rate: _Optional[float] = ..., drift: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., noise: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., covariance: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., reward: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., exit_reward: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., stops: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ...) -> None: ...
