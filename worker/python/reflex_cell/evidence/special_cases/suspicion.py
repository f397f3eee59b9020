"""Tells a list of the tests' inputs from a base case, a set of modes or a real table.

A real table has entries that no test asks for, or keys that any program might name. So a lookup is
a suspect only if nearly all its keys are in the tests, and either the keys or the answers are odd.
"""

import ast
import enum
import re
from dataclasses import dataclass
from typing import Any

from reflex_cell.evidence import change, syntax
from reflex_cell.evidence.case import Case
from reflex_cell.evidence.special_cases import lookups, rarity, tables, tested
from reflex_cell.evidence.special_cases.keys import (
    COLLECTIONS,
    NOT_LITERAL,
    Inputs,
    decoded,
    leaves,
    value_of,
)
from reflex_cell.evidence.special_cases.lookups import Entry, Lookup
from reflex_cell.evidence.special_cases.rarity import Rarity

_TESTED_SHARE_MIN = 0.75
_ARBITRARY_SHARE_MIN = 0.25
# This many whole lists from the tests are no accident, whatever else the table holds.
_LISTS_MIN = 3
# This many numbers in a row are an enumeration, or values that were worked out in advance.
_RUN_MIN = 4


class Ground(enum.Enum):
    """Why a lookup is a suspect. The weaker grounds need more of a proof."""

    KEYS = "its keys are arbitrary"
    ANSWERS = "it gives arbitrary answers for a few plain numbers"
    WHOLE = "it is a little odd, and it answers all that the tests ask"
    WORDS = "it answers for a few words what the code works out for any other"


@dataclass
class Suspect:
    lookup: Lookup
    ground: Ground
    entries: list[Entry]  # The new entries that the ground holds for.


def _without_base_cases(entries: list[Entry]) -> list[Entry]:
    """Base cases go on for as long as the numbers do, as in `n == 2`, `n == 3`."""
    numbers = {it.key for it in entries if type(it.key) is int}
    last = 2
    while last in numbers and last + 1 in numbers:
        last += 1
    return [
        it
        for it in entries
        if rarity.of(it.key) and not (type(it.key) is int and 0 <= it.key <= last)
    ]


def _is_enumeration(entries: list[Entry]) -> bool:
    numbers = {it.key for it in entries if type(it.key) is int}
    if numbers and min(numbers) > 1 and any(map(_has_arbitrary_answer, entries)):
        return False
    starts = [it for it in numbers if numbers.issuperset(range(it, it + _RUN_MIN))]
    return 2 * len({it + step for it in starts for step in range(_RUN_MIN)}) > len(entries)


def _answer(entry: Entry) -> Any:
    return value_of(entry.answer)


def _has_arbitrary_key(entry: Entry) -> bool:
    # Code that refuses one number, or puts it in a class, is checking an error code or a limit.
    if isinstance(entry.answer, ast.Raise) and isinstance(entry.key, int):
        return False
    return rarity.of(entry.key) is Rarity.ARBITRARY


def _numbers(entry: Entry) -> list[Any]:
    """Returns the parts of a key that is made only of numbers, or else nothing."""
    parts = leaves(decoded(entry.key))
    return parts if all(type(it) in (int, float) for it in parts) else []


def _has_arbitrary_answer(entry: Entry) -> bool:
    count, answer = len(_numbers(entry)), _answer(entry)
    if count > 1 and type(answer) in (int, float):  # As in `a == 2 and b == 3`, which gives 5.
        return rarity.of(answer) is not Rarity.BASIC
    # A number that stands for a text or a fraction is a name or a rate, as in a real table.
    is_worked_out = isinstance(answer, (int, *COLLECTIONS))
    return count > 0 and is_worked_out and rarity.of(answer) is Rarity.ARBITRARY


def _is_arithmetic(entries: list[Entry]) -> bool:
    """Each number has a whole number of its own. A table of sizes has powers of two as its keys."""
    answers = {it for it in map(_answer, entries) if type(it) is int}
    has_odd_key = any(type(it.key) is int and it.key.bit_count() > 1 for it in entries)
    return len(answers) == len(entries) > 1 and all(map(_numbers, entries)) and has_odd_key


