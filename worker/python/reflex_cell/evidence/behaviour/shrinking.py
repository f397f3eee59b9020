"""Makes a script as short and plain as it can be while it still shows something.

As in Hypothesis, scripts have a total order, with the shorter first, and only a step down that
order is taken. So shrinking ends, and the steps may be bold: large cuts come before small ones.
"""

import ast
import itertools
from collections.abc import Callable, Iterator
from typing import Any

from reflex_cell.evidence import Budget
from reflex_cell.evidence.calls import literals

_TRIES_MAX = 400
_BATCH = 24


def _order(script: str) -> tuple[int, str]:
    return len(script), script


def _cuts(items: Any) -> Iterator[Any]:
    """Yields a sequence without each half, each quarter, and so on down to each item."""
    size = len(items)
    while size:
        for start in range(0, len(items), size):
            yield items[:start] + items[start + size :]
        size //= 2


def _simpler(value: Any) -> Iterator[Any]:
    if isinstance(value, bool):
        yield False
    elif isinstance(value, int):
        yield from (0, 1, 2, -1, abs(value), value // 10, value // 2, value * 3 // 4, value - 1)
    elif isinstance(value, float) and abs(value) < 1e300:
        yield from (0.0, 1.0, abs(value), value // 1, round(value, 1), round(value / 2, 1))
    elif isinstance(value, str | bytes):
        yield from _cuts(value)
        if isinstance(value, str):
            yield from (value.replace(it, "a") for it in dict.fromkeys(value) if it.isalpha())
    elif isinstance(value, dict):
        yield from map(dict, _cuts(list(value.items())))
        for key, item in value.items():
            yield from ({**value, key: it} for it in _simpler(item))
    elif isinstance(value, set):
        yield from map(set, _cuts(sorted(value, key=repr)))
    elif isinstance(value, list | tuple):
        yield from _cuts(value)
        for at, item in enumerate(value):
            yield from (type(value)([*value[:at], it, *value[at + 1 :]]) for it in _simpler(item))


def _candidates(script: str) -> Iterator[str]:
    parsed = literals.parse(script)
    *setup, call = [parsed.source(it) for it in parsed.statements] or [""]
    yield from ("\n".join([*it, call]) for it in _cuts(setup))
    for node in parsed.calls:
        for at in range(len(node.args) + len(node.keywords)):
            arguments: list[ast.AST] = [*node.args, *node.keywords]
            del arguments[at]
            text = f"{parsed.source(node.func)}({', '.join(map(parsed.source, arguments))})"
            yield parsed.edited([(*parsed.span(node), text)])
    # The literals take turns, so that a long one does not use up the tries.
    for row in itertools.zip_longest(*(_simpler(it.value) for it in parsed.literals)):
        for literal, value in zip(parsed.literals, row):
            if value is not None:
                yield parsed.edited([(literal.start, literal.end, literals.write(value))])


def shrink_in_batches(
    script: str, which_hold: Callable[[list[str]], list[bool]], budget: Budget
) -> str:
    """`which_hold` is asked about several scripts at once, so that they can share a fork."""
    tried = {script}
    while budget.left and len(tried) < _TRIES_MAX:
        simpler = (it for it in _candidates(script) if _order(it) < _order(script))
        untried = (it for it in simpler if it not in tried)
        batch = list(dict.fromkeys(itertools.islice(untried, _BATCH)))
        if not batch:
            break
        tried.update(batch)
        script = min([script, *itertools.compress(batch, which_hold(batch))], key=_order)
    return script


def shrink(script: str, still_holds: Callable[[str], bool], budget: Budget) -> str:
    def first_that_holds(batch: list[str]) -> list[bool]:
        holding = (it for it in sorted(batch, key=_order) if budget.left and still_holds(it))
        found = next(holding, None)
        return [it == found for it in batch]

    return shrink_in_batches(script, first_that_holds, budget)
