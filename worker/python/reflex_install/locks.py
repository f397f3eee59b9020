"""Turns uv.lock or poetry.lock into constraints, by which pip installs the locked versions."""

from pathlib import Path
from typing import Any

from reflex_install.manifest import read_toml, table, texts


def _pin(package: dict[str, Any]) -> str | None:
    """Returns None for a project of the tree, which is installed from its folder."""
    name, source = package.get("name"), table(package, "source")
    if "git" in source:  # uv writes URL?rev=NAME#COMMIT.
        address, _, commit = str(source["git"]).partition("#")
        return f"{name} @ git+{address.partition('?')[0]}@{commit}"
    if source.get("type") == "git":
        return f"{name} @ git+{source.get('url')}@{source.get('resolved_reference')}"
    if source.keys() & {"editable", "virtual", "directory"} or source.get("type") == "directory":
        return None
    return f"{name}=={package['version']}" if "version" in package else None


def _markers(package: dict[str, Any]) -> list[str]:
    """Returns the conditions, of which one must hold for this version to be the locked one."""
    given = package.get("resolution-markers") or package.get("markers")
    return texts(list(given.values()) if isinstance(given, dict) else given)


def constraints(lock: Path) -> list[str]:
    versions: dict[str, list[dict[str, Any]]] = {}
    packages = read_toml(lock).get("package")
    for package in map(table, packages if isinstance(packages, list) else []):
        versions.setdefault(str(package.get("name")), []).append(package)
    found = []
    for alike in versions.values():
        for package in alike:
            # A package is locked more than once if its version depends on the platform. An older
            # poetry.lock does not say how, and then the project's own requirements decide.
            if (pin := _pin(package)) and len(alike) == 1:
                found.append(pin)
            elif pin and (markers := _markers(package)):
                found.append(f"{pin} ; {' or '.join(f'({it})' for it in markers)}")
    return found
