"""Reads a repository's requirements files for the survey job.

The result is a list of plain requirements that a worker can provide.
"""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from reflex_cell import warn
from reflex_cell.repository import TOP, Unusable

_DEFAULT = "requirements.txt"
_INCLUDE = re.compile(r"(?:-r|--requirement)[ =]*(.+)|([^\s<>=;]+\.(?:txt|in))")
_PROJECT = re.compile(r"(?:(?:-e|--editable)[ =]*)?(?:\./?|pyproject\.toml)(?:\[(.*)\])?")


class Reader:
    def __init__(self) -> None:
        self.files: list[str] = []  # The files that it has read.

    def read(self, given: list[str] | None) -> list[str]:
        """Each of `given` is a line of a requirements file, or the name of one."""
        if given is None:
            given = [_DEFAULT] if (TOP / _DEFAULT).exists() else []
        found = {each for line in given for each in self._line(line, TOP, "requirements")}
        return sorted(found)

    def _text(self, path: Path, origin: str) -> str:
        try:
            self.files.append(str(path.resolve().relative_to(TOP)))
            return path.read_text("utf-8-sig")
        except UnicodeError:
            raise Unusable(f"{self.files[-1]} is not UTF-8; save it as that") from None
        except (OSError, ValueError):
            raise Unusable(f"{origin}: the repository has no file {path.name}") from None

    def _file(self, path: Path, origin: str) -> Iterator[str]:
        if any(TOP / name == path.resolve() for name in self.files):
            return
        text, name = self._text(path, origin), self.files[-1]
        for found in re.finditer(r"(?:.*\\\n)*.+", text):
            number = text.count("\n", 0, found.start()) + 1
            yield from self._line(
                found[0].replace("\\\n", ""), path.parent, f"{name}, line {number}"
            )

    def _project(self, extras: list[str], origin: str) -> Iterator[str]:
        """Yields what the project depends on. The project itself is on Python's path already."""
        if not (TOP / "pyproject.toml").exists():
            return
        try:
            project = tomllib.loads(self._text(TOP / "pyproject.toml", origin)).get("project", {})
        except tomllib.TOMLDecodeError as error:
            raise Unusable(f"pyproject.toml: {error}") from None
        optional = project.get("optional-dependencies", {})
        for group in [project.get("dependencies", []), *(optional.get(it, []) for it in extras)]:
            for line in group:
                yield from _plain(line, "pyproject.toml")

    def _line(self, line: str, folder: Path, origin: str) -> Iterator[str]:
        line = re.sub(r"(^|\s)#.*|\s--hash[ =]\S+", "", line).strip()
        if included := _INCLUDE.fullmatch(line):
            yield from self._file(folder / (included[1] or included[2]), origin)
        elif project := _PROJECT.fullmatch(line):
            yield from self._project(re.findall(r"[\w.-]+", project[1] or ""), origin)
        elif line.startswith("-") and not line.startswith(("-e", "--editable")):
            warn(f"{origin}: {line.split()[0].partition('=')[0]} is ignored")
        elif line:
            yield from _plain(line, origin)


def _plain(line: str, origin: str) -> Iterator[str]:
    try:
        wanted = Requirement(line)
    except InvalidRequirement:
        wanted = None
    if not wanted or wanted.url:
        raise Unusable(
            f"{origin}: write each requirement as NAME or NAME==VERSION; a worker installs only "
            "wheels, from REFLEX_WHEELS"
        )
    if not wanted.marker or wanted.marker.evaluate({"extra": ""}):
        extras = f"[{','.join(sorted(wanted.extras))}]" if wanted.extras else ""
        yield f"{wanted.name}{extras}{wanted.specifier}"
