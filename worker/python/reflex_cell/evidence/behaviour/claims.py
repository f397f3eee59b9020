"""Finds the edits whose change of behaviour is meant.

A test or an example claims an edit if it passes on the new side, fails on the old, and fails on the
new side with only that edit undone. What cannot be undone, such as a new function, it claims by
entering it. Nothing is run until a difference has been found, and then only for the functions
which that difference enters and the constants that they read.
"""

from collections.abc import Iterable

from reflex_cell.evidence import Budget
from reflex_cell.evidence.behaviour.differences import HANG_S, Difference
from reflex_cell.evidence.behaviour.edited_tests import EditedTests
from reflex_cell.evidence.behaviour.examples import Example, Examples
from reflex_cell.evidence.behaviour.undoing import Edits
from reflex_cell.evidence.calls import answers, calling
from reflex_cell.evidence.case import Case
from reflex_cell.evidence.change import Function
from reflex_cell.evidence.subjects.sessions import GOOD, Session
from reflex_runners.shards import file_of

_TESTS_MAX = 200
_REQUIRED = "a required test"


class Claims:
    def __init__(self, case: Case, functions: dict[str, Function]) -> None:
        self._case = case
        self._functions = functions
        self._edits = Edits(case.modules)
        self._tests, self._examples = EditedTests(case.subject), Examples(case)
        self._asked: set[str] = set()
        # Whether a test that has been run tells the two sides apart.
        self._outcomes = dict.fromkeys([*case.terms.fixed, *case.terms.tolerated], True)
        self._hybrids: dict[frozenset[str], calling.Caller] = {}
        claimed = list(functions) if case.terms.claims_all else case.terms.claimed
        self.by = dict.fromkeys(claimed, _REQUIRED)  # What claims an edit.
        self.unknown: set[str] = set()  # The functions whose tests could not all be run in time.

    def close(self) -> None:
        for caller in self._hybrids.values():
            caller.end()

    def _needs_proof(self, key: str) -> bool:
        return key in self._edits and not self._edits.is_whole_change(key)

    def _test_needing(self, key: str, tests: list[str], budget: Budget) -> str | None:
        """Of tests that tell the sides apart, returns one that does so through this edit."""
        # One that the change breaks may stay broken until several edits are undone.
        tolerated = [it for it in tests if it in self._case.terms.tolerated]
        if tolerated or not tests or not self._needs_proof(key):
            return next(iter(tolerated or tests), None)
        sources = self._edits.sources_without([key])
        with Session(self._case.subject, "new", map(file_of, tests), sources=sources) as session:
            outcomes = session.run(tests, budget, stops_at_failure=True)
        failed = [it for it in outcomes if outcomes[it] not in GOOD]
        # If nothing ran although there was time, the tests cannot even start without the edit.
        return next(iter(failed if outcomes or not budget.left else tests), None)

    def _ask_tests(self, key: str, functions: list[Function], budget: Budget) -> str | None:
        case = self._case
        tests = self._tests.edited() if key in self._edits.constants else []
        for function in functions:
            tests += case.tests_reaching(function) + self._tests.naming(function)
            if case.terms.tolerated or not function.new:
                # A test that the change breaks may no longer get as far as the function.
                tests += [it.test for it in case.seeds if it.test and function.key in it.functions]
        excused = [it for it in tests if it in case.terms.fixed or it in case.terms.tolerated]
        edited = [it for it in tests if self._tests.is_edited(it)]
        tried: set[str] = set()
        for group in (excused, edited, tests[:_TESTS_MAX] if self._tests.may_ask_more else []):
            group = [it for it in dict.fromkeys(group) if it not in tried]
            tried.update(group)
            if unknown := [it for it in group if it not in self._outcomes]:
                self._run(unknown, budget)
            if name := self._test_needing(key, list(filter(self._outcomes.get, group)), budget):
                return name
            if group and not budget.left:
                self.unknown.update(it.key for it in functions)
        return None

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

    def _is_needed_by(self, key: str, examples: list[Example], budget: Budget) -> bool:
        if key not in self._edits.constants:
            examples = [it for it in examples if key in it.answer.reached]
        if not examples or not self._needs_proof(key):
            return bool(examples)
        hybrid = self._hybrid(frozenset([key]))
        undone = hybrid.run([it.script for it in examples], budget, limit_s=HANG_S, events_max=0)
        hybrid.end()
        return not all(answers.same(it.answer, answer) for it, answer in zip(examples, undone))

    def _claimant(self, key: str, budget: Budget) -> str | None:
        every = self._functions.values()
        functions = [it for it in every if it.key == key or key in self._edits.read_by(it)]
        if any(self.by.get(it.key) == _REQUIRED for it in functions):
            return _REQUIRED  # Hidden tests cannot be run again here.
        if self._is_needed_by(key, self._examples.of_reflex(budget), budget):
            return "an example"
        if name := self._ask_tests(key, functions, budget):
            return name
        doctests = self._examples.of_doctests(functions, budget)
        return "a doctest" if self._is_needed_by(key, doctests, budget) else None

    def _causes(self, keys: Iterable[str]) -> set[str]:
        """Returns what may make these functions differ: their edits, and those that they read."""
        found = set()
        for key in self._functions.keys() & keys:
            function = self._functions[key]
            read = self._edits.read_by(function)
            only_reads = read and function.old and key not in self._edits and key not in self.by
            found |= read if only_reads else read | {key}
        return found

    def _hybrid(self, keys: frozenset[str]) -> calling.Caller:
        """Returns the new side with these edits undone."""
        if keys not in self._hybrids:
            sources = self._edits.sources_without(keys)
            self._hybrids[keys] = calling.Caller(self._case, "new", sources=sources)
        return self._hybrids[keys]

    def unclaimed(self, keys: frozenset[str], budget: Budget) -> frozenset[str]:
        """Returns those of the functions that have, or read, an edit which nothing claims."""
        for key in sorted(self._causes(keys) - self._asked - self.by.keys()):
            self._asked.add(key)
            if name := self._claimant(key, budget):
                self.by[key] = name
        return frozenset(it for it in keys if self._causes([it]) - self.by.keys())

    def first_claimed(self, keys: Iterable[str]) -> str:
        return min(self._causes(keys) & self.by.keys())

    def are_explained(self, found: list[Difference], budget: Budget) -> list[bool]:
        """Tells for each difference whether the claimed edits can account for it.

        They cannot if the answer goes back to the old one when only the other edits are undone.
        """
        causes = [self._causes(it.reached) for it in found]
        explained = [not it.isdisjoint(self.by) for it in causes]
        others = [{it for it in each - self.by.keys() if it in self._edits} for each in causes]
        if mixed := [n for n, it in enumerate(others) if explained[n] and it]:
            keys = frozenset(key for n in mixed for key in others[n])
            undone = self._hybrid(keys).run([found[n].script for n in mixed], budget, events_max=0)
            for n, answer in zip(mixed, undone):
                explained[n] = not answers.same(found[n].old, answer)
        return explained
