"""Reads the examples in docstrings, whether or not doctest could run them."""

import ast
import contextlib
import itertools
import re
from collections.abc import Iterator

from reflex_cell.evidence.change import Definition
from reflex_cell.evidence.seeds import slices
from reflex_cell.evidence.seeds.outline import Outline, Target

_EXAMPLE = re.compile(r"(?m)^[ \t]*>>> ?(.*(?:\n[ \t]*\.\.\.(?: .*)?$)*)(\n\s*Traceback)?")
_CONTINUATION = re.compile(r"(?m)^[ \t]*\.\.\. ?")
_CHARACTERS_MAX = 20_000
_CALL_CHARACTERS_MAX = 600
_EXAMPLES_MAX = 60
# Examples that were written for people, or for another language, spell these otherwise.
_SPELLINGS = {"true": "True", "false": "False", "null": "None"}

Documented = Definition | ast.ClassDef | ast.Module


def _docstring(node: Documented) -> str:
    """A function's docstring may have been pushed down by an import."""
    strings = (it.value for it in node.body[:3] if isinstance(it, ast.Expr))
    texts = (it.value for it in strings if isinstance(it, ast.Constant))
    return next((it for it in texts if isinstance(it, str)), "")[:_CHARACTERS_MAX]


def block_of(node: Documented) -> list[ast.stmt]:
    block: list[ast.stmt] = []
    for source, raises in _EXAMPLE.findall(_docstring(node))[:_EXAMPLES_MAX]:
        for it in slices.parse(_CONTINUATION.sub("", source).strip()):
            # As an assertion, a call that raises is still an example, but it builds nothing.
            block.append(ast.Assert(it.value) if raises and isinstance(it, ast.Expr) else it)
    return block


def _loose_calls(node: Documented, name: str) -> Iterator[ast.stmt]:
    """Yields calls with literal arguments from anywhere in the text, as in `f(1) => 2`."""
    text = _docstring(node)
    for start in list(re.finditer(rf"(?<![\w.]){name} ?\(", text))[:_EXAMPLES_MAX]:
        rest = text[start.start() :][:_CALL_CHARACTERS_MAX]
        rest = re.sub(r"\b(true|false|null)\b", lambda it: _SPELLINGS[it[0]], rest)
        ends = (it.end() for it in re.finditer(r"\)", rest))
        found = next(filter(None, (slices.parse(rest[:end]) for end in ends)), None)
        call = getattr(found[0], "value", None) if found else None
        if found and isinstance(call, ast.Call) and (call.args or call.keywords):
            if all(map(is_literal, [*call.args, *(it.value for it in call.keywords)])):
                yield found[0]


def _literal_at(text: str) -> ast.expr | None:
    """Returns the literal with which the text begins."""
    text = " ".join(text[:_CALL_CHARACTERS_MAX].split("\n"))
    for end in itertools.islice(re.finditer(r"""[]})'"]|\d(?![\d.])|True|False""", text), 200):
        for it in slices.parse(text[: end.end()]):
            if isinstance(it, ast.Expr) and is_literal(it.value):
                return it.value
    return None


def _spelt_out(node: Documented, target: Target) -> Iterator[ast.stmt]:
    """Yields a call for each example that names the arguments, as in `Input: text = "a", n = 2`."""
    text, columns = _docstring(node), []
    for name in (it.name for it in target.parameters if not it.default):
        starts = re.finditer(rf"\b{re.escape(name)} += +(?=[-\d[({{'\"TF])", text)
        found = (_literal_at(text[it.end() :]) for it in itertools.islice(starts, 8))
        columns.append(list(filter(None, found)))
    for row in zip(*columns) if ">>>" not in text else ():
        yield ast.Expr(ast.Call(ast.Name(target.node.name, ast.Load()), list(row), []))


def is_literal(node: ast.expr) -> bool:
    with contextlib.suppress(ValueError, TypeError, RecursionError, MemoryError, OverflowError):
        ast.literal_eval(node)
        return True
    return False


def blocks(outline: Outline, target: Target) -> Iterator[list[ast.stmt]]:
    """Yields the examples of a function, on both sides, each after those of its class."""
    changed = (it for it in outline.module.functions if it.name == target.name)
    nodes: list[Documented] = [target.node, *(node for it in changed for node in it.old)]
    shared = block_of(target.owner) if target.owner else []
    for node in {_docstring(it): it for it in nodes}.values():
        yield shared + block_of(node)
        if not target.owner:
            yield [*_loose_calls(node, target.node.name), *_spelt_out(node, target)]


def scripts(outline: Outline) -> Iterator[tuple[str, Target]]:
    found = [block for target in outline.targets for block in blocks(outline, target)]
    for block in [*found, block_of(outline.tree)]:
        yield from slices.calls(block, outline.targets, outline, outline.import_of)
