"""Tells by its path what a file is for, where that changes what may be asked of it."""

import os
import re

from reflex_cell.evidence.static import Unchecked
from reflex_cell.evidence.static.tree import Tree
from reflex_cell.evidence.subject import File

_DOC = re.compile(
    r"(?i)\.(md|markdown|rst|adoc|asciidoc)$|^(docs?|changelog\.d|news)/.*\.(txt|png|jpe?g|gif|svg)$"
    r"|(^|/)(readme|licen[cs]e|copying|authors|contributors|notice|news|changes|changelog|history)"
    r"(\.txt)?$"
)
_IN_TESTS = re.compile(r"(?i)(^|/)_*(tests?|testing|specs?|e2e)_*/")
_IN_FIXTURES = re.compile(
    r"(?i)(^|/)_*((test[-_]?)?fixtures?|test[-_]?(data|cases|files)|snapshots?|corpus|golden)_*/"
)
_IN_SAMPLES = re.compile(r"(?i)/(data|samples?|cases|resources|inputs?|examples?|files|assets)/")
_TEST_MODULE = re.compile(r"^(test.*|conftest|.*[_.](tests?|spec)|.*Tests?)\.\w+$")
_MEANT_TO_FAIL = re.compile(r"(?i)invalid|bad|broken|malformed|corrupt|error|fail|syntax")
_DATA = (".json", ".jsonc", ".yaml", ".yml", ".toml")
_TEMPLATE = re.compile(r"(?i)\{\{|\{%|(^|[/._-])(templates?|tmpl|tpl|skeleton)[/._]")
_TEMPLATE_TAG = re.compile(rb"\{\{|\{%|<%|\$\{?\w|@\w+@|%\(\w+\)s")
_RUNS_APART = re.compile(
    r"^(docs?|examples?|samples?|demos?|bench(marks?)?|asv_bench|ci|contrib|\.[^/]+)/"
    r"|(^|/)(docs?/(.*/)?conf|setup|noxfile|toxfile|fabfile|dodo|conanfile|hatch_build)\.py$"
)
_TOOLS = re.compile(r"(scripts?|tools?|bin|utils|misc|dev|maint\w*|packaging|release|deploy)/")


def is_doc(path: str) -> bool:
    return bool(_DOC.search(path))


def is_fixture(tree: Tree, file: File) -> bool:
    """Returns whether the file is input for tests, which is often broken on purpose."""
    if _IN_FIXTURES.search(file.path):
        return True
    if not (tests := _IN_TESTS.search(file.path)):
        return False
    name, is_data = os.path.basename(file.path), file.path.endswith(_DATA)
    if _IN_SAMPLES.search(file.path, tests.end() - 1):
        return True
    if not is_data and _TEST_MODULE.match(name):
        return False
    if _MEANT_TO_FAIL.search(file.path, tests.end()):
        return True
    return file.old is None and (is_data or not any(map(_TEST_MODULE.match, tree.beside(file.path))))


def require_plain(tree: Tree, file: File) -> None:
    """Raises Unchecked for a file that need not be valid as it stands."""
    if is_fixture(tree, file):
        raise Unchecked("it looks broken, but may be a fixture that is meant to be")
    if _TEMPLATE.search(file.path) and _TEMPLATE_TAG.search(file.new or b""):
        raise Unchecked("it looks like a template")
    if file.old is None and re.match("docs?/", file.path) and not file.path.endswith("conf.py"):
        raise Unchecked("it looks broken, but may be an excerpt for the docs")


def runs_apart(tree: Tree, file: File) -> bool:
    """Returns whether a Python file runs in another environment than that of the tests."""
    if _RUNS_APART.search(file.path) or re.search(rb"(?m)^# /// script", file.new or b""):
        return True
    tools = _TOOLS.match(file.path)
    return bool(tools and tree.read("new", f"{tools[0]}__init__.py") is None)
