"""Finds the imports that lead nowhere, and the attributes that an imported module does not have.

Either the change has written such a reference, or it has removed what another file refers to.
"""

import ast
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import PurePath

from reflex_cell.evidence import Side
from reflex_cell.evidence.static import Problem, Unchecked, conventions, environments, excuses
from reflex_cell.evidence.static import guards, lookup, namespaces, python, references
from reflex_cell.evidence.static.inspection import Inspection
from reflex_cell.evidence.static.lookup import Missing
from reflex_cell.evidence.static.pruning import SOURCE_BYTES_MAX, pruned
from reflex_cell.evidence.static.references import Reference
from reflex_cell.evidence.subject import File

_IMPORT_ERRORS = "ImportError|ModuleNotFoundError|Exception|BaseException"


def _may_fail(inspection: Inspection, reference: Reference, source: bytes | None) -> bool:
    around, node = guards.of(source), reference.node
    # A blanket handler around an attribute is more likely to hide a mistake than to expect one.
    errors = "AttributeError|ImportError" if isinstance(node, ast.Attribute) else _IMPORT_ERRORS
    is_for_types = around.is_never_evaluated(node, inspection.has_lazy_annotations)
    return is_for_types or around.is_caught(node, errors)


def _is_guarded(inspection: Inspection, reference: Reference, source: bytes | None) -> bool:
    is_elsewhere = guards.of(source).depends_on_environment(reference.node, reference.path)
    return is_elsewhere or _may_fail(inspection, reference, source)


def _described(reference: Reference, gap: Missing) -> str:
    owner, name = ".".join(reference.parts[: gap.place]), reference.parts[gap.place]
    if gap.place < reference.modules:
        return f"there is no module `{f'{owner}.{name}'.lstrip('.')}`"
    return f"the module `{owner}` has no `{name}`"


def _problem(inspection: Inspection, reference: Reference, was_there: bool) -> Problem | None:
    tree, path = inspection.tree, reference.path
    if not (gap := lookup.missing(inspection, "new", reference)):
        return None
    if was_there and lookup.missing(inspection, "old", reference):
        return None
    # The import of a package that is not installed is judged, and what is read from it is not.
    is_module = gap.is_foreign or gap.place < reference.modules
    if is_module and isinstance(reference.node, ast.Attribute):
        return None
    if excuses.is_excused(inspection, reference, gap, was_there):
        return None
    content, message = tree.read("new", path), _described(reference, gap)
    file = tree.changed.get(path) or File(path, content, content, is_test=False)
    conventions.require_plain(tree, file)
    if environments.runs_apart(inspection, file):
        raise Unchecked(f"{message}, but the file runs in another environment than the tests")
    name = ".".join(reference.parts[: gap.place + 1])
    if was_there:
        message = f"the change removes `{name}`, which this file still uses"
        advice = f"Keep `{name}`, or change {path} and every other file that uses it."
    elif gap.is_foreign:
        message += " in the environment of the tests"
        advice = "Use a module that is installed, or declare the package that has this one."
    else:
        advice = "Use a name that exists there, or define it."
    return Problem("imports", path, reference.node.lineno, name, message, advice)


def _doubt(inspection: Inspection, reference: Reference, source: bytes | None) -> str | None:
    """A test of the environment excuses only a module that something else knows of."""
    name, node = reference.parts[0], reference.node
    if isinstance(node, ast.Attribute) or excuses.is_in_some_python(name):
        return None
    if _may_fail(inspection, reference, source) or guards.of(source).mention(node, name):
        return None
    with suppress(Unchecked):
        problem = _problem(inspection, reference, was_there=False)
        if problem and problem.about == name:
            return (
                f"{reference.path}:{node.lineno}: `{name}` is imported under a test of the "
                "environment, but nothing shows that it exists; declare the package that has it"
            )
    return None


def _problems(
    inspection: Inspection, found: Iterable[Reference], source: bytes | None, was_there: bool
) -> Iterator[Problem]:
    judged = set()
    for reference in found:
        if reference.name in judged or reference.is_assigned:
            continue
        if lookup.in_tree(inspection.tree, "new", reference) == "found":
            judged.add(reference.name)
        elif not _is_guarded(inspection, reference, source):
            judged.add(reference.name)
            try:
                if problem := _problem(inspection, reference, was_there):
                    yield problem
            except Unchecked as why:
                inspection.skip(f"{reference.path}:{reference.node.lineno}", str(why))
        elif not was_there and (doubt := _doubt(inspection, reference, source)):
            if doubt not in inspection.doubts:
                inspection.doubts.append(doubt)


def _removed_words(inspection: Inspection, file: File) -> set[str]:
    """Returns the words of which a reference has one, if the change to this file has broken it."""
    if not file.path.endswith(".py") or file.old is None or file.path in inspection.unparsed:
        return set()
    if file.new is None:
        path = PurePath(file.path)
        return {path.parent.name if path.stem == "__init__" else path.stem} - {""}
    if max(len(file.old), len(file.new)) > SOURCE_BYTES_MAX:
        return set()
    old, new = (namespaces.of(it or b"") for it in (pruned(file).old, pruned(file).new))
    return set(old.names - new.names) if new.is_readable else set()


def _broken_by(inspection: Inspection, file: File) -> Iterator[Problem]:
    if not (words := _removed_words(inspection, file)):
        return
    # A removed name is often a common word. So a file is parsed only if its text has the word
    # together with the name of the module or of a package above it.
    owners = PurePath(file.path).with_suffix("").parts
    word, owner = (rf"\b(?:{'|'.join(map(re.escape, it))})\b" for it in (sorted(words), owners))
    imported = rf"from\s+(\.|{owner})[\w.]*\s+import\s*(\([^)]*|(.*\\\r?\n)*.*){word}"
    uses = rf"{imported}|{owner}(\.{word}|\s+as\s)" if file.new is not None else "import"
    for path, source in inspection.tree.search("new", word):
        if len(source) <= SOURCE_BYTES_MAX and re.search(os.fsencode(uses), source):
            found = references.of(inspection.subject, path, source)
            own = [it for it in found if it.parts[0] in owners and words.intersection(it.parts)]
            yield from _problems(inspection, own, source, was_there=True)


def find(inspection: Inspection, file: File) -> Iterator[Problem]:
    yield from _broken_by(inspection, file)
    if cut := python.readable(inspection, file):
        known = {it.name for it in references.of(inspection.subject, file.path, cut.old)}
        new = references.of(inspection.subject, file.path, cut.new)
        added = [it for it in new if it.name not in known]
        yield from _problems(inspection, added, cut.new, was_there=False)


def show(inspection: Inspection, side: Side, problem: Problem) -> str | None:
    source = inspection.tree.read(side, problem.path)
    for reference in references.of(inspection.subject, problem.path, source):
        if f"{reference.name}.".startswith(f"{problem.about}."):
            if not _is_guarded(inspection, reference, source):
                if gap := lookup.missing(inspection, side, reference):
                    return f"line {reference.node.lineno}: {_described(reference, gap)}"
    return None
