"""The check `speed`: is the changed code much slower than it was?

It times the seeds on both sides, and then ever larger inputs of the same shapes, for as long as
those stay cheap. What looks slower at a glance is timed again with care. Where a call becomes
costly early, the time inside the changed functions decides whether it grows on (speed/scaling.py).
"""

import ast
import itertools
from collections.abc import Iterable
from typing import Any

from reflex_cell.evidence import Budget, Replay, Section, change, seeds
from reflex_cell.evidence.case import Case
from reflex_cell.evidence.change import Function
from reflex_cell.evidence.speed import growth, timing
from reflex_cell.evidence.speed.search import Search, Series
from reflex_cell.evidence.speed.timing import Call
from reflex_cell.evidence.turns import in_turns
from reflex_cell.evidence.wording import counted

_SEEDS_READ_MAX = 30  # For each function, as are the next two.
_SEEDS_MAX = 3
_RECIPES_MAX = 6
# A change of many functions shares out this many seeds, and twice as many recipes.
_SEEDS_IN_ALL = 12
_SEEDS_TRACED_MAX = 60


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


def _series_of(groups: Iterable[Iterable[seeds.Seed]], start: int, count: int) -> list[Series]:
    """Takes some of the recipes of each function's seeds, which take turns."""
    found: dict[str | None, Series] = {}
    for chosen in dict.fromkeys(tuple(it) for it in groups):
        each = [[Series(seed, it) for it in growth.recipes(seed.script)] for seed in chosen]
        found |= {it.recipe: it for it in itertools.islice(in_turns(each), start, start + count)}
    return list(found.values())


def _has_loop(function: Function) -> bool:
    nodes = (it for definition in function.new for it in ast.walk(definition))
    return any(isinstance(it, ast.For | ast.While | ast.comprehension) for it in nodes)


def check(case: Case, budget: Budget) -> Section:
    if not case.subject.has_old:
        return Section(skipped="there is no earlier version to compare with")
    functions = [it for it in case.functions if it.old and it.new]
    if not functions:
        return Section(skipped="no function of Python that existed before has changed")
    count = min(2 * max(_SEEDS_IN_ALL // len(functions), 1), _RECIPES_MAX)
    chosen = _chosen(case, functions, budget)
    search = Search(case, budget)
    distinct = dict.fromkeys(it for each in chosen.values() for it in each)
    timed = {it.seed for it in search.step([Series(it, None) for it in distinct], 0)}
    groups = {key: [it for it in each if it in timed] for key, each in chosen.items()}
    search.grow(_series_of(groups.values(), 0, count))
    # A loop that has had no more to do runs over something that those recipes leave small.
    idle = (it.key for it in functions if it.key not in search.grown and _has_loop(it))
    search.grow(_series_of((groups[it] for it in idle), count, count))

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
    call = Call(witness["call"], witness["size"], witness["warm_up"], witness.get("factor"))
    is_slower, old, new = timing.compare(case, call, case.budget)
    return Replay(bool(is_slower), str(old), str(new))
