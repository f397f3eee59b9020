"""Lets the command job's watchdog interrupt a hanging test of pytest or unittest.

The watchdog writes the test's name and the reason to a note, and sends SIGNAL. The handler takes
the note and raises an exception in the test, which then fails as any other does. If the note is not
taken, as when the test is in C code or blocks signals, the watchdog kills the command and runs it
again for the tests that are left. The stack that faulthandler wrote then shows where the test was.
"""

from __future__ import annotations

import faulthandler
import json
import os
import signal
import threading
from types import FrameType
from typing import Any, Callable

from reflex_runners import FOLDER
from reflex_runners.journal import Journal

SIGNAL = signal.SIGRTMIN + 7
_EXIT_WAIT_S = 2


def note_of(pid: int) -> str:
    return f"{FOLDER}/{pid}.hung"


def stack_of(pid: int) -> str:
    return f"{FOLDER}/{pid}.stack"


class Watch:
    """Says in the journal which test this process is running.

    `errors` has, by their names, the runner's functions that catch what a test raises. Each comes
    with the type of exception to raise within it. Nothing is raised anywhere else.
    """

    def __init__(self, journal: Journal, errors: dict[str, Callable[[str], BaseException]]) -> None:
        self._journal, self._errors = journal, errors
        self._pid = os.getpid()
        self._running: str | None = None
        self._has_interrupted = False
        if threading.current_thread() is threading.main_thread():
            signal.signal(SIGNAL, self._interrupt)
        stack = os.open(stack_of(self._pid), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)
        faulthandler.register(SIGNAL, stack, chain=callable(signal.getsignal(SIGNAL)))

    def note_running(self, name: str | None, **more: Any) -> None:
        self._running = name
        self._journal.write(lane=str(self._pid), running=name, pid=self._pid, **more)

    def _interrupt(self, number: int, frame: FrameType | None) -> None:
        __tracebackhide__ = True  # pytest leaves this frame out of the failure.
        try:
            with open(note_of(self._pid), encoding="utf-8") as note:
                name, why = json.load(note)
            os.unlink(note_of(self._pid))
        except Exception:  # The test has replaced one of these functions.
            return
        self._has_interrupted = True
        while frame and frame.f_code.co_name not in self._errors:
            frame = frame.f_back
        if frame and name == self._running:
            raise self._errors[frame.f_code.co_name](why)

    def ensure_exit(self) -> None:
        """Python waits at its exit for the threads that an interrupted test has left hanging."""
        if self._has_interrupted:
            threading.Thread(target=_exit_after_main_thread, daemon=True).start()


def _exit_after_main_thread() -> None:
    threading.main_thread().join()
    threading.Event().wait(_EXIT_WAIT_S)
    os._exit(1)
