"""A byte for each line of some files, in memory that processes share.

A process marks a line by storing 1 there. So what it has done is known even if it is then killed.
"""

from __future__ import annotations

import mmap
import os

# Each file has three more marks, which are numbered as if they were lines before its first.
LOADED, RAN_AS_SCRIPT, RAN_UNWATCHED = 0, -1, -2


def line_count(source: bytes) -> int:
    return len(source.splitlines())


class Marks:
    def __init__(self, path: str, line_counts: dict[str, int]) -> None:
        """The array is the file at `path`, which is made if need be."""
        self.line_counts = line_counts
        self.offsets: dict[str, int] = {}  # A line's place in the array is this plus its number.
        size = 0
        for name, count in line_counts.items():
            self.offsets[name] = size - RAN_UNWATCHED
            size = self.offsets[name] + count + 1
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NONBLOCK, 0o666)
        try:
            os.ftruncate(descriptor, size + 1)
            self.array = mmap.mmap(descriptor, size + 1)
        finally:
            os.close(descriptor)

    def take(self) -> dict[str, list[int]]:
        """Returns the marked lines of each file that has any, and clears them."""
        found: dict[str, list[int]] = {}
        for name, offset in self.offsets.items():
            place, end = offset + RAN_UNWATCHED, offset + self.line_counts[name] + 1
            while (place := self.array.find(b"\1", place, end)) >= 0:
                self.array[place] = 0
                found.setdefault(name, []).append(place - offset)
        return found
