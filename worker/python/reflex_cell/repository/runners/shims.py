"""Brings the package reflex_runners into whichever runners a command starts, however it does so.

A shim is a script that stands before a program on the PATH. It passes most calls straight on.
"""

import json
import shlex
import shutil
import sys
from pathlib import Path
from typing import Any

import reflex_runners
from reflex_cell.repository.launch import SHIMS
from reflex_cell.repository.layer import Environment, worker_path
from reflex_runners import cargo

_PACKAGE = Path(reflex_runners.__file__).parent
_NODE_HOOK = f"--require={_PACKAGE}/node/hook.js"
# Perl's harness keeps a copy of each script's TAP in this folder.
TAP_FOLDER = Path(reflex_runners.FOLDER) / "tap"

# A script's own NODE_OPTIONS take the place of ours, so the shim puts the hook back.
_NODE = """\
case "$NODE_OPTIONS" in *{hook}*) ;; *) export NODE_OPTIONS="{hook} $NODE_OPTIONS" ;; esac
for word; do
    case $word in
    --test) exec {shim} node_test {real} "$@" ;;
    */tsx | -*) ;;
    */bin/* | */.bin/*) break ;;
    *.[jt]s | *.[cm][jt]s) grep -qs node:test "$word" && exec {shim} node_test {real} "$@" ;;
    esac
done
exec {real} "$@"
"""
_FOR_TEST = """\
case " $* " in *" test "* | *" t "*) exec {shim} {name} {real} "$@" ;; esac
exec {real} "$@"
"""
_SCRIPTS = {
    "node": _NODE,
    "go": _FOR_TEST,
    "cargo": _FOR_TEST,
    "ctest": 'exec {shim} ctest {real} "$@"\n',
}
# rustdoc also starts each doctest through cargo's runner.
_FOR_CARGO = {
    cargo.RUNNER: 'case $1 in */rust_out* | */rustdoctest*) exec "$@" ;; esac\n'
    'exec {shim} libtest "$@"\n',
    cargo.RUSTDOC: 'exec {shim} libtest rustdoc "$@"\n',
}


def _write_script(path: Path, text: str, **words: str) -> None:
    shim = shlex.join([sys.executable, "-I", "-S", "-B", f"{_PACKAGE}/shim.py"])
    path.write_text("#!/bin/sh\n" + text.format(shim=shim, hook=_NODE_HOOK, **words))
    path.chmod(0o755)


def install(orders: dict[str, Any], variables: dict[str, str]) -> dict[str, str]:
    """Writes the orders and the shims. Returns the command's variables with ours."""
    TAP_FOLDER.mkdir(parents=True)
    Path(reflex_runners.ORDERS).write_text(json.dumps(orders))
    if orders["is_only_pytest"]:
        return variables
    environment = Environment.load()
    theirs = environment.variables | variables
    folders = theirs.get("PATH") or ":".join([*environment.path, *worker_path()])
    SHIMS.mkdir(exist_ok=True)
    for name, text in _SCRIPTS.items():
        if real := shutil.which(name, path=folders):  # A script may ask whether the program exists.
            _write_script(SHIMS / name, text, name=name, real=shlex.quote(real))
    for path, text in _FOR_CARGO.items():
        _write_script(Path(path), text)

    ours = {"NODE_OPTIONS": _NODE_HOOK}
    if orders["to_the_end"]:  # Maven would leave out the modules after one with a failing test.
        ours["MAVEN_OPTS"] = "-Dmaven.test.failure.ignore=true"
    ours = {name: f"{value} {theirs.get(name, '')}".strip() for name, value in ours.items()}
    return {"PERL_TEST_HARNESS_DUMP_TAP": str(TAP_FOLDER)} | variables | ours
