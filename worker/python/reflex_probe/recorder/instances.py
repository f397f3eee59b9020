"""Writes an object whose making the recorder has not seen, by public names alone."""

from __future__ import annotations

import enum
import inspect
from types import FunctionType
from typing import TYPE_CHECKING, Any, Callable

from reflex_probe.recorder import looking
from reflex_probe.recorder.project import LIBRARY, OTHER, TEST
from reflex_probe.recorder.script import Step, Unwritable, variable

if TYPE_CHECKING:
    from reflex_probe.recorder.values import Writer

# Each of these copies an instance of a subclass, and passes over the methods that it overrides.
_BASES: dict[type, Callable[[Any], Any]] = {
    dict: lambda it: dict(dict.items(it)),
    list: list.copy,
    tuple: lambda it: tuple(tuple.__iter__(it)),
    set: lambda it: set(set.__iter__(it)),
    frozenset: lambda it: set(frozenset.__iter__(it)),
    str: lambda it: "".join(str.__iter__(it)),
    bytes: lambda it: bytes(bytes.__iter__(it)),
    int: lambda it: int.__add__(it, 0),
    float: lambda it: float.__mul__(it, 1.0),
}


def write(writer: Writer, value: Any) -> str:
    kind = type(value)
    if issubclass(kind, enum.Enum):
        name = value._name_
        if name and name.isidentifier():
            return f"{writer.write(kind)}.{name}"
        return f"{writer.write(kind)}({writer.write(value._value_)})"
    if issubclass(kind, tuple) and looking.has_member(kind, "_fields"):
        return f"{writer.write(kind)}({writer.arguments(tuple.__iter__(value))})"
    if issubclass(kind, BaseException):
        return f"{writer.write(kind)}({writer.arguments(value.args)})"

    role = writer.project.role_of_class(kind)
    text = writer.named(value)
    if text:
        # The library's own instance of something may be changed by calls, as any other.
        return writer.use(writer.histories.add(value, text, writer.needs[-1:], None))
    history = writer.histories.search(lambda it: it is value) if role != TEST else None
    if history:
        return writer.use(history)
    if any(it.__name__ == "TestCase" for it in kind.__mro__):
        raise Unwritable("it needs the test case itself")
    if role == OTHER and not looking.has_member(kind, "__dataclass_fields__"):
        raise Unwritable(f"nothing shows how to make a {kind.__name__} that it needs")
    return _constructed(writer, value, role)


def _constructed(writer: Writer, value: Any, role: str) -> str:
    """Most constructors keep each argument in an attribute that has about the same name."""
    kind, held = type(value), looking.attributes(value)
    start = len(writer.needs)
    maker = writer.write(kind)
    base = next((it for it in _BASES if issubclass(kind, it)), None)
    initialiser = looking.member(kind, "__init__")
    placed, named = [_BASES[base](value)] if base else [], {}
    if type(initialiser) is FunctionType and not base:
        for it in list(inspect.signature(initialiser).parameters.values())[1:]:
            names = [n for n in held if n in (it.name, f"_{it.name}") or n.endswith(f"__{it.name}")]
            is_starred = it.kind in (it.VAR_POSITIONAL, it.VAR_KEYWORD)
            if names and not is_starred:
                part = held.pop(names[0])
                if it.default is it.empty and it.kind != it.KEYWORD_ONLY:
                    placed.append(part)
                elif part is not it.default:
                    named[it.name] = part
            elif it.default is it.empty and not is_starred:
                raise Unwritable(f"nothing shows how to make a {kind.__name__} that it needs")
    text = f"{maker}({writer.arguments(placed, named)})"
    if looking.has_member(kind, "__dataclass_fields__"):
        return text
    name = variable(kind.__name__)
    is_guess = role == LIBRARY and bool(held)
    steps = [Step(f"{name} = {text}", writer.needs[start:], is_guess=is_guess)]
    if role != LIBRARY and type(initialiser) is not FunctionType:
        for attribute, part in looking.public_attributes(value).items():
            text = f"{name}.{attribute} = {writer.write(part)}"
            steps.append(Step(text, writer.needs[start:]))
    return writer.use(writer.histories.add(value, name, steps, None))
