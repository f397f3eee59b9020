"""Says what the top-level names of a file stand for, as far as its syntax tree shows.

A name that is bound in two different ways could be either when the file runs, so it stands for
nothing here.
"""

import ast
from collections.abc import Iterator

from reflex_cell.reading import syntax

# The names of these modules are known without their prefix, as the built-in names are.
_TYPE_MODULES = ("builtins", "collections", "collections.abc", "typing", "typing_extensions")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)

# A binding is the dotted name of what was imported, a definition, or an assigned value. It is None
# if the tree does not show the value, as for the variable of a loop.
_Binding = str | ast.AST | None


class Scope:
    def __init__(self, tree: ast.Module) -> None:
        self._bound: dict[str, list[_Binding]] = {}
        for name, binding in _bindings(tree):
            self._bound.setdefault(name, []).append(binding)

    def count(self, name: str) -> int:
        """Returns how many statements bind the name."""
        return len(self._bound.get(name, ()))

    def definition(self, node: ast.AST | None) -> ast.AST | None:
        """Returns the class, function or value that the file itself gives to a name."""
        bound = self._bound.get(node.id, []) if isinstance(node, ast.Name) else []
        return bound[0] if len(bound) == 1 and isinstance(bound[0], ast.AST) else None

    def origin(self, node: ast.AST | None) -> str | None:
        """Returns the name of a built-in or imported thing, such as `functools.cache`. After
        `import typing as t`, the origin of `t.Optional` is `Optional`."""
        attributes: list[str] = []
        while isinstance(node, ast.Attribute):
            attributes.insert(0, node.attr)
            node = node.value
        if not isinstance(node, ast.Name):
            return None
        origins = {
            _shortened(".".join([each, *attributes])) if isinstance(each, str) else None
            for each in self._bound.get(node.id, [node.id])
        }
        return origins.pop() if len(origins) == 1 else None


def _shortened(dotted: str) -> str:
    module, _, name = dotted.rpartition(".")
    return name if module in _TYPE_MODULES else dotted


def _bindings(tree: ast.Module) -> Iterator[tuple[str, _Binding]]:
    pending: list[ast.AST] = list(tree.body)
    while pending:
        node = pending.pop()
        if isinstance(node, _DEFINITIONS):
            yield node.name, node
        elif isinstance(node, ast.Import):
            for alias in node.names:
                package = alias.name.partition(".")[0]
                yield (alias.asname, alias.name) if alias.asname else (package, package)
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            yield from ((it.asname or it.name, f"{module}.{it.name}") for it in node.names)
        elif assigned := list(syntax.bindings(node)):
            yield from assigned
        elif type(node).__name__ == "TypeAlias":  # Python has the statement `type` from 3.12 on.
            yield getattr(node, "name").id, getattr(node, "value")
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id, None
        elif isinstance(node, (ast.Tuple, ast.List)) or not isinstance(node, ast.expr):
            pending += ast.iter_child_nodes(node)
