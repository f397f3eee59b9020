"""A script is put together from steps, each of which is a statement and the steps that it needs."""

from __future__ import annotations

import builtins
import itertools
import keyword
import re
from typing import Iterable

SCRIPT_CHARACTERS_MAX = 4000
_STEPS_MAX = 60
# A variable stays in this form until its script is whole, since only then are the free names known.
# Source has no NUL, and neither has the repr of a string.
_VARIABLE = re.compile(r"\0(\w+):\d+\0")
_counter = itertools.count()


class Unwritable(Exception):
    """Its text ends the sentence "The call cannot be written, because ..."."""


class Step:
    def __init__(
        self,
        text: str,
        needs: Iterable[Step] = (),
        binds: str = "",
        reached: Iterable[str] = (),
        is_guess: bool = False,
    ) -> None:
        self.order = next(_counter)
        self.text, self.needs, self.binds = text, tuple(needs), binds
        self.is_import = text.startswith(("import ", "from "))
        # A guess makes something like the test's object, which may not be enough for the call.
        self.is_guess: bool = is_guess or any(it.is_guess for it in self.needs)
        # These are the changed functions that run in this step, or in one that it needs.
        self.reached: frozenset[str] = frozenset(reached).union(*(it.reached for it in self.needs))


def variable(hint: str) -> str:
    """Returns a new variable, which is named after the last word of a class or a function."""
    words = re.findall(r"[A-Z]?[a-z]+", hint)
    return f"\0{words[-1].lower() if words else 'value'}:{next(_counter)}\0"


def _closure(needs: Iterable[Step]) -> list[Step]:
    found: dict[int, Step] = {}
    pending = list(needs)
    while pending:
        step = pending.pop()
        if step.order not in found:
            found[step.order] = step
            pending += step.needs
    return [found[order] for order in sorted(found)]


def render(expression: str, needs: Iterable[Step]) -> str:
    imports: set[str] = set()
    lines: list[str] = []
    bound: dict[str, str] = {}
    for step in _closure(needs):
        if step.binds in bound:
            # A helper's variable, such as a list of its calls, keeps its first value.
            is_same = bound[step.binds] == step.text
            if not is_same and (step.is_import or not step.text.startswith(f"{step.binds} = ")):
                raise Unwritable(f"two things in it are named {step.binds}")
            continue
        if step.binds:
            bound[step.binds] = step.text
        if step.is_import:
            imports.add(step.text)
        elif step.text:
            lines.append(step.text)
    text = "\n".join([*_merged(imports), *lines, expression])
    if len(lines) > _STEPS_MAX or len(text) > SCRIPT_CHARACTERS_MAX:
        raise Unwritable("it would be too long")
    return _name_variables(text, {"result", "receiver", *bound})  # The server uses those two.


def _merged(imports: set[str]) -> list[str]:
    names: dict[str, list[str]] = {}
    for it in sorted(imports):
        if it.startswith("from "):
            start, _, name = it.rpartition(" ")
            names.setdefault(start, []).append(name)
    plain = sorted(it for it in imports if it.startswith("import "))
    return plain + [f"{start} {', '.join(it)}" for start, it in names.items()]


def _name_variables(text: str, taken: set[str]) -> str:
    names: dict[str, str] = {}

    def name(match: re.Match[str]) -> str:
        if match[0] not in names:
            hint = match[1]
            if keyword.iskeyword(hint) or hasattr(builtins, hint):
                hint += "_"
            choices = (hint if n == 1 else f"{hint}{n}" for n in itertools.count(1))
            names[match[0]] = next(it for it in choices if it not in taken)
            taken.add(names[match[0]])
        return names[match[0]]

    return _VARIABLE.sub(name, text)
