"""The schema job: makes a database that has the main memory's schema, and none of its rows.

The cell has the main memory, so this job reads nothing of the reflex. It leaves the database in
/sandbox, as the file that memory() opens outside production.
"""

import contextlib
import os
import sqlite3

from reflex_cell import rules

_LOCK_WAIT_S = 3600  # The job's own time limit ends the wait first.
# A virtual table makes the tables that it is stored in, so it comes before those.
_STATEMENTS = """
    SELECT sql FROM sqlite_master WHERE sql IS NOT NULL AND substr(name, 1, 7) <> 'sqlite_'
    ORDER BY type <> 'table', sql NOT LIKE 'CREATE VIRTUAL %', rowid
"""
# Migrations keep their place in these, which are in the file's header and in no row.
_PRAGMAS = ("user_version", "application_id")


def _read() -> list[str]:
    if not os.path.exists(rules.MAIN_MEMORY_PATH):
        return []
    with contextlib.closing(sqlite3.connect(rules.MAIN_MEMORY_PATH, _LOCK_WAIT_S)) as main:
        main.execute("BEGIN")
        statements = [sql for (sql,) in main.execute(_STATEMENTS)]
        values = {it: main.execute(f"PRAGMA {it}").fetchone()[0] for it in _PRAGMAS}
    return statements + [f"PRAGMA {name} = {value}" for name, value in values.items()]


def run() -> dict[str, int]:
    if not rules.has_main_memory():
        raise RuntimeError("its worker does not hold the main memory")
    # The file is written afresh from the statements, so not even a free page of it has held a row.
    with contextlib.closing(sqlite3.connect(rules.SANDBOX_MEMORY_PATH)) as copy:
        for statement in _read():
            # A virtual table's own tables exist already. What needs a collation or a function that
            # some reflex registers cannot be made here, and is left out.
            with contextlib.suppress(sqlite3.OperationalError):
                copy.execute(statement)
        [(tables,)] = copy.execute("SELECT count(*) FROM sqlite_master WHERE type = 'table'")
    return {"tables": tables}
