"""Writes docs/reference.md from what `rlserve list` says about environments and algorithms."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

DOCS = Path(__file__).resolve().parent

INTRODUCTION = """\
# Environments and algorithms

`python3 docs/generate_reference.py` writes this page from the comments in the `.proto` files.
`rlserve list envs ID` and `rlserve list algorithms NAME` print the same facts.
"""

ENVS = """\
## Environments

Give options with `--env-set KEY=VALUE`, or as keywords of `client.make`. Every environment also
takes `max_episode_steps`, its time limit, where 0 means none.
"""

ALGORITHMS = """\
## Algorithms

Give settings with `--set KEY=VALUE` or `--config FILE.json`, or as keywords of
`client.create_agent`. The defaults shown are for discrete observations and actions;
`rlserve show NAME` prints those of a given agent.
"""


def listing(kind: str) -> Any:
    binary = os.environ.get("RLSERVE_BINARY") or DOCS.parent / "build/bin/rlserve"
    with tempfile.TemporaryDirectory() as state:
        command = [binary, "list", kind, "--json", "--state-dir", state]
        return json.loads(subprocess.check_output(command))


def table(heading: list[str], rows: list[list[str]]) -> str:
    lines = [heading, ["---"] * len(heading), *rows]
    return "".join(f"| {' | '.join(c.replace('|', '&#124;') for c in line)} |\n" for line in lines)


def settings_table(noun: str, settings: list[Any]) -> str:
    rows = [
        [f"`{s['name']}`", f"`{json.dumps(s['default_value'])}`", s["accepts"], s["description"]]
        for s in settings
    ]
    return table([noun, "Default", "Takes", "Meaning"], rows)


def link(name: str) -> str:
    return f"[{name}](#{name.lower()})"


def env_row(env: Any) -> list[str]:
    spec = env["spec"]
    name = link(spec["id"]) if env["options"] else spec["id"]
    pass_mark = "" if spec["pass_mark"] is None else f"{spec['pass_mark']:g}"
    return [name, str(spec["max_episode_steps"] or ""), pass_mark, env["summary"]]


def page() -> str:
    envs, algorithms = listing("envs"), listing("algorithms")
    parts = [INTRODUCTION, ENVS]
    parts.append(table(["Id", "Time limit", "Pass mark", "Summary"], list(map(env_row, envs))))
    for env in envs:
        if env["options"]:
            parts += [f"### {env['spec']['id']}\n", settings_table("Option", env["options"])]
    parts.append(ALGORITHMS)
    parts.append(table(["Name", "Summary"], [[link(a["name"]), a["summary"]] for a in algorithms]))
    for algorithm in algorithms:
        parts += [f"### {algorithm['name']}\n", settings_table("Setting", algorithm["settings"])]
    return "\n".join(parts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only fail if the page is out of date")
    path = DOCS / "reference.md"
    if not parser.parse_args().check:
        path.write_text(page())
    elif not path.exists() or path.read_text() != page():
        sys.exit(f"{path} is out of date: run python3 docs/generate_reference.py")
