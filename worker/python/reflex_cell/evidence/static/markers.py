"""Finds the conflict markers that a merge has left in a text file."""

import ast
import os
import re
from collections.abc import Iterator

from reflex_cell.evidence import Side, change
from reflex_cell.evidence.static import Problem, Unchecked, conventions
from reflex_cell.evidence.static.inspection import Inspection
from reflex_cell.evidence.subject import File

# A row of one sign alone may underline a heading, so it counts only in a whole conflict. Tools that
# edit for models use SEARCH and REPLACE as labels, and their prompts show that.
_LABELLED = re.compile(
    rb"^(?:<{7}|>{7}) (?!SEARCH|REPLACE|ORIGINAL|UPDATED)"
    rb"(?:[^\s<>]+(?: \(.*\))?|Updated upstream|Stashed changes)\r?$",
    re.MULTILINE,
)
_ANY = re.compile(rb"^(?:([<>])\1{6}(?: (?!SEARCH|REPLACE|ORIGINAL|UPDATED).*)?|={7})\r?$", re.M)
_QUOTES_MARKERS = (".patch", ".diff", ".rej", ".snap", ".eml", ".mbox")
_MESSAGE = "a conflict marker of a merge is left in the file"


def _line(content: bytes | None) -> int | None:
    text = (content or b"").removeprefix(b"\xef\xbb\xbf")
    if b"\0" in text[:8000] or (b"<<<<<<<" not in text and b">>>>>>>" not in text):
        return None
    rows = list(_ANY.finditer(text))
    whole = b"".join(it[0][:1] for it in rows).find(b"<=>")
    first = rows[whole] if whole >= 0 else _LABELLED.search(text)
    return text.count(b"\n", 0, first.start()) + 1 if first else None


def _is_quoted(file: File, line: int) -> bool:
    """Returns whether the line is in a Python string that is no docstring, or in a code block."""
    if file.path.endswith(".py"):
        nodes = list(ast.walk(change.parse(file.new)))
        docstrings = {it.value for it in nodes if isinstance(it, ast.Expr)}
        strings = [it for it in nodes if isinstance(it, ast.Constant) and it not in docstrings]
        return any(it.lineno < line <= (it.end_lineno or 0) for it in strings)
    above = (file.new or b"").split(b"\n")[: line - 1]
    is_fenced = sum(it.startswith((b"```", b"~~~")) for it in above) % 2 == 1
    is_subject = re.search(rb"(?i)conflict|merg", file.new or b"")
    return conventions.is_doc(file.path) and is_fenced and bool(is_subject)


def find(inspection: Inspection, file: File) -> Iterator[Problem]:
    if not (line := _line(file.new)) or os.path.splitext(file.path)[1] in _QUOTES_MARKERS:
        return
    if (earlier := inspection.tree.earlier(file)) and _line(earlier.old):
        return
    # In a language other than Python, a file that still parses has them in a string or a comment.
    is_code = re.search(r"\.([cm]?[jt]sx?|go|rs|java|c|cc|cpp|rb|php|sh)$", file.path)
    is_in_string = is_code and file.path not in inspection.unparsed
    if is_in_string or _is_quoted(file, line) or conventions.is_fixture(inspection.tree, file):
        raise Unchecked("it has conflict markers, which may be meant as an example")
    advice = "Keep the lines that are right, and remove the <<<<<<<, ======= and >>>>>>> lines."
    yield Problem("markers", file.path, line, "", _MESSAGE, advice)


def show(inspection: Inspection, side: Side, problem: Problem) -> str | None:
    line = _line(inspection.tree.read(side, problem.path))
    return f"line {line}: {_MESSAGE}" if line else None
