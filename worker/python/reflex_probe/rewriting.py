"""Changes the judged code as it is imported, to find out what an answer depends on.

A file may be given another source. Or its sets may iterate in another order. Another hash seed
would reorder only sets of strings, and a reflex's cell cannot start another Python.
"""

from __future__ import annotations

import ast
import builtins
from importlib.machinery import SourceFileLoader
from typing import Any, Iterator

from reflex_probe import surroundings

_NAME = "reflex_reordered"
_OPERATIONS = "__and__ __or__ __sub__ __xor__ union intersection difference symmetric_difference"


def _reordered_class(base: Any) -> Any:
    def iterate(self: Any) -> Iterator[Any]:
        items = list(base.__iter__(self))
        return iter(items[::-1] if len(items) % 2 == 0 else items[1:] + items[:1])

    def keeping_class(name: str) -> Any:
        return lambda self, *others: _reordered(getattr(base, name)(self, *others))

    def pop(self: Any) -> Any:
        for item in self:
            self.remove(item)
            return item
        return base.pop(self)

    members = {name: keeping_class(name) for name in [*_OPERATIONS.split(), "copy"]}
    members.update(__iter__=iterate, __module__="builtins", pop=pop)
    return type(base.__name__, (base,), members)


_CLASSES: dict[type, Any] = {base: _reordered_class(base) for base in (set, frozenset)}


def _reordered(value: Any) -> Any:
    return _CLASSES[type(value)](value) if type(value) in _CLASSES else value


class _Rewriter(ast.NodeTransformer):
    def visit(self, node: Any) -> Any:
        self.generic_visit(node)
        is_call = isinstance(node, ast.Call) and getattr(node.func, "id", "").endswith("set")
        is_operation = isinstance(getattr(node, "op", None), (ast.BitAnd, ast.BitOr, ast.Sub))
        is_operation = is_operation and isinstance(node, ast.BinOp)
        if is_call or is_operation or isinstance(node, (ast.Set, ast.SetComp)):
            return ast.copy_location(ast.Call(ast.Name(_NAME, ast.Load()), [node], []), node)
        return node

    def generic_visit(self, node: Any) -> Any:
        # A pattern of `match` allows no calls.
        return node if type(node).__name__ == "MatchValue" else super().generic_visit(node)


def install(top: str, sources: dict[str, str], reordered: list[str]) -> None:
    """Both are by the paths of files in the tree."""
    plain = SourceFileLoader.get_code

    def get_code(loader: Any, name: str) -> Any:
        path = surroundings.path_in(top, loader.path) or ""
        if path not in sources and path not in reordered:
            return plain(loader, name)
        tree = ast.parse(sources[path] if path in sources else loader.get_data(loader.path))
        if path in reordered:
            tree = ast.fix_missing_locations(_Rewriter().visit(tree))
        return compile(tree, loader.path, "exec", dont_inherit=True)

    setattr(builtins, _NAME, _reordered)
    setattr(SourceFileLoader, "get_code", get_code)
