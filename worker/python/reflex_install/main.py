"""The command line of `reflex-install`. It is run at the top of the tree."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from reflex_install import PROGRAM, Refused
from reflex_install.builder import Builder
from reflex_install.installer import Installer
from reflex_install.items import Wanted


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(PROGRAM, description="Installs a Python repository with pip.")
    parser.add_argument("items", nargs="*", help="a project, a file, group:NAME or a package")
    parser.add_argument("--optional", action="append", default=[], help="an item, if it can be had")
    parser.add_argument("--upgrade", action="store_true", help="prefer newer to system packages")
    parser.add_argument("--no-deps", action="store_true", help="install only the projects")
    parser.add_argument("--again", action="store_true", help="the same, and fetch no backend")
    return parser.parse_args()


def main(venv: str, reason_file: str) -> None:
    options, top = _parse(), Path.cwd()
    os.environ.pop("PYTHONPATH", None)
    if "https_proxy" not in os.environ:
        os.environ["PIP_NO_INDEX"] = "1"
    try:
        with tempfile.TemporaryDirectory(prefix=PROGRAM) as scratch:
            required = Wanted(top, options.items)
            if options.no_deps or options.again:
                for project in required.projects.values():
                    Builder(top, Path(venv), Path(scratch)).install(project, not options.again)
            else:
                installer = Installer(top, Path(venv), Path(scratch), options.upgrade)
                installer.install(required, Wanted(top, options.optional))
    except Refused as error:
        Path(reason_file).write_text(str(error))
        sys.exit(str(error))
