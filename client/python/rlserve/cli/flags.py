"""The command line, which follows that of `rlserve train`."""

import argparse
import ast
import contextlib
import decimal
import difflib
import json
import math
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from rlserve.arguments import INT32_MAX, INT64_MAX, UINT64_MAX

_NOTES = """\
Without --steps or --minutes, it stops at the environment's pass mark or when the algorithm's
default budget is spent. Ctrl-C stops it early and saves the agent. An existing agent resumes with
the settings that it was made with.

examples:
  python -m rlserve train ppo LunarLander-v3 --steps 1e6 --seed 1
  python -m rlserve train sac Hopper-v5 --name hopper --minutes 20 --curve hopper.csv
  python -m rlserve train rainbow ALE/Pong-v5 --name pong --minutes 90
  python -m rlserve train dqn my_module:Depot-v0 --env-set shelves=4"""

_SERVER_FLAGS = {
    "--token-file FILE": "A file that holds your token",
    "--tls": "Use TLS, and trust the usual authorities",
    "--ca FILE": "Use TLS, and trust these authorities",
    "--tls-name NAME": "The name in the server's certificate, if not HOST",
    "--cert FILE": "Your certificate, for mutual TLS",
    "--key FILE": "Its private key",
    "--insecure": "Send a token beyond loopback without TLS",
    "--reconnect SECONDS": "How long to wait for a server that is lost (default: 60)",
    "--call-timeout SECONDS": "How long to wait for an answer (default: 600)",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"rlserve: {message}\nSee `{self.prog} --help`.\n")


def parse(words: list[str] | None) -> argparse.Namespace:
    """Exits with status 2 at a mistake."""
    program = _Parser(prog="python -m rlserve", allow_abbrev=False)
    summary = "Train a hosted agent on any Gymnasium environment, which runs in this process"
    parser = program.add_subparsers(dest="command", required=True).add_parser(
        "train",
        help=summary,
        description=summary,
        epilog=_NOTES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )

    def add(spelling: str, meaning: str, kind: Callable[[str], Any] = _text, **more: Any) -> None:
        flag, placeholder = spelling.split()
        parser.add_argument(flag, metavar=placeholder, help=meaning, type=kind, **more)

    repeated = {"action": "append", "default": []}
    parser.add_argument("algorithm", metavar="ALGORITHM", help="From `rlserve list algorithms`")
    parser.add_argument("env", metavar="ENV_ID", help="A Gymnasium id, or MODULE:ID")
    add("--name NAME", "The agent to make or resume (default: a new one)")
    add("--steps N", "How many more steps to learn from, such as 1e6", _whole(1, INT64_MAX))
    add("--minutes M", "How long to train for", _positive)
    add("--seed K", "Seeds everything random (default: drawn)", _whole(0, UINT64_MAX))
    add("--config FILE.json", "Settings, as a JSON object", _json_object, default={})
    add("--set KEY=VALUE", "A setting, laid over --config", _assignment, **repeated)
    add("--env-set KEY=VALUE", "An argument of the environment", _assignment, **repeated)
    add("--num-envs N", "Copies to step together (default: by algorithm)", _whole(1, 1 << 16))
    add(
        "--eval-episodes N",
        "The length of the final evaluation (default: 100, or 20 for Atari; 0 skips it)",
        _whole(0, INT32_MAX),
    )
    add("--curve FILE.csv", "Append the learning curve to this file")
    add("--server HOST:PORT", "Use that server instead of a private one ($RLSERVE_SERVER)")
    add("--state-dir DIR", "Where a private server keeps agents (default: as `rlserve` does)")
    add("--threads N", "That server's threads, and ALE's (default: all cores)", _whole(0, 1024))
    parser.add_argument("--json", action="store_true", help="Print the result as one line of JSON")

    remote = parser.add_argument_group("with --server; RLSERVE_TOKEN_FILE and so on are defaults")
    for spelling, meaning in _SERVER_FLAGS.items():
        flag, _, placeholder = spelling.partition(" ")
        kind = {"--reconnect": _not_negative, "--call-timeout": _positive}.get(flag, _text)
        value: Any = {"metavar": placeholder, "type": kind}
        switch: Any = {"action": "store_const", "const": True}
        remote.add_argument(flag, help=meaning, **(value if placeholder else switch))
    options, extras = program.parse_known_args(words)
    if extras:
        close = difflib.get_close_matches(
            extras[0], re.findall(r"--[\w-]+", parser.format_usage()), 1, 0.8
        )
        advice = f"; did you mean {close[0]!r}?" if close else ""
        parser.error(f"did not expect {extras[0]!r}{advice}")
    if not options.server and not options.state_dir:
        options.server = os.environ.get("RLSERVE_SERVER")
    if server_flags(options) and not options.server:
        parser.error(f"{server_flags(options)[0]} is for a client of --server")
    return options


