"""Reads the lines in which CTest tells of its progress.

ctest.py goes by them until CTest has written its JUnit file. The command job goes by them where
CTest was started by its whole path, as `make test` does, and so had no shim.
"""

from __future__ import annotations

import re

from reflex_runners.journal import Test, result

STARTED = re.compile(r" +Start +\d+: (.+)")
_FINISHED = re.compile(
    r" *(?:\d+/\d+)? +Test +#\d+: (.+?) \.*(?:   (Passed)|\*\*\*(.+?)) +(\d+\.\d+) sec"
)
_SKIPPED = ("Skipped", "Not Run (Disabled)")


def result_in(line: str) -> Test | None:
    found = _FINISHED.fullmatch(line) if line.endswith(" sec") and len(line) < 4096 else None
    if not found:
        return None
    outcome = "passed" if found[2] else "skipped" if found[3] in _SKIPPED else "failed"
    return result(found[1], outcome, found[3], wall_ms=float(found[4]) * 1000)
