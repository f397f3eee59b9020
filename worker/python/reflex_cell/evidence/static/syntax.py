"""Finds the files that no longer parse. The parsers are in three other modules."""

import os
from collections.abc import Callable, Iterator

from reflex_cell.evidence import Side
from reflex_cell.evidence.static import Error, Problem, Unchecked, conventions, data, languages
from reflex_cell.evidence.static import python
from reflex_cell.evidence.static.inspection import Inspection
from reflex_cell.evidence.static.tree import FILE_BYTES_MAX
from reflex_cell.evidence.subject import File

# A parser reads one side of a file. It raises Unchecked if it cannot tell.
Parser = Callable[[Inspection, Side, File], Error | None]


def parser_of(file: File) -> tuple[str, Parser] | None:
    """Returns the name of the file's language, and its parser."""
    if python.is_python(file):
        return "Python", python.parse
    if name := data.FORMATS.get(os.path.splitext(file.path)[1].lower()):
        return name, data.parse
    language = languages.language_of(file)
    return (language.name, languages.parse) if language else None


def find(inspection: Inspection, file: File) -> Iterator[Problem]:
    if not (found := parser_of(file)):
        return
    language, parse = found
    inspection.unparsed.add(file.path)
    if not file.new and os.path.getsize(inspection.tree.top / file.path) > FILE_BYTES_MAX:
        raise Unchecked(f"it is larger than {FILE_BYTES_MAX >> 20} MiB")
    if not (error := parse(inspection, "new", file)):
        if file.path not in inspection.left_to_build:
            inspection.unparsed.remove(file.path)
        return
    earlier = inspection.tree.earlier(file)
    if earlier and parse(inspection, "old", earlier):
        raise Unchecked(f"it did not parse as {language} before the change either")
    conventions.require_plain(inspection.tree, file)
    message = f"the file does not parse as {language}: {error.text}"
    advice = f"Mend the syntax at or just before line {error.line}."
    yield Problem("syntax", file.path, error.line, "", message, advice)


def show(inspection: Inspection, side: Side, problem: Problem) -> str | None:
    file = inspection.tree.changed[problem.path]
    found = parser_of(file)
    error = found[1](inspection, side, file) if found else None
    return f"line {error.line}: {error.text}" if error else None
