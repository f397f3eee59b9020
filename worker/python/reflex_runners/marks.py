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


def offsets_of(line_counts: dict[str, int]) -> dict[str, int]:
    """A line's place in the array is its number plus its file's offset."""
    offsets, size = {}, 0
    for name, count in line_counts.items():
        offsets[name] = size - RAN_UNWATCHED
        size = offsets[name] + count + 1
    return offsets


class Marks:
    def __init__(self, path: str, line_counts: dict[str, int]) -> None:
        """The array is the file at `path`, which is made if need be."""
        self.line_counts, self.offsets = line_counts, offsets_of(line_counts)
        size = 1 + max((self.offsets[name] + it for name, it in line_counts.items()), default=0)
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
        try:
            os.ftruncate(descriptor, size)
            self.array = mmap.mmap(descriptor, size)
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
