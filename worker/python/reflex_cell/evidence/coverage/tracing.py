"""Runs some of each side's tests again, to see which changed lines run and with what calls.

Both sides are traced at once, each in up to two rounds. The first collects only the few files with
the most promising tests. The second collects whatever else could still run a missed line. Once the
coverage minimum is met and each function has been entered, only a little more time is spent,
unless the tests that could settle a function's remaining lines are quick.
"""

from __future__ import annotations

import statistics
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from reflex_cell.evidence import Budget, Side, seeds
from reflex_cell.evidence.coverage import harmless, needs, statements
from reflex_cell.evidence.coverage.ledger import Ledger, Trace
from reflex_cell.evidence.coverage.statements import Scope
from reflex_cell.evidence.static.tree import Tree
from reflex_cell.evidence.subjects.sessions import Ran, Session
from reflex_cell.evidence.subjects.waiting import Task, together
from reflex_cell.evidence.turns import distinct_in_turns
from reflex_runners import marks
from reflex_runners.shards import file_of

if TYPE_CHECKING:
    from reflex_cell.evidence.case import Case

_FIRST_TESTS = 4  # The first round has the files of this many tests of each function.
# This is the little more. With no reach it is longer, since the trace must then stand in for that.
_EXTRA_S, _EXTRA_WITHOUT_REACH_S = 0.2, 1.0
# Lines are settled whatever the minimum if their tests seem this quick in all, forks included.
# Tracing them stops at the limit if they are not.
_SETTLE_S, _FORK_S, _SETTLE_LIMIT_S = 0.4, 0.002, 0.8
# A test hangs if it takes this much longer than it did. The recorder can slow it greatly.
_HANG_S, _HANG_FACTOR = 1.0, 30
_ONE_TESTS_SHARE = 0.6  # Of the time that is left.


