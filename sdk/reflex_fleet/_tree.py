"""Writes a repository as a tar stream, for the plans that upload one.

The stream has the files that the `reflex` command would send (cli/pack/), so that a base which was
pinned by the command matches one that is uploaded from here.
"""

from __future__ import annotations

import io
import itertools
import os
import stat
import tarfile
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from . import _git, _history

_NEVER_SENT = set(".git .hg .svn .reflex .tox .nox .mypy_cache .pytest_cache __pycache__".split())
#: The cell reads this entry and removes it. No file of a tree has a path that begins with .git/.
_TIMES_PATH = ".git/reflex-times"
_SUBMODULE = "160000"
#: Every entry has this time, so the same files make the same stream, which is stored only once.
_TIME = 946684800


def write(repo: Path, base: str | None, out: IO[bytes], patch: Path | None = None) -> None:
    """Writes the revision `base` (by default HEAD), or else the files of a folder with no commit.

    `patch` is the file of the diff, which is left out if it lies untracked in the folder.
    """
    if not repo.is_dir():
        raise NotADirectoryError(f"{repo} is not a folder")
    folder = repo.resolve()
    location = _git.find(folder, base or "HEAD")
    with tarfile.open(fileobj=out, mode="w", format=tarfile.GNU_FORMAT) as tar:
        if location and location.id:
            _add_commit(tar, location, location.id, "")
        elif base and location:
            raise ValueError(f"cannot find the revision {base!r} in {repo}")
        elif base:
            raise ValueError(f"{repo} is a plain folder, which has no revision {base!r}")
        else:
            paths = _list_working_tree(folder) if location else _list_folder(folder)
            excluded = patch and patch.resolve()
            for path in sorted(it for it, is_tracked in paths if is_tracked or it != excluded):
                _add_from_disk(tar, path, path.relative_to(folder).as_posix())
        if not tar.getmembers():
            raise ValueError(f"{repo} has no files to send" + (f" at {base!r}" if base else ""))
        _add_history(tar, location, base or "HEAD", is_on_disk=not (location and location.id))


def write_working(repo: Path, out: IO[bytes]) -> None:
    """Writes a folder as it is on disk, for CI.

    A build also depends on which folders exist and on which files are newer, so the stream has
    the empty folders and the order of the files' times too.
    """
    if not repo.is_dir():
        raise NotADirectoryError(f"{repo} is not a folder")
    top = repo.resolve()
    location = _git.find(top, "HEAD")
    is_in_git = location is not None
    listed = _list_working_tree(top) if is_in_git else _list_folder(top)
    files = sorted({path for path, _ in listed if path.is_symlink() or path.is_file()})
    if not files:
        raise ValueError(f"{repo} has no files to send")
    with tarfile.open(fileobj=out, mode="w", format=tarfile.GNU_FORMAT) as tar:
        for path in sorted(_list_subfolders(top, _ignored(top) if is_in_git else None)):
            entry = tarfile.TarInfo(path.relative_to(top).as_posix())
            entry.mtime, entry.type, entry.mode = _TIME, tarfile.DIRTYPE, 0o755
            tar.addfile(entry)
        for path in files:
            _add_from_disk(tar, path, path.relative_to(top).as_posix())
        times = _order_of_times(top, files)
        _add(tar, _TIMES_PATH, 0, len(times), io.BytesIO(times))
        _add_history(tar, location, "HEAD", is_on_disk=True)


def _add_history(
    tar: tarfile.TarFile, location: _git.Location | None, revision: str, is_on_disk: bool
) -> None:
    for path, content in _history.files(location, revision, is_on_disk).items():
        _add(tar, path, 0, len(content), io.BytesIO(content))


def _order_of_times(top: Path, files: list[Path]) -> bytes:
    """Lists the files from the oldest on. A NUL ends each path, and another precedes a later time.

    With times in the entries' own headers, a fresh clone would share no chunk with the one before.
    """
    dated = sorted((path.lstat().st_mtime_ns, os.fsencode(path.relative_to(top))) for path in files)
    groups = itertools.groupby(dated, key=lambda each: each[0])
    return b"\0".join(b"".join(name + b"\0" for _, name in group) for _, group in groups)


