"""Imports all that an evidence job may use, so that a zygote holds it.

Otherwise every job would import them again, and so would each of its children.
"""

import importlib
import pkgutil
from contextlib import suppress

import reflex_probe
from reflex_cell import evidence

_ENTRIES = ("patch_job", "patch_subject", "reflex_job", "reflex_subject")
_LIBRARIES = ("asyncio", "ctypes", "pyflakes.checker", "tomllib", "yaml")


def load() -> None:
    packages = (evidence, reflex_probe)
    ours = [it.name for p in packages for it in pkgutil.walk_packages(p.__path__, f"{p.__name__}.")]
    for name in (*_LIBRARIES, *(it for it in ours if not it.endswith(_ENTRIES))):
        with suppress(ImportError):  # The check that needs it will say so.
            importlib.import_module(name)
