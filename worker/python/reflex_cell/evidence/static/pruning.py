"""Cuts a changed Python file down to what the change can have broken.

The body of each function that is the same on both sides gives way to `pass` and blank lines. So
only the new side is parsed whole, and the rules take time by the size of the change.
"""

import ast
import functools
import re
from collections.abc import Iterator

from reflex_cell.evidence import change
from reflex_cell.evidence.static import namespaces
from reflex_cell.evidence.subject import File

SOURCE_BYTES_MAX = 1 << 20
# A function with one of these may add names to the module.
_KEPT_WORDS = {"global", "exec", "modules", "builtins"}


def _functions(block: list[ast.stmt]) -> Iterator[change.Definition]:
    for node in block:
        if isinstance(node, ast.ClassDef):
            yield from _functions(node.body)
        elif isinstance(node, namespaces.FUNCTIONS):
            if not getattr(node.body[0], "decorator_list", None):  # A decorator precedes its line.
                yield node


def _without_bodies(old: bytes, new: bytes, kept_words: set[str]) -> tuple[bytes, bytes]:
    is_kept = re.compile("|".join(map(re.escape, kept_words)).encode()).search
    lines, pieces, done = new.splitlines(keepends=True), [], 0
    for node in _functions(change.parse(new).body):
        cut, end = node.body[0].lineno - 1, node.end_lineno or 0
        indent = lines[cut][: node.body[0].col_offset]
        head, body = b"".join(lines[node.lineno - 1 : cut]), b"".join(lines[cut:end])
        # It must be the next function of its name in the old side, and must end there too.
        start = old.find(lines[node.lineno - 1], done)
        stop = start + len(head) + len(body)
        if start < 0 or indent.strip() or old[start:stop] != head + body or is_kept(head + body):
            continue
        following = re.compile(rb"(?m)^([ \t]*)[^\s#]").search(old, stop)
        if body.endswith(b"\n") and not (following and len(following[1]) > node.col_offset):
            lines[cut:end] = blank = [indent + b"pass\r\n", *[b"\r\n"] * (end - cut - 1)]
            pieces += [old[done:start], head, *blank]
            done = stop
    return b"".join([*pieces, old[done:]]), b"".join(lines)


def _stars(source: bytes) -> set[str]:
    return set(map(ast.dump, namespaces.of(source).stars))


@functools.cache
def pruned(file: File) -> File:
    if not file.old or not file.new or max(len(file.old), len(file.new)) > SOURCE_BYTES_MAX:
        return file
    old, new = _without_bodies(file.old, file.new, _KEPT_WORDS)
    before, after = namespaces.of(old), namespaces.of(new)
    # It is not known which names a module loses along with a star import.
    if not before.is_readable or _stars(old) - _stars(new) or before.is_open > after.is_open:
        return file
    if lost := before.names - after.names:
        old, new = _without_bodies(file.old, file.new, _KEPT_WORDS | lost)
    return File(file.path, old, new, file.is_test)
