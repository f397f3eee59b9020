"""Makes what a script finds around it alike on both sides: the clocks, chance and the streams.

A script runs with a seed, from which all of these follow. With other seeds it shows what part of
its answer depends on them.
"""

from __future__ import annotations

import functools
import io
import os
import random
import sys
import time
from typing import Any

_PRINTED_MAX = 1 << 16


class _Output(io.BytesIO):
    def write(self, data: Any) -> int:
        return super().write(data) if self.tell() < _PRINTED_MAX else len(data)

    def close(self) -> None:
        """Stays open, since the next script prints here too."""


class _Clock:
    """The time of day moves only when it is read, and sleeping takes no time."""

    start = now = tick = slept = 0.0

    def time(self) -> float:
        self.now += self.tick
        return self.now

    def sleep(self, seconds: float) -> None:
        if seconds < 0:
            raise ValueError("sleep length must be non-negative")
        self.now += seconds
        self.slept += seconds


_output = _Output()
_stdout = io.TextIOWrapper(_output, "utf-8", "backslashreplace", write_through=True)
_clock = _Clock()


@functools.lru_cache(maxsize=None)
def path_in(top: str, file: str) -> str | None:
    """Returns the path of a file in the judged tree, or None if it is no part of that."""
    path = os.path.realpath(file)
    if file.startswith("<") or not path.startswith(top + "/") or "/site-packages/" in path:
        return None
    return path[len(top) + 1 :]


def install(now: float) -> None:
    """Runs before the judged code is imported, which may keep what it finds."""
    sys.path[:] = [os.path.abspath(it) for it in sys.path]
    sys.dont_write_bytecode = True
    nothing = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nothing, stream)
    sys.stdin, sys.stderr = open(os.devnull), open(os.devnull, "w")
    _clock.start = now
    monotonic = time.monotonic
    clocks: dict[str, Any] = {
        "time": _clock.time,
        "time_ns": lambda: int(_clock.time() * 1e9),
        "sleep": _clock.sleep,
        # Locks and queues wait by this clock in earnest, so it has to go on.
        "monotonic": lambda: monotonic() + _clock.slept,
    }
    for name, clock in clocks.items():
        # Like a built-in function, and unlike a lambda, a partial is not bound as a method.
        setattr(time, name, functools.partial(clock))


def reset(seed: int) -> None:
    random.seed(seed)
    _clock.now = _clock.start + seed * 3_456_789.123
    _clock.tick = (1 + seed) / 4096
    _output.seek(0)
    _output.truncate()
    sys.stdout = _stdout


def slept_s() -> float:
    return _clock.slept


def printed() -> str:
    return _output.getvalue().decode("utf-8", "replace")


def wait_for(awaitable: Any) -> Any:
    """Runs an event loop that skips ahead to its next timer."""
    import asyncio
    import selectors

    class Selector(selectors.SelectSelector):
        def select(self, timeout: float | None = None) -> Any:
            ready = super().select(timeout and 0.001)
            if timeout and not ready:
                _clock.sleep(timeout)
            return ready

    loop = asyncio.SelectorEventLoop(Selector())
    try:
        return loop.run_until_complete(awaitable)
    finally:
        loop.close()
