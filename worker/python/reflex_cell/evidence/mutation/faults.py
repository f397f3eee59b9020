"""The small faults that mutation plants in one statement.

Each keeps all the names that the statement had, even if only in dead code. Python lets a function
take new code only if that has the same free variables.
"""

import ast
import copy
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from reflex_cell.evidence import syntax

_SWAPS: dict[type, type] = {
    **{ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.FloorDiv, ast.Div: ast.Mult},
    **{ast.FloorDiv: ast.Mult, ast.Mod: ast.FloorDiv, ast.Pow: ast.Mult},
    **{ast.LShift: ast.RShift, ast.RShift: ast.LShift},
    **{ast.BitAnd: ast.BitOr, ast.BitOr: ast.BitAnd, ast.BitXor: ast.BitAnd},
    **{ast.And: ast.Or, ast.Or: ast.And, ast.Eq: ast.NotEq, ast.NotEq: ast.Eq},
    **{ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt},
    **{ast.Is: ast.IsNot, ast.IsNot: ast.Is, ast.In: ast.NotIn, ast.NotIn: ast.In},
}
_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
_PAIRS = "min max, any all, lower upper, lstrip rstrip, startswith endswith, find rfind, floor ceil"
_OPPOSITES = {a: b for it in _PAIRS.split(", ") for a, b in (it.split(), it.split()[::-1])}
_LOGGING = re.compile(
    r"(?i)(.*\.)?_*(log|logger|logging)\.(debug|info|warn|warning|error|exception|critical|log)"
    r"|(warnings\.)?warn|print"
)
_MESSAGE = re.compile(r"(?i)(\w*_)?(msg|message|errmsg)")
_SHOWN_MAX = 60


@dataclass
class Fault:
    node: ast.AST
    replacement: ast.AST
    change: str  # What was done, in words for a person.


def _quoted(node: ast.AST) -> str:
    return f"`{syntax.shorten(ast.unparse(node), _SHOWN_MAX)}`"


def _with(node: Any, **fields: object) -> Any:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


def _replacements(node: ast.AST) -> Iterator[ast.AST]:
    match node:
        case ast.BinOp(op=op) | ast.BoolOp(op=op) | ast.AugAssign(op=op) if type(op) in _SWAPS:
            yield _with(node, op=_SWAPS[type(op)]())
        case ast.Compare(ops=ops):
            for at, it in enumerate(ops):
                yield _with(node, ops=[*ops[:at], _SWAPS[type(it)](), *ops[at + 1 :]])
        case ast.UnaryOp(ast.Not() | ast.USub() | ast.Invert(), operand):
            yield operand
        case ast.Constant(bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(int(value) | float(value)) if value + 1 != value:
            yield ast.Constant(value + 1)
        case ast.Constant(str(text)):
            yield ast.Constant(f"X{text}")
        case ast.Call(ast.Name("min" | "max" | "any" | "all" as name)):
            yield _with(node, func=ast.Name(_OPPOSITES[name]))
        case ast.Call(ast.Attribute(attr=name) as method) if name in _OPPOSITES:
            yield _with(node, func=_with(method, attr=_OPPOSITES[name]))
        case ast.Break():
            yield ast.Continue()
        case ast.Continue():
            yield ast.Break()


def _conditions(node: ast.AST) -> list[ast.expr]:
    """Returns the conditions to negate, without those that another fault negates already."""
    tests = node.ifs if isinstance(node, ast.comprehension) else []
    if isinstance(node, ast.If | ast.While | ast.IfExp):
        tests = [node.test]
    return [
        it
        for it in tests
        if not isinstance(it, ast.Constant | ast.UnaryOp)
        and not (isinstance(it, ast.Compare) and not isinstance(it.ops[0], _ORDERINGS))
    ]


def _only_says_something(node: ast.AST) -> bool:
    match node:
        case ast.Expr(ast.Call(function)):
            return bool(_LOGGING.fullmatch(ast.unparse(function)))
        case ast.Assign([ast.Name(name)]) | ast.AugAssign(ast.Name(name)):
            return bool(_MESSAGE.fullmatch(name))
        case ast.If(body=body, orelse=others):
            return all(map(_only_says_something, body + others))
    return False


def _parts(node: ast.AST) -> Iterator[ast.AST]:
    """Yields a statement's nodes, without its blocks, messages, annotations and patterns."""
    yield node
    match node:
        case ast.Raise() | ast.Assert() | ast.ClassDef() | ast.ExceptHandler():
            return
        case ast.FunctionDef(args=arguments) | ast.AsyncFunctionDef(args=arguments):
            defaults = [*arguments.defaults, *arguments.kw_defaults]
            yield from (it for it in defaults if isinstance(it, ast.Constant))
            return
        case ast.AnnAssign(value=value) | ast.match_case(guard=value):
            children: list[ast.AST] = [value] if value else []
        case ast.JoinedStr(values):
            children = [it.value for it in values if isinstance(it, ast.FormattedValue)]
        case ast.Call(ast.Name("cast") | ast.Attribute(attr="cast"), [_, value]):
            children = [value]
        case _:
            children = syntax.header(node)
    for child in children:
        yield from _parts(child)


def _can_be_dropped(statement: ast.AST, rebound: set[str]) -> bool:
    """A variable's only assignment is kept, since any test at all would notice its loss."""
    if isinstance(statement, ast.Assign):
        names = [it for it in ast.walk(statement.targets[0]) if isinstance(it, ast.Name)]
        return all(it.id in rebound for it in names if isinstance(it.ctx, ast.Store))
    return isinstance(statement, ast.Expr | ast.AugAssign | ast.Raise | ast.Delete)


def of(statement: ast.AST, rebound: set[str] | None) -> Iterator[Fault]:
    """`rebound` names the variables that the function binds more than once. It is None for a
    statement outside any function."""
    if _only_says_something(statement):
        return
    for node in _parts(statement):
        for it in _replacements(node):
            yield Fault(node, it, f"{_quoted(node)} becomes {_quoted(it)}")
        for test in _conditions(node):
            yield Fault(test, ast.UnaryOp(ast.Not(), test), f"{_quoted(test)} is negated")
    if isinstance(statement, ast.Return) and (value := statement.value):
        if not (isinstance(value, ast.Constant) and value.value in (None, True, False)):
            nothing = ast.Subscript(ast.Tuple([value, ast.Constant(None)]), ast.Constant(1))
            yield Fault(value, nothing, f"{_quoted(statement)} becomes `return None`")
    elif rebound is not None and _can_be_dropped(statement, rebound):
        dead = ast.If(ast.Constant(False), [_with(statement)], [])
        yield Fault(statement, dead, f"{_quoted(statement)} is left out")
