"""The pages that come from the services' .proto files and those that they import."""

import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2 as pb

from generator.markdown import page, table

PACKAGE = ".rlserve.v1."
TYPES_PAGE = "types.md"

RPCS = """\
[The protocol](../protocol.md) gives the conventions and the order of calls. A call needs its
[role](../access.md#roles) or a higher one. The server also offers gRPC's health checks and
reflection, and [dm_env_rpc](../dm-env-rpc.md).
"""

# A place in a file, as `SourceCodeInfo.Location.path` gives it.
Place = tuple[int, ...]


def pages(root: Path) -> dict[str, str]:
    files = _compile(root / "proto")
    roles = (root / "server/access/roles.cc").read_text()
    protocol = _Protocol(files, dict(re.findall(r'"/rlserve\.v1\.(\S+)", k(\w+)', roles)))
    shared = [part for file in files if not file.service for part in protocol.types(file)]
    result = {f"rpcs/{TYPES_PAGE}": page("Shared messages", *shared)}
    rows = []
    for file in files:
        if file.service:
            (service,) = file.service
            calls = ", ".join(f"`{method.name}`" for method in service.method)
            rows.append([f"[{service.name}](rpcs/{_page_of(file)})", calls])
            result[f"rpcs/{_page_of(file)}"] = protocol.service(file)
    return result | {"rpcs.md": page("RPCs", RPCS, table(["Service", "Calls"], rows))}


def _compile(folder: Path) -> list[pb.FileDescriptorProto]:
    services = sorted(str(path.relative_to(folder)) for path in folder.rglob("*_service.proto"))
    with tempfile.NamedTemporaryFile() as output:
        flags = "--include_imports", "--include_source_info", f"--descriptor_set_out={output.name}"
        subprocess.run(["protoc", *flags, *services], cwd=folder, check=True)
        files = pb.FileDescriptorSet.FromString(Path(output.name).read_bytes()).file
    return sorted((f for f in files if f".{f.package}." == PACKAGE), key=lambda file: file.name)


def _page_of(file: pb.FileDescriptorProto) -> str:
    return f"{Path(file.name).stem}.md" if file.service else TYPES_PAGE


def _members(parent: Any, field: str, place: Place = ()) -> Iterator[tuple[Any, Place]]:
    number = parent.DESCRIPTOR.fields_by_name[field].number
    for index, member in enumerate(getattr(parent, field)):
        yield member, (*place, number, index)


def _types(parent: Any, place: Place = (), prefix: str = "") -> Iterator[tuple[str, Any, Place]]:
    """The enums and messages of a file or a message, at any depth, with their dotted names."""
    for enum, where in _members(parent, "enum_type", place):
        yield prefix + enum.name, enum, where
    for message, where in _members(parent, "nested_type" if place else "message_type", place):
        yield prefix + message.name, message, where
        yield from _types(message, where, f"{prefix}{message.name}.")


class _Protocol:
    def __init__(self, files: list[pb.FileDescriptorProto], roles: dict[str, str]) -> None:
        self._roles = roles
        self._types = {
            PACKAGE + name: (kind, _page_of(file))
            for file in files
            for name, kind, _ in _types(file)
        }
        self._comments = {
            (file.name, tuple(location.path)): re.sub(
                r"(?m)^ ", "", location.leading_comments
            ).strip()
            for file in files
            for location in file.source_code_info.location
        }

    def service(self, file: pb.FileDescriptorProto) -> str:
        ((service, place),) = _members(file, "service")
        rows = (
            [
                f"`{method.name}`",
                "stream of " * method.client_streaming + self._link(method.input_type),
                "stream of " * method.server_streaming + self._link(method.output_type),
                self._roles[f"{service.name}/{method.name}"].lower(),
                self._cell(file, where),
            ]
            for method, where in _members(service, "method", place)
        )
        calls = table(["Call", "Takes", "Gives", "Role", "Meaning"], rows)
        source = f"From [{Path(file.name).name}](../../../proto/{file.name})."
        return page(
            service.name, self._comments[file.name, place], source, calls, *self.types(file)
        )

    def types(self, file: pb.FileDescriptorProto) -> Iterator[str]:
        for name, kind, place in _types(file):
            if isinstance(kind, pb.EnumDescriptorProto):
                heading = ["Value", "Number", "Meaning"]
                rows = [
                    [f"`{value.name}`", str(value.number), self._cell(file, where)]
                    for value, where in _members(kind, "value", place)
                ]
            elif kind.options.map_entry:
                continue
            else:
                heading = ["Field", "Type", "Meaning"]
                rows = [
                    [f"`{field.name}`", self._field_type(field, kind), self._cell(file, where)]
                    for field, where in _members(kind, "field", place)
                ]
            yield f"## {name}"
            yield self._comments[file.name, place]
            yield table(heading, rows) if rows else "No fields."

    def _cell(self, file: pb.FileDescriptorProto, place: Place) -> str:
        return " ".join(self._comments[file.name, place].split())

    def _link(self, full_name: str) -> str:
        if full_name not in self._types:
            return f"`{full_name[1:]}`"
        name = full_name.removeprefix(PACKAGE)
        return f"[{name}]({self._types[full_name][1]}#{name.replace('.', '').lower()})"

    def _field_type(self, field: pb.FieldDescriptorProto, message: pb.DescriptorProto) -> str:
        kind, _ = self._types.get(field.type_name, (None, None))
        if isinstance(kind, pb.DescriptorProto) and kind.options.map_entry:
            return "map from " + " to ".join(self._field_type(part, kind) for part in kind.field)
        scalar = pb.FieldDescriptorProto.Type.Name(field.type).removeprefix("TYPE_").lower()
        name = self._link(field.type_name) if field.type_name else scalar
        if field.proto3_optional:
            return f"optional {name}"
        if field.HasField("oneof_index"):
            return f"{name}, in oneof `{message.oneof_decl[field.oneof_index].name}`"
        return f"repeated {name}" if field.label == field.LABEL_REPEATED else name