class _Tracer:
    def __init__(
        self, case: Case, ledger: Ledger, is_met: Callable[[], bool], records: bool
    ) -> None:
        self._case, self._ledger, self._is_met = case, ledger, is_met
        # Calls are recorded in the functions that can be compared, even if no statement changed.
        called = [it for it in case.functions if records and it.new and getattr(it, ledger.side)]
        self._called = {(it.path, it.name) for it in called}
        self._needs = {it: ledger.needs[it] for it in sorted({*ledger.unrun, *self._called})}
        self._scopes_of: dict[str, set[Scope]] = {}
        for scope, need in self._needs.items():
            for test in (*need.tests, *need.families):
                self._scopes_of.setdefault(test, set()).add(scope)
        self._recorder = seeds.recorder_config(case, ledger.side) if records else None
        self._has_enough = not records
        self._extra: Budget | None = None
        self._settling: Budget | None = None

    def _note(self, ran: Ran) -> None:
        self._ledger.note(ran)
        self._has_enough |= ran.has_enough

    def _extra_time(self) -> Budget:
        """It starts to pass when it is first asked for."""
        seconds = _EXTRA_S if self._case.reach else _EXTRA_WITHOUT_REACH_S
        self._extra = self._extra or Budget(seconds)
        return self._extra

    def _scopes(self, test: str) -> set[Scope]:
        """Returns the scopes that this test is worth running for."""
        own = (self._scopes_of.get(it, ()) for it in (test, needs.family_of(test)))
        return {scope for scope, it in self._needs.items() if it.all_tests}.union(*own)

    def _unrun(self, test: str) -> set[Scope]:
        """Returns the scopes in which this test could run a statement that has not run."""
        return {it for it in self._scopes(test) if self._ledger.may_run(test, it)}

    @cached_property
    def _quick_scopes(self) -> set[Scope]:
        """The scopes that are cheap to settle. They are chosen once the minimum is met."""
        time_of, traced = self._case.time_of, self._ledger.trace.outcomes

        def seconds(tests: set[str]) -> float:
            # On a busy host a few tests wait long for a core, which spoils a sum but no median.
            usual = statistics.median([time_of(it) or 0 for it in tests] or [0])
            return len(tests) * (usual + _FORK_S)

        bounded = (it for it in self._ledger.unrun if not self._needs[it].all_tests)
        rest = {it: set(self._ledger.candidates(it)) - traced.keys() for it in bounded}
        scopes: set[Scope] = set()
        tests: set[str] = set()
        for scope in sorted(rest, key=lambda it: seconds(rest[it])):
            if seconds(tests | rest[scope]) <= _SETTLE_S:
                scopes.add(scope)
                tests |= rest[scope]
        return scopes

    def _is_urgent(self, test: str) -> bool:
        unseen = (self._scopes(test) & self._called) - self._ledger.entered
        if any(test in self._needs[it].likely for it in unseen):
            return True
        return not self._is_met() and bool(self._unrun(test))

    def _settling_s(self, test: str) -> float:
        """Returns the time that is left for this test to help settle a quick scope, or else 0."""
        unrun = self._unrun(test)
        if not unrun or unrun.isdisjoint(self._quick_scopes):
            return 0.0
        self._settling = self._settling or Budget(_SETTLE_LIMIT_S)
        return self._settling.left

    def _is_wanted(self, test: str) -> bool:
        if test in self._ledger.trace.outcomes:
            return False
        if self._is_urgent(test) or self._settling_s(test):
            return True
        wants_calls = not self._has_enough and self._scopes(test) & self._called
        is_useful = wants_calls or self._unrun(test) or not self._case.reach
        return bool(is_useful) and (self._case.time_of(test) or 0) < self._extra_time().left

    def _limit_s(self, test: str, budget: Budget) -> float:
        if not self._is_urgent(test):
            return max(self._extra_time().left, self._settling_s(test)) + _EXTRA_S
        seconds = self._case.time_of(test)
        usual = budget.left if seconds is None else _HANG_S + _HANG_FACTOR * seconds
        return min(usual, budget.left * _ONE_TESTS_SHARE)

    def _has_more_to_find(self) -> bool:
        is_open = any(map(self._ledger.why_open, self._ledger.unrun))
        return is_open and (not self._is_met() or bool(self._extra_time().left))

    def _round(self, files: set[str], budget: Budget) -> Task[None]:
        case, ledger = self._case, self._ledger
        sources = {it.file.path: getattr(it.file, ledger.side) for it in case.modules}
        traced = {path: marks.line_count(it) for path, it in sources.items() if it}
        order = distinct_in_turns(it.tests for it in self._needs.values())
        with Session(case.subject, ledger.side, files, traced=traced) as session:
            while True:
                ran = yield from session.next_runner(budget)
                ledger.note_collection(ran, list(session.tests))
                if not session.has_runner:
                    break
                rest = needs.varied(sorted(session.tests, key=lambda it: case.time_of(it) or 0))
                yield from session.run_each(
                    dict.fromkeys(order + rest),
                    self._is_wanted,
                    lambda it: self._limit_s(it, budget),
                    self._note,
                    budget,
                    {"recorder": self._recorder},
                )
                if session.failure:
                    raise RuntimeError(f"the recorder cannot start: {session.failure}")
                # The command may have another runner, with the tests that this one lacks.
                due = (it for it in order if file_of(it) in files and it not in ledger.collected)
                if not any(map(self._is_wanted, due)) and not self._has_more_to_find():
                    return
            if session.has_ended:
                ledger.whole_runs.append(files)

    def _files_of(self, tests: list[str]) -> set[str]:
        files, ledger = set(map(file_of, tests)), self._ledger
        return {it for it in files if not ledger.lacks(it) and not ledger.has_collected(it)}

    def _needs_all_files(self, budget: Budget) -> bool:
        # On the old side only the whole suite could make a finding, so a part of it is of no use.
        total_s = sum(it[0] for it in self._case.earlier_tests.values())
        may_fit = self._ledger.side == "new" or total_s < budget.left
        return self._has_more_to_find() and any(
            it.all_files or (it.all_tests and may_fit) or (it.is_entered and not it.tests)
            for it in (self._needs[s] for s in self._ledger.unrun if self._ledger.why_open(s))
        )

    def _second_round(self, budget: Budget) -> Task[None]:
        rest = [it for it in self._scopes_of if it not in self._ledger.collected]
        due = list(filter(self._is_wanted, rest))
        if self._is_met() and not any(map(self._is_urgent, due)):
            seconds = max([self._extra_time().left, *map(self._settling_s, due)])
            budget = Budget(min(seconds, budget.left))
        if budget.left and self._needs_all_files(budget):
            yield from self._round(set(), budget)
        elif budget.left and (files := self._files_of(due)):
            yield from self._round(files, budget)

    def _why_stopped(self, budget: Budget) -> str:
        if budget.left and self._is_met():
            return (
                "coverage_min was already met, and the other tests that may run it are slow;"
                " raise coverage_min to have them traced"
            )
        if not budget.left or any(self._needs[it].all_tests for it in self._ledger.unrun):
            return "the budget is too short for the tests that may run it; raise evidence_budget_s"
        return (
            "some tests that may run it were not found a second time;"
            " have the test command collect the same tests each time"
        )

    def run(self, budget: Budget) -> Task[Trace]:
        if self._case.reach:
            firsts = [it for need in self._needs.values() for it in need.tests[:_FIRST_TESTS]]
            if files := self._files_of(firsts):
                yield from self._round(files, budget)
            yield from self._second_round(budget)
        elif self._needs:
            yield from self._round(set(), budget)
        return self._ledger.close(self._why_stopped(budget))


def run(case: Case, budget: Budget, records: bool) -> dict[Side, Trace]:
    """With `records`, the tests run under the recorder too."""
    sides: list[Side] = ["new", "old"] if case.subject.has_old else ["new"]
    left_out = harmless.functions(case.modules, Tree(case.subject, budget))
    ledgers = [Ledger(case, it, left_out) for it in sides]
    answers: dict[int, bool] = {}  # By the number of statements that have not run.

    def is_met() -> bool:
        count = sum(len(it) for ledger in ledgers for it in ledger.unrun.values())
        if count not in answers:
            states = (it for ledger in ledgers for it in ledger.trace.states.items())
            share = statements.share(states, unknown_as="missed")
            answers[count] = share is None or share >= case.terms.coverage_min
        return answers[count]

    traces = together(*(_Tracer(case, it, is_met, records).run(budget) for it in ledgers))
    return {"old": Trace(), **dict(zip(sides, traces))}
