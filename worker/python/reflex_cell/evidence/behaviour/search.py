"""Looks for inputs on which the two sides differ, by varying the seeds.

The search goes in rounds, each of which is one batch on each side. It has an allowance of inputs
rather than of time, so a busy host does not change what it finds. An input that takes a new route
through the changed functions is kept, and is varied in its turn. Up to half of each round is the
sweep of boundaries (sweep.py), and the rest is random. If a guard has changed, inputs as large as
its limits (limits.py) come right after the seeds.
"""

import ast
import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from reflex_cell.evidence import Budget
from reflex_cell.evidence.behaviour import follow_ups, limits, sweep, variation
from reflex_cell.evidence.behaviour.differences import Difference, Judge
from reflex_cell.evidence.calls import calling, literals
from reflex_cell.evidence.calls.answers import Answer
from reflex_cell.evidence.case import Case
from reflex_cell.evidence.change import Function

_INPUTS_BASE, _INPUTS_EACH, _INPUTS_MAX = 250, 100, 1200
_ROUND_MIN, _ROUND_MAX, _GROWN_ROUND = 70, 200, 8
_SEEDS_EACH, _SEEDS_MAX = 30, 300
_KEPT_MAX = 60
_KEPT_BYTES_MAX = 4000
_LIMIT_MIN_S, _SEED_LIMIT_S, _GROWN_LIMIT_S = 0.008, 0.1, 0.3
_FORKS_MAX = 3
# A slow input uses up as much of the allowance as this many quick ones for each second.
_INPUTS_PER_S, _SLOW_S = 700, 0.002
_ARGUMENTS = ("2", "'a'", "[1, 2]")


@dataclass
class _Input:
    script: str
    is_sure: bool = True  # Whether its types are those that the code is meant for.
    is_mistyped: bool = False
    is_seed: bool = False
    expected: frozenset[str] = frozenset()  # What its seed was expected to reach.


def _cuts(script: str, old: Answer, new: Answer) -> list[str]:
    """If only the old side fails at a statement of the set-up, that is worth making the call."""
    if not old.reached or (new.kind, new.step, new.classes) == (old.kind, old.step, old.classes):
        return []
    parsed = literals.parse(script)
    *before, last = parsed.statements[: old.step + 1] or [ast.Pass()]
    if isinstance(last, ast.Assign) and isinstance(last.targets[0], ast.Name):
        last = ast.Expr(last.value)
    return ["\n".join([*map(parsed.source, before), ast.unparse(last)])]


def _calls_of(script: str, old: Answer) -> list[str]:
    """If the result is a function, only calling it shows what it does."""
    match old.parts.get("result"):
        case ["callable", 0 | 1 | 2 | 3 as count] if script.endswith(")") and not old.is_awaited:
            return [f"{script}({', '.join([it] * count)})" for it in _ARGUMENTS]
    return []


def _cost(old: Answer, new: Answer, limit_s: float) -> float:
    """Returns how much of the allowance an input has used."""
    if "timeout" in (old.kind, new.kind):
        return 3 * limit_s * _INPUTS_PER_S  # It has cost a fork too.
    if old.kind == "not_run" and not old.denied:
        return 0.2
    seconds = max(old.spent_s, new.spent_s)
    return seconds * _INPUTS_PER_S if seconds > _SLOW_S else 1


