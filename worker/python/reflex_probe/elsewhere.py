"""Makes a Python import from a mirror of the repository, and never from the repository itself.

Editable installs, PYTHONPATH and links all lead to the repository, which has the new side's code.
"""

from __future__ import annotations

import sys
from importlib import machinery
from typing import Any

_USUAL: Any = (machinery.BuiltinImporter, machinery.FrozenImporter, machinery.PathFinder)


def moved(path: Any, home: str, top: str) -> Any:
    is_inside = isinstance(path, str) and f"{path}/".startswith(f"{home}/")
    return top + path[len(home) :] if is_inside else path


class _Finder:
    """Stands for the finder of an editable install, which knows its files by their whole paths."""

    def __init__(self, theirs: Any, home: str, top: str) -> None:
        self._theirs, self._home, self._top = theirs, home, top

    def __getattr__(self, name: str) -> Any:
        return getattr(self._theirs, name)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec = self._theirs.find_spec(name, path, target)
        origin = spec and moved(spec.origin, self._home, self._top)
        if not spec or origin == spec.origin:
            return spec
        from importlib.util import spec_from_file_location

        return spec_from_file_location(name, origin)


def lead_imports(home: str, top: str) -> None:
    """From now on, what would be imported from the folder `home` comes from `top`."""
    usual = sys.path_hooks[-1]

    def hook(folder: str) -> Any:
        if moved(folder, home, top) == folder:
            raise ImportError
        return usual(moved(folder, home, top))

    sys.path[:] = [moved(it, home, top) for it in sys.path]
    sys.path_hooks.insert(0, hook)
    for folder in [it for it in sys.path_importer_cache if moved(it, home, top) != it]:
        del sys.path_importer_cache[folder]
    for place, finder in enumerate(sys.meta_path):
        is_ours = type(finder).__module__.startswith("reflex_")
        if finder not in _USUAL and hasattr(finder, "find_spec") and not is_ours:
            sys.meta_path[place] = _Finder(finder, home, top)
