"""What `./run package` makes, as its users meet it: installed, and away from the checkout."""

import json
import os
import pty
import re
import select
import shutil
import subprocess
import sys
import tarfile
import zipfile
from email import message_from_bytes
from pathlib import Path

import pytest

from harness import ROOT, Cli, Server, eventually
from worker_process import Worker

MADE = ROOT / "build/package"


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def made(pattern):
    [path] = MADE.glob(pattern)
    return path


def unpack(folder):
    for package in MADE.glob("*.deb"):
        run("dpkg-deb", "--extract", package, folder)
    return folder / "usr"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """/usr with both packages. They are only unpacked without root, or if rlserve is there."""
    run(ROOT / "run", "package")
    if os.geteuid() != 0 or os.path.exists("/usr/bin/rlserve"):
        yield unpack(tmp_path_factory.mktemp("unpacked"))
        return
    try:
        run("dpkg", "--install", *MADE.glob("*.deb"))
        yield Path("/usr")
    finally:
        run("dpkg", "--purge", "librlserve-dev", "rlserve")


@pytest.fixture(autouse=True)
def elsewhere(prefix, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{prefix}/bin:/usr/bin:/bin")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    for name in "PYTHONPATH", "RLSERVE_BINARY":
        monkeypatch.delenv(name, raising=False)


def build(source, folder, *options):
    run("cmake", "-S", source, "-B", folder, "-G", "Ninja", *options)
    run("cmake", "--build", folder)


def test_the_installed_program_solves_cartpole_and_exports_it(tmp_path):
    command = "rlserve train dqn CartPole-v1 --name pole --seed 0 --threads 1 --json"
    assert json.loads(run(*command.split()))["eval_return"] >= 475
    run("rlserve", "export", "pole", "pole.onnx")
    assert (tmp_path / "pole.onnx").stat().st_size > 1000


def depends(package):
    field = run("dpkg-deb", "--field", package, "Depends")
    return {entry.split()[0] for entry in field.split(",")}


def test_the_program_depends_on_libraries_and_on_no_tools():
    packages = depends(made("rlserve_*.deb"))
    assert {"libdnnl2", "libgomp1", "libssl3", "zlib1g"} < packages
    assert all(name.startswith(("lib", "zlib")) and not name.endswith("-dev") for name in packages)


def test_the_unit_runs_the_installed_program_and_is_not_enabled(prefix):
    assert (
        "ExecStart=/usr/bin/rlserve " in (prefix / "lib/systemd/system/rlserve.service").read_text()
    )
    assert not list(prefix.parent.glob("etc/systemd/system/*.wants/rlserve.service"))


def test_bash_completes(prefix):
    script = f"""
        source {prefix}/share/bash-completion/completions/rlserve
        COMP_LINE=$1 COMP_POINT=${{#1}}
        _rlserve rlserve "$2"
        echo "${{COMPREPLY[*]}}"
    """
    for line, word, matches in [
        ("rlserve tr", "tr", "train"),
        ("rlserve play c4 --seat ", "", "first second third"),
        ("rlserve train --server host:1 --set a=b dqn Acro", "Acro", "Acrobot-v1"),
        ("rlserve create depot dqn --env=Acro", "Acro", "Acrobot-v1"),
    ]:
        assert run("bash", "-c", script, "bash", line, word) == matches + "\n"


def test_fish_completes(prefix, tmp_path):
    (tmp_path / "shop.csv").touch()
    script = f"source {prefix}/share/fish/vendor_completions.d/rlserve.fish; complete -C $argv[1]"
    for line, match in ("rlserve train dqn Acro", "Acrobot-v1"), ("rlserve solve sho", "shop.csv"):
        assert run("fish", "--no-config", "-c", script, line).split()[0] == match


def test_zsh_completes(prefix, tmp_path):
    (tmp_path / "shop.csv").touch()
    (tmp_path / ".zshrc").write_text(f"""
        fpath=({prefix}/share/zsh/vendor-completions $fpath)
        autoload compinit && compinit -uD
        PS1=ready
    """)
    ours, theirs = pty.openpty()
    terminal = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    variables = os.environ | {"ZDOTDIR": str(tmp_path), "TERM": "dumb"}
    shown = bytearray()

    def shows(text):
        if select.select([ours], [], [], 0)[0]:
            shown.extend(os.read(ours, 4096))
        return text in shown.replace(b" \b", b"")

    with subprocess.Popen(["zsh", "-di"], **terminal, env=variables, start_new_session=True) as zsh:
        try:
            eventually(lambda: shows(b"ready"))
            os.write(ours, b"rlserve tr\tdqn Acro\t--set disc\t0.9 --conf\tsho\t")
            eventually(lambda: shows(b"train dqn Acrobot-v1 --set discount=0.9 --config shop.csv"))
        finally:
            zsh.kill()
            os.close(ours)
            os.close(theirs)


FIT = """
import gymnasium, rlserve
assert "site-packages" in rlserve.__file__
with rlserve.local() as client:
    sim = gymnasium.make("FrozenLake-v1", is_slippery=False)
    spaces = sim.observation_space, sim.action_space
    agent = client.create_agent("lake", "q-learning", *spaces, seed=0)
    agent.fit(sim, steps=5000, seed=0)
    env = client.make("FrozenLake-v1", is_slippery=False)
    observation, ended = env.reset()[0], False
    while not ended:
        observation, reward, terminated, truncated, _ = env.step(agent.act(observation))
        ended = terminated or truncated
    print(reward)
"""


def wheel_metadata():
    with zipfile.ZipFile(made("*.whl")) as wheel:
        [name] = [name for name in wheel.namelist() if name.endswith("/METADATA")]
        return message_from_bytes(wheel.read(name))


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_python_client_trains_in_a_fresh_environment(source, tmp_path):
    """The wheel is built from the sdist. It gets the oldest dependencies that it admits."""
    if source == "wheel":
        required = [
            entry for entry in wheel_metadata().get_all("Requires-Dist") if ";" not in entry
        ]
        wanted = [made("*.whl"), *(entry.replace(">=", "~=") + ".0" for entry in required)]
    else:
        wanted = [f"git+{ROOT.as_uri()}#subdirectory=client/python"]
    run(sys.executable, "-m", "venv", "--without-pip", "venv")
    python = tmp_path / "venv/bin/python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", *wanted)
    assert not (tmp_path / "venv/bin/rlserve").exists()
    assert float(run(python, "-c", FIT)) == 1


