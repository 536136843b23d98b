"""`rlserve solve`, and PlanningService as a plain gRPC client sees it."""

import json
import math

import grpc
import pytest
from google.protobuf import json_format

from harness import eventually
from rlserve.v1 import planning_service_pb2 as planning_pb
from rlserve.v1 import planning_service_pb2_grpc

MACHINE = """state,action,next_state,probability,reward,terminated
new,run,worn,1,4,0
worn,run,worn,1,1,0
worn,sell,sold,1,3,1
"""


@pytest.fixture
def machine(tmp_path):
    path = tmp_path / "machine.csv"
    path.write_text(MACHINE)
    return path


@pytest.fixture
def solve(server):
    """Starts a call on a channel with gRPC's default limits, from requests written as JSON."""
    with grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]) as channel:
        stub = planning_service_pb2_grpc.PlanningServiceStub(channel)
        yield lambda *requests: stub.Solve(
            json_format.ParseDict(request, planning_pb.SolveRequest()) for request in requests
        )


def test_answers_in_the_files_own_names(cli, machine):
    answer = cli.json("solve", machine, "--discount", 0.5, "--action-values")
    assert answer["states"] == ["new", "worn", "sold"]
    assert answer["values"] == pytest.approx([5.5, 3, 0])
    assert answer["policy"] == ["run", "sell", None]
    assert answer["action_values"][1] == pytest.approx({"run": 2.5, "sell": 3})
    assert answer["discount"] == 0.5
    assert answer["error_bound"] <= 1e-9
    rows = [line.split() for line in cli("solve", machine).stdout.splitlines()]
    assert ["worn", "100", "run"] in rows
    assert ["Discount", "0.99"] in rows


def test_numbered_states_come_as_numbers_in_order(cli, tmp_path):
    path = tmp_path / "ring.csv"
    path.write_text("state,action,next_state,probability,reward\n10,7,9,1,1\n9,-3,10,1,0\n")
    answer = cli.json("solve", path, "--discount", 0.5)
    assert (answer["states"], answer["policy"]) == ([9, 10], [-3, 7])
    assert answer["values"] == pytest.approx([2 / 3, 4 / 3])


def test_evaluates_the_policy_of_an_earlier_answer(cli, machine, tmp_path):
    policy = tmp_path / "policy.json"
    policy.write_text(json.dumps(cli.json("solve", machine, "--discount", 0.5)))
    answer = cli.json("solve", machine, "--policy", policy, "--method", "direct")
    assert answer["values"] == pytest.approx([4 + 0.99 * 3, 3, 0])
    policy.write_text(json.dumps({"policy": [[1, 0], [0.5, 0.5], [0, 0]]}))
    answer = cli.json("solve", machine, "--policy", policy, "--discount", 1)
    assert answer["values"] == pytest.approx([8, 4, 0])


def test_reports_a_loop_that_pays_for_ever(cli, machine):
    result = cli("solve", machine, "--discount", 1, check=False)
    assert result.returncode != 0
    assert "'worn' pays for ever" in result.stderr


def test_a_control_problem_needs_no_discount(cli):
    answer = cli.json("solve", "TwoExits-v0", "--env-set", "right_reward=5")
    exact = [5 * math.exp(s - 1) for (s,) in answer["coordinates"]]
    assert answer["states"] == list(range(1001))
    assert answer["values"] == pytest.approx(exact, abs=1e-3)
    assert {answer["controls"][action] for action in answer["policy"]} == {1}
    assert answer["discount"] == 1


def test_a_named_solution_is_an_agent_with_a_perfect_grade(cli):
    cli("solve", "Taxi-v4", "--discount", 1, "--name", "taxi")
    grade = cli.json("evaluate", "taxi")["grade"]
    assert grade["exact_return"] == pytest.approx(7.93)
    assert grade["optimality_gap"] == pytest.approx(0, abs=1e-8)
    assert grade["value_error_max"] == pytest.approx(0, abs=1e-8)


def test_a_small_problem_is_one_plain_message_each_way(solve):
    columns = {"states": 0, "actions": 0, "next_states": 0, "probabilities": 1, "rewards": 1}
    mdp = {field: {"values": [number]} for field, number in columns.items()}
    (answer,) = solve({"env": {"mdp": {"state_count": 1, "action_count": 1, **mdp}}})
    assert answer.values.values == pytest.approx([100])


def test_a_large_answer_reaches_a_client_with_default_limits(solve):
    pieces = list(solve({"env": {"id": "TwoExits-v0", "options": {"points": 300_000}}}))
    assert sum(piece.ByteSize() for piece in pieces) > 2 * (4 << 20)
    assert sum(len(piece.values.values) for piece in pieces) == 300_000
    assert sum(len(piece.action_values.values) for piece in pieces) == 600_000


def block(states, next_state=0):
    columns = {"lengths": 1, "next_states": next_state, "probabilities": 1}
    rows = {field: {"values": [number]} for field, number in columns.items()}
    return {"matrices": {"state_count": states, "actions": [rows]}}


@pytest.mark.parametrize(
    ("requests", "message"),
    [
        ([], "nothing to solve"),
        ([block(2)], "1 rows, but state_count is 2"),
        ([block(1), block(1)], "state_count is 1"),
        ([block(2**30)], "limit"),
        ([block(2), {**block(2), "horizon": 3}], "only the first"),
        ([{"env": {"id": "Taxi-v4"}}, block(1)], "only matrices"),
    ],
)
def test_refuses_a_stream_that_is_not_one_whole_problem(solve, requests, message):
    with pytest.raises(grpc.RpcError, match=message):
        list(solve(*requests))


def test_cancelling_the_call_stops_the_work(server, solve):
    call = solve(
        {
            "env": {"id": "LinearQuadratic-v0", "options": {"points": 5001, "rate": 0.01}},
            "method": "SOLVE_METHOD_VALUE_ITERATION",
        }
    )
    method = "PlanningService/Solve"
    eventually(lambda: server.metric("rlserve_grpc_streams", method=method))
    call.cancel()
    eventually(lambda: not server.metric("rlserve_grpc_streams", method=method), seconds=20)


def test_labels_stay_as_typed_in_options_and_in_a_policy_to_predict(cli, tmp_path):
    file = tmp_path / "versions.csv"
    rows = "1.1,wait,end,1,1,1", "1.10,wait,end,1,2,1", "1.10,sell,end,1,5,1"
    file.write_text("\n".join(["state,action,next_state,probability,reward,terminated", *rows]))
    assert cli.json("solve", file, "--env-set", "start=1.10")["start_value"] == 5
    policy = 'policy=["wait", "sell", null]'
    result = cli.json("train", "td", file, "--set", policy, "--steps", 10)
    assert result["grade"]["greedy_value"] == pytest.approx(3)
