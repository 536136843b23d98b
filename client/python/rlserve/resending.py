"""What may be sent again after a server is lost, and how long each call may take."""

import enum

from google.protobuf.message import Message

_HARMLESS = (
    *("List", "Get", "Watch", "Act", "Search", "Evaluate", "Export"),
    *("SetValues", "SaveAgent", "StopRun", "SubmitGames"),
)
# The caller chooses how much work these are, or how long they wait.
_LONG = ("Evaluate", "Solve", "Search", "Sit", "Upload")


class Resend(enum.Enum):
    """The server may have done the work before it was lost."""

    FREELY = enum.auto()  # Twice does no more than once.
    NEVER = enum.auto()  # So it is best sent when the server is known to be there.
    POINTLESS = enum.auto()  # It is about environments, which died with the server.


def resend_of(request: Message) -> Resend:
    if type(request).__name__.startswith(_HARMLESS) or getattr(request, "sequence", 0) > 0:
        return Resend.FREELY
    if getattr(request, "exist_ok", False) and getattr(request, "name", ""):
        return Resend.FREELY
    return Resend.POINTLESS if hasattr(request, "handle") else Resend.NEVER


def default_timeout(request: Message) -> float:
    return 24 * 3600 if type(request).__name__.startswith(_LONG) else 600
