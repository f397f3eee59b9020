"""Reads a reflex's `files` for the inspect job, and holds them against the files that were sent."""

import ast
import posixpath
import re
import sys
from collections.abc import Iterator

from reflex_cell import own_files, preload, rules
from reflex_cell.reading import effects, syntax
from reflex_cell.reading.syntax import Declarations, Refusal

# These two limits are those of lib/base/source_files.h.
_FILES_MAX, _PATH_BYTES_MAX = 100, 200
_IMPORTS_MAX = 200

# A cell has these modules loaded before the reflex starts, or needs them to run its suite.
_FLEETS_MODULES = {
    *preload.PACKAGES,
    *preload.ONLY_FOR_JOBS,
    *"pytest _pytest py pluggy attr iniconfig packaging conftest coverage".split(),
    *"_reflex sitecustomize usercustomize __init__ __main__".split(),
    *"reflex_cell reflex_install reflex_probe reflex_pytest reflex_runners reflex_site".split(),
}
# The fleet puts its own files under these names, beside the source or in /sandbox.
_FLEETS_PLACES = {"environment", "given", "reflexes", "tests", rules.MAIN_MEMORY}
_FLEETS_PLACES |= {posixpath.basename(rules.SANDBOX_MEMORY_PATH)}
# A suite has the data in its current folder, where these could choose its tests and its plugins.
_PYTEST_SETTINGS = {"pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg"}
# Python would import these in place of the source that was scanned and shown.
_COMPILED = re.compile(r"\.(pyc|pyo|pyd|so)$|(^|/)__pycache__(/|$)")
_CATCH_IMPORT_ERROR = {"ImportError", "ModuleNotFoundError"}


def _flaw_of(path: str) -> str | None:
    parts = path.split("/")
    if path.startswith("/") or ".." in parts:
        return "it leaves the reflex's folder; move the file beside the reflex, or below it"
    if not path.isprintable() or "\\" in path or "" in parts or "*" in path:
        return 'write the path of one file, like "data/rates.csv"'
    if len(path.encode()) > _PATH_BYTES_MAX:
        return f"a path may have at most {_PATH_BYTES_MAX} bytes"
    if any(it.startswith(".") for it in parts):
        return "it is hidden, and such files often hold secrets; rename it"
    if _COMPILED.search(path):
        return "compiled code cannot be scanned; declare its source, or a package in `requires`"
    if parts[0] in _FLEETS_PLACES:
        return f"the fleet has its own use for the name {parts[0]}; rename that"
    if path in _PYTEST_SETTINGS:
        return "pytest would take it for the suite's settings; move it into a folder"
    for name in own_files.top_modules([path]) & (_FLEETS_MODULES | sys.stdlib_module_names):
        return f"it would shadow the module {name}, which the fleet relies on; rename it"
    return None


def read(declared: Declarations) -> list[str]:
    """Returns the paths that the reflex declares, in order."""
    values = declared.get("files", list)
    if not values or not all(isinstance(it, str) for it in values):
        return []
    paths = sorted({it.removeprefix("./") for it in values})
    if len(paths) > _FILES_MAX:
        raise declared.refuse(f"files may have at most {_FILES_MAX} items")
    for path in paths:
        if flaw := _flaw_of(path):
            raise declared.refuse(
                f"{path[:80]!r} cannot be in files: {flaw}. If `files` is an ordinary variable,"
                " give it another name"
            )
    return paths


def parse_modules(sent: dict[str, bytes]) -> list[ast.Module]:
    trees = []
    for path in filter(own_files.is_module, sent):
        try:
            trees.append(syntax.parse(sent[path])[0])
        except Refusal as refusal:
            raise Refusal(refusal.kind, f"{path}: {refusal.message}") from None
    return trees


def check_sent(paths: list[str], sent: dict[str, bytes]) -> None:
    """A client also sends, empty, each file beside the reflex that is among its outside imports."""
    if undeclared := sorted(sent.keys() - set(paths)):
        listed = ", ".join(f'"{it}"' for it in sorted([*paths, *undeclared]))
        raise Refusal(
            "UndeclaredFile",
            f"{', '.join(undeclared)} {'lies' if len(undeclared) == 1 else 'lie'} beside the"
            " reflex, which can use only the files that it declares; put this line at its top"
            f" level:\n    files = [{listed}]",
        )
    if missing := [it for it in paths if it not in sent]:
        raise Refusal(
            "MissingFile",
            f"files names {', '.join(missing)}, which did not come with the reflex; put each file"
            " beside it (over HTTP or MCP, send them as `files`). If `files` is an ordinary"
            " variable, give it another name",
        )


def _is_optional(node: ast.AST, is_script: bool) -> bool:
    """Returns whether a run may well do without the imports in this statement's body."""
    if isinstance(node, ast.Try):
        caught = (it for each in node.handlers if each.type for it in ast.walk(each.type))
        return any(getattr(it, "id", "") in _CATCH_IMPORT_ERROR for it in caught)
    words = {getattr(it, "id", getattr(it, "attr", "")) for it in ast.walk(getattr(node, "test"))}
    return "TYPE_CHECKING" in words or ("__name__" in words and not is_script)


def _imports(tree: ast.Module, is_script: bool) -> Iterator[str]:
    pending: list[ast.AST] = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Import):
            yield from (it.name for it in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module
            yield from (f"{node.module}.{it.name}" for it in node.names)
        elif isinstance(node, ast.Call) and node.args:
            if getattr(node.func, "id", getattr(node.func, "attr", "")) in effects.IMPORTERS:
                yield effects.literal(node.args[0]) or ""
        is_optional = isinstance(node, (ast.Try, ast.If)) and _is_optional(node, is_script)
        pending += getattr(node, "orelse") if is_optional else ast.iter_child_nodes(node)


def outside_imports(trees: list[ast.Module], paths: list[str], requires: list[str]) -> list[str]:
    """Returns the modules that the code imports, and that only an undeclared file could be.

    The first tree is the reflex's own. A name may also be an attribute of a module, since
    `from a import b` does not tell.
    """
    packages = {re.split(r"[^\w-]", it)[0].lower().replace("-", "_") for it in requires}
    declared, tops = set(map(own_files.module_of, paths)), own_files.top_modules(paths)
    is_script = syntax.entry_of(trees[0]) == "script"
    found = {name for it in trees for name in _imports(it, is_script and it is trees[0])}
    found |= {it[: dot.start()] for it in found for dot in re.finditer(r"\.", it[:100])}

    def is_outside(name: str) -> bool:
        top = name.partition(".")[0]
        if name in declared or not all(map(str.isidentifier, name.split("."))):
            return False
        return top in tops or not (top.lower() in packages or preload.is_installed(top))

    return sorted(it for it in found if len(it) <= 100 and is_outside(it))[:_IMPORTS_MAX]
