"""The replay of findings, as a plan (see _http.py)."""

from __future__ import annotations

from dataclasses import dataclass

from ._http import Api, Deadline, Plan
from ._results import _Result


@dataclass(frozen=True)
class Replay(_Result):
    """What the witness of one finding did when it was run again."""

    #: This is the id of the replay's own job.
    id: int
    number: int
    check: str
    path: str
    line: int
    message: str
    #: This is the witness as Python source, if it is a call.
    call: str | None
    #: These three are None if the witness could not be run, and `error` then says why.
    reproduces: bool | None
    before: str | None
    after: str | None
    error: str | None


def replay(
    api: Api, id: int, finding: int | None = None, *, wait_s: float | None = None
) -> Plan[list[Replay]]:
    """Runs the witness of a patch's or a promotion's finding again, on both versions.

    `finding` is the finding's number. Without it, each finding is replayed. A replay that is
    unfinished after `wait_s` has neither `reproduces` nor `error`.
    """
    deadline = Deadline(wait_s)
    reply = yield from api._call("POST", "v1/replays", {"subject_id": id, "finding": finding})
    replays = []
    for job in reply["ids"]:
        replayed = yield from api._await(f"v1/replays/{job}", deadline.left_s())
        replays.append(Replay._make(replayed))
    return replays
