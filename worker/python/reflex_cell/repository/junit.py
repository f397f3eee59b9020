"""Reads test results from JUnit XML, as test runners really write it, for the command job.

Runners copy a test's output into their XML unescaped, and some append one document to another. So
the text is mended as it is read, and parsed inside an element of our own.
"""

import codecs
import math
import re
from collections.abc import Container
from dataclasses import dataclass, field
from pathlib import Path
from xml.parsers import expat

from reflex_cell.repository import TOP
from reflex_pytest.own_files import suite_id
from reflex_runners.journal import Test

_HEAD_BYTES = 1 << 16
_ELEMENT = re.compile(r"<!--.*?(?:-->|\Z)|<(?:[\w.-]+:)?([A-Za-z_][\w.-]*)[\s/>]", re.DOTALL)
_DECLARED_ENCODING = re.compile(rb"\s*<\?xml[^>]*encoding=[\"']([\w.-]+)")
_REPORT_PATH = re.compile(
    r"junit|xunit|surefire|test.?(result|report)|(^|/)(test-[^/]*|report|results?)\.xml$",
    re.IGNORECASE,
)
_PROLOG = re.compile(r"<\?xml\s[^<>]*\?>|<!DOCTYPE[^<>\[]*>")
_COLOUR = re.compile(r"(?:\x1b|&#0*27;|&#x0*1[bB];)\[[0-9;:?]*[A-Za-z]")
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_REFERENCE = re.compile(r"&#(?:([0-9]{1,8})|x([0-9A-Fa-f]{1,8}));")
_SEPARATORS = re.compile(r"[\s./\\:$]+")

_SUITES = ("testsuite", "testsuites")
_OUTCOME_OF_ELEMENT = {"failure": "failed", "error": "error", "skipped": "skipped"}
# CTest and googletest, among others, tell some outcomes only by a `status` or `result` attribute.
_OUTCOME_OF_STATUS = {
    **dict.fromkeys(("fail", "failed", "failure"), "failed"),
    "error": "error",
    **dict.fromkeys(
        ("disabled", "notrun", "skip", "skipped", "suppressed", "ignored", "pending", "untested"),
        "skipped",
    ),
}
_CLASS_OF_ALL_NODE_TESTS = "test"
_UNNAMED_CTEST_SUITE = "(empty)"

_OUTPUTS = ("system-out", "system-err")
_OUTPUT_KEPT_MAX, _OUTPUT_TOLD_MAX = 1 << 17, 3000
# A test of CTest's is a whole program, whose passes would bury its one failure.
_LINE_OF_A_PASS = re.compile(r"^(?:.*:PASS|\[ +(?:RUN|OK) +\] .*|ok \d.*)\r?\n", re.MULTILINE)


class Unreadable(Exception):
    """A report cannot be parsed. Its text says why, for a person."""


def _encoding_of(head: bytes) -> str:
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    declared = _DECLARED_ENCODING.match(head)
    try:
        if declared and b"<?xml".decode(declared[1].decode()) == "<?xml":
            return declared[1].decode()
    except (LookupError, ValueError):
        pass  # The declaration names no encoding that the file can be in.
    return "utf-8-sig"


def _head_of(path: Path) -> bytes:
    with open(path, "rb") as file:
        return file.read(_HEAD_BYTES)


def is_report(path: Path) -> bool:
    """Returns whether the file is meant as a report: by its first element, or else by its path."""
    head = _head_of(path)
    elements = _ELEMENT.finditer(head.decode(_encoding_of(head), "replace"))
    first = next((found[1] for found in elements if found[1]), None)
    return first in _SUITES if first else bool(_REPORT_PATH.search(str(path)))


def _mend_reference(found: re.Match[str]) -> str:
    code = int(found[1]) if found[1] else int(found[2], 16)
    return "\ufffd" if code > 0x10FFFF or _FORBIDDEN.match(chr(code)) else found[0]


def _mend(text: str) -> str:
    text = _COLOUR.sub("", _PROLOG.sub("", text))
    return _FORBIDDEN.sub("\ufffd", _REFERENCE.sub(_mend_reference, text))


def _milliseconds(seconds: str) -> float:
    try:
        number = float(seconds.replace(",", "" if "." in seconds else ".")) * 1000
    except ValueError:
        return 0
    return round(number, 3) if math.isfinite(number) and number > 0 else 0


@dataclass
class _Element:
    tag: str
    attributes: dict[str, str]
    tests_before: int
    text: list[str] = field(default_factory=list)
    # The first child of each kind that tells an outcome, by its tag.
    said: dict[str, "_Element"] = field(default_factory=dict)
    output: str = ""  # The end of what a test printed.


def _detail_of(case: _Element, child: _Element) -> str | None:
    """Where a failure has no text, as with CTest, what the test printed says why it failed."""
    text, message = "".join(child.text).strip(), child.attributes.get("message", "")
    if text or child.tag == "skipped":
        return text or message or None
    output = _LINE_OF_A_PASS.sub("", case.output).strip()[-_OUTPUT_TOLD_MAX:]
    return f"{output}\n{message}".strip() or None


