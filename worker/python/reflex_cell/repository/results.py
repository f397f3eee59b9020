"""Builds the command job's report of its tests.

The results come from our pytest plugin, or from JUnit XML, or else from the exit status.
"""

import json
import signal
from collections import Counter
from collections.abc import Iterator
from typing import Any

from reflex_cell.repository import report_files, text_of
from reflex_cell.repository.junit import Test
from reflex_pytest import FOLDER, REPORT_SUFFIX

_EXIT_STATUS = "(exit status)"
_NAME_BYTES_MAX = 2000
# Only the first failures are told at length, so that a report stays small when all fail.
_TOLD_AT_LENGTH, _LONG_BYTES, _SHORT_BYTES = 200, 4000, 200
_UNREADABLE_MAX = 20


def _sessions() -> Iterator[dict[str, Any]]:
    for path in sorted(FOLDER.glob(f"*{REPORT_SUFFIX}")):
        try:
            yield json.loads(path.read_text())
        except ValueError:
            yield {"tests": [], "why_unfinished": "pytest ended while it wrote its report"}


def _tidy(tests: list[Test]) -> None:
    """Cuts long texts, and makes names unique so that one test cannot hide another of its name."""
    taken: set[str] = set()
    repeats: Counter[str] = Counter()
    told = 0
    for test in tests:
        name = unique = text_of(test["name"], _NAME_BYTES_MAX)
        while unique in taken:
            repeats[name] += 1
            unique = f"{name} ({repeats[name] + 1})"
        taken.add(unique)
        test["name"] = unique
        told += test["outcome"] in ("failed", "error")
        if test["detail"]:
            size = _LONG_BYTES if told <= _TOLD_AT_LENGTH else _SHORT_BYTES
            test["detail"] = text_of(test["detail"], size)


def gather(
    status: int, finder: report_files.Finder, written: list[str], is_only_pytest: bool
) -> dict[str, Any]:
    """`written` are the files that the command wrote in the repository."""
    sessions = list(_sessions())
    # Where pytest is all that ran, any JUnit file is its own, or a sample that a test wrote.
    from_junit, unreadable = finder.read([] if is_only_pytest and sessions else written)
    tests = [test for session in sessions for test in session["tests"]] + from_junit
    runner = "pytest" if sessions else "junit" if tests else "status"

    # A failure that no test accounts for is one too, such as a build that broke.
    if not tests or (status and not {"failed", "error"} & {test["outcome"] for test in tests}):
        detail = f"the command ended with status {status}" if status else None
        outcome = "failed" if status else "passed"
        if status or runner == "status":
            tests.append(
                {"name": _EXIT_STATUS, "outcome": outcome, "detail": detail, "whole": True}
            )
    _tidy(tests)
    reasons = [session["why_unfinished"] for session in sessions if session["why_unfinished"]]
    if status < 0:
        reasons.insert(0, f"the command died of a signal: {signal.strsignal(-status)}")
    return {
        "status": status if status >= 0 else 128 - status,
        "runner": runner,
        "why_unfinished": text_of(reasons[0], _SHORT_BYTES) if reasons else None,
        "collection": " ".join(session.get("collection") or "" for session in sessions),
        "unreadable": [text_of(it, 2 * _SHORT_BYTES) for it in unreadable[:_UNREADABLE_MAX]],
        "tests": tests,
    }


def of_failed_build(status: int) -> dict[str, Any]:
    status = status if status >= 0 else 128 - status
    detail = f"the build failed with status {status}, so no test ran"
    test = {"name": _EXIT_STATUS, "outcome": "failed", "detail": detail, "whole": True}
    report = {"status": status, "runner": "status", "why_unfinished": None, "collection": ""}
    return report | {"reason": detail, "tests": [test]}


def why_not_passed(report: dict[str, Any]) -> str | None:
    """Takes any report of the command job. A status of 0 alone is no pass."""
    tests = [test for test in report.get("tests", []) if test["name"] != _EXIT_STATUS]
    bad = sum(test["outcome"] in ("failed", "error") for test in tests)
    if why := report.get("unusable") or report.get("why_unfinished"):
        return str(why)
    if report.get("unreadable"):
        return f"a test report cannot be read: {'; '.join(report['unreadable'])}"
    if bad:
        return f"{bad} of {len(tests)} tests did not pass"
    return f"the command ended with status {report['status']}" if report.get("status") else None
