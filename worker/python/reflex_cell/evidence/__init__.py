"""The evidence job: it asks more of a change than its tests do, and shows what it finds.

The checks are written once, for patches and for reflexes. job.py runs those that were ordered, each
of which is a module of checks/. A check is given a Case (case.py), and answers with a Section.

This package runs in the job's own process, which never imports the code that it judges. That code
runs in child processes along with reflex_probe, and its two versions never share a process.
lib/rules/evidence/ turns the sections into verdicts.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

# The old side is the base, or the version that serves. The new side is the candidate.
Side = Literal["old", "new"]


@dataclass
class Finding:
    """Something that a check has found, and has seen again when it tried a second time."""

    path: str
    line: int
    message: str  # One sentence, which says what was found.
    advice: str  # What the author can do about it, in words that fit an engine's next prompt.
    witness: dict[str, Any]  # All that the check's replay() needs. It must be JSON.
    test: str | None = None  # A whole pytest file, which would claim the difference.


@dataclass
class Section:
    """One check's part of the report. The scrutiny decides what verdict that amounts to."""

    summary: str = ""  # What was checked, in a line.
    skipped: str | None = None  # Why nothing could be checked, and how to have it checked.
    doubt: str | None = None  # Why the change can be neither passed nor faulted. The check waits.
    findings: list[Finding] = field(default_factory=list)
    share: float | None = None  # For a check that is held to a minimum: the figure, from 0 to 1.
    not_checked: list[str] = field(default_factory=list)  # Each says what was left out, and why.
    evidence: dict[str, Any] = field(default_factory=dict)  # More keys for the check's evidence.


@dataclass
class Replay:
    """What a witness did when it was run again, in words for a person."""

    reproduces: bool
    before: str
    after: str


class Budget:
    """Time that may still be spent. Work that it cuts short is listed in `not_checked`."""

    # In a cell, job.py puts the job's clock here, which leaves out the time spent waiting for a
    # core. So a wait of `left` seconds may end with time still left, and must then go on.
    clock: ClassVar[Callable[[], float]] = time.monotonic

    def __init__(self, seconds: float) -> None:
        self._end = Budget.clock() + seconds

    @property
    def left(self) -> float:
        return max(self._end - Budget.clock(), 0.0)

    def part(self, share: float) -> "Budget":
        return Budget(self.left * share)

    def extend(self, seconds: float) -> None:
        self._end += seconds
