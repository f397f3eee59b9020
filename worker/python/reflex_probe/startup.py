"""Gives each Python beneath one of the evidence job's children that child's orders.

    top         The folder of the child's side.
    home        The repository's own folder, if the side is a mirror of it.
    folder      For a test command: where the job's socket is, which session.py connects to.
    files       For a test command: the only files of tests to collect, or none for all.
    traced      For a test command: the count of lines of each file to trace, by its path.
    sources     For a test command: the source to import in place of a file's own, by its path.

A test may start a Python with an empty environment, or in a new session, but seldom with both. So
the orders can be found by either.
"""

from __future__ import annotations

import json
import os
from contextlib import suppress
from typing import Any

from reflex_probe import elsewhere, lines
from reflex_runners import PROBE_FOLDER

_VARIABLE = "REFLEX_PROBE"

orders: dict[str, Any] = {}


def follow(given: dict[str, Any]) -> None:
    orders.update(given)
    if "home" in orders:
        elsewhere.lead_imports(orders["home"], orders["top"])
    if orders.get("sources"):
        from reflex_probe import rewriting

        rewriting.install(os.path.realpath(orders["top"]), orders["sources"], [])
    if orders.get("traced"):
        lines.begin(orders["folder"], orders["top"], orders["traced"])


def leave(given: dict[str, Any]) -> dict[str, str]:
    """The job's child calls this. It returns the variables for the programs that it starts."""
    with open(f"{PROBE_FOLDER}/{os.getsid(0)}", "w", encoding="utf-8") as file:
        json.dump(given, file)
    return {_VARIABLE: str(os.getsid(0))}


def join() -> None:
    """A new Python calls this as it starts."""
    name = os.environ.get(_VARIABLE) or os.getsid(0)
    with suppress(OSError), open(f"{PROBE_FOLDER}/{name}", encoding="utf-8") as file:
        follow(json.load(file))
