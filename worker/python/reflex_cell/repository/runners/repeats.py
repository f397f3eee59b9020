"""Leaves out of a command's JUnit files the tests that its runners' journals have already.

A project may have its runner write JUnit, or turn the runner's output into JUnit afterwards. Each
such tool names the tests in its own way, but every name ends with the test's own title.
"""

import re
from collections.abc import Iterable

from reflex_runners.journal import BAD, Test

_WORD = re.compile(r"[^\W_]+")
_DOCTESTS_LINE = re.compile(r" \(line \d+\)$")
_TITLE_WORDS_MAX = 40


def _words(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(_DOCTESTS_LINE.sub("", text)))[-_TITLE_WORDS_MAX:]


class Known:
    def __init__(self, tests: Iterable[Test]) -> None:
        # Whether a test with each title has failed.
        self._titles: dict[tuple[str, ...], bool] = {}
        for test in tests:
            title = _words(test["name"].rpartition("::")[2])
            self._titles[title] = self._titles.get(title, False) or test["outcome"] in BAD

    def _has(self, test: Test) -> bool:
        """A failure is left out only for another, so that none is ever lost."""
        words = _words(test["name"])
        found = [self._titles.get(words[start:]) for start in range(len(words))]
        return True in found or (False in found and test["outcome"] not in BAD)

    def others_among(self, tests: list[Test]) -> list[Test]:
        """Takes the tests of one file. Where only a few titles are known, that is chance."""
        others = [test for test in tests if not self._has(test)] if self._titles else tests
        return others if 2 * len(others) < len(tests) else tests
