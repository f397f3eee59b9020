"""Runs the tests against mutants, each in a fork of one collected test session."""

import contextlib
from typing import Literal

from reflex_cell.evidence import Budget, change
from reflex_cell.evidence.case import Case
from reflex_cell.evidence.coverage.statements import Statement
from reflex_cell.evidence.mutation.mutants import Mutant
from reflex_cell.evidence.subjects.sessions import GOOD, Session

# No test runs the line of a mutant that is unreached. One that is unplanted could not be tried.
Fate = Literal["killed", "survived", "unreached", "unplanted", "out_of_time"]

# A mutant hangs if it needs this much more CPU time than its tests do without it.
_HANG_S, _HANG_FACTOR = 0.1, 4
# A test that has never been timed is taken to be quick, but is given some slack.
_UNTIMED_TEST_S, _UNTIMED_SLACK_S = 0.01, 1.0
_BLOCKED_S = 1.0
_PATIENCE_WITH_NO_FAULT = 4


class MutantRuns(contextlib.ExitStack):
    """The test session starts when the first mutant needs it."""

    def __init__(self, case: Case, mutants: list[Mutant], budget: Budget) -> None:
        super().__init__()
        self._case, self._budget = case, budget
        self._trace = case.trace("new")
        functions = {it.key: it for mutant in mutants for it in mutant.functions}
        self._reach = {key: case.tests_reaching(it) for key, it in functions.items()}
        self._statements = {(it.scope[0], it.line): it for it in self._trace.states if it.scope[1]}
        # Tracing stops once it has enough, so by itself it may know too few of the tests.
        paths = {it.path for it in mutants}
        self._unmapped = {it for it in paths if not (case.reach and case.reach.knows(it))}
        self._session: Session | None = None
        self._killers: list[str] = []
        self._sound: set[str] = set()  # These tests pass in a fork that has no fault.
        self.unsound: set[str] = set()

    def _started(self) -> Session:
        if not self._session:
            tests = [] if self._unmapped else [it for each in self._reach.values() for it in each]
            self._session = self.enter_context(self._case.session("new", tests))
            self._session.run([], self._budget)
        return self._session

    def _tests_of(self, mutant: Mutant) -> list[str]:
        """A test that has killed one mutant is likely to kill the next, so it goes first."""
        tests = [it for function in mutant.functions for it in self._reach[function.key]]
        if mutant.path in self._unmapped:
            tests += [it for it in self._started().tests if it not in self._trace.outcomes]
        due = dict.fromkeys(it for it in tests if it not in self.unsound)
        return list(dict.fromkeys([*filter(due.__contains__, self._killers), *due]))

    def _run(self, mutant: Mutant, tests: list[str], is_planted: bool) -> dict[str, str]:
        patience = 1 if is_planted else _PATIENCE_WITH_NO_FAULT
        times = [self._case.time_of(it) for it in tests]
        known = [it or _UNTIMED_TEST_S for it in times]
        slack_s = min(self._budget.left / 4, _UNTIMED_SLACK_S) if None in times else 0
        order = mutant.order(is_planted) | {
            "module": self._case.subject.module_of(mutant.path),
            "cpu_s": patience * (_HANG_S + _HANG_FACTOR * sum(known) + slack_s),
        }
        limit_s = patience * (_BLOCKED_S + _HANG_FACTOR * max(known) + slack_s)
        setup = ("mutant:apply", order)
        return self._started().run(tests, self._budget, limit_s, setup, stops_at_failure=True)

    def _is_sound(self, mutant: Mutant, tests: list[str], killer: str) -> bool:
        """A test may fail only for want of the tests that usually run before it."""
        if killer not in self._sound:
            outcomes = self._run(mutant, tests, is_planted=False)
            self._sound.update(it for it in outcomes if outcomes[it] in GOOD)
            if killer not in self._sound and self._budget.left:
                self.unsound.update(outcomes.keys() - self._sound or [killer])
        return killer in self._sound

    def _ran_only_on_import(self, statement: Statement) -> bool:
        """A fault there comes too late, as in the body of a decorator."""
        in_tests = (it.get(statement.scope[0], set()) for it in self._trace.lines_of_test.values())
        has_run = self._trace.states[statement] == "ran"
        return has_run and all(it.isdisjoint(statement.lines) for it in in_tests)

    def fate(self, mutant: Mutant) -> Fate:
        statement = self._statements.get((mutant.path, change.line_of(mutant.statement)))
        if statement and self._trace.states[statement] == "missed":
            return "unreached"
        is_too_late = statement is not None and self._ran_only_on_import(statement)
        while (tests := self._tests_of(mutant)) and self._budget.left:
            outcomes = self._run(mutant, tests, is_planted=True)
            killer = next((it for it in outcomes if outcomes[it] not in GOOD), None)
            if killer and self._is_sound(mutant, list(outcomes), killer):
                self._killers.insert(0, killer)
                return "killed"
            if not killer and (self._budget.left or len(outcomes) == len(tests)):
                self.unsound.update(set(tests) - outcomes.keys() if outcomes else ())
                return "survived" if outcomes and not is_too_late else "unplanted"
        if not self._budget.left:
            return "out_of_time"
        is_reached = is_too_late or any(self._reach[it.key] for it in mutant.functions)
        return "unreached" if self._trace.is_complete and not is_reached else "unplanted"
