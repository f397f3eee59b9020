"""The check `mutation`: would the tests notice a fault in the changed statements?

Each mutant gets a fork of one collected test session, and only the tests that reach it.
"""

import contextlib
import math
from typing import Any, Literal

from reflex_cell.evidence import Budget, Finding, Replay, Section, mutants
from reflex_cell.evidence.case import Case
from reflex_cell.evidence.mutants import Mutant

_Fate = Literal["killed", "survived", "unreached", "unplanted", "out_of_time"]
_MUTANTS_MAX = 200
_SAMPLE_MIN = 5
# A sample is below the minimum only if chance would give so few kills less often than this.
_CHANCE_MAX = 0.05
# A mutant hangs if it needs this much more CPU time than its tests do without it.
_HANG_S, _HANG_FACTOR = 0.1, 4
_UNKNOWN_TEST_S = 0.01
_BLOCKED_S = 1.0


class _Trials:
    """Tries mutants. The test session starts when the first of them needs it."""

    def __init__(self, case: Case, candidates: list[Mutant], budget: Budget) -> None:
        self._case, self._budget = case, budget
        functions = {it.key: it for mutant in candidates for it in mutant.functions}
        self._reach = {key: case.tests_reaching(it) for key, it in functions.items()}
        self._sound: set[str] = set()  # These tests pass in a fork that has no fault.
        self.unsound: set[str] = set()
        self._killers: list[str] = []
        self._session: Any = None
        self.stack = contextlib.ExitStack()

    def tests_of(self, mutant: Mutant) -> list[str]:
        """A test that has killed one mutant is likely to kill the next, so it goes first."""
        tests = dict.fromkeys(it for each in mutant.functions for it in self._reach[each.key])
        first = [it for it in self._killers if it in tests]
        return [it for it in dict.fromkeys([*first, *tests]) if it not in self.unsound]

    def _run(
        self, mutant: Mutant, tests: list[str], is_planted: bool, patience: float = 1
    ) -> dict[str, str]:
        if not self._session:
            everything = list(dict.fromkeys(it for each in self._reach.values() for it in each))
            session = self._case.session("new", everything, self._budget)
            self._session = self.stack.enter_context(session)
        times = [self._case.time_of(it) or _UNKNOWN_TEST_S for it in tests]
        order = mutant.order(is_planted) | {
            "module": self._case.subject.module_of(mutant.path),
            "cpu_s": patience * (_HANG_S + _HANG_FACTOR * sum(times)),
        }
        outcomes = self._session.run(
            tests,
            self._budget,
            limit_s=patience * (_BLOCKED_S + _HANG_FACTOR * max(times)),
            setup=("mutant:apply", order),
            stops_at_failure=True,
        )
        return dict(outcomes)

    def _has_run(self, mutant: Mutant) -> bool | None:
        """Returns whether the statement runs under the tests, or None if that is unknown."""
        trace = self._case.trace("new")
        if (lines := mutant.lines) is None:
            return None
        if lines & trace.lines.get(mutant.path, set()):
            return True
        return False if trace.is_complete else None

    def fate(self, mutant: Mutant) -> _Fate:
        has_run = self._has_run(mutant)
        if has_run is False:
            return "unreached"
        while tests := self.tests_of(mutant):
            outcomes = self._run(mutant, tests, is_planted=True)
            failed = [it for it in outcomes if outcomes[it] not in ("passed", "skipped")]
            if not failed and len(outcomes) >= len(tests):
                return "survived"
            if not self._budget.left:
                return "out_of_time"
            if not failed:
                return "unplanted"
            if failed[0] not in self._sound:
                # A test may fail for want of the tests that usually run before it.
                outcome = self._run(mutant, list(outcomes), is_planted=False, patience=4)
                if not self._budget.left:
                    return "out_of_time"
                if not outcome:
                    return "unplanted"
                self._sound |= {it for it in outcome if outcome[it] == "passed"}
                if failed[0] not in self._sound:
                    self.unsound |= set(outcome) - self._sound or {failed[0]}
                    continue
            self._killers.insert(0, failed[0])
            return "killed"
        # A statement that runs with no test around it runs during the import, before any fork.
        is_reached = has_run or any(self._reach[it.key] for it in mutant.functions)
        return "unplanted" if is_reached else "unreached"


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


def _finding(mutant: Mutant, fate: _Fate) -> Finding:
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
    fates: list[tuple[Mutant, _Fate]] = []
    trials = _Trials(case, candidates, budget)
    with trials.stack:
        for mutant in _spread(candidates)[:_MUTANTS_MAX]:
            if not budget.left or (fate := trials.fate(mutant)) == "out_of_time":
                break
            fates.append((mutant, fate))

    unplanted = [mutant for mutant, fate in fates if fate == "unplanted"]
    survivors = [it for it in fates if it[1] in ("survived", "unreached")]
    survivors.sort(key=lambda it: (it[0].path, it[0].line))
    tried, total = len(fates) - len(unplanted), len(candidates) - len(unplanted)
    killed = tried - len(survivors)
    section = Section(f"the tests killed {killed} of {tried} mutants")
    section.evidence = {"survivors": [_place(mutant) for mutant, _ in survivors]}
    if tried < total:
        why = "the budget ran out" if len(fates) < _MUTANTS_MAX else "no more are ever tried"
        section.not_checked.append(
            f"{total - tried} of {total} mutants, since {why}; the others are an even sample"
        )
    section.not_checked += [
        f"mutants of {it.functions[0].name}, which no test can be run against in a fork"
        for it in unplanted
    ]
    section.not_checked += [f"{it}, which fails even with no fault" for it in sorted(trials.unsound)]
    if not total:
        section.skipped = "no test can be run against a mutant of the changed statements"
    elif not is_telling(killed, tried, total, case.terms.mutation_min):
        section.skipped = (
            f"only {tried} of {total} mutants were tried, which is too few to judge by;"
            " raise evidence_budget_s"
        )
    else:
        section.share = killed / tried
        section.findings = [_finding(*it) for it in survivors]
    return section


def replay(case: Case, witness: dict[str, Any]) -> Replay:
    mutant = next((it for it in _mutants(case) if _witness(it) == witness), None)
    if not mutant:
        return Replay(False, "", "the change has no such mutant")
    trials = _Trials(case, [mutant], case.budget)
    with trials.stack:
        fate = trials.fate(mutant)
    words = {
        "killed": "a test fails",
        "survived": f"the tests that reach it still pass ({len(trials.tests_of(mutant))} ran)",
        "unreached": "no test runs the line",
        "unplanted": "no test can be run against it",
        "out_of_time": "the tests did not finish in time",
    }
    return Replay(fate in ("survived", "unreached"), "", f"if {witness['change']}, {words[fate]}")
