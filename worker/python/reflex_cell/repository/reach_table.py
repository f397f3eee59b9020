"""Which tests enter which functions. reach.py makes this table, and the evidence job reads it."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field

from reflex_runners.marks import RAN_AS_SCRIPT, RAN_UNWATCHED

# This stands for a test's number where something ran outside any test, as on import.
OUTSIDE = -1


@dataclass
class Reach:
    # Each test that ran, with its seconds and its outcome.
    tests: list[tuple[str, float, str]] = field(default_factory=list)
    # For each watched file: the numbers of the tests that made each mark, such as a `def`'s line.
    marks: dict[str, dict[int, list[int]]] = field(default_factory=dict)
    modules: dict[str, str] = field(default_factory=dict)  # The name that each was imported by.
    # The first line of each block that had a probe of its own, by path.
    blocks: dict[str, list[int]] = field(default_factory=dict)

    def knows(self, path: str) -> bool:
        """Returns whether a function of this file that has no mark was never entered."""
        marked = self.marks.get(path)
        if marked is None or RAN_UNWATCHED in marked:
            return False
        return OUTSIDE not in marked.get(RAN_AS_SCRIPT, ())

    def numbers(self, path: str, places: Iterable[int]) -> set[int]:
        marked = self.marks.get(path, {})
        return {number for it in places for number in marked.get(it, ())}

    def names(self, numbers: Iterable[int]) -> list[str]:
        """Returns the names of these tests, the quickest first."""
        tests = [self.tests[it] for it in numbers if it != OUTSIDE]
        return [it[0] for it in sorted(tests, key=lambda it: (it[1], it[0]))]

    @classmethod
    def decode(cls, content: bytes) -> "Reach":
        found = json.loads(content)
        marked = {path: {int(n): it[n] for n in it} for path, it in found["marks"].items()}
        tests = [(it[0], it[1], it[2]) for it in found["tests"]]
        return cls(tests, marked, found["modules"], found.get("blocks", {}))
