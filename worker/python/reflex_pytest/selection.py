"""A pytest plugin that runs a part of the command job's suite: some named tests, or one shard.

It also leaves out the tests that an earlier run of the session has settled, and it can have certain
files run in place of the command's own choice. PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import os
from typing import Any

import pytest

from reflex_pytest.hooks import hookimpl
from reflex_runners import shards, subtests
from reflex_runners.journal import Journal


def prefix_of(config: Any, top: str) -> str:
    """pytest names a test from its rootdir, and we from the top of the repository."""
    rootdir = os.path.relpath(getattr(config, "rootpath", None) or config.rootdir, top)
    return "" if rootdir.startswith((".", "/")) else f"{rootdir}/"


class FileFilter:
    """Collects only these files, or all if there is none."""

    def __init__(self, top: str, files: set[str]) -> None:
        self._top, self._files = top, files

    if hasattr(pytest, "version_tuple"):  # 7 or later; an earlier one collects all the files

        def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
            if not self._files or collection_path.name == "__init__.py" or collection_path.is_dir():
                return None
            return os.path.relpath(collection_path, self._top) not in self._files or None


class Selector(FileFilter):
    """Deselects the tests that are not this job's to run."""

    def __init__(
        self, journal: Journal, orders: dict[str, Any], settled: dict[str, bool], prefix: str
    ) -> None:
        self._journal, self._orders, self._settled, self._prefix = journal, orders, settled, prefix
        super().__init__(orders["top"], {shards.file_of(name) for name in orders["only"] or ()})

    @hookimpl(tryfirst=True)
    def pytest_collection(self, session: Any) -> None:
        if files := self._orders.get("files"):
            config = session.config
            config.args = [os.path.join(self._orders["top"], it) for it in files]
            config.option.keyword = config.option.markexpr = ""
            config.option.deselect = config.option.ignore = config.option.ignore_glob = None
            config.option.pyargs = False

    @hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, config: Any, items: list[Any]) -> None:
        names = [self._prefix + item.nodeid for item in items]
        if self._orders["shards"] > 1:
            wanted = shards.own_share(self._journal, self._orders, names)
        elif self._files:
            wanted = subtests.tests_behind(self._orders["only"])
        elif self._settled:
            wanted = set(names)
        else:
            return
        wanted -= set(self._settled)
        others = [item for item, name in zip(items, names) if name not in wanted]
        items[:] = [item for item, name in zip(items, names) if name in wanted]
        config.hook.pytest_deselected(items=others)
