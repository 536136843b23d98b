from google.protobuf import struct_pb2 as _struct_pb2
from rlserve.v1 import mdp_pb2 as _mdp_pb2
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class EnvConfig(_message.Message):
    __slots__ = ("id", "options", "mdp")
    ID_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    MDP_FIELD_NUMBER: _ClassVar[int]
    id: str
    options: _struct_pb2.Struct
    mdp: _mdp_pb2.Mdp
    def __init__(self, id: _Optional[str] = ..., options: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ..., mdp: _Optional[_Union[_mdp_pb2.Mdp, _Mapping]] = ...) -> None: ...
