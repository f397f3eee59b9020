"""Finds the literals of a script, and writes values back as source.

Variation and shrinking replace stretches of a script's text, which is far quicker than writing a
syntax tree out again for each input.
"""

import ast
import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from reflex_cell.evidence import change

_DISPLAYS = (ast.Constant, ast.List, ast.Tuple, ast.Set, ast.Dict, ast.UnaryOp)
# The first argument of each of these is a name or a spelling, and no data.
_SPELLED = ("float", "__import__", "import_module")


@dataclass(frozen=True)
class Literal:
    start: int  # In the bytes of the script.
    end: int
    value: Any
    callee: str  # The last name of the function that it is passed to, if any.
    parameter: int | str  # Its position or its keyword there.
    is_in_call: bool  # Whether it is in the script's last statement.


def write(value: Any) -> str:
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{write(k)}: {write(v)}" for k, v in value.items()) + "}"
    if isinstance(value, set):
        return "{" + ", ".join(sorted(map(write, value))) + "}" if value else "set()"
    if isinstance(value, list):
        return f"[{', '.join(map(write, value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(map(write, value))}{',' * (len(value) == 1)})"
    return "..." if value is ... else repr(value)


def name_of(node: ast.AST) -> str:
    return str(getattr(node, "attr", None) or getattr(node, "id", ""))


def is_import(statement: ast.AST) -> bool:
    return isinstance(statement, ast.Import | ast.ImportFrom)


class Script:
    def __init__(self, text: str) -> None:
        self.text, self._data = text, text.encode("utf-8", "replace")
        self.statements = change.parse.__wrapped__(self._data).body
        self._starts = [0]
        for line in self._data.splitlines(keepends=True):
            self._starts.append(self._starts[-1] + len(line))
        self.calls: list[ast.Call] = []
        self.literals = [
            literal
            for statement in self.statements
            for literal in self._find(statement, "", "", statement is self.statements[-1])
        ]

    def span(self, node: Any) -> tuple[int, int]:
        start = self._starts[node.lineno - 1] + node.col_offset
        return start, self._starts[node.end_lineno - 1] + node.end_col_offset

    def source(self, node: ast.AST) -> str:
        if getattr(node, "decorator_list", None):
            return ast.unparse(node)
        return self._data[slice(*self.span(node))].decode()

    def _find(self, node: Any, callee: str, parameter: int | str, last: bool) -> Iterator[Literal]:
        if isinstance(node, _DISPLAYS) or isinstance(node, ast.Call) and not node.args:
            try:
                yield Literal(*self.span(node), ast.literal_eval(node), callee, parameter, last)
                return
            except (ValueError, TypeError, RecursionError):
                pass
        if isinstance(node, ast.Call):
            name = name_of(node.func)
            if name not in _SPELLED:
                self.calls.append(node)
                yield from self._find(node.func, "", "", last)
                for position, argument in enumerate(node.args):
                    yield from self._find(argument, name, position, last)
                for keyword in node.keywords:
                    yield from self._find(keyword.value, name, keyword.arg or "", last)
        elif not isinstance(node, ast.JoinedStr | ast.Lambda | ast.FunctionDef | ast.ClassDef):
            for child in ast.iter_child_nodes(node):
                yield from self._find(child, "", "", last)

    def edited(self, edits: list[tuple[int, int, str]]) -> str:
        """Returns the text with each stretch replaced. One that overlaps another is left out."""
        pieces, done = [], 0
        for start, end, text in sorted(edits):
            if start >= done:
                pieces += [self._data[done:start], text.encode()]
                done = end
        return b"".join([*pieces, self._data[done:]]).decode()


@functools.lru_cache(maxsize=1024)
def parse(script: str) -> Script:
    """The result is shared, so its syntax tree must not be changed."""
    return Script(script)
