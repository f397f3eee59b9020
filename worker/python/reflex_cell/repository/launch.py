"""Starts a repository's command, as a child that cannot reach the job's own process.

The command job calls run(). The evidence job makes children of its own, and gives each a Launch.
"""

import importlib
import itertools
import os
import re
import shlex
import shutil
import site
import subprocess
import sys
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from subprocess import PIPE, STDOUT
from typing import IO, NoReturn

import _reflex

import reflex_pytest
import reflex_site
from reflex_cell import preload, warn
from reflex_cell.repository import SCRATCH, TOP, network, tree
from reflex_cell.repository.layer import TOOLS, Environment, worker_path
from reflex_cell.repository.runners import processes
from reflex_cell.warm_pytest import pytest
from reflex_install import PROGRAM, manifest, read_lines, records
from reflex_runners import reach

SHIMS = SCRATCH / "shims"
_SUPPORT = str(Path(reflex_pytest.__file__).parents[1])
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_PYTEST = re.compile(r"(?:python3? -m )?(?:pytest|py\.test)(?:-3)?")
NOT_EXECUTABLE, NOT_FOUND = 126, 127


def _install_plugin() -> str:
    """Returns a folder from which pytest loads our plugin unasked, as that of any package."""
    name = reflex_pytest.__name__
    about = SCRATCH / f"plugin/{name}-1.dist-info"
    about.mkdir(parents=True, exist_ok=True)
    (about / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
    (about / "entry_points.txt").write_text(f"[pytest11]\n{name} = {name}\n")
    return str(about.parent)


def _environment(layer: Environment, variables: dict[str, str]) -> dict[str, str]:
    programs = SCRATCH / "bin"  # This gives `python` to a tree that has no virtual environment.
    if not programs.exists():
        programs.mkdir(parents=True)
        for name in ("python", "python3"):
            (programs / name).symlink_to(sys.executable)
    folders = [*map(str, tree.import_roots()), _SUPPORT]
    Path(reflex_site.FOLDERS_FILE).write_text("\n".join([*folders, _install_plugin()]))
    path = ":".join([*layer.path, str(programs), *worker_path()])
    environment = {**os.environ, "PATH": path, "CI": "true", "PWD": str(TOP), **variables}

    def with_given(name: str, ours: list[str], separator: str) -> str:
        return separator.join([*ours, *filter(None, [variables.get(name)])])

    return environment | {
        **network.variables(environment),
        "PATH": f"{SHIMS}:{environment['PATH']}",
        "PYTHONPATH": with_given("PYTHONPATH", folders, ":"),
        "PYTEST_PLUGINS": with_given("PYTEST_PLUGINS", [reflex_pytest.__name__], ","),
        "PYTHONUNBUFFERED": "1",
    }


def _after_pytest(command: list[str]) -> list[str] | None:
    length = next((n for n in (1, 3) if _PYTEST.fullmatch(" ".join(command[:n]))), 0)
    return command[length:] if length else None


def is_pytest(command: list[str]) -> bool:
    return _after_pytest(list(itertools.dropwhile(_ASSIGNMENT.fullmatch, command))) is not None


def python_path(layer: Environment) -> list[Path]:
    """Returns the folders of modules that come before the system's."""
    folders = tree.import_roots()
    if layer.python:
        own = Path(layer.python["site"])
        lines = [line for it in own.glob("*.pth") for line in read_lines(it)]
        folders += [own, *(own / it for it in lines if os.path.isdir(own / it))]
    return folders


def offered_modules(layer: Environment) -> set[str]:
    names = {name.partition(".")[0] for it in python_path(layer) for name in os.listdir(it)}
    return names.union(read_lines(Path(reflex_site.HIDDEN_FILE)))


def _enter_venv() -> None:
    """Gives this interpreter the names that the virtual environment's own has."""
    sys.prefix = sys.exec_prefix = reflex_site.VENV
    sys.executable = f"{reflex_site.VENV}/bin/python"
    site.PREFIXES.insert(0, reflex_site.VENV)
    if sysconfig := sys.modules.get("sysconfig"):
        importlib.reload(sysconfig)


def _why_not_found(program: str, path: str) -> str:
    """Returns what to add to the system's error, which is the same for a script's interpreter."""
    folders = os.pathsep.join(str(TOP / it) for it in path.split(os.pathsep))
    found = shutil.which(str(TOP / program) if "/" in program else program, path=folders)
    if not found:
        if not re.search(r"[\s|&;<>]", program):
            return ""
        return f"; a command line needs a shell, as in `sh -c {shlex.quote(program)}`"
    with suppress(OSError), open(found, "rb") as file:
        line = file.readline(256).decode(errors="replace")
        if named := re.match(r"#![ \t]*(\S+)(\r\n)?", line):
            if named[2]:
                return "; its first line ends in CRLF, so save it with LF line ends"
            if not (TOP / named[1]).exists():
                return f"; its first line names the interpreter {named[1]}, which the job lacks"
    return ""


def _start(command: list[str], environment: dict[str, str], output: IO[bytes] | None) -> int:
    try:
        return subprocess.run(command, cwd=TOP, env=environment, stdout=output).returncode
    except OSError as error:
        is_missing = isinstance(error, FileNotFoundError)
        why = _why_not_found(command[0], environment["PATH"]) if is_missing else ""
        print(f"cannot start {command[0]}: {error.strerror}{why}", file=sys.stderr)
        return NOT_FOUND if is_missing else NOT_EXECUTABLE


def _update_projects(command: list[str], environment: dict[str, str]) -> int:
    """Makes the installed projects fit this tree, unless the command is the build that does so."""
    if PROGRAM in " ".join(command).split():
        return 0
    stale = records.bring_back(Path(reflex_site.VENV), TOP)
    if not stale:
        return 0
    again = [f"{reflex_site.VENV}/bin/{PROGRAM}", "--again", *stale]
    done = subprocess.run(again, cwd=TOP, env=environment, stdout=PIPE, stderr=STDOUT)
    if done.returncode:
        print(done.stdout.decode(errors="replace"), end="", file=sys.stderr)
    return done.returncode


class Launch:
    """A command, with the environment in which it is to run."""

    def __init__(self, command: list[str], variables: dict[str, str]) -> None:
        while len(command) > 1 and (assignment := _ASSIGNMENT.fullmatch(command[0])):
            command, variables = command[1:], {**variables, assignment[1]: assignment[2]}
        self.command, self.layer = command, Environment.load()
        self._variables = self.layer.variables | variables
        self.environment = _environment(self.layer, self._variables)
        self.pytest_arguments = _after_pytest(command)

    def make_tree_ready(self) -> int:
        """Returns the status of the build that this may take."""
        if self.layer.python or self.pytest_arguments is not None:
            manifest.drop_byte_order_marks(TOP)
        return _update_projects(self.command, self.environment) if self.layer.python else 0

    @cached_property
    def can_fork(self) -> bool:
        """Whether a fork of this process can stand in for a new Python.

        It cannot if the tree has another Python, or if the variables would change how Python
        starts. Nor can it if a module is loaded that the repository or its packages would replace,
        since the tests would then pass or fail by the wrong code.
        """
        if (TOOLS / "bin/python3").exists():
            return False
        if any(re.match("PYTHON|PATH$|LD_|LC_|LANG$|TZ$", name) for name in self._variables):
            return False
        loaded = {name.partition(".")[0] for name in sys.modules} - preload.ONLY_FOR_JOBS
        return not (loaded | {"sitecustomize", "usercustomize"}) & offered_modules(self.layer)

    def become_python(self) -> None:
        """Makes a fork of this process like a new Python of the command."""
        os.chdir(TOP)
        os.environ.update(self.environment)
        preload.forget_those_for_jobs()
        sys.path = [*map(str, tree.import_roots()), *(it for it in sys.path if it != "/sandbox")]
        sys.dont_write_bytecode = False
        if self.layer.python:
            _enter_venv()
            reflex_site.apply()


def run_pytest(arguments: list[str]) -> NoReturn:
    sys.argv = ["pytest", *arguments]
    sys.exit(pytest.console_main())


def _wait_for(launch: Launch, output: IO[bytes] | None) -> int:
    if status := launch.make_tree_ready():
        return status
    if output or launch.pytest_arguments is None or not launch.can_fork:
        return _start(launch.command, launch.environment, output)
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))
    _reflex.set_private(False)
    launch.become_python()
    reach.begin()
    run_pytest(launch.pytest_arguments)


def run(command: list[str], variables: dict[str, str], output: IO[bytes] | None = None) -> int:
    """Returns the command's exit status, or minus its signal, once all that it started is dead."""
    is_first = not os.path.exists(reflex_site.FOLDERS_FILE)
    launch = Launch(command, variables)
    for warning in launch.layer.warnings if is_first else ():
        warn(warning)
    _reflex.set_private(True)
    status = _wait_for(launch, output)
    processes.end_all()
    return status
