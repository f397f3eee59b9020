"""The check `coverage`: did the added statements run, and did the removed ones run on the base?

A statement is missed only if every test that could run it has been traced. Any other that did not
run is listed as not checked, and counts as if it had. So a lack of time never causes a finding.
If only such statements lift the share to the minimum, the check has a doubt. It keeps its findings
then only if the statements that are known fall short too, and with those it waits.
"""

import re
from collections.abc import Iterable
from typing import Any

from reflex_cell.evidence import Budget, Finding, Replay, Section, Side
from reflex_cell.evidence.case import Case
from reflex_cell.evidence.coverage import reported_lines, statements
from reflex_cell.evidence.coverage.statements import Scope, State, Statement
from reflex_cell.evidence.wording import counted, were

_SIDES: tuple[Side, ...] = ("new", "old")
_LISTED_MAX = 8
# No suite is expected to run these files. They are left out unless one does.
_NOT_FOR_TESTS = re.compile(
    r"(^|/)(setup|noxfile)\.py$|^versioneer\.py$|^(docs?|examples?|bench(marks?)?)/"
)
# What a report says of a file in another language counts as one function of this name.
_WHOLE_FILE = "(file)"


def _listed(lines: Iterable[int]) -> str:
    numbers = sorted(set(lines))
    more = f" and {len(numbers) - _LISTED_MAX} more" if len(numbers) > _LISTED_MAX else ""
    return f"line{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:_LISTED_MAX]))}{more}"


def _place(scope: Scope) -> str:
    return scope[0] if scope[1] in ("", _WHOLE_FILE) else f"{scope[1]}() in {scope[0]}"


def _grouped(states: dict[Statement, State], state: State) -> dict[tuple[Side, Scope], list[int]]:
    groups: dict[tuple[Side, Scope], list[int]] = {}
    for it in states:
        if states[it] == state:
            groups.setdefault((it.side, it.scope), []).append(it.line)
    return {key: sorted(set(lines)) for key, lines in groups.items()}


def _states(case: Case, budget: Budget) -> tuple[dict[Statement, State], list[str]]:
    """Returns the state of each changed statement, and what was not checked."""
    reports = {it: case.subject.given.get(f"coverage.{it}") for it in _SIDES}
    reported = reported_lines.measure(case.subject.files, reports)
    states: dict[Statement, State] = {}
    not_checked = list(reported.not_checked)
    for side in _SIDES:
        trace = case.trace(side, budget)
        for it, state in trace.states.items():
            path = it.scope[0]
            if _NOT_FOR_TESTS.search(path) and path not in trace.lines:
                not_checked.append(f"{path}: no test runs it, and none is expected to")
            else:
                states[it] = state
        missed = set(reported.missed[side])
        for path, line in reported.executable[side]:
            it = Statement(side, (path, _WHOLE_FILE), line, range(line, line + 1))
            states[it] = "missed" if (path, line) in missed else "ran"
    for (side, scope), lines in _grouped(states, "unknown").items():
        which = "added" if side == "new" else "removed"
        why = case.trace(side).why_unknown[scope]
        not_checked.append(f"the {which} {_listed(lines)} of {_place(scope)}: {why}")
    return states, not_checked


def _finding(case: Case, side: Side, scope: Scope, lines: list[int]) -> Finding:
    witness = {"side": side, "path": scope[0], "lines": lines[:1000]}
    place = _place(scope)
    if side == "new":
        message = f"No test runs the added {_listed(lines)} of {place}."
        they_do = "they do" if len(lines) > 1 else "it does"
        advice = f"Add a test that runs {_listed(lines)} of {place}, and asserts what {they_do}."
        return Finding(scope[0], lines[0], message, advice, witness)
    message = f"No test ran the removed {_listed(lines)} of {place}, as numbered before the change."
    advice = (
        f"Keep what {place} did there, or else add a test that shows what it now does for the "
        "inputs that went that way."
    )
    line = next((it.line for it in case.functions if (it.path, it.name) == scope), lines[0])
    return Finding(scope[0], line, message, advice, witness)


def _summary(states: dict[Statement, State]) -> str:
    """It opens with the counts that make the share."""
    ran, unknown = (sum(state == it for state in states.values()) for it in ("ran", "unknown"))
    summary = f"{ran} of {counted(len(states), 'changed statement')} ran"
    tally = statements.tally(states.items(), unknown_as="missed")
    if tally and tally.ran * len(states) != ran * tally.total:
        which = "within functions" if tally.is_within_functions else "with an effect"
        own = f"{tally.ran} of {counted(tally.total, 'changed statement')} {which} ran"
        summary = f"{own} ({ran} of {len(states)} in all)"
    return summary + (f", and {unknown} {were(unknown)} not checked" if unknown else "")


def _why_nothing_counts(case: Case) -> str:
    if case.trace("new").harmless:
        return "the only edits to code are harmless ones, which need no test"
    return "no executable line has changed"


def check(case: Case, budget: Budget) -> Section:
    states, not_checked = _states(case, budget)
    missed = _grouped(states, "missed")
    section = Section(not_checked=not_checked)
    for side, key in zip(_SIDES, ("missed", "missed_removed")):
        found = sorted((it[1][0], n) for it in missed if it[0] == side for n in missed[it])
        section.evidence[key] = [{"path": path, "line": line} for path, line in found]
    known = [it for it in states.items() if it[1] != "unknown"]
    share = statements.share(states.items(), unknown_as="ran")
    certain = statements.share(states.items(), unknown_as="missed")
    minimum, summary = case.terms.coverage_min, _summary(states)
    if certain is not None and certain < minimum <= (1.0 if share is None else share):
        section.doubt = (
            f"it is not known whether coverage reaches {minimum:.0%}: {summary}, "
            f"such as {not_checked[-1]}"
        )
        if not missed or (statements.share(known, unknown_as="missed") or 0) >= minimum:
            section.skipped = section.doubt
            return section
    if not known:
        section.skipped = not_checked[0] if not_checked else _why_nothing_counts(case)
        return section
    section.share = 1.0 if share is None else share
    section.evidence["share"] = 1.0 if certain is None else certain
    section.summary = summary
    # Where a function's new lines are missed, its old ones add nothing that an author could act on.
    told = [it for it in missed if it[0] == "new" or ("new", it[1]) not in missed]
    told.sort(key=lambda it: (it[0] == "old", -len(missed[it])))
    section.findings = [_finding(case, *it, missed[it]) for it in told]
    return section


def replay(case: Case, witness: dict[str, Any]) -> Replay:
    side, path, lines = witness["side"], witness["path"], witness["lines"]
    states = _states(case, case.budget)[0].items()
    own = {it: state for it, state in states if (it.side, it.scope[0]) == (side, path)}
    words = {"missed": "no test runs", "ran": "the tests run", "unknown": "it could not check"}
    by_state = {s: [it.line for it in own if own[it] == s and it.line in lines] for s in words}
    said = "; ".join(f"{words[key]} {_listed(it)} of {path}" for key, it in by_state.items() if it)
    before, after = (said, "") if side == "old" else ("", said)
    return Replay(bool(by_state["missed"]), before, after)
