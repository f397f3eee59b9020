"""A pytest plugin that runs a part of the command job's suite: some named tests, or one shard.

PYTEST_DONT_REWRITE
"""

import hashlib
import os
from typing import Any

import pytest

from reflex_pytest.hooks import hookimpl

# pytest itself spends about this long on a test, so that a quick test does not count as free.
_OVERHEAD_MS = 0.5


def _file_of(name: str) -> str:
    return name.partition("::")[0]


def _tests_behind(name: str) -> list[str]:
    """The name may be a subtest's, TEST[ID], and a subtest runs only with its whole test."""
    return [name, *(name[:place] for place, letter in enumerate(name) if letter == "[")]


def split(names: list[str], durations: dict[str, float], count: int) -> list[set[str]]:
    """Splits the tests into shares of about equal time, which depend on nothing but the arguments.

    A file's tests stay together, since they often share fixtures and state, unless that one file
    would take longer than a share.
    """
    known = [durations[name] for name in sorted(names) if name in durations]
    usual = sum(known) / len(known) if known else 0
    cost = {name: durations.get(name, usual) + _OVERHEAD_MS for name in sorted(names)}
    files: dict[str, list[str]] = {}
    for name in cost:
        files.setdefault(_file_of(name), []).append(name)

    def cost_of(group: list[str]) -> float:
        return sum(map(cost.__getitem__, group))

    fair = cost_of(list(cost)) / count
    groups = [
        group
        for tests in files.values()
        for group in ([tests] if cost_of(tests) <= fair else [[name] for name in tests])
    ]
    shares: list[set[str]] = [set() for _ in range(count)]
    loads = [0.0] * count
    for group in sorted(groups, key=cost_of, reverse=True):
        lightest = loads.index(min(loads))
        shares[lightest].update(group)
        loads[lightest] += cost_of(group)
    return shares


class Selector:
    """Deselects the tests that are not this job's to run."""

    def __init__(self, orders: dict[str, Any], prefix: str) -> None:
        self._orders, self._prefix = orders, prefix
        self.shard: int = orders["shard"]
        self._files = {_file_of(name) for name in orders["only"] or ()}
        # A hash of the names, equal in shards that split the same tests.
        self.collection: str | None = None

    if hasattr(pytest, "version_tuple"):  # 7 or later; an earlier one collects all the files

        def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
            if not self._files or collection_path.name == "__init__.py" or collection_path.is_dir():
                return None
            return os.path.relpath(collection_path, self._orders["top"]) not in self._files or None

    @hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, config: Any, items: list[Any]) -> None:
        names = [self._prefix + item.nodeid for item in items]
        if self._orders["shards"] > 1:
            self.collection = hashlib.sha256(ascii(sorted(names)).encode()).hexdigest()
            shares = split(names, self._orders["durations"], self._orders["shards"])
            wanted = shares[self.shard]
        elif self._files:
            wanted = {test for name in self._orders["only"] for test in _tests_behind(name)}
        else:
            return
        others = [item for item, name in zip(items, names) if name not in wanted]
        items[:] = [item for item, name in zip(items, names) if name in wanted]
        config.hook.pytest_deselected(items=others)
