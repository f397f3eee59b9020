"""Finds the characters that change the direction of text, with which code reads differently to a
person than to its compiler. Right-to-left letters are not among them. The scan job and the survey
job both call this.

The search is of UTF-8 whatever encoding a file declares, since terminals and browsers show it so.
lib/base/text.c escapes the same characters for display.
"""

import io
import re
from collections import Counter
from collections.abc import Iterator

RULE = "text-direction"

_CONTROLS = "\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
_PATTERN = re.compile("|".join(_CONTROLS).encode())
# git takes a file for binary if it has a NUL this early, and shows no line of it.
_BINARY_PROBE_BYTES = 8000


def _lines_with_controls(content: bytes) -> Iterator[tuple[int, bytes, str]]:
    """Gives the number, the text and the first control of each such line."""
    if b"\0" in content[:_BINARY_PROBE_BYTES] or not _PATTERN.search(content):
        return
    for number, line in enumerate(io.BytesIO(content), 1):
        if found := _PATTERN.search(line):
            yield number, line.strip(), f"U+{ord(found[0].decode()):04X}"


def in_source(source: bytes) -> Iterator[tuple[int, str, str, str]]:
    """Gives the scan's line, severity, rule and message for each line that has a control."""
    for number, _, control in _lines_with_controls(source):
        escape = "\\u" + control[2:].lower()
        message = f"{control} changes the direction of text; remove it, or write it as {escape}"
        yield number, "medium", RULE, message


def first_added(old: bytes, new: bytes) -> str | None:
    """Describes the first line with a control that `new` has and `old` had not."""
    before = Counter(line for _, line, _ in _lines_with_controls(old))
    for number, line, control in _lines_with_controls(new):
        before[line] -= 1
        if before[line] < 0:
            return f"line {number} has {control}, which changes the direction of text"
    return None
