"""The unit, as systemd's checker sees it, and its command as a process."""

import re
import shlex
import shutil

import pytest

from containers import DEPLOY, Container, Operator, output, private_network, volume
from harness import eventually

UNIT, DROP_IN = DEPLOY / "systemd/rlserve.service", DEPLOY / "systemd/network.conf"
DYNAMIC_USER = 61234
CREDENTIALS = "/run/credentials/rlserve.service"


def settings(*files):
    text = "".join(file.read_text() for file in files).replace("\\\n", " ")
    return re.findall(r"^(\w+)=(.*)", text.replace("%d", CREDENTIALS), re.MULTILINE)


def test_systemd_finds_no_fault_and_little_exposure(binary, tmp_path):
    (tmp_path / "rlserve.service.d").mkdir()
    shutil.copy(DROP_IN, tmp_path / "rlserve.service.d")
    unit = tmp_path / UNIT.name
    unit.write_text(UNIT.read_text().replace("/usr/bin/rlserve", str(binary)))
    # It only warns of a setting that it does not know.
    assert output("sh", "-c", 'systemd-analyze verify "$0" 2>&1', unit) == ""
    output("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)


@pytest.mark.parametrize("files", [[UNIT], [UNIT, DROP_IN]], ids=["loopback", "network"])
def test_its_command_trains_and_stops_cleanly(files, binary, tmp_path):
    output(DEPLOY / "make-credentials", tmp_path / "etc", "rl.example", "192.0.2.1")
    unit = dict(settings(*files))
    variable, _, flags = shlex.split(unit["Environment"])[0].partition("=")
    loaded = [value.split(":") for key, value in settings(*files) if key == "LoadCredential"]
    secrets = {
        f"{CREDENTIALS}/{name}": path.replace("/etc/rlserve", f"{tmp_path}/etc")
        for name, path in loaded
    }
    state = volume(tmp_path / "state", DYNAMIC_USER, DYNAMIC_USER, 0o700)
    rlserve = Operator(binary)
    if secrets:
        rlserve = Operator(
            binary,
            RLSERVE_CA=tmp_path / "etc/cert.pem",
            RLSERVE_TLS_NAME="rl.example",
            RLSERVE_TOKEN_FILE=tmp_path / "etc/client.token",
        )
    command = unit["ExecStart"].replace(f"${variable}", flags).split()
    volumes = {f"/var/lib/{unit['StateDirectory']}": state}
    with private_network(), Container(binary, command, DYNAMIC_USER, secrets, volumes) as server:
        eventually(lambda: rlserve.succeeds("list", "agents"))
        assert rlserve("train", "dqn", "CartPole-v1", "--name", "a", "--steps", "1500")["updates"]
        assert Operator(binary).succeeds("list", "agents") == (not secrets)
        assert server.stop() == 0
    assert (state / "agents/a").is_dir()
