"""Writes the call that began a frame, in the way that a user would have written it."""

from __future__ import annotations

import inspect
import re
from types import FrameType, FunctionType
from typing import TYPE_CHECKING, Any, NamedTuple

from reflex_probe.recorder import looking
from reflex_probe.recorder.project import Member, is_private
from reflex_probe.recorder.script import Step, Unwritable

if TYPE_CHECKING:
    from reflex_probe.recorder.values import Writer

_SIGNS = {"add": "+", "sub": "-", "mul": "*", "matmul": "@", "truediv": "/", "floordiv": "//"}
_SIGNS.update({"mod": "%", "pow": "**", "lshift": "<<", "rshift": ">>"})
_SIGNS.update({"and": "&", "or": "|", "xor": "^"})
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_BUILT_IN = "len iter next reversed repr str bool int float complex bytes abs dir".split()
# These are the forms of special methods. {0} is the object, and the arguments follow it.
FORMS = {
    **{f"__{name}__": f"{{0}} {sign} {{1}}" for name, sign in {**_SIGNS, **_COMPARISONS}.items()},
    **{f"__r{name}__": f"{{1}} {sign} {{0}}" for name, sign in _SIGNS.items()},
    **{f"__{name}__": f"{name}({{0}})" for name in _BUILT_IN},
    "__neg__": "-{0}",
    "__pos__": "+{0}",
    "__invert__": "~{0}",
    "__contains__": "{1} in {0}",
    "__getitem__": "{0}[{1}]",
    "__missing__": "{0}[{1}]",
    "__getattr__": "getattr({0}, {1})",
    "__getattribute__": "getattr({0}, {1})",
    "__setattr__": "setattr({0}, {1}, {2})",
    "__delattr__": "delattr({0}, {1})",
    "__format__": "format({0}, {1})",
    "__instancecheck__": "isinstance({1}, {0})",
    "__hash__": "{0} in {{{0}}}",  # The number itself is nothing that a caller may count on.
}
_STATEMENTS = {"__setitem__": "{0}[{1}] = {2}", "__delitem__": "del {0}[{1}]"}
# What these return is an object's inner form. A caller sees only the copy that is made from it.
COPYING = ("__reduce__", "__reduce_ex__", "__getstate__", "__getnewargs__", "__deepcopy__")
FOR_PYTHON_ALONE = {"__del__", "__init_subclass__", "__set_name__", "__sizeof__", "__setstate__"}
FOR_PYTHON_ALONE |= {"__post_init__", "__subclasshook__", "__prepare__", "__length_hint__"}
_READS = {f"__{it}__" for it in (*_COMPARISONS, *_BUILT_IN, "hash", "contains")} - {"__next__"}
_WITHIN = "def within(manager):\n    with manager as value:\n        return value"
_SIMPLE = re.compile(r"[\w\0:.]+|[\w\0:.]*[\[({'\"].*", re.DOTALL)


class Written(NamedTuple):
    text: str  # It is an expression.
    name: str  # This is the name of the function that is called.
    statement: str | None = None  # A history has this in place of the expression.
    constructs: Any = None  # This is the object that __init__ is called for.
    only_reads: bool = False


def operand(text: str) -> str:
    is_simple = _SIMPLE.fullmatch(text) and not text[0].isdigit()
    return text if is_simple else f"({text})"


def defaults_of(function: FunctionType) -> dict[str, Any]:
    placed = function.__code__.co_varnames[: function.__code__.co_argcount]
    defaults = zip(reversed(placed), reversed(function.__defaults__ or ()))
    return {**dict(defaults), **(function.__kwdefaults__ or {})}


def arguments_of(
    frame: FrameType, defaults: dict[str, Any]
) -> tuple[list[Any], dict[str, Any]]:
    """A default is left out, so that each side uses its own."""
    code, values = frame.f_code, frame.f_locals
    count = code.co_argcount + code.co_kwonlyargcount
    starred = iter(code.co_varnames[count:])
    more = values[next(starred)] if code.co_flags & inspect.CO_VARARGS else ()
    extra = values[next(starred)] if code.co_flags & inspect.CO_VARKEYWORDS else {}
    if type(more) is not tuple or type(extra) is not dict:
        raise Unwritable("its arguments have been overwritten")
    placed: list[Any] = []
    named = {}
    for n, name in enumerate(code.co_varnames[:count]):
        value, is_placed = values[name], n < code.co_argcount
        if is_placed and more:
            placed.append(value)
        elif name in defaults and value is defaults[name]:
            continue
        elif is_placed and len(placed) == n:
            placed.append(value)
        elif n < code.co_posonlyargcount:
            placed += [values[it] for it in code.co_varnames[len(placed) : n + 1]]
        else:
            named[name] = value
    return [*placed, *more], {**named, **extra}


