"""Finds the calls from which the checks begin.

    recorded.py     the calls that the tests made, which reflex_probe/recorder has written down
    reflexes.py     a reflex's examples and earlier inputs, and what a model proposes
    doctests.py     the examples in docstrings
    suites.py       the calls that can be read from the source of tests
    signatures.py   calls that are made up, from annotations or else from guesses

Nothing here runs the judged code, so a seed may turn out not to reach what it is expected to.
"""

import contextlib
import functools
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from reflex_cell.evidence import Side
from reflex_cell.evidence.seeds import doctests, recorded, reflexes, slices
from reflex_cell.evidence.seeds.outline import Outline
from reflex_cell.evidence.seeds.seed import Seed
from reflex_cell.evidence.seeds.signatures import Signatures
from reflex_cell.evidence.seeds.suites import Suite
from reflex_cell.evidence.turns import distinct_in_turns
from reflex_probe.recorder.project import is_private

if TYPE_CHECKING:
    from reflex_cell.evidence.case import Case

__all__ = ["Seed", "gather", "recorder_config", "why_none"]

# These three are for each function.
_VALID_MAX, _OTHERS_MAX, _OF_AN_ORIGIN_MAX = 45, 20, 30
_SEEDS_MAX = 1500
_SHARE = 0.4  # This is of the time that is left. Only a very large change needs as much.
# With this many seeds, a function needs none from its callers or from the source of its tests.
_PLENTY = 4


@functools.lru_cache(maxsize=1)
def _outlines(case: "Case") -> list[Outline]:
    keys = {it.key for it in case.functions}
    return [Outline(it, case.subject, keys) for it in case.modules]


def recorder_config(case: "Case", side: Side) -> dict[str, Any]:
    return recorded.config(case, side, _outlines(case))


def _read(case: "Case", outline: Outline, suite: Suite, found: list[Seed]) -> Iterator[Seed]:
    """Yields the seeds that a file's source gives. `found` grows as they are yielded."""

    def is_short(keys: set[str]) -> bool:
        return any(sum(key in it.functions for it in found) < _PLENTY for key in keys)

    if outline.is_reflex:
        every = frozenset(it.key for it in case.functions)
        for script, origin in reflexes.scripts(outline, case.terms):
            yield Seed(script, origin, None, every, origin != "model")
    for script, target in doctests.scripts(outline):
        yield Seed(script, "doctest", None, frozenset(target.keys))
    for target in outline.targets:
        word = target.called_as
        word = target.owner.name if target.owner and word.startswith("__") else word
        for test, block, resolve in suite.blocks(word) if is_short(target.keys) else ():
            is_valid = not recorded.is_new_test(case, test)
            for script, _ in slices.calls(block, [target], outline, resolve):
                yield Seed(script, "test", None, frozenset(target.keys), is_valid)
    signatures = Signatures(outline, suite, [it.script for it in found])
    for target in outline.targets:
        if target.is_changed or outline.is_reflex or is_short(target.keys):
            for script, is_valid in signatures.scripts(target):
                if slices.is_script(script):
                    yield Seed(script, "annotation", None, frozenset(target.keys), is_valid)


def _without_retired_helpers(case: "Case", found: list[Seed]) -> list[Seed]:
    """A test may call a private function, which a change is free to remove or to reshape."""
    retired = (it for it in case.functions if not it.new or not recorded.keeps_its_parameters(it))
    names = set(filter(is_private, (it.name.rpartition(".")[2] for it in retired)))
    return [it for it in found if not names or names.isdisjoint(re.findall(r"\w+", it.script))]


def _best(seeds: list[Seed]) -> list[Seed]:
    groups: dict[tuple[bool, str], list[Seed]] = {}
    for it in seeds:
        groups.setdefault((it.is_valid, it.origin), []).append(it)
    sure, others = (
        distinct_in_turns(it[:_OF_AN_ORIGIN_MAX] for key, it in groups.items() if key[0] == valid)
        for valid in (True, False)
    )
    return sure[:_VALID_MAX] + others[:_OTHERS_MAX]


def gather(case: "Case") -> list[Seed]:
    """Returns the best seeds first. Each function has its best before any has its second."""
    found = recorded.seeds(case)
    suite, outlines, budget = Suite(case.subject), _outlines(case), case.budget.part(_SHARE)
    for place, outline in enumerate(outlines):
        own = budget.part(1 if place == len(outlines) - 1 else 0.5)
        # Python parses some expressions that are nested too deeply for it to write them back.
        with contextlib.suppress(RecursionError):
            for seed in _read(case, outline, suite, found):
                found.append(seed)
                if not own.left:
                    break
    merged: dict[str, Seed] = {}
    for it in _without_retired_helpers(case, found):
        first = merged.setdefault(it.script, it)
        keys = first.functions | it.functions
        merged[it.script] = Seed(it.script, first.origin, first.test, keys, first.is_valid)
    by_function: dict[str, list[Seed]] = {}
    for it in merged.values():
        for key in sorted(it.functions):
            by_function.setdefault(key, []).append(it)
    return distinct_in_turns(map(_best, by_function.values()))[:_SEEDS_MAX]


def why_none(case: "Case", key: str) -> str:
    """Says why a changed function has no seed that reaches it."""
    for reason, count in recorded.reasons(case, key).most_common(1):
        calls = "the call" if count == 1 else f"{count} calls"
        return f"{calls} of it in the tests could not be repeated, because {reason}"
    if not case.subject.module_of(key.partition("::")[0]):
        return "its file cannot be imported by its name"
    return "no call that reaches it was found; add a test or an example that does"
