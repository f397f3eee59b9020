"""Finds which tests enter which functions of the files that a command job watches.

The command job calls watch() before its command, and gather() after it. reflex_runners/reach.py
does the work in between. The evidence job gets the result as the file `reach`.
"""

import json
import marshal
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from reflex_cell.repository import KEPT, TOP, checkout, launch, text_of
from reflex_cell.repository.layer import Environment
from reflex_cell.repository.reach_table import OUTSIDE, Reach
from reflex_runners import WATCH, marks
from reflex_runners import reach as probes

_FOLDER = Path(probes.FOLDER)
# These packages compile a function from its bytecode, and would stumble over a probe.
_COMPILERS = ("numba", "torch")
_BYTES_MAX = 32 << 20
_COMPARED_BYTES_MAX = 1 << 20  # A larger file has probes only in its functions.


@dataclass
class Watched:
    sources: dict[str, bytes]
    blocks: dict[str, list[int]]


def _line_counts(sources: dict[str, bytes]) -> dict[str, int]:
    return {path: marks.line_count(it) for path, it in sources.items()}


def read(paths: list[str]) -> dict[str, bytes]:
    """Returns the source of each of these files that the tree has."""
    return {it: (TOP / it).read_bytes() for it in paths if checkout.is_file(it)}


def _changed_blocks(path: str, old: bytes | None, new: bytes) -> list[int]:
    if old == new or max(len(old or b""), len(new)) > _COMPARED_BYTES_MAX:
        return []
    from reflex_cell.evidence import change
    from reflex_cell.evidence.coverage import blocks
    from reflex_cell.evidence.subject import File

    try:
        return blocks.to_probe(change.read(File(path, old, new, is_test=False)))
    except RecursionError:
        return []
    finally:
        change.parse.cache_clear()  # The tests need the memory.


def watch(paths: list[str], base: dict[str, bytes]) -> Watched:
    """`base` is what read() returned before the patch was applied."""
    sources = read(paths)
    blocks = {path: _changed_blocks(path, base.get(path), it) for path, it in sources.items()}
    offered = launch.offered_modules(Environment.load())
    has_probes = not any(it in offered or find_spec(it) for it in _COMPILERS)
    _FOLDER.mkdir(exist_ok=True)
    Path(WATCH).write_bytes(marshal.dumps((str(TOP), _line_counts(sources), has_probes, blocks), 2))
    return Watched(sources, blocks)


def _files(suffix: str) -> list[Path]:
    return sorted(it for it in _FOLDER.glob(f"*{suffix}") if it.is_file() and not it.is_symlink())


def _entries(line_counts: dict[str, int]) -> Iterator[list[Any]]:
    if sum(it.stat().st_size for it in _files(probes.LOG)) > 4 * _BYTES_MAX:
        raise ValueError("the logs are too long")
    for log in _files(probes.LOG):
        yield from map(json.loads, log.read_bytes().splitlines())
    for lane in _files(probes.LANE):
        yield [None, 0, marks.Marks(str(lane), line_counts).take()]


def _gather(watched: Watched, outcomes: dict[str, str]) -> Reach:
    line_counts = _line_counts(watched.sources)
    found = Reach(marks={it: {} for it in line_counts}, blocks=watched.blocks)
    numbers: dict[str, int] = {}
    for name, seconds, marked in _entries(line_counts):
        if name is not None and name not in numbers:
            numbers[name] = len(found.tests)
            found.tests.append((str(name), abs(float(seconds)), outcomes.get(name, "passed")))
        for path, places in marked.items():
            for place in places:
                found.marks[path].setdefault(int(place), []).append(numbers.get(name, OUTSIDE))
    for path, offset in marks.offsets_of(line_counts).items():
        if (file := _FOLDER / f"{offset}{probes.NAME}") in _files(probes.NAME):
            with file.open("rb") as content:
                found.modules[path] = os.fsdecode(content.read(500))
    return found


def gather(watched: Watched, report: dict[str, Any]) -> Reach | None:
    """Returns None unless the command came to its end, and some Python of it was watching."""
    if report.get("why_unfinished") or not _files(probes.LANE):
        return None
    # The command could write anything in these files.
    with suppress(OSError, ValueError, TypeError, KeyError, AttributeError, ArithmeticError):
        return _gather(watched, {it["name"]: it["outcome"] for it in report["tests"]})
    return None


def keys_by_test(found: Reach, sources: dict[str, bytes]) -> dict[str, list[str]]:
    """Returns the key of each function that a test enters, as the evidence job names it."""
    from reflex_cell.evidence import change
    from reflex_cell.evidence.subject import File

    keys: dict[str, list[str]] = {}
    for path, source in sources.items():
        for function in change.read(File(path, None, source, is_test=False)).functions:
            for test in found.names(found.numbers(path, change.lines_of(function.new))):
                keys.setdefault(text_of(test, 2000), []).append(text_of(function.key, 2000))
    return keys


def keep(found: Reach) -> None:
    content = json.dumps(vars(found), separators=(",", ":"))
    if len(content) <= _BYTES_MAX:
        KEPT.mkdir(exist_ok=True)
        (KEPT / "reach").write_text(content)
