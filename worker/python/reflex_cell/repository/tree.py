"""A job's repository, in TOP: its files, their hash, and what the job has done to them.

The worker has unpacked the tree already (unpacking.py), and TOP is an overlay of it on the layer.
So these functions look only at the tree's index and at what the job has written. They never see
the layer's files, such as node_modules, unless the job changes them.
"""

import functools
import hashlib
import os
import shutil
import stat
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from reflex_cell.repository import SCRATCH, TOP, Unusable, history, origins, tree_index
from reflex_cell.repository.tree_index import HISTORY, ORIGINAL, USUAL_TIME_S, WRITTEN

# If the worker could not unpack the tree, this file says why.
_UNUSABLE = Path("/sandbox/unusable")

# A stamp for each file and link, which changes when that is written or replaced. Until then it is
# the index's fingerprint, and afterwards the mode, the inode and the time.
Stamps = dict[str, str | tuple[int, int, int]]

_index = functools.cache(tree_index.load)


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


def unpack() -> None:
    """Makes TOP ready. Every job calls this first."""
    if _UNUSABLE.exists():
        raise Unusable(_UNUSABLE.read_text())
    SCRATCH.mkdir(exist_ok=True)
    origins.record(_index().files, origins.catch_up(_index().files))
    history.prepare()  # This comes last, since it removes a .git that the index has as a file.


def original(path: str) -> Path:
    """Returns where a file of the tree can be read as it was sent."""
    return ORIGINAL / path


def set_aside(paths: Iterable[str]) -> dict[str, Path]:
    """Copies files before a patch changes them, and returns the copies by the files' paths."""
    kept = {path: SCRATCH / f"base.{number}" for number, path in enumerate(paths)}
    for path, place in kept.items():
        shutil.copy2(TOP / path, place, follow_symlinks=False)
    return kept


def _written() -> Iterator[tuple[str, os.stat_result]]:
    """Yields what the job has written. A folder comes before its content, and ends in a slash."""
    folders = [""]
    while folders:
        prefix = folders.pop()
        try:
            entries = os.scandir(f"{WRITTEN}/{prefix}")
            found = [(prefix + it.name, it.stat(follow_symlinks=False)) for it in entries]
        except OSError:  # Nothing has been written, or the folder is locked or too deep.
            continue
        for path, status in found:
            if not stat.S_ISDIR(status.st_mode):
                yield path, status
            elif f"{path}/" != HISTORY:
                folders.append(f"{path}/")
                yield f"{path}/", status


def written_folders() -> list[str]:
    return [path for path, _ in _written() if path.endswith("/")]


def remove_empty_folders(folders: Iterable[str]) -> list[str]:
    """Removes those of `folders` that have no file beneath them, and returns them in order."""
    removed = []
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):  # It is not empty.
            (TOP / folder).rmdir()
            removed.append(folder)
    return removed[::-1]


def add_empty_folders() -> None:
    """Makes the empty folders that were sent, for a job whose result need not follow the hash."""
    touched = set()
    for folder in _index().empty_folders:
        with suppress(OSError):  # The layer or a cache has something there.
            (TOP / folder).mkdir()
            touched |= {TOP / folder, (TOP / folder).parent}
    for path in touched:
        os.utime(path, (USUAL_TIME_S, USUAL_TIME_S))


def settle(with_times: bool = True) -> None:
    """Resets times and removes empty folders, which the tree's hash does not cover.

    Otherwise two bases with one hash could test differently: pytest takes a folder with an empty
    bin/activate/ for a virtual environment, and make takes an empty test/ for its target. To reset
    a file's time, the overlay copies the file. But a commit's files have the usual time already.
    """
    remove_empty_folders(written_folders())
    if with_times and _index().has_times:
        for path, stamp in stamps().items():
            if isinstance(stamp, str):
                os.utime(TOP / path, (USUAL_TIME_S, USUAL_TIME_S), follow_symlinks=False)


def _is_opaque(folder: str) -> bool:
    """Returns whether the job has removed this folder and made it anew."""
    try:
        return os.getxattr(WRITTEN / folder, "user.overlay.opaque") == b"y"
    except OSError:
        return False


def stamps() -> Stamps:
    files: Stamps = dict(_index().files)
    written: Stamps = {}
    hidden = []  # the tree's folders that have been removed or replaced
    for path, status in _written():
        is_folder = path.endswith("/")
        was_file = files.pop(path.removesuffix("/"), None)
        if not was_file and os.path.isdir(f"{ORIGINAL}/{path}"):
            if not is_folder or _is_opaque(path):
                hidden.append(path.removesuffix("/") + "/")
        # A cell can make no device, so each one is the overlay's mark for what was removed.
        if not is_folder and not stat.S_ISCHR(status.st_mode):
            written[path] = (status.st_mode, status.st_ino, status.st_mtime_ns)
    if prefixes := tuple(hidden):
        files = {path: it for path, it in files.items() if not path.startswith(prefixes)}
    files.update(written)
    return files


def written_since(before: Stamps, now: Stamps) -> list[str]:
    return sorted(path for path in tree_index.differing(before, now) if path in now)


def _fingerprint(path: str) -> str:
    return tree_index.fingerprint(f"{TOP}/{path}", os.lstat(TOP / path).st_mode)


def differs(path: str) -> bool:
    """Returns whether a path of the tree that the job has written is no longer as it was sent."""
    with suppress(OSError):  # The job has locked it.
        if (TOP / path).is_symlink() or (TOP / path).is_file():
            return _fingerprint(path) != _index().files[path]
    return True


def digest(files: Stamps) -> str:
    """The SHA-256 of "KIND SHA-256 PATH\\0" for each file, in the order of their paths' bytes."""
    paths = sorted(files)
    if not all(map(str.isascii, paths)):
        paths.sort(key=os.fsencode)
    known = _index().files.copy()
    for path in files.keys() & tree_index.differing(known, files):
        known[path] = _fingerprint(path)
    lines = map(" ".join, zip(map(known.__getitem__, paths), paths))
    return hashlib.sha256(os.fsencode("\0".join([*lines, ""]))).hexdigest()


def import_roots() -> list[Path]:
    """Returns the folders in which an editable install would have Python look."""
    has_src = (TOP / "src").is_dir() and not (TOP / "src/__init__.py").exists()
    return [TOP / "src", TOP] if has_src else [TOP]
