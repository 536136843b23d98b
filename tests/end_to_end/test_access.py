"""Who gets in: tokens, roles, the HTTP port and private servers. TLS is in test_tls.py."""

import base64
import os
import signal
import subprocess
import sys

import grpc
import pytest
from google.protobuf.descriptor_pool import DescriptorPool
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

import rlserve
from harness import captured_log, eventually, fails_with, http_status, reserved_port, succeeds
from rlserve.credentials import private_token_path

ROLES = ["observer", "client", "admin"]
TOKENS = {role: f"{role}-0123456789abcdef" for role in ROLES}


@pytest.fixture
def tokens(tmp_path):
    """As a Windows editor saves it."""
    lines = ["# Who may come in", "", *(f"{role} {token}" for role, token in TOKENS.items())]
    path = tmp_path / "tokens"
    path.write_text("\r\n".join(lines), encoding="utf-8-sig")
    return path


@pytest.fixture
def guarded(start_server, tokens):
    return start_server("--tokens", tokens)


def plain_channel(server):
    return grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)])


def outcome(channel, path, token):
    """The code of a call with one empty request. On the wire, every method is a stream."""
    metadata = [("authorization", f"Bearer {token}")] if token else []
    call = channel.stream_stream(path)(iter([b""]), metadata=metadata, timeout=60)
    try:
        next(call, None)
    except grpc.RpcError as error:
        return error.code().name
    call.cancel()
    return "OK"


def least_role(service, method):
    if service == "Health":
        return None
    if method in ("DeleteAgent", "SetValues"):
        return "admin"
    reads = method.startswith(("List", "Get", "Watch", "ServerReflection")) and not method.endswith(
        "Work"
    )
    return "observer" if reads else "client"


def test_every_method_of_every_service_asks_for_its_role(server, guarded):
    with plain_channel(server) as channel:
        reflection = ProtoReflectionDescriptorDatabase(channel)
        services = list(
            map(DescriptorPool(reflection).FindServiceByName, reflection.get_services())
        )
    methods = {f"/{s.full_name}/{m.name}": (s.name, m.name) for s in services for m in s.methods}
    assert {"ServerReflectionInfo", "Interact", "StreamEnv"} < {m for _, m in methods.values()}
    with plain_channel(guarded) as channel:
        for path, names in methods.items():
            needed = least_role(*names)
            for token in (None, "unknown-0123456789abcdef", TOKENS["admin"][:-1]):
                assert outcome(channel, path, token) == ("UNAUTHENTICATED" if needed else "OK"), (
                    path
                )
            for role, token in TOKENS.items():
                code = outcome(channel, path, token)
                denied = needed is not None and ROLES.index(role) < ROLES.index(needed)
                assert (code == "PERMISSION_DENIED") == denied, (path, role)
                assert code not in ("UNAUTHENTICATED", "UNIMPLEMENTED"), (path, role)
        assert outcome(channel, "/rlserve.v1.AgentService/Other", None) == "UNAUTHENTICATED"
        assert (
            outcome(channel, "/rlserve.v1.AgentService/Other", TOKENS["admin"]) == "UNIMPLEMENTED"
        )


def test_python_is_told_what_it_lacks(guarded, tmp_path, monkeypatch):
    with guarded.connect() as client, fails_with("UNAUTHENTICATED", "needs a token.*token_file"):
        client.make("CartPole-v1")
    with guarded.connect(token="x") as client, fails_with("UNAUTHENTICATED", "does not know"):
        client.list_agents()
    with fails_with("INVALID_ARGUMENT", "one token, without its role"):
        guarded.connect(token_file=tmp_path / "tokens")
    monkeypatch.setenv("RLSERVE_TOKEN", TOKENS["client"] + "\n")
    with guarded.connect() as client:
        agent = client.create_agent("cliff", "q-learning", "CliffWalking-v1")
        agent.fit(client.make("CliffWalking-v1"), 10)
        agent.train(10, eval_episodes=0)
        client.solve("CliffWalking-v1")
        with fails_with("PERMISSION_DENIED", "DeleteAgent needs the role admin.*role client"):
            agent.delete()
    with guarded.connect(token=TOKENS["admin"]) as client:
        client.agent("cliff").delete()


