"""The inspect job: reads what sources declare from their syntax trees, executing none of them.

Each file in /sandbox is a source, named by its id, and the files that came with it are in
ID.files/. The output has an entry for each source, whose keys are those that
sql/queries/source/inspection_finish.sql and interface_store.sql read.
"""

import ast
import gc
import math
import os
import re
from collections.abc import Iterator
from typing import Any

from reflex_cell import own_files, preload
from reflex_cell.reading import declared_files, declared_grants, effects, interface, syntax
from reflex_cell.reading.syntax import Declarations, Refusal, storable

_TAGS = ("sandbox", "verified", "dangerous")
_TAGS_LINE = 'status = {"sandbox": True, "verified": False, "dangerous": False}'
_CLASSES = ("trusted", "restricted", "admin-only", "auto-generated")
_VERSION = re.compile(r"[0-9A-Za-z][0-9A-Za-z._+-]{0,63}")
# This has each limit's key in a file, its key in the output, and the factor between them.
_LIMITS = {"timeout_s": ("timeout_ms", 1000), "memory_mb": ("memory_mb", 1)}
_MEMORY_MB_MIN = 16
_LIMIT_MAX = 2**50
_ITEMS_MAX = 32
# A requirement has a name, extras and versions: no URL, path or option for pip.
_REQUIREMENT = r"[A-Za-z0-9][\w.-]* *(\[[\w., -]*\])? *([<>=!~]=* *[\w.*+-]+ *(, *|$))*"
_PINS = {
    "requires": (re.compile(_REQUIREMENT, re.ASCII), "numpy==1.24.2"),
    "binaries": (re.compile(r"\w[\w.+-]*", re.ASCII), "ffmpeg"),
}
_PINS_MAX = 64


def run() -> list[dict[str, Any]]:
    gc.disable()  # A tree has no cycles, and is many objects to look through.
    findings = []
    for name in filter(str.isdigit, os.listdir()):
        sent = own_files.read(f"{name}.files", own_files.list_folder(f"{name}.files"))
        with open(name, "rb") as file:
            findings.append({"id": int(name), **inspect(file.read(), sent)})
    return findings


def inspect(source: bytes, sent: dict[str, bytes]) -> dict[str, Any]:
    finding: dict[str, Any] = {}
    try:
        tree, notes = syntax.parse(source)
        # A source that an earlier release accepted needs this even if it would be refused now.
        finding |= interface.describe(tree)
        # A client needs these two lists even of a source that is refused for its files.
        declared = Declarations(tree)
        paths = finding["declared_files"] = declared_files.read(declared)
        trees = [tree, *declared_files.parse_modules(sent)]
        code = b"".join([source, *sent.values()])
        if b"import" in code:
            requires = _pinned(declared, "requires")
            finding["outside_imports"] = declared_files.outside_imports(trees, paths, requires)
        finding |= _describe(code, trees, notes)
        declared_files.check_sent(paths, sent)
    except Refusal as refusal:
        finding |= {"refusal_type": refusal.kind, "refusal": storable(refusal.message, 2000)}
    return finding


def _describe(code: bytes, trees: list[ast.Module], notes: list[str]) -> dict[str, Any]:
    """The first tree is the reflex's, and the others are its helpers'. `code` is all their text."""
    tree, whole = trees[0], ast.Module([it for each in trees for it in each.body], [])
    declared = Declarations(tree)
    finding: dict[str, Any] = {
        "entry": syntax.entry_of(tree),
        "preload": " ".join(
            sorted(set(filter(preload.is_worthwhile, _imports(whole))))[:_ITEMS_MAX]
        ),
        "summary": syntax.summary_of(tree),
        "dangerous": read_tags(declared)["dangerous"],
        "wants_network": declared_grants.wants_whole_network(declared),
        "hosts": " ".join(declared_grants.hosts(declared)) or None,
        "secrets": " ".join(declared_grants.secrets(declared)) or None,
        "uses_memory": b"reflex" in code and effects.names_helper(whole, "memory"),
        "uses_model": b"reflex" in code and effects.names_helper(whole, "llm"),
        "requires": "\n".join(_pinned(declared, "requires")) or None,
        "binaries": " ".join(_pinned(declared, "binaries")) or None,
        "model": storable(declared.get("model", str) or "") or None,
        "version": _version(declared),
        "classification": _classification(declared),
        **_limits(declared, notes),
    }
    notes += declared_grants.notes(declared)
    declared.get("run", type(None))
    if finding["entry"] == "script" and declared.line:
        notes.append(
            f"line {declared.line}: this file is a script, and the fleet does not call its run;"
            " to have it called, write `def run`"
        )
    elif finding["entry"] == "script" and (idle := _first_idle_function(tree)):
        notes.append(
            f"line {idle.lineno}: nothing calls {idle.name}(), since a file without `def run` is a"
            " script; name the function `run` that is to take the inputs"
        )
    return {**finding, "warnings": [storable(note) for note in notes[:8]]}


