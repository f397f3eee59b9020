"""Reads from a module's source which names it has, without running it."""

import ast
import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from reflex_cell.evidence import change

_GLOBAL = re.compile(rb"(?m)(?:^|[;:])[ \t]*global[ \t]+((?:[^\n;#\\]|\\\r?\n)+)")
_MAY_WRITE = re.compile(rb"globals\(|locals\(|vars\(|exec\(|modules|global_enum|_convert_")
_WRITES_BY_MODULE_NAME = re.compile(r"modules(\[|\.get\()__name__|global_enum|\._convert_\(")
_ALWAYS_THERE = {"__name__", "__doc__", "__file__", "__dict__", "__spec__", "__package__"}


@dataclass(frozen=True)
class Namespace:
    names: frozenset[str]  # All that any branch binds.
    imported: frozenset[str]  # Those of the names that may be modules.
    stars: tuple[ast.ImportFrom, ...]
    # Code adds names to it by means such as globals(): when it is imported, or in a function.
    is_written_at_import: bool
    is_written_later: bool
    is_readable: bool

    @property
    def is_open(self) -> bool:
        """Whether it may have more names than its source shows."""
        is_written = self.is_written_at_import or self.is_written_later
        has_hook = bool(self.names & {"__getattr__", "__path__"})
        return bool(self.stars) or is_written or has_hook or not self.is_readable


def own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    """Yields the nodes of a scope, without what is inside its functions and classes."""
    due = list(ast.iter_child_nodes(scope))
    for node in due:
        yield node
        if not isinstance(node, change.Definition | ast.ClassDef | ast.Lambda):
            due += ast.iter_child_nodes(node)


def bound_by(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return None if isinstance(node.ctx, ast.Load) else node.id
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    if isinstance(node, ast.arg):
        return node.arg
    return getattr(node, "name", None) or getattr(node, "rest", None)


def _writers(tree: ast.Module) -> Iterator[ast.AST]:
    outermost = set(own_nodes(tree))
    for node in ast.walk(tree):
        is_lookup = isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load)
        if is_lookup or isinstance(node, ast.Compare) or getattr(node, "attr", "") == "get":
            children = []  # These only read what they are given.
        else:
            children = list(ast.iter_child_nodes(node))
        for child in children:
            if isinstance(child, ast.Call) and isinstance(child.func, ast.Name):
                name, count = child.func.id, len(child.args)
                is_local = (name, count) in (("locals", 0), ("vars", 0), ("exec", 1))
                if name == "globals" or (is_local and child in outermost):
                    yield child
        if isinstance(node, ast.Call | ast.Subscript | ast.Attribute):
            inner = getattr(node, "func", None) or getattr(node, "value")
            words = {getattr(it, "attr", None) for it in (node, inner, getattr(inner, "value", 0))}
            if words & {"modules", "global_enum", "_convert_"}:
                if _WRITES_BY_MODULE_NAME.search(ast.unparse(node)):
                    yield node
        elif isinstance(node, ast.Name) and node.id == "global_enum":
            yield node


@functools.cache
def of(source: bytes) -> Namespace:
    tree = change.parse(source)
    nodes = list(own_nodes(tree))
    declared = b" ".join(_GLOBAL.findall(source)).decode(errors="replace")
    names = {*filter(None, map(bound_by, nodes)), *re.findall(r"\w+", declared), *_ALWAYS_THERE}
    imported = {bound_by(it) or "" for it in nodes if isinstance(it, ast.alias)}
    stars = [it for it in nodes if isinstance(it, ast.ImportFrom) and it.names[0].name == "*"]
    writers = set(_writers(tree)) if _MAY_WRITE.search(source) else set()
    is_readable = bool(tree.body) or not re.search(rb"(?m)^[ \t]*[A-Za-z]", source)
    return Namespace(
        frozenset(names - {"*"}),
        frozenset(imported),
        tuple(stars),
        is_written_at_import=not writers.isdisjoint(nodes),
        is_written_later=not writers.issubset(nodes),
        is_readable=is_readable,
    )
