"""Reports on a run of unittest's TextTestRunner, which prints what it always does.

unittest_hooks.py calls import_tests() and run_tests().
"""

from __future__ import annotations

import atexit
import contextlib
import os
import sys
import unittest
from time import perf_counter
from typing import Any, Callable

from reflex_runners import reach, shards, subtests, unittest_files
from reflex_runners.hangs import Watch
from reflex_runners.journal import BAD, Journal, Test, read_orders, result, session_around
from reflex_runners.unittest_names import FAILED_IMPORTS, Names, cases

# unittest leaves the frames of a module with this name out of its tracebacks.
__unittest = True


class TimeLimit(BaseException):
    """It is no Exception, so that the code under test is unlikely to catch it."""


# Around a fixture of a class or a module, unittest catches only an Exception.
_ERRORS: dict[str, Callable[[str], BaseException]] = {
    **dict.fromkeys(("_callTestMethod", "_callSetUp", "_callTearDown", "_callCleanup"), TimeLimit),
    **dict.fromkeys(("_handleClassSetUp", "_tearDownPreviousClass"), TimeoutError),
    **dict.fromkeys(("_handleModuleFixture", "_handleModuleTearDown"), TimeoutError),
    "_get_module_from_name": TimeLimit,
}


def _prune(suite: Any, is_wanted: Callable[[Any], bool]) -> None:
    """Takes tests out in place, since a suite may be of a class that does more than run them."""
    suite._tests = [it for it in suite if isinstance(it, unittest.BaseTestSuite) or is_wanted(it)]
    for test in suite._tests:
        if isinstance(test, unittest.BaseTestSuite):
            _prune(test, is_wanted)


