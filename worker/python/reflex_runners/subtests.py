"""Names the subtests of one test of pytest or unittest, as rows of parameters are named."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

# The later subtests of a test share one result, so that a long loop cannot swell the report.
_SUBTESTS_MAX = 1000
_ID_LENGTH_MAX = 200
_DESCRIPTION = re.compile(r"(?:\[(.*?)\])? ?(?:\((.*)\))?", re.DOTALL)
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")


def description_of(subtest: Any) -> str:
    """Returns unittest's words for a subtest, such as "[message] (a=1)"."""
    try:
        return str(subtest.id()[len(subtest.test_case.id()) :]).strip()
    except Exception:  # A parameter's repr() has raised, which is no fault of the test's.
        return "(<subtest>)"


def _id_of(description: str) -> str:
    """Makes "[message] (a=1)" into "message, a=1", without what differs from run to run."""
    parts = _DESCRIPTION.fullmatch(description)
    text = ", ".join(filter(None, parts.groups())) if parts else description
    return " ".join(_ADDRESS.sub("", text).split())[:_ID_LENGTH_MAX]


def tests_behind(names: list[str]) -> set[str]:
    """A name may be a subtest's, TEST[ID], and a subtest runs only with its whole test."""
    return {*names, *(it[:place] for it in names for place, char in enumerate(it) if char == "[")}


class Rows:
    def __init__(self) -> None:
        self._ids: Counter[str] = Counter()
        self.outcomes: Counter[str] = Counter()

    def add(self, description: str, outcome: str) -> str:
        """Returns the [ID] that follows the test's name."""
        self.outcomes[outcome] += 1
        if sum(self.outcomes.values()) > _SUBTESTS_MAX:
            return "[the later subtests]"
        own = _id_of(description)
        self._ids[own] += 1
        return f"[{own} #{self._ids[own]}]" if self._ids[own] > 1 else f"[{own}]"
