"""Lays a task's files over the tree, whatever a patch has put in their places."""

import os
import shutil
from pathlib import Path, PurePath

from reflex_cell.repository import GIVEN, TOP, checkout, patch, remove, tree

_PATCH = GIVEN / "hidden/patch"
_FILES = GIVEN / "hidden/files"


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _clear(path: str) -> None:
    """Removes what is at the path. A file or a link in place of one of its folders goes too, so
    that nothing is written to somewhere else."""
    for folder in reversed(PurePath(path).parents[:-1]):
        if not _is_folder(TOP / folder):
            remove(TOP / folder)
            return
    remove(TOP / path)


def _base_has(path: str) -> bool:
    original = tree.original(path)
    folders = PurePath(path).parents[:-1]
    return (original.is_symlink() or original.is_file()) and all(
        _is_folder(tree.original(str(it))) for it in folders
    )


def _put(source: Path, path: str) -> None:
    """The copy gets the present time, so that no older bytecode or build stands in for it."""
    _clear(path)
    (TOP / path).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, TOP / path, follow_symlinks=False)


def _restore(paths: list[str]) -> None:
    for path in paths:
        if not _base_has(path):
            _clear(path)
    for path in filter(_base_has, paths):
        _put(tree.original(path), path)


def _lay_files() -> list[str]:
    paths = sorted(str(it.relative_to(_FILES)) for it in _FILES.rglob("*") if it.is_file())
    for path in paths:
        _put(_FILES / path, path)
        # A task's files come without their modes.
        is_program = _base_has(path) and os.access(tree.original(path), os.X_OK)
        is_script = (TOP / path).read_bytes().startswith(b"#!")
        (TOP / path).chmod(0o755 if is_program or is_script else 0o644)
    return paths


def _lay_patch() -> list[str]:
    given = _PATCH.read_bytes()
    paths = patch.named_paths(given)
    _restore(paths)
    patch.apply(given)
    return list(filter(checkout.is_file, paths))


def lay(restore: list[str]) -> list[str]:
    """Makes the files in `restore` the base's again. Returns the paths of the task's files."""
    _restore(restore)
    return _lay_patch() if _PATCH.exists() else _lay_files()
