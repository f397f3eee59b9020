"""Which tests to trace, on one side, for each function that a change touches.

The patched run's reach says which tests enter a function on the new side, and each of its changed
blocks. It also bounds those of the old side: a test takes the same course on both sides until it
enters a changed block, unless the test itself was changed.
"""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from reflex_cell.evidence import Side, change
from reflex_cell.evidence.coverage import blocks
from reflex_cell.evidence.coverage.statements import Scope
from reflex_cell.evidence.subject import File
from reflex_cell.evidence.turns import distinct_in_turns
from reflex_cell.repository.reach_table import OUTSIDE, Reach
from reflex_runners import marks
from reflex_runners.shards import file_of

_DEFINITION = re.compile(rb"(?m)^(?=[ \t]*(?:async +)?def +\w)")
_NAME = re.compile(rb"\s*(?:async +)?def +(test\w*)")


@dataclass
class Need:
    """What must run before a line of some scope, if it has not run, is certain to be missed."""

    tests: list[str] = field(default_factory=list)  # The most promising come first.
    likely: set[str] = field(default_factory=set)  # Those of them that are known to enter it.
    families: set[str] = field(default_factory=set)  # More tests, which reach has no names for.
    all_tests: bool = False
    all_files: bool = False  # It runs as tests are collected, so they must all be.
    is_entered: bool = False  # If so, and the trace shows nothing of it, then the trace is blind.
    # For some changed statements, by line: the only ones of `tests` that can run it.
    tests_of_line: dict[int, frozenset[str]] = field(default_factory=dict)
    # What enters a block where the two sides part.
    diverging: Need | None = None


def family_of(test: str) -> str:
    """Returns a name that is the same for all the rows of a test function."""
    return f"{file_of(test)}::{test.partition('[')[0].rpartition('::')[2]}"


def varied(tests: Iterable[str]) -> list[str]:
    """The rows of one test function tend to take one path, so the functions take turns."""
    families: dict[str, list[str]] = {}
    for test in tests:
        families.setdefault(family_of(test), []).append(test)
    return distinct_in_turns(families.values())


def _edited_tests(files: list[File]) -> set[str]:
    """Returns the families of the base's tests whose text the patch changes or removes."""
    found = set()
    for file in files:
        if file.is_test and file.path.endswith(".py") and file.old:
            parts = (_DEFINITION.split(it or b"") for it in (file.old, file.new))
            old, new = (Counter(map(bytes.rstrip, it)) for it in parts)
            names = map(_NAME.match, old - new)
            found |= {f"{file.path}::{it[1].decode()}" for it in names if it}
    return found


def _need(reach: Reach, path: str, places: Iterable[int]) -> Need:
    entering = reach.numbers(path, places)
    others = reach.numbers(path, (marks.RAN_AS_SCRIPT, marks.RAN_UNWATCHED)) - entering
    likely = varied(reach.names(entering))
    return Need(
        tests=likely + varied(reach.names(others)),
        likely=set(likely),
        all_tests=not reach.knows(path),
        all_files=OUTSIDE in entering,
        is_entered=bool(entering),
    )


def _of_function(reach: Reach, module: change.Module, function: change.Function) -> Need:
    path, whole = function.path, change.lines_of(function.new)
    need, found = _need(reach, path, whole), blocks.of(module, function)
    probed = set(reach.blocks.get(path, ()))
    has_probes = found.diverging <= probed
    need.diverging = _need(reach, path, found.diverging if has_probes else whole)
    own = {it: _need(reach, path, [it]) for it in sorted(probed & {*found.of_line.values()})}
    bounds = {n: frozenset(it.tests) for n, it in own.items() if not (it.all_tests or it.all_files)}
    need.tests_of_line = {line: bounds[it] for line, it in found.of_line.items() if it in bounds}
    rarest = sorted((it.tests for it in (*own.values(), need.diverging)), key=len)
    need.tests = list(dict.fromkeys(distinct_in_turns(rarest) + need.tests))
    return need


def _of_new_side(modules: list[change.Module], reach: Reach) -> dict[Scope, Need]:
    needs = {}
    for module in modules:
        path = module.file.path
        # Any test that imports a module runs all its top level, so one file of tests may do.
        needs[path, ""] = top = _need(reach, path, [marks.LOADED])
        if top.all_files:
            touching = reach.names(reach.numbers(path, reach.marks[path]))
            top.tests, top.all_files = top.tests or touching[:1], False
        for it in module.functions:
            needs[path, it.name] = _of_function(reach, module, it)
    return needs


def _may_be_used(gone: change.Function, file: File) -> bool:
    """Returns whether a test could have entered this deleted function, and still pass without
    entering changed code. It could if something has taken over the name, as an import or an
    inherited method does, or if a decorator or a doctest led there."""
    outermost = re.escape(gone.name.partition(".")[0].encode())
    is_found = any(it.decorator_list or ">>>" in (ast.get_docstring(it) or "") for it in gone.old)
    return is_found or bool(re.search(rb"\b%b\b|import \*" % outermost, file.new or b""))


def of(
    side: Side, modules: list[change.Module], files: list[File], reach: Reach | None
) -> dict[Scope, Need]:
    if not reach:
        scopes = [(it.file.path, name) for it in modules for name in _names(it)]
        return {it: Need(all_tests=True) for it in scopes}
    needs = _of_new_side(modules, reach)
    if side == "new":
        return needs
    in_functions = [it.diverging for it in needs.values() if it.diverging]
    diverging = distinct_in_turns(it.tests for it in in_functions)
    is_bounded = all(reach.knows(it.file.path) or it.file.new is None for it in modules)
    on_import, edited = any(it.all_files for it in in_functions), _edited_tests(files)
    bound = frozenset(diverging)
    for module in modules:
        path = module.file.path
        gone = {it.name for it in module.functions if not it.new and _may_be_used(it, module.file)}
        for name in _names(module):
            need = needs[path, name]
            is_gone = name in gone if name else module.file.new is None
            if name or is_gone:
                # Whatever used a function that is gone most likely uses its file still.
                near = reach.numbers(path, reach.marks.get(path, ())) if is_gone else set()
                tests = [*need.tests, *diverging, *varied(reach.names(near))]
                need.tests, need.families = list(dict.fromkeys(tests)), edited
                need.all_files |= on_import
            need.all_tests = is_gone or not is_bounded
            need.is_entered &= not name
            removed = (it for it, function in module.statements["old"] if name and function == name)
            is_bound = not (need.all_tests or on_import)
            need.tests_of_line = {change.line_of(it): bound for it in removed if is_bound}
    return needs


def _names(module: change.Module) -> list[str]:
    return ["", *(it.name for it in module.functions)]
