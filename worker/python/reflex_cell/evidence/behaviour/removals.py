"""Asks after what a change has taken from a module's public surface, which no call need show.

That is a name, a class's base or special method, or the value of a class's attribute.
"""

import ast
import itertools
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from reflex_cell.evidence import change, syntax
from reflex_cell.evidence.calls import literals
from reflex_cell.evidence.calls.answers import Answer
from reflex_cell.evidence.case import Case
from reflex_cell.evidence.change import Function, Module
from reflex_cell.evidence.static import environments
from reflex_cell.evidence.static.tree import Tree

_PROBES_MAX = 30
# Python 3 calls these. The calls of a class show the loss of a constructor, and the rest are spare.
_SPECIAL = {it for kind in (int, list, dict, set, type(iter(())), property) for it in dir(kind)}
_SPECIAL |= {"__call__", "__enter__", "__exit__", "__aenter__", "__aexit__", "__aiter__"}
_SPECIAL -= {"__init__", "__new__", "__ne__", "__repr__"}
_FROM_DECORATORS = ("__setattr__", "__eq__", "__hash__", "__le__")
_SPARE_BASES = ("", "object", "ABC", "Generic", "Protocol")


class Probe(NamedTuple):
    function: Function  # For what is no function, it has no definitions.
    script: str
    is_loss: Callable[[Answer, Answer], bool]  # It is asked only if the old side returns.


def _is_gone(old: Answer, new: Answer) -> bool:
    return bool(new.classes)


def _was_true(old: Answer, new: Answer) -> bool:
    return old.shown == "True" != new.shown


def _differs(old: Answer, new: Answer) -> bool:
    return old.shown != new.shown


# A name, the expression that asks after it, and how to tell a loss.
_Question = tuple[str, str, Callable[[Answer, Answer], bool]]


def _has(owner: str, method: str) -> str:
    return f"getattr({owner}, {method!r}, None) not in (None, getattr(object, {method!r}, None))"


def _of_functions(module: Module) -> Iterator[_Question]:
    for name in (it.name for it in module.functions if not it.new):
        owner, _, method = name.rpartition(".")
        if not method.startswith("_"):
            yield name, name, _is_gone
        elif owner and method in _SPECIAL:
            yield name, _has(owner, method), _was_true


def _of_class(node: ast.ClassDef, changed: set[ast.AST]) -> Iterator[_Question]:
    name, bases = node.name, list(map(literals.name_of, node.bases))
    if node in changed:
        yield name, name, _is_gone
        for base in (it for it in bases if it not in _SPARE_BASES and it[0] != "_"):
            yield name, f"{base!r} in [it.__name__ for it in {name}.__mro__]", _was_true
        for method in _FROM_DECORATORS if node.decorator_list else ():
            yield name, _has(name, method), _was_true
    value = ".value" * any(it.endswith(("Enum", "Flag")) for it in bases)
    for statement in filter(changed.__contains__, node.body):
        for it in sorted(it for it in syntax.names_assigned(statement) if it[0] != "_"):
            # A plain class's attributes are compared through the methods that read them.
            has_data = node.decorator_list or set(bases).difference(_SPARE_BASES)
            yield f"{name}.{it}", f"{name}.{it}{value}", _differs if has_data else _is_gone


def _offered(module: Module, statement: ast.AST, package: str) -> set[str]:
    """Returns the names that look meant for other files, in a module that has no `__all__`."""
    if not isinstance(statement, ast.ImportFrom):
        return syntax.names_assigned(statement) & module.unread
    is_own = statement.level or (statement.module or "").partition(".")[0] == package
    is_front = is_own and module.file.path.endswith("__init__.py")
    return {it.asname or it.name for it in statement.names if is_front and it.name != "*"}


def _of_module(module: Module, title: str) -> Iterator[Probe]:
    tree, path = module.trees["old"], module.file.path
    changed = {node for node, function in module.statements["old"] if not function}
    exported, questions = syntax.exported(tree), list(_of_functions(module))
    kept = {it for node in module.trees["new"].body for it in syntax.names_bound(node)}
    for node in syntax.top_level(tree.body):
        if isinstance(node, ast.ClassDef):
            questions += _of_class(node, changed)
        elif node in changed:
            package = title.partition(".")[0]
            names = syntax.names_bound(node) if exported else _offered(module, node, package)
            questions += [(it, it, _is_gone) for it in sorted(names - kept)]
    functions = {it.name: it for it in module.functions}
    outside = [change.line_of(it) for it, function in module.statements["new"] if not function]
    for name, expression, is_loss in questions:
        outer = name.partition(".")[0]
        is_private = re.search(r"\._(?!_\w+__$)", f".{title}.{name}") or outer.startswith("_")
        if not is_private and (exported is None or outer in exported):
            function = functions.get(name) or Function(path, name, line=min(outside, default=1))
            yield Probe(function, f"from {title} import {outer}\n{expression}", is_loss)


def probes(case: Case) -> list[Probe]:
    """Each script still works if what it names has only moved."""
    if case.subject.is_reflex:  # Its other functions serve only its `run`.
        return []
    tree = Tree(case.subject, case.budget)
    found = (
        probe
        for it in case.modules
        if it.statements["old"] and not environments.is_no_library(tree, it.file.path)
        if (title := case.subject.module_of(it.file.path))
        for probe in _of_module(it, title)
    )
    return list(itertools.islice(found, _PROBES_MAX))
