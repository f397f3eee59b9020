"""Imports modules in a zygote, so that its cells need not.

The inspect job asks which of a reflex's imports are worth preloading, and a zygote calls load()
once, as it starts.
"""

import os
import sys

# These packages are known to start no thread, and to keep no state that would make one run like the
# next.
PACKAGES = {"numpy", "reflex_sandbox"}
# Importing any of these has a side effect.
_UNFIT = {"antigravity", "this", "idlelib", "tkinter", "turtle", "turtledemo", "rlcompleter"}

# A zygote imports these packages for the fleet's own jobs. A user may have another release of one.
ONLY_FOR_JOBS = {"pyflakes", "yaml"}

_RUNTIME = "/runtime"

_loaded_anyway: set[str] = set(sys.builtin_module_names)


def is_worthwhile(name: str) -> bool:
    """Returns whether to preload a module that a reflex imports. A user's own never qualifies."""
    parts = name.split(".")
    fit = parts[0] in PACKAGES or parts[0] in sys.stdlib_module_names - _UNFIT
    runs_on_import = {"__main__", "setup", "tests", "distutils", "f2py"}.intersection(parts)
    return fit and not runs_on_import and name not in _loaded_anyway


def is_installed(name: str) -> bool:
    """Returns whether there is a top-level module of this name, without importing it."""
    from importlib.machinery import PathFinder

    return name in sys.stdlib_module_names or bool(PathFinder.find_spec(name))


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

    # The installed packages join the path only after the imports, since a reflex chose them and a
    # zygote still has the privileges that build a cell.
    if pinned:
        sys.path.insert(
            next(n for n, path in enumerate(sys.path) if "lib-dynload" in path) + 1, _RUNTIME
        )

    if "numpy.random" in sys.modules:
        _reseed_numpy_in_cells()


def forget_those_for_jobs() -> None:
    """A fork calls this before it runs a user's code."""
    for name in [it for it in sys.modules if it.partition(".")[0] in ONLY_FOR_JOBS]:
        del sys.modules[name]


def _reseed_numpy_in_cells() -> None:
    """`random` reseeds itself after a fork; NumPy's global generator does not. Its seed() would
    be a tenth of a short run, so the Mersenne Twister's words are filled directly."""
    import ctypes

    generator = sys.modules["numpy.random"].mtrand._rand._bit_generator
    size = generator.state["state"]["key"].nbytes
    words = memoryview((ctypes.c_char * size).from_address(generator.ctypes.state_address)).cast(
        "B"
    )
    assert words == generator.state["state"]["key"].tobytes()

    def reseed() -> None:
        if not sys.argv[0].endswith(".py"):  # The reflex's own children keep its seed.
            words[:] = os.urandom(size)

    os.register_at_fork(after_in_child=reseed)
