"""The way in: a connection to a server."""

import contextlib
import dataclasses
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from grpc import StatusCode
from gymnasium.vector import AutoresetMode

from rlserve import arguments, mdp_file, planning, self_play
from rlserve.agent import Agent
from rlserve.arguments import EnvSource
from rlserve.connection import Connection
from rlserve.credentials import Credentials, File
from rlserve.env import Env
from rlserve.errors import Error, invalid_argument
from rlserve.local_server import LocalServer
from rlserve.records import AgentInfo, AlgorithmInfo, EnvInfo, Run
from rlserve.seat import Seat, hosted_seats
from rlserve.spaces import Space, space_from_proto, space_to_proto
from rlserve.tensors import Array
from rlserve.v1 import agent_pb2, mdp_pb2, tensor_pb2
from rlserve.v1 import agent_service_pb2 as agent_pb
from rlserve.v1 import env_service_pb2 as env_pb
from rlserve.v1 import planning_service_pb2 as planning_pb
from rlserve.v1 import self_play_service_pb2 as self_play_pb
from rlserve.v1 import table_service_pb2 as table_pb
from rlserve.v1 import training_service_pb2 as training_pb
from rlserve.vector_env import VectorEnv
from rlserve.writer import Writer


def connect(
    address: str | None = None,
    *,
    timeout: float = 5,
    wait: bool = False,
    reconnect: float = 60,
    call_timeout: float | None = None,
    token: str | None = None,
    token_file: File | None = None,
    tls: bool = False,
    ca: File | None = None,
    tls_name: str | None = None,
    cert: File | None = None,
    key: File | None = None,
    insecure: bool = False,
) -> "Client":
    """Connects to a running server within `timeout` seconds.

    The `address` is HOST:PORT, and by default that in RLSERVE_SERVER, or else 127.0.0.1:50051.

    A refused connection fails at once, unless told to `wait` for a server that is starting. Later,
    a call waits `reconnect` seconds for a server that was lost, and `call_timeout` for its answer:
    by default ten minutes, or a day for an evaluation, a solution, a search or an upload.

    `tls` turns on TLS, as do the authorities in `ca`, the `tls_name` in the server's certificate if
    that is not its host, and this client's `cert` and `key`. Without it, a token goes beyond
    loopback only if `insecure`. Each of these defaults to a variable, such as RLSERVE_TOKEN_FILE.
    """
    address, timeout = _address(address), _seconds(timeout, "timeout")
    credentials = Credentials(token, token_file, tls, ca, tls_name, cert, key, insecure)
    connection = Connection(
        address,
        credentials.completed(address),
        0 if reconnect == 0 else _seconds(reconnect, "reconnect"),
        None if call_timeout is None else _seconds(call_timeout, "call_timeout"),
    )
    try:
        if wait:
            with contextlib.suppress(Error):  # A call that waits is not told why it fails.
                connection.ping(timeout, wait=True)
                return Client(connection)
        connection.ping(0.1 if wait else timeout)
    except BaseException as error:
        connection.close()
        if isinstance(error, Error):
            complaint = error.message.partition("(")[2][:-1] or f"nothing came in {timeout:g} s"
            raise Error(StatusCode.UNAVAILABLE, connection.secrets.diagnose(complaint)) from None
        raise
    return Client(connection)


def local(
    state_dir: str | os.PathLike[str] | None = None,
    *,
    threads: int | None = None,
    limits: Mapping[str, int | str] | None = None,
) -> "Client":
    """Starts a private server, which ends with the client or with this process.

    The program is the one named by RLSERVE_BINARY, or else `rlserve` on PATH. Its agents are kept
    only if it is given a `state_dir`. `limits` are those of `--limit`, as in {"memory": "8GiB"}.
    """
    server = LocalServer(
        state_dir, arguments.optional_integer(threads, "threads", low=1), limits or {}
    )
    # Nothing restarts it, but it hangs up on a process that was suspended for a minute.
    connection = Connection(
        server.address, Credentials(server.token), reconnect=3, on_close=server.close
    )
    return Client(connection, server.page_url)


