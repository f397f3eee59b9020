"""The check `behaviour` asks whether the new side answers any call differently from the old.

search.py finds differences, differences.py confirms them, and claims.py says which are meant. Each
of the others is shrunk, and becomes a finding.
"""

import ast
from collections import Counter
from typing import Any

from reflex_cell.evidence import Budget, Finding, Replay, Section, calling, change, literals, seeds
from reflex_cell.evidence import explanations, removals, shrinking
from reflex_cell.evidence.case import Case
from reflex_cell.evidence.change import Function
from reflex_cell.evidence.claims import Claims
from reflex_cell.evidence.differences import Difference, Judge
from reflex_cell.evidence.search import Search

_FINDINGS_MAX = 10
_TRIES_EACH = 3
_FALSE_ALARMS_MAX = 12
_HISTORY_MAX = 40
# The search leaves this much of the budget for confirming and shrinking what it finds.
_SEARCH_SHARE = 0.75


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


class _Inquiry:
    def __init__(self, case: Case, budget: Budget) -> None:
        self._case, self._budget = case, budget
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

    def _shrunk(self, first: Difference, key: str, budget: Budget) -> str:
        def which_hold(scripts: list[str]) -> list[bool]:
            pairs = calling.run_both(self._case, scripts, budget, limit_s=self.judge.limit_s, forks_max=3)
            found = [self.judge.compare(script, *pair) for script, pair in zip(scripts, pairs)]
            alike = [it for it in found if it and it.kind == first.kind and it.reached <= first.reached]
            alike = [it for it in alike if key in it.reached or key not in first.reached]
            explained = self.claims.are_explained(alike, budget)
            holding = {it.script for it, is_meant in zip(alike, explained) if not is_meant}
            return [it in holding for it in scripts]

        return shrinking.shrink_in_batches(first.script, which_hold, budget)

    def _with_history(self, script: str) -> str:
        """A difference that needs earlier calls, as through a cache, shows only after them."""
        history = self.search.history
        earlier = history[: history.index(script)] if script in history else []
        lines = "\n".join([*earlier[-_HISTORY_MAX:], script, script])
        parsed = literals.parse(lines)
        sources = [(parsed.source(it), isinstance(it, ast.Import | ast.ImportFrom)) for it in parsed.statements]
        imports = dict.fromkeys(text for text, is_import in sources if is_import)
        return "\n".join([*imports, *(text for text, is_import in sources if not is_import)])

    def _confirmed(self, suspect: Difference, key: str) -> Difference | None:
        budget, script = self._budget, suspect.script
        if suspect.new.kind != "timeout":
            fresh = self.judge.compare(script, *self.judge.run_fresh(script, budget))
            if not fresh:
                script = self._with_history(script)
                fresh = self.judge.compare(script, *self.judge.run_fresh(script, budget))
            if not fresh:
                return None
            suspect = fresh
        shrunk = self._shrunk(suspect, key, budget.part(0.1 if suspect.new.kind == "timeout" else 0.4))
        for each in dict.fromkeys([shrunk] if suspect.new.kind == "timeout" else [shrunk, script]):
            if found := self.judge.confirm(each, budget):
                self.claims.unclaimed(found.reached, budget)
                return None if self.claims.are_explained([found], budget)[0] else found
        return None

    def _look_into(self, suspects: list[Difference]) -> None:
        """The suspects enter the same functions, and the shortest comes first."""
        budget, reached = self._budget, suspects[0].reached & self.functions.keys()
        if not reached or not reached.isdisjoint(self.found):
            return
        unclaimed = self.claims.unclaimed(frozenset(reached), budget)
        self.search.settled |= reached - unclaimed
        explained = self.claims.are_explained(suspects, budget)
        for suspect, is_meant in zip(suspects, explained):
            if is_meant:
                self.claimed.setdefault(min(reached - unclaimed), suspect)
        for suspect in [it for it, is_meant in zip(suspects, explained) if not is_meant][:_TRIES_EACH]:
            key = self._blame(suspect, unclaimed)
            alarm = (key, suspect.kind)
            if self._false_alarms[alarm] >= _FALSE_ALARMS_MAX:
                continue
            found = None if reached & self.claims.unknown else self._confirmed(suspect, key)
            if found:
                self.found[key] = found
                self.search.settled.add(key)
                return
            self._false_alarms[alarm] += _FALSE_ALARMS_MAX if suspect.new.kind == "timeout" else 1
            if not budget.left:
                self.unconfirmed.add(key)
                return

    def _look_for_removals(self) -> None:
        for function, script in removals.scripts(self._case):
            old, new = self.judge.run_fresh(script, self._budget)
            if old.kind == "returned" and new.classes and function.key not in self.found:
                old.reached = frozenset([function.key])
                self.search.compared_by_function[function.key] += 1
                if found := self.judge.compare(script, old, new):
                    is_open = self.claims.unclaimed(found.reached, self._budget)
                    (self.found if is_open else self.claimed)[function.key] = found
                    self.search.settled.add(function.key)

    def run(self) -> None:
        search_budget = self._budget.part(_SEARCH_SHARE)
        self._look_for_removals()
        for suspects in self.search.rounds(search_budget):
            self._differing.update(key for it in suspects for key in it.reached)
            suspects = [it for it in suspects if not it.reached <= self.search.settled]
            groups: dict[frozenset[str], list[Difference]] = {}
            # Answers are easier to read than hangs, and are quicker to confirm.
            suspects.sort(key=lambda it: (it.new.kind == "timeout", len(it.script)))
            for suspect in self.judge.without_noise(suspects, self._budget):
                groups.setdefault(suspect.reached, []).append(suspect)
            for group in sorted(groups.values(), key=lambda it: len(it[0].reached)):
                if len(self.found) < _FINDINGS_MAX:
                    self._look_into(group)
            if len(self.found) >= _FINDINGS_MAX:
                return

    def why_not_checked(self, function: Function) -> str | None:
        key = function.key
        if key in self.unconfirmed:
            return "the time ran out before a difference could be confirmed"
        if key in self.search.settled or not function.old:
            return None
        if self.search.compared_by_function[key]:
            return "the time ran out before all its inputs were tried" if self.search.was_cut_short else None
        if not function.new:
            return None
        if key in self.search.obstacles:
            return explanations.obstacle(self.search.obstacles[key])
        if not any(key in it.functions for it in self._case.seeds):
            return str(seeds.why_none(self._case, key))
        return "none of its calls could be made on both versions" if self._budget.left else "the time ran out"