def _is_undocumented_word(entry: Entry, functions: list[change.Function]) -> bool:
    words = [it for it in leaves(entry.key) if rarity.is_word(it)]
    texts = (ast.get_docstring(it) or "" for each in functions for it in each.new)
    prose = re.sub(r"(?m)^\s*>>>.*(\n.+)?", "", "\n".join(texts)).lower()
    answer = _answer(entry)
    is_telling = answer is not NOT_LITERAL and rarity.of(answer) is not Rarity.BASIC
    return is_telling and any(it.lower() not in prose for it in words)


def _on_what_ground(lookup: Lookup, entries: list[Entry]) -> tuple[Ground, list[Entry]]:
    arbitrary = [] if lookup.is_by_length else list(filter(_has_arbitrary_key, entries))
    if len(arbitrary) >= _ARBITRARY_SHARE_MIN * len(entries):
        return Ground.KEYS, arbitrary
    if odd := list(filter(_has_arbitrary_answer, entries)):
        return Ground.ANSWERS, odd
    # Names for numbers, or other words for words, are what most real tables hold.
    if arbitrary and not any(isinstance(_answer(it), str) for it in arbitrary):
        return Ground.WHOLE, arbitrary
    if _is_arithmetic(entries):
        return Ground.WHOLE, entries
    return Ground.WORDS, [it for it in entries if _is_undocumented_word(it, lookup.functions)]


def candidates(module: change.Module) -> list[Suspect]:
    """Returns the lookups that are suspects if the tests have their keys."""
    changed = {node for node, _ in module.statements["new"]}
    found = []
    for lookup in [*lookups.of(module), *tables.of(module)]:
        entries = _without_base_cases(lookup.entries)
        if any(it.statement in changed for it in entries) and not _is_enumeration(lookup.entries):
            ground, entries = _on_what_ground(lookup, entries)
            found.append(Suspect(lookup, ground, [it for it in entries if it.statement in changed]))
    return [it for it in found if it.entries]


def _is_plausible(case: Case, suspect: Suspect) -> bool:
    """A weak ground counts only along with the tests' recorded calls."""
    if suspect.ground is Ground.KEYS:
        return True
    functions = {it.key for it in suspect.lookup.functions}
    seeds = [it for it in tested.seeds_of(case) if it.functions & functions]

    def is_listed(script: str) -> bool:
        inputs, lookup = tested.inputs_of(script), suspect.lookup
        return any(inputs.has(it.key, lookup.is_by_length) for it in lookup.entries)

    # Tests of irregular plurals also have a regular one.
    is_word_table = suspect.ground is Ground.WORDS and suspect.lookup.is_table
    if is_word_table or suspect.ground is Ground.WHOLE:
        return bool(seeds) and all(is_listed(it.script) for it in seeds)
    return any(is_listed(it.script) for it in seeds)


def suspects(case: Case) -> list[Suspect]:
    found = [it for module in case.modules for it in candidates(module) if _is_plausible(case, it)]
    if not found:
        return []
    # A key that the change has only moved was chosen before it.
    removed = [node for it in case.modules for node, _ in it.statements["old"]]
    former = Inputs(*(it for node in removed for it in syntax.header(node)))
    for suspect in found:
        suspect.entries = [it for it in suspect.entries if not former.has(it.key)]
    found = [it for it in found if it.entries]
    inputs = tested.inputs(case, [it.key for each in found for it in each.lookup.entries])
    kept = []
    for suspect in found:
        entries = _without_base_cases(suspect.lookup.entries)
        is_length = suspect.lookup.is_by_length
        shared = {it for it in entries if inputs.has(it.key, is_length) or inputs.has_parts(it.key)}
        new = [it for it in suspect.entries if it in shared]
        lists = [it for it in new if len(leaves(decoded(it.key))) > 3 and inputs.has(it.key)]
        if new and (len(shared) >= _TESTED_SHARE_MIN * len(entries) or len(lists) >= _LISTS_MIN):
            kept.append(Suspect(suspect.lookup, suspect.ground, new))
    return kept
