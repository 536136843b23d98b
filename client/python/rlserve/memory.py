"""What an agent with memory carries from one step of an episode to the next."""

from typing import Any

import numpy as np

from rlserve.errors import invalid_argument
from rlserve.tensors import Array, to_array


class Memory:
    """Give the same one to each `act` or `decide` of an episode, and `reset` it for the next.

    It serves one observation or a batch, whose rows must then keep their places. An agent without
    memory leaves it alone. For one thread at a time.
    """

    def __init__(self, state: Any = None) -> None:
        # [rows, Agent.memory_size], with zeros where an episode starts; None if all rows start one.
        self.state: Array | None = None if state is None else to_array(state, "state")

    def reset(self, where: Any = None) -> None:
        """The next observation starts an episode: in every row, or where `where` is true."""
        if where is None or self.state is None:
            self.state = None
            return
        flags = np.atleast_1d(to_array(where, "where"))
        if flags.dtype != np.bool_ or flags.shape != self.state.shape[:1]:
            raise invalid_argument(
                f"where is {flags.dtype} of shape {flags.shape}, "
                f"but must be bool of shape {self.state.shape[:1]}, a flag for each row"
            )
        self.state = np.where(flags[:, None], np.float32(0), self.state)