def _section(case: Case, inquiry: _Inquiry) -> Section:
    functions, search = inquiry.functions, inquiry.search
    findings = [explanations.finding(functions[key], it) for key, it in inquiry.found.items()]
    reasons = [(it, inquiry.why_not_checked(it)) for it in case.functions]
    not_checked = [f"{it.name} in {it.path}: {why}" for it, why in reasons if why]
    claimed = [
        explanations.row(it) | {"function": key, "claimed_by": inquiry.claims.by[key]}
        for key, it in inquiry.claimed.items()
    ]
    evidence = {"differences": list(map(explanations.row, inquiry.found.values())), "claimed": claimed}
    count = len(functions.keys() & +search.compared_by_function)
    if not count and not findings:
        reason = "no changed function could be called on both versions; a test or a doctest that calls one would let it"
        return Section(skipped=reason, not_checked=not_checked, evidence=evidence)
    summary = f"compared {search.compared} calls of {count} changed function{'s' * (count != 1)}"
    if claimed:
        summary += f", of which {len(claimed)} changed as a test or an example claims"
    return Section(summary, findings=findings, not_checked=not_checked, evidence=evidence)


def check(case: Case, budget: Budget) -> Section:
    evidence: dict[str, Any] = {"differences": []}
    if not case.subject.has_old:
        return Section(skipped="a first version has no other to be compared with", evidence=evidence)
    if not any(it.file.old and (it.functions or it.statements["old"]) for it in case.modules):
        return Section(skipped="no Python function that was there before has changed", evidence=evidence)
    inquiry = _Inquiry(case, budget)
    try:
        inquiry.run()
        return _section(case, inquiry)
    finally:
        inquiry.judge.close()
        inquiry.claims.close()


def replay(case: Case, witness: dict[str, Any]) -> Replay:
    judge, script = Judge(case), str(witness["call"])
    try:
        if found := judge.confirm(script, case.budget):
            return Replay(True, *explanations.answers_of(found))
        old, new = judge.run_fresh(script, case.budget)
        return Replay(False, old.shown, new.shown)
    finally:
        judge.close()
