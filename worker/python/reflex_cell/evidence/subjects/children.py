"""The evidence job's child processes, in which the judged code runs.

A child has a socket to the job, and nothing else of the job's: its other descriptors are closed,
and the job's memory is private. What it prints is thrown away.
"""

import gc
import os
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

import _reflex

from reflex_cell.repository.runners import processes


def _live(channel: socket.socket, work: Callable[[socket.socket], object]) -> NoReturn:
    try:
        os.setsid()
        gc.freeze()  # A collection would copy every page of the job's objects.
        nothing = os.open(os.devnull, os.O_RDWR)
        for standard in range(3):
            os.dup2(nothing, standard)
        # The job's objects are still here. If one were collected, it would close a descriptor
        # whose number has been used again. So each number stays taken, by /dev/null.
        for name in os.listdir("/proc/self/fd"):
            if int(name) not in (0, 1, 2, nothing, channel.fileno()):
                os.dup2(nothing, int(name), inheritable=False)
        _reflex.set_private(False)  # Until now, another child could have taken the job's channel.
        work(channel)
    finally:
        os._exit(0)


class Child:
    """A fork of the job that calls `work` with its end of the channel, and then exits."""

    def __init__(self, work: Callable[[socket.socket], object]) -> None:
        _reflex.set_private(True)
        self.channel, theirs = socket.socketpair()
        sys.stdout.flush()
        self.pid = os.fork()
        if not self.pid:
            _live(theirs, work)
        theirs.close()
        _living.add(self)

    def end(self) -> None:
        if self not in _living:
            return
        _living.remove(self)
        processes.end_with_descendants(self.pid, signal.SIGKILL)
        with suppress(OSError):  # This finds those whose parents have died.
            os.killpg(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
        self.channel.close()


_living: set[Child] = set()


def end_all() -> None:
    for child in list(_living):
        child.end()
