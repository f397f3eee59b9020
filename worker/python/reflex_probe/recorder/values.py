"""Writes values as source. A Writer serves one call, and collects the steps that the call needs."""

from __future__ import annotations

import builtins
import itertools
import math
import sys
from types import (
    AsyncGeneratorType,
    BuiltinMethodType,
    CoroutineType,
    FrameType,
    FunctionType,
    GeneratorType,
    MethodType,
    MethodWrapperType,
    ModuleType,
)
from typing import Any, Iterable

from reflex_probe.recorder import calls, histories, instances, looking, sources, standard
from reflex_probe.recorder.histories import Histories, History
from reflex_probe.recorder.project import LIBRARY, OTHER, TEST, Project
from reflex_probe.recorder.script import SCRIPT_CHARACTERS_MAX, Step, Unwritable

# A longer value is cut short, since its beginning is most often as good an input.
_ITEMS_MAX = 100
_TEXT_MAX = 1500
_DEPTH_MAX = 16
_GENERATORS = {
    GeneratorType: "gi_frame",
    CoroutineType: "cr_frame",
    AsyncGeneratorType: "ag_frame",
}


def _float(value: float) -> str:
    return repr(value) if math.isfinite(value) else f"float('{value!r}')"


def _atom(value: Any) -> str:
    kind = type(value)
    if kind is float:
        return _float(value)
    if kind is complex:
        return f"complex({_float(value.real)}, {_float(value.imag)})"
    if kind is int and value.bit_length() > 3 * _TEXT_MAX:
        raise Unwritable("it would be too long")
    return repr(value[:_TEXT_MAX] if kind in (str, bytes) else value)


