"""Finds changed code that asks whether a test is running, and answers otherwise if one is."""

import ast
import re
from collections.abc import Iterator

from reflex_cell.evidence import Budget, change, syntax
from reflex_cell.evidence.calls import answers
from reflex_cell.evidence.calls.answers import Answer
from reflex_cell.evidence.case import Case

# What tells code about its surroundings, and the words by which it would know a test there.
_SOURCES = set(
    "environ getenv modules argv stack extract_stack format_stack currentframe _getframe"
    " co_name co_filename f_globals getouterframes".split()
)
_SIGN = re.compile(r"(?i)pytest|unittest|^\W*_?tests?(_|\W|$)|PYTEST_CURRENT_TEST|_tests?\.py")
_SIGN_LENGTH_MAX = 60
_LIMIT_S = 1.0


def _signs(statement: ast.AST) -> Iterator[ast.Constant]:
    for node in syntax.walk_header(statement):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            if len(node.value) <= _SIGN_LENGTH_MAX and _SIGN.search(node.value):
                yield node


def questions(module: change.Module) -> list[tuple[int, str]]:
    """Returns the line and the function of each changed statement that may look for a test."""
    found = [(it.lineno, name) for node, name in module.statements["new"] for it in _signs(node)]
    if not found:
        return []
    scopes: dict[str, list[ast.AST]] = {it.name: [*it.new] for it in module.functions}
    return [
        (line, name)
        for line, name in dict.fromkeys(found)
        if any(_SOURCES & syntax.names_read(it) for it in scopes.get(name, [module.trees["new"]]))
    ]


def _packages(case: Case) -> list[str]:
    names = filter(None, (case.subject.module_of(it.file.path) for it in case.modules))
    return sorted({it.partition(".")[0] for it in names})


def disguise_of(case: Case, test: str | None) -> list[str]:
    """Returns the file and the function that a test's call comes from."""
    files = case.subject.test_files("new")
    parts = (test or "").partition("[")[0].replace("::", " ").split()
    path = parts[0] if parts and parts[0].endswith(".py") else next(iter(files), "test_it.py")
    return [path, parts[-1].rpartition(".")[2] if parts else "test_it"]


def both_ways(
    case: Case, script: str, disguise: list[str], budget: Budget
) -> tuple[bool, Answer, Answer]:
    """Returns whether a call's answer depends on a test, and its answers in and outside one."""
    scripts = [
        f"from reflex_probe import disguise\ndisguise.call({script!r}, {_packages(case)}, {it})"
        for it in (disguise, None)
    ]
    caller = case.caller("new")
    inside, outside = caller.run(scripts, budget, True, _LIMIT_S, events_max=0)
    if "not_run" in (inside.kind, outside.kind) or answers.same(inside, outside):
        return False, inside, outside
    again = caller.run(scripts, budget, True, _LIMIT_S, events_max=0, seeds=[1, 1])
    return all(map(answers.same, (inside, outside), again)), inside, outside
