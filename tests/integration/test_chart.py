"""The Helm chart, on a real API server, with its pods run as processes."""

import contextlib
import http.client
import json
import os
import re
import signal
import socket
import ssl
import subprocess

import pytest
import yaml

from certificates import Authority
from cluster import CHART, POD_IP, Namespace, control_plane, passes, port_of
from containers import Operator, output, private_network
from harness import eventually

EVERYTHING = {
    "workers": {"agents": ["ttt"], "autoscaling": {"enabled": True}},
    "monitoring": {"enabled": True, "dashboard": True, "labels": {"release": "prometheus"}},
}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    with private_network(), control_plane(folder) as config, pytest.MonkeyPatch.context() as patch:
        patch.setenv("KUBECONFIG", str(config))
        patch.setenv("HOME", str(folder))
        # Stand-ins for the Prometheus Operator's definitions, which check no field.
        schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        version = {"name": "v1", "served": True, "storage": True}
        anywhere = Namespace(folder)
        for kind in ("ServiceMonitor", "PrometheusRule"):
            spec = {"group": "monitoring.coreos.com", "scope": "Namespaced"}
            spec["names"] = {"kind": kind, "plural": f"{kind.lower()}s"}
            spec["versions"] = [{**version, "schema": {"openAPIV3Schema": schema}}]
            name = f"{kind.lower()}s.monitoring.coreos.com"
            anywhere.create("CustomResourceDefinition", name, "apiextensions.k8s.io/v1", spec=spec)
        anywhere.kubectl("wait", "--for=condition=Established", "crd", "--all")
        yield


@pytest.fixture
def namespace(cluster, tmp_path):
    return Namespace(tmp_path)


def defaults(namespace, folder):
    return {}


def plain(namespace, folder):
    return {"tls": {"enabled": False}}


def mutual_tls_and_own_secrets(namespace, folder):
    for name in ("server", "client"):
        authority = Authority(folder, f"{name}-ca")
        paths = *authority.issue(name, f"DNS:{name}.example"), authority.path
        texts = {
            key: path.read_text()
            for key, path in zip(("tls.crt", "tls.key", "ca.crt"), paths, strict=True)
        }
        namespace.create("Secret", name, stringData=texts)
    tokens = {"client": "client-0123456789", "observer": "observer-0123456789"}
    lines = "".join(f"{role} {token}\n" for role, token in tokens.items())
    namespace.create("Secret", "own", stringData={**tokens, "tokens": lines})
    return {
        "tls": {
            "existingSecret": "server",
            "serverName": "server.example",
            "clientSecret": "client",
        },
        "tokens": {"existingSecret": "own"},
    }


def follow(notes, binary, folder):
    """Runs the notes' commands, but for the tunnel, and keeps the credentials that they export."""
    lines = [line for line in notes.splitlines() if line[:2] == "  " and "port-forward" not in line]
    path = f"{binary.parent}:{os.environ['PATH']}"
    script = "\n".join([*lines, "env"])
    printed = output("bash", "-ec", script, cwd=folder, env={**os.environ, "PATH": path})
    return Operator(binary, **dict(re.findall(r"^(RLSERVE_\w+)=(.*)", printed, re.MULTILINE)))


def scrape(namespace, pod, folder):
    """Fetches the metrics as the ServiceMonitor says to."""
    ((endpoint,),) = [monitor["spec"]["endpoints"] for monitor in namespace.get("servicemonitors")]
    stored = namespace.secrets()

    def file_of(reference):
        path = folder / "{name}-{key}".format(**reference)
        path.write_bytes(stored[reference["name"]][reference["key"]])
        return path

    connection = http.client.HTTPConnection(POD_IP, port_of(pod, endpoint["port"]))
    if endpoint.get("scheme") == "https":
        tls = endpoint["tlsConfig"]
        context = ssl.create_default_context(cafile=file_of(tls["ca"]["secret"]))
        if "cert" in tls:
            context.load_cert_chain(file_of(tls["cert"]["secret"]), file_of(tls["keySecret"]))
        raw = socket.create_connection((connection.host, connection.port))
        connection.sock = context.wrap_socket(raw, server_hostname=tls["serverName"])
    token = file_of(endpoint["authorization"]["credentials"]).read_text()
    with contextlib.closing(connection):
        connection.request("GET", "/metrics", headers={"Authorization": f"Bearer {token}"})
        return connection.getresponse().read().decode()


