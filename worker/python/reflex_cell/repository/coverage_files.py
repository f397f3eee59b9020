"""Keeps the coverage reports that a test run wrote, for the evidence job's check `coverage`.

It reads LCOV, Cobertura, JaCoCo and Go's profiles. All of them become one LCOV file, whose paths
are the tree's own. Python's files are left out, since the evidence job measures those itself.
"""

import os
import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path, PurePath
from xml.parsers import expat

from reflex_cell.repository import KEPT, TOP, tree

# Whether each executable line ran, by the file's path and the line's number.
Lines = dict[str, dict[int, bool]]
# A file as a report names it, the number of a line, and whether that line ran.
_Row = tuple[str, int, bool]

_NAME = re.compile(r"(?i)(\.(info|lcov|xml|out|cov|coverprofile)|cov[^/.]*(\.(txt|dat))?)$")
_HEAD_BYTES = 4096
_READ_BYTES_MAX = 32 << 20
_KEPT_BYTES_MAX = 8 << 20
_LCOV_ROW = re.compile(rb"^(?:SF:([^\r\n]+)|DA:(\d{1,9}),(-?[\d.]+))", re.MULTILINE)
_GO_BLOCK = re.compile(rb"^([^\r\n:]+):(\d{1,9})\.\d+,(\d{1,9})\.\d+ [1-9]\d* (\d+)", re.MULTILINE)
_GO_MODULE = re.compile(r'^module\s+"?([^\s"]+)', re.MULTILINE)
_GO_BLOCK_LINES_MAX = 1000


def _is_hit(count: bytes | str) -> bool:
    return bool(os.fsdecode(count).strip("-0. "))


def _lcov_rows(content: bytes, sources: list[str]) -> Iterator[_Row]:
    name = ""
    for row in _LCOV_ROW.finditer(content):
        if row[1]:
            name = os.fsdecode(row[1])
        else:
            yield name, int(row[2]), _is_hit(row[3])


def _go_rows(content: bytes, sources: list[str]) -> Iterator[_Row]:
    for block in _GO_BLOCK.finditer(content):
        name, lines = os.fsdecode(block[1]), range(int(block[2]), int(block[3]) + 1)
        yield from ((name, it, _is_hit(block[4])) for it in lines[:_GO_BLOCK_LINES_MAX])


def _xml_rows(content: bytes, sources: list[str]) -> Iterator[_Row]:
    """Reads Cobertura or JaCoCo, and adds Cobertura's folders of sources to `sources`."""
    rows: list[_Row] = []
    element = package = name = ""

    def start(tag: str, it: dict[str, str]) -> None:
        nonlocal element, package, name
        element = tag
        if tag == "source":
            sources.append("")
        elif tag == "package":
            package = it.get("name", "")
        elif tag == "class":
            name = it.get("filename", "")
        elif tag == "sourcefile":
            name = os.path.join(package, it.get("name", ""))
        elif tag == "line" and re.fullmatch("[0-9]{1,9}", at := it.get("number", it.get("nr", ""))):
            rows.append((name, int(at), _is_hit(it.get("hits", it.get("ci", "")))))

    def text(piece: str) -> None:
        if element == "source":
            sources[-1] += piece

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.CharacterDataHandler = start, text
    parser.Parse(content, True)
    return iter(rows)


_FORMATS: tuple[tuple[bytes, Callable[[bytes, list[str]], Iterator[_Row]]], ...] = (
    (rb"\A\s*(TN|SF):", _lcov_rows),
    (rb"\Amode: (set|count|atomic)\r?\n", _go_rows),
    (rb"<coverage\s[^>]*line-rate=|//JACOCO//", _xml_rows),
)


class _Paths:
    """Finds the file of the tree that a report means by a name."""

    def __init__(self, top: Path, paths: Collection[str]) -> None:
        self._top, self._paths = top, paths
        self._by_name: dict[str, list[str]] = {}
        for path in paths:
            self._by_name.setdefault(os.path.basename(path), []).append(path)
        self._go_modules = {
            module[1]: os.path.dirname(path)
            for path in self._by_name.get("go.mod", [])
            if (top / path).is_file()
            and (module := _GO_MODULE.search((top / path).read_text(errors="replace")))
        }

    def find(self, name: str, report: str, sources: list[str]) -> str | None:
        name = name.removeprefix("file://")
        folders = [it.strip() for it in sources] + [str(it) for it in PurePath(report).parents]
        places = [os.path.join(folder, name) for folder in folders]
        for module in sorted(self._go_modules, key=len):
            if name.startswith(f"{module}/"):
                places.insert(0, os.path.join(self._go_modules[module], name[len(module) + 1 :]))
        for place in places:
            if os.path.isfile(self._top / place):
                path = os.path.relpath(os.path.realpath(self._top / place), self._top)
                return path if path in self._paths else None
        # Java's reports name a file from the top of its package, in the module that has the report.
        alike = self._by_name.get(os.path.basename(name), [])
        for folder in PurePath(report).parents:
            near = [it for it in alike if it.endswith(f"/{name}") and folder in Path(it).parents]
            if near:
                return near[0] if len(near) == 1 else None
        return None


def _reports(top: Path, written: list[str]) -> Iterator[tuple[str, list[str], list[_Row]]]:
    """Yields each report's path, with its folders of sources and its rows."""
    bytes_left = _READ_BYTES_MAX
    for path in filter(_NAME.search, written):
        try:
            if not (top / path).is_file() or (size := (top / path).stat().st_size) > bytes_left:
                continue
            with open(top / path, "rb") as file:
                head = file.read(_HEAD_BYTES).removeprefix(b"\xef\xbb\xbf")
                if rows_of := next((it for sign, it in _FORMATS if re.search(sign, head)), None):
                    bytes_left -= size
                    sources: list[str] = []
                    yield path, sources, list(rows_of(head + file.read(), sources))
        except (OSError, ValueError, LookupError, expat.ExpatError) as error:
            print(f"the coverage report {path} cannot be read: {error}")


def gather(top: Path, written: list[str], paths: Callable[[], Collection[str]]) -> Lines:
    """Merges the reports among the `written` files. `paths` gives all the files of the tree."""
    lines: Lines = {}
    finder = None
    for report, sources, rows in _reports(top, written):
        finder = finder or _Paths(top, paths())
        names = {it[0] for it in rows if not it[0].endswith(".py") and "\0" not in it[0]}
        found = {name: finder.find(name, report, sources) for name in names}
        for name, number, ran in rows:
            if path := found.get(name):
                known = lines.setdefault(path, {})
                known[number] = ran or known.get(number, False)
    return lines


def encode(lines: Lines) -> bytes:
    """A file that would pass the limit is left out whole, and so counts as not measured."""
    content = bytearray()
    for path, known in sorted(lines.items()):
        rows = "".join(f"DA:{number},{ran:d}\n" for number, ran in sorted(known.items()))
        record = os.fsencode(f"SF:{path}\n{rows}end_of_record\n")
        if len(content) + len(record) <= _KEPT_BYTES_MAX:
            content += record
    return bytes(content)


def decode(content: bytes) -> Lines:
    lines: Lines = {}
    for path, number, ran in _lcov_rows(content, []):
        lines.setdefault(path, {})[number] = ran
    return lines


def keep(written: list[str]) -> None:
    """`written` are the files that the command wrote in the repository."""
    if content := encode(gather(TOP, written, tree.stamps)):
        KEPT.mkdir(exist_ok=True)
        (KEPT / "coverage").write_bytes(content)
