"""Finds the files of the tree that a pattern of reflex.yaml names."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from reflex_cell.repository import TOP


def glob_files(pattern: str) -> Iterator[str]:
    """A folder stands for all that is beneath it. Neither that nor `**` enters a link to a folder,
    which could lead in a circle."""
    parts = [it if it == "**" else re.sub(r"\*+", "*", it) for it in Path(pattern).parts]
    for path in TOP.glob("/".join(parts)) if parts else [TOP]:
        if path.is_symlink() or not path.is_dir():
            yield os.path.relpath(path, TOP)
            continue
        for folder, _, names in os.walk(path):
            yield from (os.path.relpath(f"{folder}/{name}", TOP) for name in names)
