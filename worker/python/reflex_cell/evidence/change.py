"""What a change does to Python code, read from the syntax of both sides.

Comments, docstrings, annotations and layout are no part of it, and neither is the order of a
file's functions.
"""

import ast
import functools
import importlib.util
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from reflex_cell.evidence import Side, alignment, effects, syntax
from reflex_cell.evidence.subject import File

Definition = ast.FunctionDef | ast.AsyncFunctionDef
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_IMPORTS = (ast.Import, ast.ImportFrom)
_BLOCKS = ("body", "handlers", "orelse", "finalbody", "cases")
_ANNOTATIONS = ("annotation", "returns", "type_comment", "type_params", "kind")


@dataclass
class Function:
    """A function or a method. One that is nested in another is a part of that other."""

    path: str
    name: str  # As in `Class.method`. Definitions of one name, such as a property's, count as one.
    old: list[Definition] = field(default_factory=list)
    new: list[Definition] = field(default_factory=list)
    line: int = 0  # Where it first differs on the new side, or on the old side if it is gone.

    @property
    def key(self) -> str:
        return f"{self.path}::{self.name}"


@dataclass
class Module:
    """A changed file of Python code. A side on which it is absent or does not parse is empty."""

    file: File
    trees: dict[Side, ast.Module]
    # The statements that only this side has, each with the name of its function, or else "". A
    # statement that has a block stands only for its own header.
    statements: dict[Side, list[tuple[ast.AST, str]]]
    # The functions that were added, edited or deleted, or that read a global which was.
    functions: list[Function]
    # The names that the changed statements outside functions set, with what is made from those.
    names: set[str]
    unread: set[str]  # What the old side's changed statements set, but its file never read.


@functools.cache
def parse(source: bytes | None) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source or b"")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ast.Module([], [])


def line_of(statement: ast.AST) -> int:
    node = statement.pattern if isinstance(statement, ast.match_case) else statement
    return int(getattr(node, "lineno"))


def lines_of(definitions: list[Definition]) -> set[int]:
    return {n for it in definitions for n in range(it.lineno, (it.end_lineno or it.lineno) + 1)}


def body_of(definitions: list[Definition]) -> set[int]:
    """Returns the lines that run only when the function does, bar one that its `def` shares."""
    ends = ((it.body[0].lineno, it.end_lineno or it.lineno) for it in definitions)
    return {n for first, last in ends for n in range(first, last + 1)}


def shape(
    node: ast.AST, left_out: tuple[str, ...] = (), view: Callable[[Any], Any] = lambda it: it
) -> tuple[object, ...]:
    """Returns what two equal trees have in common. `view` may put another node in a node's place.

    It is flat, since Python parses trees that are too deep to walk by recursion.
    """
    found: list[object] = []
    due: list[Any] = [node]
    while due:
        it = due.pop()
        if isinstance(it, list):
            found.append(len(it))
            due += reversed(it)
        elif isinstance(it, ast.AnnAssign) and it.value:
            due.append(ast.Assign([it.target], it.value))
        elif isinstance(it, ast.AST):
            seen, skipped = view(it), _ANNOTATIONS + (left_out if it is node else ())
            found.append(type(seen))
            due += [getattr(seen, name, None) for name in seen._fields[::-1] if name not in skipped]
        else:
            found += (type(it), it)  # The type keeps 1, 1.0 and True apart.
    return tuple(found)


def _counts_for_nothing(node: ast.AST) -> bool:
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant)
    if isinstance(node, ast.AnnAssign):
        return node.value is None
    if isinstance(node, ast.ImportFrom):
        return node.module in ("typing", "typing_extensions", "__future__")
    if isinstance(node, _DEFINITIONS):
        return any(ast.unparse(it).endswith("overload") for it in node.decorator_list)
    return isinstance(node, ast.Pass | ast.Global | ast.Nonlocal)


def _is_only_for_types(node: ast.AST) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING")


@dataclass
class _Statement:
    node: ast.AST
    function: str
    scope: str  # Its function, or else its class.
    place: tuple[str, ...]  # The blocks around it, so that one which is indented anew differs.


def _flatten(
    block: list[ast.AST], function: str = "", scope: str = "", place: tuple[str, ...] = ()
) -> Iterator[_Statement]:
    """It does not go into the functions that it meets outside any other. _whole() does that."""
    for node in block:
        if _counts_for_nothing(node):
            continue
        if _is_only_for_types(node):
            yield from _flatten(getattr(node, "orelse"), function, scope, place)
            continue
        own_function, own_scope, own_place = function, scope, place
        if not function and isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            own_scope, own_place = f"{scope}.{node.name}".lstrip("."), ()
            own_function = "" if isinstance(node, ast.ClassDef) else own_scope
        statement = _Statement(node, own_function, own_scope, own_place)
        yield statement
        if own_function == function:
            yield from _within(statement)


