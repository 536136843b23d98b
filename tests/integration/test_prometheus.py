"""Prometheus and its checker, as Debian packages them, against a server at work."""

import contextlib
import json
import re
import subprocess
import sys
import urllib.error
import urllib.parse

import pytest

import rlserve
from certificates import Authority
from harness import ROOT, eventually, fails_with, http_get


@pytest.fixture
def job(server):
    return {"job_name": "rlserve", "static_configs": [{"targets": [server.http_address]}]}


@pytest.fixture
def query(job, tmp_path):
    """Starts a Prometheus with `job`. `query(expression)` gives its current values."""
    config, log = tmp_path / "prometheus.yml", tmp_path / "prometheus.log"
    config.write_text(json.dumps({"global": {"scrape_interval": "1s"}, "scrape_configs": [job]}))
    command = ["prometheus", f"--config.file={config}", f"--storage.tsdb.path={tmp_path}/tsdb"]
    with log.open("w") as output:
        process = subprocess.Popen([*command, "--web.listen-address=127.0.0.1:0"], stderr=output)

    def ask(expression):
        address = eventually(lambda: re.search(r"Listening on.*(127\S+:[1-9]\d*)", log.read_text()))
        url = f"http://{address[1]}/api/v1/query?query={urllib.parse.quote(expression)}"
        try:
            results = json.loads(http_get(url))["data"]["result"]
        except urllib.error.HTTPError as error:
            assert error.code == 503  # It is still starting.
            return []
        return [float(result["value"][1]) for result in results]

    yield ask
    process.kill()
    process.wait()


def test_prometheus_follows_a_program_that_trains_on_its_own_simulator(server, client, query):
    eventually(lambda: query("up") == [1])
    example = ROOT / "client/examples/own_simulator.py"
    subprocess.run([sys.executable, example, "--server", server.address], check=True)

    (agent,) = client.list_agents()
    series = f'rlserve_agent_transitions_total{{agent="{agent.name}"}}'
    eventually(lambda: query(series) == [agent.transitions])
    assert 0 < query(f"min_over_time(({series} > 0)[1h:100ms])")[0] < agent.transitions
    assert query("rlserve_agent_updates_total") == [agent.updates]
    assert query("rlserve_agent_episode_return") == [pytest.approx(agent.episode_return)]
    slowest = 'rlserve_grpc_call_duration_seconds_bucket{method=~".*Interact"}'
    assert query(f"histogram_quantile(0.5, {slowest})")[0] > 0


class TestAGuardedServer:
    @pytest.fixture
    def job(self, start_server, tmp_path):
        authority, token = Authority(tmp_path, "ca"), "0123456789abcdef"
        certificate, key = authority.issue("server")
        (tokens := tmp_path / "tokens").write_text(f"observer {token}")
        server = start_server("--tls-cert", certificate, "--tls-key", key, "--tokens", tokens)
        return {
            "job_name": "rlserve",
            "scheme": "https",
            "tls_config": {"ca_file": str(authority.path)},
            "authorization": {"credentials": token},
            "static_configs": [{"targets": [server.http_address]}],
        }

    def test_is_scraped_over_tls_with_an_observers_token(self, query):
        eventually(lambda: query("rlserve_runs") == [0])


def test_promtool_finds_no_fault_with_any_algorithms_metrics(server, client):
    client.solve("FrozenLake-v1", name="solution")
    for name in {algorithm.name for algorithm in client.list_algorithms()} - {"solution"}:
        for env_id in ("FrozenLake-v1", "Pendulum-v1", "KuhnPoker-v0", "TicTacToe-v0"):
            with contextlib.suppress(rlserve.Error):
                client.create_agent(name, name, env_id)
                break
        client.agent(name).train(2000, eval_episodes=1)
    with fails_with("NOT_FOUND"):
        client.agent("nobody")
    checked = subprocess.run(
        ["promtool", "check", "metrics"], input=server.scrape(), capture_output=True, text=True
    )
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")
