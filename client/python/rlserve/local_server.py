"""A private server, run as a child process."""

import contextlib
import json
import os
import secrets
import select
import shutil
import subprocess
import tempfile
import weakref
from collections.abc import Mapping
from pathlib import Path

import grpc

from rlserve.credentials import private_token_path
from rlserve.errors import Error
from rlserve.fork import is_forked, refuse_fork

_START_SECONDS = 60


class LocalServer:
    """Runs until `close`, or until it is collected or this process ends, however that happens."""

    def __init__(
        self,
        state_dir: str | os.PathLike[str] | None,
        threads: int | None,
        limits: Mapping[str, int | str],
    ) -> None:
        refuse_fork()
        command = [
            _find_binary(),
            "serve",
            "--json",
            "--exit-with-stdin",
            "--private",
            "--no-resume",
        ]
        command += ["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"]
        if threads is not None:
            command += ["--threads", str(threads)]
        for name, value in limits.items():
            command += ["--limit", f"{name}={value}"]
        scratch = tempfile.mkdtemp(prefix="rlserve-")
        command += ["--state-dir", os.fspath(state_dir or os.path.join(scratch, "state"))]
        self.token = secrets.token_hex(16)
        log_path = os.path.join(scratch, "log")
        try:
            with open(log_path, "wb") as log:
                # In a session of its own, it outlives a Ctrl-C that this process survives.
                process = subprocess.Popen(
                    command,
                    bufsize=0,
                    env=os.environ | {"RLSERVE_PRIVATE_TOKEN": self.token},
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    start_new_session=True,
                )
        except OSError as error:
            shutil.rmtree(scratch)
            raise Error(grpc.StatusCode.UNAVAILABLE, f"cannot run {command[0]}: {error}") from None
        assert process.stdin and process.stdout
        litter: list[Path] = []
        self._stop = weakref.finalize(self, _stop, process, scratch, litter, save=bool(state_dir))
        # A fork's copy of the pipe would keep the server alive after this process.
        os.register_at_fork(after_in_child=process.stdin.close)

        ready, _, _ = select.select([process.stdout], [], [], _START_SECONDS)
        try:
            addresses = json.loads(process.stdout.readline() if ready else b"")
            self.address: str = addresses["grpc"]
            self.page_url: str = addresses["page"]
            litter.append(private_token_path(self.address))
        except (ValueError, KeyError, TypeError):
            with open(log_path, errors="replace") as output:
                message = f"{command[0]} did not start a server: {output.read().strip()}"
            process.kill()
            self.close()
            raise Error(grpc.StatusCode.UNAVAILABLE, message) from None

    def close(self) -> None:
        self._stop()


def _find_binary() -> str:
    binary = os.environ.get("RLSERVE_BINARY") or shutil.which("rlserve")
    if binary is None:
        raise Error(
            grpc.StatusCode.UNAVAILABLE,
            "cannot find the rlserve program: put it on PATH, or set RLSERVE_BINARY to its path",
        )
    return binary


def _stop(process: subprocess.Popen[bytes], scratch: str, litter: list[Path], save: bool) -> None:
    if is_forked():
        return
    with process:  # Closes its input, at which it saves its agents and exits, and waits.
        if not save and process.poll() is None:
            for path in litter:  # While the port is still its own.
                with contextlib.suppress(OSError):
                    path.unlink()
            process.kill()
    shutil.rmtree(scratch, ignore_errors=True)
