"""Keeps a result for each test. PYTEST_DONT_REWRITE"""

from typing import Any


class Recorder:
    """A pytest plugin. A failure outside the test's own body is an `error`."""

    def __init__(self, prefix: str = "") -> None:
        self._prefix = prefix
        self.tests: dict[str, dict[str, Any]] = {}
        self.finished = 0

    def _note(self, report: Any, failure: str) -> dict[str, Any]:
        name = self._prefix + report.nodeid or "the suite"
        fresh = {"name": name, "outcome": "passed", "wall_ms": 0.0, "detail": None}
        entry = self.tests.setdefault(name, fresh)
        if not (report.failed or report.skipped) or entry["outcome"] in ("failed", "error"):
            return entry
        entry["outcome"] = "skipped" if report.skipped else failure
        if report.skipped and hasattr(report, "wasxfail"):
            entry["detail"] = f"expected to fail {report.wasxfail}".strip()
        elif isinstance(report.longrepr, tuple):
            entry["detail"] = report.longrepr[2]
        else:
            entry["detail"] = report.longreprtext
        return entry

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self._note(report, "error")["collecting"] = True

    def pytest_runtest_logreport(self, report: Any) -> None:
        entry = self._note(report, "error" if report.when in ("setup", "teardown") else "failed")
        entry["wall_ms"] = round(entry["wall_ms"] + report.duration * 1000, 3)
        if report.location[2].startswith("[doctest] ") and report.location[0].endswith(".py"):
            entry["example"] = True
        # xdist gives a test whose worker died one report, of no phase.
        self.finished += report.when not in ("setup", "call")
