"""Keeps a varied call from doing harm: it writes only in a scratch folder, and within a limit.

The cell already protects the host. This protects the trees that both sides read, and the job's
other processes, from a call such as `remove(".")`. An audit hook refuses the act and notes it, so
that the call is not compared. Landlock, where the kernel has it, also stops what C code writes.
"""

from __future__ import annotations

import contextlib
import os
import resource
import shutil
import struct
import sys
import tempfile
from typing import Any

_MEMORY_BYTES_MAX = 256 << 20
_FILE_BYTES_MAX = 16 << 20
_LINKS_MAX = 100
_TEXT_MAX = 1 << 16
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# The places of the paths that each event changes, and whether it follows a link at their end.
_CHANGES = {
    "open": ((0,), True),
    "os.chmod": ((0,), True),
    "os.chown": ((0,), True),
    "os.truncate": ((0,), True),
    "os.utime": ((0,), True),
    "sqlite3.connect": ((0,), True),
    "os.link": ((0, 1), True),
    "os.mkdir": ((0,), False),
    "os.remove": ((0,), False),
    "os.rename": ((0, 1), False),
    "os.rmdir": ((0,), False),
    "os.symlink": ((1,), False),
    "shutil.rmtree": ((0,), True),
}
_PROGRAMS = "os.exec os.fork os.forkpty os.posix_spawn os.spawn os.system subprocess.Popen"
_NETWORK = "socket.bind socket.connect socket.getaddrinfo socket.gethostbyname socket.sendto"
_FORBIDDEN = {
    **dict.fromkeys(_PROGRAMS.split(), "starts a process"),
    **dict.fromkeys(_NETWORK.split(), "uses the network"),
    **dict.fromkeys(("os.kill", "os.killpg"), "signals a process"),
}
_EVENTS = frozenset([*_CHANGES, *_FORBIDDEN])

# These are from linux/landlock.h. The calls have the same numbers on every architecture.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_WRITE_FILE, _ALL_CHANGES = 0x2, 0x3FF2
_SET_NO_NEW_PRIVS = 38


def _write_only_in(folders: list[str]) -> None:
    import ctypes

    libc = ctypes.CDLL(None)

    def call(function: Any, *arguments: Any) -> int:
        result = int(function(*(ctypes.c_long(it) if type(it) is int else it for it in arguments)))
        if result < 0:
            raise OSError("Landlock is not available")
        return result

    rules = call(libc.syscall, _CREATE_RULESET, struct.pack("Q", _ALL_CHANGES), 8, 0)
    for path in filter(os.path.exists, [*folders, os.devnull]):
        descriptor = os.open(path, os.O_PATH)
        rights = _ALL_CHANGES if path in folders else _WRITE_FILE
        call(libc.syscall, _ADD_RULE, rules, 1, struct.pack("=Qi", rights, descriptor), 0)
        os.close(descriptor)
    call(libc.prctl, _SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    call(libc.syscall, _RESTRICT_SELF, rules, 0)
    os.close(rules)


def _limit(which: int, value: int) -> None:
    hard = resource.getrlimit(which)[1]
    resource.setrlimit(which, (value if hard < 0 else min(value, hard), hard))


class Confinement:
    """Making one confines the server, and enter() confines a fork further."""

    def __init__(self, top: str) -> None:
        self._top = top
        self.folder = os.path.realpath(tempfile.mkdtemp(prefix="calls-"))
        self.denied: str | None = None  # What the running script tried to do.
        self.has_written = False
        self._links = sorted(os.listdir(top))[:_LINKS_MAX]
        self.clear()
        os.chdir(self.folder)
        tempfile.tempdir = os.environ["TMPDIR"] = os.environ["HOME"] = self.folder
        with contextlib.suppress(ImportError, OSError):
            _write_only_in([self.folder, "/dev/shm"])

    def clear(self) -> None:
        """Leaves in the folder only links to the tree's files, so that relative paths work."""
        if os.stat(self.folder).st_mtime_ns == 0:
            return
        for entry in list(os.scandir(self.folder)):
            if entry.is_dir(follow_symlinks=False):
                shutil.rmtree(entry.path, ignore_errors=True)
            else:
                os.unlink(entry.path)
        for name in self._links:
            with contextlib.suppress(FileExistsError):
                os.symlink(os.path.join(self._top, name), os.path.join(self.folder, name))
        os.utime(self.folder, ns=(0, 0))  # Any later change to the folder will show in its time.

    def written(self) -> dict[str, str | None]:
        """Returns the text of each file in the folder. That of a binary one, such as an archive or
        a database, may differ where its content does not, so it is None."""
        found: dict[str, str | None] = {}
        for folder, _, names in os.walk(self.folder) if self.has_written else ():
            paths = (os.path.join(folder, it) for it in sorted(names))
            for path in (it for it in paths if os.path.isfile(it) and not os.path.islink(it)):
                name = os.path.relpath(path, self.folder)
                found[name] = None
                with contextlib.suppress(OSError, ValueError), open(path, encoding="utf-8") as file:
                    text = file.read(_TEXT_MAX)
                    found[name] = None if "\0" in text else text
        return found

    def enter(self) -> None:
        with open("/proc/self/statm", "rb") as file:
            used = int(file.read().split()[0]) * resource.getpagesize()
        _limit(resource.RLIMIT_AS, used + _MEMORY_BYTES_MAX)
        _limit(resource.RLIMIT_FSIZE, _FILE_BYTES_MAX)
        _limit(resource.RLIMIT_CORE, 0)
        sys.addaudithook(self._audit)

    def _is_scratch(self, path: Any, follows_links: bool) -> bool:
        folder, name = os.path.split(os.fsdecode(path))
        whole = os.path.join(os.path.realpath(folder), name)
        whole = os.path.realpath(whole) if follows_links else os.path.normpath(whole)
        return whole == os.devnull or (whole + "/").startswith(self.folder + "/")

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS or (event == "open" and not arguments[2] & _WRITING):
            return
        if event in _CHANGES:
            places, follows_links = _CHANGES[event]
            paths = [arguments[it] for it in places if not isinstance(arguments[it], int)]
            if all(self._is_scratch(it, follows_links) for it in paths):
                self.has_written = self.has_written or bool(paths)
                return
        self.denied = _FORBIDDEN.get(event, "writes outside its scratch folder")
        raise PermissionError(f"the call {self.denied}")
