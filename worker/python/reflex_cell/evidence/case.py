"""All that the checks know of a change. Each part is worked out once, when it is first used."""

import hashlib
import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from reflex_cell.evidence import Budget, Side, change, seeds
from reflex_cell.evidence.calls import calling
from reflex_cell.evidence.coverage import tracing
from reflex_cell.evidence.coverage.ledger import Trace
from reflex_cell.evidence.subject import Subject
from reflex_cell.evidence.subjects.sessions import Session
from reflex_runners import marks
from reflex_runners.shards import file_of

_TRACING_SHARE = 0.4  # Of the time that is left, for a check that has none set aside for it.


@dataclass(frozen=True)
class Terms:
    """The job's inputs."""

    checks: Sequence[str] = ()
    replay: dict[str, Any] | None = None  # {"check": NAME, "witness": {...}}, in place of `checks`
    budget_s: float = 10.0
    slowdown_max: float = 3.0
    # The minima only let a check stop early. lib/rules/evidence/ gives the verdicts.
    coverage_min: float = 0.5
    mutation_min: float = 0.5
    tolerated: Sequence[str] = ()  # The tests that newly fail, which the bot's thresholds allow.
    fixed: Sequence[str] = ()  # The tests that failed on the base and pass now.
    claimed: Sequence[str] = ()  # The keys of the functions that passing hidden tests enter.
    claims_all: bool = False  # Hidden tests have passed, and what they enter is not to be told.

    # Only a patch has these.
    command: Sequence[str] = ()
    build: str | None = None
    test_files: Sequence[str] = ()

    # Only a reflex has these: the inputs of earlier runs and of pins, and the model's answer.
    samples: Sequence[Any] = ()
    proposed: Any = None

    @property
    def due(self) -> list[str]:
        """The names of the checks that this job will call."""
        return [self.replay["check"]] if self.replay else list(self.checks)


class Case:
    def __init__(self, subject: Subject, terms: Terms) -> None:
        self.subject, self.terms = subject, terms
        self.budget = Budget(terms.budget_s)  # It is the whole job's.
        self.reach = subject.reach
        self._callers: dict[Side, calling.Caller] = {}
        self._traces: dict[Side, Trace] = {}

    @cached_property
    def modules(self) -> list[change.Module]:
        modules = change.modules(self.subject.files)
        if self.subject.is_reflex and self.subject.has_old:
            # A reflex's run() may answer differently through data, or through a helper's globals.
            has_data = len(modules) < len(self.subject.files)
            if has_data or any(it.names or it.unread for it in modules[1:]):
                change.count_as_changed(modules[0], "run")
        return modules

    @cached_property
    def functions(self) -> list[change.Function]:
        return [function for module in self.modules for function in module.functions]

    @cached_property
    def random(self) -> random.Random:
        content = repr([(it.path, it.old, it.new) for it in self.subject.files])
        return random.Random(hashlib.sha256(content.encode()).digest())

    @cached_property
    def seeds(self) -> list[seeds.Seed]:
        return seeds.gather(self)

    def caller(self, side: Side) -> calling.Caller:
        if side not in self._callers:
            self._callers[side] = calling.Caller(self, side)
        return self._callers[side]

    def trace(self, side: Side, budget: Budget | None = None) -> Trace:
        """The first call traces both sides, within its budget."""
        if not self._traces:
            budget = budget or self.budget.part(_TRACING_SHARE)
            self._traces = tracing.run(self, budget, records=self.terms.due != ["coverage"])
        return self._traces[side]

    @cached_property
    def earlier_tests(self) -> dict[str, tuple[float, str]]:
        """The seconds and the outcome of each test in the patched run, if reach tells of it."""
        return {it[0]: it[1:] for it in self.reach.tests} if self.reach else {}

    def time_of(self, test: str) -> float | None:
        """Returns a test's seconds, if they are known."""
        if test in self.earlier_tests:
            return self.earlier_tests[test][0]
        return self._traces["new"].seconds.get(test) if self._traces else None

    def tests_reaching(self, function: change.Function) -> list[str]:
        """Returns the new side's tests that are known to enter the function, the quickest first."""
        reach, path = self.reach, function.path
        tests = reach.names(reach.numbers(path, change.lines_of(function.new))) if reach else []
        if not reach or not reach.knows(path) or reach.numbers(path, [marks.RAN_AS_SCRIPT]):
            body, traced = change.body_of(function.new), self.trace("new").lines_of_test
            tests += [it for it, lines in traced.items() if body & lines.get(path, set())]
        return sorted(set(tests), key=lambda it: (self.time_of(it) or 0, it))

    def session(self, side: Side, tests: Sequence[str], with_new_tests: bool = False) -> Session:
        """Starts the test command, to collect the files of these tests. Use it in a `with`."""
        return Session(self.subject, side, set(map(file_of, tests)), with_new_tests)

    def run_tests(
        self, side: Side, tests: Sequence[str], budget: Budget, with_new_tests: bool = False
    ) -> dict[str, str]:
        """Returns the outcome of each test that ran. One whose file cannot be imported has "error".

        `with_new_tests` runs the old side's code under the new side's tests.
        """
        if not tests:
            return {}
        with self.session(side, tests, with_new_tests) as session:
            return session.run(tests, budget)
