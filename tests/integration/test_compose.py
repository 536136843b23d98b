"""Compose's server, worker and Prometheus as processes, and the dashboard on their data."""

import contextlib
import json
import re
import shutil
import urllib.parse

import pytest
import yaml
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.cog.plugins import register_default_plugins
from grafana_foundation_sdk.models.dashboard import Dashboard

from containers import DEPLOY, Container, Image, Operator, output, private_network, volume
from harness import eventually, http_get

DASHBOARD = json.loads((DEPLOY / "grafana/rlserve.json").read_text())
NOBODY = 65534


class Project:
    """A copy of deploy/ with credentials, as Compose reads it."""

    def __init__(self, folder, binary):
        self.folder, self._binary = shutil.copytree(DEPLOY, folder / "deploy"), binary
        shutil.rmtree(self.folder / "credentials", ignore_errors=True)
        output("./make-credentials", "credentials", cwd=self.folder)
        self.config = json.loads(
            output("docker-compose", "config", "--format=json", cwd=self.folder)
        )

    def files(self, name):
        service = self.config["services"][name]
        sources = [secret["source"] for secret in service["secrets"]]
        files = {f"/run/secrets/{key}": self.config["secrets"][key]["file"] for key in sources}
        mounts = service.get("volumes", [])
        return files | {m["target"]: m["source"] for m in mounts if m["type"] == "bind"}

    def run(self, name, command=None):
        service, image = self.config["services"][name], Image()
        files = self.files(name)
        if "build" not in service:  # Debian's program stands in for the image.
            files[f"/usr/bin/{name}"] = shutil.which(name)
            image.entrypoint, image.user, image.environment = [name], NOBODY, {}
        volumes = {
            mount["target"]: volume(self.folder / f"{name}-data", image.user, image.user, 0o700)
            for mount in service.get("volumes", [])
            if mount["type"] == "volume"
        }
        return Container(
            self._binary,
            command or image.entrypoint + service["command"],
            image.user,
            files,
            volumes,
            image.environment | service.get("environment", {}),
            hosts=self.config["services"],
        )

    def is_healthy(self, name):
        with self.run(name, self.config["services"][name]["healthcheck"]["test"][1:]) as check:
            return check.process.wait(60) == 0


def ask(path, **parameters):
    """The `data` of Prometheus's answer, or None while it starts."""
    with contextlib.suppress(OSError):
        url = f"http://127.0.0.1:9090/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        return json.loads(http_get(url))["data"]


def query(expression):
    return (ask("query", query=expression) or {}).get("result")


def submit_an_unfinished_game(agent, credentials):
    request = {"agent": agent, "worker": "faulty", "first_game": 1, "games": [{"moves": [0]}]}
    token = (credentials / "client.token").read_text().strip()
    flags = "-cacert", credentials / "cert.pem", "-H", f"authorization: Bearer {token}"
    method = "rlserve.v1.SelfPlayService/SubmitGames"
    output("grpcurl", *flags, "-d", json.dumps(request), "127.0.0.1:50051", method)


@pytest.fixture(scope="module")
def project(tmp_path_factory, binary):
    return Project(tmp_path_factory.mktemp("compose"), binary)


@pytest.fixture(scope="module")
def busy_stack(project, binary):
    """A server on which several kinds of agent have trained, one of them with a worker."""
    credentials = project.folder / "credentials"
    rlserve = Operator(
        binary, RLSERVE_CA=credentials / "cert.pem", RLSERVE_TOKEN_FILE=credentials / "client.token"
    )
    with private_network(), contextlib.ExitStack() as stack:
        assert not project.is_healthy("rlserve")
        _, server, worker = (
            stack.enter_context(project.run(name)) for name in ("prometheus", "rlserve", "worker")
        )
        eventually(lambda: project.is_healthy("rlserve"))
        assert not rlserve.succeeds("show", "nobody")
        rlserve("train", "q-learning", "FrozenLake-v1", "--steps", "5000")
        for algorithm in ("dqn", "ppo"):
            rlserve("train", algorithm, "CartPole-v1", "--steps", "5000", "--eval-episodes", "1")
        with rlserve.self_play("c4"):
            eventually(lambda: rlserve.worker_games("c4"))
            submit_an_unfinished_game("c4", credentials)
        # Rating is timed, so on a busy machine a brief run may find no time for a game.
        train = "train", "alphazero", "TicTacToe-v0", "--name", "c4", "--steps", "2000"
        eventually(lambda: rlserve(*train) and "elo" in rlserve("show", "c4")["statistics"])
        yield
        assert worker.stop() == server.stop() == 0
    assert (project.folder / "rlserve-data/agents/c4").is_dir()


