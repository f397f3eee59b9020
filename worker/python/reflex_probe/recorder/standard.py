"""Writes the values of the standard library's types and of NumPy's, without using any of them up.

Types are known by their names, so that no module is imported that the tests do without.
"""

from __future__ import annotations

import collections
import sys
import warnings
from types import BuiltinFunctionType, MethodDescriptorType, WrapperDescriptorType
from typing import TYPE_CHECKING, Any, Callable

from reflex_probe.recorder import looking
from reflex_probe.recorder.project import LIBRARY, TEST
from reflex_probe.recorder.script import Step, Unwritable, variable

if TYPE_CHECKING:
    from reflex_probe.recorder.values import Writer

_ARRAY_ITEMS_MAX = 200
_ROUTINES = (BuiltinFunctionType, MethodDescriptorType, WrapperDescriptorType)


def _clock(it: Any) -> list[int]:
    return [it.hour, it.minute, it.second, it.microsecond][: 4 if it.microsecond else 3]


def _zone(it: Any) -> dict[str, Any]:
    return {name: getattr(it, name) for name in ("tzinfo", "fold") if getattr(it, name)}


# Each of these returns the arguments that make the value again, by the name of its class.
_PLACED: dict[str, Callable[[Any], Any]] = {
    "builtins.range": lambda it: [it.start, it.stop, it.step][: 2 if it.step == 1 else 3],
    "builtins.slice": lambda it: [it.start, it.stop, it.step],
    "builtins.bytearray": lambda it: [bytes(it)],
    "builtins.memoryview": lambda it: [it.tobytes()],
    "array.array": lambda it: [it.typecode, it.tolist()],
    "collections.deque": lambda it: [list(it), it.maxlen][: 1 if it.maxlen is None else 2],
    "collections.OrderedDict": lambda it: [list(it.items())],
    "collections.defaultdict": lambda it: [it.default_factory, dict(dict.items(it))],
    "collections.Counter": lambda it: [dict(it)],
    "collections.ChainMap": lambda it: it.maps,
    "collections.UserDict": lambda it: [it.data],
    "collections.UserList": lambda it: [it.data],
    "datetime.date": lambda it: [it.year, it.month, it.day],
    "datetime.datetime": lambda it: [it.year, it.month, it.day, *_clock(it)],
    "datetime.time": _clock,
    "datetime.timedelta": lambda it: [it.days, it.seconds, it.microseconds],
    "datetime.timezone": lambda it: it.__getinitargs__(),
    "decimal.Decimal": lambda it: [str(it)],
    "fractions.Fraction": lambda it: [it.numerator, it.denominator],
    "functools.partial": lambda it: [it.func, *it.args],
    "io.StringIO": lambda it: [it.getvalue()[it.tell() :]],
    "io.BytesIO": lambda it: [it.getvalue()[it.tell() :]],
    "random.Random": lambda it: [0],
    "types.SimpleNamespace": lambda it: [],
    "argparse.Namespace": lambda it: [],
    "uuid.UUID": lambda it: [str(it)],
    "zoneinfo.ZoneInfo": lambda it: [it.key],
}
# Tests make subclasses of these to freeze a clock or to compare more strictly.
_ALSO_SUBCLASSES = ("datetime.datetime", "datetime.date", "collections.defaultdict")
_NAMED: dict[str, Callable[[Any], dict[str, Any]]] = {
    "datetime.datetime": _zone,
    "datetime.time": _zone,
    "functools.partial": lambda it: dict(it.keywords),
    "types.SimpleNamespace": vars,
    "argparse.Namespace": vars,
}
_WHOLE: dict[str, Callable[[Writer, Any], str]] = {
    "builtins.ellipsis": lambda w, it: "...",
    "builtins.NotImplementedType": lambda w, it: "NotImplemented",
    "builtins.traceback": lambda w, it: "None",
    "builtins.dict_keys": lambda w, it: f"dict.fromkeys({w.write(list(it))}).keys()",
    "builtins.dict_values": lambda w, it: f"{w.pairs(enumerate(it))}.values()",
    "builtins.dict_items": lambda w, it: f"{w.pairs(it)}.items()",
    "builtins.mappingproxy": lambda w, it: (
        f"{w.module('types')}.MappingProxyType({w.pairs(it.items())})"
    ),
    "re.Pattern": lambda w, it: f"{w.module('re')}.compile({w.arguments([it.pattern, it.flags])})",
    "re.Match": lambda w, it: f"{w.write(it.re)}.search({w.arguments([it.string, it.start()])})",
    "thread.lock": lambda w, it: f"{w.module('threading')}.Lock()",
    "thread.RLock": lambda w, it: f"{w.module('threading')}.RLock()",
    "threading.Condition": lambda w, it: f"{w.module('threading')}.Condition()",
    "numpy.ufunc": lambda w, it: f"{w.module('numpy')}.{it.__name__}",
}


