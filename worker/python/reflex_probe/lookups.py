"""Answers the static check's questions about the environment in which the tests run.

Each question is the name of a function below and its arguments. Each answer is an object.
"""

from __future__ import annotations

import builtins
import importlib
import importlib.util
import os
import socket
import subprocess
import sys
import warnings
from types import ModuleType
from typing import Any

import reflex_probe

_OUTPUT_BYTES_MAX = 8192
# A parser gets the folder and the variables from before any import, which may change them.
_at_start: dict[str, Any] = {}


def _import(name: str, is_needed: bool) -> object:
    """Returns None if there is no such module. One that is not needed is found, but not run."""
    try:
        if not is_needed and name not in sys.modules:
            return importlib.util.find_spec(name)
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        # A module that exists may raise this too, about another one or about itself.
        parent = sys.modules.get(name.rpartition(".")[0])
        if error.name != name or (hasattr(parent, "__path__") and importlib.util.find_spec(name)):
            raise
        return None


def look_up(parts: list[str], modules: int) -> dict[str, Any]:
    """Follows a dotted name, whose first parts must be modules, as far as it leads to modules."""
    owner: object = None
    for place, part in enumerate(parts):
        name = ".".join(parts[: place + 1])
        if place >= modules:
            if not isinstance(owner, ModuleType):
                break
            if hasattr(owner, part):
                owner = getattr(owner, part)
                continue
            name = f"{owner.__name__}.{part}"
        found = _import(name, is_needed=place + 1 < len(parts))
        if found is None:
            origin = getattr(owner, "__file__", None)
            is_namespace = hasattr(owner, "__path__") and not origin
            return {"missing": place, "origin": origin, "is_foreign": not place or is_namespace}
        owner = found
    return {"found": True}


def has_global(module: str, name: str) -> dict[str, Any]:
    return {"found": name in vars(importlib.import_module(module)) or hasattr(builtins, name)}


def parse(path: str) -> dict[str, Any]:
    with open(path, "rb") as file:
        source = file.read()
    try:
        compile(source, "<source>", "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        return {"line": getattr(error, "lineno", 1), "error": getattr(error, "msg", str(error))}
    return {"error": None, "has_lazy_annotations": sys.version_info >= (3, 14)}


def run(command: list[str], given: str) -> dict[str, Any]:
    """Runs a parser, with the file `given` as its input."""
    with open(given, "rb") as file:
        done = subprocess.run(command, stdin=file, capture_output=True, **_at_start)
    # Node.js shows the offending line first, and that of a minified file is long.
    lines = (done.stderr + done.stdout).splitlines()
    output = b"\n".join(it[:500] for it in lines)[:_OUTPUT_BYTES_MAX]
    return {"status": done.returncode, "output": output.decode(errors="replace")}


def serve(channel: socket.socket, argument: None) -> None:
    functions: dict[str, Any] = {it.__name__: it for it in (look_up, has_global, parse, run)}
    _at_start.update(cwd=os.getcwd(), env=dict(os.environ))
    warnings.simplefilter("ignore")
    sys.dont_write_bytecode = True
    while True:
        name, *arguments = reflex_probe.receive(channel)
        try:
            answer = functions[name](*arguments)
        except BaseException as error:  # A module may call sys.exit() when it is imported.
            answer = {"unknown": f"{type(error).__name__}: {error}"[:200]}
        reflex_probe.send(channel, answer)
