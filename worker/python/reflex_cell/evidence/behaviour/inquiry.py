"""Follows up what the search turns up, until each changed function is blamed, claimed or clear."""

import itertools
from collections import Counter
from collections.abc import Iterator
from typing import Any

from reflex_cell.evidence import Budget, change
from reflex_cell.evidence.behaviour import explanations, removals, shrinking
from reflex_cell.evidence.behaviour.claims import Claims
from reflex_cell.evidence.behaviour.differences import Difference, Judge
from reflex_cell.evidence.behaviour.search import Search
from reflex_cell.evidence.calls import calling, literals
from reflex_cell.evidence.case import Case
from reflex_cell.evidence.change import Function
from reflex_cell.evidence.overtime import Overtime

_FINDINGS_MAX = 10
_TRIES_EACH = 3
_FALSE_ALARMS_MAX = 8
_HANG_ALARMS = 4  # A hang that proves false counts as this many, since it takes so long.
_HISTORY_MAX = 40


def _blamable(case: Case) -> dict[str, Function]:
    """Returns the changed functions. A changed global that other files read is listed as one too,
    with no definition on either side."""
    found = {it.key: it for it in case.functions}
    lines = {it.file.path: it.statements["new"] for it in case.modules}
    for key in sorted({key for it in case.seeds for key in it.functions} - found.keys()):
        path, _, name = key.rpartition("::")
        if not name.startswith("__"):
            outside = [change.line_of(it) for it, function in lines.get(path, []) if not function]
            found[key] = Function(path, name, line=min(outside, default=1))
    return found


