"""A pytest plugin that says which test is running, and lets the watchdog fail one that hangs.

reflex_runners/hangs.py says how. PYTEST_DONT_REWRITE
"""

from __future__ import annotations

from typing import Any, Iterator

import pytest

from reflex_pytest.hooks import hookimpl
from reflex_runners.hangs import Watch
from reflex_runners.journal import Journal


class Hangs:
    def __init__(
        self, config: Any, journal: Journal, settled: dict[str, bool], prefix: str
    ) -> None:
        self._settled, self._prefix = settled, prefix
        # pytest calls each phase of a test, and each collector, from CallInfo.from_call().
        self._watch = Watch(journal, {"from_call": pytest.fail.Exception})
        config.add_cleanup(self._watch.ensure_exit)

    @hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Iterator[None]:
        if not isinstance(collector, pytest.File):
            yield
            return
        name = self._prefix + collector.nodeid
        if self._settled.get(name) is False:
            setattr(collector, "collect", list)  # An earlier run has reported its error.
        self._watch.note_running(name, collecting=True)
        yield
        self._watch.note_running(None)

    @hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        self._watch.note_running(self._prefix + item.nodeid)
        yield
        self._watch.note_running(None)
