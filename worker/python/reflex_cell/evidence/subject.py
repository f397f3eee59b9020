"""What the checks need of the thing that they judge, which is a patch or a version of a reflex."""

import socket
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from reflex_cell.evidence import Side
from reflex_cell.repository.reach_table import Reach


@dataclass(frozen=True)
class File:
    """A file that the change adds, modifies or deletes. A side that lacks it has None."""

    path: str
    old: bytes | None
    new: bytes | None
    is_test: bool


class Process(Protocol):
    channel: socket.socket
    pid: int

    def end(self) -> None:
        """Kills the process and all that it has started."""


class Subject(Protocol):
    files: list[File]
    is_reflex: bool
    has_old: bool  # A reflex's first version has no old side.
    runs_as_main: bool  # Code under `if __name__ == "__main__"` may run in real use.
    # What the runs of the tests have kept: "coverage.old" and "coverage.new", if any.
    given: dict[str, bytes]
    reach: Reach | None

    def top(self, side: Side) -> Path:
        """Returns the folder in which this side's files can be read, by their paths."""

    def module_of(self, path: str) -> str | None:
        """Returns the name by which tests import a Python file, if they can."""

    def test_files(self, side: Side) -> list[str]:
        """Returns the paths of the Python files that hold tests or support them."""

    def start(self, side: Side, entry: str, argument: Any) -> Process:
        """Calls `entry(channel, argument)` in a new process, which imports as this side's tests do.

        `entry` is "MODULE:FUNCTION" in reflex_probe, and `argument` is JSON. Processes of both
        sides may be alive at once.
        """

    def start_tests(self, side: Side, orders: dict[str, Any], with_new_tests: bool) -> Process:
        """Starts the side's test command for sessions.py, with orders for reflex_probe/startup.py.

        `with_new_tests` gives the old side's code the new side's tests.
        """