class Inquiry:
    def __init__(self, case: Case, budget: Budget) -> None:
        self._case, self._search_budget = case, budget
        self._overtime = Overtime(case, budget)
        self.functions = _blamable(case)
        self.judge, self.claims = Judge(case), Claims(case, self.functions)
        self.search = Search(case, self.functions, self.judge)
        self.found: dict[str, Difference] = {}  # By the key of the function that is blamed.
        self.claimed: dict[str, Difference] = {}
        self.unconfirmed: set[str] = set()  # The functions with a difference that time ran out on.
        self._differing: Counter[str] = Counter()
        self._false_alarms: Counter[Any] = Counter()

    def _blame(self, difference: Difference, keys: frozenset[str]) -> str:
        """Takes the function whose changed lines ran, and whose calls differ most often."""
        ran = {path for path, _ in difference.old.lines | difference.new.lines}

        def suspicion(key: str) -> tuple[Any, ...]:
            function, compared = self.functions[key], self.search.compared_by_function[key]
            share = self._differing[key] / max(compared, 1)
            has_run = function.path in ran and explanations.changed_line(function, difference)
            return bool(function.old and function.new), bool(has_run), share, key

        return max(keys, key=suspicion)

    def _shrunk(self, first: Difference, key: str, budget: Budget, is_noisy: bool = False) -> str:
        def which_hold(scripts: list[str]) -> list[bool]:
            limit_s = self.judge.limit_s
            pairs = calling.run_both(self._case, scripts, budget, limit_s=limit_s, forks_max=3)
            found = [self.judge.compare(script, *pair) for script, pair in zip(scripts, pairs)]
            needed = first.reached & {key}
            alike = [it for it in found if it and needed <= it.reached <= first.reached]
            alike = [it for it in alike if it.kind == first.kind]
            alike = self.judge.without_noise(alike, budget) if is_noisy else alike
            explained = self.claims.are_explained(alike, budget)
            holding = {it.script for it, is_meant in zip(alike, explained) if not is_meant}
            return [it in holding for it in scripts]

        return shrinking.shrink_in_batches(first.script, which_hold, budget)

    def _with_history(self, script: str) -> str:
        """A difference that needs earlier calls, as through a cache, shows only after them."""
        history = self.search.history
        earlier = history[: history.index(script)] if script in history else []
        parsed = literals.parse("\n".join([*earlier[-_HISTORY_MAX:], script, script]))
        imports = [parsed.source(it) for it in parsed.statements if literals.is_import(it)]
        steps = [parsed.source(it) for it in parsed.statements if not literals.is_import(it)]
        return "\n".join([*dict.fromkeys(imports), *steps])

    def _witnesses(self, suspect: Difference, key: str, budget: Budget) -> Iterator[str]:
        """Yields scripts to confirm, the best first. Shrinking may slip to a difference that is
        only noise, such as the time of day, and is then done again with more care."""
        hangs = suspect.new.kind == "timeout"
        yield (shrunk := self._shrunk(suspect, key, budget.part(0.15 if hangs else 0.3)))
        if not hangs and shrunk != suspect.script:
            careful = self._shrunk(suspect, key, budget.part(0.3), is_noisy=True)
            yield from (it for it in dict.fromkeys([careful, suspect.script]) if it != shrunk)

    def _confirmed(self, suspect: Difference, key: str, budget: Budget) -> Difference | None:
        script = suspect.script
        if suspect.new.kind != "timeout":
            fresh = self.judge.compare(script, *self.judge.run_fresh(script, budget))
            if not fresh:
                script = self._with_history(script)
                fresh = self.judge.compare(script, *self.judge.run_fresh(script, budget))
            if not fresh:
                return None
            suspect = fresh
        self.judge.twin.start()
        for each in self._witnesses(suspect, key, budget):
            if found := self.judge.confirm(each, budget):
                self.claims.unclaimed(found.reached, budget)
                return None if self.claims.are_explained([found], budget)[0] else found
        return None

    def _look_into(self, suspects: list[Difference], budget: Budget) -> None:
        """The suspects enter the same functions, and the shortest comes first."""
        reached = suspects[0].reached & self.functions.keys()
        if not reached or not reached.isdisjoint(self.found):
            return
        unclaimed = self.claims.unclaimed(frozenset(reached), budget)
        self.search.settled |= reached - unclaimed
        explained = self.claims.are_explained(suspects, budget)
        if not budget.left:
            self.unconfirmed |= unclaimed
        for suspect in itertools.compress(suspects, explained):
            self.claimed.setdefault(self.claims.first_claimed(reached), suspect)
        unexplained = [it for it, is_meant in zip(suspects, explained) if not is_meant]
        for suspect in unexplained[:_TRIES_EACH]:
            key = self._blame(suspect, unclaimed)
            alarm = (key, suspect.kind)
            if self._false_alarms[alarm] >= _FALSE_ALARMS_MAX:
                continue
            found = None if reached & self.claims.unknown else self._confirmed(suspect, key, budget)
            if found:
                self.found[key] = found
                self.search.settled.add(key)
                return
            self._false_alarms[alarm] += _HANG_ALARMS if suspect.new.kind == "timeout" else 1
            if not budget.left:
                self.unconfirmed.add(key)
                return

    def _look_for_removals(self, budget: Budget) -> None:
        for function, script, is_loss in removals.probes(self._case):
            key = function.key
            if key in self.search.settled:
                continue
            old, new = self.judge.run_fresh(script, budget)
            if old.kind != "returned" or new.kind == "not_run" or not is_loss(old, new):
                continue
            # A value may be random, but a name that has gone needs no second look.
            found = self.judge.compare(script, old, new)
            if found := found if new.classes else self.judge.confirm(script, budget):
                found.old.reached = frozenset([key])
                self.functions.setdefault(key, function)
                self.search.compared += 1
                self.search.compared_by_function[key] += 1
                if self.claims.unclaimed(found.reached, budget):
                    self.found[key] = found
                else:
                    self.claimed[self.claims.first_claimed([key])] = found
                self.search.settled.add(key)

    def _follow_up(self, suspects: list[Difference], budget: Budget) -> None:
        groups: dict[frozenset[str], list[Difference]] = {}
        # Answers are easier to read than hangs, and are quicker to confirm.
        suspects.sort(key=lambda it: (it.new.kind == "timeout", len(it.script)))
        for suspect in self.judge.without_noise(suspects, budget):
            groups.setdefault(suspect.reached, []).append(suspect)
        for group in sorted(groups.values(), key=lambda it: len(it[0].reached)):
            if len(self.found) < _FINDINGS_MAX:
                self._look_into(group, budget)

    def run(self) -> None:
        with self._overtime.spent() as budget:
            self._look_for_removals(budget)
        for suspects in self.search.rounds(self._search_budget):
            self._differing.update(key for it in suspects for key in it.reached)
            suspects = [it for it in suspects if not it.reached <= self.search.settled]
            with self._overtime.spent() as budget:
                self._follow_up(suspects, budget)
            if len(self.found) >= _FINDINGS_MAX:
                return

    def close(self) -> None:
        self.judge.close()
        self.claims.close()
