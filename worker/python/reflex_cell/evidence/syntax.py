"""Small questions about syntax trees, for the checks that read the changed statements."""

import ast
import contextlib
import copy
from collections.abc import Iterator
from typing import TypeVar

_Node = TypeVar("_Node", bound=ast.AST)


def header(node: ast.AST) -> list[ast.AST]:
    """Returns a node's children, without the blocks that a statement has."""
    blocks = (ast.stmt, ast.ExceptHandler, ast.match_case)
    return [it for it in ast.iter_child_nodes(node) if not isinstance(it, blocks)]


def walk_header(statement: ast.AST) -> Iterator[ast.AST]:
    yield statement
    for child in header(statement):
        yield from ast.walk(child)


def span_of(statement: ast.AST) -> tuple[int, int]:
    """Returns a statement's first and last lines, counting its decorators."""
    first = [*getattr(statement, "decorator_list", ()), statement][0].lineno
    return first, getattr(statement, "end_lineno", None) or first


def top_level(block: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Yields a module's or a class's statements, with those under `if` and `try`."""
    for node in block:
        if isinstance(node, ast.If | ast.Try):
            handled = [it for handler in getattr(node, "handlers", []) for it in handler.body]
            yield from top_level([*handled, *node.orelse, *node.body])
        else:
            yield node


def names_read(node: ast.AST) -> set[str]:
    """Returns the names of the variables and the attributes that a node reads."""
    return {
        it.id if isinstance(it, ast.Name) else it.attr
        for it in ast.walk(node)
        if isinstance(it, ast.Name | ast.Attribute) and isinstance(it.ctx, ast.Load)
    }


def dotted_names(statement: ast.AST) -> list[str]:
    """Returns the variables that a statement's header reads, and chains such as `self.limit`."""

    def dotted(node: ast.AST) -> str:
        if isinstance(node, ast.Attribute):
            return (owner := dotted(node.value)) and f"{owner}.{node.attr}"
        return node.id if isinstance(node, ast.Name) else ""

    read = (it for it in walk_header(statement) if isinstance(getattr(it, "ctx", 0), ast.Load))
    return list(dict.fromkeys(filter(None, map(dotted, read))))


def names_assigned(statement: ast.AST) -> set[str]:
    """Returns the names that a plain assignment binds, and none for any other statement."""
    match statement:
        case ast.Assign(targets):
            return {it.id for it in targets if isinstance(it, ast.Name)}
        case ast.AnnAssign(ast.Name(name), _, ast.expr()):
            return {name}
    return set()


def names_bound(statement: ast.AST) -> set[str]:
    """Returns the names that a plain assignment or an import binds."""
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {it.asname or it.name.partition(".")[0] for it in statement.names}
    return names_assigned(statement)


def exported(tree: ast.Module) -> list[str] | None:
    """Returns a module's `__all__`, if that is written out."""
    for node in tree.body:
        if "__all__" in names_assigned(node):
            with contextlib.suppress(ValueError, TypeError):
                return list(ast.literal_eval(getattr(node, "value")))
    return None


def replaced(tree: _Node, replacements: dict[ast.AST, ast.AST]) -> _Node:
    """Returns a copy of a tree, in which some nodes have given way to others."""
    return copy.deepcopy(tree, {id(old): new for old, new in replacements.items()})


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 3]}..."
