"""An idle server."""

import ctypes
import functools
import re
import time
from pathlib import Path

from processes import serving_rlserve
from side_by_side import Goal, Row, Sample, Trial

IDLE_SECONDS = 30


@functools.cache
def idle(trial: Trial) -> tuple[Sample, Sample]:
    """The server's share of a core, and its resident memory."""
    with serving_rlserve() as (pid, _):
        clock = ctypes.c_int()
        assert ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) == 0
        time.sleep(1)
        seconds = IDLE_SECONDS * trial.scale
        before = time.clock_gettime(clock.value)
        time.sleep(seconds)
        busy = time.clock_gettime(clock.value) - before
        resident = re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    assert resident
    return Sample(100 * busy / seconds), Sample(int(resident[1]) * 1024 / 1e6)


ROWS = [
    Row(
        "idle-cpu",
        "An idle server",
        lambda trial: idle(trial)[0],
        goals=[Goal(under=0.1)],
        unit="% of a core",
        by_default=False,
    ),
    Row(
        "idle-memory",
        "An idle server",
        lambda trial: idle(trial)[1],
        goals=[Goal(under=50)],
        unit="MB",
        by_default=False,
    ),
]