class Client:
    """Made by `connect` or `local`. Thread-safe, but of no use in a forked process."""

    def __init__(self, connection: Connection, page_url: str | None = None) -> None:
        self.address = connection.address
        self.page_url = page_url  # Of a private server, whose metrics are at this plus "metrics".
        self._connection = connection
        self._writers: dict[str, Writer] = {}

    def __repr__(self) -> str:
        return f"<rlserve.Client of {self.address}>"

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Frees the client's environments and streams, and ends a private server."""
        self._connection.close()

    def make(self, env: EnvSource, /, **options: Any) -> Env:
        """A hosted environment, with the options that `gymnasium.make` would take."""
        return Env(self._connection, env, options)

    def make_vec(
        self,
        env: EnvSource,
        /,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **options: Any,
    ) -> VectorEnv:
        """Copies of a hosted environment that all move in one round trip."""
        return VectorEnv(self._connection, env, options, num_envs, autoreset_mode)

    def create_agent(
        self,
        name: str | None,
        algorithm: str,
        observation_space: Space | EnvSource | None = None,
        action_space: Space | None = None,
        *,
        env: EnvSource | None = None,
        env_options: Mapping[str, Any] | None = None,
        exist_ok: bool = False,
        **settings: Any,
    ) -> Agent:
        """Makes an agent for two spaces, or for a hosted `env`, whose id may stand in their place.

        With no name, the server picks one. A setting named by a Python keyword takes a trailing
        underscore, as in `lambda_=0.9`, and a nested one a dict, as in `epsilon={"end": 0.01}`.
        With `exist_ok`, an agent of that name is returned if it matches what is asked for.
        """
        if env is None and isinstance(observation_space, EnvSource):
            env, observation_space = observation_space, None
        if {observation_space is None, action_space is None} != {env is not None}:
            raise invalid_argument(
                "after the name and the algorithm, give either a simulator's observation_space "
                "and action_space, or the id of a hosted env"
            )
        request = agent_pb.CreateAgentRequest(
            name=None if name is None else arguments.text(name, "name"),
            algorithm=arguments.text(algorithm, "algorithm"),
            env=arguments.optional_env_config(env, env_options),
            settings=arguments.to_struct(settings),
            exist_ok=bool(exist_ok),
        )
        if env is not None:
            return self._agent(self._connection.call(request, agent_pb.CreateAgentResponse).agent)
        spaces: Any = observation_space, action_space
        request.observation_space.CopyFrom(space_to_proto(spaces[0], "observation_space"))
        request.action_space.CopyFrom(space_to_proto(spaces[1], "action_space"))
        created = self._connection.call(request, agent_pb.CreateAgentResponse).agent
        return self._agent(created, spaces)

    def agent(self, name: str) -> Agent:
        """An agent that exists already."""
        request = agent_pb.GetAgentRequest(agent=arguments.text(name, "name"))
        return self._agent(self._connection.call(request, agent_pb.GetAgentResponse).agent)

    def solve(
        self,
        problem: Any,
        rewards: Any = None,
        /,
        discount: float | None = None,
        *,
        method: str = "auto",
        horizon: int | None = None,
        policy: Any = None,
        tolerance: float | None = None,
        max_iterations: int | None = None,
        evaluation_sweeps: int | None = None,
        state_distribution: bool = False,
        name: str | None = None,
        **options: Any,
    ) -> planning.Solution:
        """Finds the exact values and the best policy, at a discount of 0.99 by default.

        `problem` is one of:

        - the id of a hosted finite environment, which takes `options`;
        - a transition matrix for each action, dense or SciPy's sparse, with `rewards` of shape
          (states,), (states, actions) or (actions, states, states). An action is not available
          where its row is all 0 or its reward is -inf;
        - a Gymnasium table `P`, or an environment that has one. Like matrices, it takes the option
          `start`: a state, or a probability for each;
        - a `ControlProblem`.

        A `policy` is evaluated instead: "uniform", an action for each state, or probabilities of
        shape (states, actions). With a `name`, the answer is also stored as a new agent.
        """
        first = planning_pb.SolveRequest(
            discount=None if discount is None else arguments.real(discount, "discount"),
            method=planning.method_to_proto(method),
            horizon=arguments.optional_integer(horizon, "horizon", low=1),
            policy=planning.policy_to_proto(policy),
            tolerance=None if tolerance is None else arguments.real(tolerance, "tolerance"),
            max_iterations=arguments.optional_integer(max_iterations, "max_iterations", low=1),
            evaluation_sweeps=arguments.optional_integer(
                evaluation_sweeps, "evaluation_sweeps", low=1
            ),
            state_distribution=bool(state_distribution),
            agent=None if name is None else arguments.text(name, "name"),
            form=tensor_pb2.TENSOR_FORM_DATA,
        )
        requests = planning.requests(first, problem, rewards, options)
        responses = self._connection.upload(requests, planning_pb.SolveResponse)
        solution = planning.read_solution(responses)
        return dataclasses.replace(solution, agent=self.agent(name)) if name else solution

    def read_mdp(self, path: str | os.PathLike[str], terminal_states: Any = None) -> mdp_pb2.Mdp:
        """Reads an MDP file. Give the result wherever an environment's id is taken.

        Episodes end at `terminal_states`: a label, or a list of them.
        """
        return mdp_file.read(self._connection, path, {"terminal_states": terminal_states})

    def search(
        self,
        game: str,
        /,
        moves: Sequence[int] | Array = (),
        simulations: int = 800,
        *,
        root_selection: str = "puct",
        seed: int = 0,
        **options: Any,
    ) -> self_play.SearchResult:
        """Like `Agent.search`, with random rollouts for a network. `game` takes `options`."""
        request = self_play_pb.SearchRequest(env=arguments.env_config(game, options))
        return self_play.search(self._connection, request, moves, simulations, root_selection, seed)

    def open_table(
        self,
        game: str,
        /,
        seat: int | None = None,
        *,
        agents: Mapping[int, str | None] | None = None,
        simulations: int = 0,
        patience: float = 300,
        **options: Any,
    ) -> Seat:
        """Takes a seat, by default the first free one, at a new table. `game` takes `options`.

        `agents` gives other seats to hosted agents by name, or with None to the random player. In a
        board game they search `simulations` a move. Clients take the rest by `join_table`, and may
        keep each other waiting for `patience` seconds.
        """
        opening = table_pb.SitRequest.Open(
            env=arguments.env_config(game, options),
            seat=arguments.optional_integer(seat, "seat"),
            agents=hosted_seats(agents),
            simulations=arguments.integer(simulations, "simulations"),
            patience_seconds=_seconds(patience, "patience"),
        )
        return Seat(self._connection, table_pb.SitRequest(open=opening))

    def join_table(self, table: str, /, seat: int | None = None) -> Seat:
        """Takes a seat, by default the first free one, at the `Seat.table` of another client."""
        joining = table_pb.SitRequest.Join(
            table=arguments.text(table, "table"), seat=arguments.optional_integer(seat, "seat")
        )
        return Seat(self._connection, table_pb.SitRequest(join=joining))

    def list_envs(self) -> list[EnvInfo]:
        response = self._connection.call(env_pb.ListEnvsRequest(), env_pb.ListEnvsResponse)
        return list(map(EnvInfo.from_proto, response.envs))

    def list_algorithms(self) -> list[AlgorithmInfo]:
        request = agent_pb.ListAlgorithmsRequest()
        response = self._connection.call(request, agent_pb.ListAlgorithmsResponse)
        return list(map(AlgorithmInfo.from_proto, response.algorithms))

    def list_agents(self) -> list[AgentInfo]:
        response = self._connection.call(agent_pb.ListAgentsRequest(), agent_pb.ListAgentsResponse)
        return list(map(AgentInfo.from_proto, response.agents))

    def list_runs(self) -> list[Run]:
        """The latest hosted run of each agent."""
        request = training_pb.ListRunsRequest()
        response = self._connection.call(request, training_pb.ListRunsResponse)
        return list(map(Run.from_proto, response.runs))

    def _agent(self, info: agent_pb2.AgentInfo, spaces: tuple[Space, Space] | None = None) -> Agent:
        if spaces is None:
            spaces = space_from_proto(info.observation_space), space_from_proto(info.action_space)
        writer = self._writers.setdefault(info.name, Writer(self._connection))
        return Agent(self._connection, writer, info.name, spaces, info.traits.memory_size)


def _address(given: str | None) -> str:
    if given is None:
        given = os.environ.get("RLSERVE_SERVER") or "127.0.0.1:50051"
    address = arguments.text(given, "address")
    # gRPC would look "http://..." up as a name, and dial port 443 if there is none.
    if not re.fullmatch(r"(?!https?://).+:\d+", address):
        raise invalid_argument(
            f"the address {address!r} must be HOST:PORT, such as 127.0.0.1:50051"
        )
    return address


def _seconds(value: float, field: str) -> float:
    """Infinity becomes a span that every timer can hold."""
    if not (seconds := arguments.real(value, field)) > 0:
        raise invalid_argument(f"{field} is {value}, but must be a number of seconds above 0")
    return min(seconds, 1e8)
