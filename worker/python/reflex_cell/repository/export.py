"""The export job saves the files that a patch changes, for landing to commit. It executes nothing.

lib/rules/repository/export.h describes the file that it saves.
"""

import os
import shutil
import stat
from pathlib import Path
from typing import BinaryIO

from reflex_cell.repository import KEPT, PATCH, TOP, Unusable
from reflex_cell.repository import checkout, patch, patched_tree, text_of, tree

_SAVED = KEPT / "changes"
_DELETED, _FILE, _EXECUTABLE, _LINK = 0, 0o100644, 0o100755, 0o120000
_NAMES_MAX = 5


def _check_is_whole(given: bytes) -> None:
    """Refuses a patch that means more than its files show, since only those would land."""
    if patch.moves_submodule(given):
        raise Unusable(
            "the patch changes a submodule, whose files no test has seen; push that change with git"
        )
    if names := patch.left_out(given):
        raise Unusable(
            f"the diff names {', '.join(names[:_NAMES_MAX])} without the content, so only a part "
            "of the change would land; make it with `git diff --binary`"
        )


def _write_header(saved: BinaryIO, mode: int, size: int, path: str) -> None:
    saved.write(b"%o %d %b\0" % (mode, size, os.fsencode(path)))


def _write_file(saved: BinaryIO, path: str, content: Path) -> None:
    mode = os.lstat(TOP / path).st_mode
    if stat.S_ISLNK(mode):
        target = os.fsencode(os.readlink(TOP / path))
        _write_header(saved, _LINK, len(target), path)
        saved.write(target)
        return
    kind = _EXECUTABLE if mode & stat.S_IXUSR else _FILE
    _write_header(saved, kind, content.stat().st_size, path)
    with content.open("rb") as file:
        shutil.copyfileobj(file, saved)


def _export() -> str:
    tree.unpack()
    tree.settle(with_times=False)
    given = PATCH.read_bytes()
    _check_is_whole(given)
    written, deleted, after = patched_tree.apply(tree.stamps())
    digest = tree.digest(after)
    with checkout.repository(patch.hash_name(given)):
        converted = checkout.committed_forms(set(written))
    KEPT.mkdir(exist_ok=True)
    with _SAVED.open("wb") as saved:
        for path in deleted:
            _write_header(saved, _DELETED, 0, path)
        for path in written:
            _write_file(saved, path, converted.get(path, TOP / path))
    return digest


def run() -> dict[str, str]:
    try:
        return {"tree": _export()}
    except Unusable as error:
        return {"unusable": text_of(str(error), 900)}
