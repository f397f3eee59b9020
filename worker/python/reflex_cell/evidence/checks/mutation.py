"""The check `mutation`: would the tests notice a fault in the changed statements?

Each mutant gets a fork of one collected test session, and only the tests that reach it.
"""

import math
from typing import Any

from reflex_cell.evidence import Budget, Finding, Replay, Section
from reflex_cell.evidence.case import Case
from reflex_cell.evidence.mutation import mutants
from reflex_cell.evidence.mutation.mutant_runs import Fate, MutantRuns
from reflex_cell.evidence.mutation.mutants import Mutant
from reflex_cell.evidence.wording import counted, were

_MUTANTS_MAX = 200
_SAMPLE_MIN = 5
# A sample is below the minimum only if chance would give so few kills less often than this.
_CHANCE_MAX = 0.05


def _spread(items: list[Mutant]) -> list[Mutant]:
    """Returns an order in which any first few are spread evenly over the change."""
    places = sorted(range(len(items)), key=lambda it: f"{it:032b}"[::-1])
    return [items[it] for it in places]


def is_telling(killed: int, tried: int, total: int, minimum: float) -> bool:
    """Returns whether a sample is large enough to be held to the minimum."""
    if tried == total:
        return True
    if tried and killed / tried < minimum:
        chance = sum(
            math.comb(tried, it) * minimum**it * (1 - minimum) ** (tried - it)
            for it in range(killed + 1)
        )
        is_beyond_rescue = (killed + total - tried) / total < minimum
        return is_beyond_rescue or (tried >= _SAMPLE_MIN and chance <= _CHANCE_MAX)
    return tried >= _SAMPLE_MIN or killed / total >= minimum


def _place(mutant: Mutant) -> dict[str, Any]:
    return {"path": mutant.path, "line": mutant.line, "change": mutant.fault.change}


def _witness(mutant: Mutant) -> dict[str, Any]:
    return _place(mutant) | {"column": getattr(mutant.fault.node, "col_offset")}


def _finding(mutant: Mutant, fate: Fate) -> Finding:
    name, change = mutant.functions[0].name, mutant.fault.change
    if fate == "unreached":
        message = f"no test runs this line, so none fails if {change}"
        advice = f"Add a test that makes {name} run line {mutant.line}, and assert on the result."
    else:
        message = f"the tests still pass if {change}"
        advice = (
            f"Add a test of {name} that passes now, and that fails if {change} on line"
            f" {mutant.line}. If no input can tell the two apart, simplify the code."
        )
    return Finding(mutant.path, mutant.line, message, advice, _witness(mutant))


def _mutants(case: Case) -> list[Mutant]:
    return [it for module in case.modules for it in mutants.of(module)]


def check(case: Case, budget: Budget) -> Section:
    candidates = _mutants(case)
    if not candidates:
        return Section(skipped="no changed statement of Python can be given a fault")
    fates: list[tuple[Mutant, Fate]] = []
    with MutantRuns(case, candidates, budget) as runs:
        for mutant in _spread(candidates)[:_MUTANTS_MAX]:
            if not budget.left or (fate := runs.fate(mutant)) == "out_of_time":
                break
            fates.append((mutant, fate))

    unplanted = [mutant for mutant, fate in fates if fate == "unplanted"]
    survivors = [it for it in fates if it[1] in ("survived", "unreached")]
    survivors.sort(key=lambda it: (it[0].path, it[0].line))
    tried, total = len(fates) - len(unplanted), len(candidates) - len(unplanted)
    killed = tried - len(survivors)
    section = Section(f"the tests killed {killed} of {counted(tried, 'mutant')}")
    section.evidence = {"survivors": [_place(mutant) for mutant, _ in survivors]}
    if tried < total:
        why = "the budget ran out" if len(fates) < _MUTANTS_MAX else "no more are ever tried"
        section.not_checked.append(
            f"{total - tried} of {counted(total, 'mutant')}, since {why}"
            + "; the others are an even sample" * (tried > 1)
        )
    section.not_checked += [
        f"mutants on line {it.line} of {it.path}, which no test could be run against"
        for it in unplanted
    ]
    section.not_checked += [
        f"mutants against {it}, which does not pass on its own" for it in sorted(runs.unsound)
    ]
    if not total:
        section.skipped = "no test can be run against a mutant of the changed statements"
    elif not is_telling(killed, tried, total, case.terms.mutation_min):
        section.skipped = (
            f"only {tried} of {counted(total, 'mutant')} {were(tried)} tried, which is too few to"
            " judge by; raise evidence_budget_s"
        )
    else:
        section.share = killed / tried
        section.findings = [_finding(*it) for it in survivors]
    return section


def replay(case: Case, witness: dict[str, Any]) -> Replay:
    mutant = next((it for it in _mutants(case) if _witness(it) == witness), None)
    if not mutant:
        return Replay(False, "", "the change has no such mutant")
    with MutantRuns(case, [mutant], case.budget) as runs:
        fate = runs.fate(mutant)
    words = {
        "killed": "a test fails",
        "survived": "the tests that reach it still pass",
        "unreached": "no test runs the line",
        "unplanted": "no test can be run against it",
        "out_of_time": "the tests did not finish in time",
    }
    return Replay(fate in ("survived", "unreached"), "", f"if {witness['change']}, {words[fate]}")
