"""Killing a server while clients feed it, and checking that it kept what it acknowledged."""

import contextlib
import dataclasses
import itertools
import queue
import random
import signal
import struct
import time
import zlib
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np

import rlserve
from harness import eventually
from rlserve.v1 import agent_service_pb2 as pb
from rlserve.v1 import agent_service_pb2_grpc, self_play_service_pb2_grpc
from rlserve.v1 import self_play_service_pb2 as games_pb

SMALL_DQN = {"hidden": [8], "batch_size": 4, "warmup_steps": 20, "replay_capacity": 5000}
SMALL_ALPHAZERO = {"blocks": 1, "channels": 16, "batch_size": 8, "samples_per_position": 0.5}
LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]


@dataclasses.dataclass(frozen=True)
class Tally:
    """Some experience, as `AgentInfo` sums it up."""

    transitions: int = 0
    checksum: int = 0

    def __add__(self, other):
        return Tally(self.transitions + other.transitions, (self.checksum + other.checksum) % 2**64)

    @staticmethod
    def of_steps(states, rewards, next_states):
        rows = zip(states, rewards, next_states, strict=True)
        return Tally(len(states), sum(zlib.crc32(struct.pack("<qdq", *row)) for row in rows))

    @staticmethod
    def of_games(games):
        moves = [struct.pack(f"<{len(game.moves)}i", *game.moves) for game in games]
        return Tally(sum(len(game.moves) for game in games), sum(map(zlib.crc32, moves)))


class Caller:
    """Sends numbered requests, and after a crash sends the last one again."""

    in_doubt = Tally()

    def __init__(self, agent, seed):
        self.agent, self.name, self.random = agent, f"writer-{seed}", random.Random(seed)
        self.acknowledged, self.pending, self.number = Tally(), None, 1

    def settle(self, channel):
        if self.pending:
            self.send(channel, self.pending[0])
            self.acknowledged, self.pending = self.acknowledged + self.pending[1], None

    def feed(self, channel):
        while True:
            self.pending = self.make()
            self.settle(channel)


class Updater(Caller):
    def make(self):
        rows = self.random.choice([1, 3, 20, 200])
        states, next_states = ([self.random.randrange(16) for _ in range(rows)] for _ in range(2))
        rewards = [self.random.random() for _ in range(rows)]
        request = pb.UpdateRequest(
            agent=self.agent,
            observations=[{"values": states}],
            actions=[{"values": [0] * rows}],
            rewards={"values": rewards},
            next_observations=[{"values": next_states}],
            lanes=[row % 3 for row in range(rows)],
            writer_id=self.name,
            sequence=self.number,
        )
        self.number += 1
        return request, Tally.of_steps(states, rewards, next_states)

    def send(self, channel, request):
        agent_service_pb2_grpc.AgentServiceStub(channel).Update(request)


class Worker(Caller):
    def play(self, searched):
        """A random game of tic-tac-toe."""
        moves, result = self.random.sample(range(9), 9), 0
        for count in range(5, 10):
            if any(set(line) <= set(moves[1 - count % 2 : count : 2]) for line in LINES):
                moves, result = moves[:count], 1 if count % 2 else -1
                break
        game = games_pb.GameRecord(moves=moves, result=result)
        if searched:
            game.policies.extend(int(move == other) for move in moves for other in range(9))
            game.values.extend([0] * len(moves))
        return game

    def make(self):
        games = [self.play(searched=True) for _ in range(self.random.randint(1, 4))]
        request = games_pb.SubmitGamesRequest(
            agent=self.agent, worker=self.name, first_game=self.number, games=games
        )
        self.number += len(games)
        return request, Tally.of_games(games)

    def send(self, channel, request):
        reply = self_play_service_pb2_grpc.SelfPlayServiceStub(channel).SubmitGames(request)
        assert reply.stored == len(request.games), reply


