"""Describes how a reflex is called: its docstring, and a JSON Schema of its inputs.

The inspect job adds this to each finding, and sql/queries/source/interface_store.sql stores it. An
object of inputs becomes run's keyword arguments, and an array its positional ones. The schema is of
the object, unless only an array reaches the parameters.
"""

import ast
import json
from typing import Any

from reflex_cell.reading import annotations, docstrings, syntax
from reflex_cell.reading.annotations import Schema, Translator
from reflex_cell.reading.scope import Scope
from reflex_cell.reading.syntax import Parameter

# Every tool's description and schema go into a model's context, so both are kept small.
_DESCRIPTION_BYTES_MAX = 4000
_SCHEMA_BYTES_MAX = 16 * 1024
_DEFAULT_BYTES_MAX = 500
# A schema that is too large is made again with fewer levels of nested types.
_DEPTHS = (8, 3, 1, 0)
# Any other decorator may supply arguments of its own, or take further ones.
_PLAIN_DECORATORS = ("functools.cache", "functools.lru_cache", "no_type_check")
_ANY_OBJECT: Schema = {"type": "object"}


def describe(tree: ast.Module) -> dict[str, Any]:
    scope = Scope(tree)
    function = _find_run(tree, scope)
    nodes = [it for it in (tree, function) if it and not isinstance(it, ast.Lambda)]
    texts = dict.fromkeys((ast.get_docstring(node) or "").strip() for node in nodes)
    description = "\n\n".join(filter(None, texts))
    schema = _bounded_schema(function, scope, description) if function else _ANY_OBJECT
    return {
        "description": syntax.storable(description, _DESCRIPTION_BYTES_MAX) or None,
        # This is a text, because PostgreSQL would sort the keys of an object.
        "input_schema": _encode(schema),
        "takes_array": schema["type"] == "array",
    }


def _encode(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _find_run(tree: ast.Module, scope: Scope) -> syntax.Function | None:
    """Returns run's definition, unless a condition chooses among several."""
    outright = sum(
        getattr(statement, "name", None) == "run" or "run" in dict(syntax.bindings(statement))
        for statement in tree.body
    )
    return syntax.find_run(tree) if scope.count("run") in (1, outright) else None


def _bounded_schema(function: syntax.Function, scope: Scope, description: str) -> Schema:
    texts = docstrings.parameter_texts(description[:_SCHEMA_BYTES_MAX])
    for depth in _DEPTHS:
        try:
            schema = _Signature(function, scope, Translator(scope, depth), texts).schema()
        except (annotations.TooLarge, RecursionError):
            continue
        if len(_encode(schema).encode()) <= _SCHEMA_BYTES_MAX:
            return schema
    return _ANY_OBJECT


class _Signature:
    def __init__(
        self, function: syntax.Function, scope: Scope, types: Translator, texts: dict[str, str]
    ) -> None:
        self._scope, self._types, self._texts = scope, types, texts
        self._rest, self._keywords = function.args.vararg, function.args.kwarg
        self._named = [it for it in syntax.parameters(function) if not it.name.startswith("*")]
        self._is_exact = all(
            scope.origin(getattr(decorator, "func", decorator)) in _PLAIN_DECORATORS
            for decorator in getattr(function, "decorator_list", ())
        )

    def schema(self) -> Schema:
        by_place = [it for it in self._named if it.only_by_place]
        by_name = [it for it in self._named if it.only_by_name]
        needs_array = any(it.default is None for it in by_place)
        if needs_array and any(it.default is None for it in by_name):
            return _ANY_OBJECT  # No inputs fit, and each run says so.
        only_array_reaches_all = (by_place or self._rest) and not (by_name or self._keywords)
        if not needs_array and not only_array_reaches_all:
            return self._as_object()
        # A decorator that supplies an argument would shift the places of the others.
        return self._as_array() if self._is_exact else {"type": "array", "items": {}}

    def _as_object(self) -> Schema:
        named = [it for it in self._named if not it.only_by_place]
        further: Schema = {"additionalProperties": False}
        if self._keywords:
            further = self._types.keywords(self._keywords.annotation)
        properties = {it.name: self._property(it) for it in named}
        for name, each in further.get("properties", {}).items():
            properties.setdefault(name, self._described(each, name))
        schema: Schema = {"type": "object", "properties": properties}
        if not self._is_exact:
            return schema
        required = [it.name for it in named if it.default is None] + further.get("required", [])
        if required:
            schema["required"] = list(dict.fromkeys(required))
        if "additionalProperties" in further:
            schema["additionalProperties"] = further["additionalProperties"]
        return schema

    def _as_array(self) -> Schema:
        placed = [it for it in self._named if not it.only_by_name]
        rest = None
        if self._rest:
            rest = self._described(self._types.schema(self._rest.annotation), self._rest.arg)
        items = [{"title": it.name, **self._property(it)} for it in placed]
        return annotations.fixed_array(items, sum(it.default is None for it in placed), rest)

    def _described(self, schema: Schema, name: str) -> Schema:
        """Adds what the docstring says of a parameter, unless its annotation says something."""
        is_of_a_class = "properties" in schema
        if "description" in schema and not is_of_a_class:
            return schema
        return annotations.described(schema, self._texts.get(name))

    def _property(self, parameter: Parameter) -> Schema:
        schema = self._types.schema(parameter.annotation)
        # A name counts only if its value cannot have been changed in place.
        constant = self._scope.definition(parameter.default)
        try:
            default = annotations.json_value(
                constant if isinstance(constant, (ast.Constant, ast.UnaryOp)) else parameter.default
            )
        except ValueError:
            return self._described(schema, parameter.name)
        if default is None and schema.keys() - {"description"}:
            text = schema.pop("description", None)
            schema = annotations.described(annotations.union([schema, {"type": "null"}]), text)
        if len(_encode(default)) <= _DEFAULT_BYTES_MAX:
            schema = {**schema, "default": default}
        return self._described(schema, parameter.name)
