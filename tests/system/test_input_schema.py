"""The description and the schema of inputs that the inspect job reads from a reflex."""

import ast
import contextlib
import json
import random
import textwrap

import jsonschema
import pytest
import sides  # noqa: F401 (It makes reflex_cell importable.)
from reflex_cell.reading import inspector, interface
from web import Api

INTEGER, STRING, NULL = ({"type": name} for name in ("integer", "string", "null"))
INTEGERS = {"type": "array", "items": INTEGER}
ANY_OBJECT = {"type": "object"}
PRELUDE = """
import collections.abc, datetime, enum, typing as t
from dataclasses import dataclass
from typing import *
from typing import Optional as Maybe
from elsewhere import Sequence, Money
try:
    from typing import NotRequired
except ImportError:
    from typing_extensions import NotRequired

Numbers = list[int]
Count: TypeAlias = "int"
UserId = NewType("UserId", int)
Tree = dict[str, "Tree"]
Twice = int
Twice = str
for Looped in (int, str): pass
class Colour(enum.Enum): RED = "red"
@dataclass
class Point: x: int
class Line(TypedDict):
    "One line."
    n: int
    note: "NotRequired[Annotated[str, 'Free text.']]"
class More(Line, total=False):
    a: int
    b: Required[int]
class Node(t.TypedDict):
    next: Optional["Node"]
Odd = TypedDict("Odd", {"a-b": int}, total=False)
"""
LINE = {"n": INTEGER, "note": {**STRING, "description": "Free text."}}


def describe(source):
    return interface.describe(ast.parse(textwrap.dedent(source)))


def schema_of(source):
    found = describe(source)
    schema = json.loads(found["input_schema"])
    jsonschema.Draft202012Validator.check_schema(schema)
    assert found["takes_array"] == (schema["type"] == "array")
    return schema


ANNOTATIONS = {
    "int": INTEGER,
    "float": {"type": "number"},
    "bool": {"type": "boolean"},
    "None": NULL,
    "'list[\"int\"]'": INTEGERS,
    "t.List[int]": INTEGERS,
    "collections.abc.Iterable[int]": INTEGERS,
    "list": {"type": "array", "items": {}},
    "tuple[int, ...]": INTEGERS,
    "tuple[()]": {"type": "array", "items": {}},
    "tuple[int, *Ts]": {"type": "array", "items": {}},
    "Tuple[int, str]": {
        "type": "array", "prefixItems": [INTEGER, STRING], "minItems": 2, "maxItems": 2
    },
    "set[int]": {**INTEGERS, "uniqueItems": True},
    "dict": ANY_OBJECT,
    "dict[int, str]": {"type": "object", "additionalProperties": STRING},
    "Maybe[int]": {"anyOf": [INTEGER, NULL]},
    "Union[int, Optional[str], int] | None": {"anyOf": [INTEGER, STRING, NULL]},
    "int | Point": {},
    "Literal['a', 'b', 'a']": {"type": "string", "enum": ["a", "b"]},
    "Literal[1, True, -2, None]": {"enum": [1, True, -2, None]},
    "Literal['a', Colour.RED]": {},
    "Literal[b'a']": {},
    "Annotated[int, Gt(0), 'How many.']": {**INTEGER, "description": "How many."},
    "Annotated[int, Doc('A.')]": {**INTEGER, "description": "A."},
    "Annotated[Point, Field(gt=0, description='A.')]": {"description": "A."},
    "Annotated[int, 'A.'] | None": {"anyOf": [INTEGER, NULL], "description": "A."},
    "Numbers": INTEGERS,
    "Count": INTEGER,
    "UserId": INTEGER,
    "Tree": ANY_OBJECT,
    "Line": {"type": "object", "properties": LINE, "required": ["n"], "description": "One line."},
    "More": {
        "type": "object", "properties": {**LINE, "a": INTEGER, "b": INTEGER}, "required": ["n", "b"]
    },
    "Node": {"type": "object", "properties": {"next": {}}, "required": ["next"]},
    "Odd": {"type": "object", "properties": {"a-b": INTEGER}},
    # No JSON value is one of these, or the tree does not show what they are.
    **dict.fromkeys(["Any", "bytes", "datetime.date", "Colour", "Point", "Money"], {}),
    **dict.fromkeys(["Sequence[int]", "Twice", "Looped", "'not python'", "5", "f()"], {}),
}


