"""The fixtures of every Python test."""

import os
import signal
from pathlib import Path

import grpc
import pytest

import rlserve
from harness import ROOT, Cli, Server
from rlserve.connection import Connection


def pytest_configure():
    os.environ.pop("RLSERVE_SERVER", None)
    # A background job may ignore these, as would the processes that the tests send them to.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(ROOT / "tests/long") and not item.get_closest_marker("timeout"):
            item.add_marker(pytest.mark.timeout(3600))


@pytest.fixture(scope="session")
def binary():
    """The program under test, which `rlserve.local()` then finds, in child processes too."""
    path = Path(os.environ.get("RLSERVE_BINARY") or ROOT / "build/bin/rlserve").resolve()
    assert path.exists(), f"{path} is missing: build it, or set RLSERVE_BINARY"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RLSERVE_BINARY", str(path))
        patch.setenv("PYTHONPATH", str(ROOT / "client/python"), prepend=os.pathsep)
        yield path


@pytest.fixture
def start_server(binary, tmp_path):
    """`start_server(*flags, state_dir=..., listen=..., http=...)` gives a `Server`.

    By default the servers of a test share a state directory, so a second one is a restart.
    """
    servers = []

    def start(*flags, state_dir=tmp_path / "state", **addresses):
        servers.append(Server(binary, state_dir, *flags, **addresses))
        return servers[-1]

    yield start
    for server in servers:
        server.stop(signal.SIGKILL)


@pytest.fixture
def server(start_server):
    """A server of the test's own, which must outlive the test unless the test stops it."""
    server = start_server()
    yield server
    if server.process.returncode is None:
        assert server.stop() == 0


@pytest.fixture
def client(server):
    """A client of `server`."""
    with server.connect() as client:
        yield client


@pytest.fixture
def hasty_client(server):
    """One that does not wait for a lost server."""
    with server.connect(reconnect=0) as client:
        yield client


@pytest.fixture(scope="session")
def shared_client(binary):
    """A client of one server for the whole session, for many small cases that name no agent."""
    with rlserve.local() as client:
        yield client


@pytest.fixture
def cli(binary, tmp_path):
    """`cli(*arguments, check=True)` and `cli.json(*arguments)`, on the state of `start_server`."""
    return Cli(binary, tmp_path / "state")


@pytest.fixture
def lose_next_reply(monkeypatch):
    """After `lose_next_reply()`, one call reaches its server and then fails as UNAVAILABLE."""
    call = Connection._call_once

    def lose_reply(*arguments):
        monkeypatch.setattr(Connection, "_call_once", call)
        call(*arguments)
        raise rlserve.Error(grpc.StatusCode.UNAVAILABLE, "lost")

    return lambda: monkeypatch.setattr(Connection, "_call_once", lose_reply)
