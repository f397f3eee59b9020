"""Builds the command job's report of its tests.

The results come from the runners' journals and from JUnit XML. Without those they come from what
the command printed, or else from its exit status.
"""

import hashlib
import signal
from collections import Counter
from typing import Any

from reflex_cell.repository import report_files, text_of
from reflex_cell.repository.runners import printed
from reflex_cell.repository.runners.journals import Session
from reflex_cell.repository.runners.supervisor import Run
from reflex_runners.journal import BAD, Test, result

_EXIT_STATUS = "(exit status)"
_TIMED_OUT = 124  # That is the status which timeout(1) gives.
_NAME_BYTES_MAX = 2000
# Only the first failures are told at length, so that a report stays small when all fail.
_TOLD_AT_LENGTH, _LONG_BYTES, _SHORT_BYTES = 200, 4000, 200
_UNREADABLE_MAX = 20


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
        told += test["outcome"] in BAD
        if test["detail"]:
            size = _LONG_BYTES if told <= _TOLD_AT_LENGTH else _SHORT_BYTES
            test["detail"] = text_of(test["detail"], size)


def _collection(sessions: list[Session]) -> str:
    """Returns what must be equal in all shards. It is empty unless every session was split."""
    if not all(session.collections for session in sessions):
        return ""
    texts = sorted(" ".join(sorted(session.collections)) for session in sessions)
    return hashlib.sha256(ascii(texts).encode()).hexdigest() if texts else ""


def _why_unfinished(run: Run, sessions: list[Session]) -> str | None:
    if run.was_stopped:
        return (
            f"the command ran longer than its {run.reached_limit_s:.10g} s; to allow more, raise "
            "the bot's timeout_s, or give `reflex ci` --timeout"
        )
    if run.status < 0:
        return f"the command died of a signal: {signal.strsignal(-run.status)}"
    return next(filter(None, (session.why_unfinished() for session in sessions)), None)


def gather(
    run: Run, finder: report_files.Finder, written: list[str], is_only_pytest: bool
) -> dict[str, Any]:
    """`written` are the files that the command wrote in the repository."""
    # A runner that was started, and had nothing to say, leaves the word to the exit status.
    sessions = [
        it
        for it in run.sessions
        if it.runner == "pytest" or it.tests() or it.collections or it.why_unfinished()
    ]
    runners = [session.runner for session in sessions if session.runner]
    # Where pytest is all that ran, any JUnit file is its own, or a sample that a test wrote.
    from_junit, unreadable = finder.read([] if is_only_pytest and sessions else written, sessions)
    unreadable += [why for session in run.sessions for why in session.unreadable]
    tests = [test for session in sessions for test in session.tests()] + from_junit
    runner = "pytest" if "pytest" in runners else runners[0] if runners else "junit"
    if not tests and not sessions and not unreadable:
        runner, tests, unreadable = printed.read(*run.output)
    if run.status and (errors := printed.not_compiled(run.output[0])):
        runner, tests = runner if tests or runners else "junit", tests + errors
    if not tests and not runners:
        runner = "status"

    status = _TIMED_OUT if run.was_stopped else run.status
    # A failure that no test accounts for is one too, such as a build that broke.
    if not run.was_stopped and not any(test["outcome"] in BAD for test in tests):
        status = status or int(run.hides_failure)
        if status or runner == "status":
            detail = f"the command ended with status {status}" if status else None
            tests.append(result(_EXIT_STATUS, "failed" if status else "passed", detail, whole=True))
    _tidy(tests)
    why_unfinished = _why_unfinished(run, sessions)
    return {
        "status": status if status >= 0 else 128 - status,
        "runner": runner,
        "why_unfinished": why_unfinished and text_of(why_unfinished, _SHORT_BYTES),
        "collection": _collection(sessions),
        "unreadable": [text_of(it, 2 * _SHORT_BYTES) for it in unreadable[:_UNREADABLE_MAX]],
        "tests": tests,
        **({"reached_limit_s": run.reached_limit_s} if run.reached_limit_s else {}),
    }


def of_failed_build(status: int) -> dict[str, Any]:
    status = status if status >= 0 else 128 - status
    detail = f"the build failed with status {status}, so no test ran"
    test = result(_EXIT_STATUS, "failed", detail, whole=True)
    report = {"status": status, "runner": "status", "why_unfinished": None, "collection": ""}
    return report | {"reason": detail, "tests": [test]}


def why_not_passed(report: dict[str, Any]) -> str | None:
    """Takes any report of the command job. A status of 0 alone is no pass."""
    tests = [test for test in report.get("tests", []) if test["name"] != _EXIT_STATUS]
    bad = sum(test["outcome"] in BAD for test in tests)
    if why := report.get("unusable") or report.get("why_unfinished"):
        return str(why)
    if report.get("unreadable"):
        return f"a test report cannot be read: {'; '.join(report['unreadable'])}"
    if bad:
        hung = [f"; {test['name'][:_SHORT_BYTES]} hangs" for test in tests if test.get("hung")]
        return f"{bad} of {len(tests)} tests did not pass{hung[0] if hung else ''}"
    return f"the command ended with status {report['status']}" if report.get("status") else None