def test_the_python_packages_are_whole_and_have_the_programs_version():
    package = ROOT / "client/python"
    sources = {
        path.relative_to(package).as_posix()
        for path in package.glob("rlserve/**/*.*")
        if "__pycache__" not in path.parts
    }
    assert "rlserve/py.typed" in sources
    with zipfile.ZipFile(made("*.whl")) as wheel:
        assert {name for name in wheel.namelist() if name.startswith("rlserve/")} == sources
    version = wheel_metadata()["Version"]
    assert run("rlserve", "--version") == f"rlserve {version}\n"
    with tarfile.open(made("*.tar.gz")) as sdist:
        assert b"Apache License" in sdist.extractfile(f"rlserve-{version}/LICENSE").read()


@pytest.fixture(scope="module")
def own_project(prefix, tmp_path_factory):
    """The example, built, and beside it a program that takes a name twice."""
    folder = tmp_path_factory.mktemp("own") / "project"
    shutil.copytree(prefix / "share/rlserve/examples/own_environment", folder)
    (folder / "twice.cc").write_text("""
        #include "client/program/program.h"
        int main(int argc, char** argv) {
          return rlserve::Main(argc, argv, [](auto& envs) { envs.Add(envs.entries().front()); });
        }
    """)
    with (folder / "CMakeLists.txt").open("a") as lists:
        lists.write("add_executable(twice twice.cc)\n")
        lists.write("target_link_libraries(twice PRIVATE rlserve::program)\n")
    build(folder, folder / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    return folder / "build"


def test_the_example_trains_on_its_environment(own_project, tmp_path):
    cli = Cli(own_project / "my_rlserve", tmp_path / "state")
    run = cli.json("train", "dqn", "Thermostat-v0", "--seed", 0, "--threads", 1)
    assert run["solved"]
    assert run["eval_return"] >= 45


def test_the_examples_worker_and_terminal_play_its_game(own_project, tmp_path):
    program = own_project / "my_rlserve"
    server = Server(program, tmp_path / "state", "--threads", 1)
    try:
        with server.connect() as client, Worker(program, "kings", server.address) as worker:
            agent = client.create_agent("kings", "alphazero", "Kings-v0", blocks=1, simulations=8)
            agent.train(seconds=600, wait=False)
            worker.until(lambda line: line["acknowledged"] >= 10)
            eventually(lambda: agent.info().statistics["worker_games"] >= 10)
    finally:
        assert server.stop() == 0
    cells = "".join(f"{column}{row}\n" for row in "12345" for column in "ABCDE")
    cli = Cli(program, server.state_dir)
    assert json.loads(cli("play", "kings", "--json", input=cells).stdout)["payoff"] in (1, -1)


def test_a_name_that_is_taken_is_an_error(own_project, tmp_path):
    result = Cli(own_project / "twice", tmp_path / "state")("list", "envs", check=False)
    assert result.returncode == 1
    assert re.search("cannot add the environment 'CartPole-v.': that name is taken", result.stderr)


def test_the_development_package_depends_on_all_that_cmake_found(own_project, prefix):
    cache = (own_project / "CMakeCache.txt").read_text()
    found = set(re.findall(r"PATH=(/usr/(?:lib|include|share)/.+)", cache))
    paths = [path for path in found if "rlserve" not in path and "/gcc/" not in path]
    owners = [line.split(": ")[0] for line in run("dpkg", "--search", *paths).splitlines()]
    weak = "recommends", "suggests", "conflicts", "breaks", "replaces", "enhances"
    query = ["apt-cache", "depends", "--recurse", "--installed", *(f"--no-{w}" for w in weak)]
    brought = set(run(*query, *depends(made("librlserve-dev_*.deb")) - {"rlserve"}).splitlines())
    assert len(owners) > 15
    for packages in owners:
        assert brought & {package.split(":")[0] for package in packages.split(", ")}, packages


def test_a_cpp_client_builds_against_a_moved_package(tmp_path):
    moved = unpack(tmp_path / "moved")
    shutil.copy(ROOT / "client/examples/shop.cc", tmp_path)
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        project(shop LANGUAGES CXX)
        find_package(rlserve REQUIRED COMPONENTS client PATHS {moved} NO_DEFAULT_PATH)
        add_executable(shop shop.cc)
        target_link_libraries(shop PRIVATE rlserve::client)
    """)
    build(tmp_path, tmp_path / "build")
    assert "dnnl" not in (tmp_path / "build/CMakeCache.txt").read_text()
    assert f"{moved}/include/rlserve" in (tmp_path / "build/build.ninja").read_text()
    server = Server("rlserve", tmp_path / "state")
    try:
        assert "With 0 in stock, order" in run(tmp_path / "build/shop", server.address)
    finally:
        server.stop()
