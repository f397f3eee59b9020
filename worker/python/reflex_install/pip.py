"""Runs pip, or another program of a virtual environment, and finds the cause of a failure."""

import os
import re
import subprocess
from pathlib import Path

ADVICE = "add a wheel to REFLEX_WHEELS, or let the set-up reach an index"
# With these options pip takes the newest versions, as it does in an empty environment.
NEWEST = ("--upgrade", "--upgrade-strategy=eager")


def has_index() -> bool:
    return "PIP_INDEX_URL" in os.environ


def has_source() -> bool:
    """Returns whether there is anywhere to get a package from."""
    return has_index() or "PIP_FIND_LINKS" in os.environ


def try_python(
    venv: Path, *arguments: str | Path, folder: Path | None = None, variables: dict[str, str] = {}
) -> str | None:
    """Returns None, or the cause of the failure. All the output goes to the log."""
    command: list[str | Path] = [venv / "bin/python", "-I", *arguments]
    environment = {**os.environ, "PATH": f"{venv}/bin:{os.environ['PATH']}", **variables}
    done = subprocess.run(command, cwd=folder, env=environment, stderr=subprocess.PIPE)
    said = done.stderr.decode(errors="replace")
    print(said, end="", flush=True)
    if not done.returncode:
        return None
    if missing := re.search(r"No matching distribution found for (.*)", said):
        return f"no index has {missing[1]}; {ADVICE}"
    causes = re.findall(r"(?m)^\s*(?:ERROR: (.+)|(\S+:\d+: (?:fatal )?error: .+))", said)
    causes = ["".join(it) for it in causes] or re.findall(r"(?m)^(?:[\w.]*Error|error): .+", said)
    return str((causes or said.strip().splitlines()[-1:] or ["it gave no reason"])[0])


def try_install(venv: Path, *arguments: str | Path) -> str | None:
    return try_python(venv, "-m", "pip", "install", *arguments)
