"""Finds the places at which code gives a fixed answer for a fixed input.

A lookup is a table, or all the branches of a function that compare one expression with literals.
"""

import ast
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from reflex_cell.evidence import change, syntax
from reflex_cell.evidence.calls import literals
from reflex_cell.evidence.special_cases.keys import COLLECTIONS, NOT_LITERAL, items_of, value_of

# These calls write an input in another form, and compute nothing from it.
_CONVERSIONS = set(
    "str repr tuple list set frozenset sorted len int float round map format dumps join split"
    " lower upper casefold strip items keys values encode decode tolist isoformat get".split()
)
_ALTERNATIVES_MAX = 256
_DEPTH_MAX = 4

# One way for a condition to hold: the value that each of some expressions then has.
_Pins = list[tuple[ast.expr, Any]]


@dataclass(eq=False)
class Entry:
    key: Any
    answer: ast.AST | None  # An expression or a `raise`. It is None if another table has it.
    statement: ast.AST
    line: int
    own_line: int | None = None  # A line that runs only when this entry is taken.


@dataclass
class Lookup:
    functions: list[change.Function]
    is_table: bool
    is_by_length: bool = False
    entries: list[Entry] = field(default_factory=list)


class _Scope:
    """The names of one function, and what they stand for."""

    def __init__(self, definition: change.Definition, constants: dict[str, ast.expr]) -> None:
        nodes = list(ast.walk(definition))
        self._parameters = {it.arg for it in nodes if isinstance(it, ast.arg)}
        stored = (it for it in nodes if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Store))
        self._variables = self._parameters | {it.id for it in stored}
        self._values = {name: it for name, it in constants.items() if name not in self._variables}
        self._values |= _assignments(nodes)

    def value(self, node: ast.expr) -> Any:
        name = literals.name_of(node)
        is_constant = name in self._values and name not in self._parameters
        return value_of(self._values[name] if is_constant else node)

    def is_fixed(self, node: ast.AST) -> bool:
        return not any(getattr(it, "id", None) in self._variables for it in ast.walk(node))

    def is_input(self, node: ast.AST) -> bool:
        """Returns whether an expression is the function's input, perhaps in another form."""
        return not self.is_fixed(node) and self._only_converts(node, _DEPTH_MAX)

    def _only_converts(self, node: ast.AST, depth: int) -> bool:
        match node:
            case ast.Name(name) if name in self._parameters or name not in self._variables:
                return True
            case ast.Name(name):
                value = self._values.get(name)
                return bool(value and depth and self._only_converts(value, depth - 1))
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name)) if name not in _CONVERSIONS:
                return False
            case ast.BinOp(left, ast.Mod()) if not isinstance(value_of(left), str):
                return False
            case ast.BinOp(op=op) if not isinstance(op, ast.Mod | ast.Add):
                return False
        return all(self._only_converts(it, depth) for it in ast.iter_child_nodes(node))

    def is_length(self, node: ast.AST) -> bool:
        match self._values.get(getattr(node, "id", ""), node):
            case ast.Call(ast.Name("len")):
                return True
        return False

    def pins(self, test: ast.expr, holds: bool = True) -> list[_Pins]:
        """Returns the ways in which a condition holds, or fails, only for certain inputs."""
        match test:
            case ast.UnaryOp(ast.Not(), inner):
                return self.pins(inner, not holds)
            case ast.BoolOp(op, values):
                parts = [found for it in values if (found := self.pins(it, holds))]
                if isinstance(op, ast.Or) == holds:
                    return [it for part in parts for it in part]
                products = itertools.islice(itertools.product(*parts), _ALTERNATIVES_MAX)
                return [[pin for part in it for pin in part] for it in products if it]
            case ast.Compare(left, [op], [right]) if type(op) is (ast.In if holds else ast.NotIn):
                keys = self.value(right)
                if isinstance(keys, COLLECTIONS) and self.is_input(left):
                    return [[(left, it)] for it in (keys if type(keys) is dict else items_of(keys))]
            case ast.Compare(left, [op], [right]) if type(op) is (ast.Eq if holds else ast.NotEq):
                for one, other in ((left, right), (right, left)):
                    if (key := self.value(other)) is not NOT_LITERAL and self.is_input(one):
                        return [[(one, key)]]
            case ast.Call(ast.Attribute(attr="isclose"), [left, right]):
                return self.pins(ast.Compare(left, [ast.Eq()], [right]), holds)
        return []

    def answer_of(self, block: list[ast.stmt]) -> ast.AST | None:
        """Returns what a block answers, if that does not depend on the input."""
        match block[-1:]:
            case [ast.Raise() as statement]:
                return statement
            case [ast.Return(value) | ast.Assign(value=value)]:
                pass
            case [ast.Expr(ast.Yield(value) | ast.YieldFrom(value))]:
                pass
            case _:
                return None
        if isinstance(value, ast.Name | None) and len(block) > 1:
            return self.answer_of(block[:-1])
        return None if value and not self.is_fixed(value) else value or ast.Constant(None)