class Search:
    def __init__(self, case: Case, functions: dict[str, Function], judge: Judge) -> None:
        self._case, self._judge, self._random = case, judge, case.random
        self._constants = variation.constants_of(case)
        self._kept: dict[str, list[_Input]] = {it: [] for it in functions}
        self._favoured: dict[str, list[_Input]] = {it: [] for it in functions}
        self._values = frozenset(key for key, it in functions.items() if not it.old + it.new)
        # The seeds that were meant to reach a function. Varied, they may, if none does as it is.
        self._near: dict[str, list[_Input]] = {}
        self._routes: set[tuple[int, int, str]] = set()
        self._tried: set[str] = set()
        self._meant: set[str] = set()  # Those of them that were not tried only as a wrong type.
        self._queue: list[_Input] = []
        self._readers = follow_ups.Readers(case)
        self._line_counts: Counter[tuple[str, str, int]] = Counter()
        self._slowest_s = 0.0
        caught = {it for *_, names in judge.new_handlers for it in names}
        self._sweep = sweep.Sweep(self._constants, caught)
        # The old side's changed statements that refuse an input, or that decide whether to.
        self._guards = {
            (module.file.path, getattr(statement, "lineno")): statement
            for module in case.modules
            for statement, _ in module.statements["old"]
            if isinstance(statement, ast.Raise | ast.Assert | ast.If)
            and any(isinstance(it, ast.Raise | ast.Assert) for it in ast.walk(statement))
        }
        self._may_mistype = bool(self._guards or judge.new_handlers)
        self._limits = limits.Limits()

        self.settled: set[str] = set()  # The functions that need no more inputs.
        self.compared = 0
        self.compared_by_function: Counter[str] = Counter()
        self.obstacles: dict[str, Answer] = {}  # For a function, a seed's answer that was no use.
        self.history: list[str] = []  # The last round's scripts that both sides returned from.
        self.was_cut_short = False

    def has_run(self, side: str, path: str, line: int) -> bool:
        return (side, path, line) in self._line_counts

    def _seeds(self) -> list[_Input]:
        """Takes each function's best seeds in turn. Guesses are for one that has no other."""
        counts: Counter[str] = Counter()
        known = {key for it in self._case.seeds if it.is_valid for key in it.functions}
        ranked = []
        for seed in self._case.seeds:
            if seed.is_valid or seed.origin != "annotation" or not seed.functions <= known:
                rank = min((counts[it] for it in seed.functions), default=0)
                counts.update(seed.functions)
                ranked += [(rank, seed)] * (rank < _SEEDS_EACH)
        ranked.sort(key=lambda it: it[0])
        return [
            _Input(it.script, it.is_valid, is_seed=True, expected=it.functions)
            for _, it in ranked[:_SEEDS_MAX]
        ]

    def _varied(self, key: str) -> _Input:
        favoured, chance = self._favoured[key], self._random.random()
        parents = favoured if favoured and chance < 0.6 else self._kept[key] or self._near[key]
        # Of two, the shorter is taken, since short inputs run and shrink sooner.
        parent = min(self._random.choices(parents, k=2), key=lambda it: len(it.script))
        if self._may_mistype and self._random.random() < 0.15:
            return _Input(variation.mistype(parent.script, self._random), False, True)
        script = variation.vary(parent.script, self._constants, self._random)
        return _Input(script, parent.is_sure, expected=parent.expected)

    def _next(self, count: int) -> list[_Input]:
        keys = [key for key, kept in self._kept.items() if kept or key in self._near]
        keys = [it for it in keys if it not in self.settled]
        self._random.shuffle(keys)
        batch = {it.script: it for it in self._queue[: count // 4] if it.script not in self._tried}
        self._queue.clear()
        untried = (it for it in self._sweep.scripts(keys) if it not in self._meant)
        batch |= {it: _Input(it, is_sure=False) for it in itertools.islice(untried, count // 2)}
        for turn in range(3 * count if keys else 0):
            made = self._varied(keys[turn % len(keys)])
            if made.script not in self._tried:
                batch.setdefault(made.script, made)
            if len(batch) >= count:
                break
        return list(batch.values())

    def _keep(self, made: _Input, old: Answer, new: Answer) -> None:
        lines = [("old", *it) for it in old.lines] + [("new", *it) for it in new.lines]
        is_rare = any(self._line_counts[it] < 3 for it in lines)
        self._line_counts.update(lines)
        route = (old.route, new.route, old.kind)
        is_new = made.is_seed or is_rare or route not in self._routes
        is_long = len(made.script) > _KEPT_BYTES_MAX and not made.is_seed
        if made.is_mistyped or is_long or not is_new:
            return
        self._routes.add(route)
        guards = [self._guards[it] for it in old.lines if it in self._guards]
        if guards and old.kind == "returned":
            self._limits.offer(made.script, guards, old.operands)
        if made.is_seed or is_rare and lines:
            self._sweep.offer(made.script, old, new)
        for key in (old.reached | new.reached) & self._kept.keys():
            for kept in [self._kept[key]] + [self._favoured[key]] * (is_rare or bool(lines)):
                if len(kept) < _KEPT_MAX:
                    kept.append(made)
                elif is_rare:
                    kept[self._random.randrange(_KEPT_MAX)] = made

    def _is_unintended(self, made: _Input, old: Answer, new: Answer) -> bool:
        """Tells whether an input, whose types may be wrong, says nothing about the change."""
        if made.is_mistyped and old.kind == "returned":
            return True
        is_unfit = new.kind == "raised" and new.classes[0][1] in ("TypeError", "AttributeError")
        was_guarded = old.kind == "refused" and not old.lines.isdisjoint(self._guards)
        # If the new side was never entered, it is the signature that the call does not fit.
        return is_unfit and bool(new.reached) and not was_guarded

    def _learn(self, made: _Input, old: Answer, new: Answer) -> Difference | None:
        if not old.reached and not new.reached:
            old.reached = made.expected & self._values
        if old.kind == "unbuilt":
            self._queue += [replace(made, script=it) for it in _cuts(made.script, old, new)]
        elif made.is_seed:
            self._queue += [_Input(it, False, is_seed=True) for it in _calls_of(made.script, old)]
            if old.denied:
                self._queue.append(replace(made, script=follow_ups.in_scratch(made.script)))
            elif made.expected and old.kind == "returned":
                scripts = self._readers.after(made.script, old.reached)
                self._queue += [_Input(it, made.is_sure, is_seed=True) for it in scripts]
        if not self._judge.is_comparable(old, new):
            if made.is_seed:
                obstacle = new if new.denied else old
                self.obstacles |= dict.fromkeys(old.reached | new.reached, obstacle)
                # A seed on which the old side breaks may be close to one on which it does not.
                if old.kind == "raised" and made.is_sure:
                    self._keep(made, old, new)
            return None
        if not made.is_sure and self._is_unintended(made, old, new):
            return None
        self.compared += 1
        self.compared_by_function.update(old.reached | new.reached)
        if made.is_seed:
            self._slowest_s = max(self._slowest_s, old.spent_s)
            for key in made.expected:
                self._near.setdefault(key, []).append(made)
        if old.spent_s <= max(self._slowest_s, _SLOW_S):
            self._keep(made, old, new)
        if old.kind == new.kind == "returned":
            self.history.append(made.script)
        return self._judge.compare(made.script, old, new)

    def _has_lines_to_reach(self) -> bool:
        return any(
            self._kept.get(key := f"{module.file.path}::{name}")
            and key not in self.settled
            and not isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef)
            and not self.has_run(side, module.file.path, getattr(statement, "lineno", 0))
            for module in self._case.modules
            for side, statements in module.statements.items()
            for statement, name in statements
        )

    def _try_limits(self, budget: Budget) -> Iterator[list[Difference]]:
        batch = [_Input(it, is_sure=False) for it in self._limits.scripts()]
        while batch and self._kept.keys() - self.settled and budget.left:
            now, batch = batch[:_GROWN_ROUND], batch[_GROWN_ROUND:]
            self.history, self._judge.limit_s = [], _GROWN_LIMIT_S
            options: dict[str, Any] = {"limit_s": _GROWN_LIMIT_S, "forks_max": _FORKS_MAX}
            pairs = calling.run_both(self._case, [it.script for it in now], budget, **options)
            yield [it for made, pair in zip(now, pairs) if (it := self._learn(made, *pair))]

    def rounds(self, budget: Budget) -> Iterator[list[Difference]]:
        """Yields each round's differences, which have yet to be confirmed."""
        varied = self._vary(budget)
        yield from itertools.islice(varied, 1)  # The seeds show which guards run.
        yield from self._try_limits(budget.part(0.4))
        yield from varied

    def _vary(self, budget: Budget) -> Iterator[list[Difference]]:
        allowance = min(_INPUTS_BASE + _INPUTS_EACH * len(self._kept), _INPUTS_MAX)
        batch, limit_s, size, spent = self._seeds(), _SEED_LIMIT_S, _ROUND_MIN, 0.0
        while batch:
            scripts = [it.script for it in batch]
            self._tried.update(scripts)
            self._meant.update(it.script for it in batch if not it.is_mistyped)
            self.history = []
            options: dict[str, Any] = {"limit_s": limit_s, "forks_max": _FORKS_MAX}
            pairs = calling.run_both(self._case, scripts, budget, **options)
            found = [it for made, pair in zip(batch, pairs) if (it := self._learn(made, *pair))]
            # The seeds leave most of the allowance, and a few slow inputs cannot end the sweep.
            cost = sum(_cost(*pair, limit_s) for pair in pairs)
            spent += min(cost, allowance * (0.6 if spent else 0.25))
            limit_s = min(max(3 * self._slowest_s, _LIMIT_MIN_S), _SEED_LIMIT_S)
            self._judge.limit_s = limit_s
            yield found
            left = allowance * (1.5 if self._has_lines_to_reach() else 1) - spent
            batch = self._next(min(size, int(left))) if left >= 10 else []
            size = min(size * 2, _ROUND_MAX)
            if not budget.left and (batch or any(it.kind == "not_run" for it in pairs[-1])):
                self.was_cut_short = True
                return
