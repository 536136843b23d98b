"""Transition matrices and Gymnasium tables, as the blocks in which the server takes them."""

import dataclasses
import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from rlserve.errors import invalid_argument
from rlserve.tensors import Array, to_array, write_tensor
from rlserve.v1 import mdp_pb2
from rlserve.v1 import planning_service_pb2 as planning_pb

# Small enough for each block to stay in the cache on its way.
_BLOCK_ENTRIES = 1 << 15


@dataclasses.dataclass
class _Rows:
    """One action's matrix. The entries of row s are `offsets[s]:offsets[s + 1]`."""

    offsets: Array
    # By the names of their fields in `Matrices.Rows`.
    entries: dict[str, Array]

    def states(self) -> Array:
        """The row of each entry."""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    def without(self, dropped: Array) -> "_Rows":
        kept = ~dropped[self.states()]
        entries = {field: array[kept] for field, array in self.entries.items()}
        return _Rows(_offsets(np.diff(self.offsets) * ~dropped), entries)


class Matrices:
    """A finite MDP. It may share memory with the arrays from which it is made."""

    def __init__(self, actions: list[_Rows]) -> None:
        if not actions:
            raise invalid_argument("transitions needs a matrix for at least one action")
        self._actions = actions
        self._state_count = len(actions[0].offsets) - 1
        # By the names of their fields in `Matrices`.
        self._per_state: dict[str, Array] = {}

    @staticmethod
    def from_arrays(transitions: Any, rewards: Any) -> "Matrices":
        """Takes pymdptoolbox's layout: see `Client.solve`."""
        if _is_sparse(transitions) or not np.iterable(transitions):
            raise invalid_argument("transitions must hold a matrix for each action")
        matrices = Matrices(
            [_compress(matrix, f"transitions[{a}]") for a, matrix in enumerate(transitions)]
        )
        for action, rows in enumerate(matrices._actions):
            if len(rows.offsets) - 1 != matrices._state_count:
                raise invalid_argument(f"transitions[{action}] and transitions[0] differ in size")
        matrices._set_rewards(rewards)
        return matrices

    @staticmethod
    def from_table(table: Mapping[Any, Any]) -> "Matrices":
        """Takes `table[state][action] = [(probability, next_state, reward, terminated), ...]`."""
        try:
            states = [_numbered(table[state]) for state in range(len(table))]
            numbers = {action for state in states for action in state}
            if min(numbers, default=0) < 0 or max(numbers, default=0) >= 1 << 16:
                raise ValueError("an action is out of range")
            return Matrices(
                [
                    _tabulate([state.get(action, ()) for state in states])
                    for action in range(max(numbers, default=-1) + 1)
                ]
            )
        except (KeyError, TypeError, ValueError) as error:
            raise invalid_argument(
                "a table must map states and actions, numbered from 0, to lists of (probability, "
                f"next_state, reward, terminated): {error!r}"
            ) from None

    def set_start(self, start: Any) -> None:
        """Takes a state, or a probability for each."""
        weights = to_array(start, "start")
        if weights.ndim == 0:
            weights = np.arange(self._state_count) == weights
        if weights.shape != (self._state_count,) or not weights.any():
            raise invalid_argument(
                f"start must be one of {self._state_count} states, or a probability for each"
            )
        self._per_state["start"] = weights

    def to_outcomes(self) -> mdp_pb2.Mdp:
        """The same problem as one message, which can be hosted."""
        shape = self._state_count, len(self._actions)
        paid = np.zeros(shape) + self._per_state.get("action_rewards", 0)
        paid += np.reshape(self._per_state.get("state_rewards", 0), (-1, 1))
        columns: dict[str, list[Array]] = {}
        for action, rows in enumerate(self._actions):
            states = rows.states()
            entries = rows.entries | {"states": states, "actions": np.full(len(states), action)}
            entries["rewards"] = paid[states, action] + entries.get("rewards", 0)
            entries.setdefault("terminated", np.zeros(len(states)))
            for field, array in entries.items():
                columns.setdefault(field, []).append(array)
        joined = {field: np.concatenate(arrays) for field, arrays in columns.items()}
        # A sparse matrix may hold zeros, and a state with no action is terminal.
        joined = {field: array[joined["probabilities"] != 0] for field, array in joined.items()}
        terminal = ~np.isin(joined["next_states"], joined["states"])
        joined["terminated"] = joined["terminated"].astype(bool) | terminal
        message = mdp_pb2.Mdp(state_count=shape[0], action_count=shape[1])
        for field, array in joined.items():
            write_tensor(array, getattr(message, field))
        return message

    def requests(self) -> Iterator[planning_pb.SolveRequest]:
        """One for each block of rows."""
        # An empty row counts too, since it has a length and a reward.
        sizes = np.arange(self._state_count + 1) * len(self._actions)
        for rows in self._actions:
            sizes += rows.offsets
        cuts = np.searchsorted(sizes, np.arange(0, sizes[-1], _BLOCK_ENTRIES))
        for first, last in itertools.pairwise(sorted({*cuts.tolist(), self._state_count})):
            request = planning_pb.SolveRequest()
            self._write_block(first, last, request.matrices)
            yield request

    def _write_block(self, first: int, last: int, block: mdp_pb2.Matrices) -> None:
        block.state_count = self._state_count
        block.entry_count = sum(int(rows.offsets[-1]) for rows in self._actions)
        for field, array in self._per_state.items():
            write_tensor(array[first:last], getattr(block, field))
        for rows in self._actions:
            message, offsets = block.actions.add(), rows.offsets[first : last + 1]
            write_tensor(np.diff(offsets), message.lengths)
            for field, array in rows.entries.items():
                write_tensor(array[offsets[0] : offsets[-1]], getattr(message, field))

    def _set_rewards(self, rewards: Any) -> None:
        states, actions = self._state_count, len(self._actions)
        if _is_sparse(rewards):
            rewards = rewards.toarray()
        if _holds_matrices(rewards):
            self._set_transition_rewards(rewards)
            return
        array = to_array(rewards, "rewards")
        if array.shape == (states,):
            self._per_state["state_rewards"] = array
        elif array.shape == (states, actions):
            self._set_action_rewards(array)
        else:
            raise invalid_argument(
                f"rewards has shape {array.shape}, but must have ({states},), ({states}, "
                f"{actions}) or ({actions}, {states}, {states})"
            )

    def _set_action_rewards(self, rewards: Array) -> None:
        if rewards.min() == -np.inf:
            barred = rewards == -np.inf
            self._actions = [rows.without(barred[:, a]) for a, rows in enumerate(self._actions)]
            rewards = np.where(barred, 0, rewards)
        self._per_state["action_rewards"] = rewards

    def _set_transition_rewards(self, rewards: Any) -> None:
        if len(rewards) != len(self._actions):
            raise invalid_argument(
                f"rewards has {len(rewards)} matrices, but there are {len(self._actions)} actions"
            )
        for action, (rows, given) in enumerate(zip(self._actions, rewards, strict=True)):
            matrix = _square(given, f"rewards[{action}]")
            if matrix.shape[0] != self._state_count:
                raise invalid_argument(f"rewards[{action}] and transitions[0] differ in size")
            if rows.offsets[-1] > 0:
                found = matrix[rows.states(), rows.entries["next_states"]]
                rows.entries["rewards"] = to_array(found, "rewards").ravel()


