"""A patch, as the checks of evidence see it.

The new side is the job's own tree, TOP. The old side is a mirror of it, with the base's version of
each changed file. reflex_probe/elsewhere.py keeps the old side's imports out of TOP.
"""

import os
import re
import socket
import sys
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any

import reflex_probe
from reflex_cell.evidence import Side, mirror
from reflex_cell.evidence.case import Terms
from reflex_cell.evidence.children import Child
from reflex_cell.evidence.subject import File, Process
from reflex_cell.repository import GIVEN, SCRATCH, TOP, patched_tree, remove, tree
from reflex_cell.repository.tree_index import ORIGINAL

_SIDES = SCRATCH / "sides"
_GIVEN_NAMES = ("reach", "coverage.old", "coverage.new")
_TEST = re.compile(r"(^|/)(tests?|testing)/|(^|/)(test_[^/]*|[^/]*_tests?|tests?|conftest)\.py$")
_FILE_BYTES_MAX = 8 << 20


def _content(top: Path, path: str) -> bytes | None:
    """A link has no content of its own, and a file too large to judge counts as empty."""
    place = top / path
    if not os.path.isfile(place) or os.path.realpath(place) != str(place):
        return None
    return place.read_bytes() if place.stat().st_size <= _FILE_BYTES_MAX else b""


class PatchSubject:
    has_old = True

    def __init__(self, terms: Terms) -> None:
        self._terms = terms
        self._changes = patched_tree.unpack()
        paths, tests = sorted(self._changes.written + self._changes.deleted), set(terms.test_files)
        self.files = [
            File(it, _content(ORIGINAL, it), _content(TOP, it), it in tests) for it in paths
        ]
        self.given = {it: (GIVEN / it).read_bytes() for it in _GIVEN_NAMES if (GIVEN / it).exists()}
        remove(GIVEN)

    def _mirror(self, name: str, files: list[File]) -> Path:
        copy = _SIDES / name / TOP.name
        if not copy.exists():
            places = {it.path: ORIGINAL / it.path for it in files}
            others = {path: it if os.path.lexists(it) else None for path, it in places.items()}
            mirror.make(TOP, copy, self._changes.stamps, others)
        return copy

    def top(self, side: Side) -> Path:
        return TOP if side == "new" else self._mirror("old", self.files)

    @cached_property
    def _roots(self) -> list[Path]:
        return tree.import_roots()

    def module_of(self, path: str) -> str | None:
        root = next(it for it in self._roots if (TOP / path).is_relative_to(it))
        parts = (TOP / path).relative_to(root).with_suffix("").parts
        parts = parts[:-1] if parts[-1] == "__init__" else parts
        is_fit = PurePath(path).suffix == ".py" and all(map(str.isidentifier, parts))
        return ".".join(parts) if is_fit and parts else None

    def test_files(self, side: Side) -> list[str]:
        paths = {it for it in self._changes.stamps if _TEST.search(it)}
        for file in self.files:
            paths.discard(file.path)
            if file.is_test and getattr(file, side) is not None:
                paths.add(file.path)
        return sorted(it for it in paths if it.endswith(".py"))

    def start(self, side: Side, entry: str, argument: Any) -> Process:
        top = self.top(side)

        def work(channel: socket.socket) -> None:
            os.chdir(top)
            sys.path[:0] = [str(top / it.relative_to(TOP)) for it in self._roots]
            reflex_probe.find(entry)(channel, argument)

        return Child(work)
