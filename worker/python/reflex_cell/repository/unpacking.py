"""Unpacks a repository for the worker to keep (worker/slot/kept_tree.h). It runs nothing of it.

The slot gives this cell either the whole tar stream, or an earlier tree (its *base*) and those
pieces of the stream that the base's lacks. Either way, TOP and the index end up as if the whole
stream had been unpacked. The worker keeps what the cell has written.
"""

import json
import os
import re
import stat
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from reflex_cell.repository import TOP, Unusable, tar_stream, text_of, tree, tree_index
from reflex_cell.repository.tar_stream import NotPlain, Piece, Stream
from reflex_cell.repository.tree_index import HISTORY, KEPT_FOLDER, NEW_FOLDER, USUAL_TIME_S, Index

_TARBALL = Path("/sandbox/tarball")
_PIECES = Path("/sandbox/pieces")
_CHANGED = Path("/sandbox/changed")
# `reflex ci` lists the files here from the oldest on. A NUL ends each path, and another comes
# before a later time.
_TIMES = HISTORY + "reflex-times"
# A smaller tree is unpacked whole as quickly.
_BASE_BYTES_MIN = 256 << 10
# A tree is unpacked whole if more than one in this many of its base's entries must be rewritten.
_CHANGES_SHARE = 8

# How many seconds after the usual time each file's is.
_Steps = dict[str, int]


def _extract(tarball: Path) -> None:
    status, said = tree.tool("tar", "-xf", tarball, "--no-same-owner", folder=TOP)
    if status:
        raise Unusable(f"the repository cannot be unpacked: {said.splitlines()[0]}")


def _set_time(path: str, step: int) -> None:
    os.utime(f"{TOP}/{path}", (USUAL_TIME_S + step,) * 2, follow_symlinks=False)


def _moves(order: bytes, earlier: _Steps) -> tuple[_Steps, bool]:
    """Gives the files times in the order that they had, which is all that make goes by. As far as
    that order allows, a file keeps its `earlier` time. That has every file, and is used up.

    Returns the times that change, and whether any file then has another than the usual time."""
    moves, step, is_later, take = {}, -1, True, earlier.pop
    for path in os.fsdecode(order).split("\0"):
        if not path:
            is_later = True
        elif (was := take(path, None)) is not None:
            if is_later:
                step, is_later = was if was > step else step + 1, False
            if step != was:
                moves[path] = step
    return moves | {path: 0 for path, was in earlier.items() if was}, step > 0


def _survey(prefix: str, found: dict[str, os.stat_result]) -> Iterator[tuple[str, bool]]:
    """Resets modes, which the tree's hash does not cover, and adds each file and link to `found`.
    Yields each folder after those in it, with whether there is any file beneath it."""
    os.chmod(f"{TOP}/{prefix}", 0o755)
    count = len(found)
    for entry in list(os.scandir(f"{TOP}/{prefix}")):
        path, status = prefix + entry.name, entry.stat(follow_symlinks=False)
        if stat.S_ISDIR(status.st_mode):
            yield from _survey(f"{path}/", found)
            continue
        if stat.S_ISREG(status.st_mode):
            mode = 0o755 if status.st_mode & stat.S_IXUSR else 0o644
            if stat.S_IMODE(status.st_mode) != mode:
                os.chmod(entry.path, mode)
        elif not stat.S_ISLNK(status.st_mode):
            raise Unusable(f"{path} is not a file, a link or a folder")
        found[path] = status
    yield prefix, len(found) > count


def _take_order() -> bytes:
    """Returns the list of times, and removes it from the tree."""
    order = (TOP / _TIMES).read_bytes() if (TOP / _TIMES).is_file() else b""
    (TOP / _TIMES).unlink()
    with suppress(OSError):  # It has the history too.
        (TOP / HISTORY).rmdir()
    return order


def _is_indexed(path: str) -> bool:
    return not path.endswith("/") and not path.startswith(HISTORY)


def _keep_as_base(files: Iterable[str], folders: Iterable[str], steps: _Steps) -> bool:
    """Keeps the stream and its entries' places, if it is plain and is all that tar unpacked."""
    size = _TARBALL.stat().st_size
    if size < _BASE_BYTES_MIN:
        return False
    try:
        paths, offsets = Stream([Piece(os.open(_TARBALL, os.O_RDONLY), 0, size)]).entries()
    except NotPlain:
        return False
    if len(set(paths)) < len(paths) or set(paths) - set(folders) != set(files):
        return False
    # marshal stores a string once if both have the same object, and so reads half as many.
    times = {path: steps.get(path, 0) for path in paths if _is_indexed(path)}
    tree_index.write(NEW_FOLDER / "entries", (paths, array("q", offsets).tobytes(), times))
    _TARBALL.rename(NEW_FOLDER / "stream")
    return True


def _unpack_whole() -> bool:
    """Returns whether the tree can serve as a base."""
    TOP.mkdir()
    _extract(_TARBALL)
    found: dict[str, os.stat_result] = {}
    folders = dict(_survey("", found))
    # The tree's hash takes the files in order, which is far quicker if they lie so in memory.
    files = {
        path: tree_index.fingerprint(f"{TOP}/{path}", found[path].st_mode)
        for path in sorted(filter(_is_indexed, found))
    }
    steps, _ = _moves(_take_order() if _TIMES in found else b"", dict.fromkeys(files, 0))
    for path, step in steps.items():
        _set_time(path, step)
    empty = tree.remove_empty_folders(
        it for it, has_files in folders.items() if it and not (has_files or it.startswith(HISTORY))
    )
    for folder in folders:
        with suppress(FileNotFoundError):  # It was empty, or had only the list of times.
            _set_time(folder, 0)
    has_times = bool(steps) or any(found[path].st_mtime != USUAL_TIME_S for path in files)
    tree_index.save(Index(files, empty, has_times))
    return _keep_as_base(found, folders, steps)