def mdp(transitions: Any, rewards: Any = None) -> mdp_pb2.Mdp:
    """An environment of your own, to give wherever an id is taken.

    It takes matrices and rewards as `Client.solve` does, or a Gymnasium table `P` alone.
    """
    if isinstance(transitions, Mapping) != (rewards is None):
        raise invalid_argument("rewards go with transition matrices, and only with those")
    if rewards is None:
        return Matrices.from_table(transitions).to_outcomes()
    return Matrices.from_arrays(transitions, rewards).to_outcomes()


def _is_sparse(matrix: Any) -> bool:
    """SciPy's sparse matrices are known by this method, so that SciPy need not be installed."""
    return hasattr(matrix, "tocsr")


def _holds_matrices(value: Any) -> bool:
    first = next(iter(value), None) if np.iterable(value) else None
    return _is_sparse(first) or to_array(0 if first is None else first, "rewards").ndim == 2


def _square(matrix: Any, field: str) -> Any:
    matrix = matrix.tocsr() if _is_sparse(matrix) else to_array(matrix, field)
    if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1] or matrix.shape[0] == 0:
        raise invalid_argument(f"{field} has shape {matrix.shape}, but must be states by states")
    return matrix


def _offsets(lengths: Any) -> Array:
    return np.concatenate([[0], np.cumsum(lengths)])


def _compress(matrix: Any, field: str) -> _Rows:
    matrix = _square(matrix, field)
    if _is_sparse(matrix):
        offsets, columns, data = matrix.indptr, matrix.indices, to_array(matrix.data, field)
    else:
        rows, columns = np.nonzero(matrix)
        offsets, data = _offsets(np.count_nonzero(matrix, axis=1)), matrix[rows, columns]
    return _Rows(offsets, {"next_states": columns, "probabilities": data})


def _numbered(actions: Any) -> Mapping[int, Any]:
    return actions if isinstance(actions, Mapping) else dict(enumerate(actions))


def _tabulate(rows: list[Any]) -> _Rows:
    fields = "probabilities", "next_states", "rewards", "terminated"
    outcomes = [outcome for row in rows for outcome in row]
    columns = np.array(outcomes, dtype=np.float64).reshape(len(outcomes), len(fields)).T
    return _Rows(_offsets([len(row) for row in rows]), dict(zip(fields, columns, strict=True)))
