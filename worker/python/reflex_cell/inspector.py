"""The inspect job: reads what sources declare from their syntax trees, executing none of them.

Each file in /sandbox is a source, named by its id. The output has an entry for each, whose keys
are those that sql/queries/source/inspection_finish.sql reads.
"""

import ast
import math
import os
import re
import warnings
from collections.abc import Iterator
from typing import Any

from reflex_cell import clip, preload

_TAGS = ("sandbox", "verified", "dangerous")
_TAGS_LINE = 'status = {"sandbox": True, "verified": False, "dangerous": False}'
_CLASSES = ("trusted", "restricted", "admin-only", "auto-generated")
_VERSION = re.compile(r"[0-9A-Za-z][0-9A-Za-z._+-]{0,63}")
# Each limit's key in a file, its key in the output, and the factor between them.
_LIMITS = {"timeout_s": ("timeout_ms", 1000), "memory_mb": ("memory_mb", 1)}
_MEMORY_MB_MIN = 16
_LIMIT_MAX = 2**50
_ITEMS_MAX = 32


class _Refusal(Exception):
    def __init__(self, kind: str, message: str) -> None:
        self.kind, self.message = kind, message


def run() -> list[dict[str, Any]]:
    findings = []
    for name in os.listdir():
        with open(name, "rb") as file:
            findings.append({"id": int(name), **inspect(file.read())})
    return findings


def inspect(source: bytes) -> dict[str, Any]:
    try:
        tree, notes = _parse(source)
        return _describe(tree, notes)
    except _Refusal as refusal:
        return {"refusal_type": refusal.kind, "refusal": _storable(refusal.message, 2000)}


def _storable(text: str, size: int = 300) -> str:
    return clip(text.replace("\0", "\ufffd"), size).decode()


def _parse(source: bytes) -> tuple[ast.Module, list[str]]:
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("ignore")
            tree = ast.parse(source)
            warnings.simplefilter("always", SyntaxWarning)
            # Some errors, such as `return` outside a function, show only here.
            compile(source, "<reflex>", "exec", dont_inherit=True)
    except SyntaxError as error:
        raise _Refusal("SyntaxError", _explain_syntax(error))
    except ValueError:
        raise _Refusal("SyntaxError", "the file has NUL bytes in it; save it as UTF-8, not UTF-16")
    except (RecursionError, MemoryError):
        raise _Refusal("SyntaxError", "the file is nested too deeply for Python to compile")
    return tree, [f"line {each.lineno}: {each.message}" for each in caught]


def _explain_syntax(error: SyntaxError) -> str:
    message = f"line {error.lineno}: {error.msg}" if error.lineno else str(error.msg)
    if "can't decode" in message:
        return f"{message}; save the file as UTF-8"
    line = (error.text or "").rstrip()
    if line.strip() and len(line) < 200:
        indent = len(line) - len(line.lstrip())
        message += f"\n    {line.lstrip()}\n    {' ' * ((error.offset or 1) - 1 - indent)}^"
    return message


def _describe(tree: ast.Module, notes: list[str]) -> dict[str, Any]:
    declared = _Declarations(tree)
    finding: dict[str, Any] = {
        "entry": "function" if _defines_run(tree.body) else "script",
        "preload": " ".join(
            sorted(set(filter(preload.is_worthwhile, _imports(tree))))[:_ITEMS_MAX]
        ),
        "summary": _storable((ast.get_docstring(tree) or "").partition("\n")[0]) or None,
        "declarations": {
            "status": _tags(declared),
            "ALLOW_EXTERNAL": declared.get("ALLOW_EXTERNAL", bool) or False,
            "requires": _strings(declared.get("requires", list)),
            "binaries": _strings(declared.get("binaries", list)),
            "model": _storable(declared.get("model", str) or "") or None,
        },
        "version": _version(declared),
        "classification": _classification(declared),
        **_limits(declared, notes),
    }
    return {**finding, "warnings": [_storable(note) for note in notes[:8]]}


class _Declarations:
    """Top-level names that are bound to literals. Anything else is ordinary code."""

    def __init__(self, tree: ast.Module) -> None:
        self._values: dict[str, list[ast.expr]] = {}
        for statement in tree.body:
            for name, value in _bindings(statement):
                self._values.setdefault(name, []).append(value)
        self._latest: ast.expr | None = None  # what get() last looked at

    @property
    def line(self) -> int:
        return self._latest.lineno if self._latest else 0

    def mentions(self, word: str) -> bool:
        parts = ast.walk(self._latest) if self._latest else ()
        return any(word in (getattr(part, "arg", 0), getattr(part, "value", 0)) for part in parts)

    def get(self, name: str, kind: type) -> Any:
        self._latest = None
        for value in self._values.get(name, ()):
            self._latest = value
            try:
                literal = ast.literal_eval(value)
            except (ValueError, TypeError, OverflowError, RecursionError):
                continue
            if isinstance(literal, kind):
                return literal
        return None

    def refuse(self, message: str) -> _Refusal:
        return _Refusal("BadTags", f"line {self.line}: {message}")


def _bindings(statement: ast.AST) -> Iterator[tuple[str, ast.expr]]:
    if isinstance(statement, (ast.Assign, ast.AnnAssign)) and statement.value:
        for target in (
            statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        ):
            if isinstance(target, ast.Name):
                yield target.id, statement.value


def _tags(declared: _Declarations) -> dict[str, bool]:
    status = declared.get("status", dict)
    if not declared.line:
        raise _Refusal(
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


def _version(declared: _Declarations) -> str | None:
    version: str | None = declared.get("version", str)
    if version is not None and not _VERSION.fullmatch(version):
        raise declared.refuse(
            f'{version[:80]!r} cannot be a version; write one like "1.2.0", or rename the variable'
        )
    return version


def _classification(declared: _Declarations) -> str | None:
    name: str | None = declared.get("classification", str)
    if name is not None and name.lower() not in _CLASSES:
        raise declared.refuse(
            f"{name[:80]!r} is not a classification; use one of {', '.join(_CLASSES)}, or rename"
            " the variable"
        )
    return name and name.lower()


def _limits(declared: _Declarations, notes: list[str]) -> dict[str, int]:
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


def _strings(values: list[object] | None) -> list[str]:
    if not values or not all(isinstance(value, str) for value in values):
        return []
    return [_storable(str(value)) for value in values[: 4 * _ITEMS_MAX]]


def _defines_run(statements: list[Any]) -> bool:
    """An imported `run` (from subprocess, say) is a script's tool, not its entry point."""
    for statement in statements:
        if isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef)):
            if statement.name == "run":
                return True
        elif isinstance(statement, (ast.If, ast.Try, ast.ExceptHandler)):
            is_main_guard = isinstance(statement, ast.If) and "__name__" in ast.dump(statement.test)
            blocks = (getattr(statement, part, []) for part in ("body", "orelse", "handlers"))
            if not is_main_guard and any(map(_defines_run, blocks)):
                return True
        elif any(_names_a_function(*binding) for binding in _bindings(statement)):
            return True
    return False


def _names_a_function(name: str, value: ast.expr) -> bool:
    """`run = main` does, but `run = wandb.init()` need not."""
    return name == "run" and isinstance(value, (ast.Lambda, ast.Name, ast.Attribute))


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
