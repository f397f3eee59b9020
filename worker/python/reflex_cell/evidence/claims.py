"""Finds the changed functions whose change of behaviour is meant.

A test or an example claims the changed functions that it enters, if it passes on the new side and
fails on the old. Nothing is run until a difference has been found, and then only for the functions
which that difference enters.
"""

import ast
import contextlib
import importlib.util
from collections.abc import Iterator
from functools import cached_property

from reflex_cell.evidence import Budget, answers, calling, change, descriptions, literals
from reflex_cell.evidence.case import Case
from reflex_cell.evidence.change import Function
from reflex_cell.evidence.differences import HANG_S, Difference
from reflex_cell.evidence.edited_tests import EditedTests

_TESTS_MAX = 200
_EXAMPLES_MAX = 40
_EVENTS_MAX = 20_000
_PROSE = (".md", ".rst", ".txt")
_IMPORTS = "import doctest\nfrom reflex_probe.examples import doctests\n"


def _docstrings(tree: ast.AST) -> list[str]:
    owners = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
    if not isinstance(tree, owners):
        return []
    own = ast.get_docstring(tree) or ""
    return [own] * (">>>" in own) + [it for node in tree.body for it in _docstrings(node)]


def _lines(source: bytes | None) -> list[str]:
    return importlib.util.decode_source(source or b"").split("\n")


