"""Finds and ends the processes of a hanging test, for the watchdog."""

import os
import signal
from contextlib import suppress
from pathlib import Path

_STAT_STATE, _STAT_PARENT, _STAT_STARTED = 0, 1, 19


def _children() -> dict[int, list[int]]:
    """Returns the living children of each process, from the oldest on."""
    found = []
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with suppress(OSError, IndexError):
            fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
            if fields[_STAT_STATE] != b"Z":
                found.append((int(fields[_STAT_STARTED]), pid, int(fields[_STAT_PARENT])))
    children: dict[int, list[int]] = {}
    for _, pid, parent in sorted(found):
        children.setdefault(parent, []).append(pid)
    return children


def oldest_child(parent: int, text: str, other_than: set[int]) -> int | None:
    """Looks only at the children that have this text in their command lines."""
    for pid in _children().get(parent, ()):
        with suppress(OSError):
            words = Path(f"/proc/{pid}/cmdline").read_bytes().decode(errors="replace")
            if pid not in other_than and text in words:
                return pid
    return None


def send(pid: int, number: int) -> None:
    """A journal may name any process, but only the command's are sent anything."""
    if pid > os.getpid():
        with suppress(OSError, OverflowError):
            os.kill(pid, number)


def end_with_descendants(pid: int, number: int) -> None:
    """The process gets this signal. Its descendants could keep its pipes open, and are killed."""
    children = _children()
    due = list(children.get(pid, ()))
    send(pid, number)
    while due:
        descendant = due.pop()
        due += children.get(descendant, ())
        send(descendant, signal.SIGKILL)


def end_all() -> None:
    """Kills every process of the cell but its init and the job's own."""
    while True:
        try:
            return os.kill(-1, signal.SIGKILL)
        except ProcessLookupError:
            return
        except InterruptedError:  # The call waits for init, so the watchdog's tick can break in.
            pass
