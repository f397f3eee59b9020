"""Runs one of cargo's test programs, or rustdoc's doctests, and adds to the journal of cargo.py.

Their JSON is not stable, and what they print is mixed with what the tests print. So the results
come from --logfile, to which only the harness writes, and the output gives only the details.
A test is named PACKAGE/TARGET::path::name, or PACKAGE::path::name where the two are alike.
"""

from __future__ import annotations

import mmap
import os
import re
import subprocess
import zlib
from collections import deque
from typing import Any

from reflex_runners import FOLDER, hangs, shards
from reflex_runners.journal import Journal, Test, result, session_around
from reflex_runners.program import STDERR, STDOUT, Lines, Program
from reflex_runners.program import has_option, take_option, without_colour

_OUTCOMES = {"ok": "passed", "failed": "failed", "ignored": "skipped"}
# A message may stand between the outcome and the name, and may have several lines.
_ENTRY = re.compile(r"(ok|failed|ignored)(:| \(time limit exceeded\))? (.*)", re.DOTALL)
_DOCTEST = re.compile(r"(?:^| )(\S+\.\w+ - (?:\S.*? )?\(line \d+\))(?: - [a-z ]+)?$")
_LINE_NUMBER = re.compile(r"(?: -)? \(line (\d+)\)$")
_LISTED = re.compile(r"^(.+): (?:test|bench|benchmark)$", re.MULTILINE)
_HEADING = re.compile(r"---- (.+) stdout ----")
_DEPRECATION = re.compile(rb"warning: `--logfile` is deprecated\n?")
_OPTIONS_WITH_VALUE = ("--test-threads", "--color", "--shuffle-seed", "--format", "-Z")
_DETAIL_LINES_MAX = 200


class Log:
    """Takes the lines of a log file, and those of the output. `listed` are the tests that are to
    run, in their order, or None for doctests."""

    def __init__(self, journal: Journal, label: str, listed: list[str] | None) -> None:
        self._journal, self._label, self._are_doctests = journal, label, listed is None
        self._unit = f"{label} {os.getpid()}"
        self.due = dict.fromkeys(listed or ())
        self._entry = ""
        self._results: list[tuple[str, Test]] = []
        self._details: dict[str, list[str]] = {}
        self._section: list[str] | None = None
        self._tail: deque[str] = deque(maxlen=20)

    def _name_of(self, own: str) -> str:
        """A doctest's line is left out, since it changes with the code above it."""
        return f"{self._label}::{_LINE_NUMBER.sub('', own)}"

    def note_running(self) -> None:
        """Tests start in their order, so the first that has no result has run the longest."""
        own = "doctests" if self._are_doctests else next(iter(self.due), "")
        running = self._name_of(own) if own else None
        self._journal.write(lane=self._unit, running=running, pid=os.getpid(), child="")

    def add(self, own: str, outcome: str, detail: str | None) -> None:
        self.due.pop(own, None)
        self._results.append((own, result(self._name_of(own), outcome, detail)))
        self._journal.write(unit=self._unit, tests=[self._results[-1][1]])
        self.note_running()

    def take_entry(self, line: str) -> None:
        self._entry += line
        found = _ENTRY.fullmatch(self._entry)
        rest = found[3] if found else ""
        doctest = _DOCTEST.search(rest) if self._are_doctests else None
        own = doctest[1] if doctest else rest if rest in self.due else rest.rpartition(" ")[2]
        if found and (doctest or own in self.due):
            self._entry = ""
            self.add(own, _OUTCOMES[found[1]], rest[: rest.rindex(own)].strip() or None)
        else:
            self._entry += "\n"

    def take_output(self, line: str) -> None:
        line = without_colour(line)
        self._tail.append(line)
        if heading := _HEADING.fullmatch(line):
            self._section = self._details.setdefault(heading[1], [])
        elif line == "failures:":
            self._section = None
        elif self._section is not None and len(self._section) < _DETAIL_LINES_MAX:
            self._section.append(line)

    def finish(self, status: int) -> None:
        def line_of(pair: tuple[str, Test]) -> tuple[str, int]:
            found = _LINE_NUMBER.search(pair[0])
            return pair[1]["name"], int(found[1]) if found else 0

        for own, test in self._results:
            if test["outcome"] == "failed" and own in self._details:
                test["detail"] = "\n".join(self._details[own]).strip() or test["detail"]
        tests = [test for _, test in sorted(self._results, key=line_of)]
        if self._entry:
            self._journal.write(unreadable=f"{self._label} logged {self._entry[:100]!r}")
        if self.due or (status and not any(test["outcome"] == "failed" for test in tests)):
            lost = f", before the result of {next(iter(self.due))}" if self.due else ""
            detail = "\n".join([f"the test program ended with status {status}{lost}", *self._tail])
            tests.append(result(self._label, "error", detail))
        self._journal.write(unit=self._unit, tests=tests, replaces=True)
        self._journal.write(lane=self._unit, running=None)


