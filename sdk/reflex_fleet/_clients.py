"""Client and AsyncClient, which do all the package's network I/O.

Each operation is written once, as a plan (see _http.py). The two classes turn the same plans into
methods, and differ only in whether they block or await while they execute one.
"""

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

from . import _build_plans
from . import _ci_plans, _landing_plans, _plans, _project_plans, _replay_plans, _task_plans
from . import _resident_plans as _resident
from ._boxes import AsyncBox, Box, PendingBox
from ._http import WAIT_S_MAX, Api, Blocking, Pause, Plan, Request
from ._logs import LogFollower
from ._results import Log

P = ParamSpec("P")
T = TypeVar("T")

_PIECE_BYTES = 1 << 20


def _read_token(given: str | None) -> str:
    token = (given or os.environ.get("REFLEX_TOKEN") or "").strip()
    if not re.fullmatch(r"\w+", token, re.ASCII):
        raise ValueError("give token, or set REFLEX_TOKEN, to one from `reflex token create`")
    return token


def _options(url: str | None, token: str, ca_file: str | None) -> dict[str, Any]:
    """Returns the keyword arguments of httpx's client."""
    url = (url or os.environ.get("REFLEX_URL") or "").strip()
    if not re.match("https?://", url, re.IGNORECASE):
        raise ValueError(
            "url, or REFLEX_URL, must begin with http:// or https://; see `reflex status`"
        )
    return {
        "base_url": url,
        "headers": {"Authorization": f"Bearer {token}"},
        "verify": ssl.create_default_context(cafile=ca_file),
        "limits": httpx.Limits(max_connections=100, keepalive_expiry=30),
    }


def _pieces(file: IO[bytes]) -> Iterator[bytes]:
    file.seek(0)
    while piece := file.read(_PIECE_BYTES):
        yield piece


async def _async_pieces(file: IO[bytes]) -> AsyncIterator[bytes]:
    for piece in _pieces(file):
        yield piece


def _build(http: httpx.Client | httpx.AsyncClient, request: Request) -> httpx.Request:
    """Makes httpx's request for one try. Files are rewound, since an earlier try may have used
    them.
    """
    body: Any = request.body
    if not isinstance(body, bytes | None):
        body = (_pieces if isinstance(http, httpx.Client) else _async_pieces)(body)
    query, headers = request.query or None, request.headers
    for file in (request.sink, request.form and request.form[1]):
        if file:
            file.seek(0)
    silence_s = request.silence_s or 3 * WAIT_S_MAX + request.takes_s
    return http.build_request(
        request.method,
        request.path,
        params=query,
        headers=headers,
        content=body,
        files=request.form and {"file": request.form},
        timeout=httpx.Timeout(silence_s, connect=5, pool=None),
    )


def _blocking(plan: Callable[Concatenate[Api, P], Plan[T]]) -> Callable[Concatenate[Client, P], T]:
    @functools.wraps(plan)
    def method(self: Client, /, *arguments: P.args, **options: P.kwargs) -> T:
        return self._execute(plan(self, *arguments, **options))

    return method


def _awaitable(
    plan: Callable[Concatenate[Api, P], Plan[T]]
) -> Callable[Concatenate[AsyncClient, P], Coroutine[Any, Any, T]]:
    @functools.wraps(plan)
    async def method(self: AsyncClient, /, *arguments: P.args, **options: P.kwargs) -> T:
        return await self._execute(plan(self, *arguments, **options))

    return method


def _blocking_box(
    plan: Callable[Concatenate[Api, P], Plan[str]]
) -> Callable[Concatenate[Client, P], Box]:
    @functools.wraps(plan)
    def method(self: Client, /, *arguments: P.args, **options: P.kwargs) -> Box:
        return self.box(self._execute(plan(self, *arguments, **options)))

    return method


def _awaitable_box(
    plan: Callable[Concatenate[Api, P], Plan[str]]
) -> Callable[Concatenate[AsyncClient, P], PendingBox]:
    @functools.wraps(plan)
    def method(self: AsyncClient, /, *arguments: P.args, **options: P.kwargs) -> PendingBox:
        async def make() -> AsyncBox:
            return self.box(await self._execute(plan(self, *arguments, **options)))

        return PendingBox(make)

    return method


