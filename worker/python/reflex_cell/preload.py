"""Which imports a zygote may hold for its cells, and loading them."""

import os
import sys

# Known to start no thread and to keep no state that would make one run like the next.
_PACKAGES = {"numpy", "reflex_sandbox"}
# Importing these does something.
_UNFIT = {"antigravity", "this", "idlelib", "tkinter", "turtle", "turtledemo", "rlcompleter"}

_RUNTIME = "/runtime"

_loaded_anyway: set[str] = set(sys.builtin_module_names)


def is_worthwhile(name: str) -> bool:
    """For a module that a reflex imports. A user's own never qualifies."""
    parts = name.split(".")
    fit = parts[0] in _PACKAGES or parts[0] in sys.stdlib_module_names - _UNFIT
    runs_on_import = {"__main__", "setup", "tests", "distutils", "f2py"}.intersection(parts)
    return fit and not runs_on_import and name not in _loaded_anyway


def load(names: list[str]) -> None:
    _loaded_anyway.update(sys.modules)
    pinned = os.listdir(_RUNTIME) if os.path.isdir(_RUNTIME) else []
    for name in names:
        try:
            if name.partition(".")[0] not in pinned:
                __import__(name)
        except ImportError:
            pass  # The run that wants it gets the error itself, with its own traceback.
    if len(os.listdir("/proc/self/task")) > 1:
        raise RuntimeError("an import started a thread, which would not survive a fork")

    # Only now, since a zygote still has the privileges that build a cell, and a reflex chose these.
    if pinned:
        sys.path.insert(
            next(n for n, path in enumerate(sys.path) if "lib-dynload" in path) + 1, _RUNTIME
        )

    if "numpy.random" in sys.modules:
        os.register_at_fork(after_in_child=_reseed_numpy)


def _reseed_numpy() -> None:
    """`random` reseeds itself after a fork; NumPy's global generator does not."""
    if not sys.argv[0].endswith(".py"):  # not in the reflex's own children, which keep its seed
        sys.modules["numpy.random"].seed()
