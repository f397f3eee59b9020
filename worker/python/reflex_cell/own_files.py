"""Lets a reflex import and read the files that it declares.

The slot has put them beside the source, where the reflex cannot write. runner.py imports this
module only for a version that has files. The jobs that test or read a reflex use it too.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from importlib.machinery import PathFinder
    from typing import Any
else:
    from _frozen_importlib_external import PathFinder  # importlib itself would slow each run.

FOLDER = "/reflex"

paths: list[str] = []  # The files of the job's own version, which runner.py lists here.


def is_module(path: str) -> bool:
    return path.endswith(".py")


def module_of(path: str) -> str | None:
    """Returns the name by which a file is imported, if it can be."""
    parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
    return ".".join(parts) if is_module(path) and all(map(str.isidentifier, parts)) else None


def top_modules(files: Iterable[str]) -> set[str]:
    """Returns the modules and packages that these files add, without those inside a package."""
    return {it.removesuffix(".py").partition("/")[0] for it in files if is_module(it)}


class _Finder:
    """Finds the declared modules ahead of the installed ones, as Python does beside a script. The
    folder is not put on the path, since a reflex may have the name of a module that it imports."""

    def __init__(self, folder: str, names: set[str]) -> None:
        self._folder, self._names = folder, names

    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        return PathFinder.find_spec(name, [self._folder]) if name in self._names else None


def enter(folder: str, files: list[str]) -> None:
    """Has imports lead to the modules in `folder`, and links its data into the current folder.

    So a relative path finds the data, as it does when Python is started beside the reflex.
    """
    sys.meta_path.insert(0, _Finder(folder, top_modules(files)))
    for path in files:
        if not is_module(path) and not os.path.lexists(path):
            os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
            os.symlink(f"{folder}/{path}", path)


def read(folder: str, files: Iterable[str]) -> dict[str, bytes]:
    contents = {}
    for path in files:
        with open(f"{folder}/{path}", "rb") as file:
            contents[path] = file.read()
    return contents


def write(folder: str, contents: dict[str, bytes]) -> None:
    for path, content in contents.items():
        os.makedirs(os.path.dirname(f"{folder}/{path}"), exist_ok=True)
        with open(f"{folder}/{path}", "wb") as file:
            file.write(content)


def list_folder(folder: str) -> list[str]:
    """Returns the paths of the files below a folder, which need not exist."""
    found = (f"{place}/{name}" for place, _, names in os.walk(folder) for name in names)
    return sorted(os.path.relpath(it, folder) for it in found)
