"""What the shims share: running the real program while reading its output, and its options."""

from __future__ import annotations

import contextlib
import os
import re
import select
import signal
import subprocess
from typing import Callable, Container

STDOUT, STDERR = 1, 2
_COLOUR = re.compile(r"\x1b(?:\[[0-9;]*[A-Za-z]|\(B)")
_LINE_BYTES_MAX = 1 << 20
_POLL_S = 0.1


def without_colour(text: str) -> str:
    return _COLOUR.sub("", text)


def show(fd: int, output: bytes | str) -> None:
    rest = output.encode(errors="replace") if isinstance(output, str) else output
    with contextlib.suppress(BrokenPipeError):
        while rest:
            select.select([], [fd], [])  # Node.js leaves a pipe that it shares non-blocking.
            with contextlib.suppress(BlockingIOError):
                rest = rest[os.write(fd, rest) :]


class Lines:
    """Passes each line of a stream to `take`. With `echo`, the stream is also shown on that
    descriptor as it comes, less any `hidden` text."""

    def __init__(
        self, take: Callable[[str], None], echo: int = 0, hidden: re.Pattern[bytes] | None = None
    ) -> None:
        self._take, self._echo, self._hidden = take, echo, hidden
        self._rest = b""

    def feed(self, chunk: bytes) -> None:
        """An empty chunk ends the stream."""
        if self._echo:
            show(self._echo, self._hidden.sub(b"", chunk) if self._hidden else chunk)
        *lines, self._rest = (self._rest + chunk).split(b"\n")
        if self._rest and (not chunk or len(self._rest) > _LINE_BYTES_MAX):
            lines, self._rest = [*lines, self._rest], b""
        for line in lines:
            self._take(line.decode(errors="replace"))


class Program:
    """A stream that has no reader is the program's own."""

    def __init__(self, command: list[str], stdout: Lines | None, stderr: Lines | None) -> None:
        out, err = (subprocess.PIPE if it else None for it in (stdout, stderr))
        self._process = subprocess.Popen(command, stdout=out, stderr=err, close_fds=False)
        self.pid = self._process.pid
        streams = ((self._process.stdout, stdout), (self._process.stderr, stderr))
        self.readers = {pipe.fileno(): lines for pipe, lines in streams if pipe and lines}
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda number, _: self._process.send_signal(number))

    def wait(self) -> int:
        """Returns when the program ends, even if something that it started keeps the pipes open."""
        readers = dict(self.readers)
        pipes = [it.fileno() for it in (self._process.stdout, self._process.stderr) if it]
        while any(fd in readers for fd in pipes) and self._process.poll() is None:
            for fd in select.select(list(readers), [], [], _POLL_S)[0]:
                if chunk := os.read(fd, 1 << 16):
                    readers[fd].feed(chunk)
                else:
                    del readers[fd]
        status = self._process.wait()
        for fd in select.select(list(readers), [], [], 0)[0]:
            if chunk := os.read(fd, 1 << 20):  # That is the most which a pipe holds.
                readers[fd].feed(chunk)
        for lines in self.readers.values():
            lines.feed(b"")
        return status


def has_option(arguments: list[str], names: Container[str]) -> bool:
    return any(word.partition("=")[0] in names for word in arguments)


def take_option(arguments: list[str], names: Container[str]) -> tuple[list[str], list[str]]:
    """Returns the values of an option that takes one, and the arguments without that option."""
    values, rest, words = [], [], iter(arguments)
    for word in words:
        name, equals, value = word.partition("=")
        if name in names:
            values.append(value if equals else next(words, ""))
        else:
            rest.append(word)
    return values, rest
