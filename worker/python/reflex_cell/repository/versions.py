"""The two versions of a file that a patch has changed, and where they differ.

The survey looks closely only at that part, so a small change to a large file costs little.
"""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_STEP_BYTES = 1 << 16


class Version(NamedTuple):
    """The lines before `start` and from `end` on are the same in the other version."""

    content: bytes
    start: int
    end: int

    def changed_lines(self) -> Iterator[bytes]:
        file = io.BytesIO(self.content)
        file.seek(self.start)
        while file.tell() < self.end:
            yield file.readline()


def read(path: Path | None) -> bytes:
    """Returns the file's content, which is empty for a link or a missing file."""
    return path.read_bytes() if path and path.is_file() and not path.is_symlink() else b""


def _shared_size(old: bytes, new: bytes, size_max: int, at_end: bool) -> int:
    def piece(content: bytes, start: int, end: int) -> bytes:
        return content[len(content) - end : len(content) - start] if at_end else content[start:end]

    size, step = 0, _STEP_BYTES
    while step:
        end = size + step
        if end <= size_max and piece(old, size, end) == piece(new, size, end):
            size = end
        else:
            step //= 2
    return size


def compare(old: bytes, new: bytes) -> tuple[Version, Version]:
    size = min(len(old), len(new))
    start = old.rfind(b"\n", 0, _shared_size(old, new, size, at_end=False)) + 1
    line_end = old.find(b"\n", len(old) - _shared_size(old, new, size - start, at_end=True))
    tail = len(old) - line_end - 1 if line_end >= 0 else 0
    return Version(old, start, len(old) - tail), Version(new, start, len(new) - tail)
