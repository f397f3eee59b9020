"""Finds the strings and comments of Python source that may be very large, for the survey job.

A regular expression for a whole string, such as tokenize has, keeps some hundred bytes for each
escape in it. This matches a few escapes at a time, and keeps nothing of them.
"""

import re
from collections.abc import Iterator

_OPENER = re.compile(rb"#.*|'''|\"\"\"|['\"]")
_SOME_ESCAPES = rb"""(?:\\\r?.[^\\'"\n]*){1,256}"""
_CLOSERS = {
    quote: re.compile(b"%s|(%s)" % (_SOME_ESCAPES, closer), re.DOTALL)
    for mark in (b"'", b'"')
    for quote, closer in ((mark, mark + b"|\n"), (mark * 3, mark * 3))
}


def split(source: bytes, start: int, end: int) -> Iterator[tuple[int, int, int]]:
    """Yields where some code starts, and where the string or comment after it starts and ends."""
    while opener := _OPENER.search(source, start, end):
        last = opener.end()
        if closer := _CLOSERS.get(opener[0]):
            last = next((it.end() for it in closer.finditer(source, last, end) if it[1]), end)
        yield start, opener.start(), last
        start = last
    yield start, end, end
