"""The check `behaviour` asks whether the new side answers any call differently from the old.

search.py finds differences, differences.py confirms them, and claims.py says which are meant.
inquiry.py drives those three, and shrinks each difference that becomes a finding.
"""

from dataclasses import replace
from typing import Any

from reflex_cell.evidence import Budget, Replay, Section, seeds
from reflex_cell.evidence.behaviour import explanations
from reflex_cell.evidence.behaviour.differences import Judge
from reflex_cell.evidence.behaviour.inquiry import Inquiry
from reflex_cell.evidence.calls import calling
from reflex_cell.evidence.calls.answers import Answer
from reflex_cell.evidence.case import Case
from reflex_cell.evidence.change import Function

_FIRST_VERSION = "a first version has no other to be compared with"
_ONLY_NEW = "no Python function that was there before has changed"
_NO_CALLS = "no changed function could be called on both versions; add a test that calls one"
_SCRIPTS_MAX = 30
_IMPORT_S = 5  # This is on top of the budget, so that a lack of time hides no missing package.


def _why_not_checked(case: Case, inquiry: Inquiry, function: Function) -> str | None:
    key, search = function.key, inquiry.search
    if key in search.settled:
        return None
    if key in inquiry.unconfirmed:
        return "the time ran out before a difference could be confirmed"
    if not (function.old and function.new):
        return None
    if search.compared_by_function[key]:
        return "the time ran out before all its inputs were tried" if search.was_cut_short else None
    if key in search.obstacles:
        return explanations.obstacle(search.obstacles[key])
    if not any(key in it.functions for it in case.seeds):
        return seeds.why_none(case, key)
    if search.was_cut_short:
        return "the time ran out before it was called"
    return "none of its calls could be made on both versions"


def _unfollowed(case: Case, inquiry: Inquiry) -> list[str]:
    """Lists what has changed outside functions, and has led to no comparison."""
    keys = (it.rpartition("::") for it in +inquiry.search.compared_by_function)
    compared = {(path, name.rpartition(".")[2]) for path, _, name in keys}
    return [
        f"{name} in {module.file.path}: it has changed, but no function was seen to read it"
        for module in case.modules
        for name in sorted(module.unread)
        if module.file.new and (module.file.path, name) not in compared and name[0] != "_"
    ]


def _lacks_module(answer: Answer) -> bool:
    return any(name == "ModuleNotFoundError" for _, name in answer.classes)


def _why_old_cannot_run(case: Case, inquiry: Inquiry) -> str | None:
    """A reflex's job has only the new version's packages, which the old one may not get by on."""
    search = inquiry.search
    is_suspect = not search.compared or any(map(_lacks_module, search.obstacles.values()))
    if not is_suspect or not case.subject.is_reflex:
        return None
    # A function may import what it needs only once it is called, so the seeds are run too.
    module = case.subject.module_of(case.subject.files[0].path)
    scripts = [f"import {module}\nNone"] * bool(module) + [it.script for it in case.seeds]
    pairs = calling.run_both(case, scripts[:_SCRIPTS_MAX], Budget(_IMPORT_S))
    failures = [old for old, new in pairs if _lacks_module(old) and not _lacks_module(new)]
    if module and pairs[0][0].classes and pairs[0][1].kind == "returned":
        failures.append(pairs[0][0])
    if not failures:
        return None
    return (
        "the version that serves cannot be run with this version's packages, so the two could not "
        f"be compared: it {failures[0].shown}"
    )


def _doubt(case: Case, inquiry: Inquiry) -> str | None:
    keys = sorted(inquiry.unconfirmed - inquiry.search.settled)
    if not keys:
        return _why_old_cannot_run(case, inquiry)
    names = ", ".join(inquiry.functions[it].name for it in keys)
    return (
        f"{names} answered differently, and the time ran out before that could be confirmed or "
        "cleared; submit the change again, or raise evidence_budget_s"
    )


def _section(case: Case, inquiry: Inquiry) -> Section:
    functions, search = inquiry.functions, inquiry.search
    findings = [explanations.finding(functions[key], it) for key, it in inquiry.found.items()]
    reasons = [(it, _why_not_checked(case, inquiry, it)) for it in functions.values()]
    not_checked = [f"{it.name} in {it.path}: {why}" for it, why in reasons if why]
    not_checked += _unfollowed(case, inquiry)
    claimed = [
        explanations.row(it) | {"function": key, "claimed_by": inquiry.claims.by[key]}
        for key, it in inquiry.claimed.items()
    ]
    differences = list(map(explanations.row, inquiry.found.values()))
    evidence = {"calls": search.compared, "differences": differences, "claimed": claimed}
    count = len(functions.keys() & +search.compared_by_function)
    if not count and not findings:
        reason = _NO_CALLS if not_checked else _ONLY_NEW
        return Section(skipped=reason, not_checked=not_checked, evidence=evidence)
    summary = f"compared {search.compared} call{'s' * (search.compared != 1)}"
    summary += f" of {count} changed function{'s' * (count != 1)}"
    if claimed:
        summary += f", of which {len(claimed)} changed as a test or an example claims"
    return Section(summary, findings=findings, not_checked=not_checked, evidence=evidence)


def check(case: Case, budget: Budget) -> Section:
    if not case.subject.has_old:
        return Section(skipped=_FIRST_VERSION, evidence={"differences": []})
    if not any(it.file.old and (it.functions or it.statements["old"]) for it in case.modules):
        return Section(skipped=_ONLY_NEW, evidence={"differences": []})
    inquiry = Inquiry(case, budget)
    try:
        inquiry.run()
        return replace(_section(case, inquiry), doubt=_doubt(case, inquiry))
    finally:
        inquiry.close()


def replay(case: Case, witness: dict[str, Any]) -> Replay:
    judge, script = Judge(case), str(witness["call"])
    try:
        if found := judge.confirm(script, case.budget):
            return Replay(True, *explanations.answers_of(found))
        old, new = judge.run_fresh(script, case.budget)
        return Replay(False, old.shown, new.shown)
    finally:
        judge.close()
