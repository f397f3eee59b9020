"""Hands the suite that unittest has loaded to session.py, in place of running it."""

from __future__ import annotations

import os
import unittest
from typing import Any, Iterator

from reflex_probe import session, startup
from reflex_runners.unittest_names import Names


class _Driven(unittest.TestSuite):
    """A suite of the tests that the job asks for. TestSuite.run() sees to their fixtures."""

    _cleanup = False

    def __init__(self, tests: dict[str, Any], steps: session.Steps) -> None:
        super().__init__()
        self._by_name, self._steps, self.result = tests, steps, unittest.TestResult()

    def __iter__(self) -> Iterator[Any]:
        result = self.result
        for name, _ in self._steps:
            result.errors, result.failures, result.skipped = [], [], []
            result.expectedFailures, result.unexpectedSuccesses = [], []
            test, started = self._by_name[name], result.testsRun
            yield test
            if result.errors:
                self._steps.outcome = "error"
            elif result.failures or result.unexpectedSuccesses:
                self._steps.outcome = "failed"
            elif result.expectedFailures or any(it is test for it, _ in result.skipped):
                self._steps.outcome = "skipped"
            elif result.testsRun == started:  # Its class or module could not be set up.
                self._steps.outcome = "skipped" if result.skipped else "error"
            else:
                self._steps.outcome = "passed"


def _run(tests: dict[str, Any], steps: session.Steps) -> None:
    suite = _Driven(tests, steps)
    suite.run(suite.result)


def install() -> None:
    usual_run = unittest.TextTestRunner.run
    usual_match = getattr(unittest.TestLoader, "_match_path")

    def run(runner: Any, test: Any) -> Any:
        if not session.claim():
            return usual_run(runner, test)
        tests = Names(startup.orders["top"]).give(test)
        failed = [name for name, it in tests.items() if type(it).__name__ == "_FailedTest"]
        broken = [it.replace(".", "/") + ".py" for it in failed]
        session.serve(list(tests), broken, lambda steps: _run(tests, steps))
        result = runner._makeResult()
        result.testsRun = 1  # A run of no tests has a status that would end the command.
        return result

    def match(loader: Any, name: str, path: str, pattern: str) -> Any:
        files = startup.orders["files"] if session.is_free() else []
        # A test that is named after a file of another kind, as a doctest is, may come from any.
        if not all(usual_match(loader, os.path.basename(it), it, pattern) for it in files):
            files = []
        is_wanted = not files or os.path.relpath(path, startup.orders["top"]) in files
        return is_wanted and usual_match(loader, name, path, pattern)

    setattr(unittest.TextTestRunner, "run", run)
    setattr(unittest.TestLoader, "_match_path", match)
