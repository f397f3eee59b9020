"""The program `reflex-install`, with which a set-up installs a Python repository and its packages.

pip resolves and installs, and each project's own backend builds it. This package decides what they
are asked for. It runs under the worker's plain Python, so it imports nothing of reflex_cell. The
survey reads the same files with manifest.py and items.py, which execute nothing of the tree.
"""

from pathlib import Path

PROGRAM = "reflex-install"
# The program leaves its warnings, and the requirements that it was asked for, in these files of the
# virtual environment. Each has one to a line.
WARNINGS, ASKED = "reflex-warnings", "reflex-asked"


class Refused(Exception):
    """What was asked for cannot be read or installed. The text says why, for a person."""


def read_lines(path: Path) -> list[str]:
    return path.read_text().splitlines() if path.exists() else []


def append_lines(path: Path, *lines: str) -> None:
    with open(path, "a") as file:
        file.writelines(f"{line}\n" for line in lines)
