"""Imports a reflex's slowest libraries in the evidence job's process, before the budget starts.

Each child would otherwise import them again. For a reflex that draws a chart, that takes longer
than its tests do, and so would use up the budget before a line was traced.
"""

import ast
import importlib
import os
import sys
from contextlib import suppress
from pathlib import Path

from reflex_cell.reading.effects import Names

# Importing these leaves no thread or connection that a fork would break.
_LIBRARIES = {"httpx", "matplotlib", "matplotlib.figure", "matplotlib.pyplot", "pandas", "requests"}
_SOURCES = Path("/reflex")


def load() -> None:
    """The job's process must never run code that a user chose. So this imports only the system's
    packages, and nothing for a reflex that has packages of its own."""
    if os.path.isdir("/runtime"):
        return
    sources = list(_SOURCES.glob("*.py"))
    own = {it.stem for it in _SOURCES.iterdir()}
    wanted = set[str]()
    for path in sources:
        with suppress(SyntaxError, ValueError, RecursionError):
            wanted |= Names(ast.parse(path.read_bytes())).imports.keys()
    whole_path = list(sys.path)
    sys.path.remove("/sandbox")
    for name in sorted(wanted):
        if name in _LIBRARIES and name.partition(".")[0] not in own:
            with suppress(Exception):  # The reflex gets the error itself, in a child.
                importlib.import_module(name)
    sys.path[:] = whole_path