def test_every_query_of_the_dashboard_returns_data(busy_stack):
    # What Grafana would put in: four scrape intervals, and all that a variable's query finds.
    values = {"$__rate_interval": "20s"}

    def expand(text):
        return re.sub(r"\$\w+", lambda name: values[name[0]], text)

    eventually(lambda: query("rlserve_agent_elo"))
    for variable in DASHBOARD["templating"]["list"][1:]:
        series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        found = ask(f"label/{label}/values", **{"match[]": expand(series)})
        assert found
        values[f"${variable['name']}"] = "|".join(found)

    for panel in DASHBOARD["panels"]:
        for target in panel.get("targets", []):
            print(panel["title"])
            # A tile's `or vector(0)` would pass whatever its query.
            expression = expand(target["expr"]).removesuffix(" or vector(0)")
            results = eventually(
                lambda asked=expression: query(f"last_over_time(({asked})[5m:1s])")
            )
            for label in re.findall(r"\{\{(\w+)\}\}", target.get("legendFormat", "")):
                assert all(label in result["metric"] for result in results)


def test_the_rules_name_real_metrics_and_find_nothing_wrong(busy_stack):
    eventually(lambda: query("rlserve_agent_elo") and not query("rlserve_runs > 0"))
    (group,) = ask("rules")["groups"]
    for rule in group["rules"]:
        for metric in re.findall(r"\brlserve_\w+", rule["query"]):
            assert query(metric), metric
        # The disk is this machine's.
        assert query(rule["query"]) == [] or rule["name"] == "RlserveDiskLow", rule["name"]


def test_grafana_is_given_the_dashboard_and_the_address_of_prometheus(project):
    files = project.files("grafana")

    def provisioned(kind):
        with open(files[f"/etc/grafana/provisioning/{kind}/rlserve.yml"]) as file:
            return yaml.safe_load(file)

    (provider,) = provisioned("dashboards")["providers"]
    with open(files[provider["options"]["path"] + "/rlserve.json"]) as file:
        assert json.load(file) == DASHBOARD
    (source,) = provisioned("datasources")["datasources"]
    (port,) = project.config["services"]["prometheus"]["ports"]
    assert source["url"] == f"http://prometheus:{port['target']}"


def assert_within(written, understood):
    if isinstance(written, dict):
        for key, value in written.items():
            assert key in understood or value is None, key
            assert_within(value, understood.get(key))
    elif isinstance(written, list):
        for pair in zip(written, understood, strict=True):
            assert_within(*pair)
    else:
        assert written == understood


def test_grafanas_own_model_knows_every_field_of_the_dashboard():
    register_default_plugins()
    assert_within(DASHBOARD, json.loads(JSONEncoder().encode(Dashboard.from_json(DASHBOARD))))


def test_no_panels_overlap():
    cells = [
        (box["x"] + x, box["y"] + y)
        for box in (panel["gridPos"] for panel in DASHBOARD["panels"])
        for x in range(box["w"])
        for y in range(box["h"])
    ]
    assert len(set(cells)) == len(cells)
    assert max(cells)[0] < 24


def test_credentials_are_private_and_never_overwritten(project):
    credentials = project.folder / "credentials"
    assert credentials.stat().st_mode & 0o077 == 0
    tokens = (credentials / "tokens").read_text()
    with pytest.raises(AssertionError, match="exists"):
        output(DEPLOY / "make-credentials", credentials)
    assert (credentials / "tokens").read_text() == tokens
