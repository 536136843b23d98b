from google.protobuf import descriptor_pb2 as _descriptor_pb2
from google.protobuf import struct_pb2 as _struct_pb2
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor
RANGE_FIELD_NUMBER: _ClassVar[int]
range: _descriptor.FieldDescriptor

class Range(_message.Message):
    __slots__ = ("min", "max", "above")
    MIN_FIELD_NUMBER: _ClassVar[int]
    MAX_FIELD_NUMBER: _ClassVar[int]
    ABOVE_FIELD_NUMBER: _ClassVar[int]
    min: float
    max: float
    above: float
    def __init__(self, min: _Optional[float] = ..., max: _Optional[float] = ..., above: _Optional[float] = ...) -> None: ...

class Schedule(_message.Message):
    __slots__ = ("start", "end", "steps", "power", "visits")
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    POWER_FIELD_NUMBER: _ClassVar[int]
    VISITS_FIELD_NUMBER: _ClassVar[int]
    start: float
    end: float
    steps: int
    power: float
    visits: float
    def __init__(self, start: _Optional[float] = ..., end: _Optional[float] = ..., steps: _Optional[int] = ..., power: _Optional[float] = ..., visits: _Optional[float] = ...) -> None: ...

class SettingInfo(_message.Message):
    __slots__ = ("name", "accepts", "default_value", "description")
    NAME_FIELD_NUMBER: _ClassVar[int]
    ACCEPTS_FIELD_NUMBER: _ClassVar[int]
    DEFAULT_VALUE_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    name: str
    accepts: str
    default_value: _struct_pb2.Value
    description: str
    def __init__(self, name: _Optional[str] = ..., accepts: _Optional[str] = ..., default_value: _Optional[_Union[_struct_pb2.Value, _Mapping]] = ..., description: _Optional[str] = ...) -> None: ...
