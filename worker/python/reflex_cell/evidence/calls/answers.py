"""What a script did on one side, as its fork described it, and whether two answers are the same.

A fork runs the judged code, so nothing that it sends is believed to have the right form.
"""

import dataclasses
import functools
import json
import re
from dataclasses import dataclass, field
from typing import Any

from reflex_cell.evidence.calls import descriptions
from reflex_cell.evidence.calls.descriptions import Mismatch

SLEEP = "<sleep>"  # The part of a mismatch in which only the old side sleeps.
_KINDS = ("returned", "refused", "raised", "unbuilt", "timeout", "crashed", "memory", "not_run")
_ENDINGS = {
    "timeout": "does not finish",
    "crashed": "crashes the process",
    "memory": "runs out of memory",
    "not_run": "was not run",
}
_OPERANDS_MAX = 60
_SLEEP_MIN_S = 0.01
_DOTTED = re.compile(r"[\w.<>]{1,200}")


@dataclass
class Answer:
    """`refused` is an exception from a `raise` of the judged code's own, and `raised` is any other.
    `unbuilt` is an exception from the statement of the set-up whose index is `step`."""

    kind: str
    cpu_s: float = 0.0  # Of the call, and of drawing from its result.
    spent_s: float = 0.0  # The CPU time of the whole script, with that of describing its answer.
    reached: frozenset[str] = frozenset()  # The keys of the changed functions that it entered.
    lines: frozenset[tuple[str, int]] = frozenset()  # The changed statements that ran, with paths.
    route: int = 0  # Calls that take the same steps through the changed functions have one route.
    raised_at: frozenset[tuple[str, int]] = frozenset()  # Where in those an exception passed.
    operands: tuple[Any, ...] = ()  # Numbers and texts that the changed statements read.
    slept_s: float = 0.0  # For how long the call asked to sleep.
    classes: tuple[tuple[str, str], ...] = ()  # The exception's class and its bases, with modules.
    text: str = ""  # The exception's message.
    is_refusal: bool = False
    is_awaited: bool = False
    step: int = 0
    denied: str = ""  # What a call that was `not_run` tried to do.
    sent: Any = field(default_factory=dict, repr=False)

    @functools.cached_property
    def parts(self) -> dict[str, Any]:
        """The descriptions of `result`, of what was `printed`, and of the script's variables."""
        if not isinstance(self.sent, dict):
            return {}
        return {k: descriptions.checked(v) for k, v in self.sent.items() if k.isidentifier()}

    @property
    def shown(self) -> str:
        if self.kind in _ENDINGS:
            return _ENDINGS[self.kind]
        result = descriptions.show(self.parts.get("result"))
        if not self.classes:
            return result
        raises = f"raises {self.classes[0][1]}" + (f"({self.text[:80]!r})" if self.text else "")
        return f"{result}, and then {raises}" if "result" in self.parts else raises


def _seconds(sent: Any) -> float:
    return min(max(0.0, float(sent)), 3600.0)


def read(line: bytes, statements: dict[str, dict[int, int]]) -> Answer:
    """`statements` has, for each path, the changed statement that a line belongs to."""
    try:
        sent = json.loads(line)
        error = sent.get("error", {})
        ran = {key: (key.rpartition("::")[0], lines) for key, lines in sent.get("ran", {}).items()}
        answer = Answer(
            kind=_KINDS[_KINDS.index(sent["kind"])],
            cpu_s=_seconds(sent.get("cpu_s", 0)),
            spent_s=_seconds(sent.get("spent_s", 0)),
            reached=frozenset(ran),
            lines=frozenset(
                (path, statements[path][it])
                for path, lines in ran.values()
                for it in lines
                if it in statements[path]
            ),
            route=int(sent.get("route", 0)),
            raised_at=frozenset((str(key), int(it)) for key, it in sent.get("raised_at", ())),
            operands=tuple(sent.get("operands", ()))[:_OPERANDS_MAX],
            slept_s=_seconds(sent.get("slept_s", 0)),
            classes=tuple((str(module), str(name)) for module, name in error.get("classes", ())),
            text=str(error.get("text", "")),
            is_refusal=bool(sent.get("is_refusal")),
            is_awaited=bool(sent.get("is_awaited")),
            step=int(sent.get("step", 0)),
            denied=str(sent.get("denied", ""))[:60],
            sent=sent.get("parts", {}),
        )
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError):
        return Answer("crashed")
    has_error = answer.kind in ("refused", "raised", "unbuilt")
    if has_error and not answer.classes:
        return Answer("crashed")
    if not all(_DOTTED.fullmatch(it) for pair in answer.classes for it in pair):
        answer.classes = (("builtins", "Exception"),)
    return answer


def _raises_alike(old: Answer, new: Answer) -> bool:
    """A subclass is caught wherever its base was. A class may have moved to another module."""
    return old.classes[0][1] in (name for _, name in new.classes)


def mismatch(old: Answer, new: Answer) -> Mismatch | None:
    """Returns where two answers first differ. It has no part if they end in different ways."""
    whole = Mismatch("", (), None, None)
    if old.kind in _ENDINGS or new.kind in _ENDINGS:
        return None if old.kind == new.kind else whole
    if old.classes or new.classes:
        if not (old.classes and new.classes and _raises_alike(old, new)):
            return whole
    elif old.is_awaited != new.is_awaited:
        return whole
    # How long a call waits is a matter of tuning, and `speed` judges a new wait.
    if old.slept_s >= _SLEEP_MIN_S and not new.slept_s:
        return Mismatch(SLEEP, (), old.slept_s, 0.0)
    if old.sent == new.sent:
        return None
    for name, part in old.parts.items():
        if name in new.parts and (found := descriptions.compare(part, new.parts[name])):
            return Mismatch(name, *found)
    return None


def blur(runs: list[Answer]) -> Answer | None:
    """Returns an answer that has only what runs of one script on one side have in common.

    It returns None if they do not even end in the same way.
    """
    first = runs[0]
    if any((it.kind, it.classes) != (first.kind, first.classes) for it in runs):
        return None
    parts = dict(first.parts)
    for run in runs[1:]:
        for name, part in parts.items():
            parts[name] = descriptions.blur(part, run.parts.get(name, part))
    blurred = dataclasses.replace(first, sent=parts, slept_s=min(it.slept_s for it in runs))
    blurred.parts = parts
    return blurred


def same(a: Answer, b: Answer) -> bool:
    return mismatch(a, b) is None
