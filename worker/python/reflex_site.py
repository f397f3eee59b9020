"""The `sitecustomize` of a repository's cell, which keeps the tree ahead of any installed copy.

A command may replace PYTHONPATH, or have Python ignore it. This keeps the repository, its packages
and our pytest plugin on the path even then, ahead of the system's packages. It runs under any
Python that a repository asks for, so it keeps to old syntax.
"""

import os
import site
import sys

FOLDERS_FILE = "/sandbox/scratch/python_path"
VENV = "/sandbox/env/python"
# This file names the project's top modules, which must come from the tree or not at all.
HIDDEN_FILE = VENV + "/reflex-hidden"
# The installer sets this variable, since pip and the build backends must not import the tree.
WITHOUT_TREE = "REFLEX_WITHOUT_TREE"


def _read_lines(path: str) -> "list[str]":
    if not os.path.exists(path):
        return []
    with open(path, encoding="utf-8") as file:
        return file.read().splitlines()


def _first_site() -> int:
    return next((n for n, it in enumerate(sys.path) if it.endswith("-packages")), len(sys.path))


def _add_venv() -> None:
    """Gives the environment's packages to a program that names the system's Python."""
    folder = "%s/lib/python%d.%d/site-packages" % (VENV, *sys.version_info[:2])
    if folder not in sys.path and os.path.isdir(folder):
        systems = sys.path[_first_site() :]
        del sys.path[_first_site() :]
        site.addsitedir(folder)
        sys.path += [it for it in systems if it not in sys.path]


def _hide(names: "list[str]") -> None:
    """Path order is not enough: a patch may delete a module, and the finder of an editable install
    is asked only after the whole path. A namespace package is shared, so it is not hidden."""
    folders, usual = [it for it in sys.path if it.endswith("-packages")], sys.path_hooks[-1]

    def hook(folder: str):  # type: ignore[no-untyped-def]
        if folder not in folders:
            raise ImportError
        finder = usual(folder)
        search = finder.find_spec

        def find_spec(name: str, target=None):  # type: ignore[no-untyped-def]
            spec = search(name, target)
            return None if spec and spec.loader and name in names else spec

        setattr(finder, "find_spec", find_spec)
        return finder

    sys.path_hooks.insert(0, hook)
    for folder in folders:
        sys.path_importer_cache.pop(folder, None)


def apply() -> None:
    if sys.prefix in (VENV, sys.base_prefix):  # A test may make an environment of its own.
        _add_venv()
        hidden = _read_lines(HIDDEN_FILE)
        if hidden:
            _hide(hidden)
    place = _first_site()
    sys.path[place:place] = [it for it in _read_lines(FOLDERS_FILE) if it not in sys.path]


if os.path.exists(FOLDERS_FILE) and WITHOUT_TREE not in os.environ:
    apply()
    try:
        __import__("reflex_runners.on_import")  # It makes unittest report each test.
    except ImportError:
        pass