def _first_idle_function(tree: ast.Module) -> ast.FunctionDef | ast.AsyncFunctionDef | None:
    """Returns the first function of a script that only defines things, and calls none of them."""
    functions = []
    rest = ast.Module([], [])
    for it in tree.body:
        if isinstance(it, (ast.FunctionDef, ast.AsyncFunctionDef)) and not it.decorator_list:
            functions.append(it)
        elif isinstance(it, (ast.Import, ast.ImportFrom, ast.Assign, ast.AnnAssign, ast.ClassDef)):
            rest.body.append(it)
        elif not (isinstance(it, ast.Expr) and isinstance(it.value, ast.Constant)):
            return None
    if not functions or syntax.global_names(rest) & {it.name for it in functions}:
        return None
    return functions[0]


def read_tags(declared: Declarations) -> dict[str, bool]:
    status = declared.get("status", dict)
    if not declared.line:
        raise Refusal(
            "MissingTags",
            f"the file has no status tags; add this line at its top level:\n    {_TAGS_LINE}",
        )
    if status is None:
        raise declared.refuse(f"status must be written out, as in:\n    {_TAGS_LINE}")
    for tag in _TAGS:
        if not isinstance(status.get(tag), bool):
            raise declared.refuse(
                f'status needs "{tag}" set to True or False, as in:\n    {_TAGS_LINE}'
            )
    return {tag: status[tag] for tag in _TAGS}


def _version(declared: Declarations) -> str | None:
    version: str | None = declared.get("version", str)
    if version is not None and not _VERSION.fullmatch(version):
        raise declared.refuse(
            f'{version[:80]!r} cannot be a version; write one like "1.2.0", or rename the variable'
        )
    return version


def _classification(declared: Declarations) -> str | None:
    name: str | None = declared.get("classification", str)
    if name is not None and name.lower() not in _CLASSES:
        raise declared.refuse(
            f"{name[:80]!r} is not a classification; use one of {', '.join(_CLASSES)}, or rename"
            " the variable"
        )
    return name and name.lower()


def _limits(declared: Declarations, notes: list[str]) -> dict[str, int]:
    limits = {}
    written = declared.get("limits", dict)
    if written is None and any(map(declared.mentions, _LIMITS)):
        notes.append(
            f"line {declared.line}: limits is ignored, because it is not written as plain numbers"
        )
    for key, value in (written or {}).items():
        if key not in _LIMITS:
            notes.append(
                f"line {declared.line}: limits has the key {key!r}, which is ignored; the fleet"
                f" knows {' and '.join(_LIMITS)}"
            )
            continue
        if isinstance(value, bool) or not isinstance(value, (int, float)) or not value > 0:
            raise declared.refuse(f'limits["{key}"] must be a number above 0, without quotes')
        if key == "memory_mb" and value < _MEMORY_MB_MIN:
            raise declared.refuse(
                f'limits["{key}"] must be {_MEMORY_MB_MIN} or more, to hold Python'
            )
        name, factor = _LIMITS[key]
        limits[name] = math.ceil(min(value * factor, _LIMIT_MAX))
    return limits


def _pinned(declared: Declarations, name: str) -> list[str]:
    values = declared.get(name, list)
    if not values or not all(isinstance(value, str) for value in values):
        return []
    pattern, example = _PINS[name]
    for value in values:
        if len(value) > 100 or not pattern.fullmatch(value):
            raise declared.refuse(
                f'{value[:80]!r} cannot be in {name}; write each like "{example}", or rename the'
                " variable"
            )
    if len(values) > _PINS_MAX:
        raise declared.refuse(f"{name} may have at most {_PINS_MAX} items")
    return sorted({value.replace(" ", "") for value in values})


def _imports(tree: ast.Module) -> Iterator[str]:
    pending: list[Any] = list(tree.body)
    while pending:
        statement = pending.pop()
        if isinstance(statement, ast.Import):
            yield from (alias.name[:100] for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom) and statement.module and not statement.level:
            yield statement.module[:100]
        elif isinstance(statement, ast.AsyncFunctionDef) and statement.name == "run":
            yield "asyncio"
        for part in ("body", "orelse", "handlers", "finalbody", "cases"):
            pending += getattr(statement, part, ())
