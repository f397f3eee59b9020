"""Runs a side's tests, in forks of a test runner that has collected them once.

A Session starts the test command, whose runner then waits for orders. reflex_probe/session.py is
that end, and describes the messages. A test that hangs or crashes costs one fork.
"""

import os
import shutil
import signal
import socket
import struct
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

import reflex_probe
from reflex_cell.evidence import Budget, Side
from reflex_cell.evidence.subject import Subject
from reflex_cell.evidence.subjects.waiting import MESSAGE_S, Task, receive, together
from reflex_cell.repository.runners import processes
from reflex_probe import lines, session
from reflex_runners.marks import Marks
from reflex_runners.shards import file_of

_Item = TypeVar("_Item")
Lines = dict[str, set[int]]

GOOD = ("passed", "skipped")
_OUTCOMES = (*GOOD, "failed", "error")
_LAST_CALL_S = 0.15


def _list_of(kind: type[_Item], value: object) -> list[_Item]:
    return [it for it in value if isinstance(it, kind)] if isinstance(value, list) else []


@dataclass
class Ran:
    """What one test did. With no name, it is what ran outside any test."""

    name: str | None
    outcome: str = "passed"
    lines: Lines = field(default_factory=dict)
    is_whole: bool = True  # No line that ran can have been missed.
    has_enough: bool = False  # The recorder wants no more.
    records: list[Any] = field(default_factory=list)
    seconds: float = 0.0


