"""The pytest plugins that hand a collected suite to session.py. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import _imp
import sys
from contextlib import suppress
from typing import Any, Iterator

from reflex_probe import lines, session, startup
from reflex_pytest.hooks import hookimpl
from reflex_pytest.recorder import Recorder
from reflex_pytest.selection import FileFilter, prefix_of
from reflex_pytest.subtests import Subtests
from reflex_runners.journal import BAD, Test


def _correct_cached_paths() -> None:
    """The bytecode of a test may come from another side's folder. Python would correct the path in
    it, but pytest does not."""
    rewrite: Any = sys.modules["_pytest.assertion.rewrite"]
    read = rewrite._read_pyc

    def read_and_correct(source: Any, *rest: Any, **keywords: Any) -> Any:
        if code := read(source, *rest, **keywords):
            getattr(_imp, "_fix_co_filename")(code, str(source))
        return code

    rewrite._read_pyc = read_and_correct


class _Runner:
    def __init__(self) -> None:
        self._outcome = "error"
        self._broken: list[str] = []

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self._broken.append(report.nodeid)

    @hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> Iterator[None]:
        early_config.known_args_namespace.no_cov = True  # pytest-cov would displace our tracer.
        yield

    @hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Iterator[None]:
        # The job's forks take the place of xdist's workers, and nobody reads what pytest prints.
        ours = dict(numprocesses=0, dist="no", tx=[], distload=False, no_cov=True, tbstyle="native")
        vars(config.option).update(ours, continue_on_collection_errors=True, maxfail=0)
        yield

    def _note(self, unit: str, results: list[Test]) -> None:
        bad = [it["outcome"] for it in results if it["outcome"] in BAD]
        own = [it["outcome"] for it in results if it["name"] == unit]
        self._outcome = (bad or own or ["passed"])[0]

    def _run(self, items: dict[str, Any], steps: session.Steps) -> None:
        awaited = item = None
        for name, following in steps:
            if awaited and awaited != name:
                _tear_down(item)
            item, awaited, self._outcome = items[name], following, "error"
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=items.get(following or ""))
            steps.outcome = self._outcome
        if awaited:
            _tear_down(item)

    @hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        self._serve(session.config, session.items)
        return True

    def _serve(self, config: Any, collected: list[Any]) -> None:
        prefix = prefix_of(config, startup.orders["top"])
        config.pluginmanager.register(Recorder(prefix, self._note))
        items = {prefix + it.nodeid: it for it in collected}
        broken = [prefix + it for it in self._broken]
        session.serve(list(items), broken, lambda steps: self._run(items, steps))

    def pytest_sessionfinish(self, session: Any) -> None:
        session.exitstatus = 0  # The command may have another runner after this one.


def _tear_down(item: Any) -> None:
    """Ends the fixtures that were kept for a test which has not come."""
    state = item.session._setupstate
    with suppress(Exception):
        state.teardown_all() if hasattr(state, "teardown_all") else state.teardown_exact(None)


def plugins() -> list[object]:
    """Returns none for a pytest that is to run as usual."""
    if not session.claim():
        return []
    _correct_cached_paths()
    lines.speed_up()
    return [_Runner(), Subtests(), FileFilter(startup.orders["top"], set(startup.orders["files"]))]
