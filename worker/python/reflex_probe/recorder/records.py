"""Chooses the calls that are worth keeping, so that each changed function has some of each shape.

A record is {"script", "test", "functions", "kind"}, where the kind is one of those below. The
first call to take a branch has "is_novel" too. Calls that could not be written are counted in
records like {"function", "reason", "count"}.
"""

from __future__ import annotations

import collections
import re
from typing import Any, Iterable

from reflex_probe.recorder import script
from reflex_probe.recorder.entries import Entry

DIRECT = "direct"  # A test's call, in which a changed function ran.
LATER = "later"  # A test's call on an object that a changed function had made or changed before.
INNER = "inner"  # The library's own call of a changed public function.
GUESSED = "guessed"  # A call with an argument that may differ from the real one.

_ENOUGH = {DIRECT: 20, LATER: 10, INNER: 6, GUESSED: 4}
_OF_A_SHAPE_MAX = {DIRECT: 6, LATER: 2, INNER: 3, GUESSED: 2}
_TESTS_ENOUGH = 30
_LITERALS = re.compile(r"""(?:(?:-?\d[\d.e]*|'[^']*'|"[^"]*")(?:, )?)+|:\d+\0""")


class Records:
    def __init__(self, keys: Iterable[str]) -> None:
        self._tests: dict[str, set[str]] = {key: set() for key in keys}
        self._kept: dict[str, dict[str, Any]] = {}
        self._counts: collections.Counter[tuple[str, str]] = collections.Counter()
        self._shapes: collections.Counter[object] = collections.Counter()
        self._exits: set[tuple[str, int]] = set()
        self._reasons: collections.Counter[tuple[str, str]] = collections.Counter()

    def wants(self, key: str, kind: str) -> bool:
        return self._counts[key, kind] < _ENOUGH[kind]

    def has_enough(self) -> bool:
        return bool(self._tests) and all(
            not self.wants(key, DIRECT) or (self._counts[key, DIRECT] and len(it) >= _TESTS_ENOUGH)
            for key, it in self._tests.items()
        )

    def offer(self, entry: Entry, test: str, kind: str = DIRECT) -> None:
        for key in entry.reached:
            self._tests.setdefault(key, set()).add(test)
        if not entry.call:
            self._reasons.update((key, entry.reason) for key in entry.reached)
            return
        earlier = frozenset().union(*(it.reached for it in entry.writer.needs))
        keys, kind = (entry.reached, kind) if entry.reached else (set(earlier), LATER)
        if not keys:
            return
        kind = GUESSED if any(it.is_guess for it in entry.writer.needs) else kind
        # A call that is seen on a new line has taken a new branch, and is kept whatever its shape.
        exits = {(key, line) for key in keys for line in entry.exits | entry.passed}
        outline = entry.call.name if kind == LATER else _LITERALS.sub("_", entry.call.text)
        shape = (kind, outline, frozenset(keys), frozenset(entry.exits))
        is_wanted = any(self.wants(key, kind) for key in keys)
        if exits <= self._exits and not (is_wanted and self._shapes[shape] < _OF_A_SHAPE_MAX[kind]):
            return
        try:
            text = script.render(entry.call.text, entry.writer.needs)
        except script.Unwritable as error:
            self._reasons.update((key, str(error)) for key in keys)
            return
        if text not in self._kept:
            self._shapes[shape] += 1
            self._counts.update((key, kind) for key in keys)
        record = self._kept.setdefault(text, {"script": text, "test": test, "kind": kind})
        if not exits <= self._exits:
            record["is_novel"] = True
        self._exits |= exits
        record["functions"] = sorted({*record.get("functions", ()), *keys, *earlier})

    def as_json(self) -> list[dict[str, Any]]:
        unwritten = (
            {"function": key, "reason": reason, "count": count}
            for (key, reason), count in self._reasons.items()
        )
        return [*self._kept.values(), *unwritten]