class Uploader(Worker):
    def make(self):
        games = [self.play(searched=False)]
        request = games_pb.UploadGamesRequest(
            agent=self.agent, writer=self.name, sequence=self.number, games=games
        )
        self.number += 1
        return request, Tally.of_games(games)

    def send(self, channel, request):
        self_play_service_pb2_grpc.SelfPlayServiceStub(channel).UploadGames(request)


class Simulator:
    """An Interact stream. A request that a crash cuts off is kept whole or not at all."""

    LANES = 2

    def __init__(self, agent, seed, **options):
        self.agent, self.random, self.options = agent, random.Random(seed), options
        self.acknowledged = self.in_doubt = Tally()

    def settle(self, channel):
        pass

    def feed(self, channel):
        requests = queue.SimpleQueue()
        stream = agent_service_pb2_grpc.AgentServiceStub(channel).Interact(iter(requests.get, None))
        opening = {"agent": self.agent, "lane_count": self.LANES, **self.options}
        states = [0] * self.LANES
        request = pb.InteractRequest(
            open=opening, observations=[{"values": states}], starts={"values": [1] * self.LANES}
        )
        try:
            while True:
                requests.put(request)
                reply = next(stream)
                assert not reply.HasField("error"), reply.error
                self.acknowledged += self.in_doubt
                arrivals = [self.random.randrange(16) for _ in states]
                rewards = [self.random.random() for _ in states]
                self.in_doubt, states = Tally.of_steps(states, rewards, arrivals), arrivals
                request = pb.InteractRequest(
                    observations=[{"values": states}], rewards={"values": rewards}
                )
        finally:
            requests.put(None)


def until_the_crash(call, *arguments):
    try:
        call(*arguments)
    except grpc.RpcError as error:
        assert error.code() == grpc.StatusCode.UNAVAILABLE, error


def check(info, feeders, hosted_steps):
    """`hosted_steps` is None while a run is adding to the count."""
    sure = sum((feeder.acknowledged for feeder in feeders), Tally())
    for kept in itertools.product(*({Tally(), feeder.in_doubt} for feeder in feeders)):
        expected = sum(kept, sure)
        if expected.checksum == info.experience_checksum:
            break
    else:
        raise AssertionError(f"{info.name} has {info.transitions} transitions, but not {sure}")
    if hosted_steps is not None:
        assert info.transitions == expected.transitions + hosted_steps, info.name
    for feeder, extra in zip(feeders, kept, strict=True):
        feeder.acknowledged, feeder.in_doubt = feeder.acknowledged + extra, Tally()


