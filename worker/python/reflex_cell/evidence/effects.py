"""Tells which names a statement outside functions sets, and so which functions a change reaches.

Names are matched by their spelling. One too many only costs a comparison.
"""

import ast
import re
from collections.abc import Iterable, Iterator

from reflex_cell.evidence import syntax

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_VERSION = re.compile(r"(?i)_*version(_info|_tuple)?_*")


def _written(nodes: Iterable[ast.AST]) -> Iterator[str]:
    """Yields the variables and the attributes that are bound, or may be changed in place."""
    for node in nodes:
        targets: list[ast.AST] = []
        match node:
            case ast.alias(name, alias):
                yield alias or name.partition(".")[0]
            case ast.Expr(ast.Call(ast.Attribute(receiver))):
                targets = [receiver]
            case ast.Expr(ast.Call(_, arguments)):
                targets = [*arguments]
            case _ if isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
                targets = [node]
        for it in targets:
            while isinstance(it, ast.Subscript):
                it = it.value
            if isinstance(it, ast.Name | ast.Attribute):
                yield it.id if isinstance(it, ast.Name) else it.attr


def _locals(nodes: list[ast.AST]) -> set[str]:
    bound = {it.id for it in nodes if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Store)}
    bound |= {it.arg for it in nodes if isinstance(it, ast.arg)}
    return bound.difference(*(it.names for it in nodes if isinstance(it, ast.Global)))


def _is_release(statement: ast.AST) -> bool:
    """No test is expected to claim a new version. A plain number may be that of a protocol."""
    names = syntax.names_assigned(statement)
    is_number = isinstance(getattr(getattr(statement, "value", None), "value", None), int)
    return bool(names) and all(map(_VERSION.fullmatch, names)) and not is_number


class Effects:
    def __init__(self, trees: Iterable[ast.Module]) -> None:
        every = (it for tree in trees for it in syntax.top_level(tree.body))
        self._functions = {it.name: it for it in every if isinstance(it, _FUNCTIONS)}
        self._of_calls: dict[str, set[str]] = {}

    def _of_call(self, name: str) -> set[str]:
        """Returns what a function of this file writes, by itself or through the others."""
        if name not in self._of_calls:
            found, called = self._of_calls.setdefault(name, set()), [name]
            for function in (self._functions[it] for it in called if it in self._functions):
                nodes = list(ast.walk(function))
                found |= set(_written(nodes)) - _locals(nodes)
                called += syntax.names_read(function).difference(called)
        return self._of_calls[name]

    def of(self, statement: ast.AST) -> set[str]:
        """The header of a loop or of a branch sets all that its block does."""
        found, due = set(), [statement]
        while due:
            node = due.pop()
            if isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
                found.add(node.name)
            elif not _is_release(node):
                found.update(_written([node]))
                due += ast.iter_child_nodes(node)
                match node:
                    case ast.Expr(ast.Call(ast.Name(name))):
                        found |= self._of_call(name)
        return found

    def spread(self, names: set[str], statements: Iterable[ast.AST]) -> set[str]:
        """Returns the names, with those that the statements make from them."""
        names = set(names)
        for statement in statements if names else ():
            if any(names & syntax.names_read(it) for it in syntax.header(statement)):
                names |= self.of(statement)
        return names


def reads(function: ast.AST, names: set[str]) -> bool:
    if not (found := names & syntax.names_read(function)):
        return False
    nodes = list(ast.walk(function))
    attributes = {it.attr for it in nodes if isinstance(it, ast.Attribute)}
    # A default is read outside the function, even if its parameter has the same name.
    outer = attributes.union(*map(syntax.names_read, syntax.header(function)))
    return bool(found - (_locals(nodes) - outer))
