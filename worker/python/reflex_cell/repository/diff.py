"""Splits a patch's text into a part for each file, for patch.py. It opens no file.

It reads patches as git, diff, editors and models write them.
"""

import codecs
import os
import re
from dataclasses import dataclass

from reflex_cell.repository import Unusable

NOTHING = "/dev/null"
# A file's part begins with git's header, or else with the pair of names before a hunk.
_HEADER = re.compile(
    rb"^(?:(?P<git>diff --git .*\n(?:[a-z].*\n)*)|(?=--- .*\n\+\+\+ .*\n@@ ))"
    rb"(?:--- (?P<old>.*)\n\+\+\+ (?P<new>.*)\n)?",
    re.MULTILINE,
)


@dataclass
class Part:
    """What a patch says of one file, up to the next one's header."""

    header: bytes
    body: bytes
    is_gits: bool
    names: list[str]  # The file names in its --- and +++ lines, without /dev/null.

    @property
    def hunks(self) -> list[bytes]:
        return re.split(rb"(?m)^(?=@@ )", self.body)[1:]

    def paths(self, depth: int) -> list[str]:
        """Returns the part's files without their first `depth` folders, as `git apply -p` does."""
        if moved := re.findall(rb"(?m)^(?:rename|copy) (?:from|to) (.*)", self.header):
            return [_unquote(name) for name in moved]
        # With no other names, git's first line has one name twice.
        twice = self.header.partition(b"\n")[0].removeprefix(b"diff --git ")
        names = self.names or [_unquote(twice[len(twice) // 2 + 1 :])]
        return ["/".join(name.split("/")[depth:]) for name in names]


def _unquote(name: bytes) -> str:
    if len(name) > 1 and name.startswith(b'"') and name.endswith(b'"'):
        name = name[1:-1].decode("unicode_escape", "replace").encode("latin-1", "replace")
    return os.fsdecode(name.replace(b"\0", b""))


def decode(patch: bytes) -> bytes:
    """Returns the patch without what saving it has added: a BOM, and CRLF on every line."""
    if patch.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise Unusable("the patch is in UTF-16; write it with `git diff --output=FILE`")
    if patch.startswith(b"\x1b["):
        raise Unusable("the patch has a terminal's colours in it; make it with --color=never")
    patch = patch.removeprefix(codecs.BOM_UTF8)
    if re.search(rb"(?m)^(--- .*\r\n\+\+\+ .*\r\n@@ |diff --git .*\r$)", patch):
        patch = re.sub(rb"\r\r?(\n|\Z)", b"\n", patch)
    return patch if patch.endswith(b"\n") else patch + b"\n"


def split(patch: bytes) -> list[Part]:
    headers = list(_HEADER.finditer(patch))
    parts = []
    for it, end in zip(headers, [header.start() for header in headers[1:]] + [len(patch)]):
        names = [_unquote(line.partition(b"\t")[0]) for line in it.group("old", "new") if line]
        files = [name for name in names if name not in ("", NOTHING)]
        parts.append(Part(it[0], patch[it.end() : end], bool(it["git"]), files))
    return parts


def compared_folders(parts: list[Part]) -> tuple[list[str], list[str]] | None:
    """Returns the two folders that diff was given, each as a list of its components. They are the
    leading components in which a file's two names differ."""
    for part in parts:
        if not part.is_gits and len(part.names) == 2:
            old, new = (name.split("/")[:-1] for name in part.names)
            while old and new and old[-1] == new[-1] != ".":
                del old[-1], new[-1]
            return old, new
    return None