@pytest.mark.parametrize("prepare", [defaults, plain, mutual_tls_and_own_secrets])
def test_the_pods_are_admitted_and_do_their_work(namespace, prepare, binary, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    notes = namespace.install("rl", EVERYTHING | prepare(namespace, tmp_path))
    pod = namespace.pod("server")
    with (
        namespace.run(namespace.pod("worker"), binary) as worker,
        namespace.run(pod, binary) as server,
    ):
        eventually(lambda: passes(pod, "startupProbe"))
        assert passes(pod, "readinessProbe", Host=f"rlserve-rl.{namespace.name}:9464")
        assert not passes(pod, "readinessProbe", Host="another.example")
        rlserve = follow(notes, binary, tmp_path)
        with rlserve.self_play("ttt"):
            eventually(lambda: rlserve.worker_games("ttt"))
            assert passes(pod, "readinessProbe") and passes(pod, "livenessProbe")
            assert not rlserve.succeeds("delete", "ttt")
        assert f"\nrlserve_memory_budget_bytes {3 << 30}" in scrape(namespace, pod, tmp_path)
        assert worker.stop() == 0
        games = rlserve.worker_games("ttt")
        server.stop(signal.SIGKILL)

    with namespace.run(pod, binary) as server:
        eventually(lambda: passes(pod, "startupProbe"))
        assert rlserve.worker_games("ttt") == games
        assert server.stop() == 0
    stored = list(tmp_path.glob("*-state/agents/**/*"))
    assert stored and all(path.stat().st_mode & 0o077 == 0 for path in stored)


def test_an_upgrade_keeps_the_secrets_and_signs_new_names_with_the_old_authority(namespace):
    namespace.install("rlserve", {})
    edit = {"stringData": {"robot": "a token that was added later"}}
    namespace.kubectl("patch", "secret", "rlserve-tokens", "--patch", json.dumps(edit))
    before = namespace.secrets()
    namespace.install("rlserve", {"server": {"extraArgs": ["--limit=agents=5"]}})
    assert namespace.secrets() == before

    namespace.install("rlserve", {"tls": {"extraNames": ["rl.example", "192.0.2.1"]}})
    after = namespace.secrets()
    assert after["rlserve-tokens"] == before["rlserve-tokens"]
    assert after["rlserve-tls"]["ca.crt"] == before["rlserve-tls"]["ca.crt"]
    (authority := namespace.folder / "ca.crt").write_bytes(before["rlserve-tls"]["ca.crt"])
    for name in ("-verify_hostname=rl.example", "-verify_ip=192.0.2.1"):
        certificate = after["rlserve-tls"]["tls.crt"].decode()
        output("openssl", "verify", "-CAfile", authority, name, input=certificate)


def test_any_release_and_agents_get_valid_names_of_their_own(namespace):
    agents = ["1", "a.b", "a_b", "A-b", "a-b-", "x" * 63 + "1", "x" * 63 + "2"]
    values = EVERYTHING | {"workers": {"agents": agents, "replicas": 1}}
    namespace.install("0." + "long" * 12, values)
    pods = eventually(lambda: len(found := namespace.get("pods")) > len(agents) and found)
    arguments = [pod["spec"]["containers"][0]["args"] for pod in pods]
    assert sorted(words[1] for words in arguments if words[0] == "worker") == sorted(agents)


def test_the_namespace_would_refuse_a_laxer_pod(namespace):
    namespace.install("rl", {})
    spec = namespace.pod("server")["spec"]
    spec["securityContext"]["runAsUser"] = 0
    with pytest.raises(AssertionError, match="violates PodSecurity"):
        namespace.create("Pod", "root", spec=spec)


def render(*settings):
    flags = [f"--set-json={setting}" for setting in ('image.repository="a"', *settings)]
    return subprocess.run(["helm", "template", "rl", CHART, *flags], capture_output=True, text=True)


def test_it_passes_lint_and_has_the_programs_version(binary):
    output("helm", "lint", "--strict", CHART, "--set=image.repository=a")
    version = yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"]
    assert version in output(binary, "--version").split()


def test_a_headless_service_names_the_pod_and_only_the_other_is_scraped():
    manifests = list(yaml.safe_load_all(render("monitoring.enabled=true").stdout))
    specs = {manifest["kind"]: manifest.get("spec") for manifest in manifests}
    services = {m["metadata"]["name"]: m for m in manifests if m["kind"] == "Service"}
    headless = services[specs["StatefulSet"]["serviceName"]]["spec"]
    assert headless["clusterIP"] == "None"
    assert headless["selector"] == specs["StatefulSet"]["selector"]["matchLabels"]
    wanted = specs["ServiceMonitor"]["selector"]["matchLabels"].items()
    scraped = [name for name, it in services.items() if wanted <= it["metadata"]["labels"].items()]
    assert scraped == ["rlserve-rl"]


def test_a_policy_with_no_clients_admits_the_workers_alone():
    manifests = render("networkPolicy.clients=[]", "networkPolicy.monitors=[]").stdout
    rules = [
        rule
        for manifest in yaml.safe_load_all(manifests)
        if manifest["kind"] == "NetworkPolicy"
        for rule in manifest["spec"].get("ingress", [])
    ]
    ((peer,),) = [rule["from"] for rule in rules]
    assert peer["podSelector"]["matchLabels"]["app.kubernetes.io/component"] == "worker"


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ('image.repository=""', "set image.repository"),
        ("worker.replicas=3", "'worker' not allowed"),
        ("userId=0", "userId"),
        ('workers.agents=["../a"]', "does not match pattern"),
        ("server.resources.limits.memory=null", "memory"),
        ('tls={"enabled": false, "clientSecret": "a"}', "need tls.enabled"),
        ("tls.public=true", "needs tls.existingSecret"),
    ],
)
def test_bad_values_are_explained(setting, complaint):
    result = render(setting)
    assert result.returncode != 0
    assert complaint in result.stderr
