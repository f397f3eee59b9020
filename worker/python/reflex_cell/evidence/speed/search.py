"""Times calls at ever larger sizes, and confirms those that seem slower."""

import ast
import math
from dataclasses import dataclass

from reflex_cell.evidence import Budget, Finding, seeds, syntax
from reflex_cell.evidence.case import Case
from reflex_cell.evidence.change import Function
from reflex_cell.evidence.overtime import Overtime
from reflex_cell.evidence.speed import growth, scaling, timing
from reflex_cell.evidence.speed.timing import Call, Timing

_SEED_LIMIT_S, _GROWN_LIMIT_S = 0.2, 0.04
# An input grows while the next size is expected to cost the old side no more than this. It grows
# further, and past the usual size, only if the new side has begun to fall behind.
_USUAL_COST_S, _PURSUED_COST_S = 0.005, 0.03
_USUAL_SIZE_MAX = 4099
_BEHIND_FACTOR, _BEHIND_S = 1.5, 0.0002
_GROWN_FACTOR, _GROWN_S = 3, 0.00002
_GROWN_INSIDE_FACTOR = 2
_STEP = 8  # Each size is about this many times the last.
_CALL_SHOWN_MAX = 200
_LOOPS = (ast.For, ast.While, ast.comprehension, ast.In, ast.NotIn, ast.Call)


@dataclass
class Series:
    """A seed, or one way in which it grows."""

    seed: seeds.Seed
    recipe: str | None
    last_s: float = 0.0  # The CPU time at the last size.
    least_s: float = math.inf  # The least that the new side's call has taken at any size.
    cost_s: float = 0.0  # What the old side's script cost at the last size, with its set-up.
    size: int = 0  # The last size at which both sides finished alike.
    is_costly: bool = False  # Its cost has stopped it short of the usual size.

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
        # A figure far above the new side's may be a busy host's doing, and must not end the growth.
        cpu_s = min(old.seconds - old.slept_s, 2 * new.seconds)
        # The time grows by at least as much as it did at the last step.
        next_s = cpu_s * max(cpu_s / self.last_s if self.last_s else 1, 4)
        self.last_s, self.cost_s, self.size = cpu_s, old.cost_s, size
        is_behind = new.seconds > _BEHIND_FACTOR * old.seconds + _BEHIND_S
        is_cheap = next_s <= _USUAL_COST_S and _STEP * self.cost_s <= _GROWN_LIMIT_S
        may_grow = next_s <= _PURSUED_COST_S if is_behind else is_cheap
        self.is_costly = size < _USUAL_SIZE_MAX and not may_grow
        return may_grow and (is_behind or size < _USUAL_SIZE_MAX)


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
    if call.factor:
        message += "; the time inside the changed code now grows faster than the input"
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
    witness |= {"factor": call.factor} if call.factor else {}
    return Finding(function.path, function.line, message, advice, witness)


class Search:
    def __init__(self, case: Case, budget: Budget) -> None:
        self._case, self._budget = case, budget
        self._overtime = Overtime(case, budget)
        self.findings: dict[str, Finding] = {}
        self.compared: set[str] = set()
        self.cut_short: set[str] = set()
        self.grown: set[str] = set()  # The functions to which a larger input gave more to do.
        self.count = self.size_max = 0

    def _confirm(self, series: Series, call: Call, budget: Budget) -> bool:
        function = _culprit(self._case, series.seed.functions)
        is_slower, old, new = timing.compare(self._case, call, budget)
        if is_slower:
            self.findings[function.key] = _finding(function, call, old, new)
        elif is_slower is None:
            self.cut_short |= series.seed.functions
        return bool(is_slower)

    def step(self, all_series: list[Series], size: int) -> list[Series]:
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
                self.grown |= keys if size >= _USUAL_SIZE_MAX else set()
            is_slower = timing.is_slower(old, new, size, self._case.terms.slowdown_max)
            if is_slower or new.kind == "timeout":
                with self._overtime.spent() as budget:
                    self._confirm(series, call, budget)
            if series.goes_on(old, new, size) or not size:
                going_on.append(series)
        return going_on

    def _inside(self, calls: list[Call]) -> dict[Call, scaling.Inside | None]:
        calls = list(dict.fromkeys(calls))
        return dict(zip(calls, scaling.measure(self._case, calls, self._budget)))

    def _pursue(self, series: Series, inside: scaling.Inside | None) -> None:
        keys = series.seed.functions
        if not inside or not inside.is_behind or self.findings.keys() & keys:
            return
        for again in scaling.measure(self._case, [series.call(inside.size)] * 2, self._budget):
            inside = inside.best(again)
        if not inside.is_behind:
            return
        item_s = series.cost_s / series.size
        with self._overtime.spent() as budget:
            for call in scaling.pursue(self._case, series.call, inside, item_s, budget):
                self.size_max = max(self.size_max, call.size)
                if self._confirm(series, call, budget):
                    return
            self.cut_short |= set() if budget.left else keys

    def _look_inside(self, costly: list[Series]) -> None:
        """Tracing is slow. So each series is traced at the two least sizes, and only the one that
        gives its functions the most to do is also traced at its last size."""
        least, second = growth.SIZES[:2]
        pairs = [(it.call(least), it.call(min(it.size, second))) for it in costly]
        found = self._inside([it for pair in pairs for it in pair])
        busiest: dict[frozenset[str], tuple[float, Series]] = {}
        for series, (first, last) in zip(costly, pairs):
            keys, small, large = series.seed.functions, found[first], found[last]
            if small and large and large.new_s > _GROWN_INSIDE_FACTOR * small.new_s:
                self.grown |= keys
                if series.size > second and large.new_s > busiest.get(keys, (0,))[0]:
                    busiest[keys] = large.new_s, series
            elif not large and not self._budget.left:
                self.cut_short |= keys
            self._pursue(series, large)
        rest = [it for keys, (_, it) in busiest.items() if not self.findings.keys() & keys]
        found = self._inside([it.call(it.size) for it in rest])
        for series in rest:
            self._pursue(series, found[series.call(series.size)])

    def grow(self, all_series: list[Series]) -> None:
        growing = all_series
        for size in growth.SIZES:
            growing = self.step(growing, size)
        stopped = (it for it in all_series if it.is_costly)
        self._look_inside([it for it in stopped if not self.findings.keys() & it.seed.functions])
