"""Tells which items of a sequence have stayed, in a time that a long file cannot blow up."""

import bisect
import difflib
from collections.abc import Iterator
from typing import Any

_PAIRS_MAX = 200 * 200


def common(old: list[object], new: list[object]) -> Iterator[tuple[int, int]]:
    """Yields the places on both sides of each item that has stayed."""
    if len(old) * len(new) <= _PAIRS_MAX:
        for a, b, size in difflib.SequenceMatcher(None, old, new).get_matching_blocks():
            yield from ((a + n, b + n) for n in range(size))
        return
    # difflib may take quadratic time. This pairs equal items in their order, and keeps the longest
    # run of pairs that rises on both sides.
    places: dict[object, list[int]] = {}
    for b in reversed(range(len(new))):
        places.setdefault(new[b], []).append(b)
    runs: list[Any] = []  # For each length, the last pair of the best run, and the rest of it.
    for a, b in ((a, places[it].pop()) for a, it in enumerate(old) if places.get(it)):
        length = bisect.bisect(runs, b, key=lambda it: int(it[1]))
        runs[length : length + 1] = [(a, b, runs[length - 1] if length else None)]
    run = runs[-1] if runs else None
    while run:
        yield run[0], run[1]
        run = run[2]
