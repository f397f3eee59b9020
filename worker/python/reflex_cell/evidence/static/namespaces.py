"""Reads from a module's source which names it has, without running it."""

import ast
import bisect
import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from reflex_cell.evidence import change

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
SCOPES = (*FUNCTIONS, ast.ClassDef, ast.Lambda)
_GLOBAL = re.compile(rb"global[ \t]+((?:[\w, \t\x80-\xff]|\\\r?\n)+)")
_SIGNS = b"globals( locals( vars() exec( modules[ modules.get global_enum _convert_".split()
_MAY_WRITE = re.compile(b"|".join(map(re.escape, _SIGNS)))
_WRITES_BY_MODULE_NAME = re.compile(
    r"[\w.]*(modules\[__name__\]|modules\.get\(__name__\)|global_enum|\._convert_)"
)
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
        if not isinstance(node, SCOPES):
            due += ast.iter_child_nodes(node)


def bound_by(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return None if isinstance(node.ctx, ast.Load) else node.id
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    if isinstance(node, ast.arg):
        return node.arg
    return getattr(node, "name", None) or getattr(node, "rest", None)


def _on_lines(tree: ast.Module, lines: list[int]) -> Iterator[tuple[ast.AST, ast.AST]]:
    """Yields the nodes that may reach over one of the sorted lines, each after its parent."""
    due: list[ast.AST] = [tree]
    for parent in due:
        for node in ast.iter_child_nodes(parent):
            first = getattr([*getattr(node, "decorator_list", []), node][0], "lineno", 0)
            place = bisect.bisect_left(lines, first)
            if place < len(lines) and lines[place] <= getattr(node, "end_lineno", lines[place]):
                due.append(node)
                yield parent, node


def _writers(source: bytes, outermost: set[ast.AST]) -> Iterator[ast.AST]:
    """Yields the expressions by which a module may get names that no statement binds."""
    if not any(it in source for it in _SIGNS):
        return
    rows = enumerate(source.splitlines(), 1)
    lines = [number for number, line in rows if _MAY_WRITE.search(line)]
    for parent, node in _on_lines(change.parse(source), lines):
        is_lookup = isinstance(parent, ast.Subscript) and isinstance(parent.ctx, ast.Load)
        is_get = isinstance(parent, ast.Attribute) and parent.attr == "get"
        is_read = is_lookup or is_get or isinstance(parent, ast.Compare)
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and not is_read:
            name, count = node.func.id, len(node.args)
            is_local = (name, count) in (("locals", 0), ("vars", 0), ("exec", 1))
            if name == "globals" or (is_local and node in outermost):
                yield node
        elif isinstance(node, ast.Call | ast.Subscript | ast.Attribute | ast.Name):
            if _WRITES_BY_MODULE_NAME.fullmatch(ast.unparse(node)):
                yield node


def _starts_statement(word: re.Match[bytes]) -> bool:
    line_start = word.string.rfind(b"\n", 0, word.start()) + 1
    return word.string[line_start : word.start()].rstrip()[-1:] in (b"", b";", b":")


@functools.cache
def of(source: bytes) -> Namespace:
    tree = change.parse(source)
    nodes = list(own_nodes(tree))
    declared = b" ".join(it[1] for it in _GLOBAL.finditer(source) if _starts_statement(it))
    names = set(filter(None, map(bound_by, nodes)))
    names.update(re.findall(r"\w+", declared.decode(errors="replace")))
    imported = {bound_by(it) or "" for it in nodes if isinstance(it, ast.alias)}
    stars = [it for it in nodes if isinstance(it, ast.ImportFrom) and it.names[0].name == "*"]
    writers = set(_writers(source, set(nodes)))
    is_readable = bool(tree.body) or not re.search(rb"(?m)^[ \t]*[A-Za-z]", source)
    return Namespace(
        frozenset(names - {"*"} | _ALWAYS_THERE),
        frozenset(imported),
        tuple(stars),
        is_written_at_import=not writers.isdisjoint(nodes),
        is_written_later=not writers.issubset(nodes),
        is_readable=is_readable,
    )
