"""Finds the tables among the changed statements: dictionaries, and lists of inputs and answers."""

import ast
from collections.abc import Iterator
from typing import Any

from reflex_cell.evidence import change, syntax
from reflex_cell.evidence.special_cases.keys import NOT_LITERAL, value_of
from reflex_cell.evidence.special_cases.lookups import Entry, Lookup

_Row = tuple[ast.AST, Any, ast.AST | None]  # Where it stands, its key and its answer.


def _row(node: ast.expr) -> _Row:
    """A row's last cell is its answer, and the cells before that are its key."""
    match node:
        case ast.Tuple([*keys, answer]) | ast.List([*keys, answer]) | ast.Dict(_, [*keys, answer]):
            return node, value_of(keys[0] if len(keys) == 1 else ast.Tuple(keys)), answer
    return node, NOT_LITERAL, None


def _nested_rows(node: ast.Dict) -> Iterator[_Row]:
    """A dictionary of dictionaries is a table whose keys are pairs."""
    for key, inner in zip(node.keys, node.values):
        if key and isinstance(inner, ast.Dict):
            for second, answer in zip(inner.keys, inner.values):
                yield key, value_of(ast.Tuple([key, second])), answer


def _rows(node: ast.AST, has_index: bool) -> Iterator[list[_Row]]:
    """Yields each way of reading a literal as a table."""
    if isinstance(node, ast.Dict):
        yield [(key, value_of(key), it) for key, it in zip(node.keys, node.values) if key]
        yield list(_nested_rows(node))
    elif isinstance(node, ast.List | ast.Tuple):
        yield list(map(_row, node.elts))
        if has_index:
            yield [(it, value_of(it), None) for it in node.elts]


def _tables(node: ast.AST, has_index: bool) -> Iterator[list[_Row]]:
    """Yields no table that is a part of another's key or answer."""
    readings = [[it for it in rows if it[1] is not NOT_LITERAL] for rows in _rows(node, has_index)]
    yield from filter(None, readings)
    if not any(readings):
        for child in syntax.header(node):
            yield from _tables(child, has_index)


def _is_read_by_length(definitions: list[change.Definition]) -> bool:
    for node in (it for each in definitions for it in ast.walk(each)):
        match node:
            case ast.Subscript(slice=key) | ast.Call(ast.Attribute(attr="get"), [key, *_]):
                if isinstance(key, ast.Call) and getattr(key.func, "id", "") == "len":
                    return True
    return False


def of(module: change.Module) -> Iterator[Lookup]:
    reads = {
        function.name: {name for it in function.new for name in syntax.names_read(it)}
        for function in module.functions
    }
    for statement, owner in module.statements["new"]:
        names = syntax.names_assigned(statement)
        readers = [
            it for it in module.functions if (it.name == owner if owner else names & reads[it.name])
        ]
        has_index = bool(names) and any(reads[it.name] & {"index", "zip"} for it in readers)
        for rows in _tables(statement, has_index) if readers else ():
            entries = [Entry(key, it, statement, getattr(at, "lineno")) for at, key, it in rows]
            yield Lookup(readers, True, False, entries)
            if _is_read_by_length([it for each in readers for it in each.new]):
                yield Lookup(readers, True, True, entries)
