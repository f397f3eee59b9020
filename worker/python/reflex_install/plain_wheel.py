"""Makes an editable wheel of a pure project without its build backend, from its manifest alone.

This serves a project that names no backend, and a worker that cannot get the backend. The wheel has
the metadata and the scripts, and no generated file.
"""

import re
import zipfile
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import InvalidVersion, Version

from reflex_install import Refused
from reflex_install.manifest import Project

_ABOUT_WHEEL = ["Wheel-Version: 1.0", "Root-Is-Purelib: true", "Tag: py3-none-any"]


def _requires_dist(text: str, extra: str | None) -> str:
    try:
        wanted = Requirement(text)
    except InvalidRequirement:
        raise Refused(f"the project's dependency {text} is not a valid requirement") from None
    markers = [f"({wanted.marker})"] if wanted.marker else []
    markers += [f'extra == "{extra}"'] if extra else []
    wanted.marker = None
    return f"Requires-Dist: {wanted}" + (f" ; {' and '.join(markers)}" if markers else "")


def write(project: Project, folder: Path) -> Path:
    name = project.name or project.folder.name
    try:
        version = str(Version(project.version or "0"))
    except InvalidVersion:
        version = "0"
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    metadata += [_requires_dist(it, None) for it in project.dependencies]
    for extra, wanted in project.extras.items():
        metadata += [f"Provides-Extra: {extra}", *(_requires_dist(it, extra) for it in wanted)]
    points = []
    for group, entries in project.entry_points.items():
        points += [f"[{group}]", *(f"{key} = {value}" for key, value in entries.items())]

    stem = f"{re.sub(r'[^A-Za-z0-9]+', '_', name)}-{version}"
    files: dict[str, list[str]] = {
        f"{stem}.pth": list(map(str, project.import_roots())),
        f"{stem}.dist-info/METADATA": metadata,
        f"{stem}.dist-info/entry_points.txt": points,
        f"{stem}.dist-info/WHEEL": _ABOUT_WHEEL,
        f"{stem}.dist-info/RECORD": [],
    }
    path = folder / f"{stem}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        for inside, lines in files.items():
            wheel.writestr(inside, "".join(f"{line}\n" for line in lines))
    return path
