"""Tells whether a project, as the layer has it installed, also fits the tree at hand.

A layer serves every tree with the same set-up inputs, but a project's version, its generated files
and its extensions depend on more. So the set-up records what the build backend looked at. A job
whose tree agrees in all of that takes the layer's install, and any other builds the project again.
"""

import hashlib
import json
import os
import shutil
import subprocess
from dataclasses import asdict, dataclass, field
from pathlib import Path

_FILE = "reflex-projects.json"
_GENERATED = "reflex-generated"
# These say how much of a file the install depends on.
WHOLE, VERSION_LINES, PRESENCE = "whole", "version lines", "presence"


@dataclass
class Record:
    name: str
    # Why the project's backend could not be had, if that is so.
    lack: str | None = None
    is_isolated: bool = False  # Whether the backend does without the system's packages.
    # It is False if the build cannot be foreseen from the fields below, as when a compiler ran.
    is_reusable: bool = True
    files: dict[str, list[str]] = field(default_factory=dict)  # The part and its hash, by path.
    git: str | None = None  # What git said of the commit, if the version depends on that.
    generated: list[str] = field(default_factory=list)  # The files that it wrote in the tree.
    is_in_place: bool = True  # Whether those files are in the tree now.


def load(venv: Path) -> dict[str, Record]:
    """Returns the records by their projects' folders."""
    found = json.loads((venv / _FILE).read_bytes()) if (venv / _FILE).exists() else {}
    return {folder: Record(**fields) for folder, fields in found.items()}


def save(venv: Path, records: dict[str, Record]) -> None:
    (venv / _FILE).write_text(json.dumps({folder: asdict(it) for folder, it in records.items()}))


def version_lines(path: str) -> bytes:
    return b"\n".join(it for it in Path(path).read_bytes().splitlines() if b"version" in it.lower())


def digest(path: str, part: str) -> str:
    if not os.path.isfile(path) or part == PRESENCE:
        return str(os.path.isfile(path))
    content = version_lines(path) if part == VERSION_LINES else Path(path).read_bytes()
    return hashlib.sha256(content).hexdigest()


def describe_commit(folder: str | Path) -> str:
    command = ["git", "--no-optional-locks", "describe", "--tags", "--long", "--dirty", "--always"]
    return subprocess.run(command, cwd=folder, capture_output=True).stdout.decode(errors="replace")


def remove_from(top: Path, path: Path) -> None:
    """Removes a file of the tree, and the folders that this leaves empty."""
    path.unlink(missing_ok=True)
    while (path := path.parent) != top and path.is_dir() and not any(path.iterdir()):
        path.rmdir()


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    shutil.copy(source, target, follow_symlinks=False)


def put_away(venv: Path, top: Path) -> None:
    """Takes the generated files out of the tree, so that no later tree finds them unasked."""
    records = load(venv)
    for record in records.values():
        record.is_in_place = False
        record.generated = [it for it in record.generated if os.path.lexists(top / it)]
        for path in record.generated:
            if record.is_reusable:
                _copy(top / path, venv / _GENERATED / path)
            remove_from(top, top / path)
    save(venv, records)


def _fits(folder: str, record: Record) -> bool:
    return (
        record.is_reusable
        and all(digest(path, part) == known for path, (part, known) in record.files.items())
        and (record.git is None or record.git == describe_commit(folder))
    )


def bring_back(venv: Path, top: Path) -> list[str]:
    """Puts back the generated files that fit this tree. Returns the other projects' folders."""
    records, stale = load(venv), []
    for folder, record in records.items():
        try:
            if not record.is_in_place and _fits(folder, record):
                for path in record.generated:
                    _copy(venv / _GENERATED / path, top / path)
                record.is_in_place = True
        except OSError:  # The tree has something else in the way, and the backend will say so.
            pass
        stale += [] if record.is_in_place else [folder]
    if any(it.generated for it in records.values()):
        save(venv, records)
    return stale
