"""Tells which tests a change has added or edited, by their names."""

import ast
import re
from collections.abc import Iterator
from functools import cached_property

from reflex_cell.evidence import change
from reflex_cell.evidence.change import Function
from reflex_cell.evidence.subject import Subject


def _tests(node: ast.AST, prefix: str = "") -> Iterator[tuple[str, change.Definition]]:
    for it in getattr(node, "body"):
        if isinstance(it, ast.ClassDef):
            yield from _tests(it, f"{prefix}{it.name}::")
        elif isinstance(it, ast.FunctionDef | ast.AsyncFunctionDef) and it.name.startswith("test"):
            yield prefix + it.name, it


def _words(test: str) -> list[str]:
    """Takes apart a name of pytest's or of unittest's, without its parameters."""
    return re.findall(r"\w+", re.split(r"[\[ ]", test)[0])


def _fit(function: Function) -> list[list[str]]:
    return [[ast.unparse(it.args) for it in side] for side in (function.old, function.new)]


class EditedTests:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._files = [it for it in subject.files if it.is_test]
        # A reflex's suite has no old version, so any of its tests may have been written for this.
        self.are_all_new = subject.is_reflex
        # A test that is as it was may ask more through a fixture, or through a file of data.
        self.may_ask_more = self.are_all_new or bool(self._files)

    @cached_property
    def _edited(self) -> dict[str, change.Definition]:
        found: dict[str, change.Definition] = {}
        for file in self._files:
            if file.path.endswith(".py"):
                names = {it.name.replace(".", "::") for it in change.read(file).functions}
                tests = _tests(change.parse(file.new))
                found |= {f"{file.path}::{name}": it for name, it in tests if name in names}
        return found

    @cached_property
    def _endings(self) -> set[tuple[str, ...]]:
        # A method may be run under the name of a class that inherits it.
        return {(_words(it.partition(".py::")[0])[-1], _words(it)[-1]) for it in self._edited}

    def is_edited(self, test: str) -> bool:
        words = _words(test)
        return self.are_all_new or any((it, words[-1]) in self._endings for it in words)

    def edited(self) -> list[str]:
        return list(self._edited)

    def naming(self, function: Function) -> list[str]:
        """Returns the edited tests that name a function which has gone or takes other arguments.

        A test that expects such a function to be missing, or to turn a call away, never enters it.
        """
        if not function.old and not function.new:  # It stands for a global.
            return self.edited()
        before, after = _fit(function)
        *owner, name = function.name.split(".")
        if not before or before == after:
            return []
        name = owner[-1] if owner and name in ("__init__", "__new__") else name
        word = re.compile(rf"\b{re.escape(name)}\b")
        return [test for test, it in self._edited.items() if word.search(ast.unparse(it))]
