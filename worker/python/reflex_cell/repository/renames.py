"""Finds the functions and tests whose name alone a patch has changed, in any usual language.

A definition is a line that gives a name, and the lines under it that are indented further. The
survey job reports the renames. The patch gate asks about a name only when a test of that name is
gone, so a name that is no test's does no harm.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from reflex_cell.repository import text_of
from reflex_cell.repository.versions import Version

_RENAMES_MAX = 20_000
_HEAD = re.compile(
    rb"""^(?P<indent>[ \t]*+)(?:[\w@]+[ \t]+){0,4}?(?:
        (?:def|fn|fun|func|function|void)[ \t]++(?P<function>[\w\x80-\xff]{1,300}+)(?=[ \t]*+[(<])
      | TEST(?:_[FP])?\(\w++,[ \t]*+(?P<macro>\w{1,300}+)
      | (?:\w++\.)?(?:it|test|specify|TEST_CASE)(?:\.\w++)?[ (]\s*+
        (?P<quote>["'`])(?P<title>.{1,300}?)(?P=quote)
    )""",
    re.MULTILINE | re.VERBOSE,
)
_LINE = re.compile(rb"\n([ \t]*+)([^\r\n]?)")
# A function that becomes a method gains a parameter and an indentation, and is still the same.
_LAYOUT = re.compile(rb"\A\s*\(\s*self\b,?")
_SPACE = b" \t\r\n"


def _end_of_body(content: bytes, head: re.Match[bytes]) -> int:
    for line in _LINE.finditer(content, head.end()):
        if len(line[1]) <= len(head["indent"]) and line[2] not in b"){":
            return line.start()
    return len(content)


def _definitions(version: Version) -> Iterator[tuple[int, bytes]]:
    """Yields the body's hash and the name of each definition whose first line may have changed."""
    for head in _HEAD.finditer(version.content, version.start, version.end):
        body = version.content[head.end() : _end_of_body(version.content, head)]
        name = head["function"] or head["macro"] or head["title"]
        yield hash(_LAYOUT.sub(b"(", body).translate(None, _SPACE)), name


class Renames:
    """Collects a patch's files, since a test can change its name and its file at once."""

    def __init__(self) -> None:
        self._gained: Counter[tuple[int, bytes]] = Counter()

    def add(self, old: Version, new: Version) -> None:
        self._gained.subtract(_definitions(old))
        self._gained.update(_definitions(new))

    def found(self) -> dict[str, str]:
        """Returns the new name for each old one. Definitions with equal bodies pair up in order."""
        lost: defaultdict[int, list[bytes]] = defaultdict(list)
        for (body, name), count in reversed(self._gained.items()):
            if count < 0:
                lost[body].append(name)
        renamed: dict[str, str] = {}
        for (body, name), count in self._gained.items():
            if count > 0 and lost.get(body) and len(renamed) < _RENAMES_MAX:
                renamed[_text(lost[body].pop())] = _text(name)
        return renamed


def _text(name: bytes) -> str:
    return text_of(name.decode(errors="replace"), 1000)
