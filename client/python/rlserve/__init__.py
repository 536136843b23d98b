"""The client of rlserve, a server of reinforcement-learning environments and learners.

Start with `connect`, or with `local` for a private server.
"""

from rlserve.acting import Decision
from rlserve.agent import Agent
from rlserve.client import Client, connect, local
from rlserve.control import Axis, ControlProblem
from rlserve.env import Env
from rlserve.errors import Error
from rlserve.fit import FitResult
from rlserve.interaction import Interaction
from rlserve.matrices import mdp
from rlserve.memory import Memory
from rlserve.planning import Solution
from rlserve.records import (
    AgentInfo,
    AlgorithmInfo,
    EnvInfo,
    Evaluation,
    HistoryPoint,
    Run,
    Setting,
    Traits,
)
from rlserve.seat import Seat, Turn
from rlserve.self_play import PayoffTable, Rating, SearchResult
from rlserve.upload import Upload
from rlserve.vector_env import VectorEnv

__all__ = [
    "Agent",
    "AgentInfo",
    "AlgorithmInfo",
    "Axis",
    "Client",
    "ControlProblem",
    "Decision",
    "Env",
    "EnvInfo",
    "Error",
    "Evaluation",
    "FitResult",
    "HistoryPoint",
    "Interaction",
    "Memory",
    "PayoffTable",
    "Rating",
    "Run",
    "SearchResult",
    "Seat",
    "Setting",
    "Solution",
    "Traits",
    "Turn",
    "Upload",
    "VectorEnv",
    "connect",
    "local",
    "mdp",
]
