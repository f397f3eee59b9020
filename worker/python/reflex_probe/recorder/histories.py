"""Remembers how a test came by each of the library's objects, and what it has done to them since.

A script repeats those steps, so it holds even if a patch changes what an object keeps inside.
"""

from __future__ import annotations

import collections
import weakref
from types import FunctionType, ModuleType
from typing import Any, Callable, Iterator

from reflex_probe.recorder import looking
from reflex_probe.recorder.script import Step, variable

_OBJECTS_MAX = 500
_CHANGES_MAX = 30
_SEARCH_ROOTS_MAX = 8
_SEARCH_NODES_MAX = 400
_ITEMS_MAX = 50


class Timeline:
    """The steps that changed a group of objects. A call's result is in its arguments' group, since
    either may be a part of the other."""

    def __init__(self) -> None:
        self.last: list[Step] = []
        self.members: collections.deque[History] = collections.deque(maxlen=16)
        self._length = 0

    def append(self, step: Step) -> None:
        """The step must need the last one. Past the limit, scripts build an earlier state."""
        if self._length < _CHANGES_MAX:
            self._length += 1
            self.last = [step]


class History:
    def __init__(self, value: Any, text: str, made: list[Step], timeline: Timeline) -> None:
        self.text, self.made, self.timeline = text, made, timeline
        self.value: Callable[[], Any]
        try:
            self.value = weakref.ref(value)  # A test may wait for the object to be collected.
        except TypeError:
            kept = None if looking.has_member(type(value), "__del__") else value
            self.value = lambda: kept
        timeline.members.append(self)
        self.remember()

    def remember(self) -> None:
        """Notes what a test could change with no Python call, to compare it at the next use."""
        value = self.value()
        self.attributes = {k: id(v) for k, v in looking.public_attributes(value).items()}
        self.items = item_ids(value)


def item_ids(value: Any) -> list[int]:
    if looking.is_a(value, dict):
        return list(map(id, dict.values(value))) if dict.__len__(value) <= _ITEMS_MAX else []
    if looking.is_a(value, list):
        return list(map(id, list.__iter__(value))) if list.__len__(value) <= _ITEMS_MAX else []
    return []


def items_of(value: Any) -> Iterator[tuple[str, Any]]:
    """Yields the first items of a plain container, each after the subscript that leads to it."""
    if type(value) in (list, tuple):
        yield from ((f"[{n}]", it) for n, it in enumerate(value[:_ITEMS_MAX]))
    elif type(value) is dict and len(value) <= _ITEMS_MAX:
        yield from ((f"[{k!r}]", it) for k, it in value.items() if type(k) in (str, int))


class Histories:
    def __init__(self) -> None:
        self._by_id: dict[int, History] = {}

    def of(self, value: object) -> History | None:
        history = self._by_id.get(id(value))
        return history if history and history.value() is value else None

    def add(self, value: Any, text: str, made: list[Step], timeline: Timeline | None) -> History:
        self._by_id.pop(id(value), None)
        if len(self._by_id) >= _OBJECTS_MAX:
            del self._by_id[next(iter(self._by_id))]
        history = self._by_id[id(value)] = History(value, text, made, timeline or Timeline())
        return history

    def functions(self) -> Iterator[FunctionType]:
        values = (it.value() for it in reversed(list(self._by_id.values())))
        return (it for it in values if type(it) is FunctionType)

    def search(self, is_wanted: Callable[[Any], bool]) -> History | None:
        """Finds a part of a known object, by public attributes and items alone."""
        exact = [it for it in self._by_id.values() if not any(step.is_guess for step in it.made)]
        roots = exact[: -_SEARCH_ROOTS_MAX - 1 : -1]
        pending = collections.deque((it, it.text, it.value()) for it in roots)
        seen: set[int] = set()
        while pending and len(seen) < _SEARCH_NODES_MAX:
            root, path, value = pending.popleft()
            if is_wanted(value) and type(value) is FunctionType:
                return self.add(value, path, root.made, root.timeline)
            if is_wanted(value):
                name = variable(type(value).__name__)
                step = Step(f"{name} = {path}", root.made + root.timeline.last)
                return self.add(value, name, [step], root.timeline)
            if id(value) not in seen and not looking.is_a(value, (type, ModuleType)):
                seen.add(id(value))
                named = ((f".{k}", v) for k, v in looking.public_attributes(value).items())
                for way, part in (*items_of(value), *named):
                    if type(part) not in looking.ATOMS:
                        pending.append((root, path + way, part))
        return None
