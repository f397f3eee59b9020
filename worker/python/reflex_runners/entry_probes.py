"""Compiles a module so that each of its functions, as it is entered, marks the line of its `def`.

A block that is asked for marks the line of its first statement in the same way.

The probe is one store, in the function's own frame and on the line of the statement after it. So
tracebacks, docstrings, signatures, the depth of recursion and pickling all stay as they were.
"""

from __future__ import annotations

import _ast

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container
    from types import CodeType
    from typing import Any

# The array of marks has this name among the builtins, so that a module gains no global.
ARRAY = "__reflex_reach__"
_BLOCKS = ("body", "handlers", "orelse", "finalbody", "cases")
# The builtins lack the array as Python shuts down, and where a function is given its own.
_PROBE = "try: {}[{}] = 1\nexcept: pass"


def _move(node: Any, line: int) -> None:
    if isinstance(node, _ast.AST):
        if hasattr(node, "lineno"):
            vars(node).update(lineno=line, end_lineno=line)
        node = [getattr(node, name, None) for name in node._fields]
    for child in node if isinstance(node, list) else ():
        _move(child, line)


def _is_docstring(statement: Any) -> bool:
    value = statement.value if isinstance(statement, _ast.Expr) else None
    return isinstance(value, _ast.Constant) and isinstance(value.value, str)


def _probe(mark: int, before: Any) -> Any:
    probe = _parse(_PROBE.format(ARRAY, mark), "").body[0]
    _move(probe, (getattr(before, "decorator_list", None) or [before])[0].lineno)
    return probe


def _add_probes(node: Any, offset: int, starts: Container[int]) -> None:
    for name in _BLOCKS:
        block = getattr(node, name, [])
        for place, it in reversed(list(enumerate(block))):
            _add_probes(it, offset, starts)
            is_start = isinstance(it, _ast.stmt) and it.lineno in starts
            if is_start and not _is_docstring(it) and not isinstance(node, _ast.ClassDef):
                block.insert(place, _probe(offset + it.lineno, it))
    if isinstance(node, (_ast.FunctionDef, _ast.AsyncFunctionDef)):
        place = int(_is_docstring(node.body[0]))
        node.body.insert(place, _probe(offset + node.lineno, (node.body[place:] or [node])[0]))


def _parse(source: str | bytes, path: str) -> Any:
    return compile(source, path, "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)


def compile_with_probes(
    source: bytes, path: str, offset: int, starts: Container[int] = ()
) -> CodeType:
    """`offset` is the file's in the array, and `starts` are the first lines of blocks."""
    module = _parse(source, path)
    _add_probes(module, offset, starts)
    code: CodeType = compile(module, path, "exec", dont_inherit=True)
    return code
