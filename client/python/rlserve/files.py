"""Writing a file whole or not at all."""

import os
import secrets
from collections.abc import Iterable
from pathlib import Path


def replace_file(path: str | os.PathLike[str], chunks: Iterable[bytes]) -> None:
    """Whoever reads `path` finds all of the old file or all of the new. A link is followed."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise OSError(f"cannot write {os.fspath(path)}: it is not a regular file")
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".rlserve-{secrets.token_hex(8)}")
    try:
        with partial.open("xb") as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        if os.path.exists(partial):
            partial.unlink()
