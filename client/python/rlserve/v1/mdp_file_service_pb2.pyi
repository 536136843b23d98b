from google.protobuf import struct_pb2 as _struct_pb2
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ReadMdpRequest(_message.Message):
    __slots__ = ("csv", "options")
    CSV_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    csv: bytes
    options: _struct_pb2.Struct
    def __init__(self, csv: _Optional[bytes] = ..., options: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ...) -> None: ...

class ReadMdpResponse(_message.Message):
    __slots__ = ("mdp",)
    MDP_FIELD_NUMBER: _ClassVar[int]
    mdp: bytes
    def __init__(self, mdp: _Optional[bytes] = ...) -> None: ...
