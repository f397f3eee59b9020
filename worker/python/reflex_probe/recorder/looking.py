"""Looks into objects and frames without running any of their code, which could change a test.

That rules out isinstance(), getattr(), hash(), == and repr() on an object of an unknown class.
"""

from __future__ import annotations

import dis
import gc
import inspect
from types import FrameType, FunctionType, GetSetDescriptorType, MemberDescriptorType, ModuleType
from typing import Any, Iterator

SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
ATOMS = frozenset({int, float, complex, bool, str, bytes, type(None)})
_RESUME = dis.opmap.get("RESUME")
_RETURNS = {dis.opmap[it] for it in ("RETURN_VALUE", "RETURN_CONST") if it in dis.opmap}
_FINGERPRINT_NODES_MAX = 300


def is_a(value: object, kind: Any) -> bool:
    return issubclass(type(value), kind)


def has_member(kind: type, name: str) -> bool:
    return any(name in vars(it) for it in kind.__mro__)


def member(kind: type, name: str) -> Any:
    return next((vars(it)[name] for it in kind.__mro__ if name in vars(it)), None)


def attributes(value: object) -> dict[str, Any]:
    """Returns what an instance holds in its dictionary and in its slots."""
    found: dict[str, Any] = {}
    for kind in type(value).__mro__[:-1]:
        own = vars(kind)
        if type(own.get("__dict__")) is GetSetDescriptorType:
            found.update(own["__dict__"].__get__(value))
        if "__slots__" in own:
            for name, slot in own.items():
                if type(slot) is MemberDescriptorType:
                    try:
                        found[name] = slot.__get__(value)
                    except AttributeError:
                        pass
    return found


def public_attributes(value: object) -> dict[str, Any]:
    found = attributes(value).items()
    return {k: v for k, v in found if type(k) is str and k.isidentifier() and k[0] != "_"}


def closure_of(function: FunctionType) -> dict[str, Any]:
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        try:
            found[name] = cell.cell_contents
        except ValueError:
            pass
    return found


def functions_in(value: Any) -> Iterator[FunctionType]:
    """Yields the functions that a decorated function is made of, from the outermost on."""
    for _ in range(8):
        if type(value) is FunctionType:
            yield value
            value = value.__dict__.get("__wrapped__")
        elif is_a(value, (classmethod, staticmethod)):
            value = value.__func__
        elif has_member(type(value), "__call__") or has_member(type(value), "__get__"):
            held = {} if is_a(value, type) else attributes(value)
            value = held.get("__wrapped__", held.get("func"))
        else:
            return


def is_running(function: FunctionType, frame: FrameType) -> bool:
    """A frame does not name its function, and all that one decorator returns share their code."""
    if function.__code__ is not frame.f_code:
        return False
    variables = frame.f_locals
    return all(variables.get(name) is it for name, it in closure_of(function).items())


def is_starting(frame: FrameType) -> bool:
    """Returns whether the frame of a generator or a coroutine has yet to run its first line."""
    if _RESUME is None:
        return frame.f_lasti < 0
    code = frame.f_code.co_code
    return frame.f_lasti <= 2 * code[::2].index(_RESUME)


def has_returned(frame: FrameType) -> bool:
    """A profile function gets the same event when a frame returns, yields or raises."""
    return frame.f_code.co_code[frame.f_lasti] in _RETURNS


def fingerprint(value: object) -> list[Any] | None:
    """Returns what differs once anything within the value changes, or None if that is unknown."""
    marks: list[Any] = []
    seen, pending = set(), [value]
    while pending:
        it = pending.pop()
        kind = type(it)
        marks.append(it if kind in ATOMS else id(it))
        if kind in ATOMS or id(it) in seen or issubclass(kind, (type, ModuleType)):
            continue
        seen.add(id(it))
        keeps_hidden_state = kind is bytearray or (
            kind.__module__ in ("builtins", "itertools", "_io") and hasattr(kind, "__next__")
        )
        if keeps_hidden_state or len(marks) + len(pending) > _FINGERPRINT_NODES_MAX:
            return None
        is_function = kind is FunctionType
        pending += (getattr(it, "__closure__") or ()) if is_function else gc.get_referents(it)
    return marks
