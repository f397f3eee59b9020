"""A pytest plugin that keeps a result for each test and subtest.

Both the test job and the command job use it. PYTEST_DONT_REWRITE
"""

from __future__ import annotations

from typing import Any, Callable

from reflex_pytest import subtests
from reflex_runners.journal import BAD, Test
from reflex_runners.subtests import Rows


def _outcome_of(report: Any, failure: str) -> tuple[str, Any]:
    """Returns the outcome and its detail."""
    if not (report.failed or report.skipped):
        return "passed", None
    outcome = "skipped" if report.skipped else failure
    if report.skipped and hasattr(report, "wasxfail"):
        return outcome, f"expected to fail {report.wasxfail}".strip()
    if isinstance(report.longrepr, (tuple, list)):
        return outcome, report.longrepr[2]
    return outcome, report.longreprtext


class Recorder:
    """A pytest plugin. A failure outside the test's own body is an `error`.

    A subtest is named as a row of parameters is, TEST[ID]. The test's own result tells of what
    happened outside its subtests, so that no failure counts twice.
    """

    def __init__(
        self, prefix: str = "", on_finished: Callable[[str, list[Test]], None] | None = None
    ) -> None:
        """`on_finished` is given each test's name, and its result with those of its subtests."""
        self._prefix, self._on_finished = prefix, on_finished
        # These two have only the tests that are under way.
        self._rows: dict[str, Rows] = {}
        self._results: dict[str, dict[str, Test]] = {}
        self.tests: dict[str, Test] = {}
        self.finished = 0

    def _note(self, node: str, outcome: str, detail: Any, row: str = "") -> Test:
        name = self._prefix + node + row or "the suite"
        fresh = {"name": name, "outcome": "passed", "wall_ms": 0.0, "detail": None}
        entry = self._results.setdefault(node, {})[name] = self.tests.setdefault(name, fresh)
        if outcome != "passed" and entry["outcome"] not in BAD:
            entry.update(outcome=outcome, detail=detail)
        return entry

    def _finish(self, node: str) -> None:
        results = list(self._results.pop(node).values())
        if self._on_finished:
            self._on_finished(self._prefix + node, results)

    def _note_subtest(self, node: str, description: str, outcome: str, detail: Any) -> None:
        row = self._rows.setdefault(node, Rows()).add(description, outcome)
        self._note(node, outcome, detail, row)

    def _own_outcome(self, report: Any) -> tuple[str, Any]:
        for subtest in subtests.carried_by(report):
            self._note_subtest(report.nodeid, *subtest)
        outcomes = (self._rows.pop(report.nodeid, None) or Rows()).outcomes
        if outcomes["failed"] and subtests.is_failed_for_subtests(report):
            return "passed", None
        if report.passed and set(+outcomes) == {"skipped"}:
            return "skipped", "all its subtests were skipped"
        return _outcome_of(report, "error" if report.when in ("setup", "teardown") else "failed")

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self._note(report.nodeid, *_outcome_of(report, "error"))["collecting"] = True
            self._finish(report.nodeid)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if type(report).__name__.lower() == "subtestreport":  # pytest 9's, or pytest-subtests'
            description = report.head_line[len(report.location[2]) :].strip()
            self._note_subtest(report.nodeid, description, *_outcome_of(report, "failed"))
            return
        entry = self._note(report.nodeid, *self._own_outcome(report))
        entry["wall_ms"] = round(entry["wall_ms"] + report.duration * 1000, 3)
        if report.location[2].startswith("[doctest] ") and report.location[0].endswith(".py"):
            entry["example"] = True
        # xdist gives a test whose worker died one report, of no phase.
        if report.when not in ("setup", "call"):
            self.finished += 1
            self._finish(report.nodeid)
