"""Compiles a module so that each of its functions, as it is entered, marks the line of its `def`.

The probe is one store, in the function's own frame and on the line of its first statement. So
tracebacks, docstrings, signatures, the depth of recursion and pickling all stay as they were.
"""

from __future__ import annotations

import _ast

TYPE_CHECKING = False
if TYPE_CHECKING:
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


def _add_probes(node: Any, offset: int) -> None:
    for name in _BLOCKS:
        for statement in getattr(node, name, ()):
            _add_probes(statement, offset)
    if isinstance(node, (_ast.FunctionDef, _ast.AsyncFunctionDef)):
        place = int(_is_docstring(node.body[0]))
        first: Any = (node.body[place:] or [node])[0]
        probe = _parse(_PROBE.format(ARRAY, offset + node.lineno), "").body[0]
        _move(probe, (getattr(first, "decorator_list", None) or [first])[0].lineno)
        node.body.insert(place, probe)


def _parse(source: str | bytes, path: str) -> Any:
    return compile(source, path, "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)


def compile_with_probes(source: bytes, path: str, offset: int) -> CodeType:
    """`offset` is the file's in the array."""
    module = _parse(source, path)
    _add_probes(module, offset)
    code: CodeType = compile(module, path, "exec", dont_inherit=True)
    return code
