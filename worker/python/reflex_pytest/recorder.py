"""A pytest plugin that keeps a result for each test and subtest.

Both the test job and the command job use it. PYTEST_DONT_REWRITE
"""

import re
from collections import Counter
from typing import Any

from reflex_pytest import subtests

# The later subtests of a test share one result, so that a long loop cannot swell the report.
_SUBTESTS_MAX = 1000
_ID_LENGTH_MAX = 200
_DESCRIPTION = re.compile(r"(?:\[(.*?)\])? ?(?:\((.*)\))?", re.DOTALL)
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")
_BAD = ("failed", "error")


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


def _id_of(description: str) -> str:
    """Makes "[message] (a=1)" into "message, a=1", without what differs from run to run."""
    parts = _DESCRIPTION.fullmatch(description)
    text = ", ".join(filter(None, parts.groups())) if parts else description
    return " ".join(_ADDRESS.sub("", text).split())[:_ID_LENGTH_MAX]


class Recorder:
    """A pytest plugin. A failure outside the test's own body is an `error`.

    A subtest is named as a row of parameters is, TEST[ID]. The test's own result tells of what
    happened outside its subtests, so that no failure counts twice.
    """

    def __init__(self, prefix: str = "") -> None:
        self._prefix = prefix
        # For each test that is under way: how often each id, and each outcome, came up.
        self._subtests: dict[str, tuple[Counter[str], Counter[str]]] = {}
        self.tests: dict[str, dict[str, Any]] = {}
        self.finished = 0

    def _note(self, node: str, outcome: str, detail: Any) -> dict[str, Any]:
        name = self._prefix + node or "the suite"
        fresh = {"name": name, "outcome": "passed", "wall_ms": 0.0, "detail": None}
        entry = self.tests.setdefault(name, fresh)
        if outcome != "passed" and entry["outcome"] not in _BAD:
            entry.update(outcome=outcome, detail=detail)
        return entry

    def _note_subtest(self, node: str, description: str, outcome: str, detail: Any) -> None:
        ids, outcomes = self._subtests.setdefault(node, (Counter(), Counter()))
        outcomes[outcome] += 1
        own = "the later subtests"
        if sum(outcomes.values()) <= _SUBTESTS_MAX:
            own = _id_of(description)
            ids[own] += 1
            own += f" #{ids[own]}" if ids[own] > 1 else ""
        self._note(f"{node}[{own}]", outcome, detail)

    def _own_outcome(self, report: Any) -> tuple[str, Any]:
        for subtest in subtests.carried_by(report):
            self._note_subtest(report.nodeid, *subtest)
        _, outcomes = self._subtests.pop(report.nodeid, (None, Counter[str]()))
        if outcomes["failed"] and subtests.is_failed_for_subtests(report):
            return "passed", None
        if report.passed and set(+outcomes) == {"skipped"}:
            return "skipped", "all its subtests were skipped"
        return _outcome_of(report, "error" if report.when in ("setup", "teardown") else "failed")

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self._note(report.nodeid, *_outcome_of(report, "error"))["collecting"] = True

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
        self.finished += report.when not in ("setup", "call")
