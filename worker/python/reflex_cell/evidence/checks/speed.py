"""The check `speed`: is the changed code much slower than it was?

It times the seeds on both sides, and then ever larger inputs of the same shapes, for as long as
those stay cheap. What looks slower at a glance is timed again with care.
"""

import ast
import itertools
import math
from dataclasses import dataclass
from typing import Any

from reflex_cell.evidence import Budget, Finding, Replay, Section, change, seeds, syntax
from reflex_cell.evidence.case import Case
from reflex_cell.evidence.change import Function
from reflex_cell.evidence.overtime import Overtime
from reflex_cell.evidence.speed import growth, timing
from reflex_cell.evidence.speed.timing import Call, Timing
from reflex_cell.evidence.turns import in_turns
from reflex_cell.evidence.wording import counted

_SEEDS_READ_MAX = 30  # For each function, as are the next two.
_SEEDS_MAX = 3
_RECIPES_MAX = 6
# A change of many functions shares out this many seeds, and twice as many recipes.
_SEEDS_IN_ALL = 12
_SEEDS_TRACED_MAX = 60
_SEED_LIMIT_S, _GROWN_LIMIT_S = 0.2, 0.04
# An input grows while the next size is expected to cost the old side no more than this. It grows
# further, and past the usual size, only if the new side has begun to fall behind.
_USUAL_COST_S, _PURSUED_COST_S = 0.005, 0.03
_USUAL_SIZE_MAX = 4099
_BEHIND_FACTOR, _BEHIND_S = 1.5, 0.0002
_GROWN_FACTOR, _GROWN_S = 3, 0.00002
_STEP = 8  # Each size is about this many times the last.
_CALL_SHOWN_MAX = 200
_LOOPS = (ast.For, ast.While, ast.comprehension, ast.In, ast.NotIn, ast.Call)


@dataclass
class _Series:
    """A seed, or one way in which it grows."""

    seed: seeds.Seed
    recipe: str | None
    last_s: float = 0.0  # What the old side took at the last size.
    least_s: float = math.inf  # The least that the new side's call has taken at any size.
    cost_s: float = 0.0  # What the old side's script cost at the last size, with its set-up.

    def call(self, size: int) -> Call:
        if not self.recipe:
            return Call(self.seed.script)
        return Call(growth.at(self.recipe, size), size, self.seed.script)

    def has_grown(self, new: Timing) -> bool:
        """A larger input may give the code no more to do, and then says nothing of that size."""
        self.least_s = min(self.least_s, new.call_s)
        return new.call_s > _GROWN_FACTOR * self.least_s + _GROWN_S

    def goes_on(self, old: Timing, new: Timing, size: int) -> bool:
        if not (timing.are_alike(old, new) and new.is_finished) or old.kind == "refused":
            return False
        cpu_s = old.seconds - old.slept_s
        # The time grows by at least as much as it did at the last step.
        next_s = cpu_s * max(cpu_s / self.last_s if self.last_s else 1, 4)
        self.last_s, self.cost_s = cpu_s, old.cost_s
        if new.seconds > _BEHIND_FACTOR * old.seconds + _BEHIND_S:
            return next_s <= _PURSUED_COST_S
        is_cheap = next_s <= _USUAL_COST_S and _STEP * self.cost_s <= _GROWN_LIMIT_S
        return size < _USUAL_SIZE_MAX and is_cheap


def _of_each_shape(case: Case, function: Function) -> list[seeds.Seed]:
    """Returns seeds of different shapes. A longer one says more of what its items are."""
    reaching = (it for it in case.seeds if function.key in it.functions)
    shapes: dict[str, seeds.Seed] = {}
    for seed in itertools.islice(reaching, _SEEDS_READ_MAX):
        shape = growth.shape(seed.script)
        other = shapes.setdefault(shape, seed)
        if (seed.is_valid, len(seed.script)) > (other.is_valid, len(other.script)):
            shapes[shape] = seed
    return list(shapes.values())


