"""Configures reflex_probe's recorder, and reads its records, which the judged code could forge."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from reflex_cell.evidence import Side, change
from reflex_cell.evidence.seeds import slices
from reflex_cell.evidence.seeds.outline import Outline, text_of
from reflex_cell.evidence.seeds.seed import Seed
from reflex_cell.evidence.syntax import span_of
from reflex_cell.reading import syntax
from reflex_probe.recorder import records

if TYPE_CHECKING:
    from reflex_cell.evidence.case import Case

_RECORDS_MAX = 3000
_SHORT = 300  # Scripts that differ by less than this many characters are as easy to read.
_KINDS = (records.DIRECT, records.LATER, records.INNER, records.GUESSED)


def _changed_globals(case: "Case") -> dict[str, str]:
    """Returns a key for each, under which the functions of other files that read it are watched."""
    return {
        name: f"{module.file.path}::{name}"
        for module in case.modules
        for statement in module.trees["old"].body
        for name, _ in syntax.bindings(statement)
        if name in module.names and not name.startswith("__")
    }


def keeps_its_parameters(function: change.Function) -> bool:
    """If it does not, its callers have changed with it, and only their calls can be compared."""
    old, new = (
        [it.name for node in side for it in syntax.parameters(node) if not it.default]
        for side in (function.old, function.new)
    )
    return old == new or not function.old or not function.new


def config(case: "Case", side: Side, outlines: list[Outline]) -> dict[str, Any]:
    spans: dict[str, list[Any]] = {}
    for function in case.functions:
        for node in function.old if side == "old" else function.new:
            spans.setdefault(function.path, []).append([*span_of(node), function.key])
    public = [
        function.key
        for outline in outlines
        for function in outline.module.functions
        if (target := outline.definitions.get(function.name))
        if keeps_its_parameters(function) and outline.is_public(target)
    ]
    return {
        "spans": spans,
        "public": public,
        "globals": _changed_globals(case),
        "modules": {it.module.file.path: it.title for it in outlines if it.title},
        "tests": case.subject.test_files(side),
        "changed_tests": [it.path for it in case.subject.files if it.is_test],
        "by_tests_alone": any(it.is_reflex for it in outlines),
    }


def _records(case: "Case") -> Iterator[tuple[Side, dict[str, Any]]]:
    sides: list[Side] = ["old", "new"] if case.subject.has_old else ["new"]
    for side in sides:
        yield from ((side, it) for it in case.trace(side).calls[:_RECORDS_MAX] if type(it) is dict)


def is_new_test(case: "Case", test: str) -> bool:
    *place, name = re.split(r"::|\.", test.partition("[")[0])
    changed = (it for it in case.subject.files if it.is_test)
    own = [it for it in changed if PurePath(it.path).stem in ".".join(place)]
    return any(not re.search(rf"\b{re.escape(name)}\b", text_of(it.old)) for it in own)


def seeds(case: "Case") -> list[Seed]:
    keys = {it.key for it in case.functions} | set(_changed_globals(case).values())
    found = []
    for side, record in _records(case):
        script, test, kind, named = map(record.get, ("script", "test", "kind", "functions"))
        if type(script) is not str or type(test) is not str or type(named) is not list:
            continue
        reached = frozenset(it for it in named if type(it) is str and it in keys)
        if reached and kind in _KINDS and slices.is_script(script):
            is_valid = kind != records.GUESSED and (side == "old" or not is_new_test(case, test))
            rank = (not record.get("is_novel"), _KINDS.index(kind), len(script) // _SHORT)
            found.append((rank, Seed(script, "test", test, reached, is_valid)))
    return [seed for _, seed in sorted(found, key=lambda it: it[0])]


def reasons(case: "Case", key: str) -> Counter[str]:
    """Counts the calls that reached a function and could not be written, by the reason."""
    found: dict[Side, Counter[str]] = {"old": Counter(), "new": Counter()}
    for side, record in _records(case):
        reason, count = record.get("reason"), record.get("count")
        if record.get("function") == key and type(reason) is str and type(count) is int:
            found[side][reason[:200]] += min(count, 1 << 30)
    return found["new"] or found["old"]
