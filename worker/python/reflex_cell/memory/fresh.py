"""A pytest plugin that undoes each test's changes to memory(), so that the next finds it fresh.

What a test starts with stays: the environment's memory, and whatever imports and fixtures of a
wider scope have written.
"""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import reflex_sandbox
from reflex_cell.warm_pytest import pytest


def _read() -> bytes:
    """Returns the database as it is now, which is empty if nothing has made it."""
    if not os.path.exists(reflex_sandbox._SANDBOX_MEMORY):
        return b""
    reflex_sandbox._commit()
    is_empty = os.path.getsize(reflex_sandbox._SANDBOX_MEMORY) == 0
    return b"" if is_empty else reflex_sandbox.memory().serialize()


def _restore(content: bytes) -> None:
    """Writes through the open connection if it can, since the reflex may be holding on to that."""
    import sqlite3

    kept = reflex_sandbox.memory()
    others = [it for it in reflex_sandbox._own_connections() if it is not kept]
    for connection in others:
        connection.close()
    try:
        with contextlib.closing(sqlite3.connect(":memory:")) as saved:
            if content:
                # A database in memory can have no write-ahead log, which these two bytes ask for.
                saved.deserialize(content[:18] + b"\1\1" + content[20:])
            kept.rollback()
            saved.backup(kept)
    except sqlite3.Error:  # For example, a failed test is still reading from a cursor.
        kept.close()
        for ending in ("", "-journal", "-wal", "-shm"):
            Path(reflex_sandbox._SANDBOX_MEMORY + ending).unlink(missing_ok=True)
        Path(reflex_sandbox._SANDBOX_MEMORY).write_bytes(content)


class FreshMemory:
    def __init__(self, folder: Path) -> None:
        """`folder` has the reflex and its helpers."""
        self._folder = f"{folder}/"

    def _forget_imports(self, known: set[str]) -> None:
        """A reflex may make its tables as it is imported, so one that a test has imported is
        imported again by the next."""
        for name in sys.modules.keys() - known:
            if (getattr(sys.modules[name], "__file__", None) or "").startswith(self._folder):
                del sys.modules[name]

    @pytest.fixture(autouse=True)
    def _fresh_memory(self) -> Iterator[None]:
        content, known = _read(), set(sys.modules)
        yield
        if os.path.exists(reflex_sandbox._SANDBOX_MEMORY):
            _restore(content)
            self._forget_imports(known)
