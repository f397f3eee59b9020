"""Finds which of some keys the tests have, in their recorded calls or in their source."""

import ast
import functools
import re
from collections.abc import Iterator
from typing import Any

from reflex_cell.evidence import change, syntax
from reflex_cell.evidence.calls import literals
from reflex_cell.evidence.case import Case
from reflex_cell.evidence.seeds import Seed
from reflex_cell.evidence.special_cases import keys

_FILE_BYTES_MAX = 1 << 20


def seeds_of(case: Case) -> list[Seed]:
    """Returns the calls whose answers the author of the change could see."""
    return [it for it in case.seeds if it.origin in ("test", "example", "doctest")]


@functools.lru_cache(maxsize=4096)
def inputs_of(script: str) -> keys.Inputs:
    return keys.Inputs(*literals.parse(script).statements)


def _sources(case: Case) -> Iterator[bytes]:
    for path in case.subject.test_files("new"):
        file = case.subject.top("new") / path
        if file.is_file() and not file.is_symlink() and file.stat().st_size <= _FILE_BYTES_MAX:
            yield file.read_bytes()


def _around(node: ast.AST, lines: set[int]) -> Iterator[ast.AST]:
    """Yields the expressions of the statements that are on one of the lines."""
    header = syntax.header(node)
    yield from header
    for it in ast.iter_child_nodes(node):
        if it not in header:
            first = min(map(change.line_of, [it, *getattr(it, "decorator_list", [])]))
            if not lines.isdisjoint(range(first, getattr(it, "end_lineno", first) + 1)):
                yield from _around(it, lines)


def inputs(case: Case, wanted: list[Any]) -> keys.Inputs:
    """A large suite is slow to read, so only the statements that may have a key are read."""
    trees: list[ast.AST] = [
        it for seed in seeds_of(case) for it in literals.parse(seed.script).statements
    ]
    recorded = keys.Inputs(*trees)
    missing = (keys.fingerprint(it) for it in wanted if not recorded.has(it))
    words = {max(it, key=len) for it in missing if it}
    if not words:
        return recorded
    pattern = re.compile("|".join(map(re.escape, sorted(words))))
    for source in _sources(case):
        texts = (it.decode(errors="replace").lower() for it in source.splitlines())
        if lines := {number for number, it in enumerate(texts, 1) if pattern.search(it)}:
            trees += _around(change.parse(source), lines)
    return keys.Inputs(*trees)
