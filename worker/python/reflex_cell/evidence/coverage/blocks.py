"""Finds the blocks of a function that a change touches, which get entry probes as functions do.

A block is a branch, a loop's body, a handler, or what follows an early exit or a `yield`. It is
known by the line of its first statement, and a function's first block by the line of the `def`.
Nothing in a block runs unless its probe has.
"""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from reflex_cell.evidence import change, effects

_FIELDS = ("body", "handlers", "orelse", "finalbody", "cases")
_CLAUSES = (ast.ExceptHandler, ast.match_case)
_EXITS = (ast.Return, ast.Raise, ast.Break, ast.Continue, ast.Yield, ast.YieldFrom, ast.Await)

_Starts = dict[ast.AST, int]  # The block that each statement is in.


@dataclass
class Blocks:
    of_line: dict[int, int]  # The block of each changed statement of the new side.
    # A test that enters none of these takes the same course through both sides' function.
    diverging: set[int]


def _inner(node: ast.AST, field: str) -> list[ast.AST]:
    """It leaves out docstrings, which no probe may come before."""
    found = getattr(node, field, [])
    return [it for it in found if not (type(it) is ast.Expr and type(it.value) is ast.Constant)]


def _note_starts(node: ast.AST, starts: _Starts, is_outermost: bool = False) -> None:
    for field in _FIELDS:
        start, begins = starts[node], not is_outermost
        for it in _inner(node, field):
            # A name in a class's body is looked up in a mapping that may notice.
            if begins and not isinstance(it, _CLAUSES) and not isinstance(node, ast.ClassDef):
                start = change.line_of(it)
            starts[it] = start
            _note_starts(it, starts)
            begins = any(isinstance(part, _EXITS) for part in ast.walk(it))


def _block_of(node: ast.AST, starts: _Starts) -> int:
    """A clause or a `def` counts as run only if its body has."""
    has_own = isinstance(node, (*_CLAUSES, ast.FunctionDef, ast.AsyncFunctionDef))
    return starts[(_inner(node, "body") or [node])[0] if has_own else node]


def _is_same_header(old: ast.AST, new: ast.AST) -> bool:
    return change.shape(old, _FIELDS) == change.shape(new, _FIELDS)


def _diverging(old: ast.AST, new: ast.AST, starts: _Starts) -> Iterator[int]:
    """Yields the block of the first difference in each list of statements."""
    for field in _FIELDS:
        before, after = _inner(old, field), _inner(new, field)
        same = 0
        for was, now in zip(before, after):
            if not _is_same_header(was, now):
                break
            yield from _diverging(was, now, starts)
            same += 1
        if same < max(len(before), len(after)):
            yield starts[after[min(same, len(after) - 1)] if after else new]


def of(module: change.Module, function: change.Function) -> Blocks:
    starts: _Starts = {it: it.lineno for it in function.new}
    whole = Blocks({}, set(starts.values()))
    pairs = list(zip(function.old, function.new))
    try:
        for it in function.new:
            _note_starts(it, starts, is_outermost=True)
        diverging = {start for pair in pairs for start in _diverging(*pair, starts)}
    except RecursionError:
        return whole
    # Of the statements that share a line, the first runs whenever another does.
    changed = [it for it, _ in reversed(module.statements["new"]) if it in starts]
    of_line = {change.line_of(it): _block_of(it, starts) for it in changed}
    is_alike = len(function.old) == len(function.new) and all(_is_same_header(*it) for it in pairs)
    reads = module.names and any(effects.reads(it, module.names) for it in function.new)
    return Blocks(of_line, diverging if is_alike and diverging and not reads else whole.diverging)


def to_probe(module: change.Module) -> list[int]:
    """It leaves out each function's first block, which has a probe anyway."""
    starts: set[int] = set()
    for function in module.functions:
        found = of(module, function)
        starts |= {*found.of_line.values(), *found.diverging} - {it.lineno for it in function.new}
    return sorted(starts)
