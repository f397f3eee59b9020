"""Makes scripts that show what a seed's call has done out of sight.

A setter may change only private state, so a call of a public function that reads that state is
put after it.
"""

import ast
import re
from collections import Counter
from collections.abc import Iterator

from reflex_cell.evidence.behaviour.undoing import names_in, written_by
from reflex_cell.evidence.calls import literals
from reflex_cell.evidence.case import Case
from reflex_cell.evidence.change import Definition, Function

_SEEDS_EACH = _READERS_MAX = 3
_TMP_PATH = re.compile(r"""(?<=['"])/[^'"]*/pytest-of-[^/]+/pytest-\d+/(popen-gw\d+/)?[^/'"]+""")


def in_scratch(script: str) -> str:
    """Moves what a test did in its `tmp_path` to the current folder, where a call may write."""
    return _TMP_PATH.sub(".", script)


def _readers(function: Function, tree: ast.Module) -> list[Definition]:
    """Returns the public functions beside this one that name what it writes, and return a value."""
    *owners, name = function.name.split(".")
    nodes = [it for each in function.old + function.new for it in ast.walk(each)]
    written = {it for each in function.old + function.new for it in written_by(each)}
    block = tree.body
    for owner in owners:
        classes = (it for it in block if isinstance(it, ast.ClassDef))
        block = next((it.body for it in classes if it.name == owner), [])
    if owners:
        written &= {it.attr for it in nodes if isinstance(it, ast.Attribute)}
    else:
        assignments = (it for it in block if isinstance(it, ast.Assign | ast.AnnAssign))
        written &= {it for each in assignments for it in written_by(each)}
    return [
        it
        for it in (block if written else [])
        if isinstance(it, ast.FunctionDef | ast.AsyncFunctionDef)
        if it.name[0] != "_" and it.name != name and not it.decorator_list
        if written & names_in(it.body)
        if any(isinstance(n, ast.Return | ast.Yield) and n.value for n in ast.walk(it))
    ][:_READERS_MAX]


class Readers:
    def __init__(self, case: Case) -> None:
        self._subject = case.subject
        self._functions = {it.key: (it, each) for each in case.modules for it in each.functions}
        self._uses: Counter[str] = Counter()
        self._readers: dict[str, list[Definition]] = {}

    def after(self, script: str, reached: frozenset[str]) -> Iterator[str]:
        """A reader gets the call's own first arguments, so `put(k, v)` leads to `get(k)`."""
        for key in sorted(reached & self._functions.keys()):
            function, module = self._functions[key]
            if key not in self._readers:
                self._readers[key] = _readers(function, module.trees["old"])
            if self._readers[key] and self._uses[key] < _SEEDS_EACH:
                found = list(self._extended(script, function))
                self._uses[key] += bool(found)
                yield from found

    def _extended(self, script: str, function: Function) -> Iterator[str]:
        parsed = literals.parse(script)
        *before, last = parsed.statements
        if not isinstance(last, ast.Expr) or not isinstance(call := last.value, ast.Call):
            return
        steps, owner = list(map(parsed.source, before)), function.name.rpartition(".")[0]
        if not owner and (holder := self._subject.module_of(function.path)):
            steps = [f"import {holder}", *steps, parsed.source(last)]
        elif literals.name_of(call.func) == owner:
            holder = "made"
            steps.append(f"made = {parsed.source(call)}")
        elif isinstance(call.func, ast.Attribute):
            holder = literals.name_of(call.func.value)
            if not isinstance(call.func.value, ast.Name):
                holder = "made"
                steps.append(f"made = {ast.unparse(call.func.value)}")
            method = ast.Attribute(ast.Name(holder), call.func.attr)
            steps.append(ast.unparse(ast.Call(method, call.args, call.keywords)))
        else:
            return
        for reader in self._readers[function.key]:
            given = reader.args
            count = len(given.posonlyargs + given.args) - len(given.defaults) - bool(owner)
            if count <= len(call.args):
                arguments = ", ".join(map(ast.unparse, call.args[: max(count, 0)]))
                yield "\n".join([*steps, f"{holder}.{reader.name}({arguments})"])
