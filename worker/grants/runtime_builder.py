"""Finds or builds the packages for a set of requirements. The worker runs this, outside any cell.

The argument has a requirement on each line. RUNTIMES is the folder to build in, and WHEELS a folder
or an index; either may be empty. Only wheels are installed, so no package's code runs here.

It prints "ok", the folder (empty if the system's Python has it all) and the versions, a line each;
or else what went wrong.
"""

import fcntl
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

_NAME = r"[A-Za-z0-9][A-Za-z0-9._-]*"
# Never a URL, a path or an option. The inspect job says so first, but a cell's word is not trusted.
_REQUIREMENT = re.compile(rf"({_NAME})(\[[\w.,-]*\])?([<>=!~][<>=!~\w.*+,-]+)?")
_ARCHIVES = (".whl", ".zip", ".tar", ".gz", ".tgz", ".bz2", ".tbz", ".xz", ".txz", ".lz", ".lzma")
_WHEELS = os.environ["WHEELS"]


class _Unavailable(Exception):
    pass


def _canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _name_in(requirement: str) -> str:
    match = _REQUIREMENT.fullmatch(requirement)
    if not match or requirement.partition("[")[0].lower().endswith(_ARCHIVES):
        raise _Unavailable("write each as NAME or NAME==VERSION")
    return _canonical(match[1])


def _source() -> dict[str, str]:
    if "://" in _WHEELS:
        return {"PIP_INDEX_URL": _WHEELS}
    return {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": Path(_WHEELS).as_uri() if _WHEELS else ""}


def _pip_install(*arguments: str) -> str:
    environment = {
        **_source(),
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_BREAK_SYSTEM_PACKAGES": "1",  # it installs nothing there
        "LANG": "C.UTF-8",
    }
    options = ["-q", "--no-input", "--no-cache-dir", "--disable-pip-version-check", "--retries=1"]
    command = [sys.executable, "-I", "-m", "pip", "install", "--only-binary=:all:", *options]
    with tempfile.TemporaryDirectory() as empty:
        done = subprocess.run(
            [*command, *arguments], env=environment, cwd=empty, capture_output=True, text=True
        )
    if done.returncode:
        errors = re.findall(r"^ERROR: (.*)", done.stderr, re.MULTILINE) or [done.stderr.strip()]
        advice = "add a wheel to REFLEX_WHEELS" if _WHEELS else "no REFLEX_WHEELS is set"
        raise _Unavailable(f"{errors[0][-400:]}; {advice}")
    return done.stdout


def _missing(requirements: list[str]) -> list[str]:
    """What pip would add to the system's Python, each with its version."""
    report = json.loads(_pip_install("--dry-run", "--report=-", *requirements))
    found = (each["metadata"] for each in report["install"])
    return sorted(f"{each['name']}=={each['version']}" for each in found)


def _versions(names: list[str], folder: Path | None) -> str:
    built = metadata.distributions(path=[str(folder)] if folder else [])
    found = {_canonical(each.metadata["Name"]): each.version for each in built}
    found |= {name: metadata.version(name) for name in names if name not in found}
    return " ".join(f"{name}=={version}" for name, version in sorted(found.items()))


def _build(requirements: list[str], home: str) -> Path | None:
    folder = Path(home, hashlib.sha256(repr((sys.version, requirements)).encode()).hexdigest()[:32])
    if home and folder.exists():
        return folder
    missing = _missing(requirements)
    if not missing:
        return None
    if not home:
        raise _Unavailable("no REFLEX_RUNTIME_DIR is set to install them in")
    with open(folder.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            draft = folder.with_suffix(".new")
            shutil.rmtree(draft, ignore_errors=True)
            _pip_install("--no-deps", f"--target={draft}", *missing)
            draft.rename(folder)
    return folder


def main() -> None:
    requirements = sys.argv[1].splitlines()
    try:
        names = list(map(_name_in, requirements))
        folder = _build(requirements, os.environ["RUNTIMES"])
        print("ok", folder or "", _versions(names, folder), sep="\n")
    except (_Unavailable, OSError, metadata.PackageNotFoundError) as error:
        print(f"no worker can provide {', '.join(requirements)[:300]}: {error}")


if __name__ == "__main__":
    main()
