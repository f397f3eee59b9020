"""Describes a value as bounded JSON, by what its public interface shows.

None, booleans, numbers and short strings stand for themselves. All else is a list with a tag:

    ["list" | "tuple" | "set" | "dict", length, items]    a dict's items are tuples of two
    ["iterator" | "async iterator", length, items]        the length is of what was drawn
    ["object", class name, {view: description}]           a view is ".NAME", "str", "list", ...
    ["value", class name, repr]                           bytes, dates and others' classes
    ["callable", how many arguments it needs]
    ["any"]                                               what is past a bound, or cannot be read
"""

from __future__ import annotations

import collections
import collections.abc as abc
import functools
import io
import itertools
import re
import sys
import types
import zlib
from typing import Any

from reflex_probe import surroundings

ANY = ["any"]
DRAWN_MAX = 60
_ITEMS_MAX = 1000
_NODES_MAX = 3000
_DEPTH_MAX = 12
_OBJECTS_DEEP_MAX = 2
_TEXT_MAX = 4000
_TEXTS_MAX = 40_000
_ADDRESS = re.compile(r"(?<= at )0x[0-9a-fA-F]+")
_CONTAINERS = {dict: "dict", list: "list", tuple: "tuple", set: "set", frozenset: "set"}
_COLLECTIONS = {abc.Mapping: "dict", abc.Set: "set", abc.Iterable: "list"}
_FUNCTIONS = (types.FunctionType, types.MethodType, types.BuiltinFunctionType)
_ATTRIBUTES = (property, types.MemberDescriptorType)


@functools.lru_cache(maxsize=256)
def _is_own(kind: type, top: str) -> bool:
    """Tells whether the judged code or the script defines a class."""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return kind.__module__ == "script" or bool(file and surroundings.path_in(top, file))


@functools.lru_cache(maxsize=256)
def _class_views(kind: type) -> tuple[frozenset[str], list[str]]:
    """Returns the names of a class's properties and slots, and its views of a whole object."""
    members = [it for each in kind.__mro__[:-1] for it in vars(each).items()]
    properties = frozenset(
        name
        for name, it in members
        if isinstance(it, _ATTRIBUTES) or re.search("(?i)cached_?property", type(it).__name__)
    )
    # A repr is for those who debug, and often shows what is private. A str is for users.
    has_text = "__str__" in dict(members) and not issubclass(kind, BaseException)
    items = [view for base, view in _COLLECTIONS.items() if issubclass(kind, base)]
    return properties, ["str"] * has_text + items[:1]


class _Drawn:
    def __init__(self, tag: str) -> None:
        self.tag = tag
        self.items: list[Any] = []


