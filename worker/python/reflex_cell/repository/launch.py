"""Starts the command job's command, as a child that cannot reach the job's own process."""

import itertools
import os
import re
import signal
import subprocess
import sys
from pathlib import Path
from typing import IO, NoReturn

import _reflex

import reflex_pytest
import reflex_site
from reflex_cell.repository import SCRATCH, TOP, tree
from reflex_cell.warm_pytest import pytest

_RUNTIME = Path("/runtime")
_SUPPORT = str(Path(reflex_pytest.__file__).parents[1])
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_PYTEST = re.compile(r"(?:python3? -m )?(?:pytest|py\.test)(?:-3)?")
NOT_EXECUTABLE, NOT_FOUND = 126, 127


def _module_folders() -> list[Path]:
    return [*tree.import_roots(), *([_RUNTIME] if _RUNTIME.exists() else [])]


def _install_plugin() -> str:
    """Returns a folder from which pytest loads our plugin unasked, as that of any package."""
    name = reflex_pytest.__name__
    about = SCRATCH / f"plugin/{name}-1.dist-info"
    about.mkdir(parents=True)
    (about / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
    (about / "entry_points.txt").write_text(f"[pytest11]\n{name} = {name}\n")
    return str(about.parent)


def _environment(variables: dict[str, str]) -> dict[str, str]:
    programs = SCRATCH / "bin"  # so that `python` is the one that the runtime was built for
    programs.mkdir(parents=True)
    for name in ("python", "python3"):
        (programs / name).symlink_to(sys.executable)
    toolchains = [f"{folder}/bin" for folder in os.environ["REFLEX_TOOLCHAINS"].split(":")[1:]]
    path = [
        str(programs),
        f"{_RUNTIME}/bin",
        *toolchains,
        "/usr/local/bin",
        "/usr/bin",
        "/usr/sbin",
    ]
    folders = [*map(str, _module_folders()), _SUPPORT]
    Path(reflex_site.FOLDERS_FILE).write_text("\n".join([*folders, _install_plugin()]))
    environment = {**os.environ, "PATH": ":".join(path), "CI": "true", "PWD": str(TOP), **variables}

    def with_given(name: str, ours: list[str], separator: str) -> str:
        return separator.join([*ours, *filter(None, [variables.get(name)])])

    return environment | {
        "PYTHONPATH": with_given("PYTHONPATH", folders, ":"),
        "PYTEST_PLUGINS": with_given("PYTEST_PLUGINS", [reflex_pytest.__name__], ","),
        "PYTHONUNBUFFERED": "1",
    }


def _after_pytest(command: list[str]) -> list[str] | None:
    length = next((n for n in (1, 3) if _PYTEST.fullmatch(" ".join(command[:n]))), 0)
    return command[length:] if length else None


def is_pytest(command: list[str]) -> bool:
    return _after_pytest(list(itertools.dropwhile(_ASSIGNMENT.fullmatch, command))) is not None


def _pytest_arguments(command: list[str], variables: dict[str, str]) -> list[str] | None:
    """Returns pytest's arguments if a fork of this process can stand in for a new pytest, or None.

    A fork cannot if the variables would change how Python starts. Nor can it if a module is loaded
    that the repository or its packages would replace, since the tests would then pass or fail by
    the wrong code.
    """
    if any(re.match("PYTHON|PATH$|LD_|LC_|LANG$|TZ$", name) for name in variables):
        return None
    loaded = {name.partition(".")[0] for name in sys.modules} | {"sitecustomize", "usercustomize"}
    offered = {name.partition(".")[0] for it in _module_folders() for name in os.listdir(it)}
    return None if loaded & offered else _after_pytest(command)


def _become_pytest(arguments: list[str], environment: dict[str, str]) -> NoReturn:
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))
    _reflex.set_private(False)
    os.chdir(TOP)
    os.environ.update(environment)
    sys.path = [*map(str, _module_folders()), *(it for it in sys.path if it != "/sandbox")]
    sys.argv = ["pytest", *arguments]
    sys.dont_write_bytecode = False
    sys.exit(pytest.console_main())


def _start(command: list[str], environment: dict[str, str], output: IO[bytes] | None) -> int:
    try:
        return subprocess.run(command, cwd=TOP, env=environment, stdout=output).returncode
    except OSError as error:
        print(f"cannot start {command[0]}: {error.strerror}", file=sys.stderr)
        return NOT_FOUND if isinstance(error, FileNotFoundError) else NOT_EXECUTABLE


def run(command: list[str], variables: dict[str, str], output: IO[bytes] | None = None) -> int:
    """Returns the command's exit status, or minus its signal, once all that it started is dead."""
    while len(command) > 1 and (assignment := _ASSIGNMENT.fullmatch(command[0])):
        command, variables = command[1:], {**variables, assignment[1]: assignment[2]}
    environment = _environment(variables)
    arguments = None if output else _pytest_arguments(command, variables)
    _reflex.set_private(True)
    if arguments is None:
        status = _start(command, environment, output)
    elif child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    else:
        _become_pytest(arguments, environment)
    try:
        os.kill(-1, signal.SIGKILL)
    except ProcessLookupError:
        pass
    return status
