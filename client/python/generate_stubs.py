#!/usr/bin/env python3
"""Regenerates rlserve/v1 from the services in proto/ and the files that they import."""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

# Stubs load on their generator's release of protobuf and on later ones, so an old generator serves
# the most users. It has wheels for Python 3.10 to 3.12.
GENERATOR = "grpcio-tools==1.62.3"

ROOT = Path(__file__).resolve().parents[2]
PROTO = ROOT / "proto"
STUBS = ROOT / "client/python/rlserve/v1"


def install_generator() -> Path:
    """Keeps it in a folder of its own, where it cannot hold back the environment's protobuf."""
    folder = ROOT / "build" / f"{GENERATOR.replace('==', '-')}-{sys.implementation.cache_tag}"
    if not folder.exists():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*pip, "--no-deps", "--target", str(folder), GENERATOR], check=True)
    return folder


def with_imports(files: list[str]) -> set[str]:
    found = set(files)
    for file in files:
        imports = re.findall(r'^import "(rlserve/.+)";', (PROTO / file).read_text(), re.MULTILINE)
        found |= with_imports(imports)
    return found


def read_files(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.glob("*.py*")}


def generate() -> dict[str, bytes]:
    services = [path.relative_to(PROTO).as_posix() for path in PROTO.rglob("*_service.proto")]
    generator = install_generator()
    protoc = [sys.executable, "-m", "grpc_tools.protoc", f"-I{PROTO}"]
    with tempfile.TemporaryDirectory() as out:
        for arguments in (
            [f"--python_out={out}", f"--pyi_out={out}", *with_imports(services)],
            [f"--grpc_python_out={out}", *services],
        ):
            subprocess.run(protoc + arguments, cwd=generator, check=True)
        return {"__init__.py": b""} | read_files(Path(out, "rlserve/v1"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only fail if the stubs are stale")
    check = parser.parse_args().check
    fresh, present = generate(), read_files(STUBS)
    stale = sorted(name for name in fresh | present if fresh.get(name) != present.get(name))
    if check and stale:
        sys.exit(f"Stale stubs: {', '.join(stale)}. Run client/python/generate_stubs.py.")
    for name in stale:
        if name in fresh:
            (STUBS / name).write_bytes(fresh[name])
        else:
            (STUBS / name).unlink()


if __name__ == "__main__":
    main()