class Claims:
    def __init__(self, case: Case, functions: dict[str, Function]) -> None:
        self._case = case
        self._functions = functions
        self._tests = EditedTests(case.subject)
        self._asked: set[str] = set()
        self._outcomes: dict[str, bool] = {}  # Whether a test that has been run is a claim.
        self._docstrings_run: set[str] = set()
        self._hybrids: dict[frozenset[str], calling.Caller] = {}
        self.by = dict.fromkeys(case.terms.claimed, "a required test")  # What claims a function.
        self.unknown: set[str] = set()  # The functions whose tests could not all be run in time.

    def close(self) -> None:
        for caller in self._hybrids.values():
            caller.end()

    def _ask_tests(self, function: Function, budget: Budget) -> None:
        case = self._case
        tests = case.tests_reaching(function) + self._tests.naming(function)
        excused = {*case.terms.fixed, *case.terms.tolerated}
        if case.terms.tolerated or not function.new:
            # A test that the change breaks may no longer get as far as the function.
            tests += [it.test for it in case.seeds if it.test and function.key in it.functions]
        self._outcomes |= dict.fromkeys(excused, True)
        edited = [it for it in tests if self._tests.is_edited(it)]
        others = [it for it in tests if self._tests.may_differ(it)][:_TESTS_MAX]
        for group in (edited, others):
            if not any(map(self._outcomes.get, tests)):
                self._run(function, [it for it in dict.fromkeys(group) if it not in self._outcomes], budget)
        if name := next(filter(self._outcomes.get, tests), None):
            self.by[function.key] = name

    def _run(self, function: Function, tests: list[str], budget: Budget) -> None:
        if not tests:
            return
        before = self._case.run_tests("old", tests, budget, with_new_tests=True)
        # A file that does not load on the old side takes all its tests with it. Those that the
        # change has left as they were passed on the base, so they claim nothing.
        failed = [
            it
            for it in tests
            if before.get(it) in ("failed", "timeout", "crashed")
            or (before.get(it, "error") == "error" and self._tests.is_edited(it) and budget.left)
        ]
        known = self._case.trace("new").outcomes if failed else {}
        if not any(known.get(it) == "passed" for it in failed) and failed:
            known = self._case.run_tests("new", failed, budget)
        self._outcomes |= {it: it in failed and known.get(it) == "passed" for it in tests}
        if not budget.left:
            self.unknown.add(function.key)

    @cached_property
    def _new_docstrings(self) -> list[tuple[str | None, str]]:
        found: list[tuple[str | None, str]] = []
        for module in self._case.modules:
            name, before = self._case.subject.module_of(module.file.path), _docstrings(module.trees["old"])
            found += [(name, it) for it in _docstrings(module.trees["new"]) if name and it not in before]
        for file in self._case.subject.files:
            if file.path.endswith(_PROSE) and b">>>" in (file.new or b""):
                found.append((None, (file.new or b"").decode(errors="replace").replace("```", "")))
        return found

    def _ask_doctests(self, function: Function, budget: Budget) -> None:
        module = self._case.subject.module_of(function.path)
        own = [(module, it) for each in function.new for it in _docstrings(each) if module]
        before = [it for each in function.old for it in _docstrings(each)]
        # An example that was there before can only claim the mending of its own function.
        for name, text in (self._new_docstrings + [it for it in own if it[1] in before])[:_EXAMPLES_MAX]:
            if text in self._docstrings_run:
                continue
            self._docstrings_run.add(text)
            start = _IMPORTS + f"import {name}\n" * bool(name) + f"doctests({name!r}, {text!r}"
            [(old, new)] = calling.run_both(self._case, [start + ")"], budget, limit_s=HANG_S, events_max=0)
            passed = [it.parts.get("result") for it in (old, new)]
            was, now = (it[2] if descriptions.tag_of(it) == "list" else [] for it in passed)
            mended = [n for n, it in enumerate(now) if it and was[n : n + 1] != [True]]
            scripts = [f"{start}, {n})" for n in mended[:_EXAMPLES_MAX] if old.kind != "not_run"]
            self._claim(scripts, "a doctest", budget)

    def _claim(self, scripts: list[str], by: str, budget: Budget) -> None:
        caller = self._case.caller("new")
        for answer in caller.run(scripts, budget, limit_s=HANG_S, events_max=_EVENTS_MAX):
            self.by = dict.fromkeys(answer.reached, by) | self.by

    def _examples(self) -> Iterator[tuple[str, list[object]]]:
        """Yields the call of each of a reflex's examples, with its output if it has one."""
        for module in self._case.modules:
            name = self._case.subject.module_of(module.file.path)
            for node in module.trees["new"].body:
                targets = getattr(node, "targets", [getattr(node, "target", node)])
                if name and literals.name_of(targets[0]) == "examples":
                    with contextlib.suppress(ValueError, TypeError, LookupError, AttributeError):
                        for it in ast.literal_eval(getattr(node, "value"))[:_EXAMPLES_MAX]:
                            call = f"output_of({name!r}, {literals.write(it.get('inputs', {}))})"
                            imports = f"import {name}\nfrom reflex_probe.examples import output_of\n"
                            yield imports + call, [it["output"]] if "output" in it else []

    def _ask_examples(self, budget: Budget) -> None:
        for script, output in self._examples():
            expected = [f"import json\njson.loads(json.dumps({literals.write(it)}))" for it in output]
            (old, new), *wanted = calling.run_both(self._case, [script, *expected], budget, limit_s=HANG_S)
            old_passes, new_passes = (
                it.kind == "returned"
                and not any(descriptions.compare(w.parts.get("result"), it.parts.get("result")) for w, _ in wanted)
                for it in (old, new)
            )
            if new_passes and not old_passes and old.kind != "not_run":
                self._claim([script], "an example", budget)

    def _ask(self, keys: frozenset[str], budget: Budget) -> None:
        if not self._asked:
            self._ask_examples(budget)
        for key in sorted(keys & self._functions.keys() - self._asked):
            self._asked.add(key)
            for ask in (self._ask_tests, self._ask_doctests):
                if key not in self.by:
                    ask(self._functions[key], budget)

    def _hybrid(self, keys: frozenset[str]) -> calling.Caller:
        """Returns the new side with these functions as they were on the old."""
        if keys not in self._hybrids:
            sources = {}
            for module in self._case.modules:
                old, new = _lines(module.file.old), _lines(module.file.new)
                undone = [it for it in module.functions if it.key in keys]
                pairs = [pair for it in undone for pair in zip(it.old, it.new)]
                for before, after in sorted(pairs, key=lambda it: -it[1].lineno):
                    (a, b), (c, d) = calling.span_of(before), calling.span_of(after)
                    new[c - 1 : d] = old[a - 1 : b]
                if pairs:
                    sources[module.file.path] = "\n".join(new)
            self._hybrids[keys] = calling.Caller(self._case, "new", sources=sources)
        return self._hybrids[keys]

    def unclaimed(self, keys: frozenset[str], budget: Budget) -> frozenset[str]:
        self._ask(keys, budget)
        return frozenset(keys & self._functions.keys() - self.by.keys())

    def are_explained(self, found: list[Difference], budget: Budget) -> list[bool]:
        """Tells for each difference whether the claimed functions can account for it.

        They cannot if the answer goes back to the old one when only the other functions do.
        """
        explained = [not it.reached.isdisjoint(self.by) for it in found]
        keys = frozenset(key for it in found for key in it.reached if key not in self.by)
        edited = frozenset(it for it in keys & self._functions.keys() if _is_edited(self._functions[it]))
        mixed = [n for n, it in enumerate(found) if explained[n] and it.reached & edited]
        if mixed:
            undone = self._hybrid(edited).run([found[n].script for n in mixed], budget, events_max=0)
            for n, answer in zip(mixed, undone):
                explained[n] = not answers.same(found[n].old, answer)
        return explained


def _is_edited(function: change.Function) -> bool:
    return bool(function.old and function.new)
