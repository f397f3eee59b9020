"""Keeps what an earlier tree built from standing in for this one.

A layer or a build cache may hold objects and bytecode that were built from another tree. make,
Cargo and Python go by the files' times, and a tree's are all long past. So each layer and cache has
a record of the tree that it came from. A file that has changed since then gets the present time,
as it would on its developer's machine. worker/disk/origins.h has the worker's side.
"""

import os
import shutil
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from reflex_cell.repository import TOP, tree_index

_FOLDER = Path("/sandbox/origins")
# If the worker will keep what this cell builds, this file has the name of the record to write.
_ORDER = Path("/sandbox/origin")
# To give a file a new time, the overlay copies it. For more new files than this, as when two
# repositories have the same set-up, that would be much of a job's time.
_ADDED_MAX = 1000

# The time in nanoseconds of each file that has been given a new one.
Times = dict[str, int]


def _has_no_link(folder: Path) -> bool:
    return os.path.realpath(folder) == str(folder)


def _remove_leftovers(paths: set[str]) -> None:
    """Takes the files that only the earlier tree had. The layer has such a file if the set-up
    rewrote it, and its folder if the set-up wrote there. Python would import even an empty one."""
    folders = {folder for path in paths for folder in Path(path).parents}
    left = {it for it in folders if os.path.isdir(TOP / it) and _has_no_link(TOP / it)}
    for path in paths:
        if Path(path).parent in left:
            with suppress(OSError):  # It is not there, or it is a folder now.
                (TOP / path).unlink()
    for folder in sorted(left, reverse=True):
        if not os.path.lexists(tree_index.ORIGINAL / folder):
            shutil.rmtree(TOP / folder / "__pycache__", ignore_errors=True)
            with suppress(OSError):  # The set-up has put something else there.
                (TOP / folder).rmdir()


def _one_of_each_kind(added: set[str]) -> Iterable[str]:
    """The set-up built nothing from a file that it did not have. Such a file can put an output out
    of date only through a rule for all of a folder's files of some kind, and one is enough for it.
    A cache is different, since it may have an output from any tree before its last."""
    kinds = {}
    for path in sorted(added):
        folder, _, name = path.rpartition("/")
        kinds[folder, name.partition(".")[2]] = path
    return kinds.values()


def catch_up(files: dict[str, str]) -> Times:
    """Takes the tree's index. A cache may have an output that no job has rebuilt since its source
    changed, so a file keeps its new time in later jobs too."""
    changed: set[str] = set()
    times: Times = {}
    for record in _FOLDER.glob("*"):
        earlier, earlier_times = tree_index.read(record)
        times |= {path: it for path, it in earlier_times.items() if path in files}
        differing = tree_index.differing(earlier, files)
        added = {path for path in differing if path not in earlier}
        removed = {path for path in differing if path not in files}
        changed |= differing - added - removed
        is_flood = record.name == "layer" and len(added) > _ADDED_MAX
        changed.update(_one_of_each_kind(added) if is_flood else added)
        _remove_leftovers(removed)
    # Among themselves, the changed files stay in their order.
    ages = {path: (TOP / path).lstat().st_mtime_ns for path in changed}
    ranks = {age: rank for rank, age in enumerate(sorted(set(ages.values())))}
    now = time.time_ns()
    times |= {path: now + ranks[age] for path, age in ages.items()}
    for path, it in times.items():
        os.utime(TOP / path, ns=(it, it), follow_symlinks=False)
    return times


def is_bytecode_of_old_source(path: str) -> bool:
    """Python checks a source's time only to the second. So bytecode of a file that was given the
    present time would also pass for that of the file as a patch leaves it, a moment later."""
    if not os.path.isfile(TOP / path):
        return False
    with suppress(OSError), open(TOP / path, "rb") as file:
        return int.from_bytes(file.read(12)[8:], "little") == tree_index.USUAL_TIME_S
    return False


def record(files: Mapping[str, object], times: Times) -> None:
    """Notes the tree's stamps, if the worker has asked for that."""
    if _ORDER.exists():
        tree_index.write(_FOLDER / _ORDER.read_text(), (files, times))
