"""Finds where each hunk of a patch lies in the base and in the patched tree.

The views need that to show a finding under its line. A hunk's own header cannot be trusted for it:
git applies a hunk whose numbers are off, as a model's often are, and a later commit of a series
moves the lines of an earlier one.
"""

import functools
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from reflex_cell.repository import TOP, diff, versions

_HUNKS_MAX = 1000
_DEPTH_MAX = 16
_FILE_BYTES_MAX = 2 << 20
_HEADER = re.compile(rb"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")


@functools.lru_cache(maxsize=2)
def _content(path: Path | None) -> bytes:
    """Returns the file with a newline on both sides of every line, or nothing if it is large."""
    content = versions.read(path)
    if len(content) > _FILE_BYTES_MAX:
        return b""
    return b"\n" + content.replace(b"\r\n", b"\n").removesuffix(b"\n") + b"\n"


def _find(lines: list[bytes], path: Path | None, stated: int) -> int | None:
    """Returns the number of the first of these lines, where they are nearest to `stated`."""
    content, wanted = _content(path), b"\n" + b"\n".join(lines) + b"\n"
    if not lines or not content:
        return None
    offset = len(content) - len(content.split(b"\n", max(stated, 1))[-1]) - 1
    places = content.find(wanted, offset), content.rfind(wanted, 0, offset + len(wanted))
    numbers = [content.count(b"\n", 0, place + 1) for place in places if place >= 0]
    return min(numbers, key=lambda number: abs(number - stated)) if numbers else None


def _is_ambiguous(lines: list[bytes], old: Path | None, new: Path) -> bool:
    """Returns whether a hunk that replaces these lines may have had another place to go."""
    if old is None:
        return False
    content, wanted = _content(old), b"\n" + b"\n".join(lines) + b"\n"
    if not lines or not content:
        return True
    first = content.find(wanted)
    if first < 0:  # An earlier commit of the series made the lines, so look for a second copy.
        return wanted in _content(new)
    return first != content.rfind(wanted)


def _side(hunk: bytes, mark: bytes, count: bytes | None) -> list[bytes]:
    lines = (line.removesuffix(b"\r") for line in hunk.split(b"\n")[1:])
    return [line[1:] for line in lines if line[:1] in (mark, b" ", b"")][: int(count or 1)]


def _rows(patch: bytes, parts: list[diff.Part]) -> Iterator[tuple[int, diff.Part, bytes]]:
    row = 1 + patch.count(b"\n") - sum((it.header + it.body).count(b"\n") for it in parts)
    for part in parts:
        hunks = part.hunks
        row += (part.header + part.body).count(b"\n") - sum(it.count(b"\n") for it in hunks)
        for hunk in hunks:
            yield row, part, hunk
            row += hunk.count(b"\n")


def _depth(parts: list[diff.Part], changed: set[str]) -> int:
    """Returns how many leading folders to drop, so that the patch names the files that changed."""
    depths: list[int] = [1, 0, *range(2, _DEPTH_MAX)]
    matches = [sum(it.paths(depth)[-1] in changed for it in parts) for depth in depths]
    return depths[matches.index(max(matches))]


def locate(given: bytes, changed: set[str], originals: dict[str, Path]) -> list[dict[str, Any]]:
    """Returns, for each hunk, the `row` of its header in the patch, its `path`, and its first line
    in the `old` and in the `new` file. A side that does not have the hunk's lines gets None. A hunk
    that might have gone elsewhere in the old file also has `ambiguous`."""
    patch, found = diff.decode(given), []
    parts = diff.split(patch)
    depth = _depth(parts[:_HUNKS_MAX], changed)
    for row, part, hunk in itertools.islice(_rows(patch, parts), _HUNKS_MAX):
        paths = part.paths(depth)
        if (header := _HEADER.match(hunk)) and paths[-1] in changed:
            old, new = _side(hunk, b"-", header[2]), _side(hunk, b"+", header[4])
            found.append(
                {
                    "row": row,
                    "path": paths[-1],
                    "old": _find(old, originals.get(paths[0]), int(header[1])),
                    "new": _find(new, TOP / paths[-1], int(header[3])),
                }
            )
            if _is_ambiguous(old, originals.get(paths[0]), TOP / paths[-1]):
                found[-1]["ambiguous"] = True
    return found
