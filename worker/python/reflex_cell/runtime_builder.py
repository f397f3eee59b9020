"""Installs the packages that a reflex or a box requires, or checks those that are installed.

worker/grants/runtime_cell.c runs this in a cell of its own, and keeps what it leaves in
/sandbox/packages. Only wheels are installed, and pip gets them through the cell's proxy.
"""

import json
import os
import re
import subprocess
import sys
from importlib import metadata
from typing import Any

from packaging.requirements import Requirement

from reflex_cell.repository import network

_NEW = "/sandbox/packages"
_BUILT = "/runtime"
_NAME = r"[A-Za-z0-9][A-Za-z0-9._-]*"
# Never a URL, a path or an option. The inspect job says so first, but a cell's word is not trusted.
_REQUIREMENT = re.compile(rf"({_NAME})(\[[\w.,-]*\])?([<>=!~][<>=!~\w.*+,-]+)?")
_ARCHIVES = (".whl", ".zip", ".tar", ".gz", ".tgz", ".bz2", ".tbz", ".xz", ".txz", ".lz", ".lzma")


class _Unavailable(Exception):
    pass


def _canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _check_form(requirement: str) -> None:
    is_archive = requirement.partition("[")[0].lower().endswith(_ARCHIVES)
    if is_archive or not _REQUIREMENT.fullmatch(requirement):
        raise _Unavailable("write each as NAME or NAME==VERSION")


def _pip_install(*arguments: str) -> str:
    environment = {
        **network.variables(),
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_BREAK_SYSTEM_PACKAGES": "1",  # It installs nothing there.
        "LANG": "C.UTF-8",
    }
    has_wheels = "PIP_INDEX_URL" in environment or "PIP_FIND_LINKS" in environment
    options = ["-q", "--no-input", "--no-cache-dir", "--retries=1"]
    options += [] if has_wheels else ["--no-index"]
    command = [sys.executable, "-I", "-m", "pip", "install", "--only-binary=:all:", *options]
    done = subprocess.run([*command, *arguments], env=environment, capture_output=True, text=True)
    if done.returncode:
        errors = re.findall(r"^ERROR: (.*)", done.stderr, re.MULTILINE) or [done.stderr.strip()]
        advice = "add a wheel to REFLEX_WHEELS" if has_wheels else "no REFLEX_WHEELS is set"
        raise _Unavailable(f"{errors[0][-400:]}; {advice}")
    return done.stdout


def _install(requirements: list[str], has_home: bool) -> bool:
    """Installs what the system's Python lacks, and returns whether there was any."""
    report = json.loads(_pip_install("--dry-run", "--report=-", *requirements))
    found = (each["metadata"] for each in report["install"])
    missing = sorted(f"{each['name']}=={each['version']}" for each in found)
    if missing and not has_home:
        raise _Unavailable("no REFLEX_RUNTIME_DIR is set to install them in")
    if missing:
        _pip_install("--no-deps", f"--target={_NEW}", *missing)
    return bool(missing)


def _is_wanted(need: Requirement, extras: set[str]) -> bool:
    return not need.marker or any(need.marker.evaluate({"extra": each}) for each in {"", *extras})


def _versions(requirements: list[str], folder: str, built_in: str | None) -> list[str]:
    """NAME==VERSION for all that they bring, whether it is in the folder or the system's."""
    path = [folder, *sys.path]
    found: dict[str, str] = {}
    seen = set()
    needs = list(map(Requirement, requirements))
    for place, need in enumerate(needs):
        name = _canonical(need.name)
        package = next(iter(metadata.distributions(name=name, path=path)), None)
        if not package or (
            place < len(requirements)
            and not need.specifier.contains(package.version, prereleases=True)
        ):
            raise _Unavailable(
                f"{need} is no longer installed; remove {built_in} to have it built again"
            )
        found[name] = package.version
        if (name, *need.extras) not in seen:
            seen.add((name, *need.extras))
            further = map(Requirement, package.requires or ())
            needs += (each for each in further if _is_wanted(each, need.extras))
    return sorted(f"{name}=={version}" for name, version in found.items())


def run(text: str, built_in: str | None, has_home: bool) -> dict[str, Any]:
    """`text` has a requirement on each line. If they are installed already, `built_in` is the
    worker's name for the folder that this cell has as /runtime."""
    sys.path[:] = [it for it in sys.path if it != _BUILT]  # Nothing of a package may run here.
    requirements = text.splitlines()
    try:
        for requirement in requirements:
            _check_form(requirement)
        is_new = not built_in and _install(requirements, has_home)
        versions = _versions(requirements, _BUILT if built_in else _NEW, built_in)
        return {"is_new": is_new, "versions": " ".join(versions)}
    except (_Unavailable, OSError, ValueError) as error:
        return {"failure": str(error)}
