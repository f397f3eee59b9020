"""Tells from their source which tests a task's files hold, and which files a runner must be given.

The names are those that lib/rules/patch/task/lookup.h looks up in the run's results.
"""

import ast
import re
from dataclasses import dataclass, field
from pathlib import PurePath

from reflex_cell.evidence.change import Definition, parse
from reflex_cell.repository import TOP, checkout, text_of, tree

_PYTHON_TESTS = re.compile(r"(test.*|.*_tests?|unittest_.*)\.py")
_JAVASCRIPT_TESTS = re.compile(r"(.*[._-](test|spec)|test([._-].*)?)\.[cm]?[jt]sx?")
_JAVASCRIPT_CALL = re.compile(rb"\b(it|test)(\.\w+)*\s*\(")
# For the files whose paths match the first pattern, the second finds the tests' names.
_DECLARATIONS = (
    (r".*_test\.go", rb"(?m)^func (Test(?!Main\()\w*)\("),
    (r".*\.rs", rb"#\[(?:\w+::)?test\]\s*(?:#\[(?!ignore).*\]\s*)*(?:async\s+)?fn\s+(\w+)"),
    (r".*\.java", rb"@(?:Parameterized)?Test\b[^{};]*?\bvoid\s+(\w+)\s*\("),
)
_SAMPLE_FOLDERS = {"data", "testdata", "fixtures", "roots"}
_UNITTEST_NAME = re.compile(r"\w+ \(([\w.]+)\).*")
_ALIAS_BYTES_MAX = 2000


@dataclass
class Contents:
    names: list[str] = field(default_factory=list)  # Together they stand for all the tests.
    python_files: list[str] = field(default_factory=list)
    # unittest prints the first line of a test's docstring, and SWE-bench takes that for its name.
    aliases: dict[str, str] = field(default_factory=dict)


def _python_tests(path: str) -> list[Definition]:
    body = parse((TOP / path).read_bytes()).body
    body = body + [it for owner in body if isinstance(owner, ast.ClassDef) for it in owner.body]
    functions = [it for it in body if isinstance(it, (ast.FunctionDef, ast.AsyncFunctionDef))]
    return [it for it in functions if it.name.startswith("test")]


def _holds_python_tests(path: str) -> bool:
    """A file with a test's name may define none itself: it may inherit them, or not parse here."""
    file = PurePath(path)
    if file.name == "conftest.py":
        return False
    if _PYTHON_TESTS.fullmatch(file.name) and _python_tests(path):
        return True
    if _SAMPLE_FOLDERS.intersection(file.parent.parts):
        return False
    source = (TOP / path).read_bytes()
    if file.name.startswith("test_") and re.search(rb"(?m)^\s*(class Test|def test)", source):
        return True
    return bool(_python_tests(path))


def read(paths: list[str]) -> Contents:
    found = Contents()
    for path in paths:
        source = (TOP / path).read_bytes()
        if path.endswith(".py") and _holds_python_tests(path):
            found.names.append(path)
            found.python_files.append(path)
            for test in _python_tests(path):
                if line := (ast.get_docstring(test) or "").partition("\n")[0].strip():
                    found.aliases[text_of(line, _ALIAS_BYTES_MAX)] = test.name
        elif _JAVASCRIPT_TESTS.fullmatch(PurePath(path).name) and _JAVASCRIPT_CALL.search(source):
            found.names.append(path)
        for files, declaration in _DECLARATIONS:
            if re.fullmatch(files, path):
                found.names += [it.decode() for it in re.findall(declaration, source)]
    return found


class _Tree:
    """The tree's Python files, among which a test that is named may be."""

    def __init__(self) -> None:
        self._paths = sorted(it for it in tree.stamps() if it.endswith(".py"))
        self._by_ending: dict[str, list[str]] = {}
        for path in self._paths:
            words = path.removesuffix(".py").split("/")
            for start in range(len(words)):
                self._by_ending.setdefault(".".join(words[start:]), []).append(path)
        self._by_test: dict[str, list[str]] | None = None

    def _defining(self, test: str) -> list[str]:
        if self._by_test is None:
            self._by_test = {}
            for path in filter(checkout.is_file, self._paths):
                if _PYTHON_TESTS.fullmatch(PurePath(path).name):
                    source = (TOP / path).read_text(errors="replace")
                    for name in set(re.findall(r"(?:def|class) ([Tt]est\w*)", source)):
                        self._by_test.setdefault(name, []).append(path)
        return self._by_test.get(test, [])

    def files_of(self, name: str, own: list[str]) -> list[str]:
        """Returns the files that the test may be in. The task's `own` files are preferred."""
        if checkout.is_file(path := name.partition("::")[0].removeprefix("./")):
            return [path] if path.endswith(".py") else []
        printed = _UNITTEST_NAME.fullmatch(name)
        dotted = printed[1] if printed else re.sub(r"\.py\b", "", name.partition("[")[0])
        words = re.split(r"::|[./]", dotted)
        modules = (".".join(words[:end]) for end in range(len(words), 0, -1))
        module = next((it for it in modules if it in self._by_ending), "")
        files = self._by_ending.get(module, [])
        files = (files if len(words) > 1 else []) or self._defining(words[-1]) or files
        return [it for it in files if it in own] or files


def files_to_run(laid: Contents, names: list[str]) -> list[str]:
    """Returns the files for pytest or unittest. With none, the command chooses its own tests."""
    files = dict.fromkeys(laid.python_files)
    if wanted := [it for it in names if it not in laid.aliases]:
        known = _Tree()
        for name in wanted:
            files |= dict.fromkeys(known.files_of(name, laid.python_files))
    return list(files)
