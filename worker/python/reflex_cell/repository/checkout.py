"""Runs git for patch.py and export.py on the unpacked tree, whose files are as a checkout has them.

A checkout converts some files by .gitattributes, while git's patches are to the files as they are
committed. So those files are converted back for the time of the patch.
"""

import filecmp
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath

from reflex_cell.repository import SCRATCH, TOP, Unusable, tree

_GIT_FOLDER = SCRATCH / "git"
_RULES = ".gitattributes"
_ATTRIBUTES = ("text", "eol", "ident", "working-tree-encoding")
_NO_VALUE = ("unspecified", "unset")
_NO_CONVERSION = "* -text !eol -ident !working-tree-encoding\n"


@contextmanager
def repository(hash_name: str) -> Iterator[None]:
    """Makes an empty repository for git(). It is outside the tree, which so cannot configure it."""
    for folder in ("refs", "objects", "info"):
        (_GIT_FOLDER / folder).mkdir(parents=True)
    (_GIT_FOLDER / "HEAD").write_text("ref: refs/heads/none\n")
    (_GIT_FOLDER / "config").write_text(
        f"[core]\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = {hash_name}\n"
    )
    try:
        yield
    finally:
        shutil.rmtree(_GIT_FOLDER)


def git(*arguments: str, given: bytes, converts: bool = False) -> tuple[int, str]:
    (_GIT_FOLDER / "info/attributes").write_text("" if converts else _NO_CONVERSION)
    places = (f"--git-dir={_GIT_FOLDER}", f"--work-tree={TOP}")
    return tree.tool("git", *places, *arguments, folder=TOP, given=given)


def _for_each(paths: Iterable[str], command: str, *arguments: str, converts: bool) -> str:
    if not (names := b"".join(os.fsencode(path) + b"\0" for path in sorted(paths))):
        return ""
    status, said = git(command, *arguments, "-z", "--stdin", given=names, converts=converts)
    if status:
        raise Unusable(f"the patch's files cannot be converted as {_RULES} says: {said}")
    return said


def _check_out(paths: set[str], converts: bool) -> None:
    for path in paths:  # git would leave a file alone that it has just read.
        (TOP / path).unlink()
    _for_each(paths, "checkout-index", converts=converts)


def is_file(path: str) -> bool:
    """Returns whether the path leads to a regular file of the tree, by way of no link."""
    return os.path.isfile(TOP / path) and os.path.realpath(TOP / path) == f"{TOP}/{path}"


def _conversions(paths: set[str]) -> dict[str, list[str]]:
    """Returns the values of the attributes for each of the files that a checkout converts."""
    folders = {folder for path in paths for folder in PurePath(path).parents}
    if not any(os.path.exists(TOP / folder / _RULES) for folder in folders):
        return {}
    said = _for_each(filter(is_file, paths), "check-attr", *_ATTRIBUTES, converts=True).split("\0")
    values: dict[str, list[str]] = {}
    for path, value in zip(said[::3], said[2::3]):
        values.setdefault(path, []).append(value)
    return {
        path: [text, eol, ident, encoding]
        for path, (text, eol, ident, encoding) in values.items()
        if eol == "crlf" or ident == "set" or encoding not in _NO_VALUE
    }


@contextmanager
def as_committed(named: set[str], kept: set[str]) -> Iterator[None]:
    """Within this, a patch's `named` files are as they are committed, except for those in `kept`.

    Afterwards they are as a checkout has them, and so is each file whose attributes have changed.
    """
    changes_rules = any(os.path.basename(path) == _RULES for path in named)
    paths = named | set(tree.stamps()) if changes_rules else named
    before = _conversions(paths)
    _for_each(before, "update-index", "--add", converts=True)
    # git never makes a patch against a file in its working-tree-encoding, so such a file is always
    # converted.
    kept = {path for path in kept & before.keys() if before[path][-1] in _NO_VALUE}
    _check_out((before.keys() & named) - kept, converts=False)
    yield
    _for_each(before.keys() & named, "update-index", "--force-remove", converts=False)
    after = _conversions(paths)
    due = {
        path
        for path in before.keys() | after.keys()
        if (path in named or before.get(path) != after.get(path)) and is_file(path)
    }
    in_index = before.keys() - named
    _for_each(due - in_index, "update-index", "--add", converts=False)
    _check_out(due, converts=True)


def _copy_out(paths: set[str], name: str, converts: bool) -> Path:
    """Writes files of the index to a new folder, and returns that folder."""
    _for_each(paths, "checkout-index", f"--prefix={SCRATCH / name}/", converts=converts)
    return SCRATCH / name


def _changed_by_checkout(paths: set[str], name: str) -> set[str]:
    """Returns the files that a checkout of the index would not give as the tree has them."""
    folder = _copy_out(paths, name, converts=True)
    return {path for path in paths if not filecmp.cmp(folder / path, TOP / path, shallow=False)}


def committed_forms(paths: set[str]) -> dict[str, Path]:
    """For those of the files that a checkout converts, returns copies with what git would store.

    A checkout of what is stored must give the very file that was judged. So a file that git's
    conversion would change for good, such as one with mixed line ends, is left out, and is stored
    as it is.
    """
    converted = set(_conversions(paths))
    _for_each(converted, "update-index", "--add", converts=True)
    stored = _copy_out(converted, "stored", converts=False)
    as_they_are = _changed_by_checkout(converted, "converted")
    _for_each(as_they_are, "update-index", "--force-remove", converts=False)
    _for_each(as_they_are, "update-index", "--add", converts=False)
    if lost := _changed_by_checkout(as_they_are, "unconverted"):
        raise Unusable(
            f"no commit gives {min(lost)} as the patch leaves it, since {_RULES} converts that "
            "file; make the patch with `git diff`"
        )
    return {path: stored / path for path in converted - as_they_are}
