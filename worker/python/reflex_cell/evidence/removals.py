"""Finds the public functions that a change has taken away, whether or not anything calls them."""

import ast
import contextlib
from collections.abc import Iterator

from reflex_cell.evidence import literals
from reflex_cell.evidence.case import Case
from reflex_cell.evidence.change import Function

_REMOVALS_MAX = 30
# What is in these is run, not imported. A reflex's other functions serve only its `run`.
_NOT_LIBRARIES = {"bench", "benchmarks", "bin", "doc", "docs", "examples", "scripts", "setup.py"}
_NOT_LIBRARIES |= {"noxfile.py", "reflexes", "tools"}


def _exported(tree: ast.Module) -> list[str] | None:
    for node in tree.body:
        if isinstance(node, ast.Assign) and literals.name_of(node.targets[0]) == "__all__":
            with contextlib.suppress(ValueError, TypeError):
                return list(ast.literal_eval(node.value))
    return None


def _all_scripts(case: Case) -> Iterator[tuple[Function, str]]:
    for module in case.modules:
        gone = [it for it in module.functions if not it.new]
        name = gone and case.subject.module_of(module.file.path)
        if not name or module.file.path.partition("/")[0] in _NOT_LIBRARIES:
            continue
        exported = _exported(module.trees["old"])
        for function in gone:
            outer = function.name.partition(".")[0]
            is_private = "._" in f".{name}.{function.name}"
            if not is_private and (exported is None or outer in exported):
                yield function, f"from {name} import {outer}\n{function.name}"


def scripts(case: Case) -> list[tuple[Function, str]]:
    """Returns a script that names each. It still works if the function has only moved."""
    return list(_all_scripts(case))[:_REMOVALS_MAX]
