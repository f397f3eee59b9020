"""Names unittest's tests as pytest would name them."""

from __future__ import annotations

import os
import re
import sys
import unittest
from typing import Any, Iterator

_FIXTURE = re.compile(r"(\w+) \((.+)\)")
# A test that has the id of an earlier one carries its own name in this attribute.
_NAME = "_reflex_name"
FAILED_IMPORTS = ("_FailedTest", "ModuleSkipped")


def cases(suite: Any) -> Iterator[Any]:
    if isinstance(suite, unittest.BaseTestSuite):
        for test in suite:
            yield from cases(test)
    elif hasattr(suite, "id"):
        yield suite


class Names:
    def __init__(self, top: str) -> None:
        self._top, self._folder = top, os.getcwd()
        self._files: dict[str, str] = {}

    def file_of(self, module: str) -> str:
        if module not in self._files:
            path = getattr(sys.modules.get(module), "__file__", None)
            path = path and os.path.relpath(os.path.join(self._folder, path), self._top)
            self._files[module] = path if path and not path.startswith("..") else module
        return self._files[module]

    def _from_id(self, test: Any) -> str:
        kind, dotted = type(test), str(test.id())
        if kind.__module__ == "unittest.loader" and kind.__name__ in FAILED_IMPORTS:
            return str(test._testMethodName)
        fixture = _FIXTURE.fullmatch(dotted) if kind.__name__ == "_ErrorHolder" else None
        dotted = f"{fixture[2]}.{fixture[1]}" if fixture else dotted
        module = kind.__module__
        if not dotted.startswith(f"{module}."):  # It is a doctest, say, or stands for a fixture.
            module = dotted
            while module and module not in sys.modules:
                module = module.rpartition(".")[0]
        if not module:
            return dotted
        return f"{self.file_of(module)}::{dotted[len(module) + 1 :].replace('.', '::', 1)}"

    def of(self, test: Any) -> str:
        return getattr(test, "__dict__", {}).get(_NAME) or self._from_id(test)

    def give(self, suite: Any) -> dict[str, Any]:
        """Returns the suite's tests in their order, each by a name of its own."""
        tests: dict[str, Any] = {}
        repeats: dict[str, int] = {}
        for case in cases(suite):
            name = self._from_id(case)
            repeats[name] = repeats.get(name, 0) + 1
            if repeats[name] > 1:
                name = f"{name} ({repeats[name]})"
                setattr(case, _NAME, name)
            tests[name] = case
        return tests
