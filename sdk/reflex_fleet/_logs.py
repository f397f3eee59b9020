"""Reads a run's logs from server-sent events, for the logs() method of both clients.

The clients do the I/O. This module parses what they receive, and remembers where to resume if the
connection is lost.
"""

from __future__ import annotations

import json
from collections.abc import Iterator

import httpx

from ._http import Backoff, Request
from ._results import Log


class LogFollower:
    def __init__(self, run_id: int, patience_s: float) -> None:
        self.has_ended = False
        self._request = Request("GET", f"v1/runs/{run_id}/events")
        self._patience_s = patience_s
        self._backoff = Backoff(patience_s)
        self._rest = b""

    def request(self) -> Request:
        """Returns the request for a new connection, which resumes after the last whole event."""
        self._rest = b""
        return self._request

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
        if isinstance(failure, httpx.Response) and failure.is_success:
            return 0 if self.has_ended else 0.1
        return self._backoff.pause_after(failure)
