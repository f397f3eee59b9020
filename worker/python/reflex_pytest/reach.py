"""A pytest plugin that tells reflex_runners/reach.py where each test ends. PYTEST_DONT_REWRITE"""

from __future__ import annotations

from typing import Any, Iterator

from reflex_pytest.hooks import hookimpl
from reflex_runners.reach import Log


class Reach:
    def __init__(self, log: Log, prefix: str) -> None:
        self._log, self._prefix = log, prefix

    @hookimpl(trylast=True)
    def pytest_collection_finish(self) -> None:
        self._log.note(None)

    @hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        yield
        self._log.note(self._prefix + item.nodeid)

    def pytest_unconfigure(self) -> None:
        self._log.close()