def _chosen(case: Case, functions: list[Function], budget: Budget) -> dict[str, list[seeds.Seed]]:
    """Where there is a choice, it takes the seeds that run the most of the new statements."""
    count = min(max(_SEEDS_IN_ALL // len(functions), 1), _SEEDS_MAX)
    found = {it.key: _of_each_shape(case, it) for it in functions}
    many = (it.script for each in found.values() if len(each) > count for it in each)
    scripts = list(dict.fromkeys(many))[:_SEEDS_TRACED_MAX]
    answers = case.caller("new").run(scripts, budget.part(0.2), forks_max=1)
    ran = {script: it.lines for script, it in zip(scripts, answers) if it.kind == "returned"}
    for function in functions:
        own = {(function.path, it) for it in change.lines_of(function.new)}
        found[function.key].sort(key=lambda it: -len(own.intersection(ran.get(it.script, ()))))
    return {key: it[:count] for key, it in found.items()}


def _series_of(chosen: tuple[seeds.Seed, ...], count: int) -> list[_Series]:
    each = [[_Series(seed, it) for it in growth.recipes(seed.script)] for seed in chosen]
    return list(itertools.islice(in_turns(each), min(count, _RECIPES_MAX)))


def _culprit(case: Case, keys: frozenset[str]) -> Function:
    """Returns the function, of those that a call enters, whose new statements do the most."""
    weights = dict.fromkeys(keys, 0)
    for module in case.modules:
        for statement, name in module.statements["new"]:
            if (key := f"{module.file.path}::{name}") in weights:
                weights[key] += sum(isinstance(it, _LOOPS) for it in syntax.walk_header(statement))
    functions = [it for it in case.functions if it.key in keys and it.new]
    return max(functions, key=lambda it: weights[it.key])


def _finding(function: Function, call: Call, old: Timing, new: Timing) -> Finding:
    lines = (it for it in call.script.split("\n") if not it.startswith(("import ", "from ")))
    shown = syntax.shorten("; ".join(it.strip() for it in lines), _CALL_SHOWN_MAX)
    before = str(old).removeprefix("takes ")
    message = f"{function.name} is slower: `{shown}` {new}, and took {before} before"
    if new.is_mostly_sleep:
        advice = f"Remove the wait that {function.name} now makes, or make it only after a failure."
    elif call.size:
        advice = (
            f"Make {function.name} scale as it did before. Look for a loop inside a loop, and for"
            " a search, a copy or a sort that is repeated for each item; a set or a dict often"
            " mends that."
        )
    else:
        advice = f"Remove the work that {function.name} now does on each call, or do it only once."
    witness = {"call": call.script, "size": call.size, "warm_up": call.warm_up}
    return Finding(function.path, function.line, message, advice, witness)


class _Search:
    def __init__(self, case: Case, budget: Budget) -> None:
        self._case, self._budget = case, budget
        self._overtime = Overtime(case, budget)
        self.findings: dict[str, Finding] = {}
        self.compared: set[str] = set()
        self.cut_short: set[str] = set()
        self.count = self.size_max = 0

    def _confirm(self, series: _Series, call: Call) -> None:
        function = _culprit(self._case, series.seed.functions)
        with self._overtime.spent() as budget:
            is_slower, old, new = timing.compare(self._case, call, budget)
        if is_slower:
            self.findings[function.key] = _finding(function, call, old, new)
        elif is_slower is None:
            self.cut_short |= series.seed.functions

    def step(self, all_series: list[_Series], size: int) -> list[_Series]:
        """Times each series at one size, and returns those that are to grow further."""
        all_series = [it for it in all_series if not self.findings.keys() & it.seed.functions]
        calls = [it.call(size) for it in all_series]
        expected_s = _STEP * max((it.cost_s for it in all_series), default=0)
        limit_s = min(max(_GROWN_LIMIT_S, 2 * expected_s), _SEED_LIMIT_S) if size else _SEED_LIMIT_S
        pairs = timing.glance(self._case, calls, self._budget, limit_s)
        going_on = []
        for series, call, (old, new) in zip(all_series, calls, pairs):
            keys = series.seed.functions
            if "not_run" in (old.kind, new.kind) and not self._budget.left:
                self.cut_short |= keys
            if not timing.are_alike(old, new) or self.findings.keys() & keys:
                continue
            self.compared |= keys
            self.count += 1
            if series.has_grown(new):
                self.size_max = max(self.size_max, size)
            is_slower = timing.is_slower(old, new, size, self._case.terms.slowdown_max)
            if is_slower or new.kind == "timeout":
                self._confirm(series, call)
            if series.goes_on(old, new, size) or not size:
                going_on.append(series)
        return going_on


def check(case: Case, budget: Budget) -> Section:
    if not case.subject.has_old:
        return Section(skipped="there is no earlier version to compare with")
    functions = [it for it in case.functions if it.old and it.new]
    if not functions:
        return Section(skipped="no function of Python that existed before has changed")
    count = max(_SEEDS_IN_ALL // len(functions), 1)
    chosen = _chosen(case, functions, budget)
    search = _Search(case, budget)
    distinct = dict.fromkeys(it for each in chosen.values() for it in each)
    timed = {it.seed for it in search.step([_Series(it, None) for it in distinct], 0)}
    groups = dict.fromkeys(tuple(filter(timed.__contains__, it)) for it in chosen.values())
    every = (it for each in groups for it in _series_of(each, 2 * count))
    growing = list({it.recipe: it for it in every}.values())
    for size in growth.SIZES:
        growing = search.step(growing, size)

    section = Section(f"timed {counted(search.count, 'call')} on both versions")
    if search.size_max:
        section.summary += f", on inputs up to a size of {search.size_max}"
    section.findings = list(search.findings.values())
    for function in functions:
        if function.key in search.findings:
            continue
        if not chosen[function.key]:
            why = seeds.why_none(case, function.key)
        elif function.key in search.cut_short:
            was_begun = function.key in search.compared
            why = "the budget ran out" + (" before its large inputs" if was_begun else "")
        elif function.key not in search.compared:
            why = "no call of it gave the same kind of answer on both versions in time"
        else:
            continue
        section.not_checked.append(f"the speed of {function.name}: {why}")
    if not search.count:
        section.skipped = "no call of a changed function could be timed on both versions"
    return section


def replay(case: Case, witness: dict[str, Any]) -> Replay:
    call = Call(witness["call"], witness["size"], witness["warm_up"])
    is_slower, old, new = timing.compare(case, call, case.budget)
    return Replay(bool(is_slower), str(old), str(new))
