"""Awkward values that the plan job tries in place of an ordinary one.

THREAT_INTENSITY decides how many there are.
"""

import random
from collections.abc import Iterator
from typing import Any, NamedTuple

ORDINARY: dict[str, Any] = {"int": 3, "float": 1.5, "str": "abc", "bool": True}

# Each group of values is tried from its intensity upwards.
_BASIC, _ODD_AND_HUGE, _HARSH = 1, 20, 50
_INTENSITY_A_RANDOM_VALUE = 10

# Combining marks, right-to-left text, an emoji sequence, and letters whose case changes length.
_ODD_TEXT = "e\u0301 \u202e\u05e9\u05dc\u05d5\u05dd\u202c \U0001f469\u200d\U0001f4bb \u00df\u0130"
_HARSH_VALUES = (
    ("text with NUL", "a\0b"),
    ("a lone surrogate", "\ud800"),
    ("white space", " \t\r\n"),
    ("digits of another script", "\u0661\u0662\u0663"),
    ("a fraction", 0.5),
    ("true", True),
    ("a list of null", [None]),
    ("an object", {"": None}),
)


class Variant(NamedTuple):
    label: str
    value: Any
    is_huge: bool = False


def variants(ordinary: Any, intensity: int, generator: random.Random) -> Iterator[Variant]:
    if intensity >= _BASIC:
        yield from _basic(ordinary)
    if intensity >= _ODD_AND_HUGE:
        yield from _huge(ordinary, intensity)
        is_list = isinstance(ordinary, list)
        yield Variant("odd Unicode", [_ODD_TEXT] if is_list else _ODD_TEXT)
    for _ in range(intensity // _INTENSITY_A_RANDOM_VALUE):
        yield Variant("varied at random", _vary(ordinary, generator))
    if intensity >= _HARSH:
        yield from (Variant(label, value) for label, value in _HARSH_VALUES)
        yield from _inside(ordinary)


def _basic(ordinary: Any) -> Iterator[Variant]:
    yield Variant("empty", type(ordinary)() if isinstance(ordinary, (list, dict)) else "")
    yield Variant("null", None)
    yield Variant("zero", 0)
    yield Variant("a small negative", -1)
    yield Variant("a wrong type", [1] if isinstance(ordinary, str) else "text")


def _repeated(items: Any, size: int) -> Any:
    return (items * (size // len(items) + 1))[:size]


def _huge(ordinary: Any, intensity: int) -> Iterator[Variant]:
    size = round(10 ** (3 + intensity * 0.03))  # 8,000 at the default, a million at the most
    if isinstance(ordinary, str):
        yield Variant("a huge text", _repeated(ordinary or "a", size), True)
    elif isinstance(ordinary, list):
        items = ordinary[:10] or [1]
        yield Variant(
            "a huge list",
            _repeated(items, size // max(len(repr(each)) for each in items) + 1),
            True,
        )
    elif isinstance(ordinary, dict):
        yield Variant("a huge object", {**{f"k{n}": n for n in range(size // 8)}, **ordinary}, True)
    else:
        yield Variant("a huge number", 1e308 if isinstance(ordinary, float) else 10**18, True)
    if intensity >= _HARSH:
        deep: Any = []
        for _ in range(6):
            deep = [deep, deep]
        yield Variant("a huge negative", -(10**30), True)
        yield Variant("a nest of lists", deep, True)


def _inside(ordinary: Any) -> Iterator[Variant]:
    """Yields the basic variants again, one level inside a list or an object."""
    if isinstance(ordinary, list) and ordinary:
        for each in _basic(ordinary[0]):
            yield Variant(f"its first item {each.label}", [each.value, *ordinary[1:]])
    elif isinstance(ordinary, dict):
        for key in list(ordinary)[:5]:
            yield Variant(f"without {key!r}", {k: v for k, v in ordinary.items() if k != key})
            for each in _basic(ordinary[key]):
                yield Variant(f"{key!r} {each.label}", {**ordinary, key: each.value})


def _vary(value: Any, generator: random.Random) -> Any:
    """Returns a random value of the same type that is no larger, so it should take no longer."""
    if value is None:
        return value
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return generator.randint(min(value, 1), max(value, 1))
    if isinstance(value, float):
        return value * generator.uniform(0.1, 1)
    if isinstance(value, str):
        return "".join(generator.sample(value, generator.randint(min(len(value), 1), len(value))))
    if isinstance(value, dict):
        return {key: _vary(each, generator) for key, each in value.items()}
    kept = generator.sample(list(value), generator.randint(min(len(value), 1), len(value)))
    return [_vary(each, generator) if generator.random() < 0.5 else each for each in kept]