def _parents(path: str) -> Iterator[str]:
    """Yields the folders that lead to an entry, each with its slash."""
    while path := path.removesuffix("/").rpartition("/")[0]:
        yield f"{path}/"


class _Difference:
    """Compares the new stream with the base's. It reads only entries near where they differ."""

    def __init__(self) -> None:
        self._fds = [os.open(it, os.O_RDONLY) for it in (_TARBALL, KEPT_FOLDER / "stream")]
        pieces = json.loads(_PIECES.read_bytes())
        self.stream = Stream([Piece(self._fds[of_base], *place) for of_base, *place in pieces])
        self._paths, offsets, self.steps = tree_index.read(KEPT_FOLDER / "entries")
        self._offsets = array("q", offsets)
        self._numbers = dict(zip(self._paths, range(len(self._paths))))
        self.changes_max = len(self._paths) // _CHANGES_SHARE + 1
        # Where each entry that must be extracted starts and ends, by its path.
        self.changed: dict[str, tuple[int, int]] = {}
        # A byte for each of the base's entries, which is 1 if the new stream has it too.
        self._is_same = bytearray(len(self._paths))
        self._compare()
        if any(map(self.is_same, self.changed)):
            raise NotPlain
        self.stale = {self._paths[it.start()] for it in re.finditer(b"\0", self._is_same)}

    def is_same(self, path: str) -> bool:
        return path in self._numbers and bool(self._is_same[self._numbers[path]])

    def _mark_same(self, first: int, after: int) -> None:
        if 1 in self._is_same[first:after]:  # The new stream has an entry twice.
            raise NotPlain
        self._is_same[first:after] = b"\1" * (after - first)

    def _compare(self) -> None:
        position = 0
        while True:
            fd, offset, size = self.stream.piece_from(position)
            first = bisect_left(self._offsets, offset)
            after = bisect_right(self._offsets, offset + size) - 1
            if fd == self._fds[1] and first < after and self._offsets[first] == offset:
                self._mark_same(first, after)
                position += self._offsets[after] - offset
                continue
            if not (entry := self.stream.entry_at(position)):
                return
            path, end = entry
            if self._is_in_base(path, position, end):
                self._mark_same(self._numbers[path], self._numbers[path] + 1)
            elif path in self.changed or len(self.changed) > self.changes_max:
                raise NotPlain
            else:
                self.changed[path] = (position, end)
            position = end

    def _is_in_base(self, path: str, start: int, end: int) -> bool:
        if (number := self._numbers.get(path)) is None:
            return False
        offset: int = self._offsets[number]
        if self._offsets[number + 1] - offset != end - start:
            return False
        for block in self.stream.blocks(start, end):
            if block != os.pread(self._fds[1], len(block), offset):
                return False
            offset += len(block)
        return True

    def take_times_anew(self) -> None:
        """The base's files lack the list of times, so it is extracted even if it is the same."""
        if self.is_same(_TIMES):
            offset = self._offsets[self._numbers[_TIMES]]
            size = self._offsets[self._numbers[_TIMES] + 1] - offset
            self.changed[_TIMES] = self.stream.extend(Piece(self._fds[1], offset, size))


def _remove_stale(difference: _Difference) -> None:
    folders = {folder for path in difference.stale for folder in _parents(path)}
    for path in difference.stale - {_TIMES}:
        if path.endswith("/"):
            folders.add(path)
        else:
            (TOP / path).unlink()
    tree.remove_empty_folders(it for it in folders if not difference.is_same(it))


def _extract_changed(difference: _Difference) -> None:
    """No entry may lie beneath a file or a link, nor take another's place. What tar then does
    would depend on their order."""
    changed = difference.changed
    for path in changed:
        names = [it[:-1] for it in (path, *_parents(path)) if it.endswith("/")]
        if any(name in changed or difference.is_same(name) for name in names):
            raise NotPlain
        if not path.endswith("/") and os.path.lexists(TOP / path):
            raise NotPlain
    with _CHANGED.open("wb") as file:
        for start, end in changed.values():
            file.writelines(difference.stream.blocks(start, end))
        file.write(tar_stream.END)
    _extract(_CHANGED)


def _unpack_changes() -> None:
    base, difference = tree_index.load(), _Difference()
    difference.take_times_anew()
    tree.add_empty_folders()
    _remove_stale(difference)
    _extract_changed(difference)
    files, times = base.files, difference.steps
    for path in difference.stale:
        files.pop(path, None)
        times.pop(path, None)
    for path in filter(_is_indexed, difference.changed):
        files[path] = tree_index.fingerprint(f"{TOP}/{path}", (TOP / path).lstat().st_mode)
        times[path] = 0

    moves, has_times = _moves(_take_order() if _TIMES in difference.changed else b"", times)
    if len(moves) > difference.changes_max:
        raise NotPlain
    for path, step in moves.items():
        _set_time(path, step)
    empty = tree.remove_empty_folders(tree.written_folders())
    for folder in ("", *tree.written_folders()):
        _set_time(folder, 0)
    tree_index.save(Index(files, empty, has_times))
    # A job on the new tree must find nothing of the base's.
    (NEW_FOLDER / "stream").unlink()
    (NEW_FOLDER / "entries").unlink()


def run() -> dict[str, Any]:
    """Without `is_base` in the report, the slot tries again with the whole stream, if it had given
    only pieces."""
    try:
        if not _PIECES.exists():
            return {"is_base": _unpack_whole()}
        _unpack_changes()
        return {"is_base": False}
    except NotPlain:
        return {}
    except Unusable as error:
        return {"unusable": text_of(str(error), 900)}