def test_commands_take_a_token_and_nothing_prints_one(start_server, tokens, cli, tmp_path, capfd):
    guarded = start_server("--tokens", tokens)
    (mine := tmp_path / "mine").write_text(
        f"# Mine\r\n{TOKENS['client']}\r\n", encoding="utf-8-sig"
    )
    train = "train", "q-learning", "Taxi-v4", "--name", "a", "--steps", "9", "--server"
    results = [
        cli(*train, guarded.address, check=False),
        cli(*train, guarded.address, "--token-file", mine),
        cli(*train, guarded.address, env=os.environ | {"RLSERVE_TOKEN_FILE": str(mine)}),
        cli("delete", "a", "--server", guarded.address, "--token-file", mine, check=False),
    ]
    assert "--token-file" in results[0].stderr
    assert "needs the role admin" in results[3].stderr
    python = [sys.executable, "-m", "rlserve", *train[:4], "b", *train[5:], guarded.address]
    subprocess.run([*python, "--token-file", mine, "--eval-episodes", "0"], check=True)
    printed = [*capfd.readouterr(), *(result.stdout + result.stderr for result in results)]
    assert "tokens in" in "".join(printed)
    assert "0123456789" not in "".join(printed)


def test_a_token_goes_beyond_loopback_in_clear_only_if_insecure(guarded, cli, monkeypatch):
    # This reaches the test's own server, and does not look like loopback.
    address = guarded.address.replace("127.0.0.1", "0.0.0.0")
    monkeypatch.setenv("no_grpc_proxy", "0.0.0.0")
    monkeypatch.setenv("RLSERVE_TOKEN", TOKENS["admin"])
    with fails_with("FAILED_PRECONDITION", "unencrypted"):
        rlserve.connect(address)
    assert "unencrypted" in cli("list", "agents", "--server", address, check=False).stderr
    with rlserve.connect(address, insecure=True) as client:
        assert client.list_agents() == []
    cli("list", "agents", "--server", address, "--insecure")


def test_tokens_rotate_under_a_client_that_keeps_running(start_server, tokens, tmp_path, capfd):
    guarded = start_server("--tokens", tokens)
    (mine := tmp_path / "mine").write_text(TOKENS["client"])
    with guarded.connect(token_file=mine) as client:
        tokens.write_text("client oops")
        guarded.process.send_signal(signal.SIGHUP)
        eventually(lambda: "line 1 is weak" in captured_log())
        client.list_agents()

        tokens.write_text("client new-0123456789abcdef")
        eventually(lambda: not succeeds(client.list_agents))
        mine.write_text("new-0123456789abcdef")
        client.list_agents()

        tokens.write_text("")
        guarded.process.send_signal(signal.SIGHUP)
        eventually(lambda: not succeeds(client.list_agents))


def test_a_stream_ends_with_its_token_or_carries_on_with_a_newer(start_server, tokens, tmp_path):
    (mine := tmp_path / "mine").write_text("old-0123456789abcdef")
    tokens.write_text(
        f"admin {TOKENS['admin']}\nclient {TOKENS['client']}\nclient {mine.read_text()}"
    )
    guarded = start_server("--tokens", tokens)
    with (
        guarded.connect(token=TOKENS["client"], reconnect=0) as revoked,
        guarded.connect(token_file=mine) as rotated,
        guarded.connect(token=TOKENS["admin"]) as kept,
    ):
        lost, spared = revoked.make("CartPole-v1"), kept.make("CartPole-v1")
        seat = revoked.open_table("KuhnPoker-v0")
        stream = rotated.create_agent("a", "q-learning", "FrozenLake-v1").interact()
        stream.start(0)
        spared.reset()

        mine.write_text("new-0123456789abcdef")
        tokens.write_text(
            f"admin {TOKENS['admin']}\nobserver {TOKENS['client']}\nclient {mine.read_text()}"
        )
        guarded.process.send_signal(signal.SIGHUP)
        with fails_with("UNAVAILABLE", "has been withdrawn"):
            seat.wait()
        with fails_with("UNAVAILABLE", "has been withdrawn"):
            eventually(lambda: lost.reset() is None)
        eventually(lambda: stream.start(0) is not None and stream.reconnections == 1)
        spared.step(0)


