"""Makes a value that is near another, and of the same type.

Most bugs show on small inputs, at a boundary, or where two values are equal. So the new values are
mostly small, or come from the code's constants or from elsewhere in the same call.
"""

import math
import re
from dataclasses import dataclass, field
from random import Random
from typing import Any

_LENGTH_MAX = 200
# Larger numbers mostly make loops long, and tell nothing new.
_NUMBER_MAX = 100_000
_CHARACTERS = "aAbeEzZ019  .,-_\n"
_ITEMS = (0, 1, 2, -1, "a", "b")
NUMBER = re.compile(r"[0-9]{1,9}")


def with_number(found: re.Match[str], number: int) -> str:
    """Replaces a number inside a text. A field of two digits, as in '10:30', keeps its width."""
    digits = str(number).zfill(2 if len(found[0]) == 2 else 0)
    return found.string[: found.start()] + digits + found.string[found.end() :]


@dataclass
class Pool:
    """The plain values that new ones may be taken from. One may be listed twice, to favour it."""

    ints: list[int] = field(default_factory=list)
    floats: list[float] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    lengths: list[int] = field(default_factory=list)  # A number is often an index or a count.

    def add(self, value: Any) -> None:
        if isinstance(value, list | tuple | set | dict):
            items = sorted(value, key=repr) if isinstance(value, set) else value
            for item in list(items.items() if isinstance(items, dict) else items)[:20]:
                self.add(item)
        elif type(value) is int and abs(value) < 1 << 70:
            self.ints.append(value)
        elif type(value) is float and math.isfinite(value):
            self.floats.append(value)
        elif isinstance(value, str | bytes) and len(value) <= 40:
            self.texts.append(value if isinstance(value, str) else value.decode("latin-1"))


