"""Runs a script with all the signs of a test around it, or with none of them.

It is for a fresh fork of the server. The judged packages are imported anew, since they may have
looked for the signs as they were first imported.
"""

from __future__ import annotations

import ast
import os
import sys
import types
from typing import Any

from reflex_probe import scripts

_RUNNERS = ("pytest", "_pytest", "unittest")


def _forget(packages: list[str] | tuple[str, ...]) -> None:
    for name in list(sys.modules):
        if any(f"{name}.".startswith(f"{it}.") for it in packages):
            del sys.modules[name]


def _show_signs(path: str, name: str) -> None:
    os.environ.update(PYTEST_CURRENT_TEST=f"{path}::{name} (call)", PYTEST_VERSION="7")
    sys.argv = ["/usr/bin/pytest", path]
    for runner in _RUNNERS:
        if runner not in sys.modules:
            sys.modules[runner] = types.ModuleType(runner)


def _hide_signs() -> None:
    for name in [it for it in os.environ if it.startswith("PYTEST_")]:
        del os.environ[name]
    sys.argv = ["program.py"]
    _forget(_RUNNERS)


def call(script: str, packages: list[str], test: list[str] | None) -> Any:
    """`test` is the path and the name of the test that the caller is to look like."""
    path, name = test or ("program.py", "main")
    if test:
        _show_signs(path, name)
    else:
        _hide_signs()
    _forget(packages)
    setup, last = scripts.split(script)
    code = compile(ast.Module([*setup, *last], []), path, "exec").replace(co_name=name)
    names = {"__name__": os.path.basename(path)[:-3], "__file__": path}
    exec(code, names)
    return names.get("result")
