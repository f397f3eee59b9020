"""Carries the state of a service's children from one worker to the next, in the supervisor.

The saved state has a record for each child: a line of JSON, {name, size}, and then a pickle of that
size, which only that child decodes. If a child's state could not be saved, its line is
{name, size: 0, lost}, which says why.
"""

import binascii
import json
import sys

from reflex_cell import clip
from reflex_cell.failure import summary
from reflex_cell.resident import agent, loop, processes
from reflex_cell.resident.agent import PIECE_BYTES, Call, Json

_STEP_S = 10


class _Failed(Exception):
    """A child has not done what it was asked to. The text says why."""


async def _ask(process: processes.Child, step: str, given: Json, deadline: float) -> Json:
    line = await process.ask([step, given], min(deadline, loop.now() + _STEP_S))
    if line is None:
        raise _Failed("it took too long" if process.status is None else f"it {process.fate}")
    said: Json = json.loads(line.partition(b" ")[2])
    if error := said.get("error"):
        raise _Failed(clip(summary(error["type"], error["message"]), 300).decode())
    return said


class Departure:
    """Sends the state to the worker, as the answer to a call."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._bytes_left: int = call.extra["bytes_max"]
        self._unsent = bytearray()

    def _write(self, data: bytes) -> None:
        self._unsent += data
        while len(self._unsent) >= PIECE_BYTES:
            agent.tell_state(self._call, bytes(self._unsent[:PIECE_BYTES]))
            del self._unsent[:PIECE_BYTES]

    async def _fetch(self, process: processes.Child) -> list[bytes]:
        saved = await _ask(process, "save", {"bytes_max": self._bytes_left}, loop.NEVER)
        pieces = []
        for offset in range(0, saved["size"], PIECE_BYTES):
            piece = await _ask(process, "piece", {"offset": offset}, loop.NEVER)
            pieces.append(binascii.a2b_base64(piece["data"]))
        return pieces

    async def add(self, name: str, process: processes.Child, is_idle: bool) -> None:
        """Saves one child's state, and ends the child so that the next has its memory."""
        pieces, lost = [], None
        try:
            if not is_idle:
                raise _Failed("it was in a call that would not stop")
            pieces = await self._fetch(process)
        except _Failed as failure:
            lost = f"it could not be saved: {failure}"
        await process.end()
        size = sum(map(len, pieces))
        self._bytes_left -= size
        for data in (agent.encode({"name": name, "size": size, "lost": lost}), b"\n", *pieces):
            self._write(data)

    def finish(self) -> None:
        if self._unsent:
            agent.tell_state(self._call, bytes(self._unsent))


class Arrival:
    """The state that a service starts with, and what has become of it."""

    def __init__(self, data: bytes) -> None:
        """`data` is that of the call which starts the service. The state follows its first line."""
        self.saved: dict[str, memoryview] = {}
        self._carried = 0
        self._losses: list[str] = []
        start = data.find(b"\n") + 1
        while 0 < start < len(data):
            body = data.index(b"\n", start) + 1
            record = json.loads(data[start:body])
            start = body + record["size"]
            if record["lost"]:
                self._lose(f"all the state of {record['name']}: {record['lost']}")
            else:
                self.saved[record["name"]] = memoryview(data)[body:start]

    def _lose(self, what: str) -> None:
        print(f"supervisor: the service has lost {what}", file=sys.stderr)
        self._losses.append(what)

    async def restore(self, name: str, process: processes.Child, deadline: float) -> bool:
        """Has a child that was forked with its saved state take it up. Returns whether it has."""
        del self.saved[name]
        try:
            left_out = (await _ask(process, "restore", {}, deadline))["left_out"]
        except _Failed as failure:
            self._lose(f"all the state of {name}: it could not be restored: {failure}")
            return False
        self._carried += 1
        if left_out:
            self._lose(f"{', '.join(left_out)} of {name}: that cannot be saved")
        return True

    def describe(self) -> Json:
        lost = clip("; ".join(self._losses).replace("\0", ""), 2000).decode()
        return {"carried": self._carried, "lost": lost or None}