def _outcome_of(element: _Element) -> tuple[str, str | None]:
    """Returns the outcome and its detail."""
    skipped = element.said.get("skipped")
    if skipped and skipped.attributes.get("type") == "todo":  # Node.js expects it to fail.
        return "skipped", skipped.attributes.get("message")
    for tag, outcome in _OUTCOME_OF_ELEMENT.items():
        if child := element.said.get(tag):
            return outcome, _detail_of(element, child)
    for key in ("status", "result"):
        status = element.attributes.get(key, "")
        if status.lower() in _OUTCOME_OF_STATUS:
            return _OUTCOME_OF_STATUS[status.lower()], f"its {key} is {status}"
    return "passed", None


def _name_of(suites: list[str], case: dict[str, str]) -> str:
    """Names a test by the suites that its class does not name already, its class and its own name.

    A name depends on no other test, so that adding a test renames none.
    """
    owner = case.get("classname", "")
    words = _SEPARATORS.sub(" ", f" {owner} ")
    suites = [suite for suite in suites if suite != _UNNAMED_CTEST_SUITE]
    parts = [suite for suite in suites if _SEPARATORS.sub(" ", f" {suite} ") not in words]
    if owner in ("", _CLASS_OF_ALL_NODE_TESTS):
        parts.insert(0, case.get("file", ""))
    name = case.get("name", "")
    parts += [name] if owner == name else [owner, name]
    return "::".join(part.removeprefix(f"{TOP}/") for part in parts if part) or "the suite"


class _Reader:
    """The parser's handlers. They keep only the open elements."""

    def __init__(self, known_suites: Container[str], with_suites: bool) -> None:
        self._known_suites, self._with_suites = known_suites, with_suites
        self._open: list[_Element] = []
        self._suites: list[_Element] = []
        self.tests: list[Test] = []
        self.has_suite = False

    def start(self, name: str, attributes: dict[str, str]) -> None:
        element = _Element(name.rpartition(":")[2], attributes, len(self.tests))
        if element.tag in _OUTCOME_OF_ELEMENT:
            self._open[-1].said.setdefault(element.tag, element)
        self.has_suite |= element.tag in _SUITES
        self._open.append(element)
        if element.tag == "testsuite":
            self._suites.append(element)

    def text(self, text: str) -> None:
        if self._open[-1].tag in _OUTCOME_OF_ELEMENT:
            self._open[-1].text.append(text)
        elif self._open[-1].tag in _OUTPUTS and (case := self._open[-2]).tag == "testcase":
            case.output = (case.output + text)[-_OUTPUT_KEPT_MAX:]

    def end(self, name: str) -> None:
        element = self._open.pop()
        if element.tag == "testcase":
            self._add(element.attributes, *_outcome_of(element))
        elif element.tag == "testsuite":
            self._end_suite(element)
            self._suites.pop()

    def _end_suite(self, suite: _Element) -> None:
        """A suite can fail outside its tests, as when it cannot be loaded."""
        counted = any(suite.attributes.get(key, "").strip("0") for key in ("failures", "errors"))
        if "failure" in suite.said or "error" in suite.said:
            self._add({}, "error", _outcome_of(suite)[1])
        elif counted and len(self.tests) == suite.tests_before:
            self._add({}, "error", "the suite counts failures, and lists no test")
        if suite_id(suite.attributes) in self._known_suites:
            del self.tests[suite.tests_before :]

    def _add(self, case: dict[str, str], outcome: str, detail: str | None) -> None:
        suites = [suite.attributes.get("name", "") for suite in self._suites if self._with_suites]
        name = _name_of(suites, case)
        wall_ms = _milliseconds(case.get("time", ""))
        self.tests.append({"name": name, "outcome": outcome, "wall_ms": wall_ms, "detail": detail})

    def innermost(self) -> str | None:
        return self._open[-1].tag if len(self._open) > 1 else None


def read(path: Path, known_suites: Container[str] = (), with_suites: bool = True) -> list[Test]:
    """Leaves out the suites whose suite_id() is among `known_suites`. Without `with_suites`,
    the tests' names lack those of their suites."""
    reader, parser = _Reader(known_suites, with_suites), expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = reader.start, reader.end
    parser.CharacterDataHandler = reader.text
    try:
        parser.Parse("<documents>")
        with open(path, encoding=_encoding_of(_head_of(path)), errors="replace") as file:
            while lines := file.readlines(1 << 20):
                parser.Parse(_mend("".join(lines)))
        if tag := reader.innermost():
            raise Unreadable(f"it is cut short, inside <{tag}>")
        parser.Parse("</documents>", True)
    except expat.ExpatError as error:
        raise Unreadable(f"line {error.lineno}: {expat.ErrorString(error.code)}") from None
    if not reader.has_suite:
        raise Unreadable("it has no test suite" if path.stat().st_size else "it is empty")
    return reader.tests
