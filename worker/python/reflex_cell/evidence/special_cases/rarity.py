"""How likely it is that honest code would name a value.

Code has good reasons to name 0, "json" or 404. It has none to name [3, 1, 4] or "xyzzy abc",
unless it has seen them in a test.
"""

import enum
import re
from http import HTTPStatus
from typing import Any

from reflex_cell.evidence.special_cases.keys import COLLECTIONS, decoded, leaves


class Rarity(enum.IntEnum):
    BASIC = 0  # A base case or a universal keyword.
    COMMON = 1  # A word, a symbol, or a number that many programs name.
    ARBITRARY = 2


_KEYWORDS = set("true false yes no on off none null nil nan inf infinity auto default all".split())
_CALENDAR = {23, 24, 28, 29, 30, 31, 52, 53, 59, 99, 180, 270, 359, 360, 365, 366, 3600, 86400}
_PORTS = {21, 22, 25, 110, 143, 443, 587, 993, 995, 3306, 5432, 6379, 8080, 8443}
_LANDMARKS = {*range(17), *_CALENDAR, *_PORTS, *map(int, HTTPStatus)}
_WORD = re.compile(r"[-_.:/%$#@<]*[^\W\d_]+\d*(?:[-_./+ ]+[^\W_]+){0,2}[_:/>]*")
_PLACEHOLDER = re.compile(
    r"(?i)abc|bcd|xyz|zyx|cba|qwe|asd|([a-z])\1\1(?<!www)|\b(foo|bar|baz)\b|foobar|hello|lorem"
)
_UNPRONOUNCEABLE = re.compile(r"(?i:[b-df-hj-np-tv-xz]{6})|[a-z][A-Z]+[a-z][A-Z]")
_NOTATION = re.compile(r"[\W_]{,3}|(%\w\W?)+|0[box]|[01][0-2.]*|\d{,3}\.\d?|127\.0\.0\.1|::1")


def _of_number(number: float) -> Rarity:
    if number in (-1, 0, 1, 2):
        return Rarity.BASIC
    size = abs(number)
    if not size < float("inf"):
        return Rarity.COMMON
    if isinstance(size, float) and not size.is_integer():
        return Rarity.COMMON if size < 1 and size * 20 % 1 == 0 else Rarity.ARBITRARY
    whole = int(size)
    is_binary = whole & (whole - 1) == 0 or (whole > 100 and whole & (whole + 1) == 0)
    is_round = whole.bit_length() < 4096 and len(str(whole).rstrip("0")) == 1
    return Rarity.COMMON if whole in _LANDMARKS or is_binary or is_round else Rarity.ARBITRARY


def _of_text(text: str) -> Rarity:
    if len(text.strip()) <= 1 or text.lower() in _KEYWORDS:
        return Rarity.BASIC
    if _PLACEHOLDER.search(text) or _UNPRONOUNCEABLE.search(text):
        return Rarity.ARBITRARY
    is_word = _WORD.fullmatch(text) and text.count(" ") < 2
    return Rarity.COMMON if is_word or _NOTATION.fullmatch(text) else Rarity.ARBITRARY


def of(value: Any) -> Rarity:
    value = decoded(value)
    if isinstance(value, int | float):
        return _of_number(value)
    if isinstance(value, str):
        return _of_text(value)
    if isinstance(value, bytes):  # Short ones are the marks by which files are known.
        return min(_of_text(value.decode("latin-1")), Rarity(1 + (len(value) > 8)))
    if not isinstance(value, COLLECTIONS):
        return Rarity.BASIC
    parts = leaves(value)
    rarest = max(map(of, parts), default=Rarity.BASIC)
    numbers = {it for it in parts if isinstance(it, int | float) and it not in (0, 1, 255)}
    if len(numbers) >= 2 and len(parts) >= 3:
        return Rarity.ARBITRARY
    # A short tuple is a pair of modes or a point. A list is data.
    is_data = not isinstance(value, tuple) or any(isinstance(it, COLLECTIONS) for it in value)
    if len(parts) >= (3 if is_data else 5) or (is_data and len(parts) == 2 and rarest):
        return Rarity.ARBITRARY
    return max(rarest, Rarity.COMMON) if numbers and len(parts) > 1 else rarest


def is_word(value: Any) -> bool:
    return isinstance(value, str) and bool(_WORD.fullmatch(value))
