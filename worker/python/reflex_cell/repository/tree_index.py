"""What is known of an unpacked tree, so that no job has to walk it or hash it.

unpacking.py saves the index once, beside the tree's files. A job reads both from a read-only mount
(worker/cell/overlay.h), and learns what has changed from the folder that takes its writes.
"""

import hashlib
import marshal
import os
import stat
from pathlib import Path
from typing import Any, NamedTuple

# This is the tree as it was sent, whatever the job has done to it.
ORIGINAL = Path("/reflex/tree/repo")
# This has only what the job has written in the tree, with the overlay's marks for what it removed.
WRITTEN = Path("/reflex/written/repo")
KEPT_FOLDER = Path("/reflex/tree/index")
NEW_FOLDER = Path("/sandbox/index")
# The history is no part of the tree's hash, so the index leaves it out.
HISTORY = ".git/"
USUAL_TIME_S = 946684800


class Index(NamedTuple):
    # The fingerprint() of each file and link, by its path.
    files: dict[str, str]
    # The folders with no file beneath them, each before those in it. The tree's hash does not cover
    # them, and one could hide a layer's file of the same name. So the worker keeps only this list.
    empty_folders: list[str]
    # Some file has another time than USUAL_TIME_S.
    has_times: bool


def fingerprint(path: str, mode: int) -> str:
    """Returns "KIND SHA-256" for a file or a link."""
    if stat.S_ISLNK(mode):
        return f"link {hashlib.sha256(os.fsencode(os.readlink(path))).hexdigest()}"
    with open(path, "rb", buffering=0) as file:
        content = hashlib.sha256()
        while block := file.read(1 << 16):
            content.update(block)
    return f"{'program' if mode & stat.S_IXUSR else 'file'} {content.hexdigest()}"


def differing(one: dict[str, Any], other: dict[str, Any]) -> set[str]:
    """Returns the keys that only one has, or that have other values. The loop is in C."""
    return {key for key, _ in one.items() ^ other.items()}


def read(path: Path) -> Any:
    """Reads a file of marshal's, which is the quickest format for tens of thousands of strings."""
    return marshal.loads(path.read_bytes())


def write(path: Path, value: Any) -> None:
    path.parent.mkdir(exist_ok=True)
    path.unlink(missing_ok=True)  # The overlay would first copy the old content.
    path.write_bytes(marshal.dumps(value))


def load() -> Index:
    return Index(*read(KEPT_FOLDER / "files"))


def save(index: Index) -> None:
    write(NEW_FOLDER / "files", tuple(index))
