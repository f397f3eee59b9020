"""Gives the new side's sources with some of the change's edits undone.

An edit is that of a function, or of a constant: a name which a module or a class assigns on both
sides. Each is known by a key of the form PATH::NAME.
"""

import ast
import importlib.util
import itertools
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from reflex_cell.evidence.calls import literals
from reflex_cell.evidence.change import Function, Module
from reflex_cell.evidence.syntax import span_of

_Edit = tuple[Sequence[ast.stmt], Sequence[ast.stmt]]  # The old statements, and the new.


def _lines(source: bytes | None) -> list[str]:
    return importlib.util.decode_source(source or b"").split("\n")


def names_in(nodes: Sequence[ast.AST]) -> set[str]:
    return {literals.name_of(it) for node in nodes for it in ast.walk(node)} - {""}


def written_by(node: ast.AST) -> set[str]:
    """Returns the variables and the attributes that are assigned, or may be changed in place."""
    targets: list[ast.expr] = []
    for it in ast.walk(node):
        if isinstance(getattr(it, "ctx", None), ast.Store | ast.Del) and isinstance(it, ast.expr):
            targets.append(it)
        match it:
            case ast.Expr(ast.Call(ast.Attribute(receiver))):
                targets.append(receiver)
    names = set()
    for target in targets:
        while isinstance(target, ast.Subscript):
            target = target.value
        names.add(literals.name_of(target))
    return names - {""}


def _assignments(block: list[ast.stmt], owner: str = "") -> Iterator[tuple[str, ast.stmt]]:
    for node in block:
        if isinstance(node, ast.ClassDef):
            yield from _assignments(node.body, f"{owner}{node.name}.")
        elif not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield from ((owner + it, node) for it in sorted(written_by(node)))


def _undone(module: Module, edits: list[_Edit]) -> str:
    old, new = _lines(module.file.old), _lines(module.file.new)
    texts: dict[tuple[int, int], list[str]] = {}
    for before, after in edits:
        blocks = [old[first - 1 : last] for first, last in map(span_of, before)]
        # The last new statement gives way to all the old ones that are left.
        blocks[len(after) - 1 :] = [list(itertools.chain(*blocks[len(after) - 1 :]))]
        texts |= dict(zip(map(span_of, after), itertools.chain(blocks, itertools.repeat([]))))
    for (first, last), text in sorted(texts.items(), reverse=True):
        new[first - 1 : last] = text
    return "\n".join(new)


class Edits:
    def __init__(self, modules: list[Module]) -> None:
        self._modules = modules
        self._reads: dict[str, set[str]] = {}

    @cached_property
    def functions(self) -> dict[str, _Edit]:
        """This leaves out one that is added or deleted, or that only reads what has changed."""
        return {
            it.key: (it.old, it.new)
            for module in self._modules
            for edited in [{name for side in module.statements.values() for _, name in side}]
            for it in module.functions
            if it.old and it.new and it.name in edited
        }

    @cached_property
    def _assigned(self) -> dict[str, tuple[list[ast.stmt], list[ast.stmt]]]:
        found: dict[str, tuple[list[ast.stmt], list[ast.stmt]]] = {}
        for module in self._modules:
            for place, tree in enumerate((module.trees["old"], module.trees["new"])):
                for name, node in _assignments(tree.body):
                    found.setdefault(f"{module.file.path}::{name}", ([], []))[place].append(node)
        return found

    @cached_property
    def _changed(self) -> dict[ast.AST, str]:
        """Each changed statement, with the key of its function."""
        return {
            node: f"{module.file.path}::{name}"
            for module in self._modules
            for side in module.statements.values()
            for node, name in side
        }

    @cached_property
    def constants(self) -> dict[str, _Edit]:
        return {
            key: (old, new)
            for key, (old, new) in self._assigned.items()
            if old and new and any(it in self._changed for n in old + new for it in ast.walk(n))
        }

    def __contains__(self, key: str) -> bool:
        return key in self.functions or key in self.constants

    def is_whole_change(self, key: str) -> bool:
        return set(self._changed.values()) == {key}

    def read_by(self, function: Function) -> set[str]:
        """Returns the edited constants that a function names, or that those are made from."""
        if function.key not in self._reads:
            names = names_in(function.new) or {function.name}
            found = self._reads[function.key] = set()
            for key, (_, new) in reversed(self._assigned.items()) if self.constants else ():
                if key.rpartition(":")[2].rpartition(".")[2] in names:
                    names |= names_in(new)
                    found |= {key} & self.constants.keys()
        return self._reads[function.key]

    def sources_without(self, keys: Collection[str]) -> dict[str, str]:
        """Returns the source of each file that has one of these edits, by its path."""
        every, sources = self.constants | self.functions, {}
        for module in self._modules:
            path = module.file.path
            if edits := [every[it] for it in sorted(keys) if it.rpartition("::")[0] == path]:
                sources[path] = _undone(module, edits)
        return sources
