"""GTP beside a real Go program."""

import subprocess
import sys

import pytest

from harness import ROOT


def test_gnugo_beats_an_untrained_network_by_either_count(cli):
    cli("create", "go", "alphazero", "--env", "Go-v0", "--env-set", "size=7", "--seed", 0)
    script = ROOT / "bench/strength/gnugo_match.py"
    command = [sys.executable, script, "go", "--state-dir", cli.state_dir]
    output = subprocess.check_output([*command, "--games", "2", "--simulations", "0"], text=True)
    report = dict(row.split(": ") for row in output.splitlines())
    assert report["points"].startswith("0 of 2")
    assert report["games with the same outcome by both"] == "2"


@pytest.mark.parametrize("size", [7, 8, 9, 13])
def test_fixed_handicaps_are_gnugos(cli, size):
    cli("create", "go", "alphazero", "--env", "Go-v0", "--env-set", f"size={size}")
    script = "".join(f"boardsize {size}\nfixed_handicap {count}\n" for count in range(2, 11))
    ours = cli("play", "go", "--gtp", input=script).stdout
    theirs = subprocess.check_output(["/usr/games/gnugo", "--mode", "gtp"], input=script, text=True)

    def stones(output):
        return [reply[0] == "=" and sorted(reply.split()) for reply in output.split("\n\n")[:-1]]

    assert stones(ours) == stones(theirs)
