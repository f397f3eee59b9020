"""Makes the seeds that only a reflex has. Each of them is a call of its run()."""

import ast
import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from reflex_cell.evidence.seeds import doctests, signatures, slices
from reflex_cell.evidence.seeds.outline import Outline, Target
from reflex_cell.evidence.seeds.seed import Origin
from reflex_cell.reading import proposals, syntax
from reflex_probe.recorder.script import SCRIPT_CHARACTERS_MAX
from reflex_probe.recorder.sources import is_name

if TYPE_CHECKING:
    from reflex_cell.evidence.case import Terms


def _call(inputs: Any) -> str | None:
    try:
        if len(json.dumps(inputs, allow_nan=False)) > SCRIPT_CHARACTERS_MAX:
            return None
    except (TypeError, ValueError, RecursionError):
        return None
    if isinstance(inputs, dict):
        if not all(isinstance(it, str) and is_name(it) for it in inputs):
            return f"run(**{inputs!r})"
        return f"run({', '.join(f'{name}={value!r}' for name, value in inputs.items())})"
    return f"run({repr(inputs)[1:-1]})" if isinstance(inputs, list) else None


def _inputs(outline: Outline, terms: "Terms") -> Iterator[tuple[Any, Origin]]:
    for tree in outline.module.trees.values():
        for it in syntax.Declarations(tree).get("examples", list) or ():
            if isinstance(it, dict):
                yield it.get("inputs", {}), "example"
    yield from ((it, "example") for it in terms.samples)
    run = outline.definitions.get("run")
    takes_inputs = run and any(it.name == "inputs" for it in run.parameters)
    for it in proposals.read(terms.proposed) if isinstance(terms.proposed, str) else ():
        inputs = it.get("inputs", it) if isinstance(it, dict) and not takes_inputs else it
        if not proposals.is_huge({"inputs": inputs}):
            yield inputs, "model"


def _through_run(outline: Outline, run: Target, callee: Target, call: ast.Call) -> ast.Call | None:
    """Returns the call of run() that hands the same arguments on to the callee."""
    name = ast.Name("run", ast.Load())
    if any(it.name.startswith("*") for it in run.parameters):
        is_handed_on = f"{callee.name}(*" in ast.unparse(run.node)
        return ast.Call(name, call.args, call.keywords) if is_handed_on else None
    given = signatures.bind(call, callee)
    placed: list[ast.expr] = []
    named = []
    for n, parameter in enumerate(run.parameters):
        places = signatures.passed_on(outline, run, parameter.name)
        value = next((given.get(it.name) for at, it in places if at is callee), None)
        if value is None and not parameter.default:
            return None
        if value and len(placed) == n and not parameter.only_by_name:
            placed.append(value)
        elif value:
            named.append(ast.keyword(parameter.name, value))
    return ast.Call(name, placed, named) if placed or named else None


def _examples_of_callees(outline: Outline, run: Target) -> Iterator[str]:
    names = {getattr(it, "id", None) for it in ast.walk(run.node)} - {"run"}
    for callee in (it for it in outline.definitions.values() if it.name in names):
        for block in doctests.blocks(outline, callee):
            for script, _ in slices.calls(block, [callee], outline, outline.import_of):
                *before, last = slices.parse(script)
                call = _through_run(outline, run, callee, getattr(last, "value"))
                if call and (text := slices.script(before, call, outline.import_of)):
                    yield text


def scripts(outline: Outline, terms: "Terms") -> Iterator[tuple[str, Origin]]:
    if not outline.title or syntax.entry_of(outline.tree) != "function":
        return
    for inputs, origin in _inputs(outline, terms):
        if call := _call(inputs):
            yield f"from {outline.title} import run\n{call}", origin
    if run := outline.definitions.get("run"):
        yield from ((it, "doctest") for it in _examples_of_callees(outline, run))
