"""Tells by its path what a file is for, where that changes what may be asked of it."""

import os
import re

from reflex_cell.evidence.static import Unchecked
from reflex_cell.evidence.static.tree import Tree
from reflex_cell.evidence.subject import File

_DOC = re.compile(
    r"(?i)\.(md|markdown|rst|adoc)$|^(docs?|changelog\.d|news)/.*\.(txt|png|jpe?g|gif|svg)$"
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
_TEMPLATE = re.compile(r"(?i)\{\{|\{%|(^|[/_-])(templates?|skeleton)/|\.(template|tm?pl)\.")
_TEMPLATE_TAG = re.compile(rb"\{\{|\{%|<%|\$\{?\w|@\w+@|%\(\w+\)s")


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
    is_beside_tests = any(map(_TEST_MODULE.match, tree.beside(file.path)))
    return file.old is None and (is_data or not is_beside_tests)


def require_plain(tree: Tree, file: File) -> None:
    """Raises Unchecked for a file that need not be valid as it stands."""
    if is_fixture(tree, file):
        raise Unchecked("it looks broken, but may be a fixture that is meant to be")
    is_source = file.old is not None and not file.path.endswith(_DATA) and "{" not in file.path
    if _TEMPLATE.search(file.path) and _TEMPLATE_TAG.search(file.new or b"") and not is_source:
        raise Unchecked("it looks like a template")
    if file.old is None and re.match("docs?/", file.path) and not file.path.endswith("conf.py"):
        raise Unchecked("it looks broken, but may be an excerpt for the docs")
