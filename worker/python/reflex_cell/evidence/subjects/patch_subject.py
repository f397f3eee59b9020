"""A patch, as the checks of evidence see it.

The new side is the job's own tree, TOP. The old side is a mirror of it, with the base's version of
each changed file. reflex_probe/elsewhere.py keeps the old side's imports out of TOP.
"""

import os
import re
import signal
import socket
import sys
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any, NoReturn

import reflex_probe
import reflex_site
from reflex_cell.evidence import Budget, Side
from reflex_cell.evidence.case import Terms
from reflex_cell.evidence.subject import File, Process
from reflex_cell.evidence.subjects import mirror
from reflex_cell.evidence.subjects.children import Child
from reflex_cell.repository import GIVEN, SCRATCH, TOP, Unusable, bytecode, launch, patched_tree
from reflex_cell.repository import remove, tree
from reflex_cell.repository.reach_table import Reach
from reflex_cell.repository.tree_index import ORIGINAL, USUAL_TIME_S
from reflex_install import records
from reflex_probe import startup
from reflex_runners import PROBE_FOLDER

_SIDES = SCRATCH / "sides"
_BUILT = SCRATCH / "built"  # What the base's build wrote.
_GIVEN_NAMES = ("reach", "coverage.old", "coverage.new")
_TEST = re.compile(r"(^|/)(tests?|testing)/|(^|/)(test_[^/]*|[^/]*_tests?|tests?|conftest)\.py$")
_START_S = 10
_FILE_BYTES_MAX = 8 << 20


def _content(top: Path, path: str) -> bytes | None:
    """A link has no content of its own, and a file too large to judge counts as empty."""
    place = top / path
    if not os.path.isfile(place) or os.path.realpath(place) != str(place):
        return None
    return place.read_bytes() if place.stat().st_size <= _FILE_BYTES_MAX else b""


def _original(path: str) -> Path | None:
    place = ORIGINAL / path
    return place if place.is_symlink() or place.is_file() else None


def _moved(text: str, top: Path) -> str:
    return re.sub(rf"{TOP}(?![\w.-])", str(top), text)


def _become(command: list[str], variables: dict[str, str]) -> NoReturn:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and a program must not.
        signal.signal(number, signal.SIG_DFL)
    os.execvpe(command[0], command, variables)


