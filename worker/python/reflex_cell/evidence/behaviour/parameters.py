"""Reads from the old code what a function is meant to be given."""

import ast
import contextlib
from dataclasses import dataclass, field
from typing import Any

from reflex_cell.evidence import change
from reflex_cell.evidence.calls import literals

_SAMPLES: dict[str, Any] = {
    "int": 2,
    "float": 1.5,
    "str": "a",
    "bytes": b"a",
    "bool": True,
    "list": [1, 2],
    "tuple": (1, 2),
    "set": {1, 2},
    "dict": {"a": 1},
}


@dataclass
class Parameter:
    name: str
    position: int | None  # It is None for one that can only be passed by its keyword.
    is_optional: bool
    samples: list[Any] = field(default_factory=list)  # Values of the types that it is meant for.


def _samples_of(types: ast.AST | None) -> list[Any]:
    """Takes an annotation or the classes of an isinstance(), and knows only the plain types."""
    match types:
        case ast.Constant(value=None):
            return [None]
        case ast.BinOp(left=left, right=right):
            return _samples_of(left) + _samples_of(right)
        case ast.Tuple(elts=items):
            return [it for item in items for it in _samples_of(item)]
        case ast.Subscript(value=outer, slice=inner):
            name, items = literals.name_of(outer).lower(), _samples_of(inner)
            if name in ("optional", "union"):
                return items + [None] * (name == "optional")
            return [[it, it] for it in items] if name in ("list", "sequence", "iterable") else []
        case ast.Name(id=name) if name in _SAMPLES:
            return [_SAMPLES[name]]
    return []


def _tested_for(definition: change.Definition) -> dict[str, list[Any]]:
    """Returns, by the variable's name, values like those that the function compares it with."""
    found: dict[str, list[Any]] = {}
    for node in ast.walk(definition):
        match node:
            case ast.Call(func=ast.Name(id="isinstance"), args=[ast.Name(id=name), types]):
                found.setdefault(name, []).extend(_samples_of(types))
            case ast.Compare(left=ast.Name(id=name), ops=[how], comparators=[other]):
                with contextlib.suppress(ValueError, TypeError):
                    value = ast.literal_eval(other)
                    is_choice = isinstance(how, ast.In | ast.NotIn) and not isinstance(value, str)
                    values = sorted(value, key=repr) if is_choice else [value]
                    found.setdefault(name, []).extend(values)
    return found


def read(definition: change.Definition, is_method: bool) -> list[Parameter]:
    arguments, tested = definition.args, _tested_for(definition)
    is_bound = is_method and "staticmethod" not in map(literals.name_of, definition.decorator_list)
    positional = arguments.posonlyargs + arguments.args
    required: list[ast.expr | None] = [None] * (len(positional) - len(arguments.defaults))
    defaults = [*required, *arguments.defaults, *arguments.kw_defaults]
    found = []
    for at, (it, default) in enumerate(zip(positional + arguments.kwonlyargs, defaults)):
        samples = _samples_of(it.annotation) + tested.get(it.arg, [])
        with contextlib.suppress(ValueError, TypeError):
            samples += [ast.literal_eval(default)] if default else []
        position = at - is_bound if at < len(positional) else None
        is_optional = default is not None and at >= len(arguments.posonlyargs)
        if position != -1 and not it.arg.startswith("_"):
            found.append(Parameter(it.arg, position, is_optional, samples))
    return found


def definitions(tree: ast.Module) -> dict[str, list[tuple[change.Definition, bool]]]:
    """Returns a module's functions and methods by the name that a call has, each with whether it
    is a method. A constructor goes by the name of its class."""
    found: dict[str, list[tuple[change.Definition, bool]]] = {}
    for node in tree.body:
        for it in node.body if isinstance(node, ast.ClassDef) else [node]:
            if isinstance(it, ast.FunctionDef | ast.AsyncFunctionDef):
                name = getattr(node, "name") if it.name in ("__init__", "__new__") else it.name
                found.setdefault(name, []).append((it, it is not node))
    return found
