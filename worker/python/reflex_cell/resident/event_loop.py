"""The asyncio loop of a Python context. It runs code that awaits, and it runs between calls, so a
task lives on after the call that made it.

Code that does not await runs while the loop stands still, but asyncio is told that the loop is
running. So such code can call create_task(), as in a notebook. Unlike in a notebook it can call
asyncio.run() too, since no loop is really under way.
"""

import asyncio
import contextlib
import functools
import select
from collections.abc import Awaitable, Callable
from typing import Any

_loop: asyncio.AbstractEventLoop | None = None
_is_pretending = False


def _own_loop() -> asyncio.AbstractEventLoop:
    """The code may have closed the loop, or set another."""
    global _loop
    if not _loop or _loop.is_closed():
        _loop = asyncio.new_event_loop()
    asyncio.set_event_loop(_loop)
    return _loop


def _pretend(is_running: bool) -> None:
    global _is_pretending
    _is_pretending = is_running
    asyncio._set_running_loop(_own_loop() if is_running else None)


class as_if_running:
    """This is a class for the same reason as processes.interruptible."""

    def __enter__(self) -> None:
        _pretend(True)

    def __exit__(self, *raised: object) -> None:
        _pretend(False)


def _without_pretence(function: Callable[..., object]) -> Callable[..., object]:
    @functools.wraps(function)
    def call(*arguments: object, **keywords: object) -> object:
        # Another thread, or a fork, has never been told that the loop is running.
        if not _is_pretending or asyncio._get_running_loop() is not _loop:
            return function(*arguments, **keywords)
        _pretend(False)
        try:
            return function(*arguments, **keywords)
        finally:
            _pretend(True)

    return call


def install() -> None:
    """Wraps the functions of asyncio that refuse to work while a loop is running."""
    for owner, name in (
        (asyncio, "run"),
        (asyncio.Runner, "run"),
        (asyncio.BaseEventLoop, "run_until_complete"),
        (asyncio.BaseEventLoop, "run_forever"),
    ):
        setattr(owner, name, _without_pretence(getattr(owner, name)))


async def _catch(code: Awaitable[object]) -> tuple[object, BaseException | None]:
    """An exception that passed through the loop would have the loop's frames in its traceback."""
    try:
        return await code, None
    except BaseException as raised:
        return None, raised


def run(code: Awaitable[object]) -> object:
    """If the call is interrupted while the code waits, the code is cancelled."""
    loop = _own_loop()
    task = loop.create_task(_catch(code))
    try:
        value, raised = loop.run_until_complete(task)
    finally:
        task.cancel()
    if raised:
        raise raised
    return value


def run_until_readable(fd: int) -> None:
    """A task may stop the loop early, by stop() or by exit(). The other tasks then go on."""
    loop: Any = _own_loop()
    loop.add_reader(fd, loop.stop)
    while not select.select([fd], [], [], 0)[0]:
        with contextlib.suppress(SystemExit, KeyboardInterrupt):
            loop.run_forever()
    loop.remove_reader(fd)
