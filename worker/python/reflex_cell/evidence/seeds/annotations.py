"""Makes values of the type that an annotation names, as source. The first is the most ordinary."""

import ast
import functools
import itertools

from reflex_cell.evidence.seeds import slices
from reflex_cell.evidence.seeds.outline import Outline
from reflex_cell.reading import syntax

# A value may use these modules without importing them.
MODULES = "collections copy datetime decimal fractions io numpy pathlib re".split()

INTEGERS = ["3", "1", "7", "2", "12", "0", "-4", "5"]
FLOATS = ["1.5", "0.25", "3.0", "10.75", "2.5", "0.0", "-2.5", "7.0"]
TEXTS = ["'abc'", "'Hello World'", "'a'", "'one two, Two 3.'", "'aBba_c-12'", "''", "' x\\ny '"]
FUNCTIONS = ["lambda *args: args[0] if args else 1", "lambda *args: len(str(args)) % 2"]
_PLAIN = {
    **dict.fromkeys(("int", "integral", "supportsindex", "supportsint"), INTEGERS),
    **dict.fromkeys(("float", "real", "number", "supportsfloat"), FLOATS),
    **dict.fromkeys(("str", "text", "anystr"), TEXTS),
    **dict.fromkeys(("any", "object", "hashable"), ["3", "'abc'", "1", "2.5", "'a'", "0", "None"]),
    **dict.fromkeys(("path", "purepath", "pathlike"), ["pathlib.Path('a/b.txt')"]),
    **dict.fromkeys(("textio", "stringio", "io"), ["io.StringIO('one two\\nthree\\n')"]),
    **dict.fromkeys(("binaryio", "bytesio"), ["io.BytesIO(b'one two\\nthree\\n')"]),
    "bool": ["True", "False"],
    "bytes": ["b'abc'", "b'Hello World'", "b'\\x00\\xff'", "b''"],
    "bytearray": ["bytearray(b'abc')", "bytearray()"],
    "complex": ["complex(1, 2)", "complex(0, -1.5)"],
    "callable": FUNCTIONS,
    "type": ["int", "str"],
    "range": ["range(0, 5)", "range(2, 9, 3)"],
    "slice": ["slice(1, 3)", "slice(0, 9, 2)"],
    "date": ["datetime.date(2024, 2, 28)", "datetime.date(2023, 12, 31)"],
    "datetime": ["datetime.datetime(2024, 2, 28, 13, 30)", "datetime.datetime(2023, 12, 31, 0, 0)"],
    "time": ["datetime.time(13, 30)", "datetime.time(0, 0)"],
    "timedelta": ["datetime.timedelta(1, 90)", "datetime.timedelta(0, 3600)"],
    "decimal": ["decimal.Decimal('1.50')", "decimal.Decimal('-0.125')"],
    "fraction": ["fractions.Fraction(3, 4)", "fractions.Fraction(-7, 2)"],
    "pattern": ["re.compile('[a-c]+')"],
    "ndarray": ["numpy.array([1.5, -2.0, 3.0])", "numpy.array([[1, 2], [3, 4]])"],
}
_COLLECTIONS = {
    **dict.fromkeys(("list", "sequence", "mutablesequence", "iterable", "collection"), "[{}]"),
    **dict.fromkeys(("container", "sized", "reversible"), "[{}]"),
    **dict.fromkeys(("set", "abstractset", "mutableset"), "set([{}])"),
    **dict.fromkeys(("iterator", "generator"), "iter([{}])"),
    "frozenset": "frozenset([{}])",
    "deque": "collections.deque([{}])",
    "tuple": "tuple([{}])",
}
_MAPPINGS = ("dict", "mapping", "mutablemapping", "defaultdict", "ordereddict")
_WRAPPERS = ("annotated", "final", "classvar", "required", "notrequired", "initvar")
# These choose the items of each collection: out of order, with repeats, alone, and none.
_CHOICES: list[list[int]] = [[0, 1, 3], [2, 0, 0, 6, 4, 5], [1, 3, 0, 7, 2], [4], [6, 1], []]
_DEPTH_MAX = 7
_CHARACTERS_MAX = 600


def collections_of(items: list[str], form: str = "[{}]") -> list[str]:
    return [form.format(", ".join(items[n % len(items)] for n in it)) for it in _CHOICES]


def mappings_of(keys: list[str], values: list[str]) -> list[str]:
    chosen = ({keys[n % len(keys)]: values[(n + 1) % len(values)] for n in it} for it in _CHOICES)
    return ["{" + ", ".join(f"{k}: {v}" for k, v in it.items()) + "}" for it in chosen]