class Varier:
    def __init__(self, random: Random, constants: Pool, nearby: Pool) -> None:
        self._random, self._constants, self._nearby = random, constants, nearby
        self._choice = random.choice

    def _below(self, count: int) -> int:
        return int(self._random.random() * count)

    def vary(self, value: Any) -> Any:
        if isinstance(value, bool):
            return not value
        if isinstance(value, int):
            return self._int(value)
        if isinstance(value, float):
            return self._float(value)
        if isinstance(value, str):
            return self._text(value)[: max(_LENGTH_MAX, len(value) + 20)]
        if isinstance(value, bytes):
            return self._text(value.decode("latin-1")).encode("latin-1", "replace")
        if isinstance(value, dict):
            return self._dict(value)
        if isinstance(value, set):
            return set(self._list(sorted(value, key=repr)))
        if isinstance(value, tuple):
            # A short tuple is most often a record, whose length is no part of the data.
            if value and (len(set(map(type, value))) > 1 or self._below(4)):
                return tuple(self._one_changed(list(value)))
            return tuple(self._list(list(value)))
        return self._list(value) if isinstance(value, list) else value

    def _int(self, value: int) -> int:
        how = self._below(12)
        if how < 2 and self._constants.ints:
            return self._choice(self._constants.ints) + self._choice((-1, 0, 0, 1))
        near = self._nearby.lengths if how == 3 and self._below(2) else self._nearby.ints
        if how < 4 and near:
            return self._choice(near) + self._choice((-1, 0, 0, 0, 1))
        if how < 6:
            return value + self._choice((-2, -1, -1, 1, 1, 2))
        if how < 8:
            return self._choice((0, 0, 1, 1, -1, 2, 3))
        if how == 8:
            larger = value * self._choice((2, 2, 10, 10, 100, 1000))
            larger = larger if abs(larger) <= _NUMBER_MAX else value + 1
            return self._choice((-value, value // 2, value // 10, larger, larger))
        if how == 9:
            return self._below(min(2 * abs(value), _NUMBER_MAX) + 10)
        return self._below(self._choice((12, 12, 30, 130))) * self._choice((1, 1, 1, 1, -1))

    def _float(self, value: float) -> float:
        how = self._below(9)
        if how == 8:
            return float(f"{value * self._choice((1e-6, 0.001, 0.1, 10, 1000, 1e6)):.9g}")
        known = self._constants.floats + self._constants.ints if how < 2 else self._nearby.floats
        if how < 4 and known:
            return float(self._choice(known) + self._choice((0, 0, 0, 0.5, -0.5, 0.01, -0.01)))
        if how < 6 and abs(value) < 1e15:
            near = (-value, value * 2, value / 2, value + 1, value - 1, value + 0.1, value // 1)
            return round(self._choice(near), 9)
        if how == 6:
            return self._choice((0.0, 1.0, -1.0, 0.5, -0.5, 1.5, 2.5))
        return round(self._random.uniform(-3, 12), 1 + self._below(3))

    def _piece(self, text: str) -> str:
        how = self._below(6)
        known = self._constants.texts if how < 2 else self._nearby.texts
        if how < 3 and known:
            piece = self._choice(known)
            return self._choice(piece) if piece and self._below(2) else piece
        return self._choice(text if how < 5 and text else _CHARACTERS)

    def _text(self, text: str) -> str:
        how, at = self._below(15), self._below(len(text) + 1)
        if how == 14 and self._constants.texts:
            words = self._random.choices(self._constants.texts, k=1 + self._below(4))
            return self._choice((" ", " ", "", ",")).join([text] * self._below(2) + words)
        if how in (7, 13) and self._below(2) and (numbers := list(NUMBER.finditer(text))):
            found = self._choice(numbers)
            return with_number(found, abs(self._int(int(found[0]))))
        if how < 3:
            return text[:at] + self._piece(text) + text[at + self._below(2) :]
        if how == 3:
            return self._choice((text + self._piece(text), self._piece(text) + text))
        if how == 4:
            return "".join(self._piece(text) for _ in range(self._below(6)))
        if how == 5:
            return self._choice(self._constants.texts + self._nearby.texts or [""])
        if how == 6:
            swapped = text[:at] + text[at : at + 1].swapcase() + text[at + 1 :]
            return self._choice((swapped, swapped, text.upper(), text.lower(), text.title()))
        if how == 7 and text[at : at + 1].isalnum() and text[at].isascii():
            alphabet = "0123456789" if text[at].isdigit() else "abcdefghijklmnopqrstuvwxyz"
            return text[:at] + self._choice(alphabet) + text[at + 1 :]
        if how < 10 and " " in text:
            words = text.split(" ")
            return " ".join(self._one_changed(words) if how == 8 else self._rearranged(words))
        return "".join(self._rearranged(list(text))) if text else self._piece(text)

    def _one_changed(self, items: list[Any]) -> list[Any]:
        at = self._below(len(items))
        return [*items[:at], self.vary(items[at]), *items[at + 1 :]]

    def _rearranged(self, items: list[Any]) -> list[Any]:
        how, at = self._below(10), self._below(len(items))
        if how < 2:
            return items[:at] + items[at + 1 :]
        if how < 4:
            return self._choice((items[:at], items[at:], items[at : at + 2], [items[at]], []))
        if how < 6:
            return [*items[:at], self._choice((items[at], self._choice(items))), *items[at:]]
        if how == 6 and len(items) < _LENGTH_MAX // 2:
            return items + self._choice((items, items[::-1]))
        if how == 7:
            is_plain = {type(it) for it in items} in ({int}, {float}, {str})
            return sorted(items) if is_plain and self._below(2) else items[::-1]
        return self._random.sample(items, len(items))

    def _list(self, items: list[Any]) -> list[Any]:
        if not items:
            first = self._choice(self._nearby.ints or self._nearby.texts or _ITEMS)
            return [first, *(self.vary(first) for _ in range(self._below(4)))]
        how = self._below(10)
        if how < 3:
            return self._one_changed(items)
        if how < 5:
            at = self._choice((0, len(items), self._below(len(items))))
            return [*items[:at], self.vary(self._choice(items)), *items[at:]]
        if how == 5:
            return [self.vary(self._choice(items)) for _ in range(1 + self._below(6))]
        return self._rearranged(items)

    def _dict(self, value: dict[Any, Any]) -> dict[Any, Any]:
        if not value:
            return {self._choice(self._constants.texts or ["a"]): self._choice(_ITEMS)}
        how, key = self._below(8), self._choice(list(value))
        if how < 4:
            return {**value, key: self.vary(value[key])}
        if how < 6:
            return {**value, self.vary(key): self._choice((value[key], self.vary(value[key])))}
        if how == 6:
            return {self.vary(k) if k == key else k: v for k, v in value.items()}
        return {k: v for k, v in value.items() if k != key}
