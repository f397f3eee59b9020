"""Divides a suite's tests among shards. Each shard works out the same shares by itself."""

from __future__ import annotations

import hashlib
from typing import Any, Callable, Iterable

from reflex_runners.journal import Journal

# A runner itself spends about this long on a test, so that a quick test does not count as free.
_OVERHEAD_MS = 0.5


def file_of(name: str) -> str:
    return name.partition("::")[0]


def class_of(name: str) -> str:
    """Returns FILE::CLASS, or the whole name of a test that is in no class."""
    parts = name[len(file_of(name)) :].partition("[")[0].split("::")
    return f"{file_of(name)}::{parts[1]}" if len(parts) > 2 else name


def _grouped(names: Iterable[str], key: Callable[[str], str]) -> list[list[str]]:
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(key(name), []).append(name)
    return list(groups.values())


def split(
    names: list[str],
    durations: dict[str, float],
    count: int,
    must_stay: Callable[[str], str] = class_of,
    should_stay: Callable[[str], str] = file_of,
) -> list[set[str]]:
    """Splits the tests into shares of about equal time, which depend on nothing but the arguments.

    Tests with the same `must_stay` are never parted. Those with the same `should_stay` often share
    fixtures and state, so they are parted only if together they would take longer than a share.
    """
    known = [durations[name] for name in sorted(names) if name in durations]
    usual = sum(known) / len(known) if known else 0
    cost = {name: durations.get(name, usual) + _OVERHEAD_MS for name in sorted(names)}

    def cost_of(group: list[str]) -> float:
        return sum(map(cost.__getitem__, group))

    fair = cost_of(list(cost)) / count
    groups = [
        group
        for tests in _grouped(cost, should_stay)
        for group in ([tests] if cost_of(tests) <= fair else _grouped(tests, must_stay))
    ]
    shares: list[set[str]] = [set() for _ in range(count)]
    loads = [0.0] * count
    for group in sorted(groups, key=cost_of, reverse=True):
        lightest = loads.index(min(loads))
        shares[lightest].update(group)
        loads[lightest] += cost_of(group)
    return shares


def note_collection(journal: Journal, names: Iterable[str]) -> None:
    journal.write(collection=hashlib.sha256(ascii(sorted(names)).encode()).hexdigest())


def own_share(
    journal: Journal, orders: dict[str, Any], names: list[str], *keys: Callable[[str], str]
) -> set[str]:
    """`keys` are the last arguments of split()."""
    note_collection(journal, names)
    return split(names, orders["durations"], orders["shards"], *keys)[int(orders["shard"])]
