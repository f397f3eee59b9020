"""Reads calls from the source of tests, which finds some that the recorder had no time for.

A file of tests can be very long, so only the functions that mention a name are parsed.
"""

import ast
import builtins
import itertools
import re
import textwrap
from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePath

from reflex_cell.evidence.change import Definition
from reflex_cell.evidence.seeds import slices
from reflex_cell.evidence.seeds.outline import FUNCTIONS, read_text
from reflex_cell.evidence.subject import Subject

_FILES_MAX = 300
_FUNCTIONS_MAX = 10
_STATEMENTS_MAX = 60
_ROWS_MAX = 4
_IMPORT = re.compile(r"(?m)^(?:import .*|from \S+ import (?:\([^)]*\)|(?:.*\\\n)*.*))")
_HEADER = re.compile(r"([ \t]*)(?:async +)?def +(\w+)")


def _flatten(block: list[ast.stmt], row: int) -> Iterator[ast.stmt]:
    """Yields the simple statements. A loop over a literal is taken for one of its turns."""
    for node in block:
        if isinstance(node, ast.For):
            items = getattr(node.iter, "elts", None)
            if items:
                yield ast.Assign([node.target], items[row % len(items)], lineno=0)
            yield from _flatten(node.body, row) if items else [node]
        elif isinstance(node, ast.With | ast.AsyncWith | ast.Try | ast.If):
            expects_error = "aises" in ast.unparse(node).partition("\n")[0]
            for it in _flatten(node.body, row):
                yield ast.Assert(it.value) if expects_error and isinstance(it, ast.Expr) else it
        else:
            yield node


def _parameters(test: Definition, row: int) -> Iterator[ast.stmt]:
    for it in test.decorator_list:
        if isinstance(it, ast.Call) and getattr(it.func, "attr", "") == "parametrize":
            if len(it.args) > 1 and (rows := getattr(it.args[1], "elts", None)):
                names = ", ".join(re.findall(r"\w+", ast.unparse(it.args[0])))
                yield from slices.parse(f"{names} = {ast.unparse(rows[row % len(rows)])}")


class _File:
    def __init__(self, text: str, package: list[str], tests: set[str]) -> None:
        self.text, self._package, self._tests = text, package, tests

    @cached_property
    def _lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _imports(self) -> dict[str, ast.stmt]:
        found: dict[str, ast.stmt] = {}
        for node in (it for text in _IMPORT.findall(self.text) for it in slices.parse(text)):
            if isinstance(node, ast.ImportFrom) and node.level:
                parent = self._package[: len(self._package) + 1 - node.level]
                node.module, node.level = ".".join([*parent, node.module or ""]).strip("."), 0
            for it in getattr(node, "names", ()):
                module = getattr(node, "module", it.name)
                if module and not self._tests.intersection(module.split(".")):
                    found[it.asname or it.name.partition(".")[0]] = node
        return found

    def _statement_at(self, start: int) -> ast.stmt | None:
        lines = self._lines
        indent = len(lines[start]) - len(lines[start].lstrip())
        outside = re.compile(rf"[ \t]{{0,{indent}}}[\w@]")
        end = next((n for n in range(start + 1, len(lines)) if outside.match(lines[n])), len(lines))
        for n in range(start - 1, -1, -1):
            if outside.match(lines[n]):
                if not lines[n].lstrip().startswith("@"):
                    break
                start = n
        # The attributes of a test case become variables, so that a script needs no test case.
        text = textwrap.dedent("\n".join(lines[start:end]))
        text = re.sub(r"\bself\.", "", text) if indent else text
        return next(iter(slices.parse(text)), None)

    def resolve(self, name: str) -> ast.stmt | None:
        if name in self._imports:
            return self._imports[name]
        found = re.search(rf"(?m)^(?:(?:def|class) +{name}\b|{name} *=)", self.text)
        if found:
            return self._statement_at(self.text.count("\n", 0, found.start()))
        return None if hasattr(builtins, name) else self._imports.get("*")

    def _header_above(self, line: int, name: str = "") -> int | None:
        for n in range(line, -1, -1):
            if self._lines[n].startswith("class "):
                break
            if (header := _HEADER.match(self._lines[n])) and header[2].startswith(name):
                return n
        return None

    def blocks(self, word: str) -> Iterator[tuple[str, list[ast.stmt]]]:
        """Yields each test that mentions the word, by name, as statements that stand alone."""
        lines = (n for n, line in enumerate(self._lines) if word in line)
        uses = (n for n in lines if re.search(rf"\b{word}\b", self._lines[n]))
        starts = (self._header_above(n, "test") for n in uses)
        for start, _ in itertools.groupby(it for it in starts if it is not None):
            test, above = self._statement_at(start), self._header_above(start, "setUp")
            if isinstance(test, FUNCTIONS):
                set_up = getattr(self._statement_at(above), "body", []) if above else []
                has_rows = test.decorator_list or any(isinstance(it, ast.For) for it in test.body)
                for row in range(_ROWS_MAX if has_rows else 1):
                    block = [*_parameters(test, row), *_flatten(set_up + test.body, row)]
                    yield test.name, block[:_STATEMENTS_MAX]


class Suite:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject

    @cached_property
    def _files(self) -> dict[str, _File]:
        subject = self._subject
        paths = subject.test_files("new")
        tests = {PurePath(it).stem for it in paths} | {"tests", "test", "pytest", "unittest"}
        stems = [PurePath(it.path).stem for it in subject.files]
        paths = sorted(paths, key=lambda path: not any(it in path for it in stems))[:_FILES_MAX]
        return {
            path: _File(
                read_text(subject.top("new") / path),
                (subject.module_of(path) or "").split(".")[:-1],
                tests,
            )
            for path in paths
        }

    def blocks(self, word: str) -> Iterator[tuple[str, list[ast.stmt], slices.Resolver]]:
        found = (
            (f"{path}::{name}", block, file.resolve)
            for path, file in self._files.items()
            if word in file.text
            for name, block in file.blocks(word)
        )
        return itertools.islice(found, _FUNCTIONS_MAX)