def connection(flags: argparse.Namespace) -> dict[str, Any]:
    """The keywords for `connect`."""
    names = (spelling.split()[0][2:].replace("-", "_") for spelling in _SERVER_FLAGS)
    return {name: value for name in names if (value := getattr(flags, name)) is not None}


def server_flags(flags: argparse.Namespace) -> list[str]:
    """The same, as they were given."""
    words = []
    for name, value in connection(flags).items():
        words += [f"--{name.replace('_', '-')}", *([] if value is True else [str(value)])]
    return words


def settings(flags: argparse.Namespace) -> dict[str, Any]:
    """--config, then each --set, then --seed."""
    merged = dict(flags.config)
    for key, value in flags.set:
        _put(key, value, merged)
    if flags.seed is not None:
        merged["seed"] = flags.seed
    if isinstance(merged.get("seed"), int):
        merged["seed"] = str(merged["seed"])  # A long one would lose digits as a JSON number.
    return merged


def state_dir(flags: argparse.Namespace) -> Path:
    xdg = Path(os.environ.get("XDG_STATE_HOME", ""))
    home = xdg if xdg.is_absolute() else Path.home() / ".local/state"
    return Path(flags.state_dir or home / "rlserve")


def _put(key: str, value: Any, merged: dict[str, Any]) -> None:
    """The server applies a path such as "epsilon.end" after "epsilon", whichever came last."""
    covered = [earlier for earlier in merged if f"{earlier}.".startswith(f"{key}.")]
    if isinstance(value, dict) and covered:
        for inner, member in value.items():
            _put(f"{key}.{inner}", member, merged)
        return
    for earlier in covered:
        del merged[earlier]
    merged[key] = value


def _text(text: str) -> str:
    if not text:
        raise argparse.ArgumentTypeError("is empty")
    return text


def _whole(low: int, high: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        with contextlib.suppress(decimal.DecimalException):
            number = decimal.Decimal(text)
            if low <= number <= high and number == int(number):
                return int(number)
        raise argparse.ArgumentTypeError(f"takes a whole number from {low} to {high}, not {text!r}")

    return read


def _positive(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f"takes a number above 0, not {text!r}")


def _not_negative(text: str) -> float:
    return 0 if text.strip("0.") == "" and "0" in text else _positive(text)


def _assignment(text: str) -> tuple[str, Any]:
    """The value is JSON, a Python literal such as False, or else text."""
    key, equals, value = text.partition("=")
    if not key.strip() or not equals:
        raise argparse.ArgumentTypeError(f"takes KEY=VALUE, not {text!r}")
    for read in (json.loads, ast.literal_eval):
        with contextlib.suppress(ValueError, SyntaxError):
            return key.strip(), read(value)
    return key.strip(), value


def _json_object(path: str) -> dict[str, Any]:
    try:
        data = Path(path).read_bytes()
        # `rlserve train` takes a trailing comma. The first choice steps over strings.
        pattern = r'("(?:\\.|[^"\\])*")|,(?=\s*[]}])'
        text = re.sub(
            pattern, lambda found: found[1] or " ", data.decode(json.detect_encoding(data))
        )
        content = json.loads(text)
    except (OSError, ValueError) as error:
        raise argparse.ArgumentTypeError(f"{path}: {error}") from None
    if not isinstance(content, dict):
        raise argparse.ArgumentTypeError(f"{path} must hold a JSON object")
    return content
