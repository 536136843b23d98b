"""Real processes for the tests and for the fixtures in conftest.py."""

import contextlib
import http.client
import json
import os
import re
import signal
import socket
import subprocess
import sys
import textwrap
import time
import urllib.request
from pathlib import Path

import grpc
import pytest

import rlserve

ROOT = Path(__file__).resolve().parents[1]
# Before a command, it makes files' permissions apply to root too.
WITHOUT_ROOT = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []


def eventually(condition, seconds=60):
    """Returns the first true result of `condition`."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return result


def captured_log():
    """What `capfd` holds of stderr. Its `readouterr` could lose a line that is being written."""
    return os.pread(2, 1 << 20, 0).decode(errors="replace")


@contextlib.contextmanager
def fails_with(code, match=None):
    """Expects an `rlserve.Error` whose code has this name."""
    with pytest.raises(rlserve.Error, match=match) as failure:
        yield
    assert failure.value.code == grpc.StatusCode[code], failure.value


@contextlib.contextmanager
def reserved_port(listen=False):
    """A loopback port at which no server answers."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        if listen:
            holder.listen()
        yield holder.getsockname()[1]


@contextlib.contextmanager
def python_process(source, *arguments):
    """Runs a program, whose output is a pipe, in a process group of its own."""
    command = [sys.executable, "-u", "-c", textwrap.dedent(source), *map(str, arguments)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, **pipes, text=True, start_new_session=True) as process:
        try:
            yield process
        finally:
            process.kill()


def http_get(url):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(url, timeout=60) as response:
        return response.read().decode()


def http_status(address, path, headers=None, context=None):
    """The response, whatever its `status`, with its body as `text`. A `context` makes it HTTPS."""
    if context:
        connection = http.client.HTTPSConnection(address, timeout=60, context=context)
    else:
        connection = http.client.HTTPConnection(address, timeout=60)
    with contextlib.closing(connection):
        connection.request("GET", path, headers=headers or {})
        response = connection.getresponse()
        response.text = response.read().decode()
        return response


def succeeds(call):
    try:
        call()
    except rlserve.Error:
        return False
    return True


class Server:
    """`rlserve serve` on free loopback ports. Its log goes to the test's captured stderr."""

    def __init__(
        self, binary, state_dir, *flags, listen="127.0.0.1:0", http="127.0.0.1:0", prefix=()
    ):
        self.state_dir = state_dir
        command = [
            *prefix,
            binary,
            "serve",
            "--json",
            "--exit-with-stdin",
            "--state-dir",
            state_dir,
        ]
        command += ["--listen", listen, "--http", http, *map(str, flags)]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        line = self.process.stdout.readline()
        assert line, f"the server exited with {self.process.wait()}"
        addresses = json.loads(line)
        self.address, self.http_address = addresses["grpc"], addresses["http"]
        self.page_url = addresses["page"]

    def connect(self, **options):
        return rlserve.connect(self.address, timeout=60, **options)

    def scrape(self):
        return http_get(f"{self.page_url}metrics")

    def metric(self, name, **labels):
        """The sum of the series that have these labels, or None if there are none."""
        series = re.findall(rf"^{name}(?:\{{(.*)\}})? (\S+)", self.scrape(), re.MULTILINE)
        wanted = {f'{key}="{value}"' for key, value in labels.items()}
        values = [float(value) for found, value in series if wanted <= set(found.split(","))]
        return sum(values) if values else None

    def usage(self):
        """What the process takes of the machine."""
        process = Path(f"/proc/{self.process.pid}")
        status = dict(re.findall(r"(\w+):\s+(\d+)", (process / "status").read_text()))
        ticks = (process / "stat").read_text().rpartition(")")[2].split()[11:13]
        return {
            "resident_bytes": int(status["VmRSS"]) * 1024,
            "peak_bytes": int(status["VmHWM"]) * 1024,
            "threads": int(status["Threads"]),
            "descriptors": len(os.listdir(process / "fd")),
            "processor_seconds": sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"),
        }

    @contextlib.contextmanager
    def frozen(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            os.waitid(os.P_PID, self.process.pid, os.WSTOPPED)
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def stop(self, signal_number=signal.SIGTERM):
        """Returns the exit status."""
        self.process.send_signal(signal_number)
        status = self.process.wait(60)
        self.process.stdin.close()
        self.process.stdout.close()
        return status


class Cli:
    """Runs `rlserve ARGUMENTS...` on one state directory."""

    def __init__(self, binary, state_dir):
        self.binary = binary
        self.state_dir = state_dir

    def command(self, *arguments):
        """The command line, for a test that starts the process itself."""
        return [str(part) for part in (self.binary, *arguments, "--state-dir", self.state_dir)]

    def __call__(self, *arguments, check=True, **options):
        """Returns the CompletedProcess, with text output. `options` go to `subprocess.run`."""
        result = subprocess.run(self.command(*arguments), capture_output=True, text=True, **options)
        assert not check or result.returncode == 0, result.stderr
        return result

    def refusal_to_serve(self, *flags, listen="127.0.0.1:0", http="127.0.0.1:0", **options):
        flags += "--listen", listen, "--http", http, "--exit-with-stdin"
        result = self("serve", *flags, check=False, stdin=subprocess.DEVNULL, **options)
        assert result.returncode > 0
        return result.stderr

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json").stdout)


def only_predicts(agent):
    """Whether it evaluates a given policy, and has no action values to choose by."""
    with contextlib.suppress(rlserve.Error):
        agent.values(agent.observation_space.sample())
        return False
    return "policy" in agent.info().settings
