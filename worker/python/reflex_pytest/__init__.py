"""The fleet's pytest plugin, which comes into any pytest that a command starts.

PYTEST_PLUGINS brings it in, or an entry point does where the command has cleaned its environment.
It runs under a plain Python too, so it imports nothing of reflex_cell. PYTEST_DONT_REWRITE
"""

import contextlib
import json
import os
from pathlib import Path
from typing import Any

import pytest

from reflex_pytest import own_files
from reflex_pytest.hooks import hookimpl
from reflex_pytest.recorder import Recorder
from reflex_pytest.selection import Selector
from reflex_pytest.subtests import Subtests

# The command job writes the file ORDERS in this folder, and each session writes its report there.
FOLDER = Path("/sandbox/scratch/pytest")
ORDERS = "orders.json"
REPORT_SUFFIX = ".report"

# With one of these, pytest is not meant to run the tests.
_LISTING_OPTIONS = "help version markers collectonly showfixtures show_fixtures_per_test".split()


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


def _mark_of(pid: int) -> Path:
    """Returns the path of a file that exists while that process is in a pytest session."""
    return FOLDER / f"{pid}.running"


def _sessions_around() -> int:
    """Returns how many of this process and its ancestors are in a pytest session."""
    count, pid = 0, os.getpid()
    with contextlib.suppress(OSError):  # The job's own process is closed to the command.
        while pid:
            count += _mark_of(pid).exists()
            pid = int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[1])
    return count


def _is_the_commands_own(config: Any) -> bool:
    """Returns False for a pytest that one of the tests starts, whose results are not reported."""
    is_worker = hasattr(config, "workerinput")  # Its controller's session is around it.
    is_own = _sessions_around() <= is_worker and "PYTEST_CURRENT_TEST" not in os.environ
    mark = _mark_of(os.getpid())
    if not mark.exists():
        with contextlib.suppress(OSError):  # A test may start its pytest with fewer rights.
            mark.touch()
            config.add_cleanup(lambda: mark.unlink(missing_ok=True))
    return is_own


def pytest_configure(config: Any) -> None:
    if not (FOLDER / ORDERS).exists() or not _is_the_commands_own(config):
        return
    orders = json.loads((FOLDER / ORDERS).read_text())
    if orders["to_the_end"]:
        config.option.continue_on_collection_errors = True
        config.option.maxfail = 0
    if orders["only"]:  # Only outcomes count, and the other styles parse the test's file.
        config.option.tbstyle = "native"

    # pytest names a test from its rootdir, and we from the top of the repository.
    rootdir = os.path.relpath(config.rootdir, orders["top"])
    prefix = "" if rootdir.startswith((".", "/")) else f"{rootdir}/"
    selector = Selector(orders, prefix)
    config.pluginmanager.register(selector)
    config.pluginmanager.register(Subtests())
    stem = f"{len(os.listdir(FOLDER)):06}.{os.getpid()}"
    if not orders["is_only_pytest"]:
        junit_path = getattr(config.option, "xmlpath", None)
        config.pluginmanager.register(
            own_files.OwnFiles(FOLDER / f"{stem}{own_files.SUFFIX}", junit_path)
        )
    only_lists = any(getattr(config.option, name, False) for name in _LISTING_OPTIONS)
    # A worker of xdist reports through its controller.
    if not hasattr(config, "workerinput") and (orders["to_the_end"] or not only_lists):
        recorder = Recorder(prefix)
        config.pluginmanager.register(recorder)
        config.pluginmanager.register(
            _Reporter(FOLDER / f"{stem}{REPORT_SUFFIX}", recorder, selector)
        )


@hookimpl(tryfirst=True)
def pytest_collection() -> None:
    """The tests see PYTEST_PLUGINS as the command gave it."""
    names = os.environ.get("PYTEST_PLUGINS", "").split(",")
    if __name__ in names:
        del os.environ["PYTEST_PLUGINS"]
        if others := [name for name in names if name not in ("", __name__)]:
            os.environ["PYTEST_PLUGINS"] = ",".join(others)
