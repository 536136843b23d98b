"""Runs what a container engine or systemd would run, as confined processes. It needs root."""

import contextlib
import ctypes
import json
import os
import re
import shlex
import signal
import subprocess
import tempfile
from pathlib import Path

from harness import ROOT

DEPLOY = ROOT / "deploy"
CLONE_NEWNET = 0x40000000


def output(*command, **options):
    """Runs a command, which must succeed."""
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@contextlib.contextmanager
def private_network():
    """Moves this thread, and what it starts, to a network that has nothing but loopback."""
    libc = ctypes.CDLL(None)
    with open("/proc/thread-self/ns/net") as home:
        assert libc.unshare(CLONE_NEWNET) == 0, "making a network namespace needs root"
        try:
            output("ip", "link", "set", "lo", "up")
            yield
        finally:
            assert libc.setns(home.fileno(), CLONE_NEWNET) == 0


class Image:
    """What the last stage of the Dockerfile tells an engine."""

    def __init__(self):
        stage = (DEPLOY / "Dockerfile").read_text().rpartition("\nFROM ")[2]
        steps = dict(re.findall(r"^([A-Z]+) (.*)", stage, re.MULTILINE))
        self.entrypoint = json.loads(steps["ENTRYPOINT"])
        self.user = int(steps["USER"].partition(":")[0])
        self.environment = dict(pair.split("=") for pair in shlex.split(steps["ENV"]))


class Container:
    """Process 1 of a read-only root that has little but the machine's programs and `binary`.

    `files` and `volumes` map paths inside to those outside; only `volumes` can be written. `hosts`
    resolve to loopback. `memory` appears as the limit of its control group, but is not enforced.
    """

    def __init__(
        self, binary, command, user, files=(), volumes=(), environment=(), hosts=(), memory="max"
    ):
        self._folder = tempfile.TemporaryDirectory()
        made = {"/etc/hosts": " ".join(["127.0.0.1 localhost", *hosts])}
        made["/sys/fs/cgroup/memory.max"] = memory
        files = {"/usr/bin/rlserve": binary, "/bin": "/usr/bin", **dict(files)}
        for inside, text in made.items():
            files[inside] = Path(self._folder.name, Path(inside).name)
            files[inside].write_text(f"{text}\n")
            files[inside].chmod(0o644)
        flags = ["--unshare-pid", "--as-pid-1", "--proc", "/proc", "--dev", "/dev", "--chdir", "/"]
        # A folder that is made for a mount inside it would be private to root.
        flags += "--dir", "/usr", "--dir", "/etc"
        for folder in ("/usr/lib", "/usr/share", "/lib", "/lib64", "/etc/alternatives"):
            flags += "--ro-bind-try", folder, folder
        for kind, mounts in (("--ro-bind", files), ("--bind", dict(volumes))):
            for inside, outside in mounts.items():
                flags += "--dir", Path(inside).parent, kind, outside, inside
        flags += "--remount-ro", "/", "--die-with-parent"
        demote = ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]
        demote += "--bounding-set=-all", "--inh-caps=-all", "--pdeathsig=keep"
        reader, writer = os.pipe()
        self.process = subprocess.Popen(
            list(map(str, ["bwrap", "--info-fd", writer, *flags, *demote, *command])),
            env={"PATH": "/usr/bin:/bin", **dict(environment)},
            stdin=subprocess.DEVNULL,
            pass_fds=[writer],
        )
        os.close(writer)
        with open(reader) as info:
            self._pid = json.load(info)["child-pid"]

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.stop(signal.SIGKILL)
        self._folder.cleanup()

    def stop(self, signal_number=signal.SIGTERM):
        """Returns the exit status."""
        if self.process.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self._pid, signal_number)
        return self.process.wait(60)


def volume(path, owner, group, mode):
    path.mkdir(exist_ok=True)
    os.chown(path, owner, group)
    path.chmod(mode)
    return path


class Operator:
    """Runs the program against 127.0.0.1:50051, with credentials in `variables`."""

    # Light enough for a worker to deliver games at once.
    SELF_PLAY = ("--set", "blocks=1", "--set", "channels=16", "--set", "simulations=4")

    def __init__(self, binary, **variables):
        self._binary = binary
        self._environment = {**os.environ, **{k: str(v) for k, v in variables.items()}}

    def _command(self, *arguments):
        return [self._binary, *arguments, "--server", "127.0.0.1:50051", "--json"]

    def __call__(self, *arguments):
        return json.loads(output(*self._command(*arguments), env=self._environment))

    def succeeds(self, *arguments):
        command = self._command(*arguments, "--reconnect", "0")
        return subprocess.run(command, env=self._environment, capture_output=True).returncode == 0

    @contextlib.contextmanager
    def self_play(self, agent):
        """Makes a self-play agent, and has a run train it meanwhile."""
        self("create", agent, "alphazero", "--env", "TicTacToe-v0", *self.SELF_PLAY)
        command = self._command("train", "alphazero", "TicTacToe-v0", "--name", agent)
        with subprocess.Popen(
            [*command, "--minutes", "5"], env=self._environment, stdout=subprocess.DEVNULL
        ) as training:
            try:
                yield
                self("stop", agent)
            finally:
                training.kill()

    def worker_games(self, agent):
        return self("show", agent)["statistics"].get("worker_games", 0)
