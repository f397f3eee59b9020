"""Scans a changed Python file for new signs of tampering, in a bounded amount of memory.

The survey job calls this through changes.py. A syntax tree takes some hundred times the memory of
its source. So a large file is cut into pieces along its indentation, and only the pieces that have
changed are parsed, a batch at a time.
"""

import ast
import importlib.util
import itertools
import operator
import re
import warnings
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from reflex_cell.reading import tampering
from reflex_cell.repository import strings

# At most this much source is parsed at once.
_PARSED_BYTES_MAX = 256 << 10
_DEPTH_MAX = 8
_KEYS = ("as_code", "as_test")

# A line that only closes or continues a statement starts no piece.
_LINE_START = re.compile(rb"\n(?<!\\\n)([ \t]*)(?=[^ \t\n#)\]}])(?!(?:else|elif|except|finally)\b)")
_WORD = re.compile(rb"[\w\x80-\xff]+")
# A piece is a statement, or else a part of one that parses between one of these pairs.
_SURROUNDINGS = [
    ("", ""),
    ("{", "}"),
    ("f(", ")"),
    *((opener, "") for opener in "[{("),
    *(("", closer) for closer in "]})"),
    ("", " pass"),
    ("", "def f(): pass"),
]

# Two counts of each sign: one for if the file is code, and one for if it is a test.
Signs = list[Counter[str]]


class _Unscannable(Exception):
    """A piece is too large to be parsed, or does not parse apart from the rest of its file."""


def _scan(statements: list[ast.stmt]) -> Signs:
    module = ast.Module(statements, [])
    scans = (tampering.in_reflex(module), tampering.in_suite(module))
    return [Counter(message.partition(";")[0] for _, _, message in scan) for scan in scans]


def _parse_changed(source: bytes, other: bytes) -> list[ast.stmt]:
    """Parses `source`, less the definitions that `other` has too, which are most of a scan's time.

    All are kept if an import has changed, since that can change what they mean.
    """
    statements, lines = ast.parse(source).body, source.splitlines(keepends=True)
    if any(b"import" in line for line in set(lines) ^ set(other.splitlines(keepends=True))):
        return statements
    unchanged = {block.rstrip() for block in re.split(rb"(?m)^(?=\S)", other)}

    def is_unchanged(node: ast.stmt) -> bool:
        text = b"".join(lines[node.lineno - 1 : node.end_lineno]).rstrip()
        is_plain = isinstance(node, (ast.FunctionDef, ast.ClassDef)) and not node.decorator_list
        return is_plain and text in unchanged and b"import" not in text

    return [node for node in statements if not is_unchanged(node)]


def _of_small(source: bytes, other: bytes) -> Signs:
    try:
        return _scan(_parse_changed(source, other))
    except (SyntaxError, ValueError):  # Python cannot run it either.
        return _scan([])


