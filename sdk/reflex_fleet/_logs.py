"""Reads a run's logs from server-sent events, for the logs() method of both clients.

The clients do the I/O. This module parses what they receive, and remembers where to resume if the
connection is lost.
"""

from __future__ import annotations

import json
from collections.abc import Iterator

import httpx

from ._http import WAIT_S_MAX, Backoff, Deadline, Request
from ._results import Log

# A connection may always be silent for this long, so a wait can last that much longer than asked.
_SILENCE_S_MIN = 0.5


class LogFollower:
    def __init__(self, run_id: int, patience_s: float, wait_s: float | None) -> None:
        self.has_ended = False
        self._run_id, self._deadline = run_id, Deadline(wait_s)
        self._request = Request("GET", f"v1/runs/{run_id}/events")
        self._patience_s = patience_s
        self._backoff = Backoff(patience_s)
        self._rest = b""

    def request(self) -> Request:
        """Returns the request for a new connection, which resumes after the last whole event."""
        self._rest = b""
        half_s = max(self._deadline.left_s() / 2, _SILENCE_S_MIN)
        self._request.silence_s = half_s if half_s < 3 * WAIT_S_MAX else None
        return self._request

    def must_reconnect(self) -> bool:
        """Whether the next read could outlast the wait. A connection's timeout cannot be changed,
        so a shorter one takes a new connection."""
        left_s = self._deadline.left_s()
        silence_s = self._request.silence_s or 3 * WAIT_S_MAX
        return not self.has_ended and (left_s == 0 or silence_s > max(left_s, _SILENCE_S_MIN))

    def feed(self, data: bytes) -> Iterator[Log]:
        self._backoff = Backoff(self._patience_s)
        *blocks, self._rest = (self._rest + data).split(b"\n\n")
        for block in blocks:
            event = dict(line.partition(": ")[::2] for line in block.decode().split("\n"))
            if "id" in event:
                self._request.headers["Last-Event-ID"] = event["id"]
            name = event.get("event")
            self.has_ended |= name == "end"
            if name in ("stdout", "stderr", "restart"):
                yield Log(name, json.loads(event["data"]).get("text", ""))  # type: ignore[arg-type]

    def pause_after(self, failure: httpx.Response | httpx.TransportError) -> float:
        """Returns the seconds to pause before reconnecting, or raises a lasting error.

        If a stream ends early it is simply requested again, and any lasting error comes then.
        """
        if self.has_ended:
            return 0
        if isinstance(failure, httpx.Response):
            is_fault = not failure.is_success
        else:
            is_fault = not (isinstance(failure, httpx.ReadTimeout) and self._request.silence_s)
        pause_s = self._backoff.pause_after(failure) if is_fault else 0.1
        if self._deadline.left_s() == 0:
            raise TimeoutError(f"the logs of run {self._run_id} have not ended; the run goes on")
        return min(pause_s, self._deadline.left_s())