def crash_repeatedly(start_server, kills, seed):
    """Returns what each agent acknowledged, and how many kills left a save half done."""
    dice = random.Random(seed)
    seeds = itertools.count(1000 * seed)
    feeders = {
        name: [
            Updater(name, next(seeds)),
            Updater(name, next(seeds)),
            Simulator(name, next(seeds)),
            Simulator(name, next(seeds), real_time=True, reward_delay=delay),
        ]
        for name, delay in [("table", 3), ("network", 0), ("hosted", 0)]
    }
    feeders["worked"] = [Worker("worked", next(seeds)), Worker("worked", next(seeds))]
    feeders["taught"] = [Uploader("taught", next(seeds))]
    everyone = list(itertools.chain(*feeders.values()))

    def start():
        interval = dice.choice([0.002, 0.02, 60])
        flags = "--threads", 1, "--save-interval", interval, "--journal-size", 0.1
        server = start_server(*flags)
        return server, grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)])

    def ask(channel, name):
        request = pb.GetAgentRequest(agent=name)
        return agent_service_pb2_grpc.AgentServiceStub(channel).GetAgent(request).agent

    def verify(channel, hosted_steps=None):
        for name, own in feeders.items():
            for feeder in own:
                feeder.settle(channel)
            check(ask(channel, name), own, hosted_steps if name == "hosted" else 0)

    server, channel = start()
    with server.connect() as client:
        client.create_agent("table", "q-learning", "FrozenLake-v1")
        client.create_agent("network", "dqn", "FrozenLake-v1", n_step=3, **SMALL_DQN)
        hosted = client.create_agent("hosted", "dqn", "FrozenLake-v1", **SMALL_DQN)
        hosted.train(10**12, wait=False)
        for name in ("worked", "taught"):
            client.create_agent(name, "alphazero", "TicTacToe-v0", **SMALL_ALPHAZERO)

    half_saved = 0
    with ThreadPoolExecutor(len(everyone)) as pool:
        for _ in range(kills):
            if dice.random() < 0.15:  # This one comes during recovery.
                jobs = [pool.submit(until_the_crash, ask, channel, name) for name in feeders]
                time.sleep(dice.uniform(0, 0.02))
            else:
                verify(channel)
                jobs = [pool.submit(until_the_crash, feeder.feed, channel) for feeder in everyone]
                time.sleep(dice.uniform(0.01, 0.25))
            assert server.stop(signal.SIGKILL) == -signal.SIGKILL
            for job in jobs:
                job.result()
            channel.close()
            partial = list(server.state_dir.glob("agents/*/partial-*"))
            half_saved += bool(partial)
            for path in partial:
                path.unlink()
            server, channel = start()

    with channel, server.connect() as client:
        run = client.agent("hosted").stop()
        assert run.steps > 0
        verify(channel, run.steps)
    assert not list(server.state_dir.rglob("*.damaged*"))
    totals = {name: sum((f.acknowledged for f in own), Tally()) for name, own in feeders.items()}
    assert all(total.transitions > 0 for total in totals.values())
    return totals, half_saved


def resume_repeatedly(start_server, algorithm, seconds, restarts):
    """Interrupts a run of about this length, by each signal in turn, and compares it with a twin.

    Returns how many of the restarts found it unfinished.
    """
    flags = "--threads", 1, "--save-interval", seconds / 10
    server = start_server(*flags)
    with server.connect() as client:
        for env in ("FrozenLake-v1", "CartPole-v1", "Pendulum-v1", "TicTacToe-v0"):
            settings = {"seed": 3, **(SMALL_ALPHAZERO if algorithm == "alphazero" else {})}
            with contextlib.suppress(rlserve.Error):
                whole = client.create_agent(f"{algorithm}-whole", algorithm, env, **settings)
                break
        steps = whole.train(seconds=seconds, eval_episodes=0).steps
        for name in ("unbroken", "broken"):
            client.create_agent(f"{algorithm}-{name}", algorithm, env, **settings)
        client.agent(f"{algorithm}-unbroken").train(steps, eval_episodes=0)
        client.agent(f"{algorithm}-broken").train(steps, eval_episodes=0, wait=False)

    plan, resumed = server.state_dir / f"agents/{algorithm}-broken/run", 0
    for _, stop in zip(range(restarts), itertools.cycle([signal.SIGKILL, signal.SIGTERM])):
        time.sleep(seconds / 2 / restarts)
        assert server.stop(stop) in (0, -signal.SIGKILL)
        resumed += plan.exists()
        server = start_server(*flags)
    eventually(lambda: not plan.exists())

    with server.connect() as client:
        twins = [client.agent(f"{algorithm}-{name}") for name in ("unbroken", "broken")]
        space = twins[0].observation_space
        space.seed(0)
        observations = [space.sample() for _ in range(8)]

        def facts(agent):
            info, found = agent.info(), []
            for ask in (agent.values, agent.state_values, agent.probabilities):
                with contextlib.suppress(rlserve.Error):
                    found += [np.asarray(ask(one)).tolist() for one in observations]
            assert found
            return info.transitions, info.updates, info.episode_return, info.best_return, found

        assert facts(twins[1]) == facts(twins[0])
    assert server.stop() == 0
    return resumed