def _run(command: list[str], lead: list[str], log: Log) -> int:
    """`lead` comes before an argument that is meant for the harness. The log is a pipe, since
    rustdoc may run several harnesses, each of which would empty a file."""
    path = f"{FOLDER}/{os.getpid()}.log"
    os.mkfifo(path)
    fd = os.open(path, os.O_RDWR)
    output, errors = (Lines(log.take_output, it, _DEPRECATION) for it in (STDOUT, STDERR))
    program = Program([command[0], *lead, f"--logfile={path}", *command[1:]], output, errors)
    program.readers[fd] = Lines(log.take_entry)
    log.note_running()
    status = program.wait()
    os.close(fd)
    os.unlink(path)
    return status


def _is_own(name: str, orders: dict[str, Any]) -> bool:
    return bool(zlib.crc32(os.fsencode(name)) % orders["shards"] == orders["shard"])


def _uses_libtest(path: str) -> bool:
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content:
        return content.find(b"RUST_TEST_THREADS") >= 0 and content.find(b"logfile") >= 0


def _list(real: str, arguments: list[str]) -> list[str] | None:
    if has_option(arguments, ("--logfile", "--bench")) or not _uses_libtest(real):
        return None
    options = [it for it in take_option(arguments, ("--format",))[1] if it not in ("-q", "--quiet")]
    done = subprocess.run([real, "--list", "--format=terse", *options], capture_output=True)
    return None if done.returncode else _LISTED.findall(done.stdout.decode(errors="replace"))


def _only(names: list[str], arguments: list[str]) -> list[str]:
    """Returns the arguments with these names in place of their filters."""
    words = take_option(arguments, ("--skip",))[1]
    options = [
        word
        for before, word in zip(["", *words], words)
        if (word.startswith("-") or before in _OPTIONS_WITH_VALUE) and word != "--exact"
    ]
    return [*options, "--exact", *(names or ["(none)"])]


def _run_program(
    real: str, arguments: list[str], label: str, journal: Journal, orders: dict[str, Any]
) -> int:
    names = _list(real, arguments)
    if orders["shards"] > 1:
        shards.note_collection(journal, [label, *(names or ())])
    if names is None:  # It has a harness of its own, so it is only known to fail or not.
        status = Program([real, *arguments], None, None).wait() if _is_own(label, orders) else 0
        if status:
            detail = f"the test program ended with status {status}"
            journal.write(unit=label, tests=[result(label, "failed", detail)])
        return status
    if orders["shards"] > 1:
        names = [name for name in names if _is_own(f"{label}::{name}", orders)]
        arguments = _only(names, arguments)
    log, note = Log(journal, label, names), hangs.note_of(os.getpid())
    status = first_status = _run([real, *arguments], [], log)
    while log.due and os.path.exists(note):  # The watchdog has ended it, and the rest are to run.
        os.unlink(note)
        log.add(next(iter(log.due)), "failed", None)
        status = _run([real, *_only(list(log.due), arguments)], [], log) if log.due else 0
    log.finish(status)
    return first_status or status


def main(real: str, arguments: list[str], orders: dict[str, Any]) -> int | None:
    path, package = session_around(), os.environ.get("CARGO_PKG_NAME", "")
    is_rustdoc = real == "rustdoc"
    if not path or (is_rustdoc and "--test" not in arguments):
        return None
    journal = Journal(path)
    if not is_rustdoc:
        target = re.sub(r"-[0-9a-f]{16}$", "", os.path.basename(real))
        label = package if target == package.replace("-", "_") else f"{package}/{target}"
        return _run_program(real, arguments, label, journal, orders)
    if orders["shards"] > 1:
        shards.note_collection(journal, [package])
    if not _is_own(package, orders):
        return 0
    log = Log(journal, package, None)
    status = _run([real, *arguments], ["--test-args"], log)
    log.finish(status)
    return status
