from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Picture(_message.Message):
    __slots__ = ("width", "height", "shapes", "targets")
    class Shape(_message.Message):
        __slots__ = ("kind", "color", "points", "size", "text")
        class Kind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
            __slots__ = ()
            KIND_UNSPECIFIED: _ClassVar[Picture.Shape.Kind]
            KIND_RECTANGLE: _ClassVar[Picture.Shape.Kind]
            KIND_CIRCLE: _ClassVar[Picture.Shape.Kind]
            KIND_LINE: _ClassVar[Picture.Shape.Kind]
            KIND_POLYGON: _ClassVar[Picture.Shape.Kind]
            KIND_TEXT: _ClassVar[Picture.Shape.Kind]
        KIND_UNSPECIFIED: Picture.Shape.Kind
        KIND_RECTANGLE: Picture.Shape.Kind
        KIND_CIRCLE: Picture.Shape.Kind
        KIND_LINE: Picture.Shape.Kind
        KIND_POLYGON: Picture.Shape.Kind
        KIND_TEXT: Picture.Shape.Kind
        KIND_FIELD_NUMBER: _ClassVar[int]
        COLOR_FIELD_NUMBER: _ClassVar[int]
        POINTS_FIELD_NUMBER: _ClassVar[int]
        SIZE_FIELD_NUMBER: _ClassVar[int]
        TEXT_FIELD_NUMBER: _ClassVar[int]
        kind: Picture.Shape.Kind
        color: str
        points: _containers.RepeatedScalarFieldContainer[float]
        size: float
        text: str
        def __init__(self, kind: _Optional[_Union[Picture.Shape.Kind, str]] = ..., color: _Optional[str] = ..., points: _Optional[_Iterable[float]] = ..., size: _Optional[float] = ..., text: _Optional[str] = ...) -> None: ...
    class Target(_message.Message):
        __slots__ = ("action", "points")
        ACTION_FIELD_NUMBER: _ClassVar[int]
        POINTS_FIELD_NUMBER: _ClassVar[int]
        action: int
        points: _containers.RepeatedScalarFieldContainer[float]
        def __init__(self, action: _Optional[int] = ..., points: _Optional[_Iterable[float]] = ...) -> None: ...
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    SHAPES_FIELD_NUMBER: _ClassVar[int]
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    width: int
    height: int
    shapes: _containers.RepeatedCompositeFieldContainer[Picture.Shape]
    targets: _containers.RepeatedCompositeFieldContainer[Picture.Target]
    def __init__(self, width: _Optional[int] = ..., height: _Optional[int] = ..., shapes: _Optional[_Iterable[_Union[Picture.Shape, _Mapping]]] = ..., targets: _Optional[_Iterable[_Union[Picture.Target, _Mapping]]] = ...) -> None: ...
