"""Imports the cell's code for repositories outside a cell, with its paths moved to a test's folder.

That makes a table of many small trees cheap, and lets a test choose what only a flow with two
workers would bring about, such as a set-up's pins.
"""

import contextlib
import importlib
import os
import shutil
import sys
import types
from unittest import mock

from harness import ROOT
from repositories import write


class Outside:
    def __init__(self, folder):
        self.folder, self.top = folder, folder / "repo"
        repository = importlib.import_module("reflex_cell.repository")
        repository.TOP, repository.SCRATCH = self.top, folder / "scratch"
        self.layer = importlib.import_module("reflex_cell.repository.layer")
        self.layer.ENV, self.layer.TOOLS = folder / "env", folder / "env/tools"
        self.tools = importlib.import_module("reflex_cell.repository.tools")
        self.ecosystems = importlib.import_module("reflex_cell.repository.ecosystems")
        self.Unusable = repository.Unusable

    def start(self, files=(), **fields):
        """Empties the stand-in for a cell, gives it a tree, and returns a new environment."""
        for name in ("repo", "scratch", "env", "home"):
            shutil.rmtree(self.folder / name, ignore_errors=True)
            (self.folder / name).mkdir()
        write(self.top, dict(files))
        return self.layer.Environment(**fields)

    def detect(self, name, files, command=None):
        self.start(files)
        return self.ecosystems.load(name).detect(self.ecosystems.Asked(command=command))


@contextlib.contextmanager
def fresh_imports():
    """The cell's modules are imported anew in here, whatever other tests have imported."""
    with (
        mock.patch.dict(sys.modules, _reflex=types.SimpleNamespace(CHANNEL_FD=63)),
        mock.patch.object(sys, "path", [str(ROOT / "worker/python"), *sys.path]),
        mock.patch.object(sys, "dont_write_bytecode", True),
    ):
        for name in list(sys.modules):
            if name.startswith(("reflex_cell", "reflex_install", "reflex_runners", "reflex_probe")):
                del sys.modules[name]
        yield


@contextlib.contextmanager
def outside_a_cell(folder):
    variables = {"REFLEX_TOOLCHAINS": "", "HOME": str(folder / "home")}
    with fresh_imports(), mock.patch.dict(os.environ, variables, clear=True):
        yield Outside(folder.resolve())
