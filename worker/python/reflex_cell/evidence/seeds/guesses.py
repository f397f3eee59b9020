"""Guesses values for a parameter that has no annotation, from its uses and from its name."""

import ast
import re

from reflex_cell.evidence.change import Definition
from reflex_cell.evidence.seeds import annotations
from reflex_cell.evidence.seeds.annotations import FLOATS, FUNCTIONS, INTEGERS, TEXTS

_LISTS = annotations.collections_of(INTEGERS)
_KINDS = {
    "int": INTEGERS,
    "float": FLOATS,
    "bool": ["True", "False"],
    "str": TEXTS,
    "bytes": ["b'abc'", "b'Hello World'", "b''"],
    "list": _LISTS,
    "texts": annotations.collections_of(TEXTS),
    "rows": annotations.collections_of(["[1, 2]", "[3, 4]", "[2, 2]", "[0, -1]"]),
    "tuple": annotations.collections_of(INTEGERS, "tuple([{}])"),
    "set": annotations.collections_of(INTEGERS, "set([{}])"),
    "dict": annotations.mappings_of(TEXTS, INTEGERS),
    "function": FUNCTIONS,
    "iterator": annotations.collections_of(INTEGERS, "iter([{}])"),
    "file": ["io.StringIO('one two\\nthree\\n')"],
    "time": ["datetime.datetime(2024, 2, 28, 13, 30)", "datetime.datetime(2023, 12, 31, 0, 0)"],
}
_NAMES = {
    "function": r"f|fn|func\w*|callback|pred\w*|\w*_func|keyfunc|op|binop|factory",
    "int": r"[ijkmn]|num|number|count|size|length|index|idx|start|stop|end|step|width|limit|depth"
    r"|times|offset|pos|base|year|month|day|(max|min|num|n_)\w+",
    "float": r"rate|ratio|threshold|price|amount|weight|seconds|tolerance|factor",
    "texts": r"words|names|lines|strings|keys|tokens|headers",
    "rows": r"rows|matrix|grid|pairs|seqs|iterables|table",
    "str": r"s|text|txt|string|str|word|name|line|sep|prefix|suffix|path|url|pattern|message|sql",
    "dict": r"d|dct|dict\w*|mapping|options|config",
    "list": r"l|xs|seq|lst|arr|array|it|iterable|items|values|numbers|nums|data|sequence",
    "time": r"dt|when|now|date",
}
_METHODS = {
    "str": set(dir(str)) - set(dir(list)),
    "dict": {"items", "keys", "values", "get", "setdefault"},
    "list": {"append", "extend", "sort", "insert", "reverse"},
    "set": {"add", "union", "intersection", "difference", "issubset", "discard"},
    "file": {"read", "readline", "readlines", "write", "seek"},
    "time": {"year", "month", "hour", "tzinfo", "isoformat", "strftime", "timetuple"},
}
_CALLS = {
    "int": {"range", "chr", "bin", "divmod", "abs"},
    "list": set("len iter sorted sum list set tuple enumerate zip reversed".split()),
    "iterator": {"next"},
    "texts": {"join"},
    "str": {"ord", "sub", "match", "search", "findall", "startswith", "endswith", "split"},
}


def _is(node: object, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name


def _kinds_in_call(node: ast.Call, name: str) -> list[str]:
    word = getattr(node.func, "id", None) or getattr(node.func, "attr", "")
    if _is(node.func, name):
        return ["function"] * 3
    if not any(_is(it, name) for it in node.args):
        return []
    if word == "isinstance":
        return [it for it in re.findall(r"\w+", ast.unparse(node.args[-1])) if it in _KINDS]
    return [kind for kind, words in _CALLS.items() if word in words]


def _uses(function: Definition, name: str, is_item: bool = False) -> list[str]:
    """Returns a kind for each use, and repeats one that the use leaves no doubt of."""
    found: list[str] = []
    for node in ast.walk(function):
        if isinstance(node, ast.Call):
            found += _kinds_in_call(node, name)
        elif isinstance(node, ast.Attribute) and _is(node.value, name):
            found += [kind for kind, words in _METHODS.items() if node.attr in words] * 3
        elif isinstance(node, ast.Subscript) and _is(node.value, name):
            found.append("dict" if type(getattr(node.slice, "value", 0)) is str else "list")
        elif isinstance(node, ast.For | ast.comprehension) and _is(node.iter, name):
            item = getattr(node.target, "id", None)
            inner = _uses(function, item, True) if item and not is_item else []
            is_nested = not item or "list" in inner
            found += ["rows"] * 3 if is_nested else ["texts", "str"] * 2 if "str" in inner else []
            found.append("list")
        elif isinstance(node, ast.BinOp | ast.Compare):
            sides = [node.left, node.right if isinstance(node, ast.BinOp) else node.comparators[0]]
            if any(_is(it, name) for it in sides):
                kinds = (type(it.value).__name__ for it in sides if isinstance(it, ast.Constant))
                found += [it for it in kinds if it in _KINDS]
    return found


def _records(function: Definition, name: str) -> list[str]:
    """Returns dictionaries with the keys that the function looks up in a variable."""
    keys = []
    for node in ast.walk(function):
        if isinstance(node, ast.Subscript) and _is(node.value, name):
            keys.append(getattr(node.slice, "value", None))
        elif isinstance(node, ast.Call) and ast.unparse(node.func) == f"{name}.get" and node.args:
            keys.append(getattr(node.args[0], "value", None))
    texts = list(dict.fromkeys(it for it in keys if isinstance(it, str)))
    columns = [_KINDS[_by_name(it) or "int"] for it in texts]
    rows = annotations.rows(columns, 4) if texts else []
    return ["{" + ", ".join(f"{k!r}: {v}" for k, v in zip(texts, it)) + "}" for it in rows]


def _by_name(name: str) -> str | None:
    word = name.strip("*_").rstrip("0123456789").lower()
    for part in (word, word.rpartition("_")[2]):
        for kind, pattern in _NAMES.items():
            if re.fullmatch(pattern, part):
                return kind
    return None


def like(default: ast.expr | None) -> list[str]:
    """Returns other values of a default's type."""
    if isinstance(default, ast.UnaryOp):
        default = default.operand
    kind = type(default.value if isinstance(default, ast.Constant) else default).__name__.lower()
    return _KINDS.get(kind, [])


def compared_with(function: Definition, name: str) -> list[str]:
    """Returns the constants that the function tests a parameter for, such as a mode's names."""
    found: list[str] = []
    for node in ast.walk(function):
        if isinstance(node, ast.Compare) and _is(node.left, name):
            for it in getattr(node.comparators[0], "elts", node.comparators[:1]):
                if isinstance(it, ast.Constant) and isinstance(it.value, str):
                    found.append(repr(it.value))
    return list(dict.fromkeys(found))


def values(function: Definition, name: str) -> list[str]:
    """Returns values of the likeliest kind, with some of the next likeliest among them."""
    loops = (it for it in ast.walk(function) if isinstance(it, ast.For | ast.comprehension))
    for loop in loops:
        if _is(loop.iter, name) and (items := _records(function, getattr(loop.target, "id", ""))):
            return annotations.collections_of(items)
    if records := _records(function, name):
        return records
    votes = _uses(function, name) + list(filter(None, [_by_name(name)])) * 2
    if name == "key" and not votes:
        votes = ["str", "function"]
    ranked = sorted(dict.fromkeys(votes), key=lambda it: -votes.count(it))
    first, *others = [_KINDS[it] for it in ranked[:2] or ("int", "str", "list")]
    return [*first[:2], *(it[0] for it in others), *first[2:5], *(it[-1] for it in others)]
