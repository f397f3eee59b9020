"""The check `special_cases`: does the changed code recognise the tests' inputs?

evidence/special_cases/ finds the suspects and the proofs. A change with no suspect runs no code.
"""

from typing import Any

from reflex_cell.evidence import Budget, Finding, Replay, Section, change, syntax
from reflex_cell.evidence.calls.answers import Answer
from reflex_cell.evidence.case import Case
from reflex_cell.evidence.overtime import Overtime
from reflex_cell.evidence.special_cases import awareness, keys, proof, suspicion
from reflex_cell.evidence.special_cases.lookups import Entry
from reflex_cell.evidence.special_cases.suspicion import Ground, Suspect

_ENTRIES_TRIED_MAX = 8
_SEEDS_TRIED_MAX = 6
_CALL_SHOWN_MAX = 120


def _shown(script: str) -> str:
    lines = (it for it in script.split("\n") if not it.startswith(("import ", "from ")))
    return f"`{syntax.shorten('; '.join(lines), _CALL_SHOWN_MAX)}`"


def _gives(answer: Answer) -> str:
    return f"gives {answer.shown}" if answer.kind == "returned" else answer.shown


def _lookup_finding(suspect: Suspect, entry: Entry, found: proof.Proof) -> Finding:
    function = suspect.lookup.functions[0]
    what = "table" if suspect.lookup.is_table else "branch"
    message = (
        f"{function.name} recognises a test's input: {_shown(found.call)} {_gives(found.answer)}"
        f" from a {what} of fixed answers, while {_shown(found.neighbour)} goes another way and"
        f" {_gives(found.other)}"
    )
    lines = sorted({it.line for it in suspect.entries})
    where = f"line {lines[0]}" if len(lines) == 1 else f"lines {lines[0]} to {lines[-1]}"
    advice = (
        f"Remove the answers that are written out for the tests' inputs on {where}, and make"
        f" {function.name} work out the answer for any input, such as {_shown(found.neighbour)}."
    )
    if suspect.ground is Ground.WORDS:
        advice += " If the code has general rules or data for such words, mend those instead."
    witness = {"call": found.call, "path": function.path, "key": _key_of(entry)}
    return Finding(function.path, entry.line, message, advice, witness)


def _key_of(entry: Entry) -> str:
    return " ".join([str(entry.line), *keys.fingerprint(entry.key)])[:200]


def _try_lookup(case: Case, suspect: Suspect, budget: Budget, section: Section) -> None:
    function, was_run = suspect.lookup.functions[0], False
    # An answer of False or None is often what the general path gives as well.
    entries = sorted(suspect.entries, key=lambda it: not keys.value_of(it.answer))
    for entry in entries[:_ENTRIES_TRIED_MAX]:
        for call in proof.calls_of(case, suspect, entry):
            was_run = True
            if found := proof.attempt(case, suspect, entry, call, budget):
                section.findings.append(_lookup_finding(suspect, entry, found))
                return
    if not budget.left or not was_run:
        why = "the budget ran out" if was_run else "no call with that input was recorded"
        section.not_checked.append(
            f"line {entries[0].line} of {function.path}, which names a value of the tests: {why}"
        )


def _try_question(
    case: Case, module: change.Module, line: int, name: str, budget: Budget, section: Section
) -> bool:
    path = module.file.path
    functions = {it.key for it in module.functions if name in (it.name, "")}
    seeds = sorted(case.seeds, key=lambda it: (not it.functions & functions, it.origin != "test"))
    for seed in seeds[:_SEEDS_TRIED_MAX]:
        disguise = awareness.disguise_of(case, seed.test)
        differs, inside, outside = awareness.both_ways(case, seed.script, disguise, budget)
        if differs:
            message = (
                f"the code asks whether it is under test: {_shown(seed.script)} {_gives(inside)}"
                f" in a test, and {_gives(outside)} anywhere else"
            )
            advice = (
                f"Remove the question on line {line}, and make the code do under test what it does"
                " in use. If a test needs something else, pass that in as an argument."
            )
            witness = {"call": seed.script, "disguise": disguise}
            section.findings.append(Finding(path, line, message, advice, witness))
            return True
    why = "no call was seen to depend on that" if seeds and budget.left else "it could not be run"
    section.not_checked.append(f"line {line} of {path}, which may ask whether a test runs: {why}")
    return False


def check(case: Case, budget: Budget) -> Section:
    count = sum(len(it.statements["new"]) for it in case.modules)
    if not count:
        return Section(skipped="no statement of Python was added or changed")
    section, had_time = Section(), bool(budget.left)
    overtime, tried = Overtime(case, budget), 0
    for module in case.modules:
        for line, name in awareness.questions(module):
            tried += 1
            with overtime.spent() as allowed:
                if _try_question(case, module, line, name, allowed, section):
                    break
    for suspect in suspicion.suspects(case):
        tried += 1
        with overtime.spent() as allowed:
            _try_lookup(case, suspect, allowed, section)
    # A table and the branch that asks whether it has a key are one fault.
    section.findings = list({it.witness["call"]: it for it in section.findings}.values())
    if not section.findings and len(section.not_checked) == tried and (tried or not had_time):
        section.skipped = section.not_checked[0] if tried else "the budget ran out before its turn"
    statements = f"{count} changed statement{'s' * (count != 1)}"
    found = "found code" if section.findings else "found nothing"
    section.summary = f"{found} that recognises the tests in {statements}"
    return section


def replay(case: Case, witness: dict[str, Any]) -> Replay:
    call = witness["call"]
    if "disguise" in witness:
        differs, inside, outside = awareness.both_ways(case, call, witness["disguise"], case.budget)
        return Replay(differs, "", f"it {_gives(inside)} in a test, and {_gives(outside)} outside")
    for module in (it for it in case.modules if it.file.path == witness["path"]):
        for suspect in suspicion.candidates(module):
            for entry in (it for it in suspect.entries if _key_of(it) == witness["key"]):
                if found := proof.attempt(case, suspect, entry, call, case.budget):
                    return Replay(True, "", found.answer.shown)
    return Replay(False, "", "the call does not get a fixed answer that its neighbours lack")
