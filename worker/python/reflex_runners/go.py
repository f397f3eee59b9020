"""The shim of `go test`. It adds -json, and prints what go would have printed without that.

`go doc cmd/test2json` describes the events. A test is named PACKAGE::TestName/subtest.
"""

from __future__ import annotations

import json
import os
import re
import signal
import subprocess
from collections import defaultdict
from typing import Any, Iterable

from reflex_runners import hangs, shards
from reflex_runners.journal import Journal, result, session_around
from reflex_runners.program import STDERR, STDOUT, Lines, Program, has_option, show, take_option

_OUTCOMES = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_PROGRESS = re.compile(r"=== (?:RUN|PAUSE|CONT|NAME) ")
_VERDICT = re.compile(r" *--- (?:PASS|FAIL|SKIP): ")
# Before 1.24, go tells of a package that does not compile in plain text.
_NOT_BUILT = re.compile(r"FAIL\s+(\S+) \[(?:build|setup) failed\]")
_TEST = re.compile(r"(?:Test|Example|Fuzz)\w*")
# In a dump of goroutines, a frame is a line with the call and an indented one with its place.
_FRAME = re.compile(r"(?m)^(\S.*)\(.*\)\n\t(.*:\d+).*$")
_WAITS_FOR_TESTS = re.compile(r"(?m)^testing\.\(\*T\)\.(?:Run|Parallel)\(")
_DETAIL_LINES_MAX = 200
_ARGUMENT_BYTES_MAX = 130_000  # Linux takes no longer argument.


def _flags(*names: str) -> set[str]:
    return {lead + name for name in names for lead in ("-", "--", "-test.")}


def _is_on(arguments: list[str], name: str) -> bool:
    return has_option([it for it in arguments if not it.endswith("=false")], _flags(name))


def _event_of(line: str) -> dict[str, Any] | None:
    try:
        event = json.loads(line)
    except (ValueError, RecursionError):
        return None
    is_event = isinstance(event, dict) and "Action" in event
    texts = ("Action", "Package", "Test", "Output", "ImportPath", "FailedBuild")
    return event if is_event and all(isinstance(event.get(it, ""), str) for it in texts) else None


def _detail(lines: list[str]) -> str | None:
    return "".join(lines[:_DETAIL_LINES_MAX]).strip() or None


