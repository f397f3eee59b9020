"""Finds the JUnit files that are this run's results, among the XML that a command wrote.

A build copies and unpacks samples of such files, and a test may write one. Those are not results.
Nor is a file that only repeats what a runner's journal says.
The command job makes a Finder before it starts its command.
"""

import contextlib
import hashlib
import json
import os
import time
from collections.abc import Iterable
from pathlib import Path

from reflex_cell.repository import TOP, junit, tree
from reflex_cell.repository.runners import repeats
from reflex_cell.repository.runners.journals import FOLDER, Session
from reflex_pytest import own_files
from reflex_runners.journal import Test

# A file's time comes from a coarser clock than the start's.
_CLOCK_SLACK_S = 1
# Reading or writing a file leaves an access time in the future as it is, and `touch` does not.
_UNTOUCHED_NS = 4_000_000_000 * 10**9


def _digest(path: Path) -> bytes:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _xml_files(paths: Iterable[str]) -> list[str]:
    return [it for it in paths if it[-4:].lower() == ".xml" and (TOP / it).is_file()]


def _written_by_pytest() -> tuple[set[str], set[str]]:
    """Returns the ids of files, and those of suites."""
    files, suites = set(), set()
    for path in FOLDER.glob(f"*{own_files.SUFFIX}"):
        with contextlib.suppress(ValueError):  # pytest was killed while it wrote the note.
            note = json.loads(path.read_text())
            files.update(note["files"])
            suites.update(note["suites"])
    return files, suites


def _is_written_in(path: Path, sessions: list[Session]) -> bool:
    """Such a file is the runner's own report, or a sample that one of its tests wrote.

    A session's end is the time of its journal, which comes from the same coarse clock."""
    written = path.stat().st_mtime
    return any(it.started < written < it.path.stat().st_mtime for it in sessions)


class Finder:
    """Make a Finder before the command starts, from the files that the tree then has."""

    def __init__(self, before: tree.Stamps) -> None:
        self._started_s = time.time() - _CLOCK_SLACK_S
        # The path and the inode of each report that the tree has, by its digest.
        self._earlier: dict[bytes, dict[Path, int]] = {}
        for path in (TOP / it for it in _xml_files(before)):
            with contextlib.suppress(OSError):  # What cannot be read cannot be copied either.
                status = path.stat()
                if status.st_size and junit.is_report(path):
                    # This makes the overlay copy the file, which gives it another inode.
                    os.utime(path, ns=(_UNTOUCHED_NS, status.st_mtime_ns))
                    self._earlier.setdefault(_digest(path), {})[path] = path.stat().st_ino

    def _is_result(self, path: Path) -> bool:
        status = path.stat()
        if status.st_mtime < self._started_s or not junit.is_report(path):
            return False
        if not self._earlier or not (alike := self._earlier.get(_digest(path))):
            return True
        # A runner that notes no times writes its last report again, which is then no copy.
        return list(alike) == [path] and (
            status.st_ino != alike[path] or status.st_atime_ns == _UNTOUCHED_NS
        )

    def read(self, written: list[str], sessions: list[Session]) -> tuple[list[Test], list[str]]:
        """Returns the tests, and "PATH: why" for each report that cannot be read."""
        known_files, known_suites = _written_by_pytest()
        # pytest notes its own files, and each of CTest's tests is a program that may write results.
        sessions = [it for it in sessions if it.runner != "pytest" and it.units]
        spans = [it for it in sessions if it.runner != "ctest"]
        known = repeats.Known(test for session in sessions for test in session.tests())
        tests, unreadable = [], []
        for path in _xml_files(written):
            try:
                file_id = own_files.file_id((TOP / path).stat())
                is_known = file_id in known_files or _is_written_in(TOP / path, spans)
                if not is_known and self._is_result(TOP / path):
                    known_files.add(file_id)  # A link may lead to it too.
                    tests += known.others_among(junit.read(TOP / path, known_suites))
            except junit.Unreadable as error:
                unreadable.append(f"{path}: {error}")
            except OSError as error:
                unreadable.append(f"{path}: {error.strerror}")
        return tests, unreadable
