"""The two clients, which carry out the same plans."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import os
import re
import ssl
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from typing import IO, Any, Concatenate, ParamSpec, TypeVar

import httpx

from . import _plans
from ._http import WAIT_S_MAX, Api, Blocking, Pause, Plan, Request
from ._logs import Follower
from ._results import Log

P = ParamSpec("P")
T = TypeVar("T")

_PIECE_BYTES = 1 << 20


def _options(url: str | None, token: str | None, ca_file: str | None) -> dict[str, Any]:
    url = (url or os.environ.get("REFLEX_URL") or "").strip()
    token = (token or os.environ.get("REFLEX_TOKEN") or "").strip()
    if not re.match("https?://", url, re.IGNORECASE):
        raise ValueError(
            "url, or REFLEX_URL, must begin with http:// or https://; see `reflex status`"
        )
    if not re.fullmatch(r"\w+", token, re.ASCII):
        raise ValueError("give token, or set REFLEX_TOKEN, to one from `reflex token create`")
    return {
        "base_url": url,
        "headers": {"Authorization": f"Bearer {token}"},
        "verify": ssl.create_default_context(cafile=ca_file),
        "limits": httpx.Limits(max_connections=100, keepalive_expiry=30),
        "timeout": httpx.Timeout(3 * WAIT_S_MAX, connect=5, pool=None),
    }


def _pieces(file: IO[bytes]) -> Iterator[bytes]:
    file.seek(0)
    while piece := file.read(_PIECE_BYTES):
        yield piece


async def _async_pieces(file: IO[bytes]) -> AsyncIterator[bytes]:
    for piece in _pieces(file):
        yield piece


def _build(http: httpx.Client | httpx.AsyncClient, request: Request) -> httpx.Request:
    body: Any = request.body
    if not isinstance(body, bytes | None):
        body = (_pieces if isinstance(http, httpx.Client) else _async_pieces)(body)
    query, headers = request.query or None, request.headers
    return http.build_request(
        request.method, request.path, params=query, headers=headers, content=body
    )


def _blocking(plan: Callable[Concatenate[Api, P], Plan[T]]) -> Callable[Concatenate[Client, P], T]:
    @functools.wraps(plan)
    def method(self: Client, /, *arguments: P.args, **options: P.kwargs) -> T:
        return self._carry_out(plan(self, *arguments, **options))

    return method


def _awaitable(
    plan: Callable[Concatenate[Api, P], Plan[T]]
) -> Callable[Concatenate[AsyncClient, P], Coroutine[Any, Any, T]]:
    @functools.wraps(plan)
    async def method(self: AsyncClient, /, *arguments: P.args, **options: P.kwargs) -> T:
        return await self._carry_out(plan(self, *arguments, **options))

    return method


class Client(Api):
    """Threads may share one. Through an outage or "busy", a request is tried for `patience_s`."""

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        ca_file: str | None = None,
        patience_s: float = 60,
    ) -> None:
        super().__init__(patience_s)
        self._http = httpx.Client(**_options(url, token, ca_file))

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _do(self, need: Request | Pause | Blocking) -> Any:
        if isinstance(need, Pause):
            return time.sleep(need.seconds)
        if isinstance(need, Blocking):
            return need.function()
        try:
            return self._http.send(_build(self._http, need))
        except httpx.TransportError as error:
            return error

    def _carry_out(self, plan: Plan[T]) -> T:
        with contextlib.closing(plan):
            try:
                need = next(plan)
                while True:
                    need = plan.send(self._do(need))
            except StopIteration as end:
                result: T = end.value
                return result

    def logs(self, id: int) -> Iterator[Log]:
        """All that a run prints, as it does, until it ends."""
        follower = Follower(id, self._patience_s)
        while not follower.has_ended:
            try:
                response = self._http.send(_build(self._http, follower.request()), stream=True)
                with contextlib.closing(response):
                    if not response.is_success:
                        response.read()
                    else:
                        for data in response.iter_bytes():
                            yield from follower.feed(data)
                time.sleep(follower.pause_after(response))
            except httpx.TransportError as error:
                time.sleep(follower.pause_after(error))

    run = _blocking(_plans.run)
    batch = _blocking(_plans.batch)
    submit = _blocking(_plans.submit)
    result = _blocking(_plans.result)
    results = _blocking(_plans.results)
    cancel = _blocking(_plans.cancel)
    file = _blocking(_plans.file)
    promote = _blocking(_plans.promote)
    promotion = _blocking(_plans.promotion)
    upload = _blocking(_plans.upload)
    submit_patch = _blocking(_plans.submit_patch)
    patch = _blocking(_plans.patch)
    call = _blocking(_plans.call)


class AsyncClient(Api):
    """As Client, for asyncio. Cancelling a call leaves what it submitted running."""

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        ca_file: str | None = None,
        patience_s: float = 60,
    ) -> None:
        super().__init__(patience_s)
        self._http = httpx.AsyncClient(**_options(url, token, ca_file))

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> AsyncClient:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    async def _do(self, need: Request | Pause | Blocking) -> Any:
        if isinstance(need, Pause):
            return await asyncio.sleep(need.seconds)
        if isinstance(need, Blocking):
            return await asyncio.to_thread(need.function)
        try:
            return await self._http.send(_build(self._http, need))
        except httpx.TransportError as error:
            return error

    async def _carry_out(self, plan: Plan[T]) -> T:
        with contextlib.closing(plan):
            try:
                need = next(plan)
                while True:
                    need = plan.send(await self._do(need))
            except StopIteration as end:
                result: T = end.value
                return result

    async def logs(self, id: int) -> AsyncIterator[Log]:
        """All that a run prints, as it does, until it ends."""
        follower = Follower(id, self._patience_s)
        while not follower.has_ended:
            try:
                request = _build(self._http, follower.request())
                response = await self._http.send(request, stream=True)
                async with contextlib.aclosing(response):
                    if not response.is_success:
                        await response.aread()
                    else:
                        async for data in response.aiter_bytes():
                            for log in follower.feed(data):
                                yield log
                await asyncio.sleep(follower.pause_after(response))
            except httpx.TransportError as error:
                await asyncio.sleep(follower.pause_after(error))

    run = _awaitable(_plans.run)
    batch = _awaitable(_plans.batch)
    submit = _awaitable(_plans.submit)
    result = _awaitable(_plans.result)
    results = _awaitable(_plans.results)
    cancel = _awaitable(_plans.cancel)
    file = _awaitable(_plans.file)
    promote = _awaitable(_plans.promote)
    promotion = _awaitable(_plans.promotion)
    upload = _awaitable(_plans.upload)
    submit_patch = _awaitable(_plans.submit_patch)
    patch = _awaitable(_plans.patch)
    call = _awaitable(_plans.call)
