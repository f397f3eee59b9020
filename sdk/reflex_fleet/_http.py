"""Describes HTTP requests and decides on their retries, without doing any I/O.

A plan is a generator that yields the actions that it needs (a Request, a Pause or a Blocking call),
and is sent the result of each. Every operation is written once, as a plan, and the two clients in
_clients.py differ only in how they execute plans.
"""

from __future__ import annotations

import json
import random
import ssl
import time
import uuid
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import IO, Any, TypeVar
from urllib.parse import quote

import httpx

from ._errors import FleetError, Unreachable
from ._results import Json

#: One request waits for a result no longer than this, so that a dead connection is noticed.
WAIT_S_MAX = 30
_PAUSE_S_MAX = 2.0
_PAGE_ROWS_MAX = 500
# A call to a box or a service is tried again for at most this long. Its worker remembers a call for
# longer, and so never runs one twice.
_RESIDENT_PATIENCE_S = 60
_CODES = {
    400: "invalid",
    401: "unauthenticated",
    403: "forbidden",
    404: "not_found",
    408: "timeout",
    409: "conflict",
    413: "too_large",
    429: "busy",
}


@dataclass
class Request:
    """Asks the client to send a request. The plan gets the response, or the TransportError."""

    method: str
    path: str
    query: dict[str, Any] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes | IO[bytes] | None = None
    # A file's name and content, to send as a multipart form in place of `body`.
    form: tuple[str, IO[bytes]] | None = None
    # The body of a successful response is written to this file.
    sink: IO[bytes] | None = None
    # The answer may take this much longer than usual to come.
    takes_s: float = 0
    # If this is set, the request fails once nothing has come for this long.
    silence_s: float | None = None


@dataclass
class Pause:
    """Asks the client to sleep."""

    seconds: float


@dataclass
class Blocking:
    """Asks the client to call a slow function, off any event loop. The plan gets its result."""

    function: Callable[[], Any]


T = TypeVar("T")
Plan = Generator[Request | Pause | Blocking, Any, T]


def error_of(response: httpx.Response) -> FleetError:
    try:
        body = response.json()
        error = body["error"]
        # The routes of boxes give an error as a plain string, with no code.
        if isinstance(error, str):
            made = FleetError(error, _CODES.get(response.status_code, "lost"), response.status_code)
            made.stdout, made.stderr = body.get("stdout", ""), body.get("stderr", "")
            return made
        return FleetError(error["message"], error["code"], response.status_code)
    except (ValueError, KeyError, TypeError):
        message = f"{response.url} answered {response.status_code}, and not as a gateway does"
        return FleetError(message, status=response.status_code)


def _is_bad_certificate(error: BaseException | None) -> bool:
    return error is not None and (
        isinstance(error, ssl.SSLCertVerificationError)
        or _is_bad_certificate(error.__cause__ or error.__context__)
    )


class Backoff:
    """Decides, after each failure of one request, whether to try again and when."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._give_up_at: float | None = None
        self._pause_s = 0.05

    def pause_after(self, failure: httpx.Response | httpx.TransportError) -> float:
        """Returns the seconds to pause. Raises if another try cannot help, or time is up."""
        self._give_up_at = self._give_up_at or time.monotonic() + self._seconds
        self._pause_s = min(2 * self._pause_s, _PAUSE_S_MAX)
        pause_s = self._pause_s * random.uniform(0.5, 1)
        if isinstance(failure, httpx.Response):
            error = error_of(failure)
            if failure.status_code not in (429, 502, 503, 504):
                raise error
            if error.code in ("unavailable", "internal"):
                error = Unreachable(str(error), "unavailable", error.status)
            asked = failure.headers.get("Retry-After", "")
            pause_s += int(asked) if asked.isdigit() else 0
        else:
            gateway = failure.request.url.netloc.decode()
            why = str(failure) or type(failure).__name__
            if _is_bad_certificate(failure):
                raise FleetError(f"{gateway}: {why}; give its issuer as ca_file", "invalid")
            error = Unreachable(f"no answer from {gateway}: {why}", "unavailable")
        if time.monotonic() + pause_s > self._give_up_at:
            raise error
        return pause_s


class Deadline:
    """Shares one `wait_s` among several waits. With None, there is no limit."""

    def __init__(self, wait_s: float | None) -> None:
        self._until = time.monotonic() + (float("inf") if wait_s is None else wait_s)

    def left_s(self) -> float:
        return max(self._until - time.monotonic(), 0)

    def next_wait_s(self) -> float:
        """Returns the `wait` of the next request, which is 0 once the time is up."""
        return round(min(self.left_s(), WAIT_S_MAX), 3)


class Api:
    """The base of both clients. Plans make their requests through its methods."""

    def __init__(self, token: str, patience_s: float) -> None:
        self._token = token
        self._patience_s = patience_s

    def _send(self, request: Request) -> Plan[httpx.Response]:
        is_for_resident = request.path.lstrip("/").startswith(("v1/agents/", "v1/services"))
        backoff = Backoff(
            min(self._patience_s, _RESIDENT_PATIENCE_S) if is_for_resident else self._patience_s
        )
        while True:
            result = yield request
            if isinstance(result, httpx.Response) and result.is_success:
                return result
            yield Pause(backoff.pause_after(result))

    def _call(
        self, method: str, path: str, given: Json, key: str | None = None, takes_s: float = 0
    ) -> Plan[Json]:
        """Calls a JSON route. All tries have one idempotency key, so they take effect once."""
        given = {name: value for name, value in given.items() if value is not None}
        if method == "GET":
            request = Request(method, path, {name: _word(value) for name, value in given.items()})
        else:
            headers = {"Idempotency-Key": quote(key) if key else uuid.uuid4().hex}
            headers["Content-Type"] = "application/json"
            request = Request(method, path, {}, headers, encode(given), takes_s=takes_s)
        response = yield from self._send(request)
        reply: Json = response.json()
        return reply

    def _await(self, path: str, wait_s: float | None, **query: Any) -> Plan[Json]:
        """Gets `path` until its status is not 202, which means unfinished, or for `wait_s`."""
        deadline = Deadline(wait_s)
        while True:
            asked = {**query, "wait": deadline.next_wait_s()}
            response = yield from self._send(Request("GET", path, asked))
            if response.status_code != 202 or asked["wait"] < WAIT_S_MAX:
                reply: Json = response.json()
                return reply

    def _list(self, path: str, key: str, limit: int, **query: Any) -> Plan[list[Json]]:
        """Gets the first `limit` rows of a list, whose pages have them under `key`."""
        rows: list[Json] = []
        while len(rows) < limit:
            query["limit"] = min(limit - len(rows), _PAGE_ROWS_MAX)
            page = yield from self._call("GET", path, query)
            rows += page[key]
            if page["next"] is None:
                break
            query["after"] = page["next"]
        return rows


def encode(value: Any) -> bytes:
    text = json.dumps(value, allow_nan=False, ensure_ascii=False, separators=(",", ":"))
    # A lone surrogate has no UTF-8, so it becomes the escape that JSON has for it.
    return text.encode(errors="backslashreplace")


def _word(value: Any) -> Any:
    return ",".join(map(str, value)) if isinstance(value, (list, tuple)) else value
