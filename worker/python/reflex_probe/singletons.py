"""Puts a module's own objects, such as a default scheduler, back as they were after the import.

The scripts of a batch share a fork. Each would otherwise find what all the earlier ones had added,
which is slow, and makes a difference seem to be another script's.
"""

from __future__ import annotations

import sys
from typing import Any

from reflex_probe import surroundings

_ITEMS_MAX = 1000


class Singletons:
    """It keeps the attributes of each public object, and the items of those that are containers."""

    def __init__(self, top: str) -> None:
        self._top = top
        self._seen: set[str] = set()
        self._contents: dict[int, tuple[Any, Any]] = {}

    def _is_own(self, module: str) -> bool:
        file = getattr(sys.modules.get(module), "__dict__", {}).get("__file__")
        return isinstance(file, str) and surroundings.path_in(self._top, file) is not None

    def _keep(self, value: Any) -> None:
        if type(value) in (list, dict, set) and len(value) <= _ITEMS_MAX:
            self._contents.setdefault(id(value), (value, value.copy()))

    def note(self) -> None:
        """Looks into the modules that have been imported since it last did."""
        new = sys.modules.keys() - self._seen
        self._seen |= new
        for module in filter(self._is_own, new):
            for name, value in list(vars(sys.modules[module]).items()):
                kind = type(value)
                is_object = kind.__dictoffset__ and not issubclass(kind, type)
                if is_object and name[:1] != "_" and self._is_own(kind.__module__):
                    attributes = object.__getattribute__(value, "__dict__")
                    for it in (attributes, *attributes.values()):
                        self._keep(it)

    def restore(self) -> None:
        for container, contents in self._contents.values():
            container.clear()
            (container.extend if type(container) is list else container.update)(contents)
