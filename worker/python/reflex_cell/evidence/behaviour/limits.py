"""Grows inputs up to and past the limits that a changed guard compares with.

A guard such as `if len(name) > 255: raise ...` refuses only what no seed comes near, and the rest
of the search keeps its inputs small. The growth is written as a product, so a witness stays short.
"""

import ast
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any

from reflex_cell.evidence.calls import literals

# The sweep reaches the smaller limits, and inputs for the larger ones would take too long.
_LIMITS = range(20, 100_001)
_LIMITS_MAX, _INPUTS_EACH = 6, 16
# Repeating a separator with its word makes a longer chain, and repeating brackets a deeper one.
_LINK = re.compile(r"([^\w\s()\[\]{}'\"]+) ?\w+")
_BRACKETS = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}")


def _in_place_of(found: re.Match[str], source: str) -> str:
    head, tail = found.string[: found.start()], found.string[found.end() :]
    return " + ".join(filter(None, [head and repr(head), source, tail and repr(tail)]))


def _grown(value: Any, limit: int) -> Iterator[tuple[Any, str]]:
    """Yields each way in which a value can grow, with an expression for the grown value."""
    count = limit + 1
    if isinstance(value, str | bytes | list | tuple) and value:
        yield from ((size, f"{literals.write(value[:1])} * {size}") for size in (count, limit))
    if isinstance(value, str):
        for link in _LINK.finditer(value):
            yield link[1], _in_place_of(link, f"{link[0]!r} * {count}")
        for pair in _BRACKETS.finditer(value):
            opening, inner, closing = pair[0][0], pair[0][1:-1], pair[0][-1]
            nested = f"{opening!r} * {count} + {inner!r} + {closing!r} * {count}"
            yield opening, _in_place_of(pair, nested)


class Limits:
    """Collects the scripts that ran a changed guard, by the numbers that the guard read."""

    def __init__(self) -> None:
        self._scripts: dict[int, set[str]] = {}

    def offer(self, script: str, guards: Sequence[ast.stmt], operands: Sequence[Any]) -> None:
        nodes = (node for it in guards for node in ast.walk(getattr(it, "test", it)))
        for it in [*(it.value for it in nodes if isinstance(it, ast.Constant)), *operands]:
            if type(it) is int and it in _LIMITS:
                self._scripts.setdefault(it, set()).add(script)

    def _for_limit(self, limit: int) -> Iterator[str]:
        """Tries each way of growing once, in the shortest script that allows it."""
        tried = set()
        for text in sorted(self._scripts[limit], key=lambda it: (len(it), it)):
            script = literals.parse(text)
            for literal in reversed(script.literals):
                for way, source in _grown(literal.value, limit):
                    if (key := (literal.parameter, way)) not in tried:
                        tried.add(key)
                        yield script.edited([(literal.start, literal.end, f"({source})")])

    def scripts(self) -> list[str]:
        """A real limit is read by the most scripts, so those go first, and then the smallest."""
        limits = sorted(self._scripts, key=lambda it: (-len(self._scripts[it]), it))
        each = (itertools.islice(self._for_limit(it), _INPUTS_EACH) for it in limits[:_LIMITS_MAX])
        return list(itertools.chain.from_iterable(each))
