"""Holds a command to the job's time limit, and ends the tests that hang.

Nothing is touched before the limit, so a suite that fits in it runs as it does by hand. At the
limit, a test hangs if it has run for a tenth of the limit, and for longer than any test that has
finished. That test is ended and fails, and the others run in overtime, where each has a short limit
of its own. If no test hangs, or its runner gives no way to end it, the command is stopped.

The watchdog runs in a signal handler of the job process, since a thread would make forking unsafe.
"""

import json
import os
import re
import signal
from contextlib import suppress
from pathlib import Path

from reflex_cell.clock import Clock
from reflex_cell.repository.runners import processes
from reflex_cell.repository.runners.journals import Journals, Running, Session
from reflex_runners import hangs
from reflex_runners.journal import result

_TICK_S = 0.1
_SHARE_OF_A_HANG = 0.1
_ALLOWANCE_MAX_S = 60
# How long a Python has to take the signal, and how often it is sent to a test that goes on.
_ANSWER_S = 0.5
_INTERRUPTIONS_MAX = 3
_RUNNERS_FRAME = re.compile(r'.*File "(.*/(_?pytest|pluggy|unittest|xdist|execnet)/|/fleet/|<).*\n')
_STACK_BYTES_MAX = 1 << 16


def _stack_of(pid: int) -> str:
    with suppress(OSError), open(hangs.stack_of(pid), "rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - _STACK_BYTES_MAX, 0))
        return _RUNNERS_FRAME.sub("", file.read().decode(errors="replace"))[-2000:]
    return ""


class Watchdog:
    def __init__(self, journals: Journals) -> None:
        self._journals, self.clock = journals, Clock()
        self._ended: set[int] = set()
        self.has_reached_limit = False
        self.has_stopped = False  # It has ended the command for good.
        self._has_killed = False  # It has ended this run of the command.
        self.clock.ask_for_overtime(True)
        os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGALRM, signal.SIG_DFL))

    def start(self) -> None:
        self._has_killed = False
        self.clock.read()  # These are old, since init sends no more while none is read.
        signal.signal(signal.SIGALRM, self._tick)
        signal.setitimer(signal.ITIMER_REAL, _TICK_S)

    def finish(self) -> bool:
        """Returns whether the command is to run again, for the tests that a hang has kept back."""
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        signal.setitimer(signal.ITIMER_REAL, 0)
        sessions = [it for it in self._journals.follow(self.clock.read()) if it.resumes]
        lost = [(it, test) for it in sessions for test in it.lanes.values() if test.interruptions]
        for session, test in lost:
            session.hung[test.name]["detail"] += f"\n{_stack_of(test.pid)}".rstrip()
            session.settle(test.name)
        return bool(lost or self._has_killed) and not self.has_stopped

    def _tick(self, *_: object) -> None:
        if not self._has_killed:
            self._look()
        if self._has_killed:  # Until then, the command may have been about to start.
            processes.end_all()
        signal.setitimer(signal.ITIMER_REAL, _TICK_S)

    def _look(self) -> None:
        now_s, limit_s = self.clock.read(), self.clock.limit_s
        sessions = self._journals.follow(now_s)
        if now_s < limit_s:
            return
        # The rest of the overtime is for the report.
        left_s = self.clock.end_of_overtime_s - 2 - limit_s / 20 - now_s
        longest_s = max((session.longest_s for session in sessions), default=0)
        is_at_limit, self.has_reached_limit = not self.has_reached_limit, True
        allowance_s = max(limit_s * _SHARE_OF_A_HANG, longest_s)
        if not is_at_limit:
            allowance_s = min(left_s * _SHARE_OF_A_HANG, _ALLOWANCE_MAX_S)
            allowance_s = max(allowance_s, min(2 * longest_s, left_s / 2), _ANSWER_S)
        hanging = [
            (session, test)
            for session in sessions
            for test in sorted(session.lanes.values(), key=lambda test: test.since_s)
            if now_s - test.since_s > allowance_s or test.interruptions
        ]
        were_ended = [self._end(session, test, is_at_limit, left_s) for session, test in hanging]
        if left_s <= 0 or False in were_ended or (is_at_limit and True not in were_ended):
            self.has_stopped = self._has_killed = True

    def _fail(self, session: Session, test: Running, is_at_limit: bool) -> None:
        ran = f"{self.clock.used_s - test.since_s:.1f} s"
        why = f"it hangs: it had run for {ran} at the time limit of {self.clock.limit_s:g} s"
        if not is_at_limit:
            why = f"it seems to hang: it was ended after {ran}, since the time limit had passed"
        entry = result(test.name, "error" if test.is_collecting else "failed", why)
        entry["wall_ms"] = round((self.clock.used_s - test.since_s) * 1000, 3)
        flags = {"collecting": test.is_collecting, "hung": is_at_limit}
        session.hung.setdefault(test.name, entry | {key: True for key in flags if flags[key]})

    def _end(
        self, session: Session, test: Running, is_at_limit: bool, left_s: float
    ) -> bool | None:
        """Returns whether the runner can go on without the test, or None if it is not running."""
        waited_s = self.clock.used_s - test.interrupted_s
        is_due = not test.interruptions or waited_s > min(max(left_s / 20, 1), 10)
        if test.child is not None:
            return self._end_child(session, test, is_at_limit) if is_due else True
        self._fail(session, test, is_at_limit)
        if not session.resumes:
            return False
        is_unanswered = test.interruptions and os.path.exists(hangs.note_of(test.pid))
        if (is_unanswered and waited_s > _ANSWER_S) or (
            is_due and test.interruptions == _INTERRUPTIONS_MAX
        ):
            self._has_killed = True
        elif is_due:
            self._note(session, test)
            processes.send(test.pid, hangs.SIGNAL)
        return True

    def _end_child(self, session: Session, test: Running, is_at_limit: bool) -> bool | None:
        if test.interruptions:  # A gentler signal was not enough, or the runner is just slow.
            for pid in self._ended:
                processes.send(pid, signal.SIGKILL)
            return True
        child = processes.oldest_child(test.pid, test.child or "", self._ended)
        if child is None:
            return None
        self._fail(session, test, is_at_limit)
        self._note(session, test)
        self._ended.add(child)
        processes.end_with_descendants(child, test.signal or signal.SIGKILL)
        return True

    def _note(self, session: Session, test: Running) -> None:
        test.interruptions, test.interrupted_s = test.interruptions + 1, self.clock.used_s
        note = json.dumps([test.name, session.hung[test.name]["detail"]])
        with suppress(OSError):
            Path(hangs.note_of(test.pid)).write_text(note)
