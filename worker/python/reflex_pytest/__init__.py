"""The fleet's pytest plugin, which PYTEST_PLUGINS brings into any pytest that a command starts.

It runs under a plain Python too, so it imports nothing of reflex_cell. PYTEST_DONT_REWRITE
"""

import json
import os
from pathlib import Path
from typing import Any

import pytest

from reflex_pytest.recorder import Recorder
from reflex_pytest.selection import Selector

# A folder that has the file ORDERS. Each session writes its report there.
FOLDER_VARIABLE = "REFLEX_PYTEST"
ORDERS = "orders.json"
REPORT_SUFFIX = ".report"


class _Reporter:
    def __init__(self, path: Path, recorder: Recorder, selector: Selector) -> None:
        self._path, self._recorder, self._selector = path, recorder, selector
        self._write(tests=[], why_unfinished="pytest ended in the middle of its session")

    def _write(self, **report: Any) -> None:
        self._path.write_text(json.dumps(report))

    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        # The first shard is never left empty, so it alone says that there are no tests.
        if exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED and self._selector.shard > 0:
            session.exitstatus = pytest.ExitCode.OK
        ran, due = self._recorder.finished, session.testscollected
        stopped = ran < due or exitstatus in (
            pytest.ExitCode.INTERRUPTED,
            pytest.ExitCode.INTERNAL_ERROR,
        )
        self._write(
            tests=list(self._recorder.tests.values()),
            why_unfinished=f"pytest stopped after {ran} of {due} tests" if stopped else None,
            collection=self._selector.collection,
        )


def pytest_configure(config: Any) -> None:
    if FOLDER_VARIABLE not in os.environ:
        return
    folder = Path(os.environ[FOLDER_VARIABLE])
    orders = json.loads((folder / ORDERS).read_text())
    if orders["to_the_end"]:
        config.option.continue_on_collection_errors = True
        config.option.maxfail = 0
    if orders["only"]:  # only their outcomes count, and the other styles parse the test's file
        config.option.tbstyle = "native"

    # pytest names a test from its rootdir, and we from the top of the repository.
    rootdir = os.path.relpath(config.rootdir, orders["top"])
    prefix = "" if rootdir.startswith((".", "/")) else f"{rootdir}/"
    selector = Selector(orders, prefix)
    config.pluginmanager.register(selector)
    if not hasattr(config, "workerinput"):  # a worker of xdist reports through its controller
        recorder = Recorder(prefix)
        path = folder / f"{len(os.listdir(folder)):06}.{os.getpid()}{REPORT_SUFFIX}"
        config.pluginmanager.register(recorder)
        config.pluginmanager.register(_Reporter(path, recorder, selector))


@pytest.hookimpl(tryfirst=True)  # type: ignore[misc]
def pytest_collection() -> None:
    """A pytest that one of the tests starts is that test's own affair."""
    if os.environ.pop(FOLDER_VARIABLE, None):
        others = [name for name in os.environ.pop("PYTEST_PLUGINS", "").split(",")[1:] if name]
        if others:
            os.environ["PYTEST_PLUGINS"] = ",".join(others)