def _title(kind: type) -> str:
    return f"{kind.__module__.partition('.')[0].lstrip('_')}.{kind.__name__}"


def write(writer: Writer, value: Any) -> str | None:
    kind = type(value)
    if kind in _ROUTINES:
        return writer.imported(value)
    if kind is object:
        return writer.named(value) or _marker(writer, value)
    if kind.__module__ == "unittest.mock":
        return _mock(writer, value)
    role = writer.project.role_of_class(kind)
    title = next((it for it in map(_title, kind.__mro__) if it in _ALSO_SUBCLASSES), None)
    if role == LIBRARY or (role == TEST and not title):
        return None
    title = title or _title(kind)
    package = title.partition(".")[0]
    if title in _WHOLE:
        return _WHOLE[title](writer, value)
    if title == "datetime.timezone" and value is kind.utc:
        return f"{writer.write(kind)}.utc"
    if title in _PLACED:
        named = _NAMED[title](value) if title in _NAMED else None
        name = title.partition(".")[2]
        maker = name if package == "builtins" else f"{writer.module(package)}.{name}"
        return f"{maker}({writer.arguments(_PLACED[title](value), named)})"
    if package in ("pathlib", "ipaddress"):
        return f"{writer.write(kind)}({str(value)!r})"
    if package == "numpy":
        return _of_numpy(writer, value)
    if package == "operator":
        maker, arguments = value.__reduce__()
        return f"{writer.write(maker)}({writer.arguments(arguments)})"
    if package in ("builtins", "itertools", "collections") and hasattr(kind, "__next__"):
        return _iterator(writer, value)
    return None


def _marker(writer: Writer, value: object) -> str:
    """Only its identity matters, so each use of it is the same variable."""
    name = variable("marker")
    return writer.use(writer.histories.add(value, name, [Step(f"{name} = object()")], None))


def _mock(writer: Writer, value: Any) -> str:
    """A mock is most often a callback. A real one would make answers that cannot be compared."""
    result = looking.attributes(value).get("_mock_return_value")
    is_set = type(result).__module__ != "unittest.mock"
    return f"lambda *args, **kwargs: {writer.write(result if is_set else None)}"


def _of_numpy(writer: Writer, value: Any) -> str | None:
    numpy = sys.modules["numpy"]
    if looking.is_a(value, numpy.dtype):
        return f"{writer.module('numpy')}.dtype({str(value)!r})"
    if type(value) is not numpy.ndarray and not looking.is_a(value, numpy.generic):
        return None
    if value.size > _ARRAY_ITEMS_MAX or max(value.shape, default=0) > 100 or value.dtype.names:
        raise Unwritable("an array is too large, or has fields")
    text = f"{writer.module('numpy')}.array({writer.write(value.tolist())}, '{value.dtype}')"
    if not value.size:
        return f"{text}.reshape({value.shape})"
    return text if type(value) is numpy.ndarray else f"{text}[()]"


def _iterator(writer: Writer, value: Any) -> str:
    """Pickle's protocol gives an iterator's source and position, and takes no item from it."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Python 3.12 warns that itertools will lose this.
            maker, arguments, *rest = value.__reduce__()
    except TypeError:
        raise Unwritable(f"a {type(value).__name__} cannot be read without using it up") from None
    state = rest[0] if rest else None
    if maker is iter and type(state) is int and state:
        arguments = (arguments[0][state:],)
    elif maker is reversed and type(state) is int:
        arguments = (arguments[0][: state + 1],)
    elif maker.__name__ == "chain" and state:
        *active, later = map(writer.write, reversed(state))
        chain = writer.write(maker)
        text = f"{chain}.from_iterable({later})"
        return f"{chain}({active[0]}, {text})" if active else text
    elif maker.__name__.endswith("_iterator") and type(arguments[0]) is collections.deque:
        items = list(arguments[0])[:: -1 if "reverse" in maker.__name__ else 1]
        maker, arguments = iter, (items[arguments[1] :],)
    return f"{writer.write(maker)}({writer.arguments(arguments)})"
