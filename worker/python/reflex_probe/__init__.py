"""The fleet's code that runs inside the process of the code which the evidence job judges.

This package runs under any Python from 3.8 on, so it imports nothing of reflex_cell. A process
talks with the job over a socket. Each message is JSON, after its size in four bytes.
"""

from __future__ import annotations

import importlib
import json
import socket
from time import monotonic
from typing import Any

MESSAGE_BYTES_MAX = 16 << 20
_SIZE_BYTES = 4
# The judged code may replace the json module's functions, as a test's mock does.
_encode, _decode = json.JSONEncoder(separators=(",", ":")).encode, json.JSONDecoder().decode


def send(channel: socket.socket, message: Any, timeout_s: float | None = None) -> None:
    """Raises OSError if the other end has gone, or has not taken the message in time."""
    body = _encode(message).encode()
    channel.settimeout(timeout_s)
    channel.sendall(len(body).to_bytes(_SIZE_BYTES, "big") + body, socket.MSG_NOSIGNAL)


def _read(channel: socket.socket, size: int, deadline: float | None) -> bytes:
    data = bytearray()
    while len(data) < size:
        channel.settimeout(None if deadline is None else max(deadline - monotonic(), 0))
        try:
            part = channel.recv(min(size - len(data), 1 << 20))
        except (socket.timeout, BlockingIOError):
            raise TimeoutError from None
        except ConnectionError:
            part = b""
        if not part:
            raise EOFError
        data += part
    return bytes(data)


def receive(channel: socket.socket, timeout_s: float | None = None) -> Any:
    """Returns the next message, which may be any JSON.

    It raises EOFError if the other end has gone or sends what is no message, and TimeoutError if
    the time runs out. After either, the channel is of no more use.
    """
    deadline = None if timeout_s is None else monotonic() + timeout_s
    size = int.from_bytes(_read(channel, _SIZE_BYTES, deadline), "big")
    if size > MESSAGE_BYTES_MAX:
        raise EOFError("the message is too long")
    try:
        return _decode(_read(channel, size, deadline).decode())
    except (ValueError, RecursionError):
        raise EOFError("the message is not JSON") from None


def find(entry: str) -> Any:
    """Returns the function that "MODULE:FUNCTION" names. The module is one of this package."""
    module, _, function = entry.partition(":")
    name = module if module.startswith(f"{__name__}.") else f"{__name__}.{module}"
    return getattr(importlib.import_module(name), function)