@pytest.mark.parametrize("annotation", ANNOTATIONS)
def test_an_annotation(annotation):
    schema = schema_of(f"{PRELUDE}\ndef run(a: {annotation}): pass")
    assert schema["properties"]["a"] == ANNOTATIONS[annotation]


@pytest.mark.parametrize(
    "parameter, wanted",
    [
        ("a=5", {"default": 5}),
        ("a: int = None", {"anyOf": [INTEGER, NULL], "default": None}),
        ("a: int | None = None", {"anyOf": [INTEGER, NULL], "default": None}),
        ("a=(1, {'b': 2})", {"default": [1, {"b": 2}]}),
        ("a=LIMIT", {"default": -3}),
        *((f"a={it}", {}) for it in ("SEEN", "f()", "{1}", "{1: 2}", "1e999", "b''", "'\\ud800'")),
        ("a='\\0'", {}),
    ],
)
def test_a_default(parameter, wanted):
    schema = schema_of(f"LIMIT = -3\nSEEN = []\ndef run({parameter}): pass")
    assert (schema["properties"]["a"], schema.get("required")) == (wanted, None)


ONLY_A = {"type": "object", "properties": {"a": {}}, "required": ["a"]}
CLOSED = {**ONLY_A, "additionalProperties": False}


@pytest.mark.parametrize(
    "source, wanted",
    [
        ("def run(): pass", {"type": "object", "properties": {}, "additionalProperties": False}),
        ("async def run(*, a): pass", CLOSED),
        ("run = lambda a: a", CLOSED),
        ("def main(a): pass\nrun = main", CLOSED),
        ("def run(b): pass\ndef run(a): pass", CLOSED),
        ("import functools\n@functools.lru_cache(9)\ndef run(a): pass", CLOSED),
        ("def run(a, *rest, **more): pass", ONLY_A),
        ("def run(a, **more: int): pass", {**ONLY_A, "additionalProperties": INTEGER}),
        (
            f"{PRELUDE}\ndef run(**more: Unpack[Line]): pass",
            {"type": "object", "properties": LINE, "required": ["n"]},
        ),
        ("def run(*numbers: int): pass", INTEGERS),
        (
            "def run(a, /, b=1): pass",
            {
                "type": "array",
                "prefixItems": [{"title": "a"}, {"title": "b", "default": 1}],
                "minItems": 1,
                "maxItems": 2,
            },
        ),
        ("@inject\ndef run(a): pass", {"type": "object", "properties": {"a": {}}}),
        ("if x:\n def run(a): pass\nelse:\n def run(b): pass", ANY_OBJECT),
        ("def main(a, b): pass\nrun = partial(main, 1)", ANY_OBJECT),
        ("print('a script')", ANY_OBJECT),
    ],
    ids=lambda value: value[-40:] if isinstance(value, str) else "",
)
def test_a_signature(source, wanted):
    assert schema_of(source) == wanted


def test_what_fits_the_schema_fits_the_signature():
    chance, fitted = random.Random(1), 0
    for _ in range(300):
        parts = ["a", "b=1", "/", "c", "d=1", "*rest", "e", "f=1", "**more"]
        source = f"def run({', '.join(it for it in parts if chance.random() < 0.5)}): pass"
        names = {}
        try:
            exec(source, names)
        except SyntaxError:
            continue
        schema = schema_of(source)
        for _ in range(20 if schema != ANY_OBJECT else 0):
            keywords = {name: 0 for name in "abcdefg" if chance.random() < 0.4}
            for inputs in (keywords, list(keywords)):
                if jsonschema.Draft202012Validator(schema).is_valid(inputs):
                    names["run"](**inputs) if inputs is keywords else names["run"](*inputs)
                    fitted += 1
    assert fitted > 500


