"""The `sitecustomize` of a repository's cell.

A command may replace PYTHONPATH, or have Python ignore it. This keeps the repository, its packages
and our pytest plugin on the path even then, ahead of the system's packages.
"""

import os
import sys

FOLDERS_FILE = "/sandbox/scratch/python_path"


def _extend_path() -> None:
    with open(FOLDERS_FILE) as file:
        missing = [folder for folder in file.read().splitlines() if folder not in sys.path]
    place = next((n for n, it in enumerate(sys.path) if it.endswith("-packages")), len(sys.path))
    sys.path[place:place] = missing


if os.path.exists(FOLDERS_FILE):
    _extend_path()
