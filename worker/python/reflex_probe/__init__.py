"""The fleet's code that runs inside the process of the code which the evidence job judges.

This package runs under any Python from 3.8 on, so it imports nothing of reflex_cell. A process
talks with the job over a socket. Each message is JSON, after its size in four bytes.
"""

from __future__ import annotations

import importlib
import json
import socket
from typing import Any, Callable, Protocol, TypeVar

MESSAGE_BYTES_MAX = 16 << 20
_SIZE_BYTES = 4
# The judged code may replace the json module's functions, as a test's mock does.
_encode, _decode = json.JSONEncoder(separators=(",", ":")).encode, json.JSONDecoder().decode
_Result = TypeVar("_Result")


class Limit(Protocol):
    """The job passes a Budget."""

    @property
    def left(self) -> float:
        """The seconds for which a wait may still go on."""


def wait_s(left_s: float) -> float:
    """Returns how long to wait before the time is looked at again. The job's clock stands still
    while it waits for a core, and has to be read now and then."""
    return min(max(left_s, 0.005), 0.5) if left_s > 0 else 0.0


def _patiently(channel: socket.socket, call: Callable[[], _Result], limit: Limit | None) -> _Result:
    while True:
        left_s = limit.left if limit else None
        channel.settimeout(None if left_s is None else wait_s(left_s))
        try:
            return call()
        except (socket.timeout, BlockingIOError):
            if not left_s:
                raise TimeoutError from None


def write(channel: socket.socket, data: bytes, limit: Limit | None = None) -> None:
    """Raises OSError if the other end has gone, or has not taken it all in time."""
    rest = memoryview(data)
    while rest:
        rest = rest[_patiently(channel, lambda: channel.send(rest, socket.MSG_NOSIGNAL), limit) :]


def read_some(channel: socket.socket, size: int, limit: Limit | None) -> bytes:
    """Returns at least one byte, or raises EOFError or TimeoutError."""
    try:
        data = _patiently(channel, lambda: channel.recv(min(size, 1 << 20)), limit)
    except ConnectionError:
        data = b""
    if not data:
        raise EOFError
    return data


def send(channel: socket.socket, message: Any, limit: Limit | None = None) -> None:
    body = _encode(message).encode()
    write(channel, len(body).to_bytes(_SIZE_BYTES, "big") + body, limit)


def _read(channel: socket.socket, size: int, limit: Limit | None) -> bytes:
    data = bytearray()
    while len(data) < size:
        data += read_some(channel, size - len(data), limit)
    return bytes(data)


def receive(channel: socket.socket, limit: Limit | None = None) -> Any:
    """Returns the next message, which may be any JSON.

    It raises EOFError if the other end has gone or sends what is no message, and TimeoutError if
    the time runs out. After either, the channel is of no more use.
    """
    size = int.from_bytes(_read(channel, _SIZE_BYTES, limit), "big")
    if size > MESSAGE_BYTES_MAX:
        raise EOFError("the message is too long")
    try:
        return _decode(_read(channel, size, limit).decode())
    except (ValueError, RecursionError):
        raise EOFError("the message is not JSON") from None


def find(entry: str) -> Any:
    """Returns the function that "MODULE:FUNCTION" names. The module is one of this package."""
    module, _, function = entry.partition(":")
    name = module if module.startswith(f"{__name__}.") else f"{__name__}.{module}"
    return getattr(importlib.import_module(name), function)
