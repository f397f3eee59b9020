"""Reads results from what a command prints, for the runners that write them nowhere else.

That is TAP, a CTest that had no shim, and the errors that Maven prints. A test could print the
same, so none of it counts where a journal or a JUnit file has the results.
"""

import os
import re
import threading
from typing import IO

from reflex_cell.repository import TOP
from reflex_cell.repository.runners import tap
from reflex_cell.repository.runners.shims import TAP_FOLDER
from reflex_runners import ctest_output
from reflex_runners.journal import BAD, Test, result
from reflex_runners.program import STDOUT, show, without_colour

# Nothing is kept of the output before the first such line.
_OF_INTEREST = re.compile(
    rb"\n(?:TAP version |1\.\.\d| *(?:not )?ok\b|Test project |[^\n]{0,40}COMPILATION ERROR"
    rb"|[^\n]{0,40}(?:There are test failures|There was a timeout|Tests run: ))"
)
_OVERLAP_BYTES = 256
_KEPT_BYTES_MAX = 16 << 20
_CTESTS_SUMMARY = re.compile(r"\d+% tests passed(?:, (\d+) tests? failed)? out of (\d+)")
_NOT_COMPILED = re.compile(rf"^\[ERROR\] {TOP}/(\S+\.java):(\[\d+,\d+\] .*)", re.MULTILINE)
_IGNORED_BY_MAVEN = re.compile(
    r"^\[ERROR\] (There are test failures|There was a timeout|Tests run: [\w:, ]+$)", re.MULTILINE
)


class Tee:
    """Give the command `pipe` as its standard output. A thread passes that on to the job's own."""

    def __init__(self) -> None:
        self._from, into = os.pipe()
        self.pipe: IO[bytes] = open(into, "wb")
        self._kept = bytearray(b"\n")
        self._is_keeping = False
        self._thread = threading.Thread(target=self._pass_on, daemon=True)
        self._thread.start()

    def _pass_on(self) -> None:
        while chunk := os.read(self._from, 1 << 16):
            show(STDOUT, chunk)
            if len(self._kept) <= _KEPT_BYTES_MAX:
                self._kept += chunk
            self._is_keeping = self._is_keeping or bool(_OF_INTEREST.search(self._kept))
            if not self._is_keeping:
                del self._kept[:-_OVERLAP_BYTES]

    def close(self) -> tuple[str, bool]:
        """Call this once the command is dead. Returns the text, and whether it is all there."""
        self.pipe.close()
        self._thread.join()
        os.close(self._from)
        text = without_colour(self._kept.decode(errors="replace")) if self._is_keeping else ""
        return text, len(self._kept) <= _KEPT_BYTES_MAX


def _ctests(text: str) -> tuple[list[Test], list[str]]:
    """Each run of CTest is checked against its own summary."""
    tests: list[Test] = []
    flaws = []
    for run in f"\n{text}".split("\nTest project ")[1:]:
        found = {it["name"]: it for it in map(ctest_output.result_in, run.splitlines()) if it}
        tests += found.values()
        counted = [it for it in found.values() if "Disabled" not in (it["detail"] or "")]
        failed = sum(test["outcome"] in BAD for test in counted)
        summary = [(int(bad or 0), int(all_)) for bad, all_ in _CTESTS_SUMMARY.findall(run)]
        if counted and summary[-1:] != [(failed, len(counted))]:
            flaws.append("ctest: its lines do not add up to its summary")
    return tests, flaws


def _perls() -> list[Test]:
    tests = []
    for path in sorted(filter(os.path.isfile, TAP_FOLDER.rglob("*"))):
        name = str(path.relative_to(TAP_FOLDER)).removeprefix(f"{TOP.relative_to('/')}/")
        with open(path, "rb") as file:
            text = file.read(_KEPT_BYTES_MAX).decode(errors="replace")
        own, wrong = tap.read(text, f"{name}::", is_declared=True)
        # The harness fails such a script, and goes on with the others.
        tests += own + [result(name, "error", why, collecting=not own) for why in wrong[:1]]
    return tests


def read(text: str, is_whole: bool) -> tuple[str, list[Test], list[str]]:
    """Returns the runner's name, the tests, and what cannot be read."""
    runner, (tests, flaws) = "ctest", _ctests(text)
    if not tests and (tests := _perls()):
        return "tap", tests, []
    if not tests:
        runner, (tests, flaws) = "tap", tap.read(text)
        flaws = [f"TAP: {flaw}" for flaw in flaws]
    if tests and not is_whole:
        flaws = [f"the output has results, and is over {_KEPT_BYTES_MAX >> 20} MiB"]
    return runner, tests, flaws


def not_compiled(text: str) -> list[Test]:
    """Returns an error for each file of which Maven says that it does not compile."""
    messages: dict[str, dict[str, None]] = {}
    for path, message in _NOT_COMPILED.findall(text):
        messages.setdefault(path, {})[message.strip()] = None
    return [result(path, "error", "\n".join(it), collecting=True) for path, it in messages.items()]


def has_ignored_failure(text: str) -> bool:
    """Returns whether Maven says that tests have failed, as it does when it is told to go on."""
    return bool(_IGNORED_BY_MAVEN.search(text))
