"""Hundreds of crashes."""

import os
import subprocess

from crashes import crash_repeatedly, resume_repeatedly


def test_200_kills_under_load_lose_and_repeat_nothing(start_server):
    totals, half_saved = crash_repeatedly(start_server, kills=200, seed=0)
    print({name: total.transitions for name, total in totals.items()}, half_saved, "during saves")
    assert half_saved >= 5


def test_200_power_cuts_and_a_failure_at_each_call_lose_and_repeat_nothing(binary):
    command = [binary.with_name("server_test"), "--gtest_filter=PowerCuts.*"]
    environment = {**os.environ, "RLSERVE_LONG_TESTS": "1"}
    result = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True)
    # GoogleTest also succeeds when its filter matches nothing.
    assert result.returncode == 0 and "OK ] PowerCuts." in result.stdout, result.stdout


def test_every_algorithm_resumes_by_itself_bit_for_bit(start_server, shared_client):
    for algorithm in shared_client.list_algorithms():
        if algorithm.name != "solution":
            resumed = resume_repeatedly(start_server, algorithm.name, seconds=0.5, restarts=5)
            print(algorithm.name, "was resumed", resumed, "times")
            assert resumed > 0, algorithm.name
