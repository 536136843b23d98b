"""A real `rlserve worker`, and a place between it and its server."""

import contextlib
import json
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc

from harness import eventually


@contextlib.contextmanager
def relay_before(server, make):
    """Yields `make(channel, front)`, which answers on `front`, with that server's `address`."""
    with grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]) as channel:
        front = grpc.server(ThreadPoolExecutor(4))
        relay = make(channel, front)
        relay.address = f"127.0.0.1:{front.add_insecure_port('127.0.0.1:0')}"
        front.start()
        yield relay
        front.stop(None).wait()


class Worker:
    """`prefix` is a command to run it under. `lines` is its output."""

    def __init__(self, binary, agent, address, prefix=(), threads=1):
        command = [
            *prefix,
            binary,
            "worker",
            agent,
            "--server",
            address,
            "--threads",
            str(threads),
            "--json",
        ]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE)
        self.lines = []
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.stop(signal.SIGKILL)

    def _read(self):
        with self.process.stdout as output:
            for line in output:
                self.lines.append(json.loads(line))

    def until(self, condition):
        """Waits until its latest line meets the condition, and returns that line."""
        return eventually(lambda: self.lines and condition(line := self.lines[-1]) and line)

    def stop(self, signal_number=signal.SIGTERM):
        """Returns the exit status."""
        self.process.send_signal(signal_number)
        status = self.process.wait(60)
        self._reader.join()
        return status
