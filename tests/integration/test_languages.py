"""The commands of docs/languages.md. `./run test integration` has built the examples."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium
import pytest

from containers import DEPLOY, output
from harness import ROOT

DOCS = (ROOT / "docs/languages.md").read_text()
ADDRESS = "127.0.0.1:50051"


@pytest.fixture(scope="module")
def balanced_return():
    """What the examples' rule earns in Gymnasium's own CartPole."""
    env = gymnasium.make("CartPole-v1")
    (seen, _), total, ends = env.reset(seed=42), 0, []
    while not any(ends):
        seen, reward, *ends, _ = env.step(int(seen[2] + seen[3] > 0))
        total += reward
    return total


@pytest.fixture
def credentials(tmp_path):
    output(DEPLOY / "make-credentials", tmp_path / "credentials")
    return tmp_path / "credentials"


@pytest.fixture
def guarded(start_server, credentials):
    tls = "--tls-cert", credentials / "cert.pem", "--tls-key", credentials / "key.pem"
    return start_server(*tls, "--tokens", credentials / "tokens")


def run_example(language, server, **variables):
    command = re.search(rf"^\| \[{language}\].*`(.*)` \|$", DOCS, re.MULTILINE)[1]
    return subprocess.run(
        command.replace(ADDRESS, server.address).split(),
        cwd=ROOT / "client/examples" / language,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


@pytest.mark.parametrize("language", ["go", "typescript", "java"])
class TestAnExample:
    def test_steps_an_env_and_trains_an_agent(self, language, server, client, balanced_return):
        result = run_example(language, server)
        assert result.returncode == 0, result.stdout
        assert f"CartPole's return: {balanced_return:.0f}\n" in result.stdout
        # The best policy earns 3.75.
        assert 3 < float(re.search(r"earns (\S+) a day", result.stdout)[1]) < 3.85
        assert [agent.transitions for agent in client.list_agents()] == [32 * 999]
        assert server.metric("rlserve_env_handles") == 0

    def test_uses_tls_and_a_token(self, language, guarded, credentials):
        token = (credentials / "client.token").read_text().strip()
        ca = str(credentials / "cert.pem")
        result = run_example(language, guarded, RLSERVE_CA=ca, RLSERVE_TOKEN=token)
        assert result.returncode == 0, result.stdout


def walk_through(server):
    """Its commands, and the lines that its comments say they print."""
    section = DOCS.partition("## grpcurl")[2].partition("\n## ")[0]
    script = "".join(re.findall(r"```sh\n(.*?)```", section, re.DOTALL))
    return script.replace(ADDRESS, server.address), re.findall(r"^# (.*)", script, re.MULTILINE)


def assert_prints(script, promised, **options):
    printed = output("bash", "-euo", "pipefail", "-c", script, **options).splitlines()
    assert "rlserve.v1.EnvService" in printed
    assert promised and [line for line in printed if line in promised] == promised, printed


def test_the_grpcurl_walk_through_prints_what_it_says(server):
    assert_prints(*walk_through(server))


def test_the_walk_through_works_on_a_guarded_server(guarded, credentials):
    script, promised = walk_through(guarded)
    script = script.replace("-plaintext", re.search(r"`(-cacert .*)`", DOCS)[1])
    token = (credentials / "client.token").read_text().strip()
    assert_prints(script, promised, cwd=credentials, env=os.environ | {"RLSERVE_TOKEN": token})


@pytest.mark.parametrize(
    ("line", "breaks"),
    [
        ("string message = 2; string added = 99;", False),
        ("string message = 3;", True),
        ("int64 message = 2;", True),
        ("string text = 2;", True),
    ],
)
def test_buf_tells_an_addition_from_a_break(line, breaks, tmp_path):
    shutil.copy(ROOT / "buf.yaml", tmp_path)
    file = shutil.copytree(ROOT / "proto", tmp_path / "proto") / "rlserve/v1/error.proto"
    file.write_text(file.read_text().replace("string message = 2;", line))
    arguments = re.search(r'buf" (breaking .*)', (ROOT / "run").read_text())[1].split()
    command = [Path(sys.executable).with_name("buf"), *arguments]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode != 0, "error.proto" in result.stdout) == (breaks, breaks), result
