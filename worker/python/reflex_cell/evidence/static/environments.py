"""Tells whether a Python file runs in the environment of the tests, which is the only one here."""

import re
from pathlib import PurePath

from reflex_cell.evidence.static.inspection import Inspection
from reflex_cell.evidence.static.tree import Tree
from reflex_cell.evidence.subject import File

_APART = re.compile(
    r"^(docs?|samples?|demos?|bench|asv_bench|ci|contrib|\.[^/]+)/"
    r"|(^|/)(examples/|benchmarks?/|fuzz(ers?|ing)?[/_]|docs?/(.*/)?conf\.py$)|\.pyi$"
)
# These are the project's tools, unless the folder in the group is a package.
_TOOLS = re.compile(
    r"((?:scripts?|tools?|bin|utils|misc|dev|maint\w*|packaging|release|deploy)/)"
    r"|(.*/)?(?:setup|noxfile|toxfile|fabfile|dodo|conanfile|hatch_build|versioneer)\.py$"
)


def is_for_python(inspection: Inspection) -> bool:
    """Returns whether the tests have an environment for Python, as a Go project's have not."""
    command = " ".join(inspection.terms.command)
    is_named = not command or re.search(r"python|pytest|\b[tn]ox\b", command)
    return bool(is_named or inspection.subject.test_files("new"))


def _is_in_other_project(inspection: Inspection, path: str) -> bool:
    """Returns whether a folder above the file is a project of which the tests import nothing."""
    tree = inspection.tree
    for folder in list(PurePath(path).parents)[:-1]:
        if all(tree.read("new", f"{folder}/{it}") is None for it in ("pyproject.toml", "setup.py")):
            continue
        if tree.read("new", f"{folder}/__init__.py") is None:
            package = re.compile(rf"{re.escape(str(folder))}/(?:src/)?(?!test)(\w+)/__init__\.py")
            names = [it[1] for it in map(package.fullmatch, tree.paths) if it]
            return not any(inspection.ask("new", "look_up", [it], 1).get("found") for it in names)
    return False


def is_no_library(tree: Tree, path: str) -> bool:
    """Returns whether the path is that of something which is run, and never imported by users."""
    if tools := _TOOLS.match(path):
        if tree.read("new", f"{tools[1] or tools[2] or ''}__init__.py") is None:
            return True
    return bool(_APART.search(path))


def runs_apart(inspection: Inspection, file: File) -> bool:
    is_script = re.search(rb"(?m)^# /// script", file.new or b"")
    if is_script or is_no_library(inspection.tree, file.path):
        return True
    return _is_in_other_project(inspection, file.path)


def may_have_newer_python(inspection: Inspection, file: File) -> bool:
    return runs_apart(inspection, file) or not is_for_python(inspection)
