"""Takes the first item of each group, then the second of each, and so on."""

import collections
import itertools
from collections.abc import Iterable, Iterator
from typing import TypeVar

_T = TypeVar("_T")


def in_turns(groups: Iterable[Iterable[_T]]) -> Iterator[_T]:
    """Draws an item only when it is asked for, so a group loses none if the reader stops."""
    going = collections.deque(iter(it) for it in groups)
    while going:
        group = going.popleft()
        for item in itertools.islice(group, 1):
            going.append(group)
            yield item


def distinct_in_turns(groups: Iterable[Iterable[_T]]) -> list[_T]:
    return list(dict.fromkeys(in_turns(groups)))
