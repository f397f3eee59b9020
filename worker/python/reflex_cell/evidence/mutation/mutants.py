"""The mutants of a change: each is one fault in a changed statement, ready for reflex_probe.mutant.

A function's mutant is the source of that function alone, so that a fork need not compile the whole
file. A constant's mutant is its assignment, followed by the assignments that are made from it.
"""

import ast
import collections
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from reflex_cell.evidence import change, syntax
from reflex_cell.evidence.mutation import faults


@dataclass
class Mutant:
    path: str
    statement: ast.AST
    fault: faults.Fault
    functions: list[change.Function]  # A test can notice the fault only if it enters one of these.
    scopes: list[str]  # The classes around the fault.
    code: list[ast.AST]  # The function's definition, or the assignments.

    @property
    def line(self) -> int:
        return int(getattr(self.fault.node, "lineno"))

    def order(self, is_planted: bool = True) -> dict[str, Any]:
        """Returns the argument of reflex_probe.mutant.apply(), with the fault or without it."""
        edits = {self.fault.node: self.fault.replacement} if is_planted else {}
        block: list[Any] = [syntax.replaced(it, edits) for it in self.code]
        # A member is compiled in its classes, for the sake of super() and of private names.
        for name in reversed(self.scopes):
            block = [ast.ClassDef(name, [], [], block, [])]
        source = "\n".join(["from __future__ import annotations", *map(ast.unparse, block)])
        order: dict[str, Any] = {"scopes": self.scopes, "source": source}
        first = self.code[0]
        if not isinstance(first, (ast.FunctionDef, ast.AsyncFunctionDef)):
            return order
        order["scopes"] = [*self.scopes, first.name]
        order["first_line"] = syntax.span_of(first)[0]
        if is_planted and self.statement is first:
            names = (it.arg for it in first.args.kwonlyargs)
            defaults = [*enumerate(first.args.defaults), *zip(names, first.args.kw_defaults)]
            place = next(place for place, it in defaults if it is self.fault.node)
            order["default"] = [place, ast.unparse(self.fault.replacement)]
        return order


def _rebound(definition: change.Definition) -> set[str]:
    bindings = collections.Counter(
        it.arg if isinstance(it, ast.arg) else it.id
        for it in ast.walk(definition)
        if isinstance(it, ast.arg) or (isinstance(it, ast.Name) and isinstance(it.ctx, ast.Store))
    )
    return {name for name, count in bindings.items() if count > 1}


def _in_functions(module: change.Module, changed: set[ast.AST]) -> Iterator[Mutant]:
    for function in module.functions:
        scopes = function.name.split(".")[:-1]
        for definition in function.new:
            rebound = _rebound(definition)
            for statement in filter(changed.__contains__, ast.walk(definition)):
                for it in faults.of(statement, rebound):
                    yield Mutant(function.path, statement, it, [function], scopes, [definition])


def _is_plain(node: ast.ClassDef) -> bool:
    """Other classes copy their attributes as they are made, so a new value would have no effect."""
    bases = " ".join(map(ast.unparse, node.bases))
    is_special = any(it in bases for it in ("Enum", "Flag", "NamedTuple", "Model"))
    return not (node.decorator_list or node.keywords or is_special)


def _in_constants(
    module: change.Module, changed: set[ast.AST], block: list[ast.stmt], scopes: list[str]
) -> Iterator[Mutant]:
    for place, statement in enumerate(block):
        if isinstance(statement, ast.ClassDef) and _is_plain(statement):
            yield from _in_constants(module, changed, statement.body, [*scopes, statement.name])
        if statement not in changed or not (names := syntax.names_assigned(statement)):
            continue
        code: list[ast.AST] = [statement]
        for later in block[place + 1 :]:
            if (made := syntax.names_assigned(later)) and names & syntax.names_read(later):
                code.append(later)
                names |= made
        readers = [
            function
            for function in module.functions
            if any(names & syntax.names_read(it) for each in function.new for it in each.body)
        ]
        for fault in faults.of(statement, None) if readers else ():
            yield Mutant(module.file.path, statement, fault, readers, scopes, code)


def of(module: change.Module) -> list[Mutant]:
    """Returns the mutants in the order of their lines."""
    changed = {node for node, _ in module.statements["new"]}
    constants = _in_constants(module, changed, module.trees["new"].body, [])
    return sorted([*_in_functions(module, changed), *constants], key=lambda it: it.line)
