"""Unpacks a job's repository into TOP, and lists and hashes the files that are in it."""

import hashlib
import os
import shutil
import stat
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from reflex_cell.repository import SCRATCH, TARBALL, TOP, Unusable

_USUAL_TIME_S = 946684800
# `reflex ci` lists the files here from the oldest on. A NUL ends each path, and another comes
# before a later time.
_TIMES = TOP / ".git/reflex-times"

# Each path's mode, inode and time, which change when the file or link is written or replaced.
Stamps = dict[str, tuple[int, int, int]]


def tool(*command: str | Path, folder: Path, given: bytes = b"") -> tuple[int, str]:
    """Runs tar or git. Returns its status, with its output or, if it failed, its complaints."""
    environment = {"PATH": "/usr/bin", "LC_ALL": "C"}
    environment |= {"GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}
    try:
        done = subprocess.run(
            command, cwd=folder, env=environment, input=given, capture_output=True
        )
    except FileNotFoundError:
        raise RuntimeError(f"the worker has no {command[0]}; install Debian's") from None
    if done.returncode:
        return done.returncode, done.stderr.decode(errors="replace").strip()
    return 0, os.fsdecode(done.stdout)


def _restore_times() -> None:
    """Gives the files times in the order that they had, which is all that make goes by."""
    for step, paths in enumerate(_TIMES.read_bytes().split(b"\0\0")):
        times = (_USUAL_TIME_S + step, _USUAL_TIME_S + step)
        for path in filter(None, paths.split(b"\0")):
            with suppress(OSError):  # A tar stream from elsewhere may list anything.
                os.utime(TOP / os.fsdecode(path), times, follow_symlinks=False)
    remove(_TIMES.parent)


def unpack() -> None:
    TOP.mkdir()
    SCRATCH.mkdir()
    status, said = tool("tar", "-xf", TARBALL, "--no-same-owner", folder=TOP)
    if status:
        advice = "; raise its memory limit" if "No space" in said or "Wrote only" in said else ""
        raise Unusable(f"the repository cannot be unpacked: {said.splitlines()[0]}{advice}")
    TARBALL.unlink()
    if _TIMES.is_file():
        _restore_times()


def set_aside(paths: Iterable[str]) -> dict[str, Path]:
    """Makes a hard link to each file, which keeps its old content since git replaces what it
    patches. Returns the links by the files' paths."""
    kept = {path: SCRATCH / f"base.{number}" for number, path in enumerate(paths)}
    for path, place in kept.items():
        os.link(TOP / path, place, follow_symlinks=False)
    return kept


def settle(folder: str = str(TOP), with_times: bool = True) -> bool:
    """Resets modes and times and removes empty folders, which the tree's hash does not cover.

    Otherwise two bases with one hash could test differently: pytest takes a folder with an empty
    bin/activate/ for a virtual environment, and make takes an empty test/ for its target. Returns
    whether the folder has any file.
    """
    os.chmod(folder, 0o755)
    has_files = False
    for entry in list(os.scandir(folder)):
        status = entry.stat(follow_symlinks=False)
        if stat.S_ISDIR(status.st_mode):
            if not settle(entry.path, with_times):
                os.rmdir(entry.path)
                continue
        elif stat.S_ISREG(status.st_mode):
            mode = 0o755 if status.st_mode & stat.S_IXUSR else 0o644
            if stat.S_IMODE(status.st_mode) != mode:
                os.chmod(entry.path, mode)
        elif not stat.S_ISLNK(status.st_mode):
            raise Unusable(f"{os.path.relpath(entry.path, TOP)} is not a file, a link or a folder")
        if with_times and status.st_mtime != _USUAL_TIME_S:
            os.utime(entry.path, (_USUAL_TIME_S, _USUAL_TIME_S), follow_symlinks=False)
        has_files = True
    return has_files


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


def _walk(folder: str, prefix: str) -> Iterator[tuple[str, os.stat_result]]:
    try:
        entries = list(os.scandir(folder))
    except OSError:  # a test has locked or removed it
        return
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(entry.path, f"{prefix}{entry.name}/")
        else:
            yield prefix + entry.name, entry.stat(follow_symlinks=False)


def stamps() -> Stamps:
    return {path: (it.st_mode, it.st_ino, it.st_mtime_ns) for path, it in _walk(str(TOP), "")}


def written_since(before: Stamps, now: Stamps) -> list[str]:
    return sorted(path for path, stamp in now.items() if before.get(path) != stamp)


def digest(files: Stamps) -> str:
    """The SHA-256 of "KIND SHA-256 PATH\\0" for each file, in the order of their paths' bytes."""
    whole = hashlib.sha256()
    for path in sorted(files, key=os.fsencode):
        mode = files[path][0]
        if stat.S_ISLNK(mode):
            kind, own = "link", hashlib.sha256(os.fsencode(os.readlink(TOP / path)))
        else:
            kind = "program" if mode & stat.S_IXUSR else "file"
            with open(f"{TOP}/{path}", "rb") as file:
                own = hashlib.file_digest(file, "sha256")
        whole.update(os.fsencode(f"{kind} {own.hexdigest()} {path}\0"))
    return whole.hexdigest()


def import_roots() -> list[Path]:
    """Returns the folders in which an editable install would have Python look."""
    has_src = (TOP / "src").is_dir() and not (TOP / "src/__init__.py").exists()
    return [TOP / "src", TOP] if has_src else [TOP]
