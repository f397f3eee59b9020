"""Tells the project's code from its tests and from other code, and finds its things by name."""

from __future__ import annotations

import inspect
import os
import sys
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any, Iterator, NamedTuple

from reflex_probe.recorder import looking

LIBRARY, TEST, OTHER = "library", "test", "other"


class Place(NamedTuple):
    """What is known of a code object."""

    role: str
    key: str | None  # The changed function that the code is, or is nested in.
    code: CodeType  # Holding it keeps its id from being used again.


class Member(NamedTuple):
    """A function, and the name by which a module or a class leads to it."""

    function: Any
    owner: type | None
    name: str
    holder: Any  # What that name is bound to, such as a decorator's result.
    access: str  # "call", "static", "class", or "get", "set" or "delete" for a property


class Name(NamedTuple):
    is_private: bool
    is_foreign: bool  # The module merely imports it, for its own use.
    depth: int
    module: str
    name: str
    role: str


def is_private(name: str) -> bool:
    return name.startswith("_") and not name.endswith("__")


def _members(owner: type | None, name: str, holder: Any) -> Iterator[Member]:
    parts = [("call", holder)]
    if looking.is_a(holder, property):
        parts = [("get", holder.fget), ("set", holder.fset), ("delete", holder.fdel)]
    elif looking.is_a(holder, (staticmethod, classmethod)):
        parts = [("static" if looking.is_a(holder, staticmethod) else "class", holder)]
    elif owner and "property" in type(holder).__name__.lower():
        parts = [("get", holder)]
    for access, part in parts:
        for function in looking.functions_in(part):
            yield Member(function, owner, name, holder, access)


class Project:
    def __init__(self, config: dict[str, Any]) -> None:
        self._top = os.path.join(os.getcwd(), "")
        self._tests = set(config["tests"])
        self._changed_tests = set(config["changed_tests"])
        self._modules: dict[str, str] = config["modules"]
        self._spans: dict[str, list[list[Any]]] = config["spans"]
        self._globals: dict[str, str] = config["globals"]
        self.places: dict[int, Place] = {}
        self._roles: dict[Any, str] = {}
        self._indexed: set[str] = set()
        self._module_count = 0
        self._classes: dict[int, type] = {}
        self._members: dict[int, list[Member]] = {}
        self._names: dict[int, tuple[Name, Any]] = {}

    def _path(self, file: str) -> str | None:
        file = os.path.normpath(os.path.join(self._top, file))
        is_own = file.startswith(self._top) and "-packages/" not in file[len(self._top) :]
        return file[len(self._top) :] if is_own else None

    def role_of_file(self, file: Any) -> str:
        if type(file) is not str:
            return OTHER
        if file not in self._roles:
            path = self._path(file)
            self._roles[file] = OTHER if path is None else TEST if path in self._tests else LIBRARY
        return self._roles[file]

    def role_of_class(self, kind: type) -> str:
        module = sys.modules.get(kind.__module__)
        return self.role_of_file(module and vars(module).get("__file__"))

    def role_of_code(self, code: CodeType, names: dict[str, Any]) -> str:
        if code.co_filename.startswith("<doctest"):
            return TEST
        # The methods that dataclasses generates have no file, but they have their class's module.
        is_generated = code.co_filename.startswith("<")
        return self.role_of_file(names.get("__file__") if is_generated else code.co_filename)

    def is_own(self, value: object) -> bool:
        """Returns whether the library's code makes up this object's behaviour."""
        if type(value) is FunctionType:
            return self.role_of_code(value.__code__, value.__globals__) == LIBRARY
        return any(self.role_of_class(it) == LIBRARY for it in type(value).__mro__[:-1])

    def unchanged_test_module(self, name: str) -> str | None:
        """Returns the name by which a script can import a test module that both sides share."""
        path = self._path(str(vars(sys.modules[name]).get("__file__"))) or ""
        parts = (name if "." in name else path[: -len(".py")].replace("/", ".")).split(".")
        is_fit = path in self._tests - self._changed_tests and all(map(str.isidentifier, parts))
        return ".".join(parts) if is_fit else None

    def place(self, frame: FrameType) -> Place:
        code, key = frame.f_code, None
        role = self.role_of_code(code, frame.f_globals)
        if role == LIBRARY and code.co_flags & inspect.CO_OPTIMIZED:
            spans = self._spans.get(self._path(code.co_filename) or "", ())
            key = next((it for a, b, it in spans if a <= code.co_firstlineno <= b), None)
            key = key or next((self._globals[n] for n in code.co_names if n in self._globals), None)
        self.places[id(code)] = Place(role, key, code)
        return self.places[id(code)]

    def members(self, code: CodeType, receiver: type | None = None) -> list[Member]:
        """Returns the members that have this code. The receiver's class may be a local one."""
        self._index()
        for kind in receiver.__mro__ if receiver else ():
            self._index_class(kind)
        return self._members.get(id(code), [])

    def name(self, value: object) -> Name | None:
        """Returns the best of the names that the project's modules have for an object."""
        self._index()
        return self._names.get(id(value), (None,))[0]

    def _index(self) -> None:
        if len(sys.modules) == self._module_count:
            return
        self._module_count = len(sys.modules)
        for name, module in list(sys.modules.items()):
            if name not in self._indexed and type(module) is ModuleType:
                self._indexed.add(name)
                file = vars(module).get("__file__")
                if self.role_of_file(file) != OTHER:
                    self._index_module(self._modules.get(self._path(str(file)) or "", name), module)

    def _index_module(self, title: str, module: ModuleType) -> None:
        role = self.role_of_file(module.__file__)
        for name, value in list(vars(module).items()):
            if type(value) in looking.ATOMS or name.startswith("__") or not name.isidentifier():
                continue
            if looking.is_a(value, type):
                self._index_class(value)
                home = value.__module__
            else:
                found = list(_members(None, name, value))
                self._add(found)
                home = found[0].function.__module__ if found else module.__name__
            is_foreign = not f"{home}.".startswith(f"{module.__name__}.")
            is_hidden = any(map(is_private, [*title.split("."), name]))
            depth = title.count(".")
            entry = Name(is_hidden, is_foreign, depth, title, name, role)
            known = self._names.get(id(value))
            if not known or _rank(entry) < _rank(known[0]):
                self._names[id(value)] = (entry, value)

    def _index_class(self, kind: type) -> None:
        if id(kind) not in self._classes and self.role_of_class(kind) != OTHER:
            self._classes[id(kind)] = kind
            for name, value in list(vars(kind).items()):
                if looking.is_a(value, type):
                    self._index_class(value)
                elif type(value) not in looking.ATOMS:
                    self._add(list(_members(kind, name, value)))

    def _add(self, members: list[Member]) -> None:
        for it in members:
            self._members.setdefault(id(it.function.__code__), []).append(it)


def _rank(name: Name) -> tuple[bool, bool, bool, int]:
    return (name.role == TEST, name.is_foreign, name.is_private, name.depth)
