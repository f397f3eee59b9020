"""What the tracing of one side has seen so far, and what is certain from that.

A statement that has not run is missed only if every test that could run it has been traced from its
start to its end, and has gone as it did before. Otherwise its state is unknown. No test could run
one whose block none has entered.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from reflex_cell.evidence import Side, change
from reflex_cell.evidence.coverage import needs, statements
from reflex_cell.evidence.coverage.needs import family_of
from reflex_cell.evidence.coverage.statements import Scope, State, Statement
from reflex_cell.evidence.subjects.sessions import GOOD, Lines, Ran
from reflex_runners.shards import file_of

if TYPE_CHECKING:
    from reflex_cell.evidence.case import Case

_NOT_ALL_RUN = "some tests are still to be traced"  # close() is told why.


@dataclass
class Trace:
    """What one side did under its tests."""

    lines: Lines = field(default_factory=dict)  # The lines that ran, by path.
    is_complete: bool = True  # No changed statement's state is unknown.
    calls: list[Any] = field(default_factory=list)  # The recorder's records.
    outcomes: dict[str, str] = field(default_factory=dict)
    lines_of_test: dict[str, Lines] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)  # Each test's time, with the tracer's.
    states: dict[Statement, State] = field(default_factory=dict)  # Of each changed statement.
    why_unknown: dict[Scope, str] = field(default_factory=dict)
    harmless: set[str] = field(default_factory=set)  # The keys of the functions that need no test.


class Ledger:
    def __init__(self, case: Case, side: Side, harmless: set[str]) -> None:
        self._case, self.side, self.trace = case, side, Trace(harmless=harmless)
        self.needs = needs.of(side, case.modules, case.subject.files, case.reach)
        self.unrun: dict[Scope, list[Statement]] = {}
        for module in case.modules:
            for it in statements.of(module, side, case.subject.runs_as_main, harmless):
                self.unrun.setdefault(it.scope, []).append(it)
                self.trace.states[it] = "unknown"
        self.entered: set[Scope] = set()
        self.collected: set[str] = set()
        # The files that were asked for in each run of the command that came to its end.
        self.whole_runs: list[set[str]] = []
        self._bodies = {(f.path, f.name): change.body_of(getattr(f, side)) for f in case.functions}
        self._changed = {it.path: it for it in case.subject.files}
        self._unsound: dict[str, str] = {}  # Why a test's lines may not be all that it runs.
        self._imported: set[str] = set()  # The files that had run before any test did.
        self._is_blind_to_imports = False

    def note_collection(self, ran: Ran, tests: list[str]) -> None:
        self.note(ran)
        self.collected.update(tests)
        self._imported.update(ran.lines)
        self._is_blind_to_imports |= not ran.is_whole

    def note(self, ran: Ran) -> None:
        trace = self.trace
        trace.calls += ran.records
        for path, lines in ran.lines.items():
            trace.lines.setdefault(path, set()).update(lines)
        for scope in self.needs.keys() - self.entered:
            lines = ran.lines.get(scope[0], set())
            if not lines.isdisjoint(self._bodies[scope] if scope[1] else lines):
                self.entered.add(scope)
        for scope in [it for it in self.unrun if it[0] in ran.lines]:
            is_after_import = bool(ran.name) and scope[0] in self._imported
            self._note_lines(scope, ran.lines[scope[0]], is_after_import)
        if ran.name:
            trace.outcomes[ran.name], trace.seconds[ran.name] = ran.outcome, ran.seconds
            trace.lines_of_test[ran.name] = ran.lines
            if why := self._why_unsound(ran.name, ran):
                self._unsound[ran.name] = f"{ran.name} {why}"

    def _note_lines(self, scope: Scope, lines: set[int], is_after_import: bool) -> None:
        for it in self.unrun[scope]:
            if (is_after_import or not it.is_on_def_line) and not lines.isdisjoint(it.lines):
                self.trace.states[it] = "ran"
        self.unrun[scope] = [it for it in self.unrun[scope] if self.trace.states[it] != "ran"]
        if not self.unrun[scope]:
            del self.unrun[scope]

    def _why_unsound(self, test: str, ran: Ran) -> str | None:
        if ran.outcome in ("timeout", "crashed"):
            return "took too long under the tracer" if ran.outcome == "timeout" else "crashed"
        if not ran.is_whole:
            return "replaces the tracer"
        is_patchs_doing = test in self._case.terms.fixed or file_of(test) in self._changed
        if ran.outcome in GOOD or (self.side == "old" and is_patchs_doing):
            return None
        before = self._case.earlier_tests.get(test, (0, "passed"))[1]
        return "did not pass when it was run again" if before in GOOD else None

    def lacks(self, path: str) -> bool:
        return path in self._changed and not getattr(self._changed[path], self.side)

    def has_collected(self, path: str) -> bool:
        return any(not files or path in files for files in self.whole_runs)

    def _is_settled(self, test: str) -> bool:
        if test in self.trace.outcomes:
            return test not in self._unsound
        # A test that only the patch has cannot run on the old side.
        path = file_of(test)
        is_absent = self.lacks(path) or (test not in self.collected and self.has_collected(path))
        return self.side == "old" and path in self._changed and is_absent

    def _bounds(self, scope: Scope) -> set[frozenset[str] | None]:
        return {self.needs[scope].tests_of_line.get(it.line) for it in self.unrun.get(scope, ())}

    def may_run(self, test: str, scope: Scope) -> bool:
        """Returns whether one of the scope's tests could run a statement that has not run."""
        is_edited = family_of(test) in self.needs[scope].families
        return any(it is None or is_edited or test in it for it in self._bounds(scope))

    def candidates(self, scope: Scope) -> list[str]:
        """Returns the tests that reach names, and that could run a statement that has not run."""
        bounds = self._bounds(scope)
        tests = self.needs[scope].tests
        return [test for test in tests if any(it is None or test in it for it in bounds)]

    def _is_unreached(self, statement: Statement) -> bool:
        need = self.needs[statement.scope]
        return need.tests_of_line.get(statement.line) == frozenset() and not need.families

    def _required(self, scope: Scope) -> list[str]:
        need = self.needs[scope]
        if need.all_tests:
            return [*self.collected, *self._case.earlier_tests]
        named = self.collected if need.families else ()
        return self.candidates(scope) + [it for it in named if family_of(it) in need.families]

    def why_open(self, scope: Scope) -> str | None:
        """Returns None if what has not run in this scope is certain to be missed."""
        if all(map(self._is_unreached, self.unrun[scope])):
            return None
        need = self.needs[scope]
        needs_all = need.all_tests or (need.all_files and None in self._bounds(scope))
        if due := sorted(it for it in self._required(scope) if not self._is_settled(it)):
            return next((self._unsound[it] for it in due if it in self._unsound), _NOT_ALL_RUN)
        if needs_all and set() not in self.whole_runs:
            return _NOT_ALL_RUN
        if not all(self.has_collected(file_of(it)) for it in need.families):
            return _NOT_ALL_RUN
        if need.all_tests and not self.collected and not self._case.reach:
            return "the test command runs no pytest or unittest that could be traced"
        if self._is_blind_to_imports and (needs_all or not scope[1]):
            return "the test command has a tracer of its own"
        if need.is_entered and scope not in self.entered:
            return "the tests enter it, but did not when they were run again"
        return None

    def _may_hide_in_import(self, scope: Scope) -> bool:
        need, path = self.needs[scope], scope[0]
        is_mixed = need.all_files or (path in self.trace.lines and path not in self._imported)
        return is_mixed and (need.all_tests or bool(need.tests) or need.all_files)

    def close(self, why_stopped: str) -> Trace:
        for scope, unrun in self.unrun.items():
            why_open = self.why_open(scope)
            why_open = why_stopped if why_open == _NOT_ALL_RUN else why_open
            for it in unrun:
                is_hidden = it.is_on_def_line and self._may_hide_in_import(scope)
                why = why_open or (is_hidden and "it shares its line with its `def`")
                if why and not self._is_unreached(it):
                    self.trace.why_unknown[scope], self.trace.is_complete = str(why), False
                else:
                    self.trace.states[it] = "missed"
        return self.trace