def _member_of(writer: Writer, frame: FrameType) -> Member | None:
    placed = arguments_of(frame, {})[0]
    kind = type(placed[0]) if placed else None
    found = writer.project.members(frame.f_code, kind)
    found = [it for it in found if looking.is_running(it.function, frame)]

    def rank(it: Member) -> tuple[bool, ...]:
        is_method = it.owner is not None and kind is not None and it.owner in kind.__mro__
        is_unrelated = it.owner is not None and not is_method
        return is_private(it.name), is_unrelated, not is_method, it.name != frame.f_code.co_name

    return min(found, key=rank) if found else None


def write(writer: Writer, frame: FrameType) -> Written:
    member = _member_of(writer, frame)
    if not member:
        return _of_closure(writer, frame)
    name = member.name
    if name in FOR_PYTHON_ALONE:
        raise Unwritable(f"only Python itself calls {name}")
    if is_private(name) and not writer.is_by_test:
        raise Unwritable("only private functions lead to it")
    placed, named = arguments_of(frame, defaults_of(member.function))
    if member.owner is None:
        callee = writer.write(member.holder)
    elif name in ("__init__", "__new__"):
        return _construction(writer, member, placed, named)
    elif member.access == "static":
        callee = f"{writer.write(member.owner)}.{name}"
    elif member.access != "call" and member.access != "class":
        return _property(writer, member.access, name, placed)
    elif special := _special(writer, name, placed, named):
        return special
    else:
        callee = operand(writer.write(placed.pop(0)))
        callee += "" if name == "__call__" else f".{name}"
    text = f"{callee}({writer.arguments(placed, named)})"
    if any(it.__code__.co_name == "helper" for it in _of_contextlib(member)):
        is_async = frame.f_code.co_flags & inspect.CO_ASYNC_GENERATOR
        source = re.sub("(def|with) ", r"async \1 ", _WITHIN) if is_async else _WITHIN
        writer.needs.append(Step(source, binds="within"))
        text = f"within({text})"
    return Written(text, name)


def _of_contextlib(member: Member) -> list[FunctionType]:
    functions = looking.functions_in(member.holder)
    return [it for it in functions if it.__globals__.get("__name__") == "contextlib"]


def _of_closure(writer: Writer, frame: FrameType) -> Written:
    """The function is one that an earlier call returned, or is a part of what that returned."""

    def is_it(value: Any) -> bool:
        return type(value) is FunctionType and looking.is_running(value, frame)

    function = next(filter(is_it, writer.histories.functions()), None)
    if function is None and frame.f_code.co_name not in ("<genexpr>", "<listcomp>"):
        history = writer.histories.search(is_it)
        function = history.value() if history else None
    if function is None:
        raise Unwritable("it is called through a function that has no name")
    callee = writer.write(function)
    arguments = writer.arguments(*arguments_of(frame, defaults_of(function)))
    return Written(f"{callee}({arguments})", frame.f_code.co_name)


def _construction(
    writer: Writer, member: Member, placed: list[Any], named: dict[str, Any]
) -> Written:
    subject = placed.pop(0)
    kind = subject if member.name == "__new__" else type(subject)
    if looking.member(kind, member.name) is not member.holder:
        kind = member.owner  # A subclass's constructor has called this one, with other arguments.
    text = f"{writer.write(kind)}({writer.arguments(placed, named)})"
    return Written(text, kind.__name__, constructs=None if member.name == "__new__" else subject)


def _property(writer: Writer, access: str, name: str, placed: list[Any]) -> Written:
    subject = operand(writer.write(placed[0]))
    if access == "get":
        return Written(f"{subject}.{name}", name)
    if access == "delete":
        return Written(f"delattr({subject}, {name!r})", name, f"del {subject}.{name}")
    value = writer.write(placed[1])
    return Written(f"setattr({subject}, {name!r}, {value})", name, f"{subject}.{name} = {value}")


def _special(writer: Writer, name: str, placed: list[Any], named: dict[str, Any]) -> Written | None:
    if name in ("__get__", "__set__", "__delete__"):
        return _descriptor(writer, name.strip("_"), placed)
    if name in COPYING or name == "__copy__":
        function = "copy" if name == "__copy__" else "deepcopy"
        text = f"{writer.module('copy')}.{function}({writer.write(placed[0])})"
        return Written(text, function, only_reads=True)
    form = FORMS.get(name) or _STATEMENTS.get(name)
    if not form or named or f"{{{len(placed) - 1}}}" not in form or f"{{{len(placed)}}}" in form:
        return None
    parts = writer.each(placed)
    if name in _STATEMENTS:
        text = f"{operand(parts[0])}.{name}({', '.join(parts[1:])})"
        return Written(text, name, form.format(operand(parts[0]), *parts[1:]))
    if "(" not in form and "[" not in form:
        parts = [it if it.isdigit() else operand(it) for it in parts]
    return Written(form.format(*parts), name, only_reads=name in _READS)


def _descriptor(writer: Writer, access: str, placed: list[Any]) -> Written:
    descriptor, subject, *rest = placed
    subject = rest[0] if subject is None else subject
    kind = subject if looking.is_a(subject, type) else type(subject)
    for owner in kind.__mro__:
        for name, value in vars(owner).items():
            if value is descriptor:
                return _property(writer, access, name, [subject, *rest])
    raise Unwritable("its descriptor belongs to no class")
