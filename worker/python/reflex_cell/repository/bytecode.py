"""Carries the base's bytecode to its patches' jobs, since compiling can outlast testing."""

import os
import re
import shutil
from collections.abc import Iterable

from reflex_cell.repository import GIVEN, KEPT, TOP, origins, tree

_NAME = "bytecode"
_BYTES_MAX = 48 << 20


def keep(written: list[str]) -> None:
    files = [it for it in written if re.search(r"(^|/)__pycache__/[^/]+\.pyc$", it)]
    files = list(filter(origins.is_bytecode_of_old_source, files))
    if files and sum(os.lstat(TOP / path).st_size for path in files) <= _BYTES_MAX:
        KEPT.mkdir(exist_ok=True)
        names = b"\0".join(map(os.fsencode, files))
        options = ("--null", "--verbatim-files-from", "--no-unquote", "-T", "-")
        if tree.tool("tar", "-cf", KEPT / _NAME, *options, folder=TOP, given=names)[0]:
            shutil.rmtree(KEPT)


def bring_back(patched: Iterable[str]) -> None:
    """Python goes by a file's time and size. A patched file is newer, but not a link's target."""
    if (GIVEN / _NAME).exists() and not any((TOP / path).is_symlink() for path in patched):
        tree.tool("tar", "-xf", GIVEN / _NAME, "--skip-old-files", folder=TOP)
