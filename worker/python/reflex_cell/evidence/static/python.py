"""Parses Python, by the repository's own interpreter if its layer has one."""

import os
import re
import warnings

from reflex_cell.evidence import Side, change
from reflex_cell.evidence.static import Error, Unchecked, environments
from reflex_cell.evidence.static.inspection import Inspection, as_file
from reflex_cell.evidence.static.pruning import SOURCE_BYTES_MAX, pruned
from reflex_cell.evidence.subject import File
from reflex_cell.repository.layer import TOOLS

_OWN_PYTHON = TOOLS / "bin/python3"
_FOR_A_VERSION = re.compile(r"(?i)(?<![a-z])(py|python|pep)[_-]?\d")
_NEWER_SYNTAX = re.compile(
    rb"^\s*(type \w+.*=|(async )?(def|class) \w+\[|except\*? [\w., ]+,.*:)|\b[rR]?[tT][\"']"
)


def is_python(file: File) -> bool:
    suffix = os.path.splitext(file.path)[1]
    is_script = not suffix and re.match(rb"#!.*\bpython[\d.]*\s", file.new or b"")
    return suffix in (".py", ".pyi") or bool(is_script)


def _compile(source: bytes) -> Error | None:
    """Some errors, such as a `return` outside a function, are found only by the compiler."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source, "<source>", "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        return Error(getattr(error, "lineno", 0) or 1, getattr(error, "msg", str(error)))
    except (RecursionError, MemoryError):
        raise Unchecked("it is nested too deeply") from None
    return None


def _compile_in_environment(inspection: Inspection, source: bytes) -> Error | None:
    with as_file(source, ".py") as path:
        answer = inspection.ask("new", "parse", path)
    if "unknown" in answer:
        raise Unchecked(f"the repository's Python did not read it: {answer['unknown']}")
    if answer.get("error"):
        return Error(int(answer.get("line") or 1), str(answer["error"]))
    inspection.has_lazy_annotations = bool(answer.get("has_lazy_annotations"))
    return None


def _require_this_python(inspection: Inspection, file: File, error: Error) -> None:
    source, name = file.new or b"", re.escape(os.path.basename(file.path))
    is_named = _FOR_A_VERSION.search(file.path) or re.match(rb"#!.*python(2|3\.\d)", source)
    if (is_named and file.old is None) or inspection.tree.has(
        rf"(?s)collect_ignore.*\b{name}", r"conftest\.py$"
    ):
        raise Unchecked("it does not parse, but may be for another version of Python")
    if environments.may_have_newer_python(inspection, file):
        line = b"".join(source.splitlines()[error.line - 1 : error.line])
        if "f-string" in error.text or _NEWER_SYNTAX.search(line) or not _compile(source):
            why = "it does not parse, but may be for a newer Python than the tests have"
            if (doubt := f"{file.path}:{error.line}: {why}") not in inspection.doubts:
                inspection.doubts.append(doubt)
            raise Unchecked(why)


def parse(inspection: Inspection, side: Side, file: File) -> Error | None:
    source = getattr(file, side) or b""
    if len(source) > SOURCE_BYTES_MAX:
        raise Unchecked(f"it is larger than {SOURCE_BYTES_MAX >> 20} MiB")
    if _OWN_PYTHON.exists():
        error = _compile_in_environment(inspection, source)
    else:
        error = _compile(getattr(pruned(file), side) or b"") and _compile(source)
    if error and side == "new":
        _require_this_python(inspection, file, error)
    return error


def readable(inspection: Inspection, file: File) -> File | None:
    """Returns the pruned file, if its names and imports can be followed."""
    if file.new is None or file.path.endswith(".pyi") or file.path in inspection.unparsed:
        return None
    if not change.parse(pruned(file).new).body and _compile(file.new or b""):
        raise Unchecked("its names and imports, since its syntax is newer than the worker's Python")
    return pruned(file)
