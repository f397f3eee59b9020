"""Reads the files of both sides. The old side is the new one, with the change taken back.

Most changes need only their own files. The whole tree is searched when something looks wrong.
"""

import os
import re
from collections.abc import Iterator
from functools import cached_property

from reflex_cell.evidence import Budget, Side
from reflex_cell.evidence.static import Unchecked
from reflex_cell.evidence.subject import File, Subject

FILE_BYTES_MAX = 8 << 20
_NOT_SOURCE = {".git", "node_modules", "__pycache__", "site-packages"}


def _lines(content: bytes | None) -> set[bytes]:
    return {it.strip() for it in (content or b"").splitlines()} - {b""}


class Tree:
    def __init__(self, subject: Subject, budget: Budget) -> None:
        self.top, self._budget, self._has_old = subject.top("new"), budget, subject.has_old
        self.changed = {it.path: it for it in subject.files}

    def read(self, side: Side, path: str) -> bytes | None:
        if side == "old" and (path in self.changed or not self._has_old):
            return self.changed[path].old if path in self.changed else None
        if side == "new" and path in self.changed and self.changed[path].new:
            return self.changed[path].new
        place = os.path.join(self.top, path)
        try:
            if os.path.isfile(place):
                with open(place, "rb") as file:
                    return file.read(FILE_BYTES_MAX)
        except OSError:
            pass
        return None

    def is_folder(self, side: Side, path: str) -> bool:
        files = self.changed.values() if side == "old" else ()
        was = any(it.old is not None and it.path.startswith(f"{path}/") for it in files)
        return was or os.path.isdir(self.top / path)

    def beside(self, path: str) -> list[str]:
        """Returns the names in a file's folder, on the new side."""
        folder = (self.top / path).parent
        return os.listdir(folder) if folder.is_dir() else []

    def _spend(self) -> None:
        if not self._budget.left:
            raise Unchecked("the time ran out while the repository was searched")

    @cached_property
    def paths(self) -> list[str]:
        """The new side's files."""
        found = []
        for folder, folders, names in os.walk(self.top):
            self._spend()
            folders[:] = set(folders) - _NOT_SOURCE
            prefix = f"{folder}/"[len(str(self.top)) + 1 :]
            found += [prefix + it for it in names]
        return sorted(found)

    def search(
        self, side: Side, pattern: str, paths: str = r"\.py$"
    ) -> Iterator[tuple[str, bytes]]:
        """Yields the path and the content of each file that matches both expressions."""
        wanted = re.compile(os.fsencode(pattern), re.MULTILINE)
        for path in filter(re.compile(paths).search, dict.fromkeys([*self.changed, *self.paths])):
            self._spend()
            if (content := self.read(side, path)) and wanted.search(content):
                yield path, content

    def has(self, pattern: str, paths: str = r"\.py$") -> bool:
        return any(self.search("new", pattern, paths))

    def earlier(self, file: File) -> File | None:
        """Returns the file itself if the base has it, or else the one that it was moved from."""
        if file.old is not None:
            return file
        lines, suffix = _lines(file.new), os.path.splitext(file.path)[1]
        gone = [it for it in self.changed.values() if it.new is None and it.path.endswith(suffix)]
        shared = {it.path: len(lines & _lines(it.old)) for it in gone}
        best = max(gone, key=lambda it: shared[it.path], default=None)
        return best if best and 2 * shared[best.path] >= max(len(lines), 1) else None
