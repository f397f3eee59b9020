"""The comparison job: says on which real inputs a candidate answers unlike the version that serves.

The stage `replay` has run both versions in cells of their own, some of them several times, and
gives this job their answers. They are compared as the check `behaviour` compares its own: what
varies between the serving version's answers is random, and counts for nothing.
"""

import json
import sys
from pathlib import Path
from typing import Any

from reflex_cell.evidence.calls import answers, descriptions
from reflex_cell.evidence.calls.answers import Answer

_ENDINGS = ("timeout", "crashed", "memory")
_DEPTH_MAX = 20_000  # Comparing takes a few frames for each level of an output.
_SHOWN_MAX = 300


def _described(value: Any) -> Any:
    """Describes a JSON value as reflex_probe/description.py would, but leaves nothing out."""
    if isinstance(value, list):
        return ["list", len(value), [_described(it) for it in value]]
    if isinstance(value, dict):
        pairs = [["tuple", 2, [key, _described(it)]] for key, it in value.items()]
        return ["dict", len(value), pairs]
    return value


def _answer(run: dict[str, Any]) -> Answer:
    outcome = run["outcome"]
    if outcome in _ENDINGS:
        return Answer(outcome)
    if outcome != "ok":
        kind = "refused" if outcome == "rejected" else "raised"
        return Answer(kind, classes=(("", run["error_type"] or outcome),), text=run["error"] or "")
    parts = {"result": _described(json.loads(Path(run["file"]).read_bytes()))}
    answer = Answer("returned", sent=parts)
    answer.parts = parts
    return answer


def _shown(text: str) -> str:
    return text[:_SHOWN_MAX].encode(errors="replace").decode().replace("\0", "\ufffd")


def _difference(old: Answer, news: list[Answer]) -> dict[str, str] | None:
    """A difference must show in each of the candidate's runs."""
    mismatches = [answers.mismatch(old, it) for it in news]
    if not (first := mismatches[0]) or not all(mismatches):
        return None
    if not first.part:
        return {"place": "", "before": _shown(old.shown), "after": _shown(news[0].shown)}
    return {
        "place": _shown("output" + "".join(f"[{json.dumps(step)}]" for _, step in first.steps)),
        "before": _shown(descriptions.show(first.old)),
        "after": _shown(descriptions.show(first.new)),
    }


def run(cases: list[dict[str, Any]]) -> dict[str, Any]:
    """Each case has the id of a real `run`, and the answers `before` and `after`."""
    sys.set_int_max_str_digits(0)
    sys.setrecursionlimit(_DEPTH_MAX)
    differences, unsteady = [], []
    for case in cases:
        old = answers.blur([_answer(it) for it in case["before"]])
        if not old:
            unsteady.append(case["run"])
        elif found := _difference(old, [_answer(it) for it in case["after"]]):
            differences.append({"run": case["run"], **found})
    return {"differences": differences, "unsteady": unsteady}
