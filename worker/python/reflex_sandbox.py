"""What the sandbox offers a reflex."""

from __future__ import annotations

import atexit
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3

__all__ = ["Reject", "llm", "memory"]

_MEMORY_PATH = "/sandbox/sandbox_memory.sqlite"
_connections: dict[tuple[int, int], sqlite3.Connection] = {}


class Reject(Exception):
    """Raise this to decline the inputs. The run is `rejected`, and its trust does not change."""


def memory() -> sqlite3.Connection:
    """This run's SQLite database, which comes back among its files as sandbox_memory.sqlite.

    Each thread gets one connection, however often it asks. What is still uncommitted when the run
    ends is committed then.
    """
    import _thread
    import sqlite3

    owner = (os.getpid(), _thread.get_ident())
    if owner not in _connections or not _is_open(_connections[owner]):
        _connections[owner] = sqlite3.connect(_MEMORY_PATH, check_same_thread=False)
    return _connections[owner]


def llm(prompt: str) -> str:
    """A simulated reply: the same for the same prompt. No model is called and no token is spent."""
    return f"[simulated reply to: {prompt[:200]}]"


def _is_open(connection: sqlite3.Connection) -> bool:
    try:
        return connection.total_changes >= 0
    except connection.ProgrammingError:
        return False


@atexit.register
def _commit() -> None:
    for (process, _), connection in _connections.items():
        if process == os.getpid() and _is_open(connection):
            connection.commit()