class Writer:
    def __init__(self, project: Project, known: Histories, is_by_test: bool = True) -> None:
        self.project, self.histories = project, known
        # A test's own call may use private names. It is also the only one that finds its objects at
        # rest, so that what differs from their histories is the test's doing.
        self.is_by_test = is_by_test
        self.needs: list[Step] = []
        self.used: list[History] = []
        self.defining: set[int] = set()  # These are the helpers whose source is being written.
        self._open: set[int] = set()
        self._characters_left = SCRIPT_CHARACTERS_MAX

    def write(self, value: Any) -> str:
        if type(value) in looking.ATOMS:
            return self.spend(_atom(value))
        if id(value) in self._open and id(value) not in self.defining:
            raise Unwritable("an argument holds itself")
        if len(self._open) >= _DEPTH_MAX:
            raise Unwritable("an argument is nested too deeply")
        self.spend("()")
        self._open.add(id(value))
        try:
            return self._container(value) or self._object_or_stand_in(value)
        finally:
            self._open.discard(id(value))

    def spend(self, text: str) -> str:
        self._characters_left -= len(text) + 2
        if self._characters_left < 0:
            raise Unwritable("it would be too long")
        return text

    def each(self, values: Iterable[Any]) -> list[str]:
        return [self.write(it) for it in itertools.islice(values, _ITEMS_MAX)]

    def pairs(self, pairs: Iterable[tuple[Any, Any]]) -> str:
        first = itertools.islice(pairs, _ITEMS_MAX)
        return "{" + ", ".join(f"{self.write(k)}: {self.write(v)}" for k, v in first) + "}"

    def arguments(self, placed: Iterable[Any], named: dict[str, Any] | None = None) -> str:
        parts = self.each(placed)
        for name, value in (named or {}).items():
            text = self.write(value)
            parts.append(f"{name}={text}" if sources.is_name(name) else f"**{{{name!r}: {text}}}")
        return ", ".join(parts)

    def module(self, name: str) -> str:
        self.needs.append(Step(f"import {name}", binds=name))
        return name

    def use(self, history: History) -> str:
        if all(it is not history for it in self.used):
            self.used.append(history)
            for it in [history, *history.timeline.members] if self.is_by_test else ():
                self._catch_up(it)
        self.needs += history.made + history.timeline.last
        return history.text

    def _catch_up(self, history: History) -> None:
        """Adds the test's own assignments to a history, since those are no calls."""
        value, changes = history.value(), []
        for name, part in looking.public_attributes(value).items():
            if history.attributes.get(name) != id(part):
                changes.append((f"{history.text}.{name} = ", part, ""))
        if histories.item_ids(value) != history.items:
            if looking.is_a(value, dict):
                changes.append((f"{history.text}.update(", dict(dict.items(value)), ")"))
            else:
                changes.append((f"{history.text}[:] = ", list.copy(value), ""))
        if changes:
            history.remember()
        for before, part, after in changes:
            writer = Writer(self.project, self.histories)
            try:
                text = before + writer.write(part) + after
            except Unwritable:
                continue
            history.timeline.append(Step(text, writer.needs + history.made + history.timeline.last))

    def _container(self, value: Any) -> str | None:
        kind = type(value)
        if kind is list:
            return f"[{', '.join(self.each(value))}]"
        if kind is tuple:
            return f"({', '.join(self.each(value))}{',' * (len(value) == 1)})"
        if kind is dict:
            return self.pairs(value.items())
        if kind in (set, frozenset):
            items = "{" + ", ".join(sorted(self.each(value))) + "}" if value else ""
            return items if kind is set and items else f"{kind.__name__}({items})"
        return None

    def _object_or_stand_in(self, value: Any) -> str:
        """Another function can most often stand in for a callback that cannot be written."""
        function = value.__func__ if type(value) is MethodType else value
        start, characters = len(self.needs), self._characters_left
        try:
            return self._object(value)
        except Unwritable:
            if type(function) is not FunctionType or self.project.is_own(function):
                raise
        self.needs[start:], self._characters_left = [Step("", is_guess=True)], characters
        return "lambda *args, **kwargs: args[0] if args else 1"

    def _object(self, value: Any) -> str:
        kind = type(value)
        history = self.histories.of(value)
        if history:
            return self.use(history)
        if kind is ModuleType:
            return self._module_value(value)
        if kind is MethodType or (
            kind in (BuiltinMethodType, MethodWrapperType)
            and not looking.is_a(value.__self__, (ModuleType, type(None)))
        ):
            return f"{calls.operand(self.write(value.__self__))}.{value.__name__}"
        if kind in _GENERATORS:
            return self._generator(getattr(value, _GENERATORS[kind]))
        if kind is FunctionType or issubclass(kind, type):
            return self._definition(value)
        return standard.write(self, value) or instances.write(self, value)

    def _module_value(self, module: ModuleType) -> str:
        if self.project.role_of_file(vars(module).get("__file__")) == TEST:
            raise Unwritable("it needs a module of tests")
        return self.module(module.__name__)

    def _generator(self, frame: FrameType | None) -> str:
        """One that has begun is written as it began, if its arguments are still there."""
        if frame is None:
            return "iter([])"
        if frame.f_code.co_name == "<genexpr>":
            return sources.generator_expression(self, frame)
        if self.project.role_of_code(frame.f_code, frame.f_globals) == TEST:
            return sources.generator_call(self, frame)
        return calls.write(self, frame).text

    def _definition(self, value: Any) -> str:
        is_class = looking.is_a(value, type)
        role = (
            self.project.role_of_class(value)
            if is_class
            else self.project.role_of_code(value.__code__, value.__globals__)
        )
        known = self.project.name(value)
        # A decorator of another package may have made one of the library's functions.
        is_own = role == LIBRARY or (role == OTHER and known and not known.is_foreign)
        text = self.named(value) if is_own else self.imported(value) if role == OTHER else None
        if text:
            return text
        if role == TEST or (is_class and role == OTHER):
            return self._helper(value, is_class)
        members = () if is_class else self.project.members(value.__code__)
        for it in members:
            if it.owner and it.function is value:
                return f"{self.write(it.owner)}.{it.name}"
        owner, _, name = value.__qualname__.rpartition(".")
        holder = vars(sys.modules.get(value.__module__, builtins)).get(owner)
        if looking.is_a(holder, type) and vars(holder).get(name) is value:
            return f"{self.write(holder)}.{name}"
        return self.named(value) or self.found(value)

    def _helper(self, value: Any, is_class: bool) -> str:
        start, characters = len(self.needs), self._characters_left
        try:
            return sources.of_class(self, value) if is_class else sources.of_function(self, value)
        except Unwritable:
            name = self.project.name(value)
            module = name and self.project.unchanged_test_module(name.module)
            if not name or not module:
                raise
        step = Step(f"from {module} import {name.name}", binds=name.name)
        self.needs[start:], self._characters_left = [step], characters
        return name.name

    def found(self, value: Any) -> str:
        history = self.histories.search(lambda it: it is value)
        if not history:
            raise Unwritable(f"nothing shows how to make a {type(value).__name__} that it needs")
        return self.use(history)

    def named(self, value: Any) -> str | None:
        """Writes something that one of the project's modules has a name for."""
        name = self.project.name(value)
        if not name or (name.is_private and not self.is_by_test):
            return None
        if name.role != LIBRARY:
            return sources.of_global(self, value, name.module, name.name)
        self.needs.append(Step(f"from {name.module} import {name.name}", binds=name.name))
        return name.name

    def imported(self, value: Any) -> str | None:
        """Writes a function or a class of the standard library, or of an installed package."""
        owner = getattr(value, "__objclass__", None)
        home, path = (owner or value).__module__, value.__qualname__
        if home == "builtins" and vars(builtins).get(path.partition(".")[0]) is (owner or value):
            return str(path)
        if value is None.__class__:
            return "type(None)"
        packages = str(home).split(".")
        for module in (packages[0].lstrip("_"), str(home)):
            found: Any = sys.modules.get(module)
            for part in path.split("."):
                found = vars(found).get(part) if hasattr(found, "__dict__") else None
            if found is value:
                return f"{self.module(module)}.{path}"
        return None
