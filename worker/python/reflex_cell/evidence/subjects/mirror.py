"""Makes a second tree beside a patched one, so that both sides of a patch can run at once.

A cell cannot mount, so the second tree is a copy. Copying a large tree would outlast the checks, so
there the folders that the patch left alone are links to the patched tree's own.
"""

import os
import shutil
from collections import Counter
from collections.abc import Collection
from pathlib import Path, PurePath

_COPIES_MAX = 600
_COPIED_BYTES_MAX = 1 << 20


def _folders_of(path: str) -> list[str]:
    return [str(it) for it in PurePath(path).parents][:-1]


def _put(source: Path, target: Path) -> None:
    """Copies a file or a link. It keeps the time, by which Python knows its bytecode."""
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy2(source, target, follow_symlinks=False)


def make(top: Path, copy: Path, paths: Collection[str], others: dict[str, Path | None]) -> None:
    """Makes `copy` like `top`, but with each path in `others` taken from there, or left out.

    `paths` are the tree's own files. What else is in `top`, such as node_modules, is linked.
    """
    sizes = Counter(folder for path in paths for folder in _folders_of(path))
    touched = {folder for path in others for folder in _folders_of(path)}
    copies_left = _COPIES_MAX
    due = [("", False)]
    for folder, is_paid_for in due:
        (copy / folder).mkdir(parents=True)
        entries = {os.path.join(folder, it.name): it for it in os.scandir(top / folder)}
        for path in sorted(entries.keys() - others.keys(), key=lambda it: (sizes[it], it)):
            entry = entries[path]
            if entry.is_dir(follow_symlinks=False):
                if path in touched or is_paid_for or entry.name == "__pycache__":
                    due.append((path, is_paid_for))
                    continue
                if 0 < sizes[path] <= copies_left:
                    copies_left -= sizes[path]
                    due.append((path, True))
                    continue
            elif entry.is_symlink() or (
                entry.is_file() and entry.stat().st_size <= _COPIED_BYTES_MAX
            ):
                shutil.copy2(entry, copy / path, follow_symlinks=False)
                continue
            (copy / path).symlink_to(entry.path)
    replace(copy, others)


def set_aside(top: Path, paths: Collection[str], folder: Path) -> dict[str, Path | None]:
    """Copies files to `folder`. Returns what replace() needs to put them back as they are now."""
    present = {it for it in paths if (top / it).is_symlink() or (top / it).is_file()}
    for path in present:
        _put(top / path, folder / path)
    return {it: folder / it if it in present else None for it in paths}


def replace(top: Path, sources: dict[str, Path | None]) -> None:
    """Puts each source at its path in `top`, and removes each path that has none."""
    for path in sources:
        if (top / path).is_symlink() or (top / path).is_file():
            (top / path).unlink()
        _remove_empty(top, _folders_of(path))
    for path, source in sources.items():
        if source:
            if (top / path).is_dir():  # The other side has a folder in the place of this file.
                shutil.rmtree(top / path)
            _put(source, top / path)


def _remove_empty(top: Path, folders: list[str]) -> None:
    """An empty folder would be a namespace package, which the other side does not have."""
    for folder in folders:
        if (top / folder).is_dir() and set(os.listdir(top / folder)) <= {"__pycache__"}:
            shutil.rmtree(top / folder)
