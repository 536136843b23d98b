from rlserve.v1 import env_pb2 as _env_pb2
from rlserve.v1 import error_pb2 as _error_pb2
from rlserve.v1 import space_pb2 as _space_pb2
from rlserve.v1 import tensor_pb2 as _tensor_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class SitRequest(_message.Message):
    __slots__ = ("open", "join", "wait", "move")
    class Open(_message.Message):
        __slots__ = ("env", "seat", "agents", "simulations", "patience_seconds")
        class AgentsEntry(_message.Message):
            __slots__ = ("key", "value")
            KEY_FIELD_NUMBER: _ClassVar[int]
            VALUE_FIELD_NUMBER: _ClassVar[int]
            key: int
            value: str
            def __init__(self, key: _Optional[int] = ..., value: _Optional[str] = ...) -> None: ...
        ENV_FIELD_NUMBER: _ClassVar[int]
        SEAT_FIELD_NUMBER: _ClassVar[int]
        AGENTS_FIELD_NUMBER: _ClassVar[int]
        SIMULATIONS_FIELD_NUMBER: _ClassVar[int]
        PATIENCE_SECONDS_FIELD_NUMBER: _ClassVar[int]
        env: _env_pb2.EnvConfig
        seat: int
        agents: _containers.ScalarMap[int, str]
        simulations: int
        patience_seconds: float
        def __init__(self, env: _Optional[_Union[_env_pb2.EnvConfig, _Mapping]] = ..., seat: _Optional[int] = ..., agents: _Optional[_Mapping[int, str]] = ..., simulations: _Optional[int] = ..., patience_seconds: _Optional[float] = ...) -> None: ...
    class Join(_message.Message):
        __slots__ = ("table", "seat")
        TABLE_FIELD_NUMBER: _ClassVar[int]
        SEAT_FIELD_NUMBER: _ClassVar[int]
        table: str
        seat: int
        def __init__(self, table: _Optional[str] = ..., seat: _Optional[int] = ...) -> None: ...
    class Wait(_message.Message):
        __slots__ = ("form",)
        FORM_FIELD_NUMBER: _ClassVar[int]
        form: _tensor_pb2.TensorForm
        def __init__(self, form: _Optional[_Union[_tensor_pb2.TensorForm, str]] = ...) -> None: ...
    OPEN_FIELD_NUMBER: _ClassVar[int]
    JOIN_FIELD_NUMBER: _ClassVar[int]
    WAIT_FIELD_NUMBER: _ClassVar[int]
    MOVE_FIELD_NUMBER: _ClassVar[int]
    open: SitRequest.Open
    join: SitRequest.Join
    wait: SitRequest.Wait
    move: int
    def __init__(self, open: _Optional[_Union[SitRequest.Open, _Mapping]] = ..., join: _Optional[_Union[SitRequest.Join, _Mapping]] = ..., wait: _Optional[_Union[SitRequest.Wait, _Mapping]] = ..., move: _Optional[int] = ...) -> None: ...

class SitResponse(_message.Message):
    __slots__ = ("seated", "turn", "error")
    class Seated(_message.Message):
        __slots__ = ("table", "seat", "seats", "env_id", "observation_space", "move_names")
        TABLE_FIELD_NUMBER: _ClassVar[int]
        SEAT_FIELD_NUMBER: _ClassVar[int]
        SEATS_FIELD_NUMBER: _ClassVar[int]
        ENV_ID_FIELD_NUMBER: _ClassVar[int]
        OBSERVATION_SPACE_FIELD_NUMBER: _ClassVar[int]
        MOVE_NAMES_FIELD_NUMBER: _ClassVar[int]
        table: str
        seat: int
        seats: int
        env_id: str
        observation_space: _space_pb2.Space
        move_names: _containers.RepeatedScalarFieldContainer[str]
        def __init__(self, table: _Optional[str] = ..., seat: _Optional[int] = ..., seats: _Optional[int] = ..., env_id: _Optional[str] = ..., observation_space: _Optional[_Union[_space_pb2.Space, _Mapping]] = ..., move_names: _Optional[_Iterable[str]] = ...) -> None: ...
    class Turn(_message.Message):
        __slots__ = ("observation", "legal_moves", "text", "payoff")
        OBSERVATION_FIELD_NUMBER: _ClassVar[int]
        LEGAL_MOVES_FIELD_NUMBER: _ClassVar[int]
        TEXT_FIELD_NUMBER: _ClassVar[int]
        PAYOFF_FIELD_NUMBER: _ClassVar[int]
        observation: _containers.RepeatedCompositeFieldContainer[_tensor_pb2.Tensor]
        legal_moves: _containers.RepeatedScalarFieldContainer[int]
        text: str
        payoff: float
        def __init__(self, observation: _Optional[_Iterable[_Union[_tensor_pb2.Tensor, _Mapping]]] = ..., legal_moves: _Optional[_Iterable[int]] = ..., text: _Optional[str] = ..., payoff: _Optional[float] = ...) -> None: ...
    SEATED_FIELD_NUMBER: _ClassVar[int]
    TURN_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    seated: SitResponse.Seated
    turn: SitResponse.Turn
    error: _error_pb2.Error
    def __init__(self, seated: _Optional[_Union[SitResponse.Seated, _Mapping]] = ..., turn: _Optional[_Union[SitResponse.Turn, _Mapping]] = ..., error: _Optional[_Union[_error_pb2.Error, _Mapping]] = ...) -> None: ...
