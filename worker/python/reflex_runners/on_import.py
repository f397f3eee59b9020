"""Every Python of a command imports this as it starts, so that unittest reports its results.

Unless the job has more for it to do, it imports nothing until the program itself imports unittest.
"""

import os
import sys

from reflex_runners import PROBE_FOLDER, WATCH

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Finder:
    def find_spec(self: "Any", name: str, path: object = None, target: object = None) -> "Any":
        if name != "unittest":
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name)
        if not spec or not spec.loader:
            return None
        execute = spec.loader.exec_module

        def exec_module(module: "Any") -> None:
            if self in sys.meta_path:
                sys.meta_path.remove(self)
            execute(module)
            if hasattr(module, "TextTestRunner"):
                from reflex_runners import unittest_hooks

                unittest_hooks.install()
                if os.path.exists(PROBE_FOLDER):
                    from reflex_probe import unittest_runner

                    unittest_runner.install()

        setattr(spec.loader, "exec_module", exec_module)
        return spec


if sys.version_info >= (3, 8):
    sys.meta_path.insert(0, _Finder())
    if os.path.exists(WATCH):
        from reflex_runners import reach

        reach.begin()
    if os.path.exists(PROBE_FOLDER):
        from reflex_probe import startup

        startup.join()
