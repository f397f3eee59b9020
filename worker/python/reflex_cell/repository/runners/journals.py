"""Reads the journals of a command's sessions, while they are written and afterwards.

reflex_runners/journal.py describes them. The command can write anything there, so a line that
makes no sense makes its journal unreadable and nothing worse.
"""

import json
import math
import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import reflex_runners
from reflex_cell.repository import junit
from reflex_runners.journal import SUFFIX, Test, result

FOLDER = Path(reflex_runners.FOLDER)
_TITLES = {
    **{name: name for name in ("pytest", "unittest", "ctest")},
    **{name: name.title() for name in ("jest", "vitest", "mocha")},
    "node": "node --test",
    "go": "go test",
    "cargo": "cargo test",
}
_OUTCOMES = ("passed", "failed", "error", "skipped")
_FLAGS = ("collecting", "example", "whole")


@dataclass
class Running:
    """A test that is under way. The times are the job's, in seconds."""

    name: str
    since_s: float
    pid: int
    child: str | None
    signal: int
    is_collecting: bool
    interruptions: int = 0
    interrupted_s: float = 0


def _typed(event: dict[str, Any], key: str, *kinds: type) -> Any:
    """Returns None for a missing key."""
    value = event.get(key)
    if value is not None and type(value) not in kinds:
        raise ValueError
    return value


def _checked(test: dict[str, Any]) -> Test:
    if not isinstance(test["name"], str) or test["outcome"] not in _OUTCOMES:
        raise ValueError
    checked = result(test["name"], test["outcome"], _typed(test, "detail", str))
    wall_ms = _typed(test, "wall_ms", int, float)
    if wall_ms is not None and math.isfinite(wall_ms):
        checked["wall_ms"] = round(float(max(wall_ms, 0)), 3)
    return checked | {flag: True for flag in _FLAGS if test.get(flag)}


def _read_ctests(path: Path) -> list[Test]:
    """CTest's file has a test that could not be started as skipped, though CTest fails it."""
    tests = junit.read(path, with_suites=False)
    for test in tests:
        is_meant = (test["detail"] or "").startswith(("SKIP_", "its status is disabled"))
        if test["outcome"] == "skipped" and not is_meant:
            test["outcome"] = "failed"
    return tests


@dataclass
class Session:
    path: Path
    runner: str = ""
    resumes: bool = False
    # These two are times of day.
    started: float = 0
    ended: float | None = None
    why_stopped: str | None = None
    units: dict[str, list[Test]] = field(default_factory=dict)
    lanes: dict[str, Running] = field(default_factory=dict)
    collections: set[str] = field(default_factory=set)
    unreadable: list[str] = field(default_factory=list)
    # The longest that a test has taken which ended by itself.
    longest_s: float = 0
    # The results of the tests that the watchdog has ended, by their names.
    hung: dict[str, Test] = field(default_factory=dict)
    _offset: int = 0

    @property
    def title(self) -> str:
        return _TITLES.get(self.runner, "a test runner")

    def _take_lane(self, event: dict[str, Any], now_s: float) -> None:
        before = self.lanes.pop(str(event["lane"]), None)
        name = _typed(event, "running", str)
        if before and not before.interruptions:
            self.longest_s = max(self.longest_s, now_s - before.since_s)
        if name is not None:
            pid, number = (_typed(event, key, int) or 0 for key in ("pid", "signal"))
            child, is_collecting = _typed(event, "child", str), bool(event.get("collecting"))
            running = Running(name, now_s, pid, child, number, is_collecting)
            self.lanes[str(event["lane"])] = running

    def _take(self, event: dict[str, Any], now_s: float) -> None:
        if "lane" in event:
            self._take_lane(event, now_s)
        elif "unit" in event:
            unit, tests = str(event["unit"]), [_checked(test) for test in event["tests"]]
            if event.get("replaces"):
                self.units[unit] = tests
            else:
                self.units.setdefault(unit, []).extend(tests)
        elif event.get("runner") in _TITLES:
            self.runner, self.resumes, self.ended = event["runner"], bool(event["resumes"]), None
            self.started = self.started or float(event["started"])
        elif "junit" in event:
            self.units = {"": _read_ctests(Path(event["junit"]))}
        elif "collection" in event:
            self.collections.add(str(event["collection"]))
        elif "ended" in event:
            self.ended = float(event["ended"])
            self.why_stopped = _typed(event, "why_unfinished", str)
            self.lanes.clear()
        else:
            self.unreadable.append(f"{self.title}: {event['unreadable']}")

    def take(self, line: bytes, now_s: float = 0) -> None:
        try:
            self._take(json.loads(line), now_s)
        except junit.Unreadable as error:
            self.unreadable.append(f"{self.title}: {error}")
        except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, OSError):
            self.unreadable.append(f"{self.title}: its journal has the line {line[:80]!r}")
        except RecursionError:
            self.unreadable.append(f"{self.title}: a line of its journal is nested too deeply")

    def follow(self, now_s: float) -> None:
        """Takes the whole lines that have come since the last call."""
        with suppress(OSError):
            if self.path.is_file() and self.path.stat().st_size > self._offset:
                with open(self.path, "rb") as file:
                    file.seek(self._offset)
                    for line in file:
                        if line.endswith(b"\n"):
                            self._offset += len(line)
                            self.take(line, now_s)

    def settle(self, name: str) -> None:
        """Writes a hung test into the journal, so that the session's next run leaves it out."""
        with suppress(OSError), open(self.path, "a") as file:
            file.truncate(self._offset)  # The runner may have been killed in the middle of a line.
            event = {"unit": name, "tests": [self.hung[name]], "replaces": True}
            print(json.dumps(event), file=file)

    def tests(self) -> list[Test]:
        """A test that hung has failed, even if it caught the exception and went on."""
        tests = [test for unit in self.units.values() for test in unit]
        missing = dict(self.hung)
        for test in tests:
            if hung := missing.pop(test["name"], None):
                said = test["detail"] or ""
                is_told = hung["detail"].partition("\n")[0] in said[:200]
                test.update(hung, detail=said if is_told else f"{hung['detail']}\n{said}".strip())
        return tests + list(missing.values())

    def why_unfinished(self) -> str | None:
        if self.ended is None:
            return f"{self.title} ended in the middle of its session"
        return self.why_stopped


class Journals:
    def __init__(self) -> None:
        self._sessions: dict[str, Session] = {}

    def follow(self, now_s: float = 0) -> list[Session]:
        """Returns the sessions in the order in which they began."""
        with suppress(OSError):
            for name in os.listdir(FOLDER):
                if name.endswith(SUFFIX) and name not in self._sessions:
                    self._sessions[name] = Session(FOLDER / name)
        for session in self._sessions.values():
            session.follow(now_s)
        return sorted(self._sessions.values(), key=lambda session: session.started)

    def start_again(self) -> None:
        """Keeps only the sessions that can be resumed, for another run of the whole command."""
        kept = [session for session in self.follow() if session.resumes]
        self._sessions = {session.path.name: session for session in kept}
        for session in kept:
            session.lanes.clear()
        for path in FOLDER.iterdir():
            is_stale = path.suffix in (SUFFIX, ".running", ".claim", ".hung", ".xml", ".log")
            if is_stale and path.name not in self._sessions:
                with suppress(OSError):
                    path.unlink()
