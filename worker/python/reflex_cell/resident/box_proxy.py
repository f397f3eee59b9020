"""The box's end of the box proxy, which passes an HTTP request for a host URL to a server in it.

The gateway sends each request in one or more box.visit calls, which the box's agent hands to
forward(). A request is HTTP/1.0, so its response is never chunked, and ends at its length or with
the connection.
"""

import contextlib
import io
import re
import socket
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from reflex_cell.resident import loop
from reflex_cell.resident.agent import PIECE_BYTES, Call, Json, Refusal

if TYPE_CHECKING:
    from http.client import HTTPResponse

_FOLD = re.compile(r"[\r\n]+[ \t]*")
# This matches a line that is not a header, such as "A b: c", with any lines folded onto it.
_NOT_A_HEADER = re.compile(rb"\n(?![!-9;-~]+:|[ \t\r\n]|\Z).*(?:\n[ \t].*)*")
_NO_RESPONSE = "what listens on that port gave no HTTP response"
_HEAD_BYTES_MAX = 32 << 10
_IDLE_S = 120
# After this long with nothing to read, the gateway is told so, and asks again.
_QUIET_S = 20

moved = {"network_rx": 0, "network_tx": 0}


def _parse_head(head: bytes) -> "HTTPResponse":
    """Parses a status line and its headers. It has all their bytes, so it cannot block."""
    import http.client  # It brings ssl and email with it, which most boxes never need.

    # http.client would stop at such a line, and silently drop all the headers after it.
    head = _NOT_A_HEADER.sub(b"", head)
    received: Any = SimpleNamespace(makefile=lambda mode: io.BytesIO(head))
    response = http.client.HTTPResponse(received)
    try:
        response.begin()
    except http.client.HTTPException as error:
        raise Refusal("lost", f"{_NO_RESPONSE}: {str(error).strip()[:100]!r}") from None
    return response


class _HttpRequest:
    """One request to the server, which lasts over several calls if either body is large."""

    def __init__(self, number: int, connection: socket.socket, is_head: bool) -> None:
        self.number, self.connection, self.used_at = number, connection, loop.now()
        self._is_head = is_head
        self._has_head = False
        self._left: int | None = None
        _requests[number] = self
        loop.spawn(self._expire())

    async def _expire(self) -> None:
        while self.number in _requests and loop.now() < self.used_at + _IDLE_S:
            await loop.until(lambda: self.number not in _requests, self.used_at + _IDLE_S)
        _requests.pop(self.number, None)
        self.connection.close()

    async def send(self, data: bytes, deadline: float) -> None:
        """A server may answer, and hang up, before it has read it all."""
        moved["network_rx"] += len(data)
        with contextlib.suppress(ConnectionError):
            while data:
                if not await loop.writable(self.connection.fileno(), deadline):
                    raise Refusal("timeout", "the server in the sandbox does not read the request")
                data = data[self.connection.send(data) :]

    async def _receive(self, deadline: float) -> bytes | None:
        if not await loop.readable(self.connection.fileno(), deadline):
            return None
        with contextlib.suppress(ConnectionError):
            data = self.connection.recv(PIECE_BYTES - _HEAD_BYTES_MAX)
            moved["network_tx"] += len(data)
            return data
        return b""

    async def _read_head(self, deadline: float) -> tuple[Json, bytes, bytes]:
        """Returns the status and the length, the headers, and what has come of the body."""
        data = b""
        while not (end := re.search(rb"\r?\n\r?\n", data[:_HEAD_BYTES_MAX])):
            more = await self._receive(deadline)
            if more is None:
                raise Refusal("timeout", "the server in the sandbox does not answer")
            if not more or len(data) >= _HEAD_BYTES_MAX:
                raise Refusal("lost", _NO_RESPONSE)
            data += more
        response = _parse_head(data[: end.end()])
        self._has_head, self._left = True, 0 if self._is_head else response.length
        # The gateway takes each header as one line, so a folded value is joined.
        lines = [_FOLD.sub(" ", ":".join(header)).rstrip(" \t") for header in response.getheaders()]
        headers = "".join(f"{line}\n" for line in [*lines, ""]).encode("latin-1")
        head = {"status": response.status, "length": response.length}
        return head, headers, data[end.end() :]

    async def read(self, call: Call) -> Json:
        """Reads a piece of the response. The first has a line for each header, then an empty
        line."""
        result: Json = {}
        if self._has_head:
            data = await self._receive(min(call.deadline, loop.now() + _QUIET_S))
            body_size, has_ended = len(data or b""), data == b""
        else:
            result, headers, body = await self._read_head(call.deadline)
            data, body_size, has_ended = headers + body, len(body), False
        if self._left is not None:
            self._left -= body_size
            has_ended |= self._left <= 0
        if has_ended:
            del _requests[self.number]
        call.reply_data = data or b""
        return {**result, "is_last": has_ended}


_requests: dict[int, _HttpRequest] = {}


async def _connect(port: int, deadline: float) -> socket.socket:
    for family, host in ((socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")):
        with contextlib.suppress(OSError), contextlib.ExitStack() as cleanup:
            connection = cleanup.enter_context(socket.socket(family))
            connection.setblocking(False)
            connection.connect_ex((host, port))
            await loop.writable(connection.fileno(), deadline)
            connection.getpeername()  # This fails unless the socket is connected.
            cleanup.pop_all()
            return connection
    raise Refusal("lost", f"nothing in the sandbox listens on port {port}")


async def forward(call: Call) -> Json:
    number, head = call.given["visit"], call.given.get("head", "")
    if head:
        connection = await _connect(call.extra["port"], call.deadline)
        _HttpRequest(number, connection, head.startswith("HEAD "))
    own = _requests.get(number)
    if not own:
        raise Refusal("lost", "this request has been given up")
    own.used_at = loop.now()
    try:
        await own.send(head.encode() + call.data, call.deadline)
        return await own.read(call) if call.given.get("reads") else {}
    except Refusal:
        _requests.pop(number, None)
        raise
