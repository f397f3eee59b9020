"""All that the checks know of a change. Each part is worked out once, when it is first used."""

import hashlib
import importlib
import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from reflex_cell.evidence import Budget, Side, change
from reflex_cell.evidence.subject import Subject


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

    # Only a patch has these.
    command: Sequence[str] = ()
    build: str | None = None
    test_files: Sequence[str] = ()

    # Only a reflex has these: the inputs of earlier runs and of pins, and the model's answer.
    samples: Sequence[Any] = ()
    proposed: Any = None


@dataclass
class Trace:
    """What one side did under its tests."""

    lines: dict[str, set[int]] = field(default_factory=dict)  # The lines that ran, by path.
    is_complete: bool = False  # Every test that could run a changed line has run.
    calls: list[Any] = field(default_factory=list)  # The recorder's records.
    outcomes: dict[str, str] = field(default_factory=dict)


class Case:
    def __init__(self, subject: Subject, terms: Terms) -> None:
        self.subject, self.terms = subject, terms
        self.budget = Budget(terms.budget_s)  # It is the whole job's.
        self._callers: dict[Side, Any] = {}

    @cached_property
    def modules(self) -> list[change.Module]:
        return change.modules(self.subject.files)

    @cached_property
    def functions(self) -> list[change.Function]:
        return [function for module in self.modules for function in module.functions]

    @cached_property
    def random(self) -> random.Random:
        content = repr([(it.path, it.old, it.new) for it in self.subject.files])
        return random.Random(hashlib.sha256(content.encode()).digest())

    @cached_property
    def seeds(self) -> list[Any]:
        return list(importlib.import_module("reflex_cell.evidence.seeds").gather(self))

    def caller(self, side: Side) -> Any:
        if side not in self._callers:
            calling = importlib.import_module("reflex_cell.evidence.calling")
            self._callers[side] = calling.Caller(self, side)
        return self._callers[side]

    def tests_reaching(self, function: change.Function) -> list[str]:
        """Returns the new side's tests that enter the function, the quickest first."""
        return []

    def trace(self, side: Side) -> Trace:
        return Trace()

    def run_tests(
        self, side: Side, tests: Sequence[str], budget: Budget, with_new_tests: bool = False
    ) -> dict[str, str]:
        """Returns the outcome of each test that ran."""
        return {}