def rows(columns: list[list[str]], count: int) -> list[list[str]]:
    """Takes a value from each column, in such a way that columns of one type differ."""
    return [
        [it[(n + place * (1 + n // 2)) % len(it)] for place, it in enumerate(columns)]
        for n in range(count)
    ]


def _word(node: ast.expr) -> str:
    return str(getattr(node, "id", None) or getattr(node, "attr", ""))


def is_vague(annotation: ast.expr | None) -> bool:
    """Returns whether the annotation leaves open what a value, or its items, may be."""
    if isinstance(annotation, ast.Subscript):
        return any(map(is_vague, getattr(annotation.slice, "elts", [annotation.slice])))
    word = _word(annotation).lower() if annotation else "any"
    return word in (*_COLLECTIONS, *_MAPPINGS, "any", "object", "callable")


@functools.lru_cache(maxsize=4096)  # A type that holds itself would take exponential time.
def values(annotation: ast.expr | None, outline: Outline, depth: int = 0) -> list[str]:
    """Returns nothing if the type is unknown."""
    return [it for it in _values(annotation, outline, depth) if len(it) <= _CHARACTERS_MAX][:16]


def _values(annotation: ast.expr | None, outline: Outline, depth: int) -> list[str]:
    def inner(node: ast.expr) -> list[str]:
        return values(node, outline, depth + 1)

    if annotation is None or depth > _DEPTH_MAX:
        return []
    if isinstance(annotation, ast.Constant):
        if not isinstance(annotation.value, str):
            return ["None"] if annotation.value is None else []
        parsed = slices.parse(annotation.value)
        return inner(parsed[0].value) if parsed and isinstance(parsed[0], ast.Expr) else []
    if isinstance(annotation, ast.BinOp):
        return _either([values(it, outline, depth) for it in (annotation.left, annotation.right)])
    parts: list[ast.expr] = []
    if isinstance(annotation, ast.Subscript):
        parts, annotation = getattr(annotation.slice, "elts", [annotation.slice]), annotation.value
    own = outline.definition_of(annotation.id) if isinstance(annotation, ast.Name) else None
    if isinstance(own, ast.ClassDef):
        return _instances(own, outline, depth + 1)
    if isinstance(own, ast.Assign | ast.AnnAssign) and own.value:
        if not isinstance(own.value, ast.Call):
            return inner(own.value)
        # This is a TypeVar or a NewType, which may name its types.
        given = [*own.value.args[1:], *(it.value for it in own.value.keywords if it.arg == "bound")]
        return _either(list(map(inner, given))) or INTEGERS
    word = _word(annotation).lower()
    if word == "literal":
        return [ast.unparse(it) for it in parts]
    if word in ("union", "optional"):
        return _either([*map(inner, parts), ["None"] * (word == "optional")])
    if word in _WRAPPERS:
        return inner(parts[0]) if parts else []
    return _PLAIN.get(word) or _generic(word, parts, list(map(inner, parts)))


def _either(options: list[list[str]]) -> list[str]:
    turns = itertools.zip_longest(*sorted(options, key=lambda it: it == ["None"]))
    return list(dict.fromkeys(it for turn in turns for it in turn if it))


def _generic(word: str, parts: list[ast.expr], items: list[list[str]]) -> list[str]:
    if word == "tuple" and parts and getattr(parts[-1], "value", None) is not ...:
        found = rows(items, 6) if all(items) else []
        return [f"({', '.join(it)}{',' * (len(it) == 1)})" for it in found]
    if word in _COLLECTIONS:
        chosen = items[0] if items else INTEGERS
        return collections_of(chosen, _COLLECTIONS[word]) if chosen else []
    if word in _MAPPINGS:
        keys, held = items if len(items) == 2 else (TEXTS, INTEGERS)
        return mappings_of(keys, held) if keys and held else []
    return []


def _instances(kind: ast.ClassDef, outline: Outline, depth: int) -> list[str]:
    bases = " ".join(map(_word, kind.bases))
    if "Enum" in bases or "Flag" in bases:
        return [f"{kind.name}.{name}" for it in kind.body for name, _ in syntax.bindings(it)]
    constructor = outline.method(kind, "__init__") or outline.method(kind, "__new__")
    fields: list[tuple[str, ast.expr | None]] = []
    if constructor:
        given = [it for it in constructor.parameters if it.name.isidentifier()]
        fields = [(it.name, it.annotation) for it in given if not it.default]
    elif kind.decorator_list or bases:
        declared = [it for it in kind.body if isinstance(it, ast.AnnAssign)]
        taken = [it for it in declared if not it.value or isinstance(it.value, ast.Constant)]
        fields = [(_word(it.target), it.annotation) for it in taken]
        fields = [it for it in fields if it[1] and "ClassVar" not in ast.unparse(it[1])]
    columns = [values(annotation, outline, depth) for _, annotation in fields]
    if not all(columns) or "Protocol" in bases:
        return []
    found = ([(name, it) for (name, _), it in zip(fields, row)] for row in rows(columns, 5))
    if "TypedDict" in bases:
        return ["{" + ", ".join(f"{k!r}: {v}" for k, v in it) + "}" for it in found]
    texts = (f"{kind.name}({', '.join(f'{k}={v}' for k, v in it)})" for it in found)
    return list(dict.fromkeys(texts))
