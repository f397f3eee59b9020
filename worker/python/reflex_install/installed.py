"""Finds the packages that a virtual environment has, and tells where they came from."""

import json
import re
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote, urlsplit

from packaging.requirements import InvalidRequirement, Requirement

from reflex_install import PROGRAM
from reflex_install.items import name_of

Packages = dict[str, metadata.Distribution]


def site_folder(venv: Path) -> Path:
    return next(venv.glob("lib/python3.*/site-packages")).resolve()


def packages(*folders: Path | str) -> Packages:
    """Returns the first package of each name."""
    found = metadata.distributions(path=list(map(str, folders)))
    return {name_of(it.name): it for it in reversed(list(found)) if "Name" in it.metadata}


def is_ours(package: metadata.Distribution) -> bool:
    """Returns whether builder.py installed it, as a project of the tree."""
    return f"/{PROGRAM}" in (package.read_text("direct_url.json") or "")


def source_folders(venv: Path) -> list[Path]:
    """Returns the folders from which other programs than ours have installed projects."""
    found = []
    for package in packages(site_folder(venv)).values():
        direct = json.loads(package.read_text("direct_url.json") or "{}")  # PEP 610
        found += [Path(unquote(urlsplit(direct["url"]).path))] if "dir_info" in direct else []
    # `setup.py develop` leaves a link to the metadata, with the way from there to setup.py.
    for link in site_folder(venv).glob("*.egg-link"):
        found.append(Path(*link.read_text().splitlines()[:2]).resolve())
    return found


def files_at_top(package: metadata.Distribution) -> set[str]:
    """Returns the names of the modules that a package has put in its site folder."""
    return {re.split("[/.]", it)[0] for it in (package.read_text("RECORD") or "").splitlines()}


def top_modules(package: metadata.Distribution) -> set[str]:
    named = set((package.read_text("top_level.txt") or "").split()) or files_at_top(package)
    return {it for it in named if it.isidentifier() and not it.startswith("__")}


def needed(requirements: list[str], offered: Packages, python: str) -> Packages:
    """Returns the packages that the requirements bring, under that version of Python."""
    platform = {"python_full_version": python, "python_version": python.rpartition(".")[0]}
    found, queue = {}, [(it, "") for it in requirements]
    seen: set[tuple[str, str]] = set()
    for text, extra in queue:
        try:
            need = Requirement(text)
        except InvalidRequirement:
            continue
        name = name_of(need.name)
        applies = not need.marker or need.marker.evaluate(platform | {"extra": extra})
        if applies and name in offered:
            found[name] = offered[name]
            for each in {(name, it) for it in ("", *need.extras)} - seen:
                seen.add(each)
                queue += [(it, each[1]) for it in offered[name].requires or []]
    return found
