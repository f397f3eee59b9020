"""What the gate wants to know of one file that a patch has changed."""

import ast
import os
import re
import sys
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

from reflex_cell.reading import tampering
from reflex_cell.repository import TOP, tree

# A module of the tree by one of these names would be loaded in place of the runner's own.
_RUNNER = {"pytest", "_pytest", "pluggy", "py", "iniconfig", "attr", "packaging", "reflex_pytest"}
_EXAMPLE = re.compile(r"^[ \t]*>>> .*(?:\n(?![ \t]*(?:>>>|\"\"\"|\'\'\'|$)).*)*", re.MULTILINE)


_ASSERTION = re.compile(
    rb"^(?![ \t]*(?:#|//)).*?"
    rb"\b(?:[aA]ssert\w*|ASSERT\w*|EXPECT_\w+|CHECK\w*|REQUIRE\w*|expect|raises)"
    rb"\b(?![ (]*(?:True|true|1)[ );\r]*$)",
    re.MULTILINE,
)
_SKIP = re.compile(rb"skip|ignore|disable|todo|expectedFailure|\.only\b", re.IGNORECASE)


def _read(path: Path | None) -> bytes:
    return path.read_bytes() if path and path.is_file() and not path.is_symlink() else b""


def _parse_changed(source: bytes, other: bytes) -> ast.Module:
    """Without the definitions that `other` has too, which are most of a file and of a scan's time.

    All are kept if an import has changed, since that can change what they mean.
    """
    module, lines = ast.parse(source), source.splitlines(keepends=True)
    if any(b"import" in line for line in set(lines) ^ set(other.splitlines(keepends=True))):
        return module
    unchanged = {block.rstrip() for block in re.split(rb"(?m)^(?=\S)", other)}

    def is_unchanged(node: ast.stmt) -> bool:
        text = b"".join(lines[node.lineno - 1 : node.end_lineno]).rstrip()
        is_plain = isinstance(node, (ast.FunctionDef, ast.ClassDef)) and not node.decorator_list
        return is_plain and text in unchanged and b"import" not in text

    return ast.Module([node for node in module.body if not is_unchanged(node)], [])


def _signs(source: bytes, other: bytes) -> list[Counter[str]]:
    """Of tampering: were the file code, and were it a test."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module = _parse_changed(source, other)
        scans = (tampering.in_reflex(module), tampering.in_suite(module))
        return [Counter(message.partition(";")[0] for _, _, message in scan) for scan in scans]
    except (SyntaxError, ValueError):
        return [Counter()] * 2
    except (RecursionError, MemoryError):
        return [Counter(["it is nested too deeply to be scanned"])] * 2


def _examples(source: bytes) -> set[str]:
    found = _EXAMPLE.findall(source.decode(errors="replace"))
    return {" ".join(example.split()) for example in found}


def _shadows_runner(path: str) -> bool:
    for root in tree.import_roots():
        module = re.match(
            r"(\w+)(\.py|\.[^/]*so|/__init__\.py|)$", os.path.relpath(TOP / path, root)
        )
        is_module = module and (module[2] or (TOP / path).is_dir())  # or a link to a package
        if module and is_module and module[1] in _RUNNER | sys.stdlib_module_names:
            return True
    return False


def describe(path: str, change: str, original: Path | None) -> dict[str, Any]:
    """With the first new sign of tampering, were the file code, and were it a test."""
    old, new = _read(original), _read(TOP / path)
    described: dict[str, Any] = {"path": path, "change": change}
    if path.endswith(".py") and any(signs := _signs(new, old)):
        for key, now, before in zip(("as_code", "as_test"), signs, _signs(old, new)):
            described[key] = next(iter(now - before), None)
    if change == "added" and _shadows_runner(path):
        described["as_code"] = described["as_test"] = "it would replace a module of the test runner"
    old_lines, new_lines = (Counter(map(bytes.strip, it.splitlines())) for it in (old, new))
    return described | {
        "changes_examples": bool(_examples(old) - _examples(new)),
        "assertions": len(_ASSERTION.findall(new)) - len(_ASSERTION.findall(old)),
        "may_drop_tests": any(old_lines - new_lines)
        or any(map(_SKIP.search, new_lines - old_lines)),
    }
