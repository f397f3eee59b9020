"""Writes a session's journal. A session is one run of one test runner.

A journal is written as the tests go, so that it tells what has finished and what is running even if
the runner never ends. node/journal.js writes the same. Each line is one of these JSON objects:

    runner, started, resumes    The session begins. One that `resumes` can be started again, and
                                then leaves out the units that its journal has.
    lane, running               This test is under way in that lane, or none if it is null. With
                                `pid`, the watchdog can end the test: see hangs.py. With `child`
                                too, it does so by ending that process's oldest child that has this
                                text in its command line, at first with `signal` if that is given.
    unit, tests                 These results are added to those of a unit, such as a test or a
                                file. With `replaces` they take the place of its earlier ones.
    junit                       This file of CTest's takes the place of all the results so far.
    collection                  A digest of all the tests, of which this shard runs its share.
    unreadable                  The runner's output made no sense, for this reason.
    ended, why_unfinished       The session is over.
"""

from __future__ import annotations

import contextlib
import io
import itertools
import json
import os
import time
import zlib
from typing import Any, Dict

from reflex_runners import FOLDER, ORDERS

Test = Dict[str, Any]

SUFFIX = ".journal"
# A file PID.running exists while that process is in a session. It holds the path of the journal.
MARK_SUFFIX = ".running"
CLAIM_SUFFIX = ".claim"
BAD = ("failed", "error")


def result(name: str, outcome: str, detail: str | None = None, **more: Any) -> Test:
    return {"name": name, "outcome": outcome, "detail": detail, **more}


def read_orders() -> dict[str, Any] | None:
    """Returns None outside the tests of a command job."""
    try:
        with open(ORDERS, encoding="utf-8") as file:
            return dict(json.load(file))
    except OSError:
        return None


def _mark_of(pid: int) -> str:
    return f"{FOLDER}/{pid}{MARK_SUFFIX}"


def session_around() -> str | None:
    """Returns the journal of the session that this process or an ancestor is in, or None.

    A runner that a test starts is part of that test, so its results are not reported.
    """
    pid = os.getpid()
    with contextlib.suppress(OSError):  # The job's own process is closed to the command.
        while pid:
            if os.path.exists(_mark_of(pid)):
                with open(_mark_of(pid), encoding="utf-8") as mark:
                    return mark.read()
            with open(f"/proc/{pid}/stat", "rb") as stat:
                pid = int(stat.read().rpartition(b")")[2].split()[1])
    return None


def _claim(identity: str) -> str:
    """Returns the path of a journal, which is the same when the whole command is run again."""
    for number in itertools.count():
        stem = f"{FOLDER}/{zlib.crc32(os.fsencode(identity)):08x}.{number}"
        with contextlib.suppress(FileExistsError), open(stem + CLAIM_SUFFIX, "x"):
            break
    return stem + SUFFIX


class Journal:
    """Several processes may append to one journal."""

    def __init__(self, path: str) -> None:
        self.path = path
        # A test may replace the functions of `os`, `json` and `time`, so these are taken now.
        self._file = io.FileIO(path, "a")
        self._encode = json.JSONEncoder().encode
        self._now = time.time
        self.started = self._now()
        self._mark = _mark_of(os.getpid())

    @classmethod
    def begin(cls, runner: str, resumes_as: str | None = None) -> Journal:
        """`resumes_as` tells this session from the command's others, if it can be resumed."""
        self = cls(_claim(resumes_as or runner))
        with open(self._mark, "w", encoding="utf-8") as mark:
            mark.write(self.path)
        self.write(runner=runner, started=self.started, resumes=bool(resumes_as))
        return self

    def write(self, **event: Any) -> None:
        self._file.write(f"{self._encode(event)}\n".encode())

    def settled(self) -> dict[str, bool]:
        """Returns whether each unit has passed that an earlier run of this session finished."""
        with open(self.path, "rb") as file:
            events = [json.loads(line) for line in file if line.startswith(b'{"unit"')]
        return {it["unit"]: all(t["outcome"] not in BAD for t in it["tests"]) for it in events}

    def end(self, why_unfinished: str | None = None) -> None:
        self.write(ended=self._now(), why_unfinished=why_unfinished)

    def close(self) -> None:
        self._file.close()
        with contextlib.suppress(OSError):
            os.unlink(self._mark)
