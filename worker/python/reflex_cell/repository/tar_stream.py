"""Finds the entries of a repository's tar stream, for unpacking.py. GNU tar still extracts them.

It reads only *plain* streams, which are what our own clients send: files, links and folders in
GNU's format, with clean paths, the usual modes and the usual time. What tar makes of such an entry
depends on nothing but its bytes. Any other stream is left to tar alone.
"""

import os
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from reflex_cell.repository.tree_index import USUAL_TIME_S

_BLOCK_BYTES = 512
_READ_BYTES = 1 << 20
_NAME_BYTES_MAX = 4096
_FILE, _LINK, _FOLDER, _LONG_NAME, _LONG_TARGET = b"025LK"
_MODES = {_FILE: (0o644, 0o755), _LINK: (0o644, 0o755, 0o777), _FOLDER: (0o755,)}
END = bytes(2 * _BLOCK_BYTES)


class NotPlain(Exception):
    """The stream has something that our clients do not send."""


class Piece(NamedTuple):
    """A stretch of a stream, as a stretch of an open file."""

    fd: int
    offset: int
    size: int


def _number(field: bytes) -> int:
    digits = field.rstrip(b"\0 ")
    if not digits or digits.strip(b"01234567"):
        raise NotPlain
    return int(digits, 8)


class Stream:
    def __init__(self, pieces: list[Piece]) -> None:
        self._pieces: list[Piece] = []
        self._starts: list[int] = []
        self.size = 0
        for piece in pieces:
            self.extend(piece)

    def extend(self, piece: Piece) -> tuple[int, int]:
        """Adds a piece at the end, and returns where in the stream it starts and ends."""
        last = self._pieces[-1] if self._pieces else None
        if last and last.fd == piece.fd and last.offset + last.size == piece.offset:
            self._pieces[-1] = last._replace(size=last.size + piece.size)
        else:
            self._pieces.append(piece)
            self._starts.append(self.size)
        self.size += piece.size
        return self.size - piece.size, self.size

    def piece_from(self, position: int) -> Piece:
        """Returns the longest stretch of one file that starts at this position."""
        if position >= self.size:
            raise NotPlain
        number = bisect_right(self._starts, position) - 1
        fd, offset, size = self._pieces[number]
        skipped = position - self._starts[number]
        return Piece(fd, offset + skipped, size - skipped)

    def blocks(self, start: int, end: int) -> Iterator[bytes]:
        while start < end:
            fd, offset, size = self.piece_from(start)
            if not (block := os.pread(fd, min(size, end - start, _READ_BYTES), offset)):
                raise NotPlain
            yield block
            start += len(block)

    def entry_at(self, position: int) -> tuple[str, int] | None:
        """Returns the entry's path and where it ends, or None at the end of the stream. A folder's
        path ends with a slash."""
        start, long_name = position, None
        while True:
            header = b"".join(self.blocks(position, position + _BLOCK_BYTES))
            if position == start and header == END[:_BLOCK_BYTES]:
                return None
            kind, size, data = header[156], _number(header[124:136]), position + _BLOCK_BYTES
            position = data + size + -size % _BLOCK_BYTES
            if header[257:265] != b"ustar  \0" or position > self.size:
                raise NotPlain
            if kind not in (_LONG_NAME, _LONG_TARGET):
                break
            if not 0 < size <= _NAME_BYTES_MAX:
                raise NotPlain
            if kind == _LONG_NAME:
                long_name = b"".join(self.blocks(data, data + size))
        path = os.fsdecode((long_name or header[:100]).partition(b"\0")[0])
        if (
            _number(header[100:108]) not in _MODES.get(kind, ())
            or _number(header[136:148]) != USUAL_TIME_S
            or (size and kind != _FILE)
            or path.endswith("/") != (kind == _FOLDER)
            or not {"", ".", ".."}.isdisjoint(path.removesuffix("/").split("/"))
        ):
            raise NotPlain
        return path, position

    def entries(self) -> tuple[list[str], list[int]]:
        """Returns each entry's path, and where each starts. The latter also has the last's end."""
        paths, offsets = [], [0]
        while entry := self.entry_at(offsets[-1]):
            paths.append(entry[0])
            offsets.append(entry[1])
        return paths, offsets
