"""The module that a reflex imports for its memory, its secrets and the model, or to reject inputs.

It runs in the job process, and its public names are part of the fleet's interface.
"""

from __future__ import annotations

import _thread
import atexit
import os

import _reflex
from reflex_cell import failure, rules, warn

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3

__all__ = ["ModelError", "Reject", "SecretError", "llm", "memory", "secret"]

_SANDBOX_MEMORY = rules.SANDBOX_MEMORY_PATH
_LOCK_WAIT_S = 3600  # The run's own time limit ends the wait first.
_replies: dict[str, str] = {}  # The replies of the run's --env, by what the prompt must contain.
_connections: dict[tuple[int, int], sqlite3.Connection] = {}
_asking = _thread.allocate_lock()
_has_warned = False
_secrets: dict[str, str | None] = {}  # Each declared name has a value only in a verified run.
_made_up: set[str] = set()


class Reject(Exception):
    """Raise this to decline the inputs. The run is `rejected`, and its trust does not change."""


class ModelError(RuntimeError):
    """llm() got no answer, or the run has spent its tokens."""


class SecretError(LookupError):
    """secret() was asked for a name that the reflex does not declare."""


def memory() -> sqlite3.Connection:
    """Returns a SQLite database: the main memory in a verified run, and otherwise the run's own.

    Each thread gets one connection, however often it asks. What is still uncommitted at the end is
    committed then, except in the main memory after a run that raised.
    """
    import sqlite3

    owner = (os.getpid(), _thread.get_ident())
    if owner not in _connections or not _is_open(_connections[owner]):
        path = rules.MAIN_MEMORY_PATH if rules.has_main_memory() else _SANDBOX_MEMORY
        _connections[owner] = sqlite3.connect(path, _LOCK_WAIT_S, check_same_thread=False)
    return _connections[owner]


def llm(prompt: str) -> str:
    """Returns the model's whole answer, or raises ModelError.

    In the sandbox the reply is simulated, until a person has allowed this version the model. A
    reply in the run's environment comes before either.
    """
    global _has_warned
    for words, reply in _replies.items():
        if words in prompt:
            return reply
    with _asking:
        said = _reflex.ask_model(prompt.encode(errors="replace"))
    if said and said[0]:
        return said[1].decode()
    if said:
        raise ModelError(said[1].decode(errors="replace"))
    if not _has_warned:
        warn(
            "llm() gave simulated replies; outside `reflex run`, the model answers only after"
            " `reflex allow`, and only if a worker has one (REFLEX_LLM_URL)"
        )
    _has_warned = True
    return f"[simulated reply to: {prompt[:200]}]"


def secret(name: str) -> str:
    """Returns a secret that the reflex declares in `secrets`, or raises SecretError.

    Only a verified run gets the real value. Anywhere else it is the variable of that name, as the
    run's environment or a test has set it, or else a value that is made up.
    """
    if name not in _secrets:
        raise SecretError(
            f"the reflex does not declare the secret {name!r:.80}; add it to `secrets = [...]` at"
            " the top level of its file. A box or a service can have no secret"
        )
    value = _secrets[name] or os.environ.get(name)
    if value is not None:
        return value
    if name not in _made_up:
        _made_up.add(name)
        warn(
            f"secret() made up a value for {name}, since only `reflex run` gets the real one; to"
            " choose the mock value, put it in an environment's variables.json"
        )
    return f"mock-{name}"


def _is_open(connection: sqlite3.Connection) -> bool:
    try:
        return connection.total_changes >= 0
    except connection.ProgrammingError:
        return False


def _own_connections() -> list[sqlite3.Connection]:
    return [it for owner, it in _connections.items() if owner[0] == os.getpid() and _is_open(it)]


@atexit.register
def _commit() -> None:
    for connection in _own_connections():
        if not (failure.has_failed and rules.has_main_memory()):
            connection.commit()
