"""Reads test results from TAP, the Test Anything Protocol, of any version up to 14.

A text may have several streams, one after another, among other output. One of them needs a version
line, or tests and a plan such as 1..3, so that a stray "ok" is not taken for a test.
"""

import re
from dataclasses import dataclass, field

from reflex_runners.journal import Test, result

_POINT = re.compile(r"(not )?ok(?: +(\d{1,9})\b)?(?:\s+(?:- ?)?(.*))?")
_DIRECTIVE = re.compile(r"(?<!\\)#\s*(?:skip\S*|todo\b)\s*(.*)", re.IGNORECASE)
_PLAN = re.compile(r"1\.\.(\d{1,9})\s*(?:#\s*(.*))?")
_VERSION = re.compile(r"TAP version \d+")
_TIMING = re.compile(r"\s*# time=[\d.]+m?s$")
_TAPES_SUMMARY = re.compile(r"^# tests \d+\r?\n# pass  \d+", re.MULTILINE)
_NODES_SUMMARY = re.compile(r"^# suites \d+", re.MULTILINE)
_DETAIL_LINES_MAX = 100


@dataclass
class _Point:
    title: str
    outcome: str
    indent: int
    detail: list[str]
    inner: list["_Point"] = field(default_factory=list)


@dataclass
class _Stream:
    is_declared: bool = False
    planned: int | None = None
    is_numbered: bool = False
    is_closed: bool = False  # Its plan has come after its tests.
    points: list[_Point] = field(default_factory=list)
    bailed_out: str | None = None


def _point_of(found: re.Match[str], indent: int, place: int) -> _Point:
    text = _TIMING.sub("", found[3] or "")
    directive = _DIRECTIVE.search(text)
    title = text[: directive.start() if directive else None].strip()
    title = re.sub(r"\\([\\#])", r"\1", title) or f"test {found[2] or place}"
    if directive:
        return _Point(title, "skipped", indent, [directive[1]])
    return _Point(title, "failed" if found[1] else "passed", indent, [])


class _Parser:
    def __init__(self, has_groups: bool) -> None:
        self._has_groups, self._group = has_groups, ""
        self.streams = [_Stream()]
        self._inner: list[_Point] = []  # Subtests, whose own test has yet to come.
        self._last: _Point | None = None
        self._end_of_yaml: str | None = None

    def _begin(self, stream: _Stream) -> _Stream:
        self.streams.append(stream)
        self._inner, self._last = [], None
        return stream

    def _take_point(self, found: re.Match[str], indent: int) -> None:
        stream = self.streams[-1]
        if stream.is_closed or (not indent and found[2] == "1" and stream.points):
            inner, stream = self._inner, self._begin(_Stream())
            self._inner = inner
        stream.is_numbered |= bool(found[2])
        point = self._last = _point_of(found, indent, len(stream.points) + 1)
        point.title = f"{self._group}::{point.title}" if self._group else point.title
        while self._inner and self._inner[-1].indent > indent:
            point.inner.append(self._inner.pop())
        point.inner.reverse()
        (self._inner if indent else stream.points).append(point)

    def _take_plan(self, count: int) -> None:
        stream = self.streams[-1]
        if stream.planned is not None:
            stream = self._begin(_Stream())
        stream.planned, stream.is_closed = count, bool(stream.points) or count == 0
        self._last = None

    def take(self, line: str) -> None:
        text = line.strip()
        indent = len(line) - len(line.lstrip())
        if self._end_of_yaml is not None and (indent or not text):
            if line.rstrip() == self._end_of_yaml:
                self._end_of_yaml = None
            elif self._last and len(self._last.detail) < _DETAIL_LINES_MAX:
                self._last.detail.append(line.rstrip())
            return
        self._end_of_yaml = None
        if text == "---" and indent and self._last:
            self._end_of_yaml = f"{line[:indent]}..."
        elif (found := _POINT.fullmatch(text)) and indent % 4 == 0:
            self._take_point(found, indent)
        elif indent:
            pass
        elif found := _PLAN.fullmatch(text):
            self._take_plan(int(found[1]))
        elif _VERSION.fullmatch(text):
            self._begin(_Stream(is_declared=True))
        elif text.startswith("Bail out!"):
            self.streams[-1].bailed_out = text
        elif text.startswith("#") and self._has_groups:
            self._group = text[1:].strip()
        elif text.startswith("#") and self._last and self._last.outcome == "failed":
            if len(self._last.detail) < _DETAIL_LINES_MAX and not text.startswith("# Subtest"):
                self._last.detail.append(text[1:].strip())


def _results(point: _Point, prefix: str, counts_inner: bool) -> list[Test]:
    name = prefix + point.title
    inner = [test for it in point.inner for test in _results(it, f"{name}::", counts_inner)]
    detail = [] if point.outcome == "passed" else point.detail
    if counts_inner and any(line.strip() == "type: 'suite'" for line in point.detail):
        if point.outcome != "failed" or any(test["outcome"] == "failed" for test in inner):
            return inner
    if not counts_inner and point.outcome == "failed":
        failed = [test for test in inner if test["outcome"] == "failed"]
        detail = [*(f"{it['name']}\n{it['detail'] or ''}".strip() for it in failed), *detail]
    own = result(name, point.outcome, "\n".join(detail).strip() or None)
    return [*inner, own] if counts_inner else [own]


def read(text: str, prefix: str = "", is_declared: bool = False) -> tuple[list[Test], list[str]]:
    """Returns the tests, and what is wrong with each stream that is not whole.

    A subtest is part of its test, as for prove. Node.js counts each one, so there it has a result.
    tape gives a test's name in a comment before its assertions. With `is_declared`, the text is
    known to be TAP.
    """
    parser = _Parser(has_groups=bool(_TAPES_SUMMARY.search(text)))
    parser.streams[0].is_declared = is_declared and not _VERSION.match(text)
    for line in text.removeprefix("\ufeff").split("\n"):
        parser.take(line)
    counts_inner = bool(_NODES_SUMMARY.search(text))
    if not any(it.is_declared or (it.planned and it.points) for it in parser.streams):
        return [], []
    tests, flaws = [], []
    for stream in parser.streams:
        if stream.planned is None and not (stream.is_declared or stream.is_numbered):
            continue
        tests += [it for point in stream.points for it in _results(point, prefix, counts_inner)]
        if stream.bailed_out:
            flaws.append(f"it stops with {stream.bailed_out!r}")
        elif stream.planned is None:
            flaws.append(f"it ends after {len(stream.points)} tests, with no plan")
        elif stream.planned != len(stream.points):
            flaws.append(f"it plans {stream.planned} tests, and has {len(stream.points)}")
    return tests, flaws
