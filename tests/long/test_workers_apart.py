"""Three workers and a server, each in a network namespace of its own. It needs root and `ip`.

The namespaces are joined only to each other, so nothing here can reach the machine's network.
"""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import time

from harness import ROOT, Server
from worker_process import Worker

PORT = 50051
CUT_SECONDS = 30


def ip(line):
    subprocess.run(["ip", *line.split()], check=True)


def inside(space):
    return ["ip", "netns", "exec", space]


@contextlib.contextmanager
def namespace(role):
    name = f"rlserve-test-{os.getpid()}-{role}"
    ip(f"netns add {name}")
    try:
        ip(f"-n {name} link set lo up")
        yield name
    finally:
        ip(f"netns delete {name}")


def join(hub, space, number):
    """The hub is 10.0.NUMBER.1 on its link `toNUMBER`, and the other end is 10.0.NUMBER.2."""
    ip(f"-n {hub} link add to{number} type veth peer name uplink netns {space}")
    for owner, link, host in [(hub, f"to{number}", 1), (space, "uplink", 2)]:
        ip(f"-n {owner} address add 10.0.{number}.{host}/24 dev {link}")
        ip(f"-n {owner} link set {link} up")


def kill_between_deliveries(worker):
    """Kills it without warning, at a moment when it has had an answer to all that it has sent.

    No protocol can tell a dead worker about games that were on their way, so a kill during a call
    could leave the server ahead by that worker's last `unconfirmed`.
    """
    while True:
        worker.process.send_signal(signal.SIGSTOP)
        time.sleep(0.5)  # For its output to be read.
        if worker.lines[-1]["unconfirmed"] == 0:
            return worker.stop(signal.SIGKILL)
        worker.process.send_signal(signal.SIGCONT)
        time.sleep(0.1)


def test_the_server_counts_what_the_workers_saw_acknowledged(binary, tmp_path):
    with contextlib.ExitStack() as stack:
        hub = stack.enter_context(namespace("server"))
        spaces = [stack.enter_context(namespace(number)) for number in range(3)]
        for number, space in enumerate(spaces):
            join(hub, space, number)
        flags = ["--insecure", "--threads", 1]
        server = Server(binary, tmp_path, *flags, listen=f"0.0.0.0:{PORT}", prefix=inside(hub))
        stack.callback(server.stop)

        def command(*arguments):
            return [*inside(hub), binary, *arguments, "--server", f"127.0.0.1:{PORT}", "--json"]

        def show():
            return json.loads(subprocess.check_output(command("show", "c4")))

        killed, cut, steady = workers = [
            stack.enter_context(Worker(binary, "c4", f"10.0.{number}.1:{PORT}", inside(space)))
            for number, space in enumerate(spaces)
        ]
        train = ["train", "alphazero", "ConnectFour-v0", "--name", "c4", "--minutes", "10"]
        run = stack.enter_context(subprocess.Popen(command(*train), stdout=subprocess.DEVNULL))
        stack.callback(run.terminate)
        for worker in workers:
            worker.until(lambda line: line["acknowledged"] >= 20)

        assert kill_between_deliveries(killed) == -signal.SIGKILL

        # The replies are lost first, so that the cut can catch a call that the server has served.
        ip(f"-n {hub} route add blackhole 10.0.1.2")
        cut.until(lambda line: line["unconfirmed"] or line["error"])
        time.sleep(1)
        ip(f"-n {hub} link set to1 down")
        time.sleep(CUT_SECONDS)
        stranded = cut.lines[-1]
        assert stranded["state"] == "waiting" and stranded["held"] > 0
        ip(f"-n {hub} route delete blackhole 10.0.1.2")
        ip(f"-n {hub} link set to1 up")
        cut.until(lambda line: line["acknowledged"] >= stranded["acknowledged"] + stranded["held"])

        assert cut.stop() == steady.stop() == 0
        subprocess.run(command("stop", "c4"), check=True, stdout=subprocess.DEVNULL)
        agent = show()
        url = f"http://{server.http_address}/metrics"
        scrape = f"import harness; print(harness.http_get({url!r}))"
        metrics = subprocess.check_output(
            [*inside(hub), sys.executable, "-c", scrape], cwd=ROOT / "tests", text=True
        )

    ends = [worker.lines[-1] for worker in workers]
    own = int(re.search(r"^rlserve_env_episodes_total\S* (\d+)", metrics, re.MULTILINE)[1])
    print(f"{stranded=}\n{ends=}\n{own=} episodes={agent['episodes']} {agent['statistics']}")
    assert [(end["held"], end["dropped"]) for end in ends[1:]] == [(0, 0)] * 2
    assert agent["statistics"]["worker_games"] == sum(end["acknowledged"] for end in ends)
    # The agent's episodes are counted apart from that, and include the run's own games.
    assert agent["episodes"] - own == sum(end["acknowledged"] for end in ends)
