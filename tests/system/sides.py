"""Runs the checks of evidence on two plain folders, with no fleet and no cell.

    with sides.case_of(tmp_path, old={"m.py": ..., "test_m.py": ...}, new={"m.py": ...}) as case:
        section = coverage.check(case, Budget(10))

Import this module before any of reflex_cell.
"""

import contextlib
import importlib
import os
import sys
import types
from pathlib import Path

import pytest

SOURCES = Path(__file__).parents[2] / "worker/python"
sys.path.append(str(SOURCES))
sys.modules.setdefault("_reflex", types.ModuleType("_reflex")).set_private = lambda on: None

reflex_probe = importlib.import_module("reflex_probe")
startup = importlib.import_module("reflex_probe.startup")
pytest_runner = importlib.import_module("reflex_probe.pytest_runner")
cases = importlib.import_module("reflex_cell.evidence.case")
children = importlib.import_module("reflex_cell.evidence.subjects.children")
File = importlib.import_module("reflex_cell.evidence.subject").File


def is_test(path):
    return any(it.startswith(("test", "conftest")) for it in path.split("/"))


class Folders:
    """A Subject. Its trees are dictionaries of each file's text, by its path."""

    def __init__(self, folder, old, new):
        self.has_old, self.given, self.reach, self.runs_as_main = old is not None, {}, None, True
        old = old or {}
        new = {path: it for path, it in (old | new).items() if it is not None}
        mixed = {path: it for path, it in old.items() if not is_test(path)}
        mixed |= {path: it for path, it in new.items() if is_test(path)}
        self._folder, self._trees = folder, {"old": old, "new": new, "mixed": mixed}
        for name, files in self._trees.items():
            (folder / name).mkdir(parents=True)
            for path, text in files.items():
                (folder / name / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / name / path).write_bytes(text.encode())
        old, new = ({path: text.encode() for path, text in it.items()} for it in (old, new))
        changed = sorted(it for it in old | new if old.get(it) != new.get(it))
        self.files = [File(it, old.get(it), new.get(it), is_test(it)) for it in changed]
        self.is_reflex = any(it.startswith("reflexes/sandbox/") for it in changed)

    def top(self, side):
        return self._folder / side

    def module_of(self, path):
        name = path.removeprefix("src/").removesuffix(".py").removesuffix("/__init__")
        return name.replace("/", ".")

    def test_files(self, side):
        return sorted(it for it in self._trees[side] if is_test(it) and it.endswith(".py"))

    def _roots(self, side):
        return [str(self.top(side) / "src"), str(self.top(side))]

    def start(self, side, entry, argument):
        def work(channel):
            os.chdir(self.top(side))
            sys.path[:0] = self._roots(side)
            reflex_probe.find(entry)(channel, argument)

        return children.Child(work)

    def start_tests(self, side, orders, with_new_tests):
        name = "mixed" if with_new_tests and side == "old" else side

        def work(channel):
            os.chdir(self.top(name))
            sys.path[:0] = self._roots(name)
            sys.modules.pop("conftest", None)
            os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
            startup.follow(orders | {"top": os.getcwd()})
            pytest.main(["-p", "no:cacheprovider", "--rootdir=."], pytest_runner.plugins())

        return children.Child(work)


@contextlib.contextmanager
def case_of(folder, old, new, **terms):
    """`new` has only the files that differ, with None for one that is deleted. `old` is None for a
    first version. `terms` are the job's inputs."""
    try:
        yield cases.Case(Folders(Path(folder), old, new), cases.Terms(**terms))
    finally:
        children.end_all()
