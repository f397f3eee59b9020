"""Box and AsyncBox, the objects through which a user works in one box.

A client's create_box() and box() return them. Their methods are the plans of _resident_plans.py,
which the client that made the box executes.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Awaitable, Callable, Coroutine, Generator, Iterator
from typing import Any, Concatenate, ParamSpec, TypeVar

from . import _resident_plans as _plans
from ._errors import FleetError
from ._http import Api, Plan
from ._resident_plans import Handle

P = ParamSpec("P")
T = TypeVar("T")


def _blocking(plan: Callable[Concatenate[Handle, P], Plan[T]]) -> Callable[Concatenate[Box, P], T]:
    @functools.wraps(plan)
    def method(self: Box, /, *arguments: P.args, **options: P.kwargs) -> T:
        result: T = self._execute(plan(self, *arguments, **options))
        return result

    return method


def _awaitable(
    plan: Callable[Concatenate[Handle, P], Plan[T]]
) -> Callable[Concatenate[AsyncBox, P], Coroutine[Any, Any, T]]:
    @functools.wraps(plan)
    async def method(self: AsyncBox, /, *arguments: P.args, **options: P.kwargs) -> T:
        result: T = await self._execute(plan(self, *arguments, **options))
        return result

    return method


@contextlib.contextmanager
def _unless_gone() -> Iterator[None]:
    """Ignores the error of a box that has already ended."""
    try:
        yield
    except FleetError as error:
        if error.code != "not_found":
            raise


class _Bound(Handle):
    def __init__(self, api: Api, id: str, execute: Callable[[Plan[Any]], Any]) -> None:
        super().__init__(api, id)
        self._execute = execute

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.id!r})"


class Box(_Bound):
    """A sandbox that keeps its files and variables. A `with` block kills the box when it ends."""

    def __enter__(self) -> Box:
        return self

    def __exit__(self, *exception: object) -> None:
        with _unless_gone():
            self.kill()

    info = _blocking(_plans.info)
    kill = _blocking(_plans.kill)
    set_timeout = _blocking(_plans.set_timeout)
    metrics = _blocking(_plans.metrics)
    host = _blocking(_plans.host)
    run = _blocking(_plans.run)
    code = _blocking(_plans.code)
    create_context = _blocking(_plans.create_context)
    context = _blocking(_plans.context)
    delete_context = _blocking(_plans.delete_context)
    read = _blocking(_plans.read)
    write = _blocking(_plans.write)
    files = _blocking(_plans.files)
    delete = _blocking(_plans.delete)
    mkdir = _blocking(_plans.mkdir)
    upload = _blocking(_plans.upload)
    download = _blocking(_plans.download)


class AsyncBox(_Bound):
    """A Box for asyncio, whose methods are awaited."""

    async def __aenter__(self) -> AsyncBox:
        return self

    async def __aexit__(self, *exception: object) -> None:
        with _unless_gone():
            await self.kill()

    info = _awaitable(_plans.info)
    kill = _awaitable(_plans.kill)
    set_timeout = _awaitable(_plans.set_timeout)
    metrics = _awaitable(_plans.metrics)
    host = _awaitable(_plans.host)
    run = _awaitable(_plans.run)
    code = _awaitable(_plans.code)
    create_context = _awaitable(_plans.create_context)
    context = _awaitable(_plans.context)
    delete_context = _awaitable(_plans.delete_context)
    read = _awaitable(_plans.read)
    write = _awaitable(_plans.write)
    files = _awaitable(_plans.files)
    delete = _awaitable(_plans.delete)
    mkdir = _awaitable(_plans.mkdir)
    upload = _awaitable(_plans.upload)
    download = _awaitable(_plans.download)


class PendingBox:
    """What AsyncClient.create_box() returns. Awaiting it, or `async with`, creates the box."""

    def __init__(self, make: Callable[[], Awaitable[AsyncBox]]) -> None:
        self._make = make

    def __await__(self) -> Generator[Any, None, AsyncBox]:
        return self._make().__await__()

    async def __aenter__(self) -> AsyncBox:
        self._box = await self
        return self._box

    async def __aexit__(self, *exception: object) -> None:
        await self._box.__aexit__(*exception)