class Client(Api):
    """A connection to a gateway, which threads may share.

    While the fleet is busy or cannot be reached, each request is tried again for `patience_s`.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        ca_file: str | None = None,
        patience_s: float = 60,
    ) -> None:
        super().__init__(_read_token(token), patience_s)
        self._http = httpx.Client(**_options(url, self._token, ca_file))

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _do(self, action: Request | Pause | Blocking) -> Any:
        if isinstance(action, Pause):
            return time.sleep(action.seconds)
        if isinstance(action, Blocking):
            return action.function()
        try:
            response = self._http.send(_build(self._http, action), stream=True)
            with contextlib.closing(response):
                if action.sink and response.is_success:
                    action.sink.truncate()
                    for data in response.iter_bytes():
                        action.sink.write(data)
                else:
                    response.read()
            return response
        except httpx.TransportError as error:
            return error

    def _execute(self, plan: Plan[T]) -> T:
        with contextlib.closing(plan):
            try:
                action = next(plan)
                while True:
                    action = plan.send(self._do(action))
            except StopIteration as end:
                result: T = end.value
                return result

    def logs(self, id: int, *, wait_s: float | None = None) -> Iterator[Log]:
        """Yields all that a run prints, as it is printed, until the run ends.

        Raises TimeoutError if that takes longer than `wait_s`.
        """
        follower = LogFollower(id, self._patience_s, wait_s)
        while not follower.has_ended:
            try:
                response = self._http.send(_build(self._http, follower.request()), stream=True)
                with contextlib.closing(response):
                    if not response.is_success:
                        response.read()
                    else:
                        for data in response.iter_bytes():
                            yield from follower.feed(data)
                            if follower.must_reconnect():
                                break
                time.sleep(follower.pause_after(response))
            except httpx.TransportError as error:
                time.sleep(follower.pause_after(error))

    run = _blocking(_plans.run)
    call = _blocking(_plans.call)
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
    land = _blocking(_landing_plans.land)
    landing = _blocking(_landing_plans.landing)
    landings = _blocking(_landing_plans.landings)
    cancel_landing = _blocking(_landing_plans.cancel_landing)
    revert = _blocking(_landing_plans.revert)
    queue = _blocking(_landing_plans.queue)
    queues = _blocking(_landing_plans.queues)
    replay = _blocking(_replay_plans.replay)
    build = _blocking(_build_plans.build)
    revise = _blocking(_build_plans.revise)
    build_result = _blocking(_build_plans.build_result)
    ci = _blocking(_ci_plans.ci)
    submit_ci = _blocking(_ci_plans.submit_ci)
    ci_run = _blocking(_ci_plans.ci_run)
    ci_plan = _blocking(_ci_plans.ci_plan)
    ci_artifact = _blocking(_ci_plans.ci_artifact)
    ci_runs = _blocking(_ci_plans.ci_runs)
    cancel_ci = _blocking(_ci_plans.cancel_ci)
    add_project = _blocking(_project_plans.add_project)
    set_project = _blocking(_project_plans.set_project)
    project = _blocking(_project_plans.project)
    projects = _blocking(_project_plans.projects)
    remove_project = _blocking(_project_plans.remove_project)
    set_secret = _blocking(_project_plans.set_secret)
    secrets = _blocking(_project_plans.secrets)
    remove_secret = _blocking(_project_plans.remove_secret)
    add_task = _blocking(_task_plans.add_task)
    import_tasks = _blocking(_task_plans.import_tasks)
    tasks = _blocking(_task_plans.tasks)
    remove_task = _blocking(_task_plans.remove_task)
    task_result = _blocking(_task_plans.task_result)
    request = _blocking(_plans.request)
    boxes = _blocking(_resident.boxes)
    templates = _blocking(_resident.templates)
    start_service = _blocking(_resident.start_service)
    reload_service = _blocking(_resident.reload_service)
    stop_service = _blocking(_resident.stop_service)
    call_service = _blocking(_resident.call_service)
    create_box = _blocking_box(_resident.create)

    def box(self, id: str) -> Box:
        """Returns the box that already has this id. No request is made."""
        return Box(self, id, self._execute)


class AsyncClient(Api):
    """A Client for asyncio. If a call is cancelled, what it submitted goes on running."""

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        ca_file: str | None = None,
        patience_s: float = 60,
    ) -> None:
        super().__init__(_read_token(token), patience_s)
        self._http = httpx.AsyncClient(**_options(url, self._token, ca_file))

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> AsyncClient:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    async def _do(self, action: Request | Pause | Blocking) -> Any:
        if isinstance(action, Pause):
            return await asyncio.sleep(action.seconds)
        if isinstance(action, Blocking):
            return await asyncio.to_thread(action.function)
        try:
            response = await self._http.send(_build(self._http, action), stream=True)
            async with contextlib.aclosing(response):
                if action.sink and response.is_success:
                    action.sink.truncate()
                    async for data in response.aiter_bytes():
                        action.sink.write(data)
                else:
                    await response.aread()
            return response
        except httpx.TransportError as error:
            return error

    async def _execute(self, plan: Plan[T]) -> T:
        with contextlib.closing(plan):
            try:
                action = next(plan)
                while True:
                    action = plan.send(await self._do(action))
            except StopIteration as end:
                result: T = end.value
                return result

    async def logs(self, id: int, *, wait_s: float | None = None) -> AsyncIterator[Log]:
        """Yields all that a run prints, as it is printed, until the run ends.

        Raises TimeoutError if that takes longer than `wait_s`.
        """
        follower = LogFollower(id, self._patience_s, wait_s)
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
                            if follower.must_reconnect():
                                break
                await asyncio.sleep(follower.pause_after(response))
            except httpx.TransportError as error:
                await asyncio.sleep(follower.pause_after(error))

    run = _awaitable(_plans.run)
    call = _awaitable(_plans.call)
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
    land = _awaitable(_landing_plans.land)
    landing = _awaitable(_landing_plans.landing)
    landings = _awaitable(_landing_plans.landings)
    cancel_landing = _awaitable(_landing_plans.cancel_landing)
    revert = _awaitable(_landing_plans.revert)
    queue = _awaitable(_landing_plans.queue)
    queues = _awaitable(_landing_plans.queues)
    replay = _awaitable(_replay_plans.replay)
    build = _awaitable(_build_plans.build)
    revise = _awaitable(_build_plans.revise)
    build_result = _awaitable(_build_plans.build_result)
    ci = _awaitable(_ci_plans.ci)
    submit_ci = _awaitable(_ci_plans.submit_ci)
    ci_run = _awaitable(_ci_plans.ci_run)
    ci_plan = _awaitable(_ci_plans.ci_plan)
    ci_artifact = _awaitable(_ci_plans.ci_artifact)
    ci_runs = _awaitable(_ci_plans.ci_runs)
    cancel_ci = _awaitable(_ci_plans.cancel_ci)
    add_project = _awaitable(_project_plans.add_project)
    set_project = _awaitable(_project_plans.set_project)
    project = _awaitable(_project_plans.project)
    projects = _awaitable(_project_plans.projects)
    remove_project = _awaitable(_project_plans.remove_project)
    set_secret = _awaitable(_project_plans.set_secret)
    secrets = _awaitable(_project_plans.secrets)
    remove_secret = _awaitable(_project_plans.remove_secret)
    add_task = _awaitable(_task_plans.add_task)
    import_tasks = _awaitable(_task_plans.import_tasks)
    tasks = _awaitable(_task_plans.tasks)
    remove_task = _awaitable(_task_plans.remove_task)
    task_result = _awaitable(_task_plans.task_result)
    request = _awaitable(_plans.request)
    boxes = _awaitable(_resident.boxes)
    templates = _awaitable(_resident.templates)
    start_service = _awaitable(_resident.start_service)
    reload_service = _awaitable(_resident.reload_service)
    stop_service = _awaitable(_resident.stop_service)
    call_service = _awaitable(_resident.call_service)
    create_box = _awaitable_box(_resident.create)

    def box(self, id: str) -> AsyncBox:
        """Returns the box that already has this id. No request is made."""
        return AsyncBox(self, id, self._execute)
