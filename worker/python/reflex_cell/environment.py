"""Applies a run's --env in the job process, before the reflex starts.

The slot has put the files of environments/ENV/ beside the source. runner.py imports this module
only for a run that has an environment.
"""

import inspect
import json
import os
import shutil
import sqlite3
import sys
from collections.abc import Callable
from typing import Any

import reflex_sandbox
from reflex_cell import warn
from reflex_cell.failure import BadEnvironment

_FOLDER = "/reflex/environment"
_default_inputs: dict[str, Any] = {}


def enter(name: str, is_script: bool) -> None:
    os.environ["REFLEX_ENV"] = name
    # A promotion gives some jobs the main memory's schema, in place of the environment's memory.
    has_memory = os.path.exists(reflex_sandbox._SANDBOX_MEMORY)
    for file in sorted(os.listdir(_FOLDER)):
        place = f"environments/{name}/{file}"
        load = _LOADERS.get(file.lower())
        if has_memory and load in (_build_memory, _copy_memory):
            continue
        try:
            if load:
                load(f"{_FOLDER}/{file}")
            elif file != "data" and not file.lower().startswith("readme"):
                warn(f"{place} is ignored; an environment has {', '.join(_LOADERS)} and data/")
        except (ValueError, OSError, RecursionError, sqlite3.Error) as error:
            raise BadEnvironment(f"{place}: {error}") from None
    if is_script and _default_inputs:
        _replace_standard_input()


def with_default_inputs(
    function: Any, arguments: tuple[object, ...], keywords: dict[str, Any] | None
) -> dict[str, Any]:
    """Adds the environment's default inputs to `keywords`. Many reflexes share an environment, so
    each gets only the inputs that it has a parameter for."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        parameters = []
    free = {
        each.name
        for place, each in enumerate(parameters)
        if each.kind == each.KEYWORD_ONLY
        or (each.kind == each.POSITIONAL_OR_KEYWORD and place >= len(arguments))
    }
    return {**{k: v for k, v in _default_inputs.items() if k in free}, **(keywords or {})}


def _replace_standard_input() -> None:
    with open(0, "rb", closefd=False) as file:
        text = file.read()
    if not text or text.startswith(b"{"):
        sys.set_int_max_str_digits(0)
        text = json.dumps({**_default_inputs, **json.loads(text or "{}")}).encode()
    with open(os.memfd_create("inputs"), "w+b") as replacement:
        replacement.write(text)
        replacement.seek(0)
        os.dup2(replacement.fileno(), 0)


def _read_object(path: str) -> dict[str, Any]:
    with open(path, "rb") as file:
        found = json.load(file)
    if not isinstance(found, dict):
        raise ValueError("it must hold one JSON object")
    return found


def _as_texts(path: str) -> dict[str, str]:
    return {k: v if isinstance(v, str) else json.dumps(v) for k, v in _read_object(path).items()}


def _copy_memory(path: str) -> None:
    if os.path.exists(reflex_sandbox._SANDBOX_MEMORY):
        raise ValueError("give memory.sql or memory.sqlite, not both")
    shutil.copyfile(path, reflex_sandbox._SANDBOX_MEMORY)
    reflex_sandbox.memory().execute("SELECT count(*) FROM sqlite_master")


def _build_memory(path: str) -> None:
    with open(path, encoding="utf-8-sig") as file:
        reflex_sandbox.memory().executescript(file.read())


_LOADERS: dict[str, Callable[[str], None]] = {
    "variables.json": lambda path: os.environ.update(_as_texts(path)),
    "inputs.json": lambda path: _default_inputs.update(_read_object(path)),
    "llm.json": lambda path: reflex_sandbox._replies.update(_as_texts(path)),
    "memory.sql": _build_memory,
    "memory.sqlite": _copy_memory,
}
