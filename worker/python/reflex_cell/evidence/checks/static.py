"""The check `static` finds what a change newly breaks, as far as that shows without running it.

Its rules are in evidence/static/.
"""

import dataclasses
import gc
from typing import Any

from reflex_cell.evidence import Budget, Finding, Replay, Section, Side, change
from reflex_cell.evidence.case import Case
from reflex_cell.evidence.static import Problem, Unchecked, conventions, guards, imports, languages
from reflex_cell.evidence.static import markers, names, namespaces, pruning, python, syntax
from reflex_cell.evidence.static.inspection import Inspection
from reflex_cell.evidence.subject import File

_RULES = {"syntax": syntax, "markers": markers, "names": names, "imports": imports}
_TREES_KEPT_MAX = 100


def _steps(files: list[File]) -> list[tuple[str, File]]:
    """What takes no other process comes first, so that a slow parser cannot use up its time."""
    present = [it for it in files if it.new is not None]
    slow = [it for it in present if languages.language_of(it)]
    quick = [it for it in present if not languages.language_of(it)]
    quick.sort(key=lambda it: len(it.new or b""))
    steps = [(rule, it) for it in quick for rule in ("syntax", "markers")]
    steps += [(rule, it) for it in files if python.is_python(it) for rule in ("names", "imports")]
    return steps + [(rule, it) for it in slow for rule in ("syntax", "markers")]


def _bound_memory() -> None:
    """A syntax tree is many times its source's size. The caches hold each other's nodes."""
    if change.parse.cache_info().currsize > _TREES_KEPT_MAX:
        change.parse.cache_clear()
        namespaces.of.cache_clear()
        guards.of.cache_clear()
        names.forget()
        gc.collect()


def _problems(inspection: Inspection) -> tuple[list[Problem], bool]:
    """Also tells whether any file was parsed."""
    has_parsed = False
    found: dict[tuple[str, str], Problem] = {}
    for rule, file in _steps(inspection.subject.files):
        _bound_memory()
        try:
            if not inspection.budget.left:
                raise Unchecked("the time ran out")
            for problem in _RULES[rule].find(inspection, file):
                # A conflict marker takes the place of the syntax error that it causes.
                if rule == "markers" or (problem.path, problem.about) not in found:
                    found[problem.path, problem.about] = problem
            has_parsed |= rule == "syntax" and bool(syntax.parser_of(file))
        except Unchecked as why:
            inspection.skip(file.path, str(why))
        except RecursionError:
            inspection.skip(file.path, "it is nested too deeply")
    return sorted(found.values(), key=lambda it: (it.path, it.line)), has_parsed


def _changes_code(inspection: Inspection, file: File) -> bool:
    """What cannot be told counts as code."""
    if file.is_test or conventions.is_doc(file.path):
        return False
    if not file.path.endswith(".py") or file.old is None or file.new is None:
        return True
    if not inspection.budget.left or max(len(file.old), len(file.new)) > pruning.SOURCE_BYTES_MAX:
        return True
    _bound_memory()
    try:
        cut = pruning.pruned(file)
        is_readable = all(namespaces.of(it or b"").is_readable for it in (cut.old, cut.new))
        return file.old == file.new or not is_readable or any(change.read(cut).statements.values())
    except RecursionError:
        return True


def _counted(count: int, noun: str) -> str:
    return f"{count or 'no'} {noun}{'s' * (count != 1)}"


def check(case: Case, budget: Budget) -> Section:
    inspection = Inspection(case, budget)
    files = case.subject.files
    gc.disable()  # It would search the syntax trees again and again as they are built.
    try:
        problems, has_parsed = _problems(inspection)
        changes_code = any(_changes_code(inspection, it) for it in files)
    finally:
        gc.enable()
        inspection.close()
    summary = f"{_counted(len(problems), 'new fault')} in {_counted(len(files), 'changed file')}"
    if inspection.left_to_build:
        summary += f"; the tests' own build checks {len(inspection.left_to_build)} of them"
    not_checked = inspection.not_checked()
    return Section(
        summary=summary,
        skipped=not_checked[0] if not_checked and not has_parsed and not problems else None,
        doubt=inspection.doubts[0] if inspection.doubts and not problems else None,
        findings=[
            Finding(it.path, it.line, it.message, it.advice, dataclasses.asdict(it))
            for it in problems
        ],
        not_checked=not_checked,
        evidence={
            "changes_code": changes_code,
            "left_to_build": inspection.left_to_build,
            "faults": len(problems),
        },
    )


def replay(case: Case, witness: dict[str, Any]) -> Replay:
    inspection, problem = Inspection(case, case.budget), Problem(**witness)

    def show(side: Side) -> tuple[bool, str]:
        if inspection.tree.read(side, problem.path) is None:
            return False, f"there is no {problem.path}"
        try:
            wrong = _RULES[problem.rule].show(inspection, side, problem)
        except Unchecked as why:
            return False, f"not checked: {why}"
        return bool(wrong), f"{problem.path}, {wrong}" if wrong else "it has no such fault"

    try:
        (was_wrong, before), (is_wrong, after) = show("old"), show("new")
    finally:
        inspection.close()
    return Replay(is_wrong and not was_wrong, before, after)
