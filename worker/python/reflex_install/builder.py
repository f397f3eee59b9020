"""Installs a project of the tree in place, with its own build backend.

The backends have a virtual environment of their own, which stays in the layer, since a later tree
is built with no network. records.py keeps what each build depended on.
"""

import json
import os
import re
import subprocess
import tempfile
import zipfile
from pathlib import Path
from typing import Any

from reflex_install import WARNINGS, Refused
from reflex_install import append_lines, manifest, pip, plain_wheel, records
from reflex_install.manifest import Project
from reflex_install.records import Record

_PROSE = re.compile(r"(?i)(readme|licen[cs]e|copying|authors|notice)[^/]*(?<!\.py)")
_VERSION_FILE = re.compile(r"(?i)[^/]*(version|about|meta|__init__)[^/]*")
# The output of these programs depends on no file of the tree.
_HARMLESS = re.compile(r"(\S*/)?(git|hg|uname|file|ldconfig|lsb_release)\b")
# In these words, the backends say that a tree is not laid out as a package, or has no version.
_NOT_BUILDABLE = re.compile(
    "Multiple top-level|Unable to determine which files|No file/folder found"
    "|unable to detect version"
)
_LEFTOVER = re.compile(r"\.egg-info/|(^|/)__pycache__/")


def stamps(top: Path) -> dict[str, int]:
    """Returns each file's time of change, leaving out what belongs to other tools."""
    found: dict[str, int] = {}
    for folder, folders, names in os.walk(top):
        if "pyvenv.cfg" in names:
            folders[:], names = [], []
        folders[:] = [it for it in folders if it not in (".git", "node_modules")]
        prefix = f"{folder}/"[len(str(top)) + 1 :]
        found |= {prefix + it: os.lstat(f"{folder}/{it}").st_mtime_ns for it in names}
    return found


def _part_of(path: str, wheel: Path) -> str:
    """Returns how much of a file, which the backend has read, the install depends on."""
    name, version = os.path.basename(path), wheel.name.split("-")[1]
    if _PROSE.fullmatch(name):
        return records.PRESENCE
    if not name.endswith(".py") or name == "setup.py" or not os.path.isfile(path):
        return records.WHOLE
    with zipfile.ZipFile(wheel) as archive:
        is_copied = any(os.path.basename(it) == name for it in archive.namelist())
    quoted = rf"['\"]{re.escape(version)}['\"]".encode()
    has_version = re.search(quoted, records.version_lines(path))
    return records.VERSION_LINES if has_version and not is_copied else records.WHOLE


class Builder:
    def __init__(self, top: Path, venv: Path, scratch: Path) -> None:
        self._top, self._venv, self._scratch = top, venv, scratch
        self._backends = venv.with_name(f"{venv.name}-build")

    def _call(self, project: Project, record: Record, hook: str) -> dict[str, Any]:
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        script = Path(__file__).with_name("backend.py")
        words = ("-B", str(script), hook, str(folder), project.backend, *project.backend_path)
        variables = {"REFLEX_ISOLATED": "1" if record.is_isolated else ""}
        cause = pip.try_python(
            self._backends, *words, folder=project.folder, is_quiet=True, variables=variables
        )
        if cause:
            raise Refused(cause)
        return {**json.loads((folder / "answer.json").read_bytes()), "folder": folder}

    def _fetch(self, record: Record, requirements: list[str]) -> None:
        """Takes the system's packages only if it must, since old ones can upset a new backend. The
        versions that are pinned for the tests do not bind the backend."""
        if requirements and record.is_isolated:
            words = ("--ignore-installed", *requirements)
            record.is_isolated = not pip.try_install(self._backends, *words, PIP_CONSTRAINT="")
        if requirements and not record.is_isolated:
            record.lack = pip.try_install(self._backends, *requirements, PIP_CONSTRAINT="")

    def _build(self, project: Project, record: Record, fetches: bool) -> Path:
        if not self._backends.exists():
            options = ("--system-site-packages", "--without-pip", self._backends)
            subprocess.run([self._venv / "bin/python", "-Im", "venv", *options], check=True)
        if fetches:
            # A setup.py that declares no build requirements may count on the system's packages.
            record.is_isolated = pip.has_source() and project.backend != manifest.LEGACY_BACKEND
            self._fetch(record, project.build_requires)
            if not record.lack:  # Otherwise the worker's own version of the backend may still do.
                self._fetch(record, self._call(project, record, "requires")["result"])
        commit = None if project.version else records.describe_commit(project.folder)
        answer = self._call(project, record, "build")
        wheel: Path = answer["folder"] / answer["result"]
        for path in answer["read"]:
            if path.startswith(f"{self._top}/") and "/.git/" not in path:
                record.files[path] = [part := _part_of(path, wheel), records.digest(path, part)]
        asks_git = any(re.match(r"(\S*/)?git\b", it) for it in answer["started"])
        record.git = commit if asks_git or any("/.git/" in it for it in answer["read"]) else None
        record.is_reusable = not project.is_compiled and all(
            map(_HARMLESS.match, answer["started"])
        )
        return wheel

    def _note_written(self, record: Record, before: dict[str, int]) -> None:
        for path, stamp in stamps(self._top).items():
            if before.get(path) == stamp:
                continue
            if path in before:  # The backend may have read what it then replaced.
                record.is_reusable &= f"{self._top}/{path}" not in record.files
            if _LEFTOVER.search(path):
                records.remove_from(self._top, self._top / path)
            else:
                record.generated.append(path)
                # Any other file may have been made from a folder's listing.
                record.is_reusable &= bool(_VERSION_FILE.fullmatch(os.path.basename(path)))
        record.files = {k: v for k, v in record.files.items() if not _LEFTOVER.search(k)}

    def _wheel(self, project: Project, record: Record, fetches: bool) -> Path:
        if project.has_backend or project.is_compiled:
            try:
                wheel = self._build(project, record, fetches)
                warning = "was built with what the worker has"
            except Refused as error:
                if _NOT_BUILDABLE.search(str(error)):
                    record.lack = str(error)
                    record.git = None if project.version else records.describe_commit(self._top)
                if project.is_compiled or not record.lack:
                    raise Refused(f"cannot build {record.name}: {record.lack or error}") from None
                wheel = plain_wheel.write(project, self._scratch)
                warning = "is installed without its build backend"
            if record.lack and fetches:
                append_lines(self._venv / WARNINGS, f"{record.name} {warning}: {record.lack}")
            return wheel
        return plain_wheel.write(project, self._scratch)

    def install(self, project: Project, fetches: bool) -> None:
        """With `fetches`, this first gets the backend. Otherwise an earlier call has done so."""
        manifest.drop_byte_order_marks(project.folder)
        known, before = records.load(self._venv), stamps(self._top)
        earlier = known.get(str(project.folder))
        record = Record(project.name or project.folder.name)
        if earlier and not fetches:
            record.lack, record.is_isolated = earlier.lack, earlier.is_isolated
        wheel = self._wheel(project, record, fetches)
        if earlier and earlier.is_in_place:
            before = {path: it for path, it in before.items() if path not in earlier.generated}
        self._note_written(record, before)
        record.name = wheel.name.split("-")[0]
        if cause := pip.try_install(self._venv, "-q", "--no-deps", "--force-reinstall", wheel):
            raise Refused(f"cannot install {record.name}: {cause}")
        records.save(self._venv, known | {str(project.folder): record})