def _ignored(folder: Path) -> set[Path]:
    """Returns the paths that git ignores, less the folders that only hold ignored files."""
    asked = ("ls-files", "-z", "--others", "--ignored", "--directory", "--exclude-standard")
    listed = {folder / name for name in _git.reader(folder).run(*asked).split("\0")[:-1]}
    return listed - {parent for path in listed for parent in path.parents}


def _list_subfolders(folder: Path, ignored: set[Path] | None) -> Iterator[Path]:
    """Yields the folders to send. `ignored` is None in a plain folder."""
    for path in folder.iterdir():
        if path.is_symlink() or not path.is_dir() or _is_unwanted(path) or path in (ignored or ()):
            continue
        yield path
        is_repository = ignored is not None and (path / ".git").exists()
        yield from _list_subfolders(path, _ignored(path) if is_repository else ignored)


def _add(tar: tarfile.TarFile, path: str, mode: int, size: int, content: IO[bytes] | None) -> None:
    entry = tarfile.TarInfo(path)
    entry.mtime, entry.size, entry.mode = _TIME, size, 0o755 if mode & stat.S_IXUSR else 0o644
    tar.addfile(entry, content)


def _add_link(tar: tarfile.TarFile, path: str, target: str) -> None:
    entry = tarfile.TarInfo(path)
    entry.mtime, entry.type, entry.linkname, entry.mode = _TIME, tarfile.SYMTYPE, target, 0o755
    tar.addfile(entry)


def _add_from_disk(tar: tarfile.TarFile, path: Path, name: str) -> None:
    if path.is_symlink():
        _add_link(tar, name, os.readlink(path))
    elif path.is_file():
        with path.open("rb") as content:
            _add(tar, name, path.stat().st_mode, path.stat().st_size, content)


def _is_unwanted(path: Path) -> bool:
    return path.name in _NEVER_SENT or (not path.is_symlink() and (path / "pyvenv.cfg").exists())


def _list_folder(folder: Path) -> Iterator[tuple[Path, bool]]:
    """Yields each file and link of a plain folder, paired with False since git tracks none."""
    for path in folder.iterdir():
        if _is_unwanted(path):
            continue
        if path.is_dir() and not path.is_symlink():
            yield from _list_folder(path)
        else:
            yield path, False


def _list_working_tree(folder: Path) -> Iterator[tuple[Path, bool]]:
    """Yields each file and link that git does not ignore, and whether git tracks it."""
    asked = ("ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard")
    for line in set(_git.reader(folder).run(*asked).split("\0")[:-1]):
        path, is_tracked = folder / line[2:], not line.startswith("?")
        way = [folder / it for it in Path(line[2:]).parents[:-1]]
        if any(it.is_symlink() for it in way):
            continue
        if not is_tracked and any(map(_is_unwanted, [*way, path])):
            continue
        if not path.is_symlink() and (path / ".git").exists():
            yield from _list_working_tree(path)
        else:
            yield path, is_tracked


def _add_submodule(tar: tarfile.TarFile, folder: Path, commit: str, sent: str) -> None:
    location = _git.find(folder, f"{commit}^{{commit}}") if (folder / ".git").exists() else None
    if location and location.id:
        _add_commit(tar, location, location.id, f"{sent}/")
    else:
        warnings.warn(f"the submodule {sent} is not checked out, so it is empty")


def _add_commit(tar: tarfile.TarFile, location: _git.Location, revision: str, sent: str) -> None:
    """Adds a commit's files. `sent` is their folder in the stream: empty, or ending in a slash."""
    paths, has_files = [location.prefix] if location.prefix else [], False
    with _git.scratch(location, revision) as git, tempfile.TemporaryFile() as archive:
        for line in git.run("ls-tree", "-r", "-z", revision, "--", *paths).split("\0")[:-1]:
            about, path = line.split("\t", 1)
            if not about.startswith(_SUBMODULE):
                has_files = True
            elif inside := path[len(location.prefix) :]:
                _add_submodule(tar, location.folder / inside, about.split()[2], sent + inside)
        if not has_files:
            return
        git.run("archive", "--format=tar", revision, "--", *paths, out=archive)
        archive.seek(0)
        with tarfile.open(fileobj=archive, mode="r:") as exported:
            for entry in exported:
                name = sent + entry.name[len(location.prefix) :]
                if entry.issym():
                    _add_link(tar, name, entry.linkname)
                elif entry.isfile():
                    _add(tar, name, entry.mode, entry.size, exported.extractfile(entry))
