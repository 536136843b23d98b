from rlserve.v1 import tensor_pb2 as _tensor_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Mdp(_message.Message):
    __slots__ = ("state_count", "action_count", "states", "actions", "next_states", "probabilities", "rewards", "terminated", "state_names", "action_names")
    STATE_COUNT_FIELD_NUMBER: _ClassVar[int]
    ACTION_COUNT_FIELD_NUMBER: _ClassVar[int]
    STATES_FIELD_NUMBER: _ClassVar[int]
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    NEXT_STATES_FIELD_NUMBER: _ClassVar[int]
    PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    REWARDS_FIELD_NUMBER: _ClassVar[int]
    TERMINATED_FIELD_NUMBER: _ClassVar[int]
    STATE_NAMES_FIELD_NUMBER: _ClassVar[int]
    ACTION_NAMES_FIELD_NUMBER: _ClassVar[int]
    state_count: int
    action_count: int
    states: _tensor_pb2.Tensor
    actions: _tensor_pb2.Tensor
    next_states: _tensor_pb2.Tensor
    probabilities: _tensor_pb2.Tensor
    rewards: _tensor_pb2.Tensor
    terminated: _tensor_pb2.Tensor
    state_names: _containers.RepeatedScalarFieldContainer[str]
    action_names: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, state_count: _Optional[int] = ..., action_count: _Optional[int] = ..., states: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., actions: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., next_states: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., probabilities: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., rewards: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., terminated: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., state_names: _Optional[_Iterable[str]] = ..., action_names: _Optional[_Iterable[str]] = ...) -> None: ...

class Matrices(_message.Message):
    __slots__ = ("state_count", "entry_count", "actions", "state_rewards", "action_rewards", "start")
    class Rows(_message.Message):
        __slots__ = ("lengths", "next_states", "probabilities", "rewards", "terminated")
        LENGTHS_FIELD_NUMBER: _ClassVar[int]
        NEXT_STATES_FIELD_NUMBER: _ClassVar[int]
        PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
        REWARDS_FIELD_NUMBER: _ClassVar[int]
        TERMINATED_FIELD_NUMBER: _ClassVar[int]
        lengths: _tensor_pb2.Tensor
        next_states: _tensor_pb2.Tensor
        probabilities: _tensor_pb2.Tensor
        rewards: _tensor_pb2.Tensor
        terminated: _tensor_pb2.Tensor
        def __init__(self, lengths: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., next_states: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., probabilities: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., rewards: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., terminated: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ...) -> None: ...
    STATE_COUNT_FIELD_NUMBER: _ClassVar[int]
    ENTRY_COUNT_FIELD_NUMBER: _ClassVar[int]
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    STATE_REWARDS_FIELD_NUMBER: _ClassVar[int]
    ACTION_REWARDS_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    state_count: int
    entry_count: int
    actions: _containers.RepeatedCompositeFieldContainer[Matrices.Rows]
    state_rewards: _tensor_pb2.Tensor
    action_rewards: _tensor_pb2.Tensor
    start: _tensor_pb2.Tensor
    def __init__(self, state_count: _Optional[int] = ..., entry_count: _Optional[int] = ..., actions: _Optional[_Iterable[_Union[Matrices.Rows, _Mapping]]] = ..., state_rewards: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., action_rewards: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., start: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ...) -> None: ...
