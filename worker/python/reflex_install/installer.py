"""Has pip install what some items ask for, into the virtual environment.

The tree's projects come first, without their dependencies. Then pip resolves the rest, and is told
to keep those projects, so that no dependency brings a published copy of one.
"""

import os
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path

from reflex_install import ASKED, WARNINGS, Refused
from reflex_install import append_lines, installed, items, locks, manifest, pip, records
from reflex_install.builder import Builder
from reflex_install.items import Wanted

_INDEX_OPTION = re.compile(r"-i\b|--index-url")
# Tests use a plugin of pytest without importing it: by a fixture of its name, or in these ways.
_PLUGIN_USES = {"mock": r"def \w+\([^)]*\bmocker\b", "asyncio": r"async def test"}
_UNTESTED_FOLDER = re.compile(r"(^|/)(docs?|examples?|bench\w*|scripts|tools)/|(nox|fab)file")


class Installer:
    def __init__(self, top: Path, venv: Path, scratch: Path, wants_newest: bool) -> None:
        self._top, self._venv, self._scratch = top, venv, scratch
        self._options = list(pip.NEWEST) if wants_newest and pip.has_source() else []
        self._own: installed.Packages = {}
        self._pins: list[str] = []
        self._locks: dict[str, Path] = {}  # The lock that has each pin.
        self._left_out: list[str] = []

    def _file(self, lines: Iterable[str]) -> str:
        with tempfile.NamedTemporaryFile("w", dir=self._scratch, delete=False) as file:
            file.write("\n".join(lines))
        return file.name

    def _lines(self, wanted: Wanted) -> list[str]:
        """Returns a requirements file that asks for the projects' dependencies and all else."""
        found, known = list(wanted.lines), records.load(self._venv)
        for folder, extras in wanted.extras.items():
            package = self._own[items.name_of(known[str(folder)].name)]
            # An older pip finds an extra only by its own spelling.
            offered: list[str] = package.metadata.get_all("Provides-Extra", [])
            spelled = {items.name_of(it): it for it in offered}
            for extra in extras:
                items.check_known("extra", extra, spelled)
            found.append(f"{package.name}[{','.join(spelled[it] for it in sorted(extras))}]")
        # The index that an operator gave the worker stands in for the one that a file names.
        if "//pypi.org/" not in os.environ.get("PIP_INDEX_URL", "//pypi.org/"):
            found = [it for it in found if not _INDEX_OPTION.match(it)]
        return found

    def _try(self, lines: list[str]) -> str | None:
        """Returns None, or why pip could not install all of a requirements file."""
        # With one hash, pip wants hashes for all that it is given, so those lines go first and
        # alone. An operator's own wheels have other hashes than the published ones.
        if pip.has_index() and any("--hash" in it for it in lines):
            hashed = self._file(it for it in lines if "--hash" in it or re.match("-(?!e|c)", it))
            if cause := pip.try_install(self._venv, "--no-deps", "-r", hashed):
                return cause
        lines = list(map(items.without_hashes, lines))
        if not lines:
            return None
        kept = [f"{it.name}=={it.version}" for it in self._own.values()]
        files = ("-r", self._file(lines), "-c", self._file([*kept, *self._pins]))
        if cause := pip.try_install(self._venv, *self._options, *files):
            return cause + self._about_lock(cause)
        append_lines(self._venv / ASKED, *lines)
        return None

    def _about_lock(self, cause: str) -> str:
        """Returns what to add to the cause of a failure, if a lock chose the missing version."""
        for pin in self._pins:
            if pip.lacks(cause, pin):
                lock = os.path.relpath(self._locks[pin], self._top)
                return (
                    f". {lock} locks its version; --requirements, as in `--requirements .`, goes "
                    "without the lock unless it names it"
                )
        return ""

    def _is_missed(self, requirement: str) -> bool:
        """Returns whether the tree cannot do without the package, and Python has none."""
        module = items.name_of(requirement).removeprefix("python-").replace("-", "_")
        uses = [rf"^(import|from) {re.escape(module)}\b"]
        if (plugin := module.removeprefix("pytest_")) != module:
            uses.append(_PLUGIN_USES.get(plugin, rf"def test\w*\([^)]*\b{re.escape(plugin)}\b"))
        statement = re.compile("|".join(uses), re.MULTILINE)
        paths = (it.relative_to(self._top) for it in self._top.rglob("*.py"))
        tested = (self._top / it for it in paths if not _UNTESTED_FOLDER.search(str(it)))
        if not module or not any(statement.search(manifest.read_text(it)) for it in tested):
            return False
        search = f"import importlib.util as u; raise SystemExit(not u.find_spec({module!r}))"
        return pip.try_python(self._venv, "-c", search) is not None

    def _leave_out(self, requirement: str, cause: str) -> None:
        if self._is_missed(requirement):
            raise Refused(f"cannot install {requirement}, which the code uses: {cause}")
        self._left_out.append(requirement)

    def _install_some(self, lines: list[str], optional: Wanted, cause: str | None) -> None:
        """Installs `lines` and as many optional packages as it can. `cause` kept it from all."""
        hashed = {items.without_hashes(it): it for it in optional.lines}
        lines = lines + [it for it in optional.lines if re.match("-[cf] ", it)]
        rest = optional.requirements()
        # pip names one missing package at a time.
        while cause and (named := [it for it in rest if pip.lacks(cause, it)]):
            self._leave_out(named[0], cause)
            rest.remove(named[0])
            cause = self._try(lines + [hashed.get(it, it) for it in rest])
        if not cause:
            return
        if not rest or (cause := self._try(lines)):
            raise Refused(f"cannot install the requirements: {cause}")
        print("Trying the optional packages one at a time.", flush=True)
        for requirement in rest:
            if cause := self._try([*lines, hashed.get(requirement, requirement)]):
                self._leave_out(requirement, cause)
            else:
                lines.append(requirement)

    def install(self, required: Wanted, optional: Wanted) -> None:
        builder = Builder(self._top, self._venv, self._scratch)
        for project in (required.projects | optional.projects).values():
            builder.install(project, fetches=True)
        present = installed.packages(installed.site_folder(self._venv))
        self._own = {name: it for name, it in present.items() if installed.is_ours(it)}
        self._locks = {it: lock for lock in required.locks for it in locks.constraints(lock)}
        self._pins = [it for it in self._locks if items.name_of(it) not in self._own]

        if not pip.has_source():
            # Only the system's packages can serve, and the tests may not need all the project's.
            optional.projects |= required.projects
            for folder, extras in required.extras.items():
                optional.extras[folder] = optional.extras.get(folder, set()) | extras
            required.extras = {}
        lines = self._lines(required)
        self._install_some(lines, optional, self._try(lines + self._lines(optional)))
        if self._left_out:
            warning = (
                f"the set-up could not install {', '.join(self._left_out)}, so the tests get the "
                f"system's version or none; {pip.ADVICE}"
            )
            append_lines(self._venv / WARNINGS, warning)