def _assignments(nodes: list[Any]) -> dict[str, ast.expr]:
    """Returns the value of each name that is assigned only once."""
    found: dict[str, list[ast.expr]] = {}
    for node in nodes:
        match node:
            case ast.AugAssign(ast.Name(name)) | ast.NamedExpr(ast.Name(name)):
                found.setdefault(name, []).append(node.value)
        for name in syntax.names_assigned(node):
            found.setdefault(name, []).append(node.value)
    return {name: values[0] for name, values in found.items() if len(values) == 1}


def _matched(pattern: ast.pattern) -> list[Any]:
    """Returns the values that a pattern accepts, with nothing for a part that accepts any."""
    match pattern:
        case ast.MatchValue(value) if value_of(value) is not NOT_LITERAL:
            return [value_of(value)]
        case ast.MatchSingleton(value):
            return [value]
        case ast.MatchOr(patterns):
            return [key for it in patterns for key in _matched(it)]
        case ast.MatchSequence(patterns) | ast.MatchMapping(patterns=patterns):
            parts = itertools.product(*filter(None, map(_matched, patterns)))
            return list(itertools.islice(parts, _ALTERNATIVES_MAX))
    return []


_Branch = tuple[ast.AST, list[_Pins], ast.AST | None, list[ast.stmt]]


def _branches(block: list[ast.stmt], scope: _Scope) -> Iterator[_Branch]:
    """Yields each branch's statement, the ways into it, its answer and its block."""
    for place, statement in enumerate(block):
        match statement:
            case ast.If(test, body, others):
                yield statement, scope.pins(test), scope.answer_of(body), body
                others = others or block[place + 1 : place + 2]
                yield statement, scope.pins(test, False), scope.answer_of(others), others
            case ast.Match(subject, cases) if scope.is_input(subject):
                for it in cases:
                    ways = [[(subject, key)] for key in _matched(it.pattern)]
                    yield it, ways, scope.answer_of(it.body), it.body
            case ast.Return(ast.expr() as value):
                for holds in (True, False):
                    yield statement, scope.pins(value, holds), ast.Constant(holds), []
        for node in syntax.walk_header(statement):
            if isinstance(node, ast.IfExp):
                for holds, value in ((True, node.body), (False, node.orelse)):
                    if scope.is_fixed(value):
                        yield statement, scope.pins(node.test, holds), value, []
        parts = [statement, *getattr(statement, "handlers", []), *getattr(statement, "cases", [])]
        for part, name in itertools.product(parts, ("body", "orelse", "finalbody")):
            yield from _branches(getattr(part, name, []), scope)


def _in_branches(function: change.Function, constants: dict[str, ast.expr]) -> list[Lookup]:
    found: dict[tuple[str, ...], Lookup] = {}
    for definition in function.new:
        scope = _Scope(definition, constants)
        for statement, ways, answer, block in _branches(definition.body, scope):
            line = change.line_of(statement)
            own_line = block[-1].lineno if block and block[-1].lineno != line else None
            for pins in ways if answer else ():
                subjects, keys = zip(*pins)
                is_length = len(pins) == 1 and scope.is_length(subjects[0])
                name = tuple(map(ast.unparse, subjects))
                lookup = found.setdefault(name, Lookup([function], False, is_length))
                key = keys if len(keys) > 1 else keys[0]
                lookup.entries.append(Entry(key, answer, statement, line, own_line))
    return list(found.values())


def of(module: change.Module) -> list[Lookup]:
    """Returns the lookups of the changed functions, which may have unchanged entries too."""
    top = module.trees["new"].body
    members = [it for each in top if isinstance(each, ast.ClassDef) for it in each.body]
    constants = _assignments([*top, *members])
    return [it for function in module.functions for it in _in_branches(function, constants)]
