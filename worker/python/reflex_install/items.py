"""The things that `reflex-install` and `--requirements` can name, and what each of them asks for.

An item is a project of the tree (`.`, `./server[test]`), a requirements file, a dependency group
(`group:test`), a lock file, or a package. pip interprets the lines of the
requirements files. They are searched here only for the other files and the projects that they name.
"""

import difflib
import os
import re
import shlex
from collections.abc import Iterable
from pathlib import Path

from packaging.utils import canonicalize_name

from reflex_install import Refused, manifest
from reflex_install.manifest import Project

LOCKS = ("uv.lock", "poetry.lock")
_INCLUDE = re.compile(r"(-r|--requirement|-c|--constraint)[ =]*(.+)")
_LOCAL = re.compile(r"(-f|--find-links|)[ =]*([^\s:]+)")
_FILE = re.compile(r"[^\s<>=;]+\.(?:txt|in)")
_GROUP = re.compile(r"(?:group:|--group[ =]+)(.+)")
_PROJECT = re.compile(r"(?:(?:-e|--editable)[ =]*)?(?:file:)?([^\s\[;@:]+)(?:\[(.*)\])?")


def name_of(requirement: str) -> str:
    found = re.match(r"[\w.-]*", requirement)
    return canonicalize_name(found[0] if found else "")


def without_hashes(line: str) -> str:
    return re.split(r"\s--hash\b", line)[0].strip()


def check_known(kind: str, name: str, known: Iterable[str]) -> None:
    """Raises Refused if the project has no extra or dependency group of this name."""
    if canonicalize_name(name) not in (known := sorted(known)):
        close = difflib.get_close_matches(name, known, 1)
        advice = f"it has {', '.join(known) or 'none'}"
        advice += f". Did you mean {close[0]}?" if close else ""
        raise Refused(f"the project has no {kind} named {name}; {advice}")


class Wanted:
    """All that some items ask for. `own` is the project at the top, if that has been read."""

    def __init__(self, top: Path, items: Iterable[str] = (), own: Project | None = None) -> None:
        self.top = top
        self.projects: dict[Path, Project] = {}
        self.extras: dict[Path, set[str]] = {}  # Those that are wanted, by the project's folder.
        self.lines: list[str] = []  # All else that pip is to install, as a requirements file.
        self.locks: list[Path] = []
        self.inputs: list[Path] = []  # Each file that has been read.
        self._scanned: set[Path] = set()
        self._own = own or manifest.read(top)
        for item in items:
            self.add(item)

    def _path(self, folder: Path, name: str) -> Path:
        return Path(os.path.normpath(folder / name.strip()))

    def _file_at(self, folder: Path, name: str, origin: str) -> Path:
        path = self._path(folder, name)
        if not path.is_relative_to(self.top) or not os.path.isfile(path):
            raise Refused(f"{origin}: the repository has no file {name}")
        return path

    def _add_project(self, project: Project, extras: Iterable[str]) -> None:
        if project.folder not in self.projects:
            self.projects[project.folder] = project
            self.extras[project.folder] = set()
            self.inputs += project.files
            for folder in project.members:
                if folder.is_relative_to(self.top) and (member := manifest.read(folder)).is_package:
                    self._add_project(member, [])
        for extra in extras:
            if not project.has_unknown_extras:
                check_known("extra", extra, project.extras)
            self.extras[project.folder].add(canonicalize_name(extra))

    def _take_project(self, line: str) -> bool:
        """Adds the project of the tree that a line names, and returns whether it names one."""
        found = _PROJECT.fullmatch(line)
        if found and (re.match(r"\.|-e|--editable|pyproject\.toml", line) or "/" in found[1]):
            folder = self._path(self.top, found[1].removesuffix("pyproject.toml"))
            if not folder.is_relative_to(self.top) or not os.path.isdir(folder):
                return False
            project = self._own if folder == self.top else manifest.read(folder)
            extras = found[2] or ""
        else:
            # A published copy of the project must not take the place of the tree's.
            own = {name_of(it.name): it for it in (self._own, *self.projects.values()) if it.name}
            if name_of(line) not in own:
                return False
            project, extras = own[name_of(line)], "".join(re.findall(r"^[\w. -]+\[(.*?)\]", line))
        names = re.findall(r"[\w.-]+", extras)
        if project.is_package:
            self._add_project(project, names)
        elif names:
            check_known("extra", names[0], [])
        return True

    def _take_line(self, line: str, folder: Path, origin: str) -> None:
        """`folder` is that of the file which has the line."""
        local = _LOCAL.fullmatch(line)
        if (included := _INCLUDE.fullmatch(line)) and "://" not in line:
            path = self._file_at(folder, included[2], origin)
            if included[1] in ("-r", "--requirement"):
                self._scan(path)
            elif path not in self.inputs:
                constraints = Wanted(self.top, own=self._own)
                constraints.inputs = self.inputs
                constraints._scan(path)
                self.lines.append(f"-c {shlex.quote(str(path))}")
        elif local and local[1] and (path := self._path(folder, local[2])).is_relative_to(self.top):
            self.inputs.append(path)
            self.lines.append(f"-f {shlex.quote(str(path))}")
        elif line:
            if local and line.endswith((".whl", ".zip", ".tar.gz")):
                self.inputs.append(self._file_at(self.top, line, origin))
            try:
                self.lines += [] if self._take_project(line) else [line]
            except Refused as error:
                raise Refused(f"{origin}: {error}") from None

    def _scan(self, path: Path) -> None:
        if path in self._scanned:
            return
        self._scanned.add(path)
        self.inputs.append(path)
        number = 1
        for whole in re.split(r"(?<!\\)\n", manifest.read_text(path)):
            line = re.sub(r"(^|\s)#.*", "", whole.replace("\\\n", "")).strip()
            self._take_line(line, path.parent, f"{path.relative_to(self.top)}, line {number}")
            number += whole.count("\n") + 1

    def add(self, item: str) -> None:
        if _FILE.fullmatch(item):
            self._scan(self._file_at(self.top, item, "requirements"))
        elif os.path.basename(item) in LOCKS:
            self.locks.append(self._file_at(self.top, item, "requirements"))
            self.inputs.append(self.locks[-1])
        elif group := _GROUP.fullmatch(item):
            check_known("dependency group", group[1], self._own.groups)
            self.inputs += self._own.files
            self.lines += [it for it in self._own.group(group[1]) if not self._take_project(it)]
        else:
            self._take_line(item.strip(), self.top, "requirements")

    def requirements(self) -> list[str]:
        """Returns each requirement that is named, with no hashes or options."""
        found = []
        for folder, project in self.projects.items():
            found += project.dependencies
            for name in sorted(self.extras[folder]):
                found += project.extras.get(name, [])
        for line in self.lines:
            line = without_hashes(re.sub(r"^(-e|--editable)[ =]*", "", line))
            found += [] if line.startswith("-") else [line]
        return list(dict.fromkeys(found))
