"""The drift job: finds the columns that a reflex defines, and that the main memory lacks.

`CREATE TABLE IF NOT EXISTS` leaves an existing table as it is. This job reads those statements from
the source, so it also finds a column that no example gets as far as using. memory() has the main
memory's schema here.
"""

import ast
import contextlib
import re
import sqlite3
from collections.abc import Iterator

from reflex_cell import rules
from reflex_cell.reading import syntax

_DEFINITION = re.compile(r"CREATE\s+TABLE\s+IF\s+NOT\s+EXISTS\s+[^\s(]+\s*\(", re.IGNORECASE)
_MIGRATION = re.compile(r"\b(ALTER|DROP)\s+TABLE\b", re.IGNORECASE)
_STATEMENT_CHARACTERS_MAX = 20000
_LISTED_MAX = 20


def _texts(tree: ast.Module) -> Iterator[str]:
    """Yields the string literals, apart from docstrings."""
    nodes = list(ast.walk(tree))
    prose = {it.value for it in nodes if isinstance(it, ast.Expr)}
    for it in nodes:
        if isinstance(it, ast.Constant) and isinstance(it.value, str) and it not in prose:
            yield it.value


def _definitions(text: str) -> Iterator[str]:
    for match in _DEFINITION.finditer(text):
        rest = text[match.start() :][:_STATEMENT_CHARACTERS_MAX].partition("\0")[0] + "\n;"
        heads = (rest[: it.end()] for it in re.finditer(";", rest))
        yield next(filter(sqlite3.complete_statement, heads), "")


def _columns(database: sqlite3.Connection, table: str) -> list[str]:
    return [it for (it,) in database.execute("SELECT name FROM pragma_table_xinfo(?)", (table,))]


def _missing(definition: str, main: sqlite3.Connection) -> Iterator[tuple[str, str]]:
    with contextlib.closing(sqlite3.connect(":memory:")) as scratch:
        scratch.execute(definition)
        for (table,) in scratch.execute("SELECT name FROM sqlite_master WHERE type = 'table'"):
            if present := {it.lower() for it in _columns(main, table)}:
                wanted = _columns(scratch, table)
                yield from ((table, it) for it in wanted if it.lower() not in present)


def find(trees: list[ast.Module], main: sqlite3.Connection) -> list[str]:
    """Returns each missing column as TABLE.COLUMN. Only running a migration shows what it does, so
    nothing is returned for code that has one."""
    texts = [text for tree in trees for text in _texts(tree)]
    if any(map(_MIGRATION.search, texts)):
        return []
    found: set[tuple[str, str]] = set()
    for text in texts:
        # A literal may be only a piece of a statement.
        with contextlib.suppress(sqlite3.Error, ValueError):
            for definition in _definitions(text):
                found.update(_missing(definition, main))
    return [syntax.storable(".".join(it), 100) for it in sorted(found)[:_LISTED_MAX]]


def run() -> dict[str, list[str]]:
    trees = [syntax.parse_own()[1], *(tree for _, _, tree in syntax.parse_helpers())]
    return {"missing": find(trees, sqlite3.connect(rules.SANDBOX_MEMORY_PATH))}
