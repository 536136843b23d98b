"""TLS and mutual TLS, on both ports and from both clients."""

import shutil
import signal
import ssl
from types import SimpleNamespace

import pytest

import rlserve
from certificates import Authority
from harness import captured_log, eventually, fails_with, http_status, reserved_port, succeeds
from worker_process import Worker

TOKEN = "0123456789abcdef"


@pytest.fixture(scope="module")
def pki(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    ours, theirs = Authority(folder, "ours"), Authority(folder, "theirs")
    return SimpleNamespace(
        ca=ours.path,
        other_ca=theirs.path,
        server=ours.issue("server"),
        named=ours.issue("named", "DNS:rl.example"),
        user=ours.issue("user"),
        stranger=theirs.issue("stranger"),
    )


def serving(pair):
    return "--tls-cert", pair[0], "--tls-key", pair[1]


def showing(pair):
    return {"cert": pair[0], "key": pair[1]}


@pytest.fixture
def complaints(cli):
    """What Python and the command line say when they list agents with these options."""

    def ask(server, **options):
        try:
            with server.connect(**options) as client:
                client.list_agents()
            python = ""
        except rlserve.Error as error:
            python = error.message
        flags = []
        for name, value in options.items():
            flags += ["--" + name.replace("_", "-"), *([] if value is True else [value])]
        result = cli("list", "agents", "--server", server.address, *flags, check=False)
        return python, result.stderr.splitlines()[-1] if result.returncode else ""

    return ask


def both_say(words, complaints):
    assert [words in complaint for complaint in complaints] == [True, True], complaints


def https(server, ca, pair=None, path="/metrics", headers=None):
    """The status, or None if the handshake fails."""
    context = ssl.create_default_context(cafile=ca)
    context.check_hostname = False
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if pair:
        context.load_cert_chain(*pair)
    try:
        return http_status(server.http_address, path, headers, context).status
    except OSError:
        return None


def test_a_client_trains_over_tls(start_server, pki, monkeypatch, cli):
    server = start_server(*serving(pki.server))
    monkeypatch.setenv("RLSERVE_CA", str(pki.ca))
    with server.connect() as client:
        agent = client.create_agent("cliff", "sarsa", "CliffWalking-v1")
        agent.fit(client.make("CliffWalking-v1"), 50)
    assert cli.json("show", "cliff", "--server", server.address)["transitions"] == 50
    assert https(server, pki.ca) == 200
    with pytest.raises(OSError):
        http_status(server.http_address, "/metrics")


def test_each_failed_handshake_says_what_to_do(start_server, server, pki, complaints):
    secure = start_server(*serving(pki.named))
    both_say("if it uses TLS", complaints(secure))
    both_say("does not use TLS", complaints(server, ca=pki.ca))
    both_say(f"not from {pki.other_ca}", complaints(secure, ca=pki.other_ca))
    both_say("not from an authority", complaints(secure, tls=True))
    both_say("for another name", complaints(secure, ca=pki.ca))
    both_say("must hold a certificate", complaints(secure, ca=pki.user[1]))
    both_say("go together", complaints(secure, ca=pki.ca, cert=pki.user[0]))
    both_say("is not the key", complaints(secure, ca=pki.ca, cert=pki.user[0], key=pki.named[1]))
    assert complaints(secure, ca=pki.ca, tls_name="rl.example") == ("", "")
    assert https(secure, pki.ca, headers={"Host": "rl.example"}) == 200
    assert https(secure, pki.ca, headers={"Host": "other.example"}) == 403


@pytest.mark.parametrize("role", [None, "admin"])
def test_a_certificate_alone_makes_a_client_unless_told_otherwise(
    start_server, pki, complaints, role
):
    flags = ["--client-role", role] if role else []
    server = start_server(*serving(pki.server), "--client-ca", pki.ca, *flags)
    both_say("needs a client certificate", complaints(server, ca=pki.ca))
    both_say("may not trust", complaints(server, ca=pki.ca, **showing(pki.stranger)))
    assert complaints(server, ca=pki.ca, **showing(pki.user)) == ("", "")
    with server.connect(ca=pki.ca, **showing(pki.user)) as client:
        agent = client.create_agent("a", "sarsa", "Taxi-v4")
        assert succeeds(agent.delete) == (role == "admin")
    statuses = [https(server, pki.ca, pair) for pair in (None, pki.stranger, pki.user)]
    assert statuses == [403, None, 200]
    assert https(server, pki.ca, path="/healthz") == 200


def test_with_tokens_too_a_caller_needs_both(start_server, pki, tmp_path):
    (tokens := tmp_path / "tokens").write_text(f"observer {TOKEN}")
    server = start_server(*serving(pki.server), "--client-ca", pki.ca, "--tokens", tokens)
    for options in ({"token": TOKEN}, showing(pki.user)):
        with server.connect(ca=pki.ca, **options) as client, fails_with("UNAUTHENTICATED"):
            client.list_agents()
    with server.connect(ca=pki.ca, token=TOKEN, **showing(pki.user)) as client:
        client.list_agents()
        with fails_with("PERMISSION_DENIED"):
            client.make("Taxi-v4")
    bearer = {"Authorization": f"Bearer {TOKEN}"}
    assert https(server, pki.ca, headers=bearer) == https(server, pki.ca, pki.user) == 401
    assert https(server, pki.ca, pki.user, headers=bearer) == 200


def test_a_worker_needs_only_a_clients_token(binary, start_server, pki, tmp_path, monkeypatch):
    (tokens := tmp_path / "tokens").write_text(f"client {TOKEN}")
    server = start_server(*serving(pki.server), "--tokens", tokens, "--threads", 1)
    monkeypatch.setenv("RLSERVE_CA", str(pki.ca))
    with Worker(binary, "player", server.address) as worker:
        assert worker.process.wait(60) == 1
    monkeypatch.setenv("RLSERVE_TOKEN", TOKEN)
    with server.connect() as client, Worker(binary, "player", server.address) as worker:
        agent = client.create_agent(
            "player", "alphazero", "TicTacToe-v0", simulations=8, max_lag=10**9
        )
        agent.train(seconds=600, wait=False)
        worker.until(lambda line: line["acknowledged"])


def test_certificates_and_authorities_rotate(start_server, pki, tmp_path, capfd):
    files = [tmp_path / name for name in ("cert", "key", "ca")]
    for source, file in zip([*pki.server, pki.ca], files, strict=True):
        shutil.copy(source, file)
    server = start_server(*serving(files), "--client-ca", files[2])

    def admits(ca, pair):
        grpc = succeeds(lambda: server.connect(ca=ca, **showing(pair)).list_agents())
        return grpc, https(server, ca, pair) == 200

    with server.connect(ca=pki.ca, **showing(pki.user)) as earlier:
        shutil.copy(pki.stranger[0], files[0])
        server.process.send_signal(signal.SIGHUP)
        eventually(lambda: "is not the key" in captured_log())
        assert admits(pki.ca, pki.user) == (True, True)

        shutil.copy(pki.stranger[1], files[1])
        shutil.copy(pki.other_ca, files[2])
        eventually(lambda: admits(pki.other_ca, pki.stranger) == (True, True))
        assert admits(pki.other_ca, pki.user) == (False, False)
        assert earlier.list_agents() == []


def test_faulty_files_keep_a_server_from_starting(cli, pki):
    assert "--tls-cert must hold" in cli.refusal_to_serve(*serving(pki.server[::-1]))
    assert "--tls-key must hold" in cli.refusal_to_serve(*serving([pki.ca, pki.ca]))
    assert "is not the key" in cli.refusal_to_serve(*serving([pki.ca, pki.user[1]]))
    for file, complaint in (("/dev/null", "is an empty file"), (pki.user[1], "must hold")):
        assert f"--client-ca {complaint}" in cli.refusal_to_serve(
            *serving(pki.server), "--client-ca", file
        )


def test_beyond_loopback_needs_both_tls_and_authentication(cli, pki):
    # While the port is held, not even a server that passes the check can bind the wildcard.
    with reserved_port(listen=True) as port:
        flags, listen = serving(pki.server), f"0.0.0.0:{port}"
        assert "--insecure" in cli.refusal_to_serve(*flags, listen=listen)
        for more in (["--client-ca", pki.ca], ["--insecure"]):
            assert "already in use" in cli.refusal_to_serve(*flags, *more, listen=listen)