class Session:
    def __init__(
        self,
        subject: Subject,
        side: Side,
        files: Iterable[str],
        with_new_tests: bool = False,
        traced: dict[str, int] | None = None,
        sources: dict[str, str] | None = None,
    ) -> None:
        """It collects these files of tests, or all if there is none. `traced` has the count of
        lines of each file to trace, and `sources` what to import in place of a file."""
        self._folder, self._traced = tempfile.mkdtemp(prefix="reflex-"), traced or {}
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(f"{self._folder}/{session.SOCKET}")
        self._listener.listen()
        self._marks = Marks(f"{self._folder}/{lines.MARKS}", self._traced)
        self._files = set(files)
        orders = {"folder": self._folder, "files": sorted(self._files), "traced": self._traced}
        self._command = subject.start_tests(side, orders | {"sources": sources}, with_new_tests)
        self._ended = os.pidfd_open(self._command.pid)
        self._runner: socket.socket | None = None
        self.tests: dict[str, None] = {}  # Those that the present runner has, in its order.
        self._broken: list[str] = []  # The ends of the paths of files that cannot be imported.
        self.has_ended = False  # The command has come to its end by itself.
        self.failure: str | None = None  # Why a fork could not be set up.

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *unused: object) -> None:
        self._command.end()
        os.close(self._ended)
        for it in filter(None, (self._listener, self._runner)):
            it.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _ran(self, name: str | None, said: dict[str, Any]) -> Ran:
        given = said["lines"] if isinstance(said.get("lines"), dict) else {}
        outcome = said["outcome"] if said.get("outcome") in _OUTCOMES else "error"
        ran = {it: set(_list_of(int, given[it])) for it in self._traced if given.get(it)}
        flags = (said.get("is_whole") is not False, said.get("has_enough") is True)
        return Ran(name, outcome, ran, *flags, _list_of(object, said.get("records")))

    def _accept(self, budget: Budget) -> Task[socket.socket]:
        ready = yield [self._listener.fileno(), self._ended], budget
        if self._listener.fileno() not in ready:
            self.has_ended = bool(ready)
            raise EOFError
        return self._listener.accept()[0]

    def next_runner(self, budget: Budget) -> Task[Ran]:
        """Waits for the command's next runner, of which most commands have only one. Afterwards
        has_runner says whether there is one."""
        self.tests = {}
        try:
            if self._runner:
                with self._runner as last, suppress(OSError):
                    self._runner = None
                    reflex_probe.send(last, None, Budget(MESSAGE_S))
            runner = yield from self._accept(budget)
            said = yield from receive(runner, budget)
        except (EOFError, OSError):
            return self._ran(None, {"lines": self._marks.take()})
        self._runner, self.tests = runner, dict.fromkeys(_list_of(str, said.get("tests")))
        self._broken += _list_of(str, said.get("broken"))
        return self._ran(None, said)

    @property
    def has_runner(self) -> bool:
        return self._runner is not None

    def _has_wanted_file(self) -> bool:
        return any(not self._files or file_of(it) in self._files for it in self.tests)

    def _in_fork(
        self,
        order: dict[str, Any],
        choose: Callable[[], tuple[str, str | None, Budget] | None],
        note: Callable[[Ran], None],
        budget: Budget,
    ) -> Task[bool]:
        """Returns whether a test has cost the fork its life."""
        assert self._runner
        reflex_probe.send(self._runner, order, Budget(MESSAGE_S))
        with (yield from self._accept(budget)) as fork:
            pid = struct.unpack("3i", fork.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]
            name = None
            try:
                if failure := (yield from receive(fork, budget)).get("failure"):
                    self.failure = str(failure)[:500]
                    return False
                while step := choose():
                    name, started_s = step[0], time.monotonic()
                    reflex_probe.send(fork, step[:2], Budget(MESSAGE_S))
                    ran = self._ran(name, (yield from receive(fork, step[2])))
                    ran.seconds = time.monotonic() - started_s
                    note(ran)
                    name = None
                reflex_probe.send(fork, None, Budget(MESSAGE_S))
                last = Budget(max(budget.left / 4, _LAST_CALL_S))
                note(self._ran(None, (yield from receive(fork, last))))
            except TimeoutError:
                if name and budget.left:
                    note(Ran(name, "timeout", is_whole=False))
                if self._traced:
                    processes.send(pid, session.LAST_CALL)
                    with suppress(EOFError, OSError):
                        note(self._ran(None, (yield from receive(fork, Budget(_LAST_CALL_S)))))
            except (EOFError, OSError):
                if name:
                    note(Ran(name, "crashed", is_whole=False))
            finally:
                processes.end_with_descendants(pid, signal.SIGKILL)
        return name is not None

    def run_each(
        self,
        tests: Iterable[str],
        is_wanted: Callable[[str], bool],
        limit_of: Callable[[str], float],
        note: Callable[[Ran], None],
        budget: Budget,
        order: dict[str, Any],
    ) -> Task[None]:
        """Runs those tests that the present runner has, and that are wanted when their turn comes.

        `order` may have a `setup` for each fork, and the configuration of a `recorder`.
        """
        wanted: Iterator[str] = (it for it in tests if it in self.tests and is_wanted(it))
        following = next(wanted, None)

        def choose() -> tuple[str, str | None, Budget] | None:
            nonlocal following
            while following is not None and budget.left:
                name, following = following, next(wanted, None)
                if is_wanted(name):
                    return name, following, Budget(min(limit_of(name), budget.left))
            return None

        order = {"setup": None, "recorder": None} | order
        with suppress(EOFError, OSError):  # The runner has gone, or the time is up.
            while following is not None and budget.left:
                if not is_wanted(following):
                    following = next(wanted, None)
                elif not (yield from self._in_fork(order, choose, note, budget)):
                    break

    def run(
        self,
        tests: Iterable[str],
        budget: Budget,
        limit_s: float | None = None,
        setup: tuple[str, Any] | None = None,
        stops_at_failure: bool = False,
    ) -> dict[str, str]:
        """Returns the outcome of each test that ran, which may also be "timeout" or "crashed".

        `limit_s` is for each test. A `setup` is an entry of reflex_probe with its argument, which
        the fork calls first. If that raises, no test runs.
        """
        due, outcomes = list(dict.fromkeys(tests)), dict[str, str]()
        has_failed = False

        def note(ran: Ran) -> None:
            nonlocal has_failed
            if ran.name:
                outcomes[ran.name] = ran.outcome
                has_failed |= stops_at_failure and ran.outcome not in GOOD

        def is_wanted(test: str) -> bool:
            return not has_failed and test not in outcomes

        def work() -> Task[None]:
            # A runner cannot be had again. So it is kept if it has any of the session's files.
            while not self._has_wanted_file():
                yield from self.next_runner(budget)
                if not self.has_runner:
                    return
            limit, order = limit_s or budget.left / 2, {"setup": setup}
            yield from self.run_each(due, is_wanted, lambda it: limit, note, budget, order)

        together(work())
        broken = tuple(f"/{it}" for it in self._broken)
        lost = [it for it in due if it not in self.tests and f"/{file_of(it)}".endswith(broken)]
        return dict.fromkeys(lost, "error") | outcomes