def _line_starts(text: bytes, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yields the place and the indentation of each line that can start a piece, but the first."""
    for first, last, _ in strings.split(text, start, end):
        # The pattern must see the quote that a line starts with.
        for found in _LINE_START.finditer(text, first, min(last + 1, end)):
            yield found.start() + 1, len(found[1])


def _pieces(text: bytes, start: int, end: int, width: int = 0, depth: int = 0) -> Iterator[bytes]:
    """Cuts before each line that is indented by at most `width`, and cuts large pieces again."""
    cuts = (place for place, indent in _line_starts(text, start, end) if indent <= width)
    for first, last in itertools.pairwise(itertools.chain([start], cuts, [end])):
        may_cut = last - first > _PARSED_BYTES_MAX and depth < _DEPTH_MAX
        if may_cut and (inner := next(_line_starts(text, first, last), None)):
            yield from _pieces(text, first, last, inner[1], depth + 1)
        else:
            yield text[first:last]


def _parse_piece(piece: bytes) -> list[ast.stmt]:
    if len(piece) <= _PARSED_BYTES_MAX:
        text = piece.decode()
        indent = text[: len(text) - len(text.lstrip(" \t"))]
        for opener, closer in _SURROUNDINGS:
            source = f"{indent}{opener}{text.strip()}\n{indent}{closer}\n"
            try:
                return ast.parse(f"if 1:\n{source}" if indent else source).body
            except (SyntaxError, ValueError):
                continue
    raise _Unscannable


def _batches(pieces: Iterable[bytes], must_parse: bool) -> Iterator[list[ast.stmt]]:
    batch: list[ast.stmt] = []
    size = 0
    for piece in pieces:
        if size + len(piece) > _PARSED_BYTES_MAX:
            yield batch
            batch, size = [], 0
        try:
            batch += _parse_piece(piece)
            size += len(piece)
        except _Unscannable:
            if must_parse:
                raise
    yield batch


def _shared_count(some: Iterable[int], others: Iterable[int]) -> int:
    return sum(itertools.takewhile(bool, map(operator.eq, some, others)))


def _differing(some: Sequence[int], others: Sequence[int]) -> set[int]:
    """Returns what the two have a different number of. What they start or end with is skipped."""
    head = _shared_count(some, others)
    tail = min(_shared_count(reversed(some), reversed(others)), min(len(some), len(others)) - head)
    counts = Counter(some[head : len(some) - tail])
    counts.subtract(others[head : len(others) - tail])
    return {each for each, count in counts.items() if count}


class _LargeFile:
    def __init__(self, source: bytes) -> None:
        try:
            self._text = importlib.util.decode_source(source).encode()
        except (SyntaxError, ValueError, LookupError):
            raise _Unscannable from None
        self.hashes = array("q")
        importing = set()
        for piece in self._pieces():
            self.hashes.append(hash(piece))
            if b"import" in piece:
                importing.add(piece)
        self.imports = {
            ast.unparse(node): node
            for batch in _batches(sorted(importing), must_parse=False)
            for node in ast.walk(ast.Module(batch, []))
            if isinstance(node, (ast.Import, ast.ImportFrom))
        }

    def _pieces(self) -> Iterator[bytes]:
        return _pieces(self._text, 0, len(self._text))

    def _changed(self, other: "_LargeFile") -> Iterator[bytes]:
        """Yields the pieces that differ, and those that use a name whose import differs."""
        imports = self.imports | other.imports
        names = {
            (alias.asname or alias.name).partition(".")[0].encode()
            for text in self.imports.keys() ^ other.imports.keys()
            for alias in imports[text].names
        }
        differing = _differing(self.hashes, other.hashes)
        for piece in self._pieces():
            if (
                hash(piece) in differing
                or b"*" in names
                or (names and any(word[0] in names for word in _WORD.finditer(piece)))
            ):
                yield piece

    def signs(self, other: "_LargeFile", must_parse: bool) -> Signs:
        imports: list[ast.stmt] = list(self.imports.values())
        of_imports, signs = _scan(imports), _scan(imports)
        for batch in _batches(self._changed(other), must_parse):
            for total, found, known in zip(signs, _scan(imports + batch), of_imports):
                total.update(found - known)
        return signs


def _of_both(old: bytes, new: bytes) -> tuple[Signs, Signs]:
    """The old version is scanned only if the new one has a sign."""
    if max(len(old), len(new)) <= _PARSED_BYTES_MAX:
        now = _of_small(new, old)
        return _of_small(old, new) if any(now) else now, now
    earlier, later = _LargeFile(old), _LargeFile(new)
    now = later.signs(earlier, must_parse=True)
    return earlier.signs(later, must_parse=False) if any(now) else now, now


def describe(old: bytes, new: bytes) -> dict[str, Any]:
    """Returns the first new sign as `as_code` and `as_test`, or else `is_unscanned`."""
    if not new:
        return {}
    try:
        with warnings.catch_warnings(action="ignore"):
            before, now = _of_both(old, new)
    except _Unscannable:
        return {"is_unscanned": True}
    except (RecursionError, MemoryError):
        return dict.fromkeys(_KEYS, "it is nested too deeply to be scanned")
    gained = {key: signs - known for key, signs, known in zip(_KEYS, now, before)}
    return {key: next(iter(signs)) for key, signs in gained.items() if signs}
