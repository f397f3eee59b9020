"""Follows up a call that is too costly to grow, in which the changed code may be a small part.

The time inside the changed functions is taken under a tracer, which inflates it. So it only tells
how that code scales, and the most that it took before. The loss itself has to show in the time of
the whole call, with no tracer.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from reflex_cell.evidence import Budget
from reflex_cell.evidence.case import Case
from reflex_cell.evidence.speed import growth, timing
from reflex_cell.evidence.speed.timing import Call

# The steps are shorter than the usual ones, since each costs far more.
_SIZES = sorted((*growth.SIZES, 1559, 12289, 98317))
_BEHIND_FACTOR, _BEHIND_S = 1.5, 0.00002
_STEP_MIN, _WORSE_FACTOR = 7, 2
_OLD_COST_S_MAX = 0.3
_TRACED_LIMIT_S, _PLAIN_LIMIT_S = 1.0, 2.0
# However small a part the changed code was, the whole call must be this many times slower.
_WHOLE_FACTOR_MIN = 1.2


@dataclass(frozen=True)
class Inside:
    """The seconds inside the changed functions on each side, at one size."""

    size: int
    old_s: float
    new_s: float

    @property
    def is_behind(self) -> bool:
        return self.new_s > _BEHIND_FACTOR * self.old_s + _BEHIND_S

    def best(self, other: "Inside | None") -> "Inside":
        other = other or self
        return Inside(self.size, min(self.old_s, other.old_s), min(self.new_s, other.new_s))

    def scales_worse(self, smaller: "Inside") -> bool:
        """Tells whether the new side has grown faster than both the input and the old side."""
        usual = max(self.size / smaller.size, self.old_s / smaller.old_s)
        return self.is_behind and self.new_s > _WORSE_FACTOR * usual * smaller.new_s


def measure(case: Case, calls: list[Call], budget: Budget) -> list[Inside | None]:
    """A call has None if it did not end alike on both sides, inside the changed code."""
    pairs = timing.glance(case, calls, budget, _TRACED_LIMIT_S, is_traced=True)
    return [
        Inside(call.size, old.inner_s, new.inner_s)
        if timing.are_alike(old, new) and min(old.inner_s, new.inner_s) > 0
        else None
        for call, (old, new) in zip(calls, pairs)
    ]


def _worse(case: Case, call: Call, smaller: Inside, budget: Budget) -> Inside | None:
    """Returns the times at a larger size, if the best of two turns there scales worse."""
    [found] = measure(case, [call], budget)
    if found and found.scales_worse(smaller):
        [again] = measure(case, [call], budget)
        if again and found.best(again).scales_worse(smaller):
            return found.best(again)
    return None


def pursue(
    case: Case, call_at: Callable[[int], Call], first: Inside, item_s: float, budget: Budget
) -> Iterator[Call]:
    """Yields larger calls that seem to show the loss. `item_s` is the old cost of an item."""
    sizes = [it for it in _SIZES if it >= _STEP_MIN * first.size]
    sizes = [it for it in sizes if item_s * it <= 2 * _OLD_COST_S_MAX]
    if not sizes or not (inside := _worse(case, call_at(sizes[0]), first, budget)):
        return
    slowdown_max = case.terms.slowdown_max
    for size in sizes:
        call = call_at(size)
        [(old, new)] = timing.glance(case, [call], budget, _PLAIN_LIMIT_S)
        if not (timing.are_alike(old, new) and new.is_finished and old.seconds):
            return
        # The changed code's share of the old call is taken to be what it was under the tracer.
        if size == inside.size:
            share = min(inside.old_s / old.seconds, 1)
        factor = min(max(1 + (slowdown_max - 1) * share, _WHOLE_FACTOR_MIN), slowdown_max)
        # A glance needs some margin, or the careful timing would often acquit it.
        if timing.is_slower(old, new, size, 1.1 * factor):
            yield Call(call.script, size, call.warm_up, factor)
        if old.cost_s > _OLD_COST_S_MAX:
            return
