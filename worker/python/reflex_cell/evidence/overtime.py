"""Time beyond the budget, in which a check follows up what it has already seen.

Without it, a fault that was seen just as the budget ran out would go unreported, and one that took
long to confirm would use up the time of the later checks.
"""

import contextlib
from collections.abc import Iterator

from reflex_cell.evidence import Budget
from reflex_cell.evidence.case import Case

# Three checks have overtime. The job's limit (lib/rules/evidence/order.c) leaves room for them all.
_SHARE, _SECONDS_MIN = 0.25, 4.0


class Overtime:
    def __init__(self, case: Case, budget: Budget) -> None:
        """`budget` is the check's own."""
        self._whole, self._own = case.budget, budget
        self._left_s = max(case.terms.budget_s * _SHARE, _SECONDS_MIN)

    @contextlib.contextmanager
    def spent(self) -> Iterator[Budget]:
        """The block spends the overtime first, and only then the check's own budget."""
        started_s = Budget.clock()
        try:
            yield Budget(self._left_s + self._own.left)
        finally:
            spent_s = min(Budget.clock() - started_s, self._left_s)
            self._left_s -= spent_s
            for budget in {self._whole, self._own}:
                budget.extend(spent_s)