@pytest.mark.parametrize(
    "docstring",
    [
        "Adds.\n\nArgs:\n    a (list(int)): The first,\n        on two lines.\n    b: See: x.\n\n"
        "Returns:\n    c: Not a parameter.",
        "Args:\n    a: The first, on two lines.\n    b: See: x.",
        "Arguments:\n- `a`: The first, on two lines.\n- b -- See: x.",
        "Adds.\n\nParameters\n----------\na : int\n    The first,\n    on two lines.\nb\n"
        "    See: x.\n\nReturns\n-------\nc : int\n    Not a parameter.",
        "Adds.\n\n:param list[int] a: The first,\n    on two lines.\n:type a: int\n"
        ":param b: See: x.\n:returns c: Not a parameter.",
    ],
)
def test_a_docstring_describes_the_parameters(docstring):
    body = textwrap.indent(f'"""{docstring}\n"""', "    ")
    found = schema_of(f"def run(a, b, c):\n{body}")["properties"]
    texts = [each.get("description") for each in found.values()]
    assert texts == ["The first, on two lines.", "See: x.", None]


def test_the_description_has_both_docstrings_even_if_the_file_is_refused():
    found = inspector.inspect(b'"""The file."""\r\ndef run():\r\n "The \\0 function."', {})
    assert found["description"] == "The file.\n\nThe \ufffd function."
    assert found["refusal_type"] == "MissingTags"
    assert describe("def run(): pass")["description"] is None


def test_a_schema_stays_small_whatever_the_file():
    doubling = "".join(f"T{n + 1} = tuple[T{n}, T{n}, T{n}, T{n}]\n" for n in range(60))
    shallow = schema_of(f"T0 = int\n{doubling}def run(a: T60): pass")
    assert shallow["required"] == ["a"] and shallow["properties"]["a"]["maxItems"] == 4
    chain = "".join(f"T{n + 1} = T{n} | T{n}\n" for n in range(2000))
    assert schema_of(f"T0 = int\n{chain}def run(a: T2000): pass") == ANY_OBJECT
    assert schema_of(f"def run({', '.join(f'a{n}' for n in range(5000))}): pass") == ANY_OBJECT
    assert len(describe(f'"""{"é" * 9000}"""')["description"].encode()) <= 4000


def test_the_catalog_has_what_the_caller_may_run(fleet):
    source = 'def run(b: int, a="é"):\n "Secret words."\n return b'
    trusted, for_admins = fleet.verified(source), fleet.verified(source, given="admin-only")
    shown = fleet.one("show", trusted)
    assert list(shown["input_schema"]["properties"].items()) == [
        ("b", INTEGER),
        ("a", {"default": "é"}),
    ]
    reported = "SELECT input_schema FROM report.reflexes WHERE name = %s"
    assert fleet.value(reported, trusted) == shown["input_schema"]
    draft = fleet.write(source)
    assert fleet.run_named(draft, [1])["outcome"] == "ok"
    with contextlib.closing(Api.of(fleet, "bot")) as bot:

        def listed(name):
            return bot.get("/v1/catalog", name=name)["reflexes"]

        keys = ("name", "version", "classification", "description", "input_schema")
        assert listed(trusted) == [{**{key: shown[key] for key in keys}, "takes_array": False}]
        assert listed(for_admins) == listed(draft) == []
        unread = bot.get(f"/v1/reflexes/{draft}")
        assert (unread["description"], unread["input_schema"]) == (None, None)
        assert fleet.one("quarantine", trusted)["input_schema"] == shown["input_schema"]
        assert listed(trusted) == []
    assert shown["description"] == "Secret words."