def test_tokens_from_a_pipe_are_read_once(start_server, tmp_path, capfd):
    os.mkfifo(pipe := tmp_path / "pipe")
    with subprocess.Popen(["sh", "-c", f"echo admin {TOKENS['admin']} > {pipe}"]):
        server = start_server("--tokens", pipe)
    capfd.readouterr()
    server.process.send_signal(signal.SIGHUP)
    eventually(lambda: "pipe: 1" in capfd.readouterr().err)
    with server.connect(token=TOKENS["admin"]) as client:
        assert client.list_agents() == []


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--tokens", "missing"], "cannot open missing"),
        (["--tokens", "/dev/null"], "has no tokens"),
        (["--token-file", "tokens"], "is for a client"),
        (["--tls-cert", "tokens"], "go together"),
        (["--client-ca", "tokens"], "needs --tls-cert"),
        (["--client-role", "admin"], "is for --client-ca"),
        (["--private", "--tokens", "tokens"], "--private goes with neither"),
    ],
)
def test_a_server_does_not_start_half_guarded(cli, tokens, flags, complaint):
    assert complaint in cli.refusal_to_serve(*flags, cwd=tokens.parent)


def test_tokens_alone_do_not_allow_an_address_beyond_loopback(cli, tokens):
    with reserved_port(listen=True) as port:
        assert "needs TLS" in cli.refusal_to_serve("--tokens", tokens, listen=f"0.0.0.0:{port}")


def test_the_http_port_takes_the_same_tokens(guarded):
    def status(path, authorization=None):
        headers = {"Authorization": authorization} if authorization else {}
        return http_status(guarded.http_address, path, headers)

    assert status("/healthz").status == 200
    for path in ("/metrics", "/", "/other", "/healthz/../metrics"):
        assert status(path).status == status(path, "Bearer wrong").status == 401
    challenges = status("/metrics").headers.get_all("WWW-Authenticate")
    assert {challenge.split()[0] for challenge in challenges} == {"Basic", "Bearer"}
    login = base64.b64encode(f"me:{TOKENS['observer']}".encode()).decode()
    assert status("/metrics", f"Basic {login}").status == 200
    with guarded.connect() as client:
        assert not succeeds(client.list_agents)
    page = status("/metrics", f"Bearer {TOKENS['observer']}").text
    assert [line[-2:] for line in page.splitlines() if "UNAUTHENTICATED" in line] == [" 1"]


def test_the_http_port_answers_only_to_its_own_names(start_server):
    server = start_server("--http-host", "Metrics.example")

    def status(host, path="/metrics"):
        return http_status(server.http_address, path, {"Host": host}).status

    for host in ("localhost:1", "127.0.0.1", "[::1]:1", "192.0.2.1:1", "metrics.EXAMPLE.:1"):
        assert status(host) == 200, host
    for host in ("other.example", "localhost.example:1", "127.0.0.1.example", "x.metrics.example"):
        assert status(host) == status(host, "/healthz") == 403, host


def test_a_private_server_admits_its_owners_commands_and_no_one_else(binary, cli, monkeypatch):
    monkeypatch.setenv("RLSERVE_TOKEN", "for-another-server")
    monkeypatch.setenv("RLSERVE_TLS", "1")
    with rlserve.local() as client:
        with plain_channel(client) as channel:
            assert (
                outcome(channel, "/rlserve.v1.AgentService/ListAgents", None) == "UNAUTHENTICATED"
            )
        cli("create", "a", "sarsa", "--env", "Taxi-v4", "--server", client.address)
        with rlserve.connect(client.address) as second:
            assert second.agent("a").name == "a"
        assert private_token_path(client.address).stat().st_mode & 0o77 == 0
    assert not private_token_path(client.address).exists()


def test_a_private_servers_metrics_are_only_at_its_secret_path(start_server):
    private = start_server("--private")
    assert http_status(private.http_address, "/metrics").status == 404
    assert private.metric("rlserve_runs") == 0


def test_the_address_in_a_held_agents_error_is_enough_to_reach_it(cli):
    command = cli.command("train", "q-learning", "Taxi-v4", "--name", "a", "--minutes", 5)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as training:
        try:
            assert training.stderr.readline().startswith("Training")
            address = cli("stop", "a", check=False).stderr.split()[-1]
            with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
                path = "/rlserve.v1.TrainingService/StopRun"
                assert outcome(channel, path, None) == "UNAUTHENTICATED"
            cli("stop", "a", "--server", address)
            assert training.wait(60) == 0
        finally:
            training.kill()


def test_a_killed_private_servers_token_is_not_sent_to_the_ports_next_owner(
    start_server, tokens, cli
):
    private = start_server("--private")
    private.stop(signal.SIGKILL)
    server = start_server("--tokens", tokens, listen=private.address)
    assert "needs a token" in cli("list", "agents", "--server", server.address, check=False).stderr
    with server.connect() as client, fails_with("UNAUTHENTICATED", "needs a token"):
        client.list_agents()
    private_token_path(private.address).unlink()
