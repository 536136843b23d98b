"""The generated reference, and what refers to it. `./run lint` checks that it is fresh."""

import functools
import re
import shutil
import subprocess
import sys

from harness import ROOT


def test_the_check_fails_for_each_kind_of_stale_page(binary, tmp_path):
    for folder in "proto", "docs/generator", "server/access":
        shutil.copytree(ROOT / folder, tmp_path / folder)
    script = shutil.copy(ROOT / "docs/generate_reference.py", tmp_path / "docs")
    subprocess.run([sys.executable, script], check=True)

    reference = tmp_path / "docs/reference"
    (reference / "algorithms/dqn.md").unlink()
    (reference / "algorithms/gone.md").write_text("")
    for path, old, new in (
        (reference / "metrics.md", "counter", "gauge"),
        (tmp_path / "proto/rlserve/v1/env_service.proto", "Frees a handle", "Closes a handle"),
        (tmp_path / "server/access/roles.cc", 'Solve", kClient', 'Solve", kAdmin'),
    ):
        path.write_text(path.read_text().replace(old, new))
    check = subprocess.run([sys.executable, script, "--check"], capture_output=True, text=True)
    assert check.returncode == 1
    stale = re.findall(r"(\w+)\.md", check.stderr)
    assert stale == ["dqn", "gone", "metrics", "env_service", "planning_service"]


def test_the_alerts_and_the_dashboard_name_only_metrics_that_exist(cli):
    names = {metric["name"] for metric in cli.json("list", "metrics")}
    for file in "prometheus/alerts.yml", "grafana/rlserve.json":
        used = re.findall(r"rlserve_\w+", (ROOT / "deploy" / file).read_text())
        assert used
        assert {name.removesuffix("_bucket") for name in used} <= names


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


@functools.cache
def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", prose(page))
    return {re.sub(r"[^\w -]", "", heading).replace(" ", "-").lower() for heading in headings}


def test_every_link_in_the_docs_leads_somewhere():
    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        for path, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", prose(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(ROOT)}: {path}#{anchor}")
    assert broken == []
