"""Runs Bandit on a source for the scan job, through the manager that Bandit's own command uses."""

import ast
import io
import tempfile
import tokenize
from collections.abc import Iterator
from typing import Any

try:
    import bandit
    from bandit.core import config, manager
except ImportError:
    raise RuntimeError("Bandit is missing; install Debian's python3-bandit") from None

VERSION: str = bandit.__version__

# A cell's /tmp is its own, its time limit ends a request that has no timeout, and urlopen() finds
# none of the host's files under a file: URL.
_IN_A_CELL = {"B108": "low", "B113": "low", "B310": "low"}
# We look for secrets ourselves, and quote none.
_QUOTES_A_SECRET = ("B105", "B106", "B107")
# Only later releases look for changes of text direction. Our own rule holds with all of them.
_TEXT_DIRECTION = "B613"
_TABLE_LINES_MIN = 500
_DATA = (ast.Constant, ast.List, ast.Tuple, ast.Set, ast.Dict, ast.UnaryOp, ast.USub, ast.Load)

# The zygote makes this while it warms up, and each cell has a copy of its own.
_MANAGER = manager.BanditManager(config.BanditConfig(), "file", quiet=True, ignore_nosec=True)


def _visit_constant(visitor: Any, node: ast.Constant) -> None:
    if isinstance(node.value, str) and not isinstance(getattr(node, "_bandit_parent"), ast.Expr):
        visitor.context["str"] = node.value
        visitor.update_scores(visitor.tester.run_tests(visitor.context, "Str"))


# Debian 12's release waits for ast.Str, which Python no longer makes, and so checks no string.
if VERSION == "1.6.2":
    bandit.node_visitor.BanditNodeVisitor.visit_Constant = _visit_constant


def _tables(tree: ast.Module) -> Iterator[ast.expr]:
    """Yields the long lists, sets and dictionaries that hold nothing but literals."""
    nodes: list[ast.AST] = [tree]
    while nodes:
        node = nodes.pop()
        if (
            isinstance(node, (ast.List, ast.Tuple, ast.Set, ast.Dict))
            and (node.end_lineno or 0) - node.lineno >= _TABLE_LINES_MIN
            and all(isinstance(each, _DATA) for each in ast.walk(node))
        ):
            yield node
        elif not isinstance(node, ast.JoinedStr):  # Its parts have no true positions before 3.12.
            nodes.extend(ast.iter_child_nodes(node))


def _without_tables(source: bytes, tree: ast.Module) -> bytes:
    """Blanks out long tables, since Bandit's time grows with the square of a table's length. Every
    line keeps its number."""
    tables = sorted(_tables(tree), key=lambda node: -node.lineno)
    if not tables:
        return source
    encoding = tokenize.detect_encoding(io.BytesIO(source).readline)[0]
    lines = source.decode(encoding).encode().splitlines()  # the tree's columns count UTF-8 bytes
    for table in tables:
        first, last = table.lineno - 1, (table.end_lineno or 0) - 1
        lines[first] = lines[first][: table.col_offset] + b"("
        lines[first + 1 : last] = [b""] * (last - first - 1)
        lines[last] = b")" + lines[last][table.end_col_offset :]
    return b"\n".join(lines).decode().encode(encoding)


def find(source: bytes, tree: ast.Module) -> Iterator[tuple[int, str, str, str]]:
    """Yields the line, severity, rule and message of each finding."""
    _MANAGER.results, _MANAGER.skipped = [], []  # It would add to those of the file before.
    with tempfile.NamedTemporaryFile(suffix=".py") as copy:
        copy.write(_without_tables(source, tree))
        copy.flush()
        _MANAGER.discover_files([copy.name])
        _MANAGER.run_tests()
    for _, why in _MANAGER.get_skipped():
        yield 1, "medium", "unscanned", f"Bandit could not read this file: {why}"
    for issue in _MANAGER.get_issue_list():
        if issue.test_id == _TEXT_DIRECTION:
            continue
        severity = _IN_A_CELL.get(issue.test_id, issue.severity.lower())
        text = "Possible hardcoded password." if issue.test_id in _QUOTES_A_SECRET else issue.text
        yield issue.lineno, severity, issue.test_id, " ".join(text.split())
