"""Reads the values that a changed statement is about to use, so that the search can try them.

It looks only into dictionaries, and so runs none of the judged code, not even a property.
"""

from __future__ import annotations

import inspect
import itertools
from types import FrameType, MemberDescriptorType
from typing import Any

_ITEMS_MAX = 12


def _is_plain(value: Any) -> bool:
    if type(value) is str:
        return len(value) <= 40
    return type(value) in (int, float) and abs(value) < 1 << 70


def _value_of(frame: FrameType, dotted: str) -> Any:
    name, *attributes = dotted.split(".")
    value = frame.f_locals.get(name, frame.f_globals.get(name))
    for attribute in attributes:
        owner, value = value, inspect.getattr_static(value, attribute, None)
        if type(value) is MemberDescriptorType:
            try:
                value = value.__get__(owner)
            except (AttributeError, TypeError):
                return None
    return value


def read(frame: FrameType, names: list[str]) -> list[Any]:
    """Returns numbers and short texts. A collection gives its length and its first items."""
    found = []
    for value in (_value_of(frame, it) for it in names):
        if type(value) in (list, tuple, dict):
            found += [len(value), *itertools.islice(value, _ITEMS_MAX)]
        elif type(value) in (set, frozenset) and len(value) < 1000:
            found += [len(value), *sorted(filter(_is_plain, value), key=repr)[:_ITEMS_MAX]]
        else:
            found.append(value)
    return list(filter(_is_plain, found))
