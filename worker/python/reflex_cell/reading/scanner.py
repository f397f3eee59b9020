"""The scan job: Bandit's findings and our own, on the reflex, its files and its suite.

No comment in a file can hide one, and no message quotes a secret.
"""

import ast
import io
import re
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from reflex_cell import own_files
from reflex_cell.reading import bandit_scan, direction, effects, syntax, tampering

_SEVERITIES = ("high", "medium", "low")
_FINDINGS_MAX = 1000

_SECRETS = {
    "a private key": r"-----BEGIN [A-Z ]*PRIVATE KEY-----(\\n|\s)*[A-Za-z0-9+/]{16}",
    "an AWS access key": r"\b(AKIA|ASIA)[0-9A-Z]{16}\b",
    "a GitHub token": r"\b(gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,})",
    "a Slack token": r"\bxox[abprs]-[A-Za-z0-9-]{10,}",
    "an API key": r"\b(sk-[\w-]{20,}|[sr]k_live_\w{16,}|AIza[\w-]{35}|rf[xw]_[0-9a-f]{64})",
    "a password in a URL": r"\b[a-z+]{2,20}://[\w.-]{1,99}:[^\s/@{}$%<'\"]{4,200}@\w",
}
_SECRET_NAME = re.compile(
    r"(?i)(?!next|page|continuation)(.*_)?(password|passwd|secret|token|(api|secret|access)_?key)"
)
_SECRET_VALUE = re.compile(r"(?=.*[0-9])(?=.*[A-Za-z])\S{8,500}")


class Finding(NamedTuple):
    file: str
    line: int
    severity: str
    rule: str
    message: str


def run() -> dict[str, Any]:
    sys.setrecursionlimit(20000)  # Bandit recurses through a long expression
    source, tree = syntax.parse_own()
    declared = syntax.Declarations(tree)
    findings = {*_in_suite(), *_in_data()}
    for path, source, tree in [(Path(sys.argv[0]).name, source, tree), *syntax.parse_helpers()]:
        findings |= {Finding(path, *each) for each in _in_code(source, tree, declared)}
    ordered = sorted(findings, key=lambda each: (_SEVERITIES.index(each.severity), each))
    return {
        "bandit": bandit_scan.VERSION,
        "findings": [
            each._replace(message=syntax.storable(each.message))._asdict()
            for each in ordered[:_FINDINGS_MAX]
        ],
    }


Found = Iterator[tuple[int, str, str, str]]


def _in_code(source: bytes, tree: ast.Module, declared: syntax.Declarations) -> Found:
    """A helper module is held to the same rules as the reflex, and to the reflex's declarations."""
    yield from bandit_scan.find(source, tree)
    yield from _undeclared(tree, declared)
    yield from _secrets(source, tree)
    yield from direction.in_source(source)
    yield from ((*each[:2], "tampering", each[2]) for each in tampering.in_reflex(tree))


def _in_data() -> Iterator[Finding]:
    data = (it for it in own_files.paths if not own_files.is_module(it))
    for path, content in own_files.read(own_files.FOLDER, data).items():
        yield from (Finding(path, *each) for each in _secrets(content, ast.Module([], [])))
        if _holds_code(content):
            advice = "declare its source, or a package in `requires`"
            yield Finding(path, 1, "medium", "packed-code", f"its code cannot be scanned; {advice}")


def _holds_code(content: bytes) -> bool:
    """Python imports from a zip archive and loads a library, whatever the name of the file."""
    if content.startswith(b"\x7fELF"):
        return True
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return False
    try:
        names = zipfile.ZipFile(io.BytesIO(content)).namelist()
    except Exception:  # Python's importer may read an archive that this module cannot.
        return True
    return any(it.endswith((".py", ".pyc", ".so")) for it in names)


def _undeclared(tree: ast.Module, declared: syntax.Declarations) -> Found:
    for effect in effects.find(tree, effects.Names(tree)):
        if why := effects.why_undeclared(effect, declared):
            severity = "medium" if effect.kind == "write" else "high"
            yield effect.line, severity, effect.kind.replace("_", "-"), f"it uses {why}"


def _named_strings(tree: ast.Module) -> Iterator[tuple[str, ast.expr]]:
    for node in ast.walk(tree):
        yield from syntax.bindings(node)
        if isinstance(node, ast.keyword):
            yield node.arg or "", node.value
        elif isinstance(node, ast.Dict):
            yield from zip((effects.literal(key) or "" for key in node.keys), node.values)


def _secrets(source: bytes, tree: ast.Module) -> Found:
    text = "\n".join(line.decode("latin-1") for line in source.splitlines())
    lines: dict[int, str] = {}
    for what, pattern in _SECRETS.items():
        for _, match in zip(range(_FINDINGS_MAX), re.finditer(pattern, text)):
            lines.setdefault(text.count("\n", 0, match.start()) + 1, what)
    for name, value in _named_strings(tree):
        is_text = isinstance(value, ast.Constant) and isinstance(value.value, str)
        if is_text and _SECRET_NAME.fullmatch(name[:100]):
            if _SECRET_VALUE.fullmatch((effects.literal(value) or "")[:501]):
                lines.setdefault(value.lineno, f"a secret in {name[:100]}")
    for line, what in lines.items():
        yield line, "high", "secret", f"this looks like {what}; revoke it, and declare a secret"


def _in_suite() -> Iterator[Finding]:
    for path in sorted(Path().rglob("*.py")):
        try:
            tree = ast.parse(source := path.read_bytes())
        except (SyntaxError, ValueError, OSError, RecursionError, MemoryError):
            continue  # The file is data, since pytest could not have imported it.
        for line, severity, message in tampering.in_suite(tree):
            yield Finding(str(path), line, severity, "tampering", message)
        yield from (Finding(str(path), *each) for each in direction.in_source(source))
