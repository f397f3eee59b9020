"""The child processes of a resident's agent: commands, contexts and a service's children.

The classes are the agent's side. The functions at the end run in a child.
"""

import contextlib
import fcntl
import gc
import os
import signal
import socket
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import NoReturn

import _reflex

from reflex_cell.resident import agent, loop

# In a child, this descriptor is a socket to the agent, which carries one message a line.
LINE_FD = 3
# A child that has been interrupted gets this long to answer before it is killed.
_GRACE_S = 1.0


class Output:
    """A child's output pipe. It is always read, so that nothing in the background blocks on it.
    Everything goes to the resident's log, and what comes between keep() and take() also goes to the
    caller."""

    def __init__(self, log_fd: int) -> None:
        self._fd, self.write_fd = os.pipe()
        os.set_blocking(self._fd, False)
        self._log_fd = log_fd
        self._kept = bytearray()
        self._call: agent.Call | None = None
        self._bytes_max = self._dropped = 0
        loop.spawn(self._pump())

    async def _pump(self) -> None:
        while await loop.readable(self._fd) and self._read(64 << 10):
            pass
        os.close(self._fd)
        self._fd = -1

    def _read(self, size: int) -> bool:
        try:
            data = os.read(self._fd, size)
        except BlockingIOError:
            return True
        agent.write_all(self._log_fd, data)
        if self._call and data:
            agent.tell_printed(self._call, "stdout" if self._log_fd == 1 else "stderr", data)
            self._kept += data
            self._cut(2 * self._bytes_max)
        return bool(data)

    def _cut(self, above: int) -> None:
        if len(self._kept) > above:
            excess, half = len(self._kept) - self._bytes_max, self._bytes_max // 2
            del self._kept[half : half + excess]
            self._dropped += excess

    def catch_up(self) -> None:
        if self._fd >= 0:
            self._read(fcntl.fcntl(self._fd, fcntl.F_GETPIPE_SZ))

    def keep(self, call: agent.Call) -> None:
        """Starts keeping output for a call, including what a new child has written already."""
        self._call, self._bytes_max = call, call.header["log_mb"] << 20

    def take(self) -> str:
        """Returns the kept output, or its head and tail if there was too much."""
        self.catch_up()
        self._cut(self._bytes_max)
        kept, half = self._kept, self._bytes_max // 2
        if self._dropped:
            kept[half:half] = b"\n[%d bytes left out (REFLEX_LOG_MB)]\n" % self._dropped
        self._kept, self._call, self._dropped = bytearray(), None, 0
        return kept.decode(errors="replace")


def _become(main: Callable[[], object], line_fd: int, outputs: list[Output]) -> NoReturn:
    try:
        # Otherwise collecting the agent's garbage would close descriptors that the child has
        # reused.
        gc.freeze()
        os.setsid()
        for number, output in enumerate(outputs, 1):
            os.dup2(output.write_fd, number)
        os.dup2(line_fd, LINE_FD)
        os.set_inheritable(LINE_FD, False)
        os.closerange(LINE_FD + 1, os.sysconf("SC_OPEN_MAX"))
        os.dup2(0, _reflex.CHANNEL_FD, inheritable=False)  # where a run's warnings would go
        sys.setrecursionlimit(1000)
        main()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def fate(status: int) -> str:
    if status == -signal.SIGKILL:
        return "was killed, perhaps for want of memory"
    if status < 0:
        return f"died of signal {-status} ({signal.strsignal(-status)})"
    return f"exited with status {status}"


class Child:
    """A fork of the agent, in a session of its own. Unless `captured`, it writes to the log."""

    def __init__(self, main: Callable[[], object], captured: bool = False) -> None:
        self.status: int | None = None  # its exit status, or minus its signal
        self.outputs = [Output(1), Output(2)] if captured else []
        self._unread = bytearray()
        self._socket, theirs = socket.socketpair()
        self._socket.setblocking(False)
        try:
            self.pid = os.fork()
            if self.pid == 0:
                _become(main, theirs.fileno(), self.outputs)
        finally:
            theirs.close()
            for output in self.outputs:
                os.close(output.write_fd)
        loop.spawn(self._listen())
        loop.spawn(self._reap())

    def _read(self) -> bool:
        with contextlib.suppress(OSError):
            data = self._socket.recv(1 << 20)
            self._unread += data
            return bool(data)
        return False

    async def _listen(self) -> None:
        while await loop.readable(self._socket.fileno()) and self.status is None and self._read():
            pass
        await loop.until(lambda: self.status is not None)
        self._socket.close()

    async def _reap(self) -> None:
        handle = os.pidfd_open(self.pid)
        await loop.readable(handle)
        os.close(handle)
        self._read()
        self._socket.shutdown(socket.SHUT_RDWR)
        self.status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])

    @property
    def fate(self) -> str:
        return fate(self.status or 0)

    def kill(self, number: int = signal.SIGKILL) -> None:
        """Signals the child and its whole process group."""
        for send in (os.killpg, os.kill):  # it may not have its group yet
            with contextlib.suppress(ProcessLookupError):
                if send is os.killpg or self.status is None:
                    return send(self.pid, number)

    async def end(self) -> None:
        self.kill()
        await loop.until(lambda: self.status is not None)

    async def send(self, line: bytes, deadline: float) -> None:
        rest = memoryview(line + b"\n")
        while rest and self.status is None:
            try:
                rest = rest[self._socket.send(rest) :]
            except BlockingIOError:
                if not await loop.writable(self._socket.fileno(), deadline):
                    return await self.end()
            except OSError:
                return

    async def receive(self, deadline: float) -> bytes | None:
        """Returns the child's next line, or None if the child has ended or the deadline has
        come."""
        await loop.until(lambda: self._unread.endswith(b"\n") or self.status is not None, deadline)
        line, newline, rest = self._unread.partition(b"\n")
        if newline:
            self._unread = rest
        return bytes(line) if newline else None

    async def ask(self, request: object, deadline: float) -> bytes | None:
        await self.send(agent.encode(request), deadline)
        return await self.receive(deadline)

    async def interrupt(self) -> bool:
        """Interrupts a child that is late to answer. Returns whether it stopped and is alive."""
        self.kill(signal.SIGINT)
        if await self.receive(loop.now() + _GRACE_S) is None:
            await self.end()
        return self.status is None


def requests(idle: Callable[[], None] = lambda: None) -> Iterator[bytes]:
    """In a child, yields each line from the agent, and calls `idle` before it reads the next.
    SIGINT counts only inside interruptible()."""
    signal.signal(signal.SIGINT, lambda *unused: None)
    own = os.getpid()
    for line in open(LINE_FD, "rb", closefd=False):
        yield line
        if os.getpid() != own:
            break
        idle()
    os._exit(0)


def respond(line: bytes, own_pid: int) -> None:
    """Sends a child's answer to the agent, unless this is a fork that the user's code made."""
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()
    if os.getpid() == own_pid:
        agent.write_all(LINE_FD, line + b"\n")


class interruptible:
    """This is a class because contextlib.contextmanager assigns to an exception that passes through
    it, which a frozen one refuses."""

    def __enter__(self) -> None:
        self._before = signal.signal(signal.SIGINT, signal.default_int_handler)

    def __exit__(self, *raised: object) -> None:
        signal.signal(signal.SIGINT, self._before)


def execute(arguments: list[str], environment: dict[str, str]) -> NoReturn:
    """Replaces a child with a program, after restoring the signals that Python ignores."""
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execvpe(arguments[0], arguments, environment)
