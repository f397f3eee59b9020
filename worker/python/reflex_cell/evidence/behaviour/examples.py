"""Finds the doctests, and a reflex's examples, that pass on the new side and fail on the old."""

import ast
import contextlib
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from reflex_cell.evidence import Budget
from reflex_cell.evidence.behaviour.differences import EVENTS_MAX, HANG_S
from reflex_cell.evidence.calls import calling, descriptions, literals
from reflex_cell.evidence.calls.answers import Answer
from reflex_cell.evidence.case import Case
from reflex_cell.evidence.change import Function, Module

_EXAMPLES_MAX = 40
_PROSE = (".md", ".rst", ".txt")
_OWNERS = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


def _docstrings(node: ast.AST) -> list[str]:
    """Returns those that have examples."""
    if not isinstance(node, _OWNERS):
        return []
    own = ast.get_docstring(node) or ""
    return [own] * (">>>" in own) + [it for child in node.body for it in _docstrings(child)]


def _declared(module: Module) -> list[dict[str, Any]]:
    for node in module.trees["new"].body:
        targets = getattr(node, "targets", [getattr(node, "target", node)])
        if literals.name_of(targets[0]) == "examples":
            with contextlib.suppress(ValueError, TypeError):
                listed = ast.literal_eval(getattr(node, "value"))
                return [it for it in listed if isinstance(it, dict)][:_EXAMPLES_MAX]
    return []


def _verdicts(answer: Answer) -> list[Any]:
    result: Any = answer.parts.get("result")
    return list(result[2]) if descriptions.tag_of(result) == "list" else []


def _gives(answer: Answer, wanted: list[Answer]) -> bool:
    outputs = [it.parts.get("result") for it in wanted]
    differs = any(descriptions.compare(it, answer.parts.get("result")) for it in outputs)
    return answer.kind == "returned" and not differs


class Example(NamedTuple):
    script: str
    answer: Answer  # It is the new side's.


class Examples:
    def __init__(self, case: Case) -> None:
        self._case = case
        self._of_text: dict[str, list[Example]] = {}
        self._of_reflex: list[Example] | None = None

    def _both(self, scripts: list[str], budget: Budget) -> list[tuple[Answer, Answer]]:
        return calling.run_both(self._case, scripts, budget, limit_s=HANG_S, events_max=0)

    def _traced(self, scripts: list[str], budget: Budget) -> list[Example]:
        found = self._case.caller("new").run(scripts, budget, limit_s=HANG_S, events_max=EVENTS_MAX)
        return list(map(Example, scripts, found))

    @cached_property
    def _edited(self) -> list[tuple[str | None, str]]:
        """The texts that the change has given examples, each with the module that it runs in."""
        found: list[tuple[str | None, str]] = []
        for module in self._case.modules:
            if name := self._case.subject.module_of(module.file.path):
                before, after = (_docstrings(it) for it in module.trees.values())
                found += [(name, it) for it in after if it not in before]
        for file in self._case.subject.files:
            if file.path.endswith(_PROSE) and file.new and b">>>" in file.new:
                found.append((None, file.new.decode(errors="replace").replace("```", "")))
        return found[:_EXAMPLES_MAX]

    def _run_doctests(self, name: str | None, text: str, budget: Budget) -> None:
        if text not in self._of_text:
            start = "import doctest\nfrom reflex_probe.examples import doctests\n"
            start += f"import {name}\n" * bool(name) + f"doctests({name!r}, {text!r}"
            [(old, new)] = self._both([f"{start})"], budget)
            before = dict(enumerate(_verdicts(old)))
            mended = [n for n, it in enumerate(_verdicts(new)) if it and not before.get(n)]
            scripts = [f"{start}, {n})" for n in mended[:_EXAMPLES_MAX] if old.kind != "not_run"]
            self._of_text[text] = self._traced(scripts, budget)

    def of_doctests(self, functions: list[Function], budget: Budget) -> list[Example]:
        """Runs the functions' own, and those that were edited."""
        own = [
            (module, text)
            for function in functions
            if (module := self._case.subject.module_of(function.path))
            for definition in function.new
            for text in _docstrings(definition)
        ]
        for name, text in own + self._edited:
            self._run_doctests(name, text, budget)
        return [it for examples in self._of_text.values() for it in examples]

    def of_reflex(self, budget: Budget) -> list[Example]:
        if self._of_reflex is None:
            self._of_reflex = self._traced(list(self._declared_and_mended(budget)), budget)
        return self._of_reflex

    def _declared_and_mended(self, budget: Budget) -> Iterator[str]:
        modules = self._case.modules
        for module in modules[:1] if self._case.subject.is_reflex else modules:
            name = self._case.subject.module_of(module.file.path)
            for example in _declared(module) if name else []:
                scripts = [
                    f"import {name}\nfrom reflex_probe.examples import output_of\n"
                    f"output_of({name!r}, {literals.write(example.get('inputs', {}))})"
                ]
                if "output" in example:
                    output = literals.write(example["output"])
                    scripts.append(f"import json\njson.loads(json.dumps({output}))")
                (old, new), *others = self._both(scripts, budget)
                wanted = [it for _, it in others]
                if _gives(new, wanted) and not _gives(old, wanted) and old.kind != "not_run":
                    yield scripts[0]
