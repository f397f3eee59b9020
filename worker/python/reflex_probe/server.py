"""The server imports one side's code once, and forks to run scripts against it.

reflex_cell/evidence/calls/calling.py sends it requests, each a line of JSON. The reply is a line
for each script that was run, and then an empty line. A fork runs scripts until one of them ends it,
by a hang or a crash, and the next fork takes the rest. Only the job knows when its time is up. It
then sends STOP, and the server replies with what it has.
"""

from __future__ import annotations

import contextlib
import fcntl
import gc
import json
import os
import re
import select
import signal
import socket
from typing import Any

from reflex_probe import execution, inner_clock, surroundings
from reflex_probe.confinement import Confinement

STOP = b"\n"
_ANSWER_BYTES_MAX = 1 << 20
_POLL_S = 0.01
_SET_PIPE_SIZE = 1031  # F_SETPIPE_SZ, which fcntl names only from Python 3.10 on.
_IMPORT = re.compile(r"^(?:import|from) .*", re.MULTILINE)
_MODULE = re.compile(r"import [\w.]+")


def _is_asleep(pid: int) -> bool:
    """Tells whether all threads wait for something. One that waits for a core is not asleep."""
    try:
        for thread in os.listdir(f"/proc/{pid}/task"):
            with open(f"/proc/{pid}/task/{thread}/stat", "rb") as file:
                if file.read().rpartition(b")")[2].split()[0] != b"S":
                    return False
    except (OSError, IndexError):
        return False
    return True


class _Requests:
    def __init__(self, channel: socket.socket) -> None:
        self._channel, self._unread = channel, b""
        self._poll = select.poll()
        self._poll.register(channel, select.POLLIN)

    def next(self) -> dict[str, Any] | None:
        while True:
            # A STOP may have crossed the last reply.
            line, end, rest = self._unread.lstrip(STOP).partition(b"\n")
            if end:
                self._unread = rest
                return dict(json.loads(line))
            more = self._channel.recv(1 << 20)
            if not more:
                return None
            self._unread += more

    def is_stopped(self) -> bool:
        return bool(self._unread or self._poll.poll(0))


def _collect(
    pid: int, pipe: int, limit_s: float, requests: _Requests
) -> tuple[list[bytes], str | None]:
    """Returns a fork's answers, and the reason if it had to be given up."""
    lines: list[bytes] = []
    rest, asleep_s = b"", 0.0
    # To wake for each answer would cost more than most calls do. So only the pipe's end wakes it.
    poll = select.poll()
    poll.register(pipe, 0)
    os.set_blocking(pipe, False)
    while not requests.is_stopped() and len(rest) < _ANSWER_BYTES_MAX:
        poll.poll(_POLL_S * 1000)
        try:
            data = os.read(pipe, _ANSWER_BYTES_MAX)
        except BlockingIOError:
            asleep_s = asleep_s + _POLL_S if _is_asleep(pid) else 0.0
            if asleep_s > limit_s:
                return lines, "timeout"
            continue
        if not data:
            return lines, None
        *whole, rest = (rest + data).split(b"\n")
        lines += filter(None, whole)
        asleep_s = 0.0
    return lines, "not_run"


class _Server:
    def __init__(self, channel: socket.socket, config: dict[str, Any]) -> None:
        self._channel, self.requests = channel, _Requests(channel)
        self._seed = config["seed"]
        surroundings.install(config["now"])
        if config["sources"] or config["reordered"]:
            from reflex_probe import rewriting

            rewriting.install(config["top"], config["sources"], config["reordered"])
        inner_clock.install(config["top"], config["functions"])
        self._confinement = Confinement(config["top"])
        self._runner = execution.Runner(config, self._confinement)
        self._imported: set[str] = set()

    def _import(self, scripts: list[str]) -> None:
        for statement in dict.fromkeys(_IMPORT.findall("\n".join(scripts))):
            if statement not in self._imported:
                self._imported.add(statement)
                surroundings.reset(self._seed)
                # The script will meet the same error, and answer with it.
                with contextlib.suppress(BaseException):
                    exec(statement, {})
        with contextlib.suppress(Exception):
            self._runner.singletons.note()
        gc.freeze()

    def _fork(self, work: list[Any], request: dict[str, Any]) -> list[bytes]:
        """Returns the answers to the first few scripts."""
        self._confinement.clear()
        reading, writing = os.pipe()
        with contextlib.suppress(OSError):
            fcntl.fcntl(reading, _SET_PIPE_SIZE, _ANSWER_BYTES_MAX // 2)
        pid = os.fork()
        if pid == 0:
            try:
                os.close(reading)
                os.close(self._channel.detach())
                self._runner.run_all(work, request, writing)
            finally:
                os._exit(0)
        os.close(writing)
        lines, reason = _collect(pid, reading, request["limit_s"], self.requests)
        os.close(reading)
        os.kill(pid, signal.SIGKILL)
        status = os.waitpid(pid, 0)[1]
        if lines and lines[-1].startswith(b"import "):
            # The time ran out in an import, which every fork would have to repeat.
            statement = lines.pop().decode(errors="replace")
            if statement not in self._imported and _MODULE.fullmatch(statement):
                self._import([statement])
                return lines
            reason = "not_run"
        elif lines and lines[-1] == execution.LEAVING:
            lines.pop()
            if lines:
                return lines[: len(work)]
        ending: dict[str, Any] = {"kind": reason or "crashed"}
        if os.WIFSIGNALED(status) and os.WTERMSIG(status) == signal.SIGPROF:
            ending = {"kind": "timeout", "cpu_s": request["limit_s"]}
        return [*lines, json.dumps(ending).encode()][: len(work)]

    def answer(self, request: dict[str, Any]) -> list[bytes]:
        self._import(request["scripts"])
        work = list(zip(request["scripts"], request["seeds"]))
        lines: list[bytes] = []
        forks_left = request["forks_max"]
        while len(lines) < len(work) and forks_left > 0 and not self.requests.is_stopped():
            rest = work[len(lines) :]
            more = self._fork(rest[:1] if request["fresh"] else rest, request)
            lines += more
            forks_left -= bool(more) and not request["fresh"]
        return lines


def serve(channel: socket.socket, config: dict[str, Any]) -> None:
    channel.settimeout(None)
    server = _Server(channel, config)
    for request in iter(server.requests.next, None):
        channel.sendall(b"\n".join([*server.answer(request), b"\n"]))
