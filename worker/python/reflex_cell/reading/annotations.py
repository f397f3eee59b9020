"""Translates type annotations into JSON Schema (2020-12), without evaluating them.

The fleet converts no inputs: run() gets what `json.loads` gives. So only types that JSON values
have are translated. A date, an enum or a dataclass gets the empty schema, which claims nothing.
Schemas are written out in full, since not every client of a tool follows `$ref`.
"""

import ast
import json
from typing import Any

from reflex_cell.reading.scope import Scope
from reflex_cell.reading.syntax import storable

Schema = dict[str, Any]

_SCALARS = {
    "bool": "boolean",
    "int": "integer",
    "float": "number",
    "str": "string",
    "LiteralString": "string",
    "NoneType": "null",
}
_LISTS = {"list", "List", "Sequence", "MutableSequence", "Collection", "Iterable", "deque", "Deque"}
_SETS = {"set", "Set", "frozenset", "FrozenSet", "AbstractSet", "MutableSet"}
_MAPPINGS = {"dict", "Dict", "Mapping", "MutableMapping", "OrderedDict"}
_WRAPPERS = {"Annotated", "Required", "NotRequired", "ReadOnly", "Final"}
# Aliases that each use the one before twice make a schema of exponential size from a small file.
_STEPS_MAX = 20_000
_DESCRIPTION_BYTES_MAX = 1000


class TooLarge(Exception):
    """The annotations would take more work to translate than any useful schema does."""


def json_value(node: ast.AST | None) -> Any:
    """Returns the value of a literal as JSON has it. Raises ValueError if there is no such
    value."""
    try:
        value = ast.literal_eval(node or "")
        text = json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except (SyntaxError, TypeError, OverflowError, RecursionError) as error:
        raise ValueError from error
    if b"\\u0000" in text or not _has_text_keys(value):
        raise ValueError
    return json.loads(text)


def _has_text_keys(value: object) -> bool:
    if isinstance(value, dict):
        return all(isinstance(key, str) and _has_text_keys(item) for key, item in value.items())
    return not isinstance(value, (list, tuple)) or all(map(_has_text_keys, value))


def described(schema: Schema, text: str | None) -> Schema:
    """Returns the schema with this description, if there is one."""
    text = " ".join((text or "").split())
    return {**schema, "description": storable(text, _DESCRIPTION_BYTES_MAX)} if text else schema


def union(members: list[Schema]) -> Schema:
    """Returns a schema for the values that fit any of the members."""
    flat: list[Schema] = []
    for member in members:
        for each in member["anyOf"] if member.keys() == {"anyOf"} else [member]:
            if each not in flat:
                flat.append(each)
    if not all(each.keys() - {"description"} for each in flat):
        return {}
    if len(flat) == 1:
        return flat[0]
    # The description of an optional value belongs to the whole.
    texts = [each["description"] for each in flat if "description" in each]
    if len(flat) == 2 and len(texts) == 1 and {"type": "null"} in flat:
        plain = [{key: each[key] for key in each if key != "description"} for each in flat]
        return {"anyOf": plain, "description": texts[0]}
    return {"anyOf": flat}


def fixed_array(items: list[Schema], required: int, rest: Schema | None) -> Schema:
    """Returns the schema of an array that begins with `items`, and may go on with `rest`."""
    schema: Schema = {"type": "array"}
    if items:
        schema["prefixItems"] = items
    if required:
        schema["minItems"] = required
    return {**schema, "maxItems": len(items)} if rest is None else {**schema, "items": rest}