class Describer:
    def __init__(self, top: str, masks: dict[str, str], items_max: int) -> None:
        """`masks` has the word that stands for each folder whose name is no part of an answer."""
        self._top, self._masks, self._items_max = top, masks, items_max
        self._nodes_left, self._text_left = _NODES_MAX, _TEXTS_MAX
        self._open: list[Any] = []  # The values that are being described, outermost first.
        self._objects_deep = 0
        self._may_draw = True
        # Objects often lead to each other. Each is kept here, so that its id is not used again.
        self._known: dict[tuple[int, int], tuple[Any, int, Any]] = {}
        self.tracer: Any = None
        self.interruption: BaseException | None = None  # What the result raised as it was drawn.

    def finish(self, result: Any, answer: dict[str, Any]) -> Any:
        """Does the work that a call has put off: awaits its result, and draws from an iterator."""
        if isinstance(result, abc.Awaitable):
            answer["is_awaited"] = True
            result = surroundings.wait_for(result)
        if isinstance(result, abc.AsyncIterator):
            drawn = _Drawn("async iterator")
        elif isinstance(result, abc.Iterator) and not isinstance(result, io.IOBase):
            drawn = _Drawn("iterator")
        else:
            return result
        try:
            if drawn.tag == "iterator":
                drawn.items.extend(itertools.islice(result, self._items_max))
            else:
                surroundings.wait_for(self._draw_async(result, drawn.items))
        except BaseException as error:
            self.interruption = error
        return drawn

    async def _draw_async(self, source: Any, items: list[Any]) -> None:
        async for item in source:
            items.append(item)
            if len(items) >= self._items_max:
                break

    def describe_error(self, error: BaseException) -> dict[str, Any]:
        classes = [[it.__module__, it.__qualname__] for it in type(error).__mro__[:-1]]
        try:
            return {"classes": classes, "text": self._text(str(error)[:200])}
        except Exception:
            return {"classes": classes, "text": ""}

    def describe_state(self, value: Any) -> Any:
        """Describes a receiver or an argument. How far a call has read an iterator that it was
        given is its own affair, so only the judged code's iterators are drawn from."""
        self._nodes_left = max(self._nodes_left, _NODES_MAX // 20)
        self._may_draw = self._is_own(type(value))
        return self.describe(value)

    def _text(self, text: str) -> str:
        for folder, mask in self._masks.items():
            text = text.replace(folder, mask)
        return _ADDRESS.sub("0x", text) if " at 0x" in text else text

    def _string(self, value: str) -> Any:
        text = self._text(value)
        if len(text) > _TEXT_MAX:
            checksum = zlib.crc32(text.encode("utf-8", "backslashreplace"))
            return ["value", "str", f"<{len(text)} characters, {checksum:x}: {text[:60]!r}...>"]
        self._text_left -= len(text)
        return text if self._text_left > 0 else ANY

    def describe(self, value: Any) -> Any:
        self._nodes_left -= 1
        kind = type(value)
        if self._nodes_left < 0:
            return ANY
        if value is None or kind is bool or kind is float:
            return value
        if kind is int:
            bits = value.bit_length()
            return value if bits < 1000 else ["value", "int", f"<{bits} bits, {hash(value):x}>"]
        if kind is str:
            return self._string(value)
        if len(self._open) >= _DEPTH_MAX or any(it is value for it in self._open):
            return ANY
        self._open.append(value)
        try:
            return self._compound(value)
        except Exception:
            return ANY
        finally:
            self._open.pop()

    def _items(self, tag: str, length: int, items: Any) -> Any:
        room = max(min(_ITEMS_MAX, self._nodes_left), 0)
        return [tag, length, [self.describe(it) for it in itertools.islice(items, room)]]

    def _compound(self, value: Any) -> Any:
        kind = type(value)
        if kind is _Drawn:
            return self._items(value.tag, len(value.items), value.items)
        if not self._is_own(kind) or isinstance(value, tuple):
            for base, tag in _CONTAINERS.items():
                if isinstance(value, base):
                    items = list(value.items()) if isinstance(value, dict) else value
                    return self._items(tag, len(value), items)
        if isinstance(value, _FUNCTIONS):
            code = getattr(value, "__code__", None)
            optional = len(getattr(value, "__defaults__", None) or ()) + hasattr(value, "__self__")
            return ["callable", max(code.co_argcount - optional, 0) if code else 1]
        if isinstance(value, type):
            return ["value", "type", f"<class {value.__name__}>"]
        if isinstance(value, abc.Iterator) and not isinstance(value, io.IOBase):
            if not self._may_draw:
                return ANY
            items = self._read(value, "list")
            return self._items("iterator", len(items), items)
        return self._object(value)

    def _is_own(self, kind: type) -> bool:
        return _is_own(kind, self._top)

    def _views(self, value: Any) -> list[str]:
        kind: type = type(value)
        if self._is_own(kind):
            properties, wholes = _class_views(kind)
            names = properties.union(getattr(value, "__dict__", ()))
            return sorted(f".{it}" for it in names if it.isidentifier() and it[0] != "_") + wholes
        if isinstance(value, (io.StringIO, io.BytesIO)):
            return [".getvalue()"]
        if isinstance(value, types.SimpleNamespace):
            return sorted(f".{it}" for it in vars(value) if it[0] != "_")
        if isinstance(value, collections.deque):
            return ["list"]
        return [".tolist()"] if hasattr(kind, "tolist") else []

    def _read(self, value: Any, view: str) -> Any:
        """This may run a changed function. Nothing else here is traced, which would slow it."""
        sys.settrace(self.tracer)
        try:
            if view[0] == ".":
                found = getattr(value, view[1:].rstrip("()"))
                return found() if view.endswith("()") else found
            if view == "list":
                return list(itertools.islice(value, DRAWN_MAX))
            if view == "dict":
                return dict(value.items())
            return set(value) if view == "set" else str(value)
        finally:
            self.tracer = sys.gettrace()
            sys.settrace(None)

    def _view(self, value: Any, view: str) -> Any:
        try:
            return self.describe(self._read(value, view))
        except Exception:
            return ANY

    def _object(self, value: Any) -> Any:
        kind = type(value)
        views = self._views(value)
        if not views and not self._is_own(kind):
            if callable(value):
                return ["callable", 1]
            if isinstance(value, (int, float)):
                return self.describe(int(value) if isinstance(value, int) else float(value))
            text = self._string(kind.__name__ if isinstance(value, BaseException) else repr(value))
            return ["value", kind.__name__, text] if isinstance(text, str) else text
        if self._objects_deep >= _OBJECTS_DEEP_MAX:
            return ["object", kind.__name__, dict.fromkeys(views, ANY)]
        key = (id(value), self._objects_deep)
        if key in self._known:
            self._nodes_left -= self._known[key][1]
        else:
            nodes_left = self._nodes_left
            self._objects_deep += 1
            described = {view: self._view(value, view) for view in views}
            self._objects_deep -= 1
            self._known[key] = (described, nodes_left - self._nodes_left, value)
        return ["object", kind.__name__, self._known[key][0]]