class _Session:
    def __init__(self, orders: dict[str, Any]) -> None:
        self._orders, self._names = orders, Names(orders["top"])
        self.journal = Journal.begin("unittest", f"unittest {sys.executable} {os.getcwd()}")
        self.settled = self.journal.settled()
        self.watch = Watch(self.journal, _ERRORS)
        self.is_busy = False
        self.reach = reach.open_log()
        self._due: list[str] = []  # The tests that have yet to start, with the next one last.
        self._current: Any = None
        self._results: dict[str, Test] = {}
        self._rows, self._started_s = subtests.Rows(), 0.0

    def select(self, suite: Any) -> Any:
        """Returns the suite without the tests that are not this job's to run, or are settled."""
        if files := self._orders.get("files"):
            modules = {type(it).__module__ for it in cases(suite)}
            loaded = {self._names.file_of(it): it for it in modules}
            suite = unittest_files.of_files(self._orders["top"], files, loaded)
        names = list(self._names.give(suite))
        wanted = set(names)
        if self._orders["shards"] > 1:
            wanted = shards.own_share(self.journal, self._orders, names)
        elif self._orders["only"]:
            wanted &= subtests.tests_behind(self._orders["only"])
        wanted -= set(self.settled)
        if len(wanted) < len(names):
            if not isinstance(suite, unittest.BaseTestSuite):
                suite = unittest.TestSuite([suite])
            _prune(suite, lambda test: not hasattr(test, "id") or self._names.of(test) in wanted)
            # From Python 3.12 on, a run of no tests has a status of its own.
            setattr(sys.modules["unittest.main"], "_NO_TESTS_EXITCODE", 0)
        self._due = [name for name in reversed(names) if name in wanted]
        self._note_next()
        self._note_reach(None)
        return suite

    def _note_reach(self, test: str | None) -> None:
        if self.reach:
            self.reach.note(test)

    def _note_next(self) -> None:
        """A fixture that hangs is put down to the test that waits for it."""
        self.watch.note_running(self._due[-1] if self._due else None)

    def _start(self, test: Any) -> None:
        name = self._names.of(test)
        if name in self._due[-1:] or name in self._due:  # A failed fixture has passed some over.
            while self._due.pop() != name:
                pass
        self._current, self._rows, self._started_s = test, subtests.Rows(), perf_counter()
        self.watch.note_running(name)

    def _stop(self, test: Any) -> None:
        name = self._names.of(test)
        own = self._results.setdefault(name, result(name, "passed"))
        own["wall_ms"] = round((perf_counter() - self._started_s) * 1000, 3)
        self._current = None
        self._flush(name)
        self._note_reach(name)
        self._note_next()

    def _flush(self, unit: str) -> None:
        self.journal.write(unit=unit, tests=list(self._results.values()))
        self._results = {}

    def _add(self, test: Any, outcome: str, detail: str | None = None) -> None:
        if type(test).__name__ == "_SubTest":
            row = self._rows.add(subtests.description_of(test), outcome)
            # unittest does not count a subtest that passes. The gate must know of it all the same.
            if outcome == "passed" and not self._orders["to_the_end"]:
                return
            name = self._names.of(test.test_case) + row
        else:
            name = self._names.of(test)
        entry = self._results.setdefault(name, result(name, outcome, detail))
        if outcome != "passed" and entry["outcome"] not in BAD:
            entry.update(outcome=outcome, detail=detail)
        if type(test).__name__ in FAILED_IMPORTS:
            entry["collecting"] = True
        elif type(test).__name__ == "_ErrorHolder":  # A fixture cannot be asked for by its name.
            entry["whole"] = True
        if self._current is None:
            self._flush(name)

    def listen_to(self, theirs: Any) -> Any:
        """Has each method of the runner's TestResult tell this session too."""

        def add_bad(test: Any, outcome: str, error: Any) -> None:
            plain = unittest.TestResult()  # It leaves unittest's own frames out of a traceback.
            plain.addError(test, error)
            self._add(test, outcome, plain.errors[0][1])

        def add_subtest(test: Any, subtest: Any, error: Any) -> None:
            if error is None:
                self._add(subtest, "passed")
            else:
                is_failure = issubclass(error[0], test.failureException)
                add_bad(subtest, "failed" if is_failure else "error", error)

        def add_listener(name: str, ours: Callable[..., None]) -> None:
            original = getattr(theirs, name)

            def both(*arguments: Any, **keywords: Any) -> Any:
                ours(*arguments, *keywords.values())
                return original(*arguments, **keywords)

            setattr(theirs, name, both)

        listeners: dict[str, Callable[..., None]] = {
            "startTest": self._start,
            "stopTest": self._stop,
            "addFailure": lambda test, error: add_bad(test, "failed", error),
            "addError": lambda test, error: add_bad(test, "error", error),
            "addSkip": lambda test, reason: self._add(test, "skipped", str(reason)),
            "addExpectedFailure": lambda test, _: self._add(test, "skipped", "expected to fail"),
            "addUnexpectedSuccess": lambda test: self._add(test, "failed", "unexpected success"),
            "addSubTest": add_subtest,
        }
        for name, listener in listeners.items():
            if hasattr(theirs, name):
                add_listener(name, listener)
        if not all(self.settled.values()):
            theirs.wasSuccessful = lambda: False
        return theirs

    def run(self, original: Callable[..., Any], runner: Any, suite: Any) -> Any:
        make_result = runner._makeResult
        runner._makeResult = lambda: self.listen_to(make_result())
        if self._orders["to_the_end"]:
            runner.failfast = False
        try:
            outcome = original(runner, self.select(suite))
        finally:
            del runner._makeResult
        is_cut_short = outcome.shouldStop and self._due
        self.end(f"unittest stopped before {len(self._due)} of its tests" if is_cut_short else None)
        return outcome

    def end(self, why_unfinished: str | None = None) -> None:
        self.watch.note_running(None)
        self.journal.end(why_unfinished)
        self.watch.ensure_exit()


# A session begins with the first import of a file of tests, and ends with the run.
_session: _Session | None = None


def _own_session() -> _Session | None:
    """Returns None within another runner, or within one of this session's own tests or imports."""
    global _session
    if _session is None and (orders := read_orders()) and session_around() is None:
        with contextlib.suppress(OSError):  # A test may start its runner with fewer rights.
            _session = _Session(orders)
    return _session if _session and not _session.is_busy else None


def _close() -> None:
    global _session
    if _session:
        _session.journal.close()
        if _session.reach:
            _session.reach.close()
    _session = None


@atexit.register
def _end_without_run() -> None:
    """A program may load tests only to list them, or for a runner of its own."""
    if _session and not _session.is_busy:
        _session.end()


def import_tests(original: Callable[..., Any], loader: Any, name: str) -> Any:
    session = _own_session()
    if not session:
        return original(loader, name)
    if session.settled.get(name) is False:
        raise ImportError(f"importing {name} has failed already")
    session.is_busy = True
    session.watch.note_running(name, collecting=True)
    try:
        return original(loader, name)
    finally:
        session.watch.note_running(None)
        session.is_busy = False


def run_tests(original: Callable[..., Any], runner: Any, test: Any) -> Any:
    session = _own_session()
    if not session:
        return original(runner, test)
    session.is_busy = True
    try:
        return session.run(original, runner, test)
    finally:
        _close()
