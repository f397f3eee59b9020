"""Imports pytest and all its built-in plugins, so that a zygote holds them for its cells."""

import importlib

try:
    import pytest
    from _pytest.config import default_plugins
except ImportError:
    raise RuntimeError("pytest is missing; install Debian's python3-pytest") from None

__all__ = ["pytest"]

for _plugin in default_plugins:
    importlib.import_module(f"_pytest.{_plugin}")
for _module in ("faulthandler", "pdb"):  # The plugins import these later.
    importlib.import_module(_module)
