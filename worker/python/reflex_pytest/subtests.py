"""Gives each of unittest's subTest blocks a result, where pytest does not. PYTEST_DONT_REWRITE

Before pytest 9, and without pytest-subtests, the first block that fails or skips ends its test, so
it hides all that follow. This plugin lets them run, and hands their results to the Recorder on the
test's own report, which therefore also reaches the controller of xdist.
"""

from __future__ import annotations

import re
from typing import Any, Iterator, Tuple

import pytest

from reflex_pytest.hooks import hookimpl
from reflex_runners.subtests import description_of

# A subtest's description as unittest words it, its outcome and its detail.
Subtest = Tuple[str, str, Any]

_ATTRIBUTE = "reflex_subtests"
# pytest 9 uses these words too, for a test that is failed for no fault of its own body.
_FOR_SUBTESTS = re.compile(r"contains \d+ failed subtest")


def carried_by(report: Any) -> list[Subtest]:
    return list(getattr(report, _ATTRIBUTE, ()))


def is_failed_for_subtests(report: Any) -> bool:
    return isinstance(report.longrepr, str) and bool(_FOR_SUBTESTS.match(report.longrepr))


class _Result:
    """The methods of unittest's TestResult that an item needs, to be told of subtests."""

    def __init__(self, item: Any) -> None:
        self._skip_test, self._fail_test = item.addSkip, item.addError
        self.subtests: list[Subtest] = []

    def _add(self, subtest: Any, outcome: str, detail: Any = None) -> None:
        self.subtests.append((description_of(subtest), outcome, detail))

    def add_skip(self, case: Any, reason: str) -> None:
        if type(case).__name__ == "_SubTest":
            self._add(case, "skipped", reason)
        else:
            self._skip_test(case, reason)

    def add_subtest(self, case: Any, subtest: Any, error: Any) -> None:
        import unittest

        if error is None:
            self._add(subtest, "passed")
        elif isinstance(error[1], pytest.exit.Exception):
            self._fail_test(case, error)
        elif isinstance(error[1], (pytest.skip.Exception, pytest.xfail.Exception)):
            self._add(subtest, "skipped", str(error[1]))
        else:
            result = unittest.TestResult()  # It leaves unittest's own frames out of a traceback.
            result.addSubTest(case, subtest, error)
            self._add(subtest, "failed", (result.failures or result.errors)[0][1])


class Subtests:
    """A pytest plugin."""

    def pytest_runtest_setup(self, item: Any) -> None:
        lacks_support = hasattr(type(item), "addSkip") and not hasattr(type(item), "addSubTest")
        # A test that is expected to fail has to raise, or pytest takes it for a pass.
        if lacks_support and not item.get_closest_marker("xfail"):
            result = vars(item).setdefault(_ATTRIBUTE, _Result(item))
            item.addSkip, item.addSubTest = result.add_skip, result.add_subtest
            item.failfast = False

    @hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Iterator[None]:
        made: Any = yield
        result = getattr(item, _ATTRIBUTE, None)
        if call.when != "call" or not result or not result.subtests:
            return
        report = made.get_result()
        subtests, result.subtests = result.subtests, []
        setattr(report, _ATTRIBUTE, subtests)
        failures = [f"{name}\n{why}" for name, outcome, why in subtests if outcome == "failed"]
        if failures and not report.failed:
            report.outcome = "failed"
            count = f"contains {len(failures)} failed subtest{'s' * (len(failures) > 1)}"
            report.longrepr = "\n\n".join([count, *failures])
        elif failures:
            report.sections.append(("Failed subtests", "\n\n".join(failures)))
