"""Every kind of client at once, each killed at random, against one server that must not grow.

SOAK_MINUTES (30) is its length, and SOAK_PAUSE (0.05) each client's mean pause in seconds.
"""

import os
import random
import signal
import statistics
import sys
import time
import traceback
from pathlib import Path

import numpy as np
import pytest

import rlserve
from harness import eventually, python_process

MINUTES = float(os.environ.get("SOAK_MINUTES", 30))
PAUSE = float(os.environ.get("SOAK_PAUSE", 0.05))
SMALL_DQN = {"replay_capacity": 500, "warmup_steps": 50, "hidden": [16], "updates_per_round": 1}
SMALL_ZERO = {"blocks": 1, "channels": 16, "simulations": 4, "batch_size": 16, "max_window": 10_000}


def step_envs(client, draw):
    envs = client.make_vec(
        draw.choice(["CartPole-v1", "Taxi-v4", "Catch-v0"]), draw.randint(1, 200)
    )
    envs.reset()
    for _ in range(20):
        yield envs.step(np.zeros(envs.num_envs, int))
    envs.restore(envs.snapshot())
    envs.close()


def interact(client, draw):
    lanes = draw.randint(1, 8)
    with client.agent("pole").interact(lanes=lanes, real_time=draw.random() < 0.3) as stream:
        stream.send(np.zeros((lanes, 4)), starts=[True] * lanes)
        for _ in range(20):
            yield stream.send(np.random.rand(lanes, 4), rewards=np.ones(lanes))


def update(client, draw):
    agent, states = client.agent("taxi"), np.random.randint(500, size=draw.randint(1, 100))
    for _ in range(10):
        yield agent.update(states, agent.act(states), states % 2, states, states % 3 == 0)


def compute(client, draw):
    yield client.search("ConnectFour-v0", simulations=draw.randint(1, 500))
    yield client.agent("zero").search(simulations=20)
    yield client.solve("FrozenLake-v1", horizon=draw.randint(1, 100))
    yield client.agent("pole").evaluate(2)
    yield client.agent("pole").export_onnx("pole.onnx")


def train(client, draw):
    name, algorithm, env, settings = draw.choice(
        [
            ("passing-dqn", "dqn", "CartPole-v1", SMALL_DQN),
            ("passing-ppo", "ppo", "Pendulum-v1", {"hidden": [8], "rollout_steps": 64}),
            ("passing-sarsa", "sarsa", "Taxi-v4", {}),
            ("passing-zero", "alphazero", "TicTacToe-v0", SMALL_ZERO | {"games_per_round": 4}),
        ]
    )
    if name in [agent.name for agent in client.list_agents()]:
        client.agent(name).delete()
    agent = client.create_agent(name, algorithm, env, **settings)
    yield
    yield agent.train(200, eval_episodes=1)
    yield agent.history()
    yield agent.delete()


ROLES = [step_envs, interact, interact, update, compute, train]


def play(address, role):
    """One client's life, which only a kill ends."""
    draw = random.Random()
    with rlserve.connect(address, timeout=600, wait=True) as client:
        while True:
            for _ in role(client, draw):
                time.sleep(draw.expovariate(1 / PAUSE))


def supervise(address, folder):
    """Keeps a client in each role, and kills one every few seconds. Forking spares the imports."""
    os.chdir(folder)

    def spawn(role):
        if pid := os.fork():
            return pid
        try:
            play(address, role)
        finally:
            traceback.print_exc()
            os._exit(1)

    clients = [spawn(role) for role in ROLES]
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        while True:
            time.sleep(random.uniform(0, 4))
            index = random.randrange(len(clients))
            os.kill(clients[index], signal.SIGKILL)
            _, status = os.waitpid(clients.pop(index), 0)
            assert os.WIFSIGNALED(status), f"a client in the role {ROLES[index].__name__} failed"
            clients.insert(index, spawn(ROLES[index]))
    finally:
        for pid in clients:
            os.kill(pid, signal.SIGKILL)


@pytest.mark.timeout(MINUTES * 60 + 600)
def test_a_server_stays_the_same_size_while_clients_come_and_die(start_server, tmp_path):
    server = start_server("--threads", 1, "--save-interval", 5)
    with server.connect() as client:
        client.create_agent("pole", "dqn", "CartPole-v1", **SMALL_DQN)
        client.create_agent("taxi", "q-learning", "Taxi-v4")
        client.create_agent("zero", "alphazero", "TicTacToe-v0", **SMALL_ZERO)
    reserved = server.metric("rlserve_memory_reserved_bytes")

    source = """
        import runpy, sys
        sys.path.insert(0, sys.argv[1] + "/..")
        runpy.run_path(sys.argv[1] + "/test_soak.py")["supervise"](*sys.argv[2:])
    """
    samples = []
    with python_process(source, Path(__file__).parent, server.address, tmp_path) as supervisor:
        try:
            for _ in range(120):
                time.sleep(MINUTES * 60 / 120)
                assert supervisor.poll() is None, "a client met an error"
                series = sum(line[0] != "#" for line in server.scrape().splitlines())
                samples.append(server.usage() | {"series": series})
        finally:
            supervisor.terminate()
            supervisor.wait()

    # The first quarter is for warming up. The margins cover what the clients hold at one time.
    margins = {"resident_bytes": 8e6, "descriptors": 4, "threads": 4, "series": 25}
    growth = {}
    for measure in margins:
        early, late = (statistics.median(s[measure] for s in samples[i : i + 30]) for i in (30, 90))
        print(f"{measure}: {early:,.0f} in the second quarter, {late:,.0f} in the last")
        growth[measure] = late - early
    calls = server.metric("rlserve_grpc_calls_total", code="OK")
    print(f"{calls:,.0f} calls took {samples[-1]['processor_seconds']:.1f} s of a core")
    assert all(growth[measure] <= margin for measure, margin in margins.items()), growth

    for gauge in ("env_handles", "grpc_streams", "calls", "computations", "runs"):
        eventually(lambda: server.metric(f"rlserve_{gauge}") == 0)  # noqa: B023
    with server.connect() as client:
        for agent in client.list_agents():
            assert agent.transitions > 0 or agent.name not in ("pole", "taxi")
            if agent.name.startswith("passing"):
                client.agent(agent.name).delete()
    eventually(lambda: server.metric("rlserve_memory_reserved_bytes") == reserved)
    assert server.stop() == 0
