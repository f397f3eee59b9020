"""The changed statements that coverage counts, and the share of them that ran.

A patch must not be able to raise its share by adding what is sure to run. So what runs on import
never raises it above the share within functions. And a statement that does nothing, or that repeats
another of its function, counts only if it is missed.
"""

import ast
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from reflex_cell.evidence import Side, change

State = Literal["ran", "missed", "unknown"]
# A path, and the name of a function or else "" for what is outside the file's functions.
Scope = tuple[str, str]

_VALUES = (ast.Constant, ast.Name, ast.Tuple, ast.List, ast.Dict, ast.Set, ast.JoinedStr)
_HAS_NO_EFFECT = (*_VALUES, ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare)


@dataclass(frozen=True)
class Statement:
    side: Side
    scope: Scope
    line: int
    lines: range  # It has run if one of these has.
    is_padding: bool = False
    # It shares a line with its `def`, which runs on import whether or not the function ever does.
    is_on_def_line: bool = False


def _end(node: ast.AST) -> int:
    return int(getattr(node, "end_lineno"))


def _lines(node: ast.AST) -> range:
    """Returns the lines that show that this statement has run."""
    first = change.line_of(node)
    if isinstance(node, (ast.ExceptHandler, ast.match_case, ast.FunctionDef, ast.AsyncFunctionDef)):
        # Their own lines run even if the body never does.
        return range(node.body[0].lineno, _end(node.body[-1]) + 1)
    block = getattr(node, "body", None) or getattr(node, "cases", None)
    if not block:
        return range(first, _end(node) + 1)
    # `while True:` and `if True:` have no code of their own before Python 3.10.
    return range(first, change.line_of(block[0]) + 1)


def _header_end(node: change.Definition) -> int:
    parts = [*ast.walk(node.args), node.returns or node.args]
    return max([node.lineno, *(_end(it) for it in parts if hasattr(it, "end_lineno"))])


def _has_no_effect(node: ast.AST, names_read: set[str]) -> bool:
    if isinstance(node, ast.Import | ast.ImportFrom):
        return not any((it.asname or it.name.partition(".")[0]) in names_read for it in node.names)
    if not isinstance(node, ast.Assign | ast.AnnAssign | ast.Expr | ast.Assert):
        return False
    for it in ast.walk(node):
        if isinstance(it, ast.expr) and not isinstance(it, _HAS_NO_EFFECT):
            return False
        if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Store) and it.id in names_read:
            return False
        if isinstance(it, ast.Name) and isinstance(node, ast.Assert):
            return False
    return True


def _names_read(definitions: list[change.Definition]) -> set[str]:
    names = set()
    for node in (it for definition in definitions for it in ast.walk(definition)):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.Global | ast.Nonlocal):
            names.update(node.names)
    return names


def _is_empty(node: change.Definition) -> bool:
    bare = (it.value if isinstance(it, ast.Expr) else it for it in node.body)
    return all(isinstance(it, ast.Pass | ast.Constant) for it in bare)


def _count_raises(definitions: list[change.Definition]) -> int:
    return sum(isinstance(it, ast.Raise) for each in definitions for it in ast.walk(each))


def _is_removed_guard(node: ast.If, function: change.Function, nodes: list[ast.AST]) -> bool:
    """`nodes` are the old side's changed statements."""
    refusal = node.body[-1]
    is_gone = refusal in nodes and _count_raises(function.new) < _count_raises(function.old)
    return isinstance(refusal, ast.Raise) and not node.orelse and is_gone


def _of_function(
    function: change.Function, side: Side, nodes: list[ast.AST]
) -> Iterator[Statement]:
    definitions: list[change.Definition] = getattr(function, side)
    names_read, seen = _names_read(definitions), set()
    def_lines = {it.body[0].lineno for it in definitions if it.body[0].lineno <= _header_end(it)}
    for node in nodes:
        lines = _lines(node)
        if side == "old" and isinstance(node, ast.If) and _is_removed_guard(node, function, nodes):
            lines = _lines(node.body[-1])  # Its condition runs on every call, and shows nothing.
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            # A header counts where nothing else of its function does, as for a changed default.
            has_more = any(change.line_of(it) in lines for it in nodes if it is not node)
            if has_more or _is_empty(node):
                continue
        text = change.shape(node) if not hasattr(node, "body") else id(node)
        is_repeat = text in seen and not isinstance(node, ast.Return | ast.Raise)
        seen.add(text)
        is_padding = is_repeat or _has_no_effect(node, names_read)
        scope = (function.path, function.name)
        yield Statement(side, scope, change.line_of(node), lines, is_padding, lines[0] in def_lines)


def _main_blocks(tree: ast.Module) -> list[range]:
    guards = [it for it in tree.body if isinstance(it, ast.If)]
    found = (it for it in guards if ast.unparse(it.test) == "__name__ == '__main__'")
    return [range(it.lineno, _end(it.body[-1]) + 1) for it in found]


def of(
    module: change.Module, side: Side, is_ever_main: bool, harmless: Container[str] = ()
) -> Iterator[Statement]:
    """The functions whose keys are in `harmless` count for nothing. Nor does what is under
    `if __name__ == "__main__"`, unless `is_ever_main`."""
    left_out = [] if is_ever_main else _main_blocks(module.trees[side])
    by_function: dict[str, list[ast.AST]] = {}
    for node, function in module.statements[side]:
        is_dead = any(change.line_of(node) in it for it in left_out)
        if not is_dead and not isinstance(node, ast.Try | ast.TryStar):
            by_function.setdefault(function, []).append(node)
    for node in by_function.get("", []):
        yield Statement(side, (module.file.path, ""), change.line_of(node), _lines(node))
    for it in module.functions:
        if it.name in by_function and it.key not in harmless:
            yield from _of_function(it, side, by_function[it.name])


class Tally(NamedTuple):
    ran: int
    total: int
    is_within_functions: bool


def tally(states: Iterable[tuple[Statement, State]], unknown_as: State) -> Tally | None:
    """Returns the counts that make the share, or None if no statement counts."""
    counted: list[bool] = []
    in_functions: list[bool] = []
    for statement, state in states:
        has_run = (unknown_as if state == "unknown" else state) == "ran"
        if not (has_run and statement.is_padding):
            counted.append(has_run)
            in_functions += [has_run] if statement.scope[1] else []
    both = [Tally(sum(it), len(it), it is in_functions) for it in (counted, in_functions) if it]
    return min(both, key=lambda it: it.ran / it.total) if both else None


def share(states: Iterable[tuple[Statement, State]], unknown_as: State) -> float | None:
    found = tally(states, unknown_as)
    return found.ran / found.total if found else None
