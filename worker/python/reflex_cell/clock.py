"""The job's time, as the cell's init counts it. worker/cell/job_clock.h is the other end."""

import os
import select
import struct
import time
from contextlib import suppress

import _reflex

_TIMES = struct.Struct("4q")
_TICK_S = 0.06  # Init tells the time about this often, if it gets a core.
_STALE_S = 1.0


class Clock:
    """The times are in seconds, and leave out what the cell has waited for a core."""

    def __init__(self) -> None:
        self.used_s, self.limit_s, self.end_of_overtime_s = 0.0, float("inf"), float("inf")
        self._fd = _reflex.CHANNEL_FD + 1
        self._told_at = time.monotonic()
        self._now_s = 0.0

    def read(self) -> float:
        with suppress(BlockingIOError):
            while message := os.read(self._fd, _TIMES.size):
                used_s, *rest = (time_ms / 1000 for time_ms in _TIMES.unpack(message))
                self.limit_s, self.end_of_overtime_s, self._told_at = rest
                self.used_s = max(self.used_s, used_s)
        return self.used_s

    def now(self) -> float:
        """Is like read(), but also moves between init's messages, for one tick at most."""
        if time.monotonic() - self._told_at > _TICK_S:
            self.read()
            # Init sends no more while none is read, so even the last message may be old.
            if time.monotonic() - self._told_at > _STALE_S:
                select.select([self._fd], [], [], _STALE_S)
                self.read()
        since_s = min(time.monotonic() - self._told_at, _TICK_S)
        self._now_s = max(self._now_s, self.used_s + since_s)
        return self._now_s

    def ask_for_overtime(self, is_wanted: bool) -> None:
        os.write(self._fd, bytes([is_wanted]))
