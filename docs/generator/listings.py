"""The pages that come from `rlserve list`."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from generator.markdown import page, table

ENVS = """\
Give options with `--env-set KEY=VALUE`, or as keywords of `client.make`. Every environment also
takes `max_episode_steps`, its time limit, where 0 means none. The spaces are those of the default
options. [Environments](../environments.md) and [Games](../games.md) give the rules.
"""

ALGORITHMS = """\
Give settings with `--set KEY=VALUE` or `--config FILE.json`, or as keywords of
`client.create_agent`. The defaults shown are for discrete observations and actions;
`rlserve show NAME` prints those of a given agent.
"""

METRICS = """\
An agent has series from its first use until it is deleted, and only for the figures that it has.
Those from `rlserve_agent_loss` on are its `statistics`, which `rlserve show` prints too. Any other
statistic of a learner becomes the gauge `rlserve_agent_NAME`. After a crash, an agent's counters
lose what a run did since its checkpoint, which Prometheus takes for a reset. No label comes from a
client but the agent's name.
"""

LIMITS = """\
Change one with `--limit NAME=VALUE`. [Operations](../operations.md#limits) says what counts
against them, and lists the limits that are fixed.
"""

# `rlserve list limits` gives these for the machine that it runs on.
MEMORY = {
    "memory": "3/4 of what the machine or container has",
    "memory_per_client": "half of `memory`",
}


def pages(binary: Path) -> dict[str, str]:
    algorithms = _listing(binary, "algorithms")
    summaries = [[f"[{a['name']}](algorithms/{a['name']}.md)", a["summary"]] for a in algorithms]
    metrics = [
        [f"`{m['name']}`", m["type"], ", ".join(f"`{label}`" for label in m["labels"]), m["help"]]
        for m in _listing(binary, "metrics")
    ]
    limits = map(_limit_row, _listing(binary, "limits"))
    return {
        "environments.md": _environments(_listing(binary, "envs")),
        "algorithms.md": page("Algorithms", ALGORITHMS, table(["Name", "Summary"], summaries)),
        **{f"algorithms/{a['name']}.md": _algorithm(a) for a in algorithms},
        "metrics.md": page("Metrics", METRICS, table(["Name", "Type", "Labels", "Help"], metrics)),
        "limits.md": page("Limits", LIMITS, table(["Name", "Default", "Bounds"], limits)),
    }


def _listing(binary: Path, kind: str) -> Any:
    with tempfile.TemporaryDirectory() as state:
        command = [str(binary), "list", kind, "--json", "--state-dir", state]
        return json.loads(subprocess.check_output(command))


def _settings(noun: str, settings: list[Any]) -> str:
    rows = (
        [f"`{s['name']}`", f"`{json.dumps(s['default_value'])}`", s["accepts"], s["description"]]
        for s in settings
    )
    return table([noun, "Default", "Takes", "Meaning"], rows)


def _algorithm(algorithm: Any) -> str:
    summary = f"{algorithm['summary']}. [Algorithms](../algorithms.md) says how to give settings."
    return page(algorithm["name"], summary, _settings("Setting", algorithm["settings"]))


def _environments(envs: list[Any]) -> str:
    heading = ["Id", "Summary", "Observation", "Action", "Time limit", "Pass mark"]
    options = [
        f"## {env['spec']['id']}\n\n{_settings('Option', env['options'])}"
        for env in envs
        if env["options"]
    ]
    return page("Environments", ENVS, table(heading, map(_env_row, envs)), *options)


def _env_row(env: Any) -> list[str]:
    spec = env["spec"]
    return [
        f"[{spec['id']}](#{spec['id'].lower()})" if env["options"] else spec["id"],
        env["summary"],
        _space(spec["observation_space"]),
        _space(spec["action_space"]) + (", masked" if spec["masked"] else ""),
        str(spec["max_episode_steps"] or ""),
        "" if spec["pass_mark"] is None else f"{spec['pass_mark']:g}",
    ]


def _space(space: Any) -> str:
    ((kind, facts),) = space.items()
    match kind:
        case "discrete":
            inside = f"{facts['n']}, start={facts['start']}" if facts["start"] else facts["n"]
        case "tuple":
            inside = ", ".join(map(_space, facts["spaces"]))
        case "dict":
            inside = ", ".join(f"{e['key']}: {_space(e['space'])}" for e in facts["entries"])
        case _:
            inside = ", ".join(map(str, facts.get("nvec") or facts["shape"]))
    return f"{kind.title().replace('_', '')}({inside})"


def _limit_row(limit: Any) -> list[str]:
    name, value = limit["name"], limit["value"]
    default = f"{value >> 20:,} MiB" if name.endswith("_bytes") else f"{value:,}"
    return [f"`{name}`", MEMORY.get(name, default), limit["meaning"]]
