"""Makes a suite of unittest's hold the tests of certain files, whatever its command has chosen."""

from __future__ import annotations

import os
import sys
import unittest


def _module_of(path: str) -> str:
    """Returns the name that imports the file, as a part of its package if it is in one."""
    folder, name = os.path.split(os.path.splitext(path)[0])
    while os.path.exists(os.path.join(folder, "__init__.py")):
        folder, package = os.path.split(folder)
        name = f"{package}.{name}"
    if folder not in sys.path:
        sys.path.insert(0, folder)
    return name


def of_files(top: str, files: list[str], loaded: dict[str, str]) -> unittest.TestSuite:
    """`loaded` has the modules that the command has taken tests from, by their files."""
    modules = [loaded.get(it) or _module_of(os.path.join(top, it)) for it in files]
    return unittest.TestLoader().loadTestsFromNames(modules)
