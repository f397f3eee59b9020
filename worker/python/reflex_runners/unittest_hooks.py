"""Wraps unittest's loader and runner. on_import.py calls install() once unittest is imported.

Many programs import unittest only for its mocks, so the rest is imported when a test is loaded.
"""

from __future__ import annotations

import functools
import unittest


def _wrap(owner: type, name: str, ours: str) -> None:
    original = getattr(owner, name)

    @functools.wraps(original)
    def method(*arguments: object, **keywords: object) -> object:
        from reflex_runners import unittest_session

        return getattr(unittest_session, ours)(original, *arguments, **keywords)

    setattr(owner, name, method)


def install() -> None:
    _wrap(unittest.TextTestRunner, "run", "run_tests")
    _wrap(unittest.TestLoader, "_get_module_from_name", "import_tests")
