"""The alert rules, in `promtool test rules`. Each case is an hour, with a sample a minute."""

import json

import pytest
import yaml

from cluster import CHART
from containers import DEPLOY, output

RULES = DEPLOY / "prometheus/alerts.yml"
AGENT = 'agent="a"'
TRAINING = f'run_state{{{AGENT}, state="training"}}'
FAILED = f'run_state{{{AGENT}, state="failed"}}'
STEPS, SECONDS = f"run_steps{{{AGENT}}}", f"run_seconds{{{AGENT}}}"
TRANSITIONS = f"agent_transitions_total{{{AGENT}}}"
WORKERS, DIVERGED = f"agent_workers{{{AGENT}}}", f"agent_failed{{{AGENT}}}"


def calls(code):
    return f'grpc_calls_total{{method="AgentService/Act", code="{code}"}}'


IDLE = {
    "up": "1x60",
    "save_failures_total": "0x60",
    "journal_failures_total": "0x60",
    "damaged_files_total": "0x60",
    "disk_free_bytes": "50x60",
    "disk_size_bytes": "100x60",
    calls("OK"): "7x60",
    DIVERGED: "0x60",
    TRANSITIONS: "500x60",
    WORKERS: "0x60",
}
RUN = {TRAINING: "1x60", STEPS: "0+100x60", SECONDS: "0+60x60", TRANSITIONS: "0+100x60"}
# Its workers left with the run before, in the tenth minute.
NEXT_RUN = RUN | {SECONDS: "0+60x9 0+60x50", WORKERS: "2x10 0x49"}

QUIET = {
    "an idle server": {},
    "a restart": {"up": "1x20 0x2 1x36"},
    "a run that never had workers": RUN,
    "a run with workers": RUN | {WORKERS: "3x60"},
    "workers that restart": RUN | {WORKERS: "3x20 0x2 3x36"},
    "workers that leave when the run is over": RUN
    | {TRAINING: "1x20 stale", STEPS: "0+100x20 2000x39", WORKERS: "3x21 0x38"},
    "a run after one that had workers": NEXT_RUN,
    "self-play that gathers its first games": RUN | {STEPS: "0x60"},
    "callers' mistakes": {calls("NOT_FOUND"): "1+60x60", calls("INVALID_ARGUMENT"): "1+9x60"},
    "a burst past a limit": {calls("RESOURCE_EXHAUSTED"): "_x20 1+50x3 151x36"},
    "old failures": {"save_failures_total": "3x60"},
}
FIRING = {
    "a lost server": ("RlserveDown", {"up": "1x20 0x39"}),
    "a lost target": ("RlserveDown", {"up": "1x20 stale"}),
    "a frozen run": ("RlserveLearningStalled", RUN | {STEPS: "9x60", TRANSITIONS: "9x60"}),
    "a run that never began": (
        "RlserveLearningStalled",
        RUN | {STEPS: "0x60", TRANSITIONS: "0x60"},
    ),
    "games but no more learning": ("RlserveLearningStalled", RUN | {STEPS: "0+9x20 180x39"}),
    "divergence": ("RlserveDiverged", {DIVERGED: "0x20 1x39", FAILED: "_x21 1x39"}),
    "a failed run": ("RlserveRunFailed", {FAILED: "_x21 1x39"}),
    "lost workers": ("RlserveNoWorkers", RUN | {WORKERS: "3x10 0x49"}),
    "a failed save": ("RlserveSavesFailing", {"save_failures_total": "0x58 1 1"}),
    "a failed journal": ("RlserveSavesFailing", {"journal_failures_total": "0+1x60"}),
    "damage at the start": ("RlserveDamagedFiles", {"damaged_files_total": "1x60"}),
    "the first error": ("RlserveErrors", {calls("INTERNAL"): "_x55 1x5"}),
    "further errors": ("RlserveErrors", {calls("DATA_LOSS"): "1x55 2x4"}),
    "a wrong token": ("RlserveRefusingCalls", {calls("UNAUTHENTICATED"): "1+8x60"}),
    "a full disk": ("RlserveDiskLow", {"disk_free_bytes": "60-1x60"}),
}


def check(rules, changes, alert, folder, labels='job="rlserve"'):
    """`alert` fires at the end of the hour, and no other at any time."""
    series = []
    for name, values in (IDLE | changes).items():
        metric, _, own = name.removesuffix("}").partition("{")
        metric = metric if metric == "up" else f"rlserve_{metric}"
        series.append({"series": f'{metric}{{{labels}, instance="i", {own}}}', "values": values})
    expected = [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else []
    firing = 'ALERTS{alertstate="firing"}'
    queries = [
        {"expr": f"group by (alertname) ({query})", "eval_time": "60m", "exp_samples": expected}
        for query in (firing, f"count_over_time({firing}[61m])")
    ]
    case = {"interval": "1m", "input_series": series, "promql_expr_test": queries}
    (file := folder / "test.yml").write_text(
        json.dumps({"rule_files": [str(rules)], "tests": [case]})
    )
    output("promtool", "test", "rules", file)


@pytest.mark.parametrize("case", QUIET)
def test_nothing_fires_for(case, tmp_path):
    check(RULES, QUIET[case], None, tmp_path)


@pytest.mark.parametrize("case", FIRING)
def test_one_alert_fires_for(case, tmp_path):
    alert, changes = FIRING[case]
    check(RULES, changes, alert, tmp_path)


def test_every_alert_has_a_case_and_a_row_in_the_docs():
    (group,) = yaml.safe_load(RULES.read_text())["groups"]
    alerts = {rule["alert"] for rule in group["rules"]}
    assert alerts == {alert for alert, _ in FIRING.values()}
    assert all(f"`{alert}`" in (DEPLOY / "../docs/monitoring.md").read_text() for alert in alerts)


def test_the_charts_rules_miss_workers_that_never_came_but_only_during_a_run(tmp_path):
    values = "--set=image.repository=a,monitoring.enabled=true,workers.agents={a}"
    manifests = yaml.safe_load_all(output("helm", "template", "x", CHART, "--namespace=n", values))
    (spec,) = [manifest["spec"] for manifest in manifests if manifest["kind"] == "PrometheusRule"]
    (rules := tmp_path / "rules.yml").write_text(json.dumps(spec))
    own = 'job="rlserve-x", namespace="n"'
    check(rules, {}, None, tmp_path, own)
    check(rules, RUN | {WORKERS: "1x60"}, None, tmp_path, own)
    check(rules, RUN, "RlserveNoWorkers", tmp_path, own)
    check(rules, RUN | {WORKERS: "_x60"}, "RlserveNoWorkers", tmp_path, own)
    check(
        rules, RUN | {DIVERGED: "1x60"}, "RlserveDown", tmp_path, 'job="rlserve-x", namespace="m"'
    )
