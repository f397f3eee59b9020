"""Describes one file that a patch has changed, as an item of the survey job's `changes`."""

import os
import re
import sys
from collections import Counter
from typing import Any

from reflex_cell.reading import direction
from reflex_cell.repository import TOP, assertions, signs, tree
from reflex_cell.repository.versions import Version

# A module of the tree by one of these names would be loaded in place of the runner's own.
_RUNNER = {"pytest", "_pytest", "pluggy", "py", "iniconfig", "attr", "packaging", "reflex_pytest"}
_RUNNER |= {"reflex_runners"}
_EXAMPLE = re.compile(rb"^[ \t]*>>> ", re.MULTILINE)
_EXAMPLE_END = re.compile(rb"\n[ \t]*(?:>>>|\"\"\"|'{3}|\r?$)|\Z", re.MULTILINE)
_SKIP = re.compile(rb"skip|ignore|disable|todo|expectedFailure|\.only\b", re.IGNORECASE)


def _examples(version: Version) -> set[int]:
    """Returns a hash of each doctest, whatever its layout."""
    hashes, end = set(), 0
    while example := _EXAMPLE.search(version.content, end):
        end = next(_EXAMPLE_END.finditer(version.content, example.end())).start()
        hashes.add(hash(b" ".join(version.content[example.end() : end].split())))
    return hashes


def _may_drop_tests(old: Version, new: Version) -> bool:
    """Returns whether a line is gone, or a new line may skip a test."""
    unmatched = Counter(hash(line.strip()) for line in old.changed_lines() if line.strip())
    for line in new.changed_lines():
        if unmatched[key := hash(line.strip())] > 0:
            unmatched[key] -= 1
        elif _SKIP.search(line):
            return True
    return any(unmatched.values())


def _shadows_runner(path: str) -> bool:
    for root in tree.import_roots():
        module = re.match(
            r"(\w+)(\.py|\.[^/]*so|/__init__\.py|)$", os.path.relpath(TOP / path, root)
        )
        is_module = module and (module[2] or (TOP / path).is_dir())  # or a link to a package
        if module and is_module and module[1] in _RUNNER | sys.stdlib_module_names:
            return True
    return False


def describe(path: str, change: str, old: Version, new: Version) -> dict[str, Any]:
    """The survey does not know whether a file is a test. So `as_code` has the first new sign of
    tampering if the file is code, and `as_test` has the first if it is a test."""
    described: dict[str, Any] = {"path": path, "change": change}
    if path.endswith(".py"):
        described |= signs.describe(old.content, new.content)
    if change == "added" and _shadows_runner(path):
        described["as_code"] = described["as_test"] = "it would replace a module of the test runner"
    if control := direction.first_added(old.content, new.content):
        described["text_direction"] = control
    return described | {
        "changes_examples": bool(_examples(old) - _examples(new)),
        "assertions": assertions.gained(old, new),
        "may_drop_tests": _may_drop_tests(old, new),
    }