class PatchSubject:
    is_reflex = False
    has_old = runs_as_main = True

    def __init__(self, terms: Terms) -> None:
        self._terms = terms
        self._changes = patched_tree.unpack()
        paths, tests = sorted(self._changes.written + self._changes.deleted), set(terms.test_files)
        self.files = [
            File(it, _content(ORIGINAL, it), _content(TOP, it), it in tests) for it in paths
        ]
        self.given = {it: (GIVEN / it).read_bytes() for it in _GIVEN_NAMES if (GIVEN / it).exists()}
        self.reach = Reach.decode(self.given.pop("reach")) if "reach" in self.given else None
        bytecode.bring_back(self._changes.written)
        remove(GIVEN)
        self._built: dict[str, Path | None] = {}
        has_code = any(it.path.endswith(".py") and not it.is_test for it in self.files)
        if has_code and terms.due != ["static"]:
            self._build_both()
            self._top("old")  # It is copied before any test can write in the tree.

    def _build(self) -> int:
        if self._terms.build:
            return launch.run(["sh", "-ec", self._terms.build], {})
        return launch.run(["true"], {})  # This brings the installed projects up to date.

    def _build_both(self) -> None:
        """A build knows the repository by its whole path. So the base is built there too, first,
        and what that writes is set aside for the old side."""
        venv = Path(reflex_site.VENV)
        projects = records.load(venv)
        if not self._terms.build and not projects:
            return
        if self._terms.build or any(it.generated or not it.is_reusable for it in projects.values()):
            paths = [it.path for it in self.files]
            patched = mirror.set_aside(TOP, paths, SCRATCH / "patched")
            mirror.replace(TOP, {it: _original(it) for it in paths})
            before = tree.stamps()
            self._build()
            written = tree.written_since(before, tree.stamps())
            self._built = mirror.set_aside(TOP, written, _BUILT)
            mirror.replace(TOP, {it: _original(it) for it in written} | patched)
            for path in filter(patched.get, paths):  # make must see that they have changed again.
                os.utime(TOP / path, follow_symlinks=False)
            if projects:
                records.save(venv, projects)
        before = tree.stamps()
        if status := self._build():
            raise Unusable(f"the build ended with status {status}, although it had worked before")
        # The old side must have nothing that only the new side's build makes.
        for path in tree.written_since(before, tree.stamps()):
            self._built.setdefault(path, _original(path))

    def _top(self, side: Side, with_new_tests: bool = False) -> Path:
        if side == "new":
            return TOP
        with_new_tests &= any(it.is_test for it in self.files)
        copy = _SIDES / ("mixed" if with_new_tests else "old") / TOP.name
        if not copy.exists():
            paths = [it.path for it in self.files if not (with_new_tests and it.is_test)]
            others = {it: _original(it) for it in paths}
            mirror.make(TOP, copy, self._changes.stamps, others | self._built)
            # The base's bytecode is of files that have this time.
            for path in (it for it in others.keys() - self._built.keys() if others[it]):
                os.utime(copy / path, (USUAL_TIME_S, USUAL_TIME_S), follow_symlinks=False)
        return copy

    def top(self, side: Side) -> Path:
        return self._top(side)

    @cached_property
    def _launch(self) -> launch.Launch:
        Path(PROBE_FOLDER).mkdir(exist_ok=True)
        return launch.Launch(list(self._terms.command), {})

    @cached_property
    def _roots(self) -> list[Path]:
        """The folders that modules are imported from, with those that only the tests add."""
        roots = [it for it in launch.python_path(self._launch.layer) if it.is_relative_to(TOP)]
        for path, name in self.reach.modules.items() if self.reach else ():
            stem = path.removesuffix(".py").removesuffix("/__init__")
            if f"/{stem}".endswith(end := "/" + name.replace(".", "/")):
                roots.append(Path(f"{TOP}/{stem}".removesuffix(end)))
        return list(dict.fromkeys(roots))

    def module_of(self, path: str) -> str | None:
        names = []
        for root in sorted(self._roots, key=lambda it: -len(it.parts)):
            if PurePath(path).suffix == ".py" and (TOP / path).is_relative_to(root):
                parts = (TOP / path).relative_to(root).with_suffix("").parts
                parts = parts[:-1] if parts[-1] == "__init__" else parts
                names += [".".join(parts)] if parts and all(map(str.isidentifier, parts)) else []
        known = self.reach.modules.get(path) if self.reach else None
        return known if known in names else names[0] if names else None

    def test_files(self, side: Side) -> list[str]:
        paths = {it for it in self._changes.stamps if _TEST.search(it)}
        for file in self.files:
            paths.discard(file.path)
            if file.is_test and getattr(file, side) is not None:
                paths.add(file.path)
        return sorted(it for it in paths if it.endswith(".py"))

    def _enter(self, top: Path, orders: dict[str, Any], forks: bool) -> dict[str, str]:
        """A child calls this. It returns the variables for a program that the child may become."""
        orders = orders | {"top": str(top)} | ({} if top == TOP else {"home": str(TOP)})
        # Sets must have one order on both sides. Forks of one process have that already.
        variables = {"PYTHONHASHSEED": "0"} | self._launch.environment | startup.leave(orders)
        variables = {name: _moved(it, top) for name, it in variables.items()}
        if forks:
            self._launch.become_python()
            os.environ.update(variables)
            startup.follow(orders)
        os.chdir(top)
        return variables

    def start(self, side: Side, entry: str, argument: Any) -> Process:
        top, forks = self._top(side), self._launch.can_fork
        roots = [_moved(str(it), top) for it in self._roots]

        def work(channel: socket.socket) -> None:
            variables = self._enter(top, {}, forks)
            if not forks:
                channel.set_inheritable(True)
                words = ["python3", "-m", "reflex_probe.entry", *roots, str(channel.fileno())]
                _become(words, variables)
            sys.path += [it for it in roots if it not in sys.path]
            reflex_probe.find(entry)(channel, argument)

        child = Child(work)
        if not forks:
            with suppress(OSError):  # Whoever reads the channel will find that it has gone.
                reflex_probe.send(child.channel, [entry, argument], Budget(_START_S))
        return child

    def start_tests(self, side: Side, orders: dict[str, Any], with_new_tests: bool) -> Process:
        top, arguments = self._top(side, with_new_tests), self._launch.pytest_arguments
        forks = arguments is not None and self._launch.can_fork

        def work(channel: socket.socket) -> None:
            variables = self._enter(top, orders, forks)
            if forks:
                launch.run_pytest([_moved(it, top) for it in arguments or ()])
            _become([_moved(it, top) for it in self._launch.command], variables)

        return Child(work)
