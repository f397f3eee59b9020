"""Parses a reflex, and finds its declarations and the parameters of its run().

Every job of this package starts here.
"""

import ast
import sys
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

from reflex_cell import clip, own_files

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


class Refusal(Exception):
    def __init__(self, kind: str, message: str) -> None:
        self.kind, self.message = kind, message


def storable(text: str, size: int = 300) -> str:
    """Returns the text as PostgreSQL can hold it, in at most `size` bytes."""
    return clip(text.replace("\0", "\ufffd"), size).decode()


def parse(source: bytes) -> tuple[ast.Module, list[str]]:
    if b"\0" in source:
        raise Refusal("SyntaxError", "the file has NUL bytes in it; save it as UTF-8, not UTF-16")
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("ignore")
            tree = ast.parse(source)
            warnings.simplefilter("always", SyntaxWarning)
            # Some errors, such as `return` outside a function, show only here.
            compile(source, "<reflex>", "exec", dont_inherit=True)
    except SyntaxError as error:
        raise Refusal("SyntaxError", _explain_syntax(error))
    except ValueError as error:
        raise Refusal("SyntaxError", storable(str(error)))
    except (RecursionError, MemoryError):
        raise Refusal("SyntaxError", "the file is nested too deeply for Python to compile")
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


def parse_own() -> tuple[bytes, ast.Module]:
    """Returns the job's own source and its tree. An inspect job has already accepted the source."""
    warnings.simplefilter("ignore")
    with open(sys.argv[0], "rb") as file:
        source = file.read()
    return source, ast.parse(source)


def parse_helpers() -> Iterator[tuple[str, bytes, ast.Module]]:
    """Yields the path, the source and the tree of each module that the job's source declares."""
    modules = filter(own_files.is_module, own_files.paths)
    for path, source in own_files.read(own_files.FOLDER, modules).items():
        yield path, source, ast.parse(source)


def shown(node: ast.AST | None) -> str | None:
    try:
        return storable(ast.unparse(node), 120) if node else None
    except (RecursionError, ValueError):
        return "..."  # too long to write out


def summary_of(tree: ast.Module) -> str | None:
    """Returns the first line of the file's docstring, or else of run's."""
    function = find_run(tree)
    text = ast.get_docstring(tree)
    if not text and function and not isinstance(function, ast.Lambda):
        text = ast.get_docstring(function)
    return storable((text or "").partition("\n")[0].strip()) or None


class Declarations:
    """Top-level names that are bound to literals. Anything else is ordinary code."""

    def __init__(self, tree: ast.Module) -> None:
        self._values: dict[str, list[ast.expr]] = {}
        for statement in tree.body:
            for name, value in bindings(statement):
                self._values.setdefault(name, []).append(value)
        self.node: ast.expr | None = None  # The value that get() last looked at.

    @property
    def line(self) -> int:
        return self.node.lineno if self.node else 0

    def mentions(self, word: str) -> bool:
        parts = ast.walk(self.node) if self.node else ()
        return any(word in (getattr(part, "arg", 0), getattr(part, "value", 0)) for part in parts)

    def get(self, name: str, kind: type) -> Any:
        self.node = None
        for value in self._values.get(name, ()):
            self.node = value
            try:
                literal = ast.literal_eval(value)
            except (ValueError, TypeError, OverflowError, RecursionError):
                continue
            if isinstance(literal, kind):
                return literal
        return None

    def refuse(self, message: str) -> Refusal:
        return Refusal("BadTags", f"line {self.line}: {message}")


def bindings(statement: ast.AST) -> Iterator[tuple[str, ast.expr]]:
    if isinstance(statement, (ast.Assign, ast.AnnAssign)) and statement.value:
        for target in (
            statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        ):
            if isinstance(target, ast.Name):
                yield target.id, statement.value


def global_names(tree: ast.Module) -> set[str]:
    """Returns every name that the file could be using for a global, and perhaps more."""
    fields = ("id", "name", "asname")
    return {getattr(node, field, "") for node in ast.walk(tree) for field in fields}


def entry_of(tree: ast.Module) -> str:
    return "function" if _defines_run(tree.body) else "script"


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
        elif any(_names_a_function(*binding) for binding in bindings(statement)):
            return True
    return False


def _names_a_function(name: str, value: ast.expr) -> bool:
    """`run = main` names a function, but `run = wandb.init()` need not."""
    called = getattr(value, "func", None)
    is_partial = getattr(called, "attr", getattr(called, "id", "")) == "partial"
    return name == "run" and (
        is_partial or isinstance(value, (ast.Lambda, ast.Name, ast.Attribute))
    )


def find_run(tree: ast.Module) -> Function | None:
    """Returns the definition that `run` ends up naming, if the tree shows it."""
    defined: dict[str, Function | None] = {}
    pending: list[Any] = list(tree.body)
    while pending:
        statement = pending.pop(0)
        if isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef)):
            defined[statement.name] = statement
        elif isinstance(statement, (ast.If, ast.Try)):
            pending[:0] = statement.body
        for name, value in bindings(statement):
            alias = defined.get(getattr(value, "id", ""))
            defined[name] = value if isinstance(value, ast.Lambda) else alias
    return defined.get("run") if entry_of(tree) == "function" else None


class Parameter(NamedTuple):
    name: str  # with its stars, for *args and **kwargs
    annotation: ast.expr | None
    default: ast.expr | None = None
    only_by_place: bool = False
    only_by_name: bool = False


def parameters(function: Function) -> list[Parameter]:
    given = function.args
    placed = given.posonlyargs + given.args
    defaults = [None] * (len(placed) - len(given.defaults)) + list[ast.expr | None](given.defaults)
    return [
        *(
            Parameter(a.arg, a.annotation, d, a in given.posonlyargs)
            for a, d in zip(placed, defaults)
        ),
        *(Parameter(f"*{a.arg}", a.annotation) for a in [given.vararg] if a),
        *(
            Parameter(a.arg, a.annotation, d, only_by_name=True)
            for a, d in zip(given.kwonlyargs, given.kw_defaults)
        ),
        *(Parameter(f"**{a.arg}", a.annotation) for a in [given.kwarg] if a),
    ]
