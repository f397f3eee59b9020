"""What every agent shares: it reads calls from the worker, runs their handlers and replies.

worker/resident/agent.h is the other end of the channel. Each frame's body is:

    call      a line of JSON (see Call), and then any data
    reply     "NUMBER ok", a line of JSON, and any data; or "NUMBER CODE", a line that is empty or
              has what the call printed as JSON, and why
    standing  JSON: calls, errors, restarts, version, children, carried and lost

A reply to number 0 says why the agent is ending. A reply with the code "stdout" or "stderr" does
not end its call: it has what the call has just printed, in case the agent never answers. Nor does
one with the code "state", which has the next piece of the state that a service is saving.
"""

import json
import os
import struct
import sys
import time
import traceback
from collections.abc import Awaitable, Callable
from typing import Any, NoReturn

import _reflex

from reflex_cell import clip
from reflex_cell.resident import loop

Json = dict[str, Any]

PIECE_BYTES = 512 << 10
_HEADER = struct.Struct("=II")
_encoder = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


class Refusal(Exception):
    """A handler raises this to fail its call. `code` is one of the protocol's error codes."""

    def __init__(self, code: str, message: str, printed: Json | None = None) -> None:
        super().__init__(message)
        self.code, self.printed = code, printed


class Call:
    """One call from the worker. `given` has the client's arguments, and `extra` the broker's."""

    def __init__(self, body: bytes) -> None:
        line, _, self.data = body.partition(b"\n")
        self.header: Json = json.loads(line)
        self.given: Json = self.header["given"]
        self.extra: Json = self.header["extra"]
        self.timeout_s: float = self.header["timeout_ms"] / 1000
        self.deadline = loop.now() + self.timeout_s
        self.reply_data = b""


# A handler returns its call's result, as bytes if that is JSON already.
Handler = Callable[[Call], Awaitable[Json | bytes]]


def encode(value: object) -> bytes:
    """A lone surrogate becomes its escape, which means the same in JSON."""
    return _encoder.encode(value).encode(errors="backslashreplace")


def timestamp(seconds: float | None = None) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def write_all(fd: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(fd, rest) :]


def _send(kind: int, body: bytes) -> None:
    write_all(_reflex.CHANNEL_FD, _HEADER.pack(kind, len(body)) + body)


def tell_standing(standing: Json) -> None:
    _send(_reflex.FRAME_STANDING, encode(standing))


def tell_printed(call: Call, stream: str, data: bytes) -> None:
    _send(_reflex.FRAME_REPLY, b"%d %s\n\n%s" % (call.header["number"], stream.encode(), data))


def tell_state(call: Call, piece: bytes) -> None:
    _send(_reflex.FRAME_REPLY, b"%d state\n\n%s" % (call.header["number"], piece))


def _refuse(number: int, code: str, why: str, printed: Json | None = None) -> None:
    line = encode(printed) if printed else b""
    _send(_reflex.FRAME_REPLY, b"%d %s\n%s\n%s" % (number, code.encode(), line, clip(why, 1000)))


def end(why: str) -> NoReturn:
    _refuse(0, "lost", why)
    os._exit(1)


async def _answer(handlers: dict[str, Handler], call: Call) -> None:
    number = call.header["number"]
    try:
        result = await handlers[call.header["op"]](call)
        line = result if isinstance(result, bytes) else encode(result)
        _send(_reflex.FRAME_REPLY, b"%d ok\n%s\n%s" % (number, line, call.reply_data))
    except Refusal as refusal:
        _refuse(number, refusal.code, str(refusal), refusal.printed)
    # Memory or processes may have run out, and other calls may still work.
    except Exception as error:
        traceback.print_exc()
        _refuse(number, "lost", f"the call could not be carried out: {error!r}")


async def _listen(handlers: dict[str, Handler]) -> None:
    unread = bytearray()
    while await loop.readable(_reflex.CHANNEL_FD):
        data = os.read(_reflex.CHANNEL_FD, 64 << 10)
        if not data:
            os._exit(0)
        unread += data
        while len(unread) >= _HEADER.size:
            stop = _HEADER.size + _HEADER.unpack_from(unread)[1]
            if len(unread) < stop:
                break
            loop.spawn(_answer(handlers, Call(bytes(unread[_HEADER.size : stop]))))
            del unread[:stop]


def serve(handlers: dict[str, Handler]) -> NoReturn:
    sys.set_int_max_str_digits(0)
    sys.setrecursionlimit(4000)  # This allows JSON as deep as the fleet takes.
    sys.path.remove("/sandbox")
    loop.spawn(_listen(handlers))
    loop.run()
