"""The shim of `cargo test`. It has cargo start its test programs and rustdoc through libtest.py."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

from reflex_runners import FOLDER
from reflex_runners.journal import Journal, result, session_around
from reflex_runners.program import STDERR, Lines, Program, has_option, without_colour

# The command job writes these two scripts.
RUNNER, RUSTDOC = f"{FOLDER}/rust-runner", f"{FOLDER}/rustdoc"

_NOT_COMPILED = re.compile(r"error: could not compile `([^`]+)`( \([^)]*\))?")
_DETAIL_LINES_MAX = 200


class Complaints:
    """Takes the lines of cargo's standard error, and reports each target that does not compile."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._errors: list[str] = []
        self._is_in_error = False
        self._names: list[str] = []

    def take(self, line: str) -> None:
        line = without_colour(line)
        if found := _NOT_COMPILED.match(line):
            self._names.append(found[1])
        elif line.startswith(("error", "warning")):
            self._is_in_error = line.startswith("error")
        if self._is_in_error and len(self._errors) < _DETAIL_LINES_MAX:
            self._errors.append(line)

    def report(self) -> None:
        for name in sorted(set(self._names)):
            entry = result(name, "error", "\n".join(self._errors), collecting=True)
            self._journal.write(unit=name, tests=[entry])


def _has_own_runner() -> bool:
    folders = (Path.cwd(), *Path.cwd().parents)
    paths = [it / ".cargo" / name for it in folders for name in ("config", "config.toml")]
    return any(re.search(rb"(?m)^\s*runner\s*=", it.read_bytes()) for it in paths if it.is_file())


def main(real: str, arguments: list[str], orders: dict[str, Any]) -> int | None:
    own = arguments[: arguments.index("--")] if "--" in arguments else arguments
    place = next((n for n, word in enumerate(own) if not word.startswith(("-", "+"))), None)
    if place is None or own[place] not in ("test", "t") or session_around() is not None:
        return None
    if has_option(arguments, ("--no-run", "--list", "--help", "-h")) or _has_own_runner():
        return None
    ours = ["--config", f'target."cfg(all())".runner={json.dumps(RUNNER)}']
    ours += ["--config", f"build.rustdoc={json.dumps(RUSTDOC)}"]
    if orders["to_the_end"] and "--no-fail-fast" not in own:
        ours.append("--no-fail-fast")

    journal = Journal.begin("cargo")
    complaints = Complaints(journal)
    command = [real, *arguments[: place + 1], *ours, *arguments[place + 1 :]]
    status = Program(command, None, Lines(complaints.take, STDERR)).wait()
    if status and not journal.settled():  # Once tests have run, it is they that print such lines.
        complaints.report()
    journal.end()
    journal.close()
    return status
