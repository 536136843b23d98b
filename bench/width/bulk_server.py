"""A server for one piece of bulk work, and what that costs through each client."""

import contextlib
import os
import re
import resource
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import rlserve
from cells import Cell, cpu_clock
from processes import RLSERVE, serving


class Server:
    """Its methods give processor time, of the client and the server together."""

    def __init__(self, pid: int, address: str, client: rlserve.Client) -> None:
        self.client = client
        self._pid = pid
        self._address = address
        self._clock = cpu_clock(os.getpid(), pid)
        # What each client takes to do next to nothing.
        self.idle = {
            "CLI": self.cli("list", "runs"),
            "C++": self.cpp("connect"),
            "Python": self.python(client.list_algorithms),
        }

    def python(self, call: Callable[..., object], *arguments: object, **options: object) -> float:
        start = self._spent()
        call(*arguments, **options)
        return self._spent() - start

    def cli(self, *words: object) -> float:
        return self.python(run, RLSERVE, *words, "--server", self._address)

    def cpp(self, *words: object) -> float:
        program = RLSERVE.with_name("width_bulk_client")
        return self.python(run, program, self._address, *words)

    def cell(self, family: str, client: str, seconds: float, work: float, note: str = "") -> Cell:
        """Holds it to `work`, beyond what that client takes anyway."""
        return Cell(family, f"{client}{note}", seconds, predicted=self.idle[client] + work)

    def peak(self) -> str:
        (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{self._pid}/status").read_text())
        return f"server's peak {int(kibibytes) * 1024 / 1e6:,.0f} MB"

    def _spent(self) -> float:
        return self._clock() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def run(*command: object) -> None:
    words = [str(word) for word in command]
    result = subprocess.run(words, input=b"", capture_output=True, check=False)
    if result.returncode != 0:
        raise RuntimeError(f"{' '.join(words)} failed:\n{result.stderr.decode()}")


def seconds_of(call: Callable[..., object], *arguments: object, **options: object) -> float:
    """The processor time of work in this process, from which a cell's is predicted."""
    start = time.process_time()
    call(*arguments, **options)
    return time.process_time() - start


@contextlib.contextmanager
def new_server(state: Path) -> Iterator[Server]:
    """With one thread, and room for a request of 10 million outcomes."""
    flags: list[object] = ["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--threads", 1]
    flags += ["--state-dir", state, "--save-interval", 3600, "--limit", "request_bytes=1GiB"]
    with (
        serving(RLSERVE, "serve", "--json", *flags) as (pid, address),
        rlserve.connect(address) as client,
    ):
        yield Server(pid, address, client)
