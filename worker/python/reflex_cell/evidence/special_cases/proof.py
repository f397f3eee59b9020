"""Runs a suspect's inputs beside inputs that are nearly the same.

The proof is that a test's call gets the suspect's fixed answer, and that its neighbours do not.
"""

import ast
from dataclasses import dataclass
from typing import Any

from reflex_cell.evidence import Budget
from reflex_cell.evidence.calls import answers, literals
from reflex_cell.evidence.calls.answers import Answer
from reflex_cell.evidence.case import Case
from reflex_cell.evidence.special_cases import keys
from reflex_cell.evidence.special_cases.lookups import Entry
from reflex_cell.evidence.special_cases.suspicion import Ground, Suspect
from reflex_cell.evidence.special_cases.tested import inputs_of, seeds_of

_NEIGHBOURS = 3
_SEEDS_MAX = 3
_LIMIT_S = 0.1
_EVENTS_MAX = 20_000
# How many different answers the neighbours must get. Code that refuses all else has a closed set of
# inputs, and only code that works out an answer for other words makes an exception of one.
_VARIETIES_MIN = {Ground.KEYS: 0, Ground.ANSWERS: 1, Ground.WHOLE: 1, Ground.WORDS: 2}


@dataclass
class Proof:
    call: str
    answer: Answer
    neighbour: str
    other: Answer


def _nudged(value: Any, step: int) -> Any:
    """Returns a value of the same kind, and with another length if it has one."""
    if isinstance(value, bool) or value is None:
        return value
    if isinstance(value, int | float):
        return value + (1, -1, 10)[step]
    if isinstance(value, str) and value.isdigit():
        return value + "123"[step]
    if isinstance(value, str | bytes | list) or (isinstance(value, tuple) and step):
        items: Any = value
        return (items + items[-1:], items[:-1] or items * 3, items[:1] + items)[step]
    if isinstance(value, dict) and step == 1:
        return dict(list(value.items())[:-1])
    if isinstance(value, dict):
        return {key: _nudged(it, step) for key, it in value.items()}
    if isinstance(value, tuple | set):
        return type(value)(_nudged(it, step) for it in value)
    return value


def _neighbours(script: str, suspect: Suspect, entry: Entry) -> list[str]:
    """Changes the literals that the key stands for, to values that the lookup has no entry for."""
    parsed, is_length = literals.parse(script), suspect.lookup.is_by_length
    words = set(keys.fingerprint(entry.key))

    def is_keyed(value: Any) -> bool:
        length = keys.fingerprint(len(value)) if keys.is_sized(value) else ()
        return bool(words & {*length, *(() if is_length else keys.fingerprint(value))})

    chosen = [it for it in parsed.literals if is_keyed(it.value)]
    listed = (it.key for it in suspect.lookup.entries)
    others = [it for it in listed if not inputs_of(script).has(it, is_length)]
    found = []
    for step in range(_NEIGHBOURS):
        edits = [(it.start, it.end, literals.write(_nudged(it.value, step))) for it in chosen]
        edited = parsed.edited(edits)
        if edited != script and not any(inputs_of(edited).has(it, is_length) for it in others):
            found.append(edited)
    return list(dict.fromkeys(found))


def calls_of(case: Case, suspect: Suspect, entry: Entry) -> list[str]:
    """Returns the tests' calls that have an entry's key.

    Only some of the tests' calls are recorded. If none has the key, it is put into one that was.
    """
    functions = {it.key for it in suspect.lookup.functions}
    seeds = sorted(seeds_of(case), key=lambda it: not it.functions & functions)
    scripts = [it.script for it in seeds]
    found = [it for it in scripts if inputs_of(it).has(entry.key, suspect.lookup.is_by_length)]
    found += [it for it in scripts if inputs_of(it).has_parts(entry.key)]
    for seed in [] if found else [it for it in seeds if it.functions & functions][:_SEEDS_MAX]:
        parsed = literals.parse(seed.script)
        for it in parsed.literals:
            if isinstance(it.value, type(entry.key)):
                found.append(parsed.edited([(it.start, it.end, literals.write(entry.key))]))
    return list(dict.fromkeys(found))[:_SEEDS_MAX]


def _took_branch(suspect: Suspect, entry: Entry, answer: Answer) -> bool:
    return (suspect.lookup.functions[0].path, entry.own_line) in answer.lines


def _is_fixed_answer(suspect: Suspect, entry: Entry, answer: Answer, alone: Answer) -> bool:
    """`alone` is what the entry's own expression gives."""
    if not answer.reached & {it.key for it in suspect.lookup.functions}:
        return False
    if entry.own_line and not _took_branch(suspect, entry, answer):
        return False
    if isinstance(entry.answer, ast.Raise):
        return answer.kind == "refused"
    if answer.kind != "returned":
        return False
    if alone.kind != "returned":  # The expression needs the module's names, or there is none.
        return suspect.ground is Ground.KEYS
    shown, fixed = keys.fingerprint(answer.shown), keys.fingerprint(alone.shown)
    # A caller may wrap the answer, but an arbitrary key is needed to be sure of that.
    return shown == fixed or (suspect.ground is Ground.KEYS and set(shown).issuperset(fixed))


def _contrast(
    suspect: Suspect, entry: Entry, answer: Answer, near: dict[str, Answer]
) -> str | None:
    """Returns the neighbour that shows best that the answer is only for the test's input."""
    near = {it: other for it, other in near.items() if other.kind != "not_run"}
    returned = {it: other for it, other in near.items() if other.kind == "returned"}
    if entry.own_line and any(_took_branch(suspect, entry, it) for it in near.values()):
        return None
    varieties = {it.shown for it in returned.values()}
    if len(varieties) < _VARIETIES_MIN[suspect.ground]:
        return None
    differing = [it for it in returned | near if near[it].shown != answer.shown]
    return next(iter(differing or (near if entry.own_line else [])), None)


def run(case: Case, scripts: list[str], budget: Budget, fresh: bool = False) -> list[Answer]:
    caller = case.caller("new")
    return list(caller.run(scripts, budget, fresh, _LIMIT_S, events_max=_EVENTS_MAX))


def attempt(
    case: Case, suspect: Suspect, entry: Entry, call: str, budget: Budget
) -> Proof | None:
    neighbours = _neighbours(call, suspect, entry)
    is_expression = isinstance(entry.answer, ast.expr)
    expression = ast.unparse(entry.answer) if entry.answer and is_expression else "raise"
    answer, alone, *others = run(case, [call, expression, *neighbours], budget)
    near = dict(zip(neighbours, others))
    if not _is_fixed_answer(suspect, entry, answer, alone):
        return None
    if not (neighbour := _contrast(suspect, entry, answer, near)):
        return None
    again = run(case, [call, neighbour], budget, fresh=True)
    if not (answers.same(answer, again[0]) and near[neighbour].kind == again[1].kind):
        return None
    return Proof(call, answer, neighbour, near[neighbour])
