"""Games with hidden information as environments: their seats, secrets and grades."""

import collections

import grpc
import numpy as np
import pytest

from harness import fails_with
from rlserve.v1 import env_service_pb2 as pb
from rlserve.v1.env_service_pb2_grpc import EnvServiceStub

SIGNS, KUHN, LEDUC = "RockPaperScissors-v0", "KuhnPoker-v0", "LeducPoker-v0"
FIRST_THROW, SECOND_THROW = np.eye(8, dtype=np.int8)[:2]


def throws_of(client, agent, count=600):
    """How often the agent shows each sign in the second seat."""
    envs = client.make_vec(SIGNS, count, agent=agent, seat="first")
    envs.reset(seed=0)
    return envs.step(np.zeros(count, int))[0][:, 5:].mean(axis=0)


def test_an_agent_is_seated_and_graded_by_its_mixed_policy_if_it_has_one(client):
    mixed = client.create_agent("mixed", "reinforce", env=SIGNS)
    valuing = client.create_agent("valuing", "q-learning", env=SIGNS)
    for view in FIRST_THROW, SECOND_THROW:
        mixed.set_values(view, probabilities=[0.5, 0.25, 0.25])
        valuing.set_values(view, [1, 1, 0])
    assert throws_of(client, "mixed") == pytest.approx([0.5, 0.25, 0.25], abs=0.07)
    assert mixed.evaluate(1).grade == pytest.approx(
        {"exploitability": 0.25, "greedy_exploitability": 1}
    )
    rock, _, scissors = throws_of(client, "valuing")
    assert (rock, scissors) == (pytest.approx(0.5, abs=0.07), 0)
    assert valuing.evaluate(1).grade == pytest.approx({"exploitability": 0.5})


def test_exploitability_is_in_the_run_the_history_the_metrics_and_the_commands(server, client, cli):
    agent = client.create_agent("player", "sarsa", env=KUHN, env_options={"players": 3}, seed=0)
    assert agent.evaluate(1).grade == pytest.approx({"exploitability": 2.0625 / 3})
    figure = agent.train(5000).grade["exploitability"]
    assert agent.history()[-1].values["exploitability"] == figure
    assert server.metric("rlserve_agent_exploitability", agent="player") == pytest.approx(figure)
    for command in ["show"], ["evaluate"], ["train", "sarsa", KUHN, "--steps", 10, "--name"]:
        assert "exploitability" in cli(*command, "player", "--server", server.address).stdout


def test_each_other_seat_takes_a_player_of_its_own(client):
    # Whatever their cards, one always passes and the other always bets.
    views = ((np.arange(1 << 13)[:, None] >> np.arange(17)) & 1).astype(np.int8)
    views = views[(views[:, :3].sum(axis=1) == 1) & (views[:, 3:7].sum(axis=1) == 1)]
    for name, values in ("timid", [1, 0]), ("bold", [0, 1]):
        agent = client.create_agent(name, "q-learning", env=KUHN, env_options={"players": 3})
        agent.set_values(views, np.tile(values, (len(views), 1)))

    def openings(*agents):
        envs = client.make_vec(KUHN, 50, players=3, seat="third", agents=agents)
        observations, info = envs.reset(seed=0)
        assert set(info["seat"]) == {2}
        return {(row[8], row[10]) for row in observations}

    assert openings("timid", "bold") == {(0, 1)}
    assert openings("bold", "timid") == {(1, 0)}
    assert openings("", "bold") == {(0, 1), (1, 1)}
    with fails_with("INVALID_ARGUMENT", "must have 2"):
        client.make(KUHN, players=3, agents=["bold"])
    with fails_with("INVALID_ARGUMENT", "has the spaces"):
        client.make(KUHN, agent="bold")
    with fails_with("INVALID_ARGUMENT", "has 2 seats"):
        client.make(KUHN, seat="third")


@pytest.mark.parametrize("game", [SIGNS, KUHN, LEDUC])
def test_snapshots_and_searches_are_refused(shared_client, game):
    env = shared_client.make(game)
    env.reset()
    for call in env.snapshot, lambda: env.restore(b"anything"):
        with fails_with("FAILED_PRECONDITION", "hidden information"):
            call()
    with fails_with("INVALID_ARGUMENT", "not a board game"):
        shared_client.search(game)
    with fails_with("INVALID_ARGUMENT", "cannot play"):
        shared_client.make(game, opponent="search")


def test_a_seed_fixes_the_deals_and_without_one_they_differ(shared_client):
    def deals(seed):
        return shared_client.make_vec(LEDUC, 64).reset(seed=seed)[0].tobytes()

    assert deals(7) == deals(7)
    assert len({deals(None), deals(None), deals(0)}) == 3


def test_deals_that_differ_in_the_others_card_get_the_same_bytes(server):
    """The caller holds the queen and calls, so the payoff gives the other's card away at last."""
    replies, payoffs = collections.defaultdict(set), collections.defaultdict(set)
    with grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]) as channel:
        stub = EnvServiceStub(channel)
        config = {"id": KUHN, "options": {"seat": "second"}}
        create = pb.CreateEnvRequest(env=config, autoreset=pb.AUTORESET_MODE_DISABLED)
        handle = stub.CreateEnv(create).handle

        def refusal(call, request):
            with pytest.raises(grpc.RpcError) as failure:
                call(request)
            return failure.value.details()

        for seed in range(60):
            reset = stub.Reset(pb.ResetRequest(handle=handle, seed=seed))
            view = reset.observations.leaves[0].values
            if not (view[3] and view[6]):
                continue
            before = (
                reset.SerializeToString(),
                stub.Render(pb.RenderRequest(handle=handle)).SerializeToString(),
                refusal(stub.Step, pb.StepRequest(handle=handle, actions=[{"values": [2]}])),
                refusal(stub.Snapshot, pb.SnapshotRequest(handle=handle)),
            )
            step = stub.Step(pb.StepRequest(handle=handle, actions=[{"values": [1]}]))
            payoffs[before].add(step.rewards.values[0])
            step.ClearField("rewards")
            after = stub.Render(pb.RenderRequest(handle=handle))
            replies[before].add((step.SerializeToString(), after.SerializeToString()))
    assert list(payoffs.values()) == [{-2, 2}]
    assert [len(each) for each in replies.values()] == [1]


def test_a_run_goes_on_after_a_restart_as_it_would_have(start_server):
    def values(client, name, steps):
        agent = client.create_agent(name, "sarsa", env=LEDUC, seed=0, exist_ok=True)
        agent.train(steps)
        return agent.values(client.make_vec(LEDUC, 50).reset(seed=0)[0]).tolist()

    server = start_server()
    with server.connect() as client:
        unbroken = values(client, "unbroken", 2000)
        values(client, "broken", 1001)
    assert server.stop() == 0
    with start_server().connect() as client:
        assert values(client, "broken", 999) == unbroken
