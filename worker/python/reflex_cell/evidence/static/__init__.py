"""The rules of the check `static`, which checks/static.py applies.

A finding rejects a change at every scrutiny, so a rule reports only what is certain and new. What
looks wrong but may be meant goes to `not_checked`. Each rule is a module with two functions:

    find(inspection, file) -> Iterator[Problem]        what the change newly breaks in that file
    show(inspection, side, problem) -> str | None      what is wrong in that place on one side
"""

from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True)
class Problem:
    rule: str  # The name of the rule's module.
    path: str
    line: int
    about: str  # What tells it from the file's other problems, on either side.
    message: str
    advice: str


class Error(NamedTuple):
    """What a parser says of a file."""

    line: int
    text: str


class Unchecked(Exception):
    """A rule cannot tell. The text says why, for a person."""
