"""Measures the Shannon entropy of Python files' tokens, for the survey job."""

import contextlib
import hashlib
import io
import math
import re
import tokenize
from collections import Counter
from pathlib import Path

from reflex_cell.repository import strings

_COUNTED = (tokenize.NAME, tokenize.NUMBER, tokenize.STRING, tokenize.OP)
_TOKEN_BYTES_MAX = 64 << 10
_LONG_WORD = re.compile(rb"\b\w{%d,}" % _TOKEN_BYTES_MAX)


def _digest(token: bytes) -> bytes:
    return b"_" + hashlib.sha256(token).hexdigest().encode()


def _with_short_tokens(source: bytes) -> bytes:
    """Puts a digest in place of each huge literal, which tokenize would take gigabytes to match.

    Equal tokens stay equal, so the entropy stays the same.
    """
    if len(source) < _TOKEN_BYTES_MAX:
        return source
    kept, done = [], 0
    for _, start, end in strings.split(source, 0, len(source)):
        if end - start >= _TOKEN_BYTES_MAX and source[start] != ord("#"):
            kept += [source[done:start], b'"%s"' % _digest(source[start:end])]
            done = end
    return _LONG_WORD.sub(lambda word: _digest(word[0]), b"".join([*kept, source[done:]]))


def of_file(path: Path) -> float:
    """Returns the entropy in bits. Layout and comments are not tokens. In a file that cannot be
    tokenized to its end, the tokens before the error count."""
    counts: Counter[str] = Counter()
    file = io.BytesIO(_with_short_tokens(path.read_bytes()))
    with contextlib.suppress(tokenize.TokenError, SyntaxError, ValueError):
        for token in tokenize.tokenize(file.readline):
            if token.type in _COUNTED:
                counts[token.string] += 1
    total = counts.total()
    return math.fsum(count / total * math.log2(total / count) for count in counts.values())


def tally(files: dict[str, Path]) -> dict[str, float]:
    """Counts the Python files among `files`, and sums their entropy. Such sums add up, so a patch's
    survey needs to read only the files that the patch changed."""
    counted = [it for path, it in files.items() if path.endswith(".py") and not it.is_symlink()]
    return {"files": len(counted), "bits": math.fsum(map(of_file, counted))}
