"""Finds the changed functions whose change of behaviour is meant.

A test or an example claims the changed functions that it enters, if it passes on the new side and
fails on the old. Nothing is run until a difference has been found, and then only for the functions
which that difference enters.
"""

import importlib.util

from reflex_cell.evidence import Budget, answers, calling
from reflex_cell.evidence.case import Case
from reflex_cell.evidence.change import Function
from reflex_cell.evidence.differences import Difference
from reflex_cell.evidence.edited_tests import EditedTests
from reflex_cell.evidence.examples import Examples

_TESTS_MAX = 200


def _lines(source: bytes | None) -> list[str]:
    return importlib.util.decode_source(source or b"").split("\n")


class Claims:
    def __init__(self, case: Case, functions: dict[str, Function]) -> None:
        self._case = case
        self._functions = functions
        self._tests, self._examples = EditedTests(case.subject), Examples(case)
        self._asked: set[str] = set()
        self._outcomes: dict[str, bool] = {}  # Whether a test that has been run is a claim.
        self._hybrids: dict[frozenset[str], calling.Caller] = {}
        claimed = list(functions) if case.terms.claims_all else case.terms.claimed
        self.by = dict.fromkeys(claimed, "a required test")  # What claims a function.
        self.unknown: set[str] = set()  # The functions whose tests could not all be run in time.

    def close(self) -> None:
        for caller in self._hybrids.values():
            caller.end()

    def _ask_tests(self, function: Function, budget: Budget) -> None:
        case = self._case
        tests = case.tests_reaching(function) + self._tests.naming(function)
        excused = {*case.terms.fixed, *case.terms.tolerated}
        if case.terms.tolerated or not function.new:
            # A test that the change breaks may no longer get as far as the function.
            tests += [it.test for it in case.seeds if it.test and function.key in it.functions]
        self._outcomes |= dict.fromkeys(excused, True)
        edited = [it for it in tests if self._tests.is_edited(it)]
        for group in (edited, tests[:_TESTS_MAX] if self._tests.may_ask_more else []):
            unknown = [it for it in dict.fromkeys(group) if it not in self._outcomes]
            if unknown and not any(map(self._outcomes.get, tests)):
                self._run(unknown, budget)
                if not budget.left:
                    self.unknown.add(function.key)
        if name := next(filter(self._outcomes.get, tests), None):
            self.by[function.key] = name

    def _would_fail(self, test: str, budget: Budget) -> bool:
        """Judges a test that the old side cannot even load, as when its file imports a new name.

        One that the change has left alone passed on the base. Where that is not known, the test's
        own calls have to show a difference.
        """
        if not self._tests.are_all_new:
            return self._tests.is_edited(test)
        scripts = [it.script for it in self._case.seeds if it.test == test]
        return not all(answers.same(*it) for it in calling.run_both(self._case, scripts, budget))

    def _run(self, tests: list[str], budget: Budget) -> None:
        before = self._case.run_tests("old", tests, budget, with_new_tests=True)
        failed = [
            it
            for it in tests
            if before.get(it) in ("failed", "timeout", "crashed")
            or (before.get(it, "error") == "error" and budget.left and self._would_fail(it, budget))
        ]
        now = {test: it[1] for test, it in self._case.earlier_tests.items()}
        now |= self._case.trace("new").outcomes if failed else {}
        if failed and not any(now.get(it) == "passed" for it in failed):
            now = self._case.run_tests("new", failed, budget)
        self._outcomes |= {it: it in failed and now.get(it) == "passed" for it in tests}

    def _ask(self, keys: frozenset[str], budget: Budget) -> None:
        if not self._asked:
            self.by = dict.fromkeys(self._examples.of_reflex(budget), "an example") | self.by
        for key in sorted(keys & self._functions.keys() - self._asked):
            self._asked.add(key)
            if key not in self.by:
                self._ask_tests(self._functions[key], budget)
            if key not in self.by:
                entered = self._examples.of_doctests(self._functions[key], budget)
                self.by = dict.fromkeys(entered, "a doctest") | self.by

    def _hybrid(self, keys: frozenset[str]) -> calling.Caller:
        """Returns the new side with these functions as they were on the old."""
        if keys not in self._hybrids:
            sources = {}
            for module in self._case.modules:
                old, new = _lines(module.file.old), _lines(module.file.new)
                undone = [it for it in module.functions if it.key in keys]
                pairs = [pair for it in undone for pair in zip(it.old, it.new)]
                for before, after in sorted(pairs, key=lambda it: -it[1].lineno):
                    (a, b), (c, d) = calling.span_of(before), calling.span_of(after)
                    new[c - 1 : d] = old[a - 1 : b]
                if pairs:
                    sources[module.file.path] = "\n".join(new)
            self._hybrids[keys] = calling.Caller(self._case, "new", sources=sources)
        return self._hybrids[keys]

    def unclaimed(self, keys: frozenset[str], budget: Budget) -> frozenset[str]:
        self._ask(keys, budget)
        return frozenset(keys & self._functions.keys() - self.by.keys())

    def are_explained(self, found: list[Difference], budget: Budget) -> list[bool]:
        """Tells for each difference whether the claimed functions can account for it.

        They cannot if the answer goes back to the old one when only the other functions do.
        """
        explained = [not it.reached.isdisjoint(self.by) for it in found]
        edited = {key for key, it in self._functions.items() if it.old and it.new} - self.by.keys()
        mixed = [n for n, it in enumerate(found) if explained[n] and it.reached & edited]
        if mixed:
            keys = frozenset(key for n in mixed for key in found[n].reached & edited)
            undone = self._hybrid(keys).run([found[n].script for n in mixed], budget, events_max=0)
            for n, answer in zip(mixed, undone):
                explained[n] = not answers.same(found[n].old, answer)
        return explained
