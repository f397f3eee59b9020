"""A version of a reflex, as the checks of evidence see it.

Each side has a folder that is laid out as a workspace, with the suite, and with that side's source
and its files.
"""

import os
import shutil
import socket
import sys
from pathlib import Path
from typing import Any

import reflex_probe
import reflex_sandbox
from reflex_cell import own_files, preload, suite
from reflex_cell.evidence import Side, change
from reflex_cell.evidence.case import Terms
from reflex_cell.evidence.subject import File, Process
from reflex_cell.evidence.subjects.children import Child
from reflex_cell.repository.reach_table import Reach
from reflex_probe import pytest_runner, startup

_TOPS: dict[Side, Path] = {"new": Path("/sandbox"), "old": Path("/tmp/serving")}
_OLD_SOURCE = Path("/sandbox/given/old.py")
_OLD_FILES = "/sandbox/given/old.files"
_HOME = "reflexes/sandbox"


def _use_copy_of_memory(path: str) -> None:
    if os.path.exists(reflex_sandbox._SANDBOX_MEMORY):
        shutil.copyfile(reflex_sandbox._SANDBOX_MEMORY, path)
    else:
        Path(path).unlink(missing_ok=True)
    reflex_sandbox._SANDBOX_MEMORY = path


def _keep_memory_apart() -> None:
    """Each child starts with the environment's memory, and each of its forks with the child's."""
    child = os.getpid()
    _use_copy_of_memory(f"/tmp/memory.{child}")

    def in_fork() -> None:
        if os.getppid() == child:
            _use_copy_of_memory(f"/tmp/memory.{child}.fork")

    os.register_at_fork(after_in_child=in_fork)


class ReflexSubject:
    def __init__(self, terms: Terms) -> None:
        source = Path(sys.argv[0])
        self._name, self._path = source.stem, f"{_HOME}/{source.name}"
        self.has_old = _OLD_SOURCE.exists()
        self._declared: dict[Side, list[str]] = {
            "old": own_files.list_folder(_OLD_FILES),
            "new": own_files.paths,
        }
        old = {source.name: _OLD_SOURCE.read_bytes()} if self.has_old else {}
        old |= own_files.read(_OLD_FILES, self._declared["old"])
        new = own_files.read(own_files.FOLDER, [source.name, *own_files.paths])
        # The reflex's own file comes first, and is there even if only its other files have changed.
        self.files = [
            File(f"{_HOME}/{it}", old.get(it), new.get(it), is_test=False)
            for it in new | old
            if it == source.name or old.get(it) != new.get(it)
        ]
        self.given: dict[str, bytes] = {}
        self.reach: Reach | None = None
        names = [getattr(it, "name", None) for it in change.parse(self.files[0].new).body]
        self.is_reflex, self.runs_as_main = True, "run" not in names
        shutil.rmtree(_OLD_SOURCE.parent, ignore_errors=True)
        if self.has_old:
            shutil.copytree(_TOPS["new"], _TOPS["old"])
        own_files.write(str(_TOPS["old"] / _HOME), old)
        own_files.write(str(_TOPS["new"] / _HOME), new)

    def top(self, side: Side) -> Path:
        return _TOPS[side]

    def module_of(self, path: str) -> str | None:
        if not path.startswith(f"{_HOME}/"):
            return None
        name = own_files.module_of(path.removeprefix(f"{_HOME}/"))
        is_taken = name and path == self._path and preload.is_installed(name)
        return f"reflexes.sandbox.{name}" if is_taken else name

    def test_files(self, side: Side) -> list[str]:
        top = _TOPS[side]
        return sorted(str(it.relative_to(top)) for it in top.glob("tests/**/*.py"))

    def _enter(self, side: Side) -> None:
        os.chdir(_TOPS[side])
        sys.path.remove("/sandbox")
        preload.forget_those_for_jobs()
        _keep_memory_apart()
        suite.lead_imports_to(_TOPS[side] / self._path, self._declared[side])

    def start(self, side: Side, entry: str, argument: Any) -> Process:
        def work(channel: socket.socket) -> None:
            function = reflex_probe.find(entry)
            self._enter(side)
            function(channel, argument)

        return Child(work)

    def start_tests(self, side: Side, orders: dict[str, Any], with_new_tests: bool) -> Process:
        def work(channel: socket.socket) -> None:
            self._enter(side)
            startup.follow(orders | {"top": str(_TOPS[side])})
            suite.run_pytest(_TOPS[side], self._name, pytest_runner.plugins())

        return Child(work)
