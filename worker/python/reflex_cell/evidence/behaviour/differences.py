"""Decides whether two answers to a script amount to a difference, and makes sure of it."""

import ast
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from reflex_cell.evidence import Budget
from reflex_cell.evidence.calls import answers, calling, literals
from reflex_cell.evidence.calls.answers import Answer
from reflex_cell.evidence.calls.descriptions import Mismatch
from reflex_cell.evidence.case import Case
from reflex_cell.evidence.change import Definition

# A call hangs if it is still busy after this long, where the old one took a thousandth of that.
HANG_S = 0.4
_HANG_RATIO = 1000
EVENTS_MAX = 20_000
_CHEAP_S = 0.003


@dataclass
class Difference:
    script: str
    old: Answer  # Once it is confirmed, both have only what stays the same from run to run.
    new: Answer
    mismatch: Mismatch

    @property
    def reached(self) -> frozenset[str]:
        return self.old.reached | self.new.reached

    @property
    def kind(self) -> tuple[Any, ...]:
        """Shrinking keeps this, so that it does not slip from one difference to another."""
        part = self.mismatch.part if self.mismatch.part in ("", "result", "printed") else "state"
        return part, self.old.kind, self.old.classes[:1], self.new.kind, self.new.classes[:1]


def _handlers(definitions: list[Definition]) -> dict[str, tuple[range, set[str]]]:
    """Returns the lines that each `except` or `with suppress()` guards, and the classes that it
    names. The key tells what it guards and what it does."""
    found = {}
    for node in (it for each in definitions for it in ast.walk(each)):
        handlers: list[tuple[ast.AST, list[ast.expr]]] = [
            (it, [it.type or ast.Name("BaseException")]) for it in getattr(node, "handlers", [])
        ]
        if isinstance(node, ast.With | ast.AsyncWith):
            calls = [it.context_expr for it in node.items if isinstance(it.context_expr, ast.Call)]
            handlers = [(it, it.args) for it in calls if literals.name_of(it.func) == "suppress"]
        for handler, named in handlers:
            body = getattr(node, "body")
            names = {literals.name_of(it) for each in named for it in getattr(each, "elts", [each])}
            lines = range(body[0].lineno, body[-1].end_lineno + 1)
            found["".join(map(ast.dump, [*body, handler]))] = lines, names
    return found


def _makes_sets(node: ast.AST) -> bool:
    names = ("set", "frozenset", "keys")
    return any(
        isinstance(it, ast.Set | ast.SetComp) or literals.name_of(it) in names
        for it in ast.walk(node)
    )


class Judge:
    def __init__(self, case: Case) -> None:
        self._case = case
        self.limit_s = calling.LIMIT_S  # The search sets it, by how long the seeds take.

    @cached_property
    def new_handlers(self) -> list[tuple[str, range, set[str]]]:
        """For each new or edited handler: its function's key, the lines it guards, its classes."""
        found = []
        for function in self._case.functions:
            after = _handlers(function.new)
            before = _handlers(function.old) if after else {}
            found += [(function.key, *it) for text, it in after.items() if text not in before]
        return found

    @cached_property
    def _lost_checks(self) -> set[tuple[str, int]]:
        """The old lines that call something and drop its result, where the change no longer names
        what they call. Such a statement is often there only to raise, as `ip_address(text)` is."""
        new = [it for module in self._case.modules for it, _ in module.statements["new"]]
        kept = {literals.name_of(it) for node in new for it in ast.walk(node)}
        return {
            (f"{module.file.path}::{name}", line)
            for module in self._case.modules
            for it, name in module.statements["old"]
            if isinstance(it, ast.Expr) and isinstance(it.value, ast.Call)
            if literals.name_of(it.value.func) not in kept
            for line in range(it.lineno, (it.end_lineno or it.lineno) + 1)
        }

    def _is_swallowed(self, old: Answer, new: Answer) -> bool:
        if new.kind != "returned":
            return False
        names = {name.rpartition(".")[2] for _, name in old.classes}
        return not old.raised_at.isdisjoint(self._lost_checks) or any(
            key == guarded and line in lines and names & caught
            for key, line in new.raised_at
            for guarded, lines, caught in self.new_handlers
        )

    def is_comparable(self, old: Answer, new: Answer) -> bool:
        """The old side promises nothing about an input on which it merely breaks. But to hide that
        it breaks is a change."""
        if old.kind == "raised":
            return self._is_swallowed(old, new)
        return old.kind in ("returned", "refused") and new.kind != "not_run"

    def compare(self, script: str, old: Answer, new: Answer) -> Difference | None:
        found = self.is_comparable(old, new) and answers.mismatch(old, new)
        return Difference(script, old, new, found) if found else None

    def _against(self, olds: list[Answer], script: str, new: Answer) -> Difference | None:
        old = answers.blur(olds)
        return self.compare(script, old, new) if old else None

    def without_noise(self, found: list[Difference], budget: Budget) -> list[Difference]:
        """Drops most of those that are only chance, for the price of one fork."""
        scripts = [it.script for it in found]
        again = self._case.caller("old").run(
            scripts, budget, limit_s=self.limit_s, seeds=[1] * len(scripts), events_max=0
        )
        return [
            it
            for it, old in zip(found, again)
            if old.kind == "not_run" or self._against([it.old, old], it.script, it.new)
        ]

    @cached_property
    def twin(self) -> calling.Caller:
        """A second server of the old side, which shows what was random as that was imported."""
        paths = {it.path for it in self._case.functions if any(map(_makes_sets, it.old))}
        return calling.Caller(self._case, "old", seed=1, reordered=sorted(paths))

    def close(self) -> None:
        if "twin" in vars(self):
            self.twin.end()

    def run_fresh(self, script: str, budget: Budget) -> tuple[Answer, Answer]:
        [(old, new)] = calling.run_both(
            self._case, [script], budget, True, limit_s=HANG_S, events_max=EVENTS_MAX
        )
        return old, new

    @staticmethod
    def _repeated(
        caller: calling.Caller, script: str, seeds: range, budget: Budget, fresh: bool
    ) -> list[Answer]:
        # A swallowed exception shows only in a trace, so these runs are traced too.
        scripts = [script] * len(seeds)
        return caller.run(scripts, budget, fresh, HANG_S, seeds=list(seeds), events_max=EVENTS_MAX)

    def confirm(self, script: str, budget: Budget) -> Difference | None:
        """Runs the script in fresh forks, with other seeds and clocks.

        The old side runs both before and after the new, so a clock that turns over between the
        two shows as the old side's own noise.
        """
        old, new = self.run_fresh(script, budget)
        if not self.compare(script, old, new):
            return None
        twins = self._repeated(self.twin, script, range(1, 3), budget, fresh=True)
        if not self._against([old, *twins], script, new):
            return None
        old_seeds = range(3, 19 if old.spent_s < _CHEAP_S else 5)
        new_seeds = range(1, 1 if new.kind == "timeout" else 4)
        # One fork for all the runs is cheaper, but will not do for a call that leaves state behind.
        for fresh in (False, True):
            news = self._repeated(self._case.caller("new"), script, new_seeds, budget, fresh)
            olds = self._repeated(self._case.caller("old"), script, old_seeds, budget, fresh)
            blurred = answers.blur([old, *twins, *olds])
            if new.kind == "timeout" and min(it.cpu_s for it in olds) * _HANG_RATIO > HANG_S:
                return None
            if blurred and all(self.compare(script, blurred, it) for it in [new, *news]):
                steady = answers.blur([new, *news]) or new
                return self.compare(script, blurred, steady) or self.compare(script, blurred, new)
        return None
