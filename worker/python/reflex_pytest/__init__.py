"""The fleet's pytest plugin, which comes into any pytest that a command starts.

PYTEST_PLUGINS brings it in, or an entry point does where the command has cleaned its environment.
It runs under any Python from 3.8 on and any pytest from 6 on, so it imports nothing of reflex_cell.
It reports through a journal, as reflex_runners/journal.py describes. PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Any

import pytest

from reflex_pytest import own_files
from reflex_pytest.hangs import Hangs
from reflex_pytest.hooks import hookimpl
from reflex_pytest.reach import Reach
from reflex_pytest.recorder import Recorder
from reflex_pytest.selection import Selector, prefix_of
from reflex_pytest.subtests import Subtests
from reflex_runners import PROBE_FOLDER, reach
from reflex_runners.journal import Journal, read_orders, session_around

# With one of these, pytest is not meant to run the tests.
_LISTING_OPTIONS = "help version markers collectonly showfixtures show_fixtures_per_test".split()
# The controller of xdist gives each worker the journal and its settled units under this key.
_FOR_WORKERS = "reflex_session"


class _Reporter:
    def __init__(self, journal: Journal, settled: dict[str, bool], prefix: str, shard: int) -> None:
        self._journal, self._settled, self._shard = journal, settled, shard
        self.recorder = Recorder(prefix, self._write)

    def _write(self, unit: str, tests: list[dict[str, Any]]) -> None:
        self._journal.write(unit=unit, tests=tests, replaces=True)

    @hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[_FOR_WORKERS] = (self._journal.path, self._settled)

    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        codes = pytest.ExitCode
        # The first shard is never left empty, so it alone says that there are no tests.
        if exitstatus == codes.NO_TESTS_COLLECTED and (self._shard > 0 or self._settled):
            session.exitstatus = codes.OK
        if session.exitstatus == codes.OK and not all(self._settled.values()):
            session.exitstatus = codes.TESTS_FAILED
        ran, due = self.recorder.finished, session.testscollected
        stopped = ran < due or exitstatus in (codes.INTERRUPTED, codes.INTERNAL_ERROR)
        self._journal.end(f"pytest stopped after {ran} of {due} tests" if stopped else None)


def _own_journal(config: Any) -> tuple[Journal, dict[str, bool]] | None:
    """Returns None for a pytest that one of the tests starts, whose results are not reported."""
    if hasattr(config, "workerinput"):
        given = config.workerinput.get(_FOR_WORKERS)
        return (Journal(given[0]), given[1]) if given else None
    if session_around() is not None or "PYTEST_CURRENT_TEST" in os.environ:
        return None
    try:
        journal = Journal.begin("pytest", f"pytest {sys.executable} {os.getcwd()}")
    except OSError:  # A test may start its pytest with fewer rights.
        return None
    return journal, journal.settled()


def pytest_addoption(pluginmanager: Any) -> None:
    """This is the earliest hook. In an evidence job, the job says which tests to run."""
    if os.path.exists(PROBE_FOLDER):
        from reflex_probe import pytest_runner

        for plugin in pytest_runner.plugins():
            pluginmanager.register(plugin)


def pytest_configure(config: Any) -> None:
    orders = read_orders()
    only_lists = any(getattr(config.option, name, False) for name in _LISTING_OPTIONS)
    own = orders and (orders["to_the_end"] or not only_lists) and _own_journal(config)
    if not orders or not own:
        return
    journal, settled = own
    config.add_cleanup(journal.close)
    if orders["to_the_end"]:
        config.option.continue_on_collection_errors = True
        config.option.maxfail = 0
    if orders["only"]:  # Only outcomes count, and the other styles parse the test's file.
        config.option.tbstyle = "native"

    prefix = prefix_of(config, orders["top"])
    plugins: list[object] = [Selector(journal, orders, settled, prefix), Subtests()]
    plugins.append(Hangs(config, journal, settled, prefix))
    if log := reach.open_log():
        plugins.append(Reach(log, prefix))
    if not orders["is_only_pytest"]:
        note = Path(f"{journal.path}.{os.getpid()}{own_files.SUFFIX}")
        plugins.append(own_files.OwnFiles(note, getattr(config.option, "xmlpath", None)))
    if not hasattr(config, "workerinput"):  # A worker of xdist reports through its controller.
        reporter = _Reporter(journal, settled, prefix, orders["shard"])
        plugins += [reporter.recorder, reporter]
    for plugin in plugins:
        config.pluginmanager.register(plugin)


@hookimpl(tryfirst=True)
def pytest_collection() -> None:
    """The tests see PYTEST_PLUGINS as the command gave it."""
    names = os.environ.get("PYTEST_PLUGINS", "").split(",")
    if __name__ in names:
        del os.environ["PYTEST_PLUGINS"]
        if others := [name for name in names if name not in ("", __name__)]:
            os.environ["PYTEST_PLUGINS"] = ",".join(others)