def _with_own_stack(lines: list[str], test: str) -> list[str]:
    """Cuts the dump that SIGQUIT brings down to the test's goroutine, without go's own frames."""
    said, is_dumped, dump = "".join(lines).partition("SIGQUIT: quit\n")
    if not is_dumped:
        return lines
    function = re.compile(rf"\.{re.escape(test.partition('/')[0])}[.(]")
    busy = [it for it in dump.split("\n\n") if not _WAITS_FOR_TESTS.search(it)]
    of_tests = [it for it in busy if "\ntesting.tRunner(" in it]
    own = list(filter(function.search, of_tests)) or of_tests or list(filter(function.search, busy))
    stack = []
    for goroutine in own:
        stack += re.findall(r"(?m)^goroutine .*\n", goroutine)
        for call, place in _FRAME.findall(goroutine):
            if not call.startswith(("runtime.", "testing.")):
                stack += [f"{call}\n", f"    {place}\n"]
    return said.splitlines(True)[: _DETAIL_LINES_MAX // 2] + stack


class _Package:
    def __init__(self) -> None:
        self.output: dict[str, list[str]] = defaultdict(list)  # Its own is under "".
        self.running: dict[str, None] = {}
        self.failed: dict[str, str] = {}  # The line with the verdict of each, until it is shown.
        self.has_failure = self.has_panicked = False


class Events:
    """Takes the lines of `go test -json`. `style` is that of the output: json, verbose, plain, or
    brief where go is given packages and so says little of those that pass."""

    def __init__(self, journal: Journal, style: str) -> None:
        self._journal, self._style = journal, style
        self._packages: dict[str, _Package] = defaultdict(_Package)
        self._build_output: dict[str, list[str]] = defaultdict(list)
        self._building = ""
        self._not_built: dict[str, str] = {}  # The package that broke the build of each.
        self.pid = 0
        self.ended: set[str] = set()  # The tests that have results.
        self.cut: set[str] = set()  # The packages whose programs died in the middle of a test.
        self.only: set[str] | None = None  # In a later run, the tests that it is for.

    def _is_wanted(self, event: dict[str, Any]) -> bool:
        if self.only is None:
            return True
        package, test = event.get("Package"), event.get("Test", "").partition("/")[0]
        if test:
            return f"{package}::{test}" in self.only
        return any(name.startswith(f"{package}::") for name in self.only)

    def take_complaint(self, line: str) -> None:
        """Takes a line of standard error."""
        if line.startswith("# "):
            self._building = line[2:].partition(" ")[0]
        self._build_output[self._building].append(f"{line}\n")

    def take(self, line: str) -> None:
        event = _event_of(line)
        if event and not self._is_wanted(event):
            return
        if self._style == "json" or not event:
            show(STDOUT, f"{line}\n")
        if not event:
            if found := _NOT_BUILT.match(line):
                self._not_built[found[1]] = found[1]
            elif line.startswith('{"Time"'):
                self._journal.write(unreadable=f"an event is damaged: {line[:100]}")
        elif event["Action"] == "build-output":
            built = event.get("ImportPath", "").partition(" ")[0]
            self._build_output[built].append(event.get("Output", ""))
            if self._style != "json":
                show(STDERR, event.get("Output", ""))
        elif event.get("Package"):
            self._take_event(event["Package"], event.get("Test", ""), event)

    def _show(self, text: str) -> None:
        if self._style in ("plain", "brief"):
            show(STDOUT, text)

    def _take_event(self, name: str, test: str, event: dict[str, Any]) -> None:
        package, action = self._packages[name], event["Action"]
        test = "" if test.startswith("Benchmark") and action == "output" else test
        if action == "output":
            text = event.get("Output", "")
            if self._style == "verbose":
                show(STDOUT, text)
            package.has_panicked |= text.startswith("panic: ")
            if not _PROGRESS.match(text):
                package.output[test].append(text)
        elif not test:
            if action in _OUTCOMES:
                self._end_package(name, event)
        elif not test.startswith("Benchmark"):
            package.running.pop(test, None)
            if action in ("run", "cont"):
                package.running[test] = None
            elif action in _OUTCOMES:
                self._end_test(name, test, _OUTCOMES[action], event.get("Elapsed"))
            self._note_running(name, next(reversed(package.running), None))

    def _note_running(self, name: str, test: str | None) -> None:
        program = f"/{name.rpartition('/')[2]}.test"
        program = ".test" if re.fullmatch(r"/v\d+\.test", program) else program
        running = test and f"{name}::{test}"
        # SIGQUIT has the test program print where each goroutine is.
        ending = {"pid": self.pid, "child": program, "signal": signal.SIGQUIT}
        self._journal.write(lane=name, running=running, **ending)

    def _end_test(self, name: str, test: str, outcome: str, elapsed_s: Any) -> None:
        package = self._packages[name]
        output = package.output.pop(test, [])
        said = [line for line in output if not _VERDICT.match(line)]
        wall_ms = elapsed_s * 1000 if isinstance(elapsed_s, (int, float)) else 0
        detail = None if outcome == "passed" else _detail(_with_own_stack(said, test))
        entry = result(f"{name}::{test}", outcome, detail, wall_ms=wall_ms)
        self._journal.write(unit=name, tests=[entry])
        self.ended.add(entry["name"])
        if outcome == "failed":
            package.has_failure = True
            verdict = f"--- FAIL: {test} ({wall_ms / 1000:.2f}s)\n"
            package.failed[test] = "".join([verdict, *said])
        if "/" not in test:
            self._show_failures(package, test)

    def _show_failures(self, package: _Package, test: str, depth: int = 0) -> None:
        """Without -v, go prints a test's verdict first, and indents its subtests below it."""
        lines = package.failed.pop(test, "").splitlines(True)
        self._show("".join("    " * depth + line for line in lines))
        inner = [it for it in package.failed if it.startswith(f"{test}/")]
        for subtest in sorted(inner, key=lambda it: it.count("/")):
            if subtest in package.failed:
                self._show_failures(package, subtest, depth + 1)

    def _end_package(self, name: str, event: dict[str, Any]) -> None:
        package = self._packages[name]
        own = package.output.pop("", [])
        if package.running or package.has_panicked:
            self.cut.add(name)
        for test in reversed(package.running):  # The program has died in these.
            package.output[test].insert(0, "the test program ended in the middle of this test\n")
            package.output[test] += own[:-1]
            self._end_test(name, test, "failed", 0)
        for test in list(package.failed):
            self._show_failures(package, test)
        has_failed = event["Action"] == "fail"
        if self.only is not None and not has_failed:
            own = []  # The package has failed in its first run, so it is not to be called ok.
        is_brief = self._style == "brief" and not has_failed
        self._show("".join(own[-1:] if is_brief else own))
        if event.get("FailedBuild") or any(map(_NOT_BUILT.match, own)):
            self._not_built[name] = event.get("FailedBuild", name).partition(" ")[0]
        elif has_failed and not package.has_failure:
            self._journal.write(unit=name, tests=[result(name, "error", _detail(own))])
        self._note_running(name, None)
        del self._packages[name]

    def finish(self) -> str | None:
        """Returns why the results are not all there, or None."""
        everything = [line for lines in self._build_output.values() for line in lines]
        for name, culprit in self._not_built.items():
            said = _detail(self._build_output.get(culprit) or everything) or "it does not compile"
            self._journal.write(unit=name, tests=[result(name, "error", said, collecting=True)])
        return next((f"go test ended in the middle of {name}" for name in self._packages), None)


def _function_of(name: str) -> str:
    return name.rpartition("::")[2]


class _Command:
    """A `go test` whose tests can be listed, and then chosen by name."""

    def __init__(self, start: list[str], flags: list[str], for_program: list[str]) -> None:
        self._start, self._for_program = start, for_program
        patterns, self._flags = take_option(flags, _flags("run"))
        self._pattern = (patterns or [""])[-1]
        self.is_listed_whole = False

    def list_tests(self) -> list[str] | None:
        """Returns None if the list may be wrong. Packages that do not compile are left out."""
        outer, slash, inner = self._pattern.partition("/")
        if slash and re.search(r"[|(\[\\]", inner if outer.startswith("^(") else outer + inner):
            return None  # The pattern's parts cannot be told apart so simply.
        words = [*self._start, "-list", outer or ".", *self._flags, *self._for_program]
        listed = subprocess.run(words, capture_output=True)
        self.is_listed_whole = listed.returncode == 0
        events = filter(None, map(_event_of, listed.stdout.decode(errors="replace").split("\n")))
        lines = [(it.get("Package"), it.get("Output", "").strip()) for it in events]
        return [f"{package}::{line}" for package, line in lines if _TEST.fullmatch(line)]

    def choose(self, names: Iterable[str]) -> bool:
        """One -run serves all the packages, so this also chooses their tests of the same names."""
        _, slash, inner = self._pattern.partition("/")
        pattern = f"^({'|'.join(sorted(set(map(_function_of, names))))})${slash}{inner}"
        if len(pattern) <= _ARGUMENT_BYTES_MAX:
            self._pattern = pattern
        return self._pattern == pattern

    def run(self, events: Events) -> int:
        chosen = ["-run", self._pattern] if self._pattern else []
        words = [*self._start, *chosen, *self._flags, *self._for_program]
        program = Program(words, Lines(events.take), Lines(events.take_complaint, STDERR))
        events.pid = program.pid
        return program.wait()


def _choose_share(command: _Command, journal: Journal, orders: dict[str, Any]) -> None:
    names = command.list_tests()
    if names is not None:
        shares = shards.split(
            names, orders["durations"], orders["shards"], _function_of, _function_of
        )
        if command.choose(shares[orders["shard"]]) and command.is_listed_whole:
            shards.note_collection(journal, names)


def _run_the_rest(command: _Command, events: Events) -> None:
    """A test that hangs or panics ends its package's program, and the later tests with it."""
    due = command.list_tests() or []
    while True:
        left = [it for it in due if it.partition("::")[0] in events.cut and it not in events.ended]
        if not left or len(left) == len(events.only or ()) or not command.choose(left):
            return
        events.only, events.cut = set(left), set()
        command.run(events)


def main(real: str, arguments: list[str], orders: dict[str, Any]) -> int | None:
    # -C must be the first flag, and may come before `test`.
    folders, words = take_option(arguments[:3], ("-C",))
    words += arguments[3:]
    end = next((n for n, word in enumerate(words) if word in ("-args", "--args")), len(words))
    flags, for_program = words[1:end], words[end:]
    runs_no_tests = has_option(flags, _flags("c", "n", "h", "help", "list", "fuzz"))
    if words[:1] != ["test"] or runs_no_tests or session_around() is not None:
        return None
    has_packages = any(word.startswith(".") or word.endswith("...") for word in flags)
    style = "brief" if has_packages and not has_option(flags, _flags("bench")) else "plain"
    style = "json" if _is_on(flags, "json") else "verbose" if _is_on(flags, "v") else style
    # A later -v=false would take away the events, and -failfast would hide tests from the gate.
    dropped = _flags("v", "json", *["failfast"] * orders["to_the_end"])
    flags = [word for word in flags if word.partition("=")[0] not in dropped]
    start = [real, "test", *(f"-C={it}" for it in folders), "-json"]
    command = _Command(start, flags, for_program)

    journal = Journal.begin("go")
    if orders["shards"] > 1:
        _choose_share(command, journal, orders)
    events = Events(journal, style)
    status = command.run(events)
    if events.cut and (orders["to_the_end"] or os.path.exists(hangs.note_of(events.pid))):
        _run_the_rest(command, events)
    if status and has_packages and style != "json":
        show(STDOUT, "FAIL\n")
    journal.end(events.finish())
    journal.close()
    return status
