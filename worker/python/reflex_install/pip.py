"""Runs pip, or another program of a virtual environment, and finds the cause of a failure."""

import os
import re
from pathlib import Path
from subprocess import PIPE, STDOUT, Popen

from reflex_install.items import name_of

_MISSING = "no index has "
ADVICE = "add a wheel to REFLEX_WHEELS, or let the set-up reach an index"
# With these options pip takes the newest versions, as it does in an empty environment.
NEWEST = ("--upgrade", "--upgrade-strategy=eager")


def has_index() -> bool:
    return "PIP_INDEX_URL" in os.environ


def has_source() -> bool:
    """Returns whether there is anywhere to get a package from."""
    return has_index() or "PIP_FIND_LINKS" in os.environ


def try_python(
    venv: Path,
    *arguments: str | Path,
    folder: Path | None = None,
    is_quiet: bool = False,
    variables: dict[str, str] = {},
) -> str | None:
    """Returns None, or the cause of the failure. With `is_quiet`, only a failure is logged."""
    command: list[str | Path] = [venv / "bin/python", "-I", *arguments]
    environment = {**os.environ, "PATH": f"{venv}/bin:{os.environ['PATH']}", **variables}
    said = ""
    with Popen(command, cwd=folder, env=environment, stdout=PIPE, stderr=STDOUT) as child:
        for line in (it.decode(errors="replace") for it in child.stdout or ()):
            said += line
            print("" if is_quiet else line, end="", flush=True)
    if not child.returncode:
        return None
    print(said if is_quiet else "", end="", flush=True)
    return _cause_in(said)


def _cause_in(said: str) -> str:
    if missing := re.search(r"No matching distribution found for ([^;\n]*)", said):
        return f"{_MISSING}{missing[1]}; {ADVICE}"
    # pip reports a locked version that it cannot find as a conflict.
    if locked := re.search(r"The user requested \(constraint\) ([^;\n]*)", said):
        return f"{_MISSING}{locked[1]}, or that conflicts with another requirement; {ADVICE}"
    causes = re.findall(r"(?m)^\s*(?:ERROR: (.+)|(\S+:\d+: (?:fatal )?error: .+))", said)
    raised = re.findall(r"(?m)^(?:[\w.]+\.\w+|\w*Error|error): .+", said)
    causes = ["".join(it) for it in causes] or raised[-1:]
    return str((causes or said.strip().splitlines()[-1:] or ["it gave no reason"])[0])


def lacks(cause: str, requirement: str) -> bool:
    """Returns whether the cause of a failure is that this package could not be found."""
    return cause.startswith(_MISSING) and name_of(cause[len(_MISSING) :]) == name_of(requirement)


def try_install(venv: Path, *arguments: str | Path, **variables: str) -> str | None:
    # Checking the system's packages for conflicts would take half of pip's time.
    words = ("-m", "pip", "install", "--no-warn-conflicts")
    return try_python(venv, *words, *arguments, variables=variables)