def _within(outer: _Statement) -> Iterator[_Statement]:
    for name in _BLOCKS:
        inner = getattr(outer.node, name, [])
        yield from _flatten(inner, outer.function, outer.scope, (*outer.place, name))


def _whole(scope: list[_Statement]) -> list[_Statement]:
    return [it for outer in scope for it in (outer, *(_within(outer) if outer.function else ()))]


def _lines(source: bytes | None, tree: ast.Module) -> list[str]:
    try:
        return importlib.util.decode_source(source or b"").split("\n") if tree.body else []
    except (SyntaxError, ValueError):  # The parser lets a comment have bytes that are not UTF-8.
        return [it.decode("latin-1") for it in (source or b"").splitlines()]


def _text(node: ast.AST, lines: list[str]) -> str:
    """A `case` has no place of its own, but is within the text of its `match`."""
    if isinstance(node, ast.match_case):
        return ""
    first, last = syntax.span_of(node)
    return "\n".join(lines[first - 1 : last])


def _as_written(scope: list[_Statement], lines: list[str]) -> list[object]:
    return [(it.place, getattr(it.node, "col_offset", 0), _text(it.node, lines)) for it in scope]


def _by_scope(tree: ast.Module) -> dict[str, list[_Statement]]:
    scopes: dict[str, list[_Statement]] = {}
    for statement in _flatten(list(tree.body)):
        scopes.setdefault(statement.scope, []).append(statement)
    return scopes


def _differing(old: list[_Statement], new: list[_Statement]) -> dict[Side, list[_Statement]]:
    before: list[object] = [(it.place, shape(it.node, _BLOCKS)) for it in old]
    after: list[object] = [(it.place, shape(it.node, _BLOCKS)) for it in new]
    if before == after:
        return {"old": [], "new": []}
    kept = dict(alignment.common(before, after))
    taken = set(kept.values())
    return {
        "old": [it for n, it in enumerate(old) if n not in kept],
        "new": [it for n, it in enumerate(new) if n not in taken],
    }


def _reads(definition: Definition, lines: list[str], names: set[str]) -> bool:
    text = _text(definition, lines)  # Python normalises the names that are not ASCII.
    may_read = not text.isascii() or any(it in text for it in names)
    return may_read and effects.reads(definition, names)


def read(file: File) -> Module:
    trees: dict[Side, ast.Module] = {"old": parse(file.old), "new": parse(file.new)}
    old, new = _by_scope(trees["old"]), _by_scope(trees["new"])
    old_lines, lines = _lines(file.old, trees["old"]), _lines(file.new, trees["new"])
    differing: dict[str, dict[Side, list[_Statement]]] = {}
    for name in new | old:
        was, now = old.get(name, []), new.get(name, [])
        # Most of a file has the text that it had, and to compare its syntax would take far longer.
        is_same = _as_written(was, old_lines) == _as_written(now, lines)
        differing[name] = _differing([], []) if is_same else _differing(_whole(was), _whole(now))
    changed = {side: [it for both in differing.values() for it in both[side]] for side in trees}
    setting = effects.Effects(trees.values())
    edited = [it.node for it in changed["old"] + changed["new"] if not it.function]
    outside = [it.node for scope in new.values() for it in scope if not it.function]
    names = setting.spread(set().union(*map(setting.of, edited)), sorted(outside, key=line_of))
    lost = (it.node for it in changed["old"] if not it.function)
    unread = set().union(*(setting.of(it) for it in lost if not isinstance(it, _IMPORTS)))
    unread -= syntax.names_read(trees["old"]) if unread else set()

    functions = []
    for name, both in differing.items():
        before, after = (_definitions(it.get(name, [])) for it in (old, new))
        reads = names and any(_reads(it, lines, names) for it in after)
        if (before or after) and (both["old"] or both["new"] or reads):
            first = both["new"][0].node if both["new"] else (after or before)[0]
            functions.append(Function(file.path, name, before, after, line_of(first)))
    statements = {side: [(it.node, it.function) for it in changed[side]] for side in trees}
    return Module(file, trees, statements, functions, names, unread)


def _definitions(scope: list[_Statement]) -> list[Definition]:
    outermost = [it.node for it in scope if it.function and not it.place]
    return [it for it in outermost if isinstance(it, _DEFINITIONS)]


def count_as_changed(module: Module, name: str) -> None:
    """Adds a function to the module's, since it may read what has changed in another file."""
    old, new = (_definitions(_by_scope(it).get(name, [])) for it in module.trees.values())
    if old and new and all(it.name != name for it in module.functions):
        module.functions.append(Function(module.file.path, name, old, new, new[0].lineno))


def modules(files: list[File]) -> list[Module]:
    """Returns the changed files of Python code, which leaves out the tests."""
    return [read(it) for it in files if it.path.endswith(".py") and not it.is_test]
