"""Copies the files that reflex.yaml's `artifacts` name to where the worker collects them.

The command job calls this after the tests. lib/rules/ci/artifacts.h gathers what the jobs kept.
"""

import os
import shutil
from pathlib import Path
from typing import Any

from reflex_cell import warn
from reflex_cell.repository import KEPT, TOP
from reflex_cell.repository.globs import glob_files

FILES_MAX = 4096
# These two leave room within the bounds of lib/base/payload.h and lib/base/tree.c.
_FILE_MB_MAX = 64
_PATH_BYTES_MAX = 850
_WARNINGS_MAX = 5


class _PastLimit(Exception):
    """Its text names the limit."""


def _why_left_out(name: str) -> str | None:
    if not name.isprintable() or len(name.encode()) > _PATH_BYTES_MAX:
        return "its path is too long, or is not printable UTF-8"
    if not Path(os.path.realpath(TOP / name)).is_relative_to(TOP):
        return "it is a link that leads out of the repository"
    if not os.path.isfile(TOP / name):
        return "it is not a regular file"
    return None if os.access(TOP / name, os.R_OK) else "it cannot be read"


def _check_limits(name: str, size: int, count: int, total: int, limit_mb: int) -> None:
    if count > FILES_MAX:
        raise _PastLimit(f"there are over {FILES_MAX} files; have the build archive them")
    if total > limit_mb << 20:
        advice = "name fewer in reflex.yaml, or raise REFLEX_ARTIFACTS_MB"
        raise _PastLimit(f"with {name} they take over {limit_mb} MiB; {advice}")
    if size > _FILE_MB_MAX << 20:
        raise _PastLimit(f"{name} is over the {_FILE_MB_MAX} MiB of one file; compress or split it")


def _choose(globs: list[str], limit_mb: int) -> list[str]:
    """Returns the files to keep. It stops at the first that is past a limit, and copies nothing."""
    chosen, seen, warnings, total = [], set(), [], 0
    for pattern in globs:
        has_match = False
        for name in glob_files(pattern):
            has_match = True
            if name in seen or ".git" in name.lower().split("/"):
                continue
            seen.add(name)
            if why := _why_left_out(name):
                warnings.append(f"the artifact {ascii(name[:200])} is left out: {why}")
                continue
            size = os.path.getsize(TOP / name)
            total += size
            chosen.append(name)
            _check_limits(name, size, len(chosen), total, limit_mb)
        if not has_match:
            warnings.append(f"no file matches {pattern!r} of `artifacts`")
    for warning in warnings[:_WARNINGS_MAX]:
        warn(warning)
    if len(warnings) > _WARNINGS_MAX:
        warn(f"{len(warnings) - _WARNINGS_MAX} more artifacts are missing or left out")
    return chosen


def keep(globs: list[str], limit_mb: int) -> dict[str, Any]:
    """Keeps all the files or none, and returns what the job's report says of them."""
    try:
        chosen = _choose(globs, limit_mb)
        for name in chosen:
            (KEPT / "artifacts" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(TOP / name, KEPT / "artifacts" / name)
    except (_PastLimit, OSError) as error:
        shutil.rmtree(KEPT / "artifacts", ignore_errors=True)
        return {"count": 0, "why_refused": f"the artifacts were not kept: {error}"}
    return {"count": len(chosen), "why_refused": None}
