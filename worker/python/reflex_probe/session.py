"""Lets the evidence job run tests in forks of a test runner that has collected them.

The runner connects to the job, and sends {"tests": [NAME], "broken": [FILE], "lines", "is_whole"}.
For each message that it gets it makes a fork, until it gets null. A fork has its own connection:

    fork    {} when it is ready, or else {"failure"}
    job     [TEST, the test that may come next or null], or null at the end
    fork    {"outcome", "lines", "is_whole", "has_enough"}, or at the end {"lines", "records"}

reflex_cell/evidence/subjects/sessions.py is the other end.
"""

from __future__ import annotations

import os
import signal
import socket
from contextlib import suppress
from typing import Any, Callable, Iterator, NoReturn

import reflex_probe
from reflex_probe import lines, startup

SOCKET = "socket"
# With this signal the job asks a fork, whose test is taking too long, for what it has so far.
LAST_CALL = signal.SIGRTMAX - 1
_CLAIM = "claim"
# A suite may replace these, as it does to keep its tests off the network.
_Socket, _connect_socket, _exit = socket.socket, socket.socket.connect, os._exit


def claim() -> bool:
    """Returns whether this runner is to serve the job. One that a test starts runs as usual."""
    with suppress(KeyError, OSError):
        os.mkdir(f"{startup.orders['folder']}/{_CLAIM}")
        return True
    return False


def is_free() -> bool:
    return "folder" in startup.orders and not os.path.exists(f"{startup.orders['folder']}/{_CLAIM}")


def _connect() -> socket.socket:
    channel = _Socket(socket.AF_UNIX)
    _connect_socket(channel, f"{startup.orders['folder']}/{SOCKET}")
    return channel


class Steps:
    """Yields each test to run, with the next. The runner sets `outcome` before it asks for more."""

    def __init__(self, recorder: Any) -> None:
        self._channel, self._recorder, self._pid = _connect(), recorder, os.getpid()
        self.outcome = "error"
        reflex_probe.send(self._channel, {})

    def __iter__(self) -> Iterator[tuple[str, str | None]]:
        while step := reflex_probe.receive(self._channel):
            if self._recorder:
                self._recorder.begin(step[0])
            yield step[0], step[1]
            if os.getpid() != self._pid:  # The test has forked, and its child has come back here.
                _exit(0)
            if self._recorder:
                self._recorder.end()
            ran, is_whole = lines.take()
            has_enough = not self._recorder or bool(self._recorder.has_enough())
            said = dict(outcome=self.outcome, lines=ran, is_whole=is_whole, has_enough=has_enough)
            reflex_probe.send(self._channel, said)

    def finish(self) -> NoReturn:
        records = self._recorder.records() if self._recorder else []
        reflex_probe.send(self._channel, {"lines": lines.take()[0], "records": records})
        _exit(0)

    def cut_short(self, *unused: object) -> NoReturn:
        if self._recorder:
            self._recorder.end()
        self.finish()


def _live_as_fork(order: dict[str, Any], run: Callable[[Steps], None]) -> NoReturn:
    try:
        recorder = None
        try:
            if order["setup"]:
                reflex_probe.find(order["setup"][0])(order["setup"][1])
            if order["recorder"] is not None:
                recorder = reflex_probe.find("recorder:Recorder")(order["recorder"])
        except BaseException as error:
            reflex_probe.send(_connect(), {"failure": repr(error)})
            raise
        steps = Steps(recorder)
        signal.signal(LAST_CALL, steps.cut_short)
        lines.speed_up()
        run(steps)
        steps.finish()
    finally:
        _exit(1)


def serve(tests: list[str], broken: list[str], run: Callable[[Steps], None]) -> None:
    """`broken` are the files that could not be imported.

    It returns when the job has no more use for this runner.
    """
    with _connect() as channel:
        ran, is_whole = lines.take()
        reflex_probe.send(channel, dict(tests=tests, broken=broken, lines=ran, is_whole=is_whole))
        while order := reflex_probe.receive(channel):
            if not (child := os.fork()):
                channel.close()
                _live_as_fork(order, run)
            with suppress(ChildProcessError):  # The suite ignores SIGCHLD.
                os.waitpid(child, 0)
    os.rmdir(f"{startup.orders['folder']}/{_CLAIM}")
