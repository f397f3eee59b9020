"""Imports the libraries that the checks of evidence need, so that `reflex doctor` can try them."""

import importlib

for _name in ("coverage", "pyflakes", "yaml"):
    try:
        importlib.import_module(_name)
    except ImportError:
        raise RuntimeError(f"{_name} is missing; install Debian's python3-{_name}") from None
