"""Times scripts on both sides, and decides whether the new side is slower in a way that matters.

A busy host can only add to a CPU time. So the new side is judged by its best turn, and a single
quick turn acquits it.
"""

import ast
import math
import statistics
from dataclasses import dataclass

from reflex_cell.evidence import Budget, Side
from reflex_cell.evidence.calls import calling
from reflex_cell.evidence.calls.answers import Answer
from reflex_cell.evidence.case import Case

# A call has to lose this much time in all. It must also lose this much for each item of its input,
# or be this many times slower. A new check of each item costs less than either.
_LOSS_S_MIN = 0.002
_LOSS_PER_ITEM_S_MIN = 1e-6
_GROSS_FACTOR = 50
_TURNS, _CLOSE_TURNS, _UNFINISHED_TURNS = 3, 6, 2
_OLD_LIMIT_S, _NEW_LIMIT_S = 0.5, 0.1
_IMPORT_S = 3.0
_DRAWN_MIN = 1000


@dataclass(frozen=True)
class Call:
    script: str
    size: int = 0  # It is 0 for a seed.
    warm_up: str = ""  # A small call of the same kind, which pays for what is done only once.
    # If the changed code is only a part of the call, this stands for slowdown_max.
    factor: float | None = None


@dataclass(frozen=True)
class Timing:
    kind: str  # That of the Answer, or the class of what was returned.
    seconds: float = 0.0  # CPU time and sleep. For a call that did not finish, it is the limit.
    slept_s: float = 0.0
    length: int = 0
    cost_s: float = 0.0  # The CPU time, with that of making the input.
    call_s: float = 0.0  # The CPU time of the last call alone.
    inner_s: float = 0.0  # The CPU time inside the changed functions, if the call was traced.

    @property
    def is_finished(self) -> bool:
        return self.kind not in ("timeout", "not_run", "crashed", "memory", "unbuilt", "raised")

    @property
    def is_mostly_sleep(self) -> bool:
        return 2 * self.slept_s > self.seconds

    def __str__(self) -> str:
        if not self.is_finished and self.kind != "timeout":
            return "could not be timed"
        figure = f"{self.seconds * 1000:.3g} ms" if self.seconds < 1 else f"{self.seconds:.1f} s"
        if self.kind == "timeout":
            return f"does not finish in {figure}"
        return f"takes {figure}" + (", most of it asleep" if self.is_mostly_sleep else "")


def _script(script: str, size: int, is_traced: bool = False) -> str:
    """The imports are repeated outside, where the server sees them and runs them only once."""
    imports = [it for it in script.split("\n") if it.startswith(("import ", "from "))]
    call = f"stopwatch.measure({script!r}, {max(2 * size, _DRAWN_MIN)}, {is_traced})"
    return "\n".join([*imports, "from reflex_probe import stopwatch", call])


def _read(answer: Answer, limit_s: float) -> Timing:
    match answer.kind, answer.parts.get("result"):
        case "returned", [
            "tuple",
            6,
            [float(cpu_s), float(call_s), float(inner_s), float(slept_s), str(kind), int(length)],
        ]:
            if math.isfinite(cpu_s + inner_s + slept_s) and min(cpu_s, slept_s) >= 0:
                seconds = cpu_s + slept_s
                return Timing(f"a {kind}", seconds, slept_s, length, answer.cpu_s, call_s, inner_s)
        case "timeout", _:
            return Timing("timeout", limit_s)
        case kind, _ if kind != "returned":
            return Timing(kind, answer.cpu_s, cost_s=answer.cpu_s)
    return Timing("crashed")


def glance(
    case: Case, calls: list[Call], budget: Budget, limit_s: float, is_traced: bool = False
) -> list[tuple[Timing, Timing]]:
    """Times each call once, in one fork of each side. That is enough only to raise a suspicion."""
    scripts = [_script(it.script, it.size, is_traced) for it in calls]
    pairs = calling.run_both(case, scripts, budget, limit_s=limit_s, events_max=0)
    return [(_read(old, limit_s), _read(new, limit_s)) for old, new in pairs]


def are_alike(old: Timing, new: Timing) -> bool:
    """A call that now does something else, such as giving far more items, is not merely slower."""
    is_like = old.kind == new.kind and new.length <= 2 * old.length + 10
    return old.is_finished and (is_like or new.kind == "timeout")


def is_slower(old: Timing, new: Timing, size: int, slowdown_max: float) -> bool:
    loss_s = new.seconds - old.seconds
    is_gross = new.seconds >= _GROSS_FACTOR * old.seconds or new.kind == "timeout"
    matters = loss_s >= _LOSS_S_MIN and (loss_s >= _LOSS_PER_ITEM_S_MIN * size or is_gross)
    return are_alike(old, new) and new.seconds > slowdown_max * old.seconds and matters


def _least_limit_s(case: Case) -> float:
    """An import that has moved into a function makes the first call slow, and that is no hang."""
    statements = (node for it in case.modules for node, name in it.statements["new"] if name)
    has_import = any(isinstance(it, ast.Import | ast.ImportFrom) for it in statements)
    return _IMPORT_S if has_import else _NEW_LIMIT_S


def compare(case: Case, call: Call, budget: Budget) -> tuple[bool | None, Timing, Timing]:
    """Times a call in turns, each in a fresh fork.

    It returns whether the new side is slower, or None if the budget ran out, and both timings.
    """
    slowdown_max = call.factor or case.terms.slowdown_max
    script = _script(call.script, call.size)
    warm_up = [_script(call.warm_up, 0)] if call.warm_up else []

    def turn(side: Side, limit_s: float, count: int) -> list[Timing]:
        scripts = [*warm_up, *[script] * count]
        answers = case.caller(side).run(scripts, budget, limit_s=limit_s, events_max=0, forks_max=1)
        if answers[0].kind == "timeout":
            return [_read(answers[0], limit_s)]
        timings = [_read(it, limit_s) for it in answers[len(warm_up) :]]
        return [timings[0], *(it for it in timings[1:] if it.is_finished)]

    olds: list[Timing] = []
    news: list[Timing] = []
    while True:
        olds += turn("old", _OLD_LIMIT_S, 1)
        limit_s = max(_least_limit_s(case), 3 * case.terms.slowdown_max * olds[-1].cost_s)
        # The second run is free of an import or a table that only the first has to wait for.
        news += turn("new", limit_s, 2) if olds[-1].is_finished else [Timing("not_run")]
        middle = statistics.median_high(it.seconds for it in olds)
        old = next(it for it in olds if it.seconds == middle)
        new = min(news, key=lambda it: it.seconds)
        if not budget.left:
            return None, old, new
        if not olds[-1].is_finished or not is_slower(old, new, call.size, slowdown_max):
            return False, old, new
        # A call with a factor of its own has already been seen to scale worse.
        is_close = not call.factor and new.seconds < 2 * slowdown_max * old.seconds
        turns = _UNFINISHED_TURNS if new.kind == "timeout" else _TURNS
        if len(olds) >= (_CLOSE_TURNS if is_close else turns):
            return True, old, new
