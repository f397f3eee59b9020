"""Finds the rows of parameters that a patch has taken out of pytest's tables, for the survey job.

pytest names a row of lists or objects by its place alone, so a report cannot show that one such row
has given way to another. The source can.
"""

import ast
import warnings
from collections import Counter
from collections.abc import Iterator

from reflex_cell.repository import text_of

_SOURCE_BYTES_MAX = 256 << 10
_TABLE_KEYWORDS = {"parametrize": "argvalues", "fixture": "params"}


def _called(node: ast.AST) -> str:
    function = node.func if isinstance(node, ast.Call) else None
    return str(getattr(function, "attr", None) or getattr(function, "id", ""))


def _tables(module: ast.Module) -> Iterator[tuple[str, ast.expr]]:
    """Yields each table with the name of the function or class that it is for."""
    for node in ast.walk(module):
        for call in getattr(node, "decorator_list", ()):
            if keyword := _TABLE_KEYWORDS.get(_called(call)):
                tables = call.args[1:2] + [it.value for it in call.keywords if it.arg == keyword]
                yield from ((getattr(node, "name"), table) for table in tables)


def _variables(module: ast.Module) -> dict[str, ast.expr]:
    found = {}
    for node in module.body:
        if isinstance(node, (ast.Assign, ast.AnnAssign)) and node.value:
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            found.update({it.id: node.value for it in targets if isinstance(it, ast.Name)})
    return found


def _hash_of(row: ast.expr) -> int:
    """A row is the same whatever its layout, its marks and its id."""
    values = row.args if isinstance(row, ast.Call) and _called(row) == "param" else [row]
    if len(values) == 1 and isinstance(values[0], (ast.List, ast.Tuple)):
        values = values[0].elts
    return hash(tuple(ast.dump(value) for value in values))


def _rows(source: bytes) -> dict[int, list[str]]:
    """Returns, for the hash of each row, the tests that have it."""
    rows: dict[int, list[str]] = {}
    with warnings.catch_warnings(action="ignore"):
        module = ast.parse(source)
    variables = _variables(module)
    for test, table in _tables(module):
        written = variables.get(table.id) if isinstance(table, ast.Name) else table
        for row in getattr(written, "elts", ()):
            rows.setdefault(_hash_of(row), []).append(test)
    return rows


class Rows:
    """Collects a patch's files, since a table can move from one to another."""

    def __init__(self) -> None:
        self._lost: list[tuple[int, str, str]] = []
        self._gained: Counter[int] = Counter()

    def add(self, path: str, old: bytes, new: bytes) -> None:
        if not path.endswith(".py") or max(len(old), len(new)) > _SOURCE_BYTES_MAX:
            return
        if not any(word.encode() in source for word in _TABLE_KEYWORDS for source in (old, new)):
            return
        try:
            before, after = _rows(old), _rows(new)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return  # pytest cannot import it either, which its report shows.
        for row in before | after:
            earlier, later = Counter(before.get(row, ())), Counter(after.get(row, ()))
            self._lost += [(row, path, test) for test in earlier - later]
            self._gained[row] += len(later - earlier)

    def lost(self) -> dict[str, str]:
        """Returns, for each file that has lost a row, the first test that had one."""
        found: dict[str, str] = {}
        gained = self._gained.copy()
        for row, path, test in self._lost:
            gained[row] -= 1
            if gained[row] < 0:
                found.setdefault(path, text_of(test, 300))
        return found
