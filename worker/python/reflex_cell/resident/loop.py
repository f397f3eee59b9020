"""The event loop of a resident's agent.

The agent forks its children, so it cannot use asyncio, whose threads and global state a child would
inherit.
"""

import contextlib
import math
import select
import time
import types
from collections import deque
from collections.abc import AsyncIterator, Callable, Coroutine, Generator
from typing import Any, NamedTuple, NoReturn

NEVER = math.inf
now = time.monotonic

Task = Coroutine[Any, Any, None]


class _Wait(NamedTuple):
    deadline: float
    condition: Callable[[], object] | None = None
    fd: int = -1
    events: int = 0


_waiting: dict[Task, _Wait] = {}


@types.coroutine
def _suspend(wait: _Wait) -> Generator[_Wait, object, bool]:
    return bool((yield wait))


async def until(condition: Callable[[], object], deadline: float = NEVER) -> bool:
    """Returns False if the deadline came first. Only another task can make the condition true."""
    return bool(condition()) or await _suspend(_Wait(deadline, condition))


async def readable(fd: int, deadline: float = NEVER) -> bool:
    return await _suspend(_Wait(deadline, None, fd, select.POLLIN))


async def writable(fd: int, deadline: float = NEVER) -> bool:
    return await _suspend(_Wait(deadline, None, fd, select.POLLOUT))


def spawn(task: Task) -> None:
    _waiting[task] = _Wait(0)


class Turns:
    """A lock that tasks get in the order in which they asked."""

    def __init__(self) -> None:
        self._queue: deque[object] = deque()

    @contextlib.asynccontextmanager
    async def take(self, deadline: float = NEVER) -> AsyncIterator[bool]:
        """Gives False if the deadline came before the turn."""
        self._queue.append(ticket := object())
        try:
            yield await until(lambda: self._queue[0] is ticket, deadline)
        finally:
            self._queue.remove(ticket)


def _poll() -> dict[int, int]:
    wanted: dict[int, int] = {}
    deadline = NEVER
    for wait in _waiting.values():
        deadline = 0 if wait.condition and wait.condition() else min(deadline, wait.deadline)
        if wait.fd >= 0:
            wanted[wait.fd] = wanted.get(wait.fd, 0) | wait.events
    poller = select.poll()
    for fd, events in wanted.items():
        poller.register(fd, events)
    return dict(poller.poll(None if deadline == NEVER else max(deadline - now(), 0) * 1000))


def run() -> NoReturn:
    while True:
        happened = _poll()
        for task, wait in list(_waiting.items()):
            events = happened.get(wait.fd, 0) & (wait.events | ~(select.POLLIN | select.POLLOUT))
            is_met = bool(events or (wait.condition and wait.condition()))
            if is_met or now() >= wait.deadline:
                try:
                    _waiting[task] = task.send(is_met or None)
                except StopIteration:
                    del _waiting[task]
