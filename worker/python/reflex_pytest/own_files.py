"""Notes the XML that pytest's process writes, so that report_files.py does not read it as results.

It is either pytest's own JUnit file, which has the same tests again, or a sample that a test made.
PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import contextlib
import json
import os
import sys
from pathlib import Path
from typing import Any

from reflex_pytest.hooks import hookimpl

SUFFIX = ".written"


def file_id(status: os.stat_result) -> str:
    """Returns an id that survives a move, and changes if another program rewrites the file."""
    return f"{status.st_ino} {status.st_mtime_ns}"


def suite_id(attributes: dict[str, str]) -> str:
    """Returns an id for one run of a <testsuite>, which survives copying or merging its file."""
    return f"{attributes.get('name')} {attributes.get('timestamp')}"


class OwnFiles:
    """A pytest plugin. It writes {"files": [file_id...], "suites": [suite_id...]} to `note`."""

    def __init__(self, note: Path, junit_path: Any) -> None:
        self._note = note
        self._junit_path = junit_path and os.path.abspath(
            os.path.expanduser(os.path.expandvars(junit_path))
        )
        self._paths: set[str] = set()
        sys.addaudithook(self._audit)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int):
            with contextlib.suppress(Exception):  # A test may have replaced any of these functions.
                path = os.fsdecode(arguments[0])
                if path.lower().endswith(".xml") and arguments[2] & (os.O_WRONLY | os.O_RDWR):
                    self._paths.add(os.path.abspath(path))

    def _own_suites(self) -> list[str]:
        if not self._junit_path or not os.path.isfile(self._junit_path):
            return []
        from xml.etree import ElementTree

        with open(self._junit_path, "rb") as file, contextlib.suppress(ElementTree.ParseError):
            for _, element in ElementTree.iterparse(file, ["start"]):
                if element.tag == "testsuite":
                    return [suite_id(element.attrib)]
        return []

    @hookimpl(trylast=True)
    def pytest_unconfigure(self) -> None:
        files = [file_id(os.stat(path)) for path in list(self._paths) if os.path.exists(path)]
        self._note.write_text(json.dumps({"files": files, "suites": self._own_suites()}))
