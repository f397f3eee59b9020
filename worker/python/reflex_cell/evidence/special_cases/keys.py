"""Reads literal values from code, and compares them across the forms that a key can take."""

import ast
import re
import warnings
from collections.abc import Iterator
from typing import Any

NOT_LITERAL: Any = object()
COLLECTIONS = (list, tuple, set, frozenset, dict)
Fingerprint = tuple[str, ...]
_ERRORS = (ValueError, TypeError, SyntaxError, RecursionError, MemoryError)
_NODES = (ast.Constant, ast.List, ast.Tuple, ast.Set, ast.Dict, ast.UnaryOp)


def value_of(node: ast.AST | None) -> Any:
    match node:
        case ast.Call(ast.Name("frozenset" | "set" | "tuple" | "list" | "str" | "repr"), [inner]):
            return value_of(inner)
    try:
        return ast.literal_eval(node) if isinstance(node, _NODES) else NOT_LITERAL
    except _ERRORS:
        return NOT_LITERAL


def outermost(node: ast.AST) -> Iterator[tuple[ast.AST, Any]]:
    """Yields each literal that is no part of a larger one, with its value."""
    if (value := value_of(node)) is not NOT_LITERAL:
        yield node, value
    else:
        for child in ast.iter_child_nodes(node):
            yield from outermost(child)


def decoded(value: Any) -> Any:
    """Returns the value that a text spells, as `"[1, 2]"` does, or else the value itself."""
    if isinstance(value, str) and re.match(r"[-\[({]?['\"\d\[(\])]", value):
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.literal_eval(value)
        except _ERRORS:
            pass
    return value


def items_of(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return [it for pair in value.items() for it in pair]
    return sorted(value, key=repr) if isinstance(value, set | frozenset) else list(value)


def leaves(value: Any) -> list[Any]:
    if isinstance(value, COLLECTIONS):
        return [leaf for it in items_of(value) for leaf in leaves(it)]
    return [value]


def _text(leaf: Any) -> str:
    if isinstance(leaf, bytes):
        return leaf.decode("latin-1")
    # Python refuses to write a very long integer in decimal.
    return hex(leaf) if isinstance(leaf, int) and leaf.bit_length() > 4096 else str(leaf)


def fingerprint(value: Any) -> Fingerprint:
    """Returns a value's words and numbers, which str(), tuple(), sorted() and join() all keep."""
    text = " ".join(map(_text, leaves(decoded(value)))).lower()
    words = re.findall(r"[^\W_]+", re.sub(r"\.0\b", "", text))
    return tuple(sorted(words or text.split()))


def is_sized(value: Any) -> bool:
    return isinstance(value, (str, bytes, *COLLECTIONS))


class Inputs:
    """The literals of some code, in each form in which a key could stand for them."""

    def __init__(self, *trees: ast.AST) -> None:
        self._whole: set[Fingerprint] = set()
        self._lengths: set[Fingerprint] = set()
        for tree in trees:
            for node in ast.walk(tree):
                if isinstance(node, ast.Call):
                    arguments = [*node.args, *(it.value for it in node.keywords)]
                    values = [it for it in map(value_of, arguments) if it is not NOT_LITERAL]
                    self._whole.add(fingerprint(values))
            for _, value in outermost(tree):
                self._add(value)
        self._words = {word for it in self._whole | self._lengths for word in it}

    def _add(self, value: Any) -> None:
        self._whole.add(fingerprint(value))
        if is_sized(value):
            self._lengths.add(fingerprint(len(value)))
        for it in items_of(value) if isinstance(value, COLLECTIONS) else ():
            self._add(it)

    def has(self, key: Any, is_length: bool = False) -> bool:
        return fingerprint(key) in (self._lengths if is_length else self._whole)

    def has_parts(self, key: Any) -> bool:
        """Returns whether the key may be made of several inputs, or of parts of one."""
        words = fingerprint(key)
        return isinstance(key, tuple) and len(words) > 1 and self._words.issuperset(words)
