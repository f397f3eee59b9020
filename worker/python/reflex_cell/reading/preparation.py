"""The prepare job, which is a promotion's first.

It works out the edits that mark the file as verified, and outlines the code for a file that has no
docstring. An edit is [start, end, text] in the file's own bytes, and lib/rules/promotion/retag.h
applies the edits.
"""

import ast
import codecs
import io
import tokenize
from typing import Any

from reflex_cell.reading import effects, syntax

Edit = tuple[int, int, str]

_PROMOTED = {"sandbox": "False", "verified": "True"}


def run() -> dict[str, Any]:
    source, tree = syntax.parse_own()
    places = _Places(source)
    declared = syntax.Declarations(tree)
    declared.get("status", dict)
    status = declared.node
    assert isinstance(status, ast.Dict)
    tags = [
        (*places.span(value), _PROMOTED[name])
        for key, value in zip(status.keys, status.values)
        if (name := effects.literal(key)) in _PROMOTED
    ]
    return {
        "tags": tags,
        "tags_and_version": sorted(tags + _version_edits(tree, status, declared, places)),
        "outline": syntax.storable(_outline(tree)),
    }


class _Places:
    """Converts a syntax tree's lines and UTF-8 columns to offsets in the file as it is saved."""

    def __init__(self, source: bytes) -> None:
        # Python lets a comment hold bytes that are not UTF-8, which detect_encoding() would refuse.
        file = io.TextIOWrapper(io.BytesIO(source), "utf-8-sig", "replace")
        self._encoding = tokenize.detect_encoding(lambda: file.readline().encode())[0]
        text = source.removeprefix(codecs.BOM_UTF8)
        self.lines = text.splitlines(keepends=True)
        self._front = len(source) - len(text)

    def line_start(self, line: int) -> int:
        return self._front + sum(map(len, self.lines[: line - 1]))

    def offset(self, line: int, column: int) -> int:
        before = self.lines[line - 1].decode(self._encoding, "replace").encode()[:column]
        return self.line_start(line) + len(before.decode().encode(self._encoding))

    def span(self, node: ast.expr) -> tuple[int, int]:
        assert node.end_lineno and node.end_col_offset is not None
        return (
            self.offset(node.lineno, node.col_offset),
            self.offset(node.end_lineno, node.end_col_offset),
        )


def _version_edits(
    tree: ast.Module, status: ast.expr, declared: syntax.Declarations, places: _Places
) -> list[Edit]:
    if declared.get("version", str) is not None and declared.node:
        return [(*places.span(declared.node), '"{version}"')]
    if "version" in syntax.global_names(tree):
        return []  # The file has another use for the name.
    last = max(each.end_lineno or 0 for each in tree.body if each.lineno <= status.lineno)
    if any(each.lineno <= last < (each.end_lineno or 0) for each in tree.body):
        return []
    line = places.lines[last - 1]
    if line.rstrip(b"\r\n").endswith(b"\\"):
        return []
    ending = line[len(line.rstrip(b"\r\n")) :].decode()
    at = places.line_start(last + 1)
    return [(at, at, f'version = "{{version}}"{ending}' if ending else '\nversion = "{version}"')]


def _outline(tree: ast.Module) -> str:
    function = syntax.find_run(tree)
    names = effects.Names(tree)
    if function:
        taken = ", ".join(each.name for each in syntax.parameters(function))
        returns = syntax.shown(getattr(function, "returns", None))
        parts = [f"Takes {taken or 'nothing'}" + (f" and returns {returns}" if returns else "")]
    else:
        parts = ["A script" if syntax.entry_of(tree) == "script" else "A function"]
    definitions = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
    helpers = [e.name for e in tree.body if isinstance(e, definitions) and e.name != "run"]
    for verb, items in (("defines", helpers), ("imports", sorted(names.imports))):
        if items:
            parts.append(f"{verb} {', '.join(items[:5])}{' and more' * (len(items) > 5)}")
    return "; ".join(parts) + "."
