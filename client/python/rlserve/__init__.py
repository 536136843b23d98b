"""The client of rlserve, a server of reinforcement-learning environments and learners.

Start with `connect`, or with `local` for a private server.
"""

from rlserve.agent import Agent, Decision
from rlserve.client import Client, connect, local
from rlserve.env import Env
from rlserve.errors import Error
from rlserve.fit import FitResult
from rlserve.interaction import Interaction
from rlserve.records import (
    AgentInfo,
    AlgorithmInfo,
    EnvInfo,
    Evaluation,
    HistoryPoint,
    Run,
    Setting,
)
from rlserve.vector_env import VectorEnv

__all__ = [
    "Agent",
    "AgentInfo",
    "AlgorithmInfo",
    "Client",
    "Decision",
    "Env",
    "EnvInfo",
    "Error",
    "Evaluation",
    "FitResult",
    "HistoryPoint",
    "Interaction",
    "Run",
    "Setting",
    "VectorEnv",
    "connect",
    "local",
]
