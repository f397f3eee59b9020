"""Runs the checks that the evidence job was given, and makes its report.

patch_job.py and reflex_job.py both end here. The report is one of these:

    {"sections": {NAME: a Section's fields, and "failure": why the check broke, or null}}
    {"replay": a Replay's fields}
    {"unusable": why nothing could be checked}
"""

import dataclasses
import importlib
import json
import math
import traceback
from collections.abc import Callable
from typing import Any

from reflex_cell.clock import Clock
from reflex_cell.evidence import Budget, Finding, Section
from reflex_cell.evidence.case import Case, Terms
from reflex_cell.evidence.subject import Subject
from reflex_cell.evidence.subjects import children
from reflex_cell.repository import Unusable, text_of

# Each check may spend its weight's share of the time that is left when its turn comes. So what one
# does not use goes to those after it.
_WEIGHTS = dict(static=1, coverage=10, special_cases=1, behaviour=5, speed=2, mutation=6)
_FINDINGS_MAX = 10
_NOT_CHECKED_MAX = 20
_ITEMS_MAX = 1000
_DEPTH_MAX = 12
_TEXT_BYTES_MAX = 2000
_TEST_BYTES_MAX = 32 << 10
_WITNESS_BYTES_MAX = 256 << 10


def _storable(value: Any, depth: int = 0) -> Any:
    """Returns JSON that is bounded, and that PostgreSQL can hold."""
    if isinstance(value, str):
        return text_of(value, _TEXT_BYTES_MAX)
    if depth > _DEPTH_MAX or (isinstance(value, float) and not math.isfinite(value)):
        return None
    if isinstance(value, dict):
        pairs = list(value.items())[:_ITEMS_MAX]
        return {_storable(str(key)): _storable(it, depth + 1) for key, it in pairs}
    if isinstance(value, list | tuple):
        return [_storable(it, depth + 1) for it in value[:_ITEMS_MAX]]
    return value


def _packed(witness: dict[str, Any]) -> dict[str, Any]:
    """A witness must come back exactly. One that the database would alter goes as its JSON text."""
    text = json.dumps(witness)
    if len(text) > _WITNESS_BYTES_MAX:
        return {}
    plain = json.loads(text, parse_int=_if_exact, parse_float=lambda it: None)
    return witness if _storable(plain) == json.loads(text) else {"json": text}


def _if_exact(digits: str) -> int | None:
    return int(digits) if len(digits) < 16 else None


def _unpacked(witness: dict[str, Any]) -> dict[str, Any]:
    return dict(json.loads(witness["json"])) if set(witness) == {"json"} else witness


def _shown(finding: Finding) -> dict[str, Any]:
    # A test that was cut short would not run, so a long one is left out.
    fits = finding.test and len(finding.test.encode(errors="replace")) <= _TEST_BYTES_MAX // 4
    test = text_of(finding.test, _TEST_BYTES_MAX) if finding.test and fits else None
    texts = _storable(vars(finding) | {"witness": None, "test": None})
    return dict(texts, witness=_packed(finding.witness), test=test)


def _reported(section: Section, failure: str | None = None) -> dict[str, Any]:
    summary, not_checked = section.summary, list(dict.fromkeys(section.not_checked))
    if (more := len(section.findings) - _FINDINGS_MAX) > 0:
        summary += f" ({more} more found than are listed)"
    if (more := len(not_checked) - _NOT_CHECKED_MAX) > 0:
        not_checked[_NOT_CHECKED_MAX:] = [f"and {more} more"]
    fields = dict(vars(section), summary=summary, not_checked=not_checked, failure=failure)
    findings = [_shown(it) for it in section.findings[:_FINDINGS_MAX]]
    return dict(_storable(fields | {"findings": []}), findings=findings)


def _module_of(check: str) -> Any:
    if check not in _WEIGHTS:
        raise Unusable(f"this worker has no check named {check!r}; upgrade it")
    return importlib.import_module(f"reflex_cell.evidence.checks.{check}")


def _failure(error: Exception) -> str:
    traceback.print_exception(error)
    return str(error) if isinstance(error, Unusable) else f"{type(error).__name__}: {error}"


def sections(case: Case) -> dict[str, Any]:
    found = {}
    weights = [_WEIGHTS.get(it, 1) for it in case.terms.checks]
    for place, name in enumerate(case.terms.checks):
        try:
            module = _module_of(name)
            budget = case.budget.part(weights[place] / sum(weights[place:]))
            found[name] = _reported(module.check(case, budget))
        except Exception as error:
            found[name] = _reported(Section(), _failure(error))
    return found


def _replay(case: Case, check: str, witness: dict[str, Any]) -> dict[str, Any]:
    try:
        replay = _module_of(check).replay(case, _unpacked(witness))
    except Exception as error:
        raise Unusable(f"the witness cannot be run again: {_failure(error)}") from None
    return dict(_storable(vars(replay)))


def run(subject_of: Callable[[Terms], Subject], inputs: dict[str, Any]) -> dict[str, Any]:
    known = {it.name for it in dataclasses.fields(Terms)}
    terms = Terms(**{key: it for key, it in inputs.items() if key in known and it is not None})
    Budget.clock = Clock().now
    try:
        case = Case(subject_of(terms), terms)
        if terms.replay:
            return {"replay": _replay(case, terms.replay["check"], terms.replay["witness"])}
        return {"sections": sections(case)}
    except Unusable as error:
        return {"unusable": text_of(str(error), 900)}
    finally:
        children.end_all()
