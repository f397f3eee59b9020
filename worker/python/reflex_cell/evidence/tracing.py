"""Runs some of each side's tests again, to see which changed lines run and with what calls.

Both sides are traced at once, each in up to two rounds. The first collects only the few files with
the most promising tests. The second collects whatever else could still run a missed line. Once the
coverage minimum is met and each function has been entered, only a little more time is spent.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from reflex_cell.evidence import Budget, Side, change, needs, seeds, statements
from reflex_cell.evidence.needs import Need, family_of
from reflex_cell.evidence.sessions import GOOD, Lines, Ran, Session
from reflex_cell.evidence.statements import Scope, State, Statement
from reflex_cell.evidence.waiting import Task, together
from reflex_runners import marks
from reflex_runners.shards import file_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from reflex_cell.evidence.case import Case

_FIRST_TESTS = 4  # The first round has the files of this many tests of each function.
# This is the little more. With no reach it is longer, since the trace must then stand in for that.
_EXTRA_S, _EXTRA_WITHOUT_REACH_S = 0.25, 1.0
# A test hangs if it takes this much longer than it did. The recorder can slow it greatly.
_HANG_S, _HANG_FACTOR = 1.0, 30


@dataclass
class Trace:
    """What one side did under its tests."""

    lines: Lines = field(default_factory=dict)  # The lines that ran, by path.
    is_complete: bool = True  # Every test that could run a missed line has run.
    calls: list[Any] = field(default_factory=list)  # The recorder's records.
    outcomes: dict[str, str] = field(default_factory=dict)
    lines_of_test: dict[str, Lines] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)  # Each test's time, with the tracer's.
    states: dict[Statement, State] = field(default_factory=dict)  # Of each changed statement.
    why_unknown: dict[Scope, str] = field(default_factory=dict)


class _Tracer:
    def __init__(self, case: "Case", side: Side, is_met: Callable[[], bool], records: bool) -> None:
        self._case, self._side, self._is_met = case, side, is_met
        self.trace = Trace()
        self._sources = {it.file.path: getattr(it.file, side) for it in case.modules}
        self._unrun: dict[Scope, list[Statement]] = {}
        for module in case.modules:
            for it in statements.of(module, side, case.subject.runs_as_main):
                self._unrun.setdefault(it.scope, []).append(it)
                self.trace.states[it] = "unknown"
        functions = [it for it in case.functions if getattr(it, side) and (it.new or side == "new")]
        self._bodies = {(it.path, it.name): change.body_of(getattr(it, side)) for it in functions}
        every = needs.of(side, case.modules, case.subject.files, case.reach)
        self._needs = {it: every[it] for it in (*self._unrun, *(self._bodies if records else ()))}
        self._wanted_by: dict[str, set[Scope]] = {}
        for scope, need in self._needs.items():
            for test in (*need.tests, *need.families):
                self._wanted_by.setdefault(test, set()).add(scope)
        self._unseen = {scope for scope, it in self._needs.items() if it.likely}
        self._recorder = seeds.recorder_config(case, side) if records else None
        self._wants_calls = records
        self._tried: set[str] = set()
        self._unsound: dict[str, str] = {}  # Why a test's lines may not be all that it runs.
        self._collected: set[str] = set()
        self._imported: set[str] = set()  # The files that had run before any test did.
        self._ended_rounds: list[set[str]] = []  # The files of each round that saw all its runners.
        self._is_blind_to_imports = False
        self._extra: Budget | None = None

    def _note(self, ran: Ran) -> None:
        trace = self.trace
        trace.calls += ran.records
        for path, lines in ran.lines.items():
            trace.lines.setdefault(path, set()).update(lines)
        for scope in [it for it in self._unrun if it[0] in ran.lines]:
            is_call = bool(ran.name) and scope[0] in self._imported
            for it in self._unrun[scope]:
                if (is_call or not it.is_on_def_line) and not ran.lines[scope[0]].isdisjoint(it.lines):
                    trace.states[it] = "ran"
            self._unrun[scope] = [it for it in self._unrun[scope] if trace.states[it] != "ran"]
            if not self._unrun[scope]:
                del self._unrun[scope]
        if ran.name:
            self._tried.add(ran.name)
            trace.outcomes[ran.name], trace.lines_of_test[ran.name] = ran.outcome, ran.lines
            trace.seconds[ran.name] = ran.seconds
            self._unseen -= self._wanted_by.get(ran.name, set()) & self._entered(ran.lines)
            self._wants_calls &= not ran.has_enough
            if why := self._why_unsound(ran):
                self._unsound[ran.name] = f"{ran.name} {why}"

    def _entered(self, lines: Lines) -> set[Scope]:
        return {
            scope
            for scope in self._needs
            if scope[0] in lines and not lines[scope[0]].isdisjoint(self._bodies.get(scope) or lines[scope[0]])
        }

    def _why_unsound(self, ran: Ran) -> str | None:
        if ran.outcome in ("timeout", "crashed"):
            return "took too long under the tracer" if ran.outcome == "timeout" else "crashed"
        if not ran.is_whole:
            return "replaces the tracer"
        before = self._case.earlier_tests.get(ran.name or "", (0, "passed"))[1]
        may_differ = self._side == "old" and (
            ran.name in self._case.terms.fixed or self._is_in_changed_file(ran.name or "")
        )
        if ran.outcome not in GOOD and before in GOOD and not may_differ:
            return "did not pass when it was run again"
        return None

    def _is_in_changed_file(self, test: str) -> bool:
        return any(it.path == file_of(test) for it in self._case.subject.files)

    def _extra_time(self) -> Budget:
        seconds = _EXTRA_S if self._case.reach else _EXTRA_WITHOUT_REACH_S
        self._extra = self._extra or Budget(seconds)
        return self._extra

    def _urgency(self, test: str) -> int:
        """Returns 2 if the test must run, 1 if it may have some of the extra time, or else 0."""
        if test in self._tried:
            return 0
        scopes = self._wanted_by.get(test, set()) | self._wanted_by.get(family_of(test), set())
        may_cover = any(it in scopes or self._needs[it].all_tests for it in self._unrun)
        if (may_cover and not self._is_met()) or (self._wants_calls and scopes & self._unseen):
            return 2
        is_useful = may_cover or not self._case.reach or (self._wants_calls and bool(scopes))
        return int(is_useful and (self._case.time_of(test) or 0) < self._extra_time().left)

    def _round(self, files: set[str], budget: Budget) -> Task[None]:
        traced = {path: marks.line_count(it) for path, it in self._sources.items() if it}
        order = needs.in_turns(it.tests for it in self._needs.values())

        def limit_of(test: str) -> float:
            if self._urgency(test) < 2:
                return self._extra_time().left + _EXTRA_S
            seconds = self._case.time_of(test)
            usual = budget.left if seconds is None else _HANG_S + _HANG_FACTOR * seconds
            return min(usual, budget.left * 0.6)

        def is_wanted(test: str) -> bool:
            return self._urgency(test) > 0

        with Session(self._case.subject, self._side, files, traced=traced) as session:
            while True:
                ran = yield from session.next_runner(budget)
                self._note(ran)
                self._imported.update(ran.lines)
                self._is_blind_to_imports |= not ran.is_whole
                if not session.has_runner:
                    break
                self._collected.update(session.tests)
                rest = sorted(session.tests, key=lambda it: self._case.time_of(it) or 0)
                tests = list(dict.fromkeys([*order, *needs.varied(rest)]))
                fork = {"recorder": self._recorder}
                yield from session.run_each(tests, is_wanted, limit_of, self._note, budget, fork)
                if session.failure:
                    raise RuntimeError(f"the recorder cannot start: {session.failure}")
                due = [it for it in order if file_of(it) in files and it not in self._collected]
                if not any(map(is_wanted, due)) and not any(map(self._why_open, self._unrun)):
                    return
                if self._is_met() and not self._extra_time().left:
                    return
            if session.has_ended:
                self._ended_rounds.append(files)

    def _is_settled(self, test: str) -> bool:
        """A test that only the patch has cannot run on the old side."""
        if test in self._tried:
            return test not in self._unsound
        return self._side == "old" and test not in self._collected and self._has_seen(test)

    def _has_seen(self, test: str) -> bool:
        is_new = any(it.path == file_of(test) and not it.old for it in self._case.subject.files)
        was_collected = any(not it or file_of(test) in it for it in self._ended_rounds)
        return is_new or (was_collected and self._is_in_changed_file(test))

    def _why_open(self, scope: Scope) -> str | None:
        """Returns None if what has not run in this scope is certain to be missed."""
        need, reach, is_whole = self._needs[scope], self._case.reach, set() in self._ended_rounds
        required = [*need.tests, *(it for it in self._collected if family_of(it) in need.families)]
        if need.all_tests:
            required += [*self._collected, *(it[0] for it in (reach.tests if reach else ()))]
        if open_tests := [it for it in required if not self._is_settled(it)]:
            why = next((self._unsound[it] for it in open_tests if it in self._unsound), None)
            return why or "not all the tests that could reach it were run again"
        are_seen = all(any(not it or file_of(f) in it for it in self._ended_rounds) for f in need.families)
        if not are_seen or (need.all_tests or need.all_files) and not is_whole:
            return "not all the tests that could reach it were run again"
        if need.all_tests and not self._collected and not reach:
            return "no test could be run under the tracer"
        if self._is_blind_to_imports and (need.all_tests or need.all_files or not scope[1]):
            return "the test command has a tracer of its own"
        if need.is_entered and scope not in self._entered(self.trace.lines):
            return "the tests enter it, but did not when they were run again"
        return None

    def _second_files(self, budget: Budget) -> set[str] | None:
        """Returns the files for the second round, which are none for all, or None for no round."""
        reach, open_needs = self._case.reach, [self._needs[it] for it in self._unrun if self._why_open(it)]
        if not self._is_met() or self._extra_time().left:
            # On the old side, only the whole suite would make a finding, so half of it is no use.
            total_s = sum(it[1] for it in reach.tests) if reach and self._side == "old" else 0
            fits = total_s < (self._extra_time() if self._is_met() else budget).left
            if any(it.all_files or (it.all_tests and fits) for it in open_needs):
                return set()
            if any(it.is_entered and not it.tests for it in open_needs):
                return set()
        due = (it for it in self._wanted_by if it not in self._collected and self._urgency(it))
        return self._existing({file_of(it) for it in due}) - set().union(*self._ended_rounds) or None

    def _existing(self, files: set[str]) -> set[str]:
        return files - {it.path for it in self._case.subject.files if not getattr(it, self._side)}

    def run(self, budget: Budget) -> Task[Trace]:
        if not self._case.reach:
            if self._needs:
                yield from self._round(set(), budget)
            return self._finished()
        firsts = (it for need in self._needs.values() for it in need.tests[:_FIRST_TESTS])
        if first := self._existing(set(map(file_of, firsts))):
            yield from self._round(first, budget)
        if budget.left and (second := self._second_files(budget)) is not None:
            is_extra = self._is_met() and not (self._wants_calls and self._unseen)
            extra = Budget(min(self._extra_time().left + _EXTRA_S, budget.left)) if is_extra else None
            yield from self._round(second, extra or budget)
        return self._finished()

    def _finished(self) -> Trace:
        trace = self.trace
        for scope, unrun in self._unrun.items():
            why, need = self._why_open(scope), self._needs[scope]
            for it in unrun:
                own = why or (_why_def_line(it, need, trace, self._imported) if it.is_on_def_line else None)
                trace.states[it] = "unknown" if own else "missed"
                if own:
                    trace.why_unknown[scope], trace.is_complete = own, False
        return trace


def _why_def_line(it: Statement, need: Need, trace: Trace, imported: set[str]) -> str | None:
    path = it.scope[0]
    could_hide = need.all_files or (path in trace.lines and path not in imported)
    return "it is on the line of its `def`" if could_hide and (need.all_tests or need.is_entered) else None


def run(case: "Case", budget: Budget, records: bool) -> dict[Side, Trace]:
    """With `records`, the tests run under the recorder too."""
    tracers: dict[Side, _Tracer] = {}
    known: dict[int, bool] = {}

    def is_met() -> bool:
        unrun = sum(len(it) for tracer in tracers.values() for it in tracer._unrun.values())
        if unrun not in known:
            states = (it for tracer in tracers.values() for it in tracer.trace.states.items())
            share = statements.share(states, unknown_as="missed")
            known[unrun] = share is None or share >= case.terms.coverage_min
        return known[unrun]

    sides: list[Side] = ["new", "old"] if case.subject.has_old else ["new"]
    tracers.update({it: _Tracer(case, it, is_met, records) for it in sides})
    traces = together(*(it.run(budget) for it in tracers.values()))
    return {"old": Trace(), **dict(zip(sides, traces))}
