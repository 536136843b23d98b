"""Histories, as TensorBoard's event files."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

from rlserve.errors import failed_precondition
from rlserve.records import HistoryPoint


def write_events(points: Iterable[HistoryPoint], folder: Path) -> None:
    """Writes a new file of scalars, which TensorBoard shows in place of the folder's older ones."""
    try:
        from tensorboard.compat.proto.event_pb2 import Event, SessionLog
        from tensorboard.summary.writer.event_file_writer import EventFileWriter
    except ImportError as error:
        raise failed_precondition(f"{error}: run `pip install tensorboard`") from None

    folder.mkdir(parents=True, exist_ok=True)
    with contextlib.closing(EventFileWriter(str(folder))) as writer:
        writer.add_event(Event(step=0, session_log=SessionLog(status=SessionLog.START)))
        for point in points:
            event = Event(step=point.transitions, wall_time=point.time)
            for name, value in point.values.items():
                event.summary.value.add(tag=name, simple_value=value)
            writer.add_event(event)
