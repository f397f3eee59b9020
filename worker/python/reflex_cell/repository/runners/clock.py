"""The job's time, as the cell's init counts it. worker/cell/job_clock.h is the other end."""

import os
import struct
from contextlib import suppress

import _reflex

_FD = _reflex.CHANNEL_FD + 1
_TIMES = struct.Struct("3q")


class Clock:
    """The times are in seconds, and leave out what the cell has waited for a core."""

    def __init__(self) -> None:
        self.used_s, self.limit_s, self.end_of_overtime_s = 0.0, float("inf"), float("inf")

    def read(self) -> float:
        with suppress(BlockingIOError):
            while message := os.read(_FD, _TIMES.size):
                times_s = (time_ms / 1000 for time_ms in _TIMES.unpack(message))
                self.used_s, self.limit_s, self.end_of_overtime_s = times_s
        return self.used_s

    def ask_for_overtime(self, is_wanted: bool) -> None:
        os.write(_FD, bytes([is_wanted]))
