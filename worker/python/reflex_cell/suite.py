"""The test job: runs a reflex's suite under pytest.

/sandbox holds the suite where a workspace has it, in tests/reflex/. The tests share this process,
so they could forge its report.
"""

import builtins
import importlib.machinery
import importlib.util
import inspect
import os
import shutil
import sys
from pathlib import Path
from typing import Any

from reflex_cell import clip, own_files, preload, ready_pytest
from reflex_cell.memory.fresh import FreshMemory
from reflex_cell.warm_pytest import pytest
from reflex_pytest.recorder import Recorder
from reflex_pytest.subtests import Subtests

_DETAIL_BYTES_MAX = 4000


class _Recorder(Recorder):
    collected = 0

    def pytest_collection_finish(self, session: Any) -> None:
        self.collected = len(session.items)

    def why_not_passed(self, status: int) -> str | None:
        outcomes = [test["outcome"] for test in self.tests.values()]
        bad = outcomes.count("failed") + outcomes.count("error")
        if bad and not self.collected:
            return "the suite could not be loaded"
        if bad:
            return f"{bad} of {len(outcomes)} tests did not pass"
        if self.finished < self.collected or status not in (0, pytest.ExitCode.NO_TESTS_COLLECTED):
            return f"pytest stopped with status {status}, after {self.finished} tests"
        if not outcomes:
            return "no test was collected; name each one test_..."
        return None if "passed" in outcomes else "every test was skipped, or expected to fail"


def _shown(test: dict[str, Any]) -> dict[str, Any]:
    return {
        "name": test["name"].partition("::")[2] or os.path.basename(test["name"]),
        "outcome": test["outcome"],
        "wall_ms": test["wall_ms"],
        "detail": test["detail"] and clip(test["detail"], _DETAIL_BYTES_MAX).decode(),
    }


class _AsyncTests:
    """A pytest plugin. Without one, pytest skips `async def` tests, and a failing suite passes."""

    def pytest_pyfunc_call(self, pyfuncitem: Any) -> bool | None:
        if not inspect.iscoroutinefunction(pyfuncitem.obj):
            return None
        import asyncio

        wanted = inspect.signature(pyfuncitem.obj).parameters
        asyncio.run(pyfuncitem.obj(**{k: v for k, v in pyfuncitem.funcargs.items() if k in wanted}))
        return True


class _ReflexImporter:
    """Import hooks that lead the suite to the reflex under test, whatever other files lie beside
    the suite. The suite may import it as NAME or as reflexes.sandbox.NAME."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._tests = f"{path.parents[2]}/tests/"
        self._names = {f"reflexes.sandbox.{path.stem}"}
        self._plain_import = builtins.__import__
        self.was_imported = False

    def install(self) -> None:
        name = self._path.stem
        if preload.is_installed(name):
            # The reflex and pytest may need the module of that name themselves.
            setattr(builtins, "__import__", self._import_for_the_suite)
        else:
            self._names.add(name)
        sys.meta_path.insert(0, self)

    def _import_for_the_suite(self, name: str, *rest: Any, **keywords: Any) -> Any:
        caller = sys._getframe(1).f_code.co_filename
        if name == self._path.stem and caller.startswith(self._tests):
            return importlib.import_module(f"reflexes.sandbox.{name}")
        return self._plain_import(name, *rest, **keywords)

    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        if name in ("reflexes", "reflexes.sandbox"):
            folder = self._path.parents[2 - name.count(".")]
            return importlib.machinery.PathFinder.find_spec(name, [str(folder)])
        if name not in self._names:
            return None
        self.was_imported = True
        return importlib.util.spec_from_file_location(name, self._path)


def lead_imports_to(path: Path, files: list[str]) -> _ReflexImporter:
    """`path` is the reflex's place in a folder that is laid out as a workspace, and `files` are
    those that it has beside it there."""
    importer = _ReflexImporter(path)
    importer.install()
    own_files.enter(str(path.parent), files)
    sys.path.insert(0, str(path.parents[2]))
    return importer


def _suite_of(name: str) -> str:
    return f"tests/reflex/{name}_tests.py"


def run_pytest(top: Path, name: str, plugins: list[Any]) -> int:
    # The suite comes first, or pytest misses it after an option that its conftest.py is yet to add.
    arguments = [_suite_of(name), f"--rootdir={top}"]
    return ready_pytest.main(arguments, [*plugins, _AsyncTests(), FreshMemory(top / "reflexes")])


def run() -> dict[str, Any]:
    """The report opens with `passed`, which is all that the worker reads of it."""
    source = Path(sys.argv[0])
    suite = _suite_of(source.stem)
    if not os.path.exists(suite):
        return {"passed": False, "reason": f"there is no suite; write {suite}", "tests": []}
    home = Path("/sandbox/reflexes/sandbox")
    home.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, home / source.name)
    own_files.write(str(home), own_files.read(own_files.FOLDER, own_files.paths))
    importer = lead_imports_to(home / source.name, own_files.paths)

    recorder = _Recorder()
    status = run_pytest(Path("/sandbox"), source.stem, [recorder, Subtests()])
    reason = recorder.why_not_passed(status)
    if reason and not recorder.finished and not source.stem.isidentifier():
        reason += "; if it cannot be imported by its name, use only letters, digits and _ in that"
    return {
        "passed": reason is None,
        "reason": reason,
        "imported": importer.was_imported,
        "tests": list(map(_shown, recorder.tests.values())),
    }
