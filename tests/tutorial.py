"""Follows a page of docs/tutorials in one shell, as its reader would."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

from harness import ROOT, reserved_port

PAGES = ROOT / "docs/tutorials"
NUMBER = r"-?\d+(?:[.,]\d+)*"


def blocks(markdown):
    return re.findall(r"^```(\w+)\n(.*?)^```", markdown, re.DOTALL | re.MULTILINE)


def shows(output, promised):
    """Whether the promised lines are there in order, with any figures, and anything for "..."."""

    def pattern(line):
        parts = re.split(rf"(\.\.\.|{NUMBER}|\s+)", line.strip())
        return "".join(
            ".*"
            if part == "..."
            else r"\s+"
            if part.isspace()
            else NUMBER
            if odd % 2
            else re.escape(part)
            for odd, part in enumerate(parts)
        )

    lines = iter(output.splitlines())
    wanted = [line for line in promised.splitlines() if line.strip() not in ("", "...")]
    return all(any(re.fullmatch(pattern(want), line.strip()) for line in lines) for want in wanted)


class Reader:
    """Runs `sh` blocks, saves `python` ones, and waits to see `text` ones.

    It changes nothing but the ports. Its folder stands in for the checkout.
    """

    def __init__(self, page, binary, folder):
        self.text = (PAGES / page).read_text()
        with contextlib.ExitStack() as held:
            ports = {
                port: held.enter_context(reserved_port()) for port in (50051, 50052, 9464, 9465)
            }
        self.text = re.sub(
            r"(?<=:)(5005[12]|946[45])\b", lambda m: str(ports[int(m[0])]), self.text
        )
        self.address = f"127.0.0.1:{ports[50051]}"
        defaults = f"--listen {self.address} --http 127.0.0.1:{ports[9464]}"
        self.text = re.sub(r"(?m)^rlserve serve (?!.*--listen)", rf"\g<0>{defaults} ", self.text)
        sections = re.split(r"(?m)^## (.*)", self.text)[1:]
        self.unread = [
            (heading, blocks(body))
            for heading, body in zip(sections[::2], sections[1::2], strict=True)
            if blocks(body)
        ]

        self.folder = folder / "build/tutorials"
        self.folder.mkdir(parents=True)
        (folder / "build/bin").symlink_to(binary.parent)
        for name in ("deploy", "docs"):
            (folder / name).symlink_to(ROOT / name)
        self._screen = folder / "screen"
        commands, keyboard = os.pipe()
        self._commands = open(keyboard, "w", buffering=1)  # noqa: SIM115
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        with self._screen.open("a") as screen:
            self._shell = subprocess.Popen(
                ["bash", f"/dev/fd/{commands}"],
                cwd=folder,
                env=os.environ | {"PATH": path, "no_proxy": "127.0.0.1"},
                stdin=subprocess.PIPE,
                stdout=screen,
                stderr=screen,
                pass_fds=[commands],
                start_new_session=True,
                text=True,
            )
        os.close(commands)
        self._done = folder / "done"
        self._seen = 0
        # The block before it installs what the tests have already.
        self._run(blocks((PAGES / "README.md").read_text())[-1][1])

    def follow(self, heading, typing=""):
        """Does the next section, and returns what that printed. Only a block whose output is shown
        to be an error may fail."""
        found, steps = self.unread.pop(0)
        assert found == heading
        self._shell.stdin.write(typing)
        self._shell.stdin.flush()
        begin = len(self._screen.read_text())
        for (kind, body), (_, after) in zip(steps, [*steps[1:], ("", "")], strict=True):
            if kind == "python":
                (self.folder / re.match(r"# (\w+\.py)\n", body)[1]).write_text(body)
            elif kind == "sh":
                assert self._run(body) == after.startswith("rlserve: "), self._output()
            else:
                self._await(lambda body=body: shows(self._output(), body))
        return self._screen.read_text()[begin:]

    def variable(self, name):
        self._run(f'echo "{name}=${name}"')
        return re.search(f"{name}=(.*)", self._output())[1]

    def close(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._shell.pid, signal.SIGKILL)
        self._shell.communicate()
        self._commands.close()
        print(self._screen.read_text())

    def _run(self, script):
        """Returns the status of its last command."""
        self._seen = len(self._screen.read_text())
        self._done.write_text("")
        self._commands.write(f"{script}\necho $? >{self._done}\n")
        return int(self._await(self._done.read_text))

    def _output(self):
        return self._screen.read_text()[self._seen :]

    def _await(self, condition):
        deadline = time.monotonic() + 120
        while not (result := condition()):
            assert self._shell.poll() is None and time.monotonic() < deadline, self._output()
            time.sleep(0.02)
        return result
