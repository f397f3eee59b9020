"""Cuts scripts out of an example or a test: a call, with the earlier statements that it needs."""

import ast
import builtins
import contextlib
import re
import warnings
from collections.abc import Callable, Iterator

from reflex_cell.evidence.seeds.outline import DEFINITIONS, Outline, Target
from reflex_probe.recorder.script import SCRIPT_CHARACTERS_MAX

# It returns the statement that binds a name which the block itself does not.
Resolver = Callable[[str], ast.stmt | None]

_STATEMENTS_MAX = 25
_PRIVATE = re.compile(r"(?<!self)\._[A-Za-z]")
_OPERATORS = {"Mult": "mul", "Div": "truediv", "MatMult": "matmul", "NotEq": "ne", "LtE": "le"}
_OPERATORS |= {"GtE": "ge", "In": "contains", "NotIn": "contains", "USub": "neg", "UAdd": "pos"}


def parse(text: str) -> list[ast.stmt]:
    """Returns nothing for what is not Python."""
    with contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text).body
    return []


def is_script(text: str) -> bool:
    block = parse(text) if len(text) <= 2 * SCRIPT_CHARACTERS_MAX else []
    return bool(block) and isinstance(block[-1], ast.Expr)


def _bound(node: ast.AST) -> set[str]:
    if isinstance(node, DEFINITIONS):
        return {node.name}
    if isinstance(node, ast.Import | ast.ImportFrom):
        return {it.asname or it.name.partition(".")[0] for it in node.names}
    if isinstance(node, ast.Assign | ast.AnnAssign):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        names = (it for target in targets for it in ast.walk(target) if isinstance(it, ast.Name))
        return {it.id for it in names if isinstance(it.ctx, ast.Store)}
    return set()


def _free(node: ast.AST) -> set[str]:
    loaded: set[str] = set()
    stored: set[str] = set()
    for it in ast.walk(node):
        if isinstance(it, ast.Name):
            (loaded if isinstance(it.ctx, ast.Load) else stored).add(it.id)
        elif isinstance(it, ast.arg):
            stored.add(it.arg)
        elif isinstance(it, (*DEFINITIONS, ast.Import, ast.ImportFrom)):
            stored |= _bound(it)
    if isinstance(node, ast.AugAssign):
        return loaded | stored
    return loaded - (stored - _bound(node) if isinstance(node, ast.Assign) else stored)


def free_names(block: list[ast.stmt]) -> set[str]:
    return set().union(*map(_free, block)).difference(*map(_bound, block))


def _changed(node: ast.AST) -> str | None:
    """Returns the variable that a statement such as `a.add(1)` or `a[0] = 1` may change."""
    place: ast.AST | None = None
    if isinstance(node, ast.Assign | ast.Delete):
        place = node.targets[0]
    elif isinstance(node, ast.AugAssign):
        place = node.target
    elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        place = node.value.func if isinstance(node.value.func, ast.Attribute) else None
    elif isinstance(node, ast.For):
        return _changed(node.body[0])
    while isinstance(place, ast.Attribute | ast.Subscript | ast.Call):
        place = place.func if isinstance(place, ast.Call) else place.value
    return getattr(place, "id", None)


def _only(statement: ast.stmt, names: set[str]) -> ast.stmt:
    if not isinstance(statement, ast.Import | ast.ImportFrom):
        return statement
    kept = [it for it in statement.names if (it.asname or it.name.partition(".")[0]) in names]
    if isinstance(statement, ast.Import):
        return ast.Import(kept)
    return ast.ImportFrom(statement.module, kept or statement.names, statement.level)


def script(before: list[ast.stmt], call: ast.expr, resolve: Resolver) -> str | None:
    needed = _free(call)
    kept: list[ast.stmt] = []
    variables = {name for it in before if isinstance(it, ast.Assign) for name in _bound(it)}
    for statement in reversed(before):
        if _bound(statement) & needed or _changed(statement) in needed & variables:
            kept.insert(0, _only(statement, needed))
            needed = needed - _bound(statement) | _free(statement)
    resolved: set[str] = set()
    outer: list[ast.stmt] = []

    def add(name: str) -> bool:
        if name in resolved or len(resolved) > _STATEMENTS_MAX:
            return name in resolved
        resolved.add(name)
        found = resolve(name)
        if found is None:
            return hasattr(builtins, name)
        is_whole = all(map(add, sorted(_free(found))))
        outer.append(_only(found, {name}))
        return is_whole

    if len(kept) > _STATEMENTS_MAX or not all(map(add, sorted(needed))):
        return None
    ordered = sorted(outer + kept, key=lambda it: not isinstance(it, ast.Import | ast.ImportFrom))
    text = "\n".join(map(ast.unparse, [*ordered, call]))
    return text if len(text) <= SCRIPT_CHARACTERS_MAX and not _PRIVATE.search(text) else None


def _words(node: ast.AST) -> list[str]:
    """Returns the names of the functions or methods that an expression may call."""
    if isinstance(node, ast.Call):
        word = str(getattr(node.func, "attr", None) or getattr(node.func, "id", ""))
        special = "iter" if word in ("list", "sorted") else word
        return [word, f"__{special}__" if hasattr(builtins, word) else "__call__"]
    if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load):
        return ["__getitem__"]
    if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
        return [f".{node.attr}"]
    if isinstance(node, ast.BinOp | ast.UnaryOp | ast.Compare):
        kind = type(node.ops[0] if isinstance(node, ast.Compare) else node.op).__name__
        word = _OPERATORS.get(kind, kind.removeprefix("Bit").lower())
        return [f"__{word}__", f"__r{word}__"]
    return []


def calls(
    block: list[ast.stmt], targets: list[Target], outline: Outline, resolve: Resolver
) -> Iterator[tuple[str, Target]]:
    """Yields a script for each call of a target in the block's simple statements."""
    wanted: dict[str, list[Target]] = {}
    for it in targets:
        word = f".{it.node.name}" if it.has_decorator("property") else it.called_as
        wanted.setdefault(word, []).append(it)
    for place, statement in enumerate(block):
        if isinstance(statement, (*DEFINITIONS, ast.For)):
            continue
        for node in ast.walk(statement):
            found = [it for word in _words(node) for it in wanted.get(word, ())]
            text = found and isinstance(node, ast.expr) and script(block[:place], node, resolve)
            for it in found if text else ():
                family = outline.family(it.owner.name) if it.owner else []
                if not family or any(kind.name in str(text) for kind in family):
                    yield str(text), it


def instances(block: list[ast.stmt], names: set[str], resolve: Resolver) -> Iterator[str]:
    """Yields scripts that end in an instance of one of the named classes, as the block left it."""
    for place, statement in enumerate(block):
        for node in ast.walk(statement):
            if isinstance(node, ast.Call) and _words(node)[0] in names:
                is_kept = isinstance(statement, ast.Assign) and statement.value is node
                if is_kept and len(bound := _bound(statement)) == 1:
                    text = script(block[: place + 8], ast.Name(bound.pop(), ast.Load()), resolve)
                else:
                    text = script(block[:place], node, resolve)
                if text:
                    yield text
