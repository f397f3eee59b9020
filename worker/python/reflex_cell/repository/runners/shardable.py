"""Tells from a command's text, before anything runs, whether its tests can be split into shards.

The survey asks this, so it executes nothing. It follows the command into the scripts, Makefiles and
package.json files that the command names, and looks there for a runner that can be split. If the
command then starts no such runner after all, lib/rules/ci/merge.c does not let the run pass.
"""

import json
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from reflex_cell.repository import TOP
from reflex_cell.repository.ecosystems.make import MAKEFILES

_RUNNERS = "pytest, unittest, Jest, Vitest, Mocha, node --test, go test, cargo test and CTest"
_SPLITTABLE = re.compile(
    r"""(?<![\w.-])(?:
        (?:pytest|py\.test)(?:-3)? | unittest | jest | vitest | _?mocha | ctest
        | react-scripts\ test | manage\.py\ test
        | node\b[^\n;&|]*\ --test
        | (?:go|cargo|\$[({]?(?:GO|CARGO)\w*[)}]?)(?:\ +[-+]\S+)*\ +test
    )(?![\w-])""",
    re.VERBOSE,
)
_WORD = re.compile(r"[\w.+/:@-]+")
_COMMENT = re.compile(r"^\s*#.*", re.MULTILINE)
_PACKAGE_MANAGERS = {"npm", "yarn", "pnpm"}
# Each of these programs takes what it runs from one of these files.
_FILES_OF_PROGRAM = {
    "make": MAKEFILES,
    "tox": ("tox.ini", "tox.toml", "setup.cfg", "pyproject.toml"),
    "nox": ("noxfile.py",),
    "just": ("justfile", "Justfile"),
    **dict.fromkeys(("hatch", "pdm", "poe"), ("pyproject.toml", "hatch.toml")),
}
_FOLDER = re.compile(r"(?:\bcd|\s-C|\s-w|--prefix|--dir\w*|--cwd|--workspace)[ =]+([\w./-]+)")
_WORKSPACES = re.compile(r"workspace|\s(?:-ws?|-r|--recursive|--filter)\b")
# A file of the first kinds may lead to more files. One of the others is only searched.
_SHELL_SUFFIXES = ("", ".sh", ".bash", ".mk", ".ini", ".toml", ".cfg")
_CODE_SUFFIXES = (".py", ".js", ".cjs", ".mjs")
_FILE_BYTES_MAX, _FILES_MAX, _FOLDERS_MAX = 1 << 18, 100, 10


def _read(path: Path) -> str:
    try:
        if not path.is_file():
            return ""
        with open(path, "rb") as file:
            content = file.read(_FILE_BYTES_MAX)
    except OSError:
        return ""
    return "" if b"\0" in content else content.decode("utf-8-sig", "replace")


def _package_scripts(path: Path, words: list[str]) -> str:
    """Returns the scripts that the words name, with the scripts that those name in turn."""
    try:
        scripts = dict(json.loads(_read(path))["scripts"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return ""
    texts, due = [], ["test" if word == "t" else word for word in words]
    while due:
        word = due.pop()
        for name in [it for it in scripts if it == word or word[-1] == ":" and it.startswith(word)]:
            texts.append(str(scripts.pop(name)))
            due += _WORD.findall(texts[-1])
    return "\n".join(texts)


def _files_named(text: str, words: list[str]) -> Iterator[Path]:
    programs = {os.path.basename(word) for word in words}
    suffixes = _SHELL_SUFFIXES + _CODE_SUFFIXES
    names = [it.lstrip("/") for it in words if os.path.splitext(it)[1] in suffixes]
    names += [f"{word.replace('.', '/')}.py" for word in re.findall(r"-m +([\w.]+)", text)]
    names += [name for it in sorted(programs) for name in _FILES_OF_PROGRAM.get(it, ())]
    if programs & _PACKAGE_MANAGERS:
        names.append("package.json")
    for folder in list(dict.fromkeys(["", *_FOLDER.findall(text)]))[:_FOLDERS_MAX]:
        yield from map(Path, filter(os.path.isfile, (f"{TOP}/{folder}/{it}" for it in names)))
    if programs & _PACKAGE_MANAGERS and _WORKSPACES.search(text):
        yield from sorted([*TOP.glob("*/package.json"), *TOP.glob("*/*/package.json")])


def _texts(command: list[str]) -> Iterator[str]:
    """Yields the command's text, and then each text that it leads to."""
    due, seen = [" ".join(command)], set[Path]()
    while due:
        text = _COMMENT.sub("", due.pop(0))
        yield text
        words = list(dict.fromkeys(_WORD.findall(text)))
        for path in _files_named(text, words):
            if len(seen) == _FILES_MAX:
                break
            if path in seen:
                continue
            seen.add(path)
            if path.name == "package.json":
                due.append(_package_scripts(path, words))
            elif path.suffix in _CODE_SUFFIXES:
                yield _read(path)
            else:
                due.append(_read(path))


def why_no_shards(command: list[str]) -> str | None:
    """Returns None if the command leads to a runner whose tests can be split."""
    if any(map(_SPLITTABLE.search, _texts(command))):
        return None
    return (
        f"--shards splits the tests of {_RUNNERS}, and cannot tell that "
        f"`{shlex.join(command)[:200]}` starts one of those; name the runner, as in "
        "`-- npx vitest run`, or run it without --shards"
    )
