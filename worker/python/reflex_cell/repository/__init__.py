"""The jobs that work on a repository, and the paths at which they find things in their cell.

survey.py reads a tree or a patch, and command.py runs a command and reports on its tests. The other
modules are their helpers. A new kind of job gets its tree from patched_tree.py.
"""

import os
import shutil
from pathlib import Path

from reflex_cell import clip

TOP = Path("/sandbox/repo")
# This folder has the other files that came with the job. It is removed before any of the
# repository's code runs.
GIVEN = Path("/sandbox/given")
PATCH = GIVEN / "patch"
KEPT = Path("/sandbox/kept")
SCRATCH = Path("/sandbox/scratch")


class Unusable(Exception):
    """The tree, the patch or the requirements cannot be used. Its text says why, for a person."""

    def __init__(self, reason: str, hunk: str | None = None) -> None:
        super().__init__(reason)
        self.hunk = hunk


def text_of(text: str, size: int) -> str:
    """Returns the text as PostgreSQL can hold it, in at most `size` bytes."""
    return clip(text.replace("\0", "\\x00"), size).decode()


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()
