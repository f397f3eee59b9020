"""Finds a Python repository's tests, and the command that runs them, for python.py."""

import os
import re
from collections import deque
from pathlib import PurePath
from typing import Any

from reflex_cell.repository import TOP
from reflex_install.manifest import read_ini, read_text, read_toml, table

# The search is part of every survey, so it gives up in a large tree.
_ENTRIES_MAX, _FILES_MAX = 4000, 200
_TEST_FOLDERS = ("tests", "test", "testing")
_OTHER_MANIFESTS = ("package.json", "go.mod", "Cargo.toml", "pom.xml", "CMakeLists.txt")
_SECTIONS = {"pytest.ini": "pytest", "tox.ini": "pytest", "setup.cfg": "tool:pytest"}
_SKIPPED = re.compile(r"\..*|node_modules|venv|build|dist|vendor|third_party|__pycache__")
_COLLECTED = re.compile(r"test_.*\.py|.*_test\.py")  # pytest finds these by itself.
_TEST_FILE = re.compile(rf"{_COLLECTED.pattern}|tests?\.py|conftest\.py")
_NEEDS_PYTEST = re.compile(r"(?m)\bpytest\b|^(async )?def test|^class Test\w*(\((object)?\))?:")


def pytest_settings() -> dict[str, Any] | None:
    """Returns None if no file has a section for pytest."""
    for name, section in _SECTIONS.items():
        if (found := read_ini(TOP / name).get(section)) is not None:
            return found
    found = table(read_toml(TOP / "pyproject.toml"), "tool", "pytest")
    # pytest 9 was the first to read settings that are not under `ini_options`.
    return table(found, "ini_options") or ({"minversion": "9"} | found if found else None)


def _search(is_anywhere: bool) -> tuple[list[PurePath], bool]:
    """Returns the test files, and whether that is all of them."""
    found: list[PurePath] = []
    queue, count = deque([PurePath()]), 0
    while queue and count < _ENTRIES_MAX and len(found) < _FILES_MAX:
        folder = queue.popleft()
        for entry in sorted(os.scandir(TOP / folder), key=lambda it: it.name):
            count += 1
            if _TEST_FILE.fullmatch(entry.name):
                found.append(folder / entry.name)
            elif entry.is_dir(follow_symlinks=False) and not _SKIPPED.fullmatch(entry.name):
                if entry.name in _TEST_FOLDERS:
                    queue.appendleft(folder / entry.name)
                elif is_anywhere or folder.parts:
                    queue.append(folder / entry.name)
    return found, not queue


def _is_discovered(path: PurePath, start: PurePath) -> bool:
    """unittest looks only at files named test*.py, and only in packages beneath its start."""
    between = (it for it in path.parents if it.is_relative_to(start) and it != start)
    is_named = path.name.startswith("test") and path.is_relative_to(start)
    return is_named and all((TOP / it / "__init__.py").exists() for it in between)


def _unittest_command(files: list[PurePath]) -> list[str] | None:
    """Returns None unless unittest would run every test that pytest would."""
    if any(_NEEDS_PYTEST.search(read_text(TOP / it)) for it in files):
        return None
    if not any("TestCase" in read_text(TOP / it) for it in files):
        return None
    if (TOP / "manage.py").exists():
        return ["python", "manage.py", "test"]
    for start in (PurePath(), files[0].parent):
        if all(_is_discovered(it, start) for it in files):
            where = ["discover", "-s", str(start)] if start.parts else []
            return ["python", "-m", "unittest", *where]
    return None


def command(is_python: bool, wants_pytest: bool) -> list[str] | None:
    """`is_python` says that the tree has one of Python's usual files. Without one, a script deep in
    a repository of another language does not count as its tests."""
    if pytest_settings() is not None:
        return ["pytest"]
    files, is_all = _search(is_python or not any((TOP / it).exists() for it in _OTHER_MANIFESTS))
    tests = [it for it in files if it.name != "conftest.py"]
    if tests and is_all and tests == files and not wants_pytest:
        if found := _unittest_command(tests):
            return found
    if any(_COLLECTED.fullmatch(it.name) for it in tests):
        return ["pytest"]
    named = [str(it) for it in tests if re.search(r"\bdef test", read_text(TOP / it))]
    return ["pytest", *named] if named else None