class Translator:
    """Translates the annotations of one file. Types that are nested deeper than `depth_max` get the
    empty schema."""

    def __init__(self, scope: Scope, depth_max: int) -> None:
        self._scope, self._depth_max = scope, depth_max
        self._depth = self._steps = 0
        self._open: list[ast.AST] = []  # These aliases and classes are being translated.

    def schema(self, node: ast.AST | None) -> Schema:
        node = self._unquoted(node)
        if isinstance(node, ast.Constant) and node.value is None:
            return {"type": "null"}
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr):
            return union([self.schema(node.left), self.schema(node.right)])
        if definition := self._scope.definition(node):
            return self._defined(definition)
        name, arguments = self._split(node)
        if name in _SCALARS:
            return {"type": _SCALARS[name]}
        if name in ("Union", "Optional") and arguments:
            null = [{"type": "null"}] if name == "Optional" else []
            return union([*map(self.schema, arguments), *null])
        if name == "Literal" and arguments:
            return self._literal(arguments)
        if name in _WRAPPERS and arguments:
            texts = filter(None, map(self._text_of, reversed(arguments[1:])))
            return described(self.schema(arguments[0]), next(texts, None))
        return self._container(name, arguments)

    def keywords(self, node: ast.AST | None) -> Schema:
        """Returns the schema of all the inputs that `**kwargs` with this annotation takes."""
        name, arguments = self._split(self._unquoted(node))
        if name == "Unpack" and arguments:
            return self.schema(arguments[0])
        values = self.schema(node)
        return {"additionalProperties": values} if values else {}

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _STEPS_MAX:
            raise TooLarge

    def _unquoted(self, node: ast.AST | None) -> ast.AST | None:
        self._spend(1)
        if not isinstance(node, ast.Constant) or not isinstance(node.value, str):
            return node
        self._spend(len(node.value) // 10)
        try:
            return self._unquoted(ast.parse(f"(\n{node.value}\n)", mode="eval").body)
        except (SyntaxError, ValueError, MemoryError):
            return None

    def _split(self, node: ast.AST | None) -> tuple[str | None, list[ast.expr]]:
        """Returns the name of a generic type, and its arguments."""
        if not isinstance(node, ast.Subscript):
            return self._scope.origin(node), []
        arguments = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        self._spend(len(arguments))
        return self._scope.origin(node.value), arguments

    def _inner(self, node: ast.AST | None) -> Schema:
        if self._depth == self._depth_max:
            return {}
        self._depth += 1
        schema = self.schema(node)
        self._depth -= 1
        return schema

    def _container(self, name: str | None, arguments: list[ast.expr]) -> Schema:
        if name in _MAPPINGS:
            values = self._inner(arguments[1]) if len(arguments) == 2 else {}
            return {"type": "object", **({"additionalProperties": values} if values else {})}
        if name in ("tuple", "Tuple"):
            if any(map(self._is_unpacked, arguments)):
                arguments = []
            elif arguments and getattr(arguments[-1], "value", None) is not Ellipsis:
                return fixed_array(list(map(self._inner, arguments)), len(arguments), None)
        elif name not in _LISTS and name not in _SETS:
            return {}
        schema = {"type": "array", "items": self._inner(arguments[0]) if arguments else {}}
        return {**schema, "uniqueItems": True} if name in _SETS else schema

    def _is_unpacked(self, argument: ast.expr) -> bool:
        return isinstance(argument, ast.Starred) or self._split(argument)[0] == "Unpack"

    def _literal(self, arguments: list[ast.expr]) -> Schema:
        values: list[Any] = []
        others: list[Schema] = []
        for argument in arguments:
            try:
                values.append(json_value(argument))
            except ValueError:
                others.append(self.schema(argument))  # A literal type may include another.
        # 1 equals True in Python, so the values are told apart by their JSON.
        values = list({json.dumps(value): value for value in values}.values())
        types = {_SCALARS.get(type(value).__name__) for value in values}
        typed: Schema = {"type": types.pop()} if len(types) == 1 and None not in types else {}
        return union(([{**typed, "enum": values}] if values else []) + others)

    def _text_of(self, note: ast.AST) -> str | None:
        """Reads one of Annotated's notes: a string, Doc("...") or Field(description="...")."""
        if isinstance(note, ast.Call):
            given = [each.value for each in note.keywords if each.arg == "description"]
            given += note.args if self._scope.origin(note.func) == "Doc" else []
            note = given[0] if given else note
        text = note.value if isinstance(note, ast.Constant) else None
        if not isinstance(text, str):
            return None
        self._spend(len(text) // 100)
        return text

    def _defined(self, definition: ast.AST) -> Schema:
        """Translates an alias or a class of the file. Where one refers to itself, that part is left
        open."""
        if definition in self._open:
            return {}
        self._open.append(definition)
        called = self._scope.origin(definition.func) if isinstance(definition, ast.Call) else None
        given = definition.args[1:] if isinstance(definition, ast.Call) else []
        if isinstance(definition, ast.ClassDef):
            schema = self._class(definition)
        elif called == "TypedDict" and given and isinstance(given[0], ast.Dict):
            keys = [getattr(key, "value", None) for key in given[0].keys]
            schema = self._record([], list(zip(keys, given[0].values)), definition)
        else:
            schema = self.schema(given[0] if called == "NewType" and given else definition)
        self._open.pop()
        return schema

    def _class(self, definition: ast.ClassDef) -> Schema:
        bases = [it for it in map(self.schema, definition.bases) if "properties" in it]
        if not bases and "TypedDict" not in map(self._scope.origin, definition.bases):
            return {}
        self._spend(len(definition.body))
        members = [
            (getattr(each.target, "id", None), each.annotation)
            for each in definition.body
            if isinstance(each, ast.AnnAssign)
        ]
        return described(self._record(bases, members, definition), ast.get_docstring(definition))

    def _record(
        self, bases: list[Schema], members: list[tuple[Any, ast.expr]], definition: ast.AST
    ) -> Schema:
        """Translates a TypedDict. It is left open, since a dict may have further keys."""
        properties = {name: it for base in bases for name, it in base["properties"].items()}
        required = [name for base in bases for name in base.get("required", ())]
        totals = [each.value for each in getattr(definition, "keywords") if each.arg == "total"]
        is_total = all(getattr(total, "value", None) is True for total in totals)
        for name, annotation in members:
            if isinstance(name, str) and name == storable(name):
                properties[name] = self._inner(annotation)
                required += [name] if self._is_required(annotation, is_total) else []
        schema = {"type": "object", "properties": properties}
        return {**schema, "required": list(dict.fromkeys(required))} if required else schema

    def _is_required(self, annotation: ast.AST, is_total: bool) -> bool:
        name, arguments = self._split(self._unquoted(annotation))
        if name in ("Required", "NotRequired"):
            return name == "Required"
        if name in _WRAPPERS and arguments:
            return self._is_required(arguments[0], is_total)
        return is_total
