"""Exact answers: the requests of `Client.solve`, and its result."""

import dataclasses
import functools
import itertools
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np

from rlserve import arguments
from rlserve.agent import Agent
from rlserve.arguments import EnvSource
from rlserve.control import ControlProblem
from rlserve.errors import invalid_argument
from rlserve.matrices import Matrices
from rlserve.tensors import DTYPES, Array, to_array, write_tensor
from rlserve.v1 import planning_service_pb2 as planning_pb

_METHODS = {
    value.name.removeprefix("SOLVE_METHOD_").lower().replace("_", "-"): value.number
    for value in planning_pb.SolveMethod.DESCRIPTOR.values[1:]
}


@dataclasses.dataclass(frozen=True, eq=False)
class Solution:
    """The answer of `Client.solve`. Arrays have a row per state."""

    values: Array
    # Numbered as the environment numbers its actions. A terminal state has one below the first.
    policy: Array
    # Proven: no value is further than this from the exact one, nor from what the policy earns.
    # None if no bound could be proven.
    error_bound: float | None
    converged: bool  # The bound is within the tolerance.
    discount: float
    iterations: int
    start_value: float
    states: Sequence[int] | Sequence[str] = dataclasses.field(repr=False)
    actions: Sequence[int] | Sequence[str] = dataclasses.field(repr=False)
    seconds: float = dataclasses.field(repr=False)  # What solving took in the server.
    state_distribution: Array | None = dataclasses.field(repr=False)
    step_policies: Array | None = dataclasses.field(repr=False)  # [horizon, states]
    # For a control problem: [states, axes], and what each action of a built-in one applies.
    coordinates: Array | None = dataclasses.field(repr=False)
    controls: Array | None = dataclasses.field(repr=False)
    # `action_values` for the available pairs alone, and their (rows, columns) unless all are.
    available_values: Array = dataclasses.field(repr=False)
    available: tuple[Array, Array] | None = dataclasses.field(repr=False)
    agent: Agent | None = dataclasses.field(default=None, repr=False)  # If it was given a name.

    @functools.cached_property
    def action_values(self) -> Array:
        """[states, actions], with -inf for an action that is not available."""
        shape = len(self.states), len(self.actions)
        if self.available is None:
            return self.available_values.reshape(shape)
        table = np.full(shape, -np.inf)
        table[self.available] = self.available_values
        return table


def method_to_proto(method: str) -> Any:
    name = arguments.text(method, "method").replace("_", "-")
    if name not in _METHODS:
        raise invalid_argument(f"method is {method!r}, but must be one of {', '.join(_METHODS)}")
    return _METHODS[name]


def policy_to_proto(policy: Any) -> planning_pb.GivenPolicy | None:
    if policy is None:
        return None
    if isinstance(policy, str) and policy == "uniform":
        return planning_pb.GivenPolicy(uniform=True)
    if isinstance(policy, list | tuple) and any(isinstance(name, str) for name in policy):
        return planning_pb.GivenPolicy(action_names=map(str, policy))
    array, message = to_array(policy, "policy"), planning_pb.GivenPolicy()
    write_tensor(array, message.probabilities if array.ndim == 2 else message.actions)
    return message


def requests(
    first: planning_pb.SolveRequest, problem: Any, rewards: Any, options: dict[str, Any]
) -> Iterator[planning_pb.SolveRequest]:
    """Adds the problem to `first`. Whatever can fail does so before this returns."""
    if isinstance(problem, EnvSource | ControlProblem | Mapping | gymnasium.Env) == (
        rewards is not None
    ):
        raise invalid_argument("rewards go with transition matrices, and only with those")
    if isinstance(problem, EnvSource):
        first.env.CopyFrom(arguments.env_config(problem, options))
        return iter([first])
    if unknown := options.keys() - (set() if isinstance(problem, ControlProblem) else {"start"}):
        raise invalid_argument(f"this kind of problem takes no {', '.join(sorted(unknown))}")
    if isinstance(problem, ControlProblem):
        first.control.CopyFrom(problem.to_proto())
        return iter([first])
    blocks = _matrices(problem, rewards, options.get("start")).requests()
    first.MergeFrom(next(blocks))
    return itertools.chain([first], blocks)


def _matrices(problem: Any, rewards: Any, start: Any) -> Matrices:
    if isinstance(problem, gymnasium.Env):
        env: Any = problem.unwrapped
        if not hasattr(env, "P"):
            raise invalid_argument(f"{env} has no table P; for a hosted environment, give its id")
        problem = env.P
        start = getattr(env, "initial_state_distrib", None) if start is None else start
    if isinstance(problem, Mapping):
        matrices = Matrices.from_table(problem)
    else:
        matrices = Matrices.from_arrays(problem, rewards)
    if start is not None:
        matrices.set_start(start)
    return matrices


def read_solution(responses: Iterable[planning_pb.SolveResponse]) -> Solution:
    """Joins the pieces of an answer, and warns if it has not converged."""
    summary = planning_pb.SolveSummary()
    names: dict[str, list[str]] = {"state_names": [], "action_names": []}
    pieces: dict[str, list[Array]] = {}
    for response in responses:
        for field, value in response.ListFields():
            if field.name == "summary":
                summary.CopyFrom(value)
            elif field.name in names:
                names[field.name] += value
            else:
                piece = np.frombuffer(value.data, DTYPES[value.dtype])
                pieces.setdefault(field.name, []).append(piece)
    arrays = {field: np.concatenate(pieces.pop(field)) for field in list(pieces)}

    def shaped(field: str, *shape: int) -> Array | None:
        return arrays[field].reshape(shape) if field in arrays else None

    count, counts = summary.state_count, arrays.get("action_counts")
    error_bound = summary.error_bound if summary.HasField("error_bound") else None
    if not summary.converged:
        reason = "none could be proven" if error_bound is None else f"it is {error_bound:.3g}"
        message = f"the error bound is not within the tolerance: {reason}"
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    return Solution(
        values=arrays["values"],
        policy=arrays["policy"],
        error_bound=error_bound,
        converged=summary.converged,
        discount=summary.discount,
        iterations=summary.iterations,
        start_value=summary.start_value,
        states=names["state_names"] or range(summary.first_state, summary.first_state + count),
        actions=names["action_names"]
        or range(summary.first_action, summary.first_action + summary.action_count),
        seconds=summary.seconds,
        state_distribution=arrays.get("state_distribution"),
        step_policies=shaped("step_policies", -1, count),
        coordinates=shaped("coordinates", count, -1),
        controls=arrays.get("controls"),
        available_values=arrays["action_values"],
        available=None
        if counts is None
        else (np.repeat(np.arange(count), counts), arrays["actions"] - summary.first_action),
    )
