"""Python: a virtual environment that also sees the system's packages, with the project in place.

The set-up is a call of `reflex-install` (see the package reflex_install), which drives pip and the
project's build backend. launch.py applies the environment, and brings the project up to date.
"""

import json
import os
import re
import shlex
import sys
from pathlib import Path

import reflex_site
from reflex_cell.repository import TOP, Unusable, tools
from reflex_cell.repository.ecosystems import Asked, Found, python_guess, python_tests
from reflex_cell.repository.layer import REASON, TOOLS, Environment, SetupFailed
from reflex_cell.warm_pytest import pytest
from reflex_install import ASKED, PROGRAM, WARNINGS, Refused
from reflex_install import builder, installed, manifest, read_lines, records
from reflex_install.items import LOCKS, Wanted, name_of
from reflex_install.manifest import Project

PROGRAMS = ("python", "python3", "pip", "pip3", "pytest", "py.test", "uv", "poetry", "tox", PROGRAM)
SOURCES = (".py",)

_VENV = Path(reflex_site.VENV)
_PYTHON = _VENV / "bin/python"
_PIN = re.compile(r"[a-z0-9][a-z0-9-]*==\d+(\.\d+)*((a|b|rc|\.post|\.dev)\d+)*(\+[\w.]+)?")
# A build of an extension leaves such files, and would take them for fresh in a later tree.
_BUILT = re.compile(
    r"\.(cpython-[\w-]+|abi3)\.so$|\.egg-info/|(^|/)(__pycache__|build/(lib|temp|bdist)[^/]*)/"
)
_QUESTION = "import json, platform, sys; print(json.dumps([platform.python_version(), sys.path]))"

_files_before: set[str] = set()  # The tree's own files, as prepare() saw them.


def _items(project: Project, given: list[str] | None) -> tuple[list[str], list[str]]:
    """Returns the items that must be installed, and those that may be unavailable."""
    # The top of a workspace may be no project itself.
    members = [it for it in project.members if it.is_relative_to(TOP)]
    own = ["."] if project.is_package else list(map(_as_item, members))
    if given is not None:
        return given, [it for it in own if it not in given]
    locks = [it for it in LOCKS if (TOP / it).is_file()][:1]
    files = ["requirements.txt"] * (TOP / "requirements.txt").is_file()
    optional = python_guess.for_tests(project)
    oldest = str((python_tests.pytest_settings() or {}).get("minversion", ""))
    if re.fullmatch(r"\d+(\.\d+)*", oldest) and not tools.fits(pytest.__version__, f">={oldest}"):
        optional.append(f"pytest>={oldest}")
    return [*own, *files, *(locks if own or optional else [])], optional


def _detect(asked: Asked) -> Found | None:
    project = manifest.read(TOP)
    required, optional = _items(project, asked.requirements)
    wanted = Wanted(TOP, [*required, *optional], project)
    found = Found(packages=wanted.requirements())
    wants_pytest = any(name_of(it).startswith("pytest") for it in found.packages)
    found.test = python_tests.command(bool(required or optional), wants_pytest)
    if not (wanted.projects or wanted.lines):
        return found if found.test else None

    words = ["--upgrade"] * (project.is_package and asked.requirements is None)
    words += [f"--optional={it}" for it in optional]
    words += ["--"] * any(it.startswith("-") for it in required)
    found.setup = shlex.join([PROGRAM, *words, *required])
    found.setup_inputs = [os.path.relpath(it, TOP) for it in wanted.inputs]
    found.setup_inputs += [".python-version"]
    found.tools = list(filter(None, [python_guess.required_python(project)]))
    if any(re.search("maturin|setuptools.rust", it) for it in project.build_requires):
        found.tools.append("rust")
        found.setup_inputs += ["Cargo.toml", "Cargo.lock"]
    if compiled := [folder for folder, it in wanted.projects.items() if it.is_compiled]:
        found.build = shlex.join([PROGRAM, "--again", *map(_as_item, compiled)])
    return found


def _as_item(folder: Path) -> str:
    return "." if folder == TOP else f"./{folder.relative_to(TOP)}"


def detect(asked: Asked) -> Found | None:
    try:
        return _detect(asked)
    except Refused as error:
        raise Unusable(str(error)) from None
    except RecursionError:
        raise Unusable("the requirements include each other too deeply; flatten them") from None


def _write_program(name: str, text: str) -> None:
    (_VENV / "bin" / name).write_text(text)
    (_VENV / "bin" / name).chmod(0o755)


def _follow_python_version(environment: Environment) -> None:
    """.python-version is only a preference, so `tools` outranks it and the worker's will do."""
    version = python_guess.preferred_python()
    if not version or any(name_of(it) == "python" for it in environment.tools):
        return
    try:
        tools.provide([f"python={version}"], environment)
    except SetupFailed as error:
        environment.warnings.append(f"the worker's Python stands in for {version}: {error}")


def prepare(environment: Environment) -> None:
    manifest.drop_byte_order_marks(TOP)
    _files_before.update(builder.stamps(TOP))
    _follow_python_version(environment)
    is_system = not (TOOLS / "bin/python3").exists()
    base = sys.executable if is_system else str(TOOLS / "bin/python3")
    environment.run(base, "-Im", "venv", "--system-site-packages", "--without-pip", _VENV)
    site = installed.site_folder(_VENV)
    if not is_system:
        (site / "sitecustomize.py").symlink_to(reflex_site.__file__)
    environment.python = {"is_system": is_system, "site": str(site)}
    environment.path.insert(0, str(_PYTHON.parent))
    environment.variables |= {"VIRTUAL_ENV": str(_VENV), "UV_PROJECT_ENVIRONMENT": str(_VENV)}
    environment.variables |= {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_NO_CACHE_DIR": "1"}
    pins = [it for it in map("==".join, environment.pins.items()) if _PIN.fullmatch(it)]
    ours = {"PIP_RETRIES": "1", "PIP_PROGRESS_BAR": "off", "PYTHONDONTWRITEBYTECODE": "1"}
    if pins:
        (constraints := Path("/tmp/reflex-pins.txt")).write_text("\n".join(pins))
        ours["PIP_CONSTRAINT"] = str(constraints)
    environment.setup_variables = ours | environment.setup_variables

    for name, module in (("pip", "pip"), ("pip3", "pip"), ("pytest", "pytest")):
        start = f"import runpy\nrunpy.run_module({module!r}, run_name='__main__')\n"
        _write_program(name, f"#!{_PYTHON}\n{start}")
    start = (
        f"import sys; sys.path.append({os.path.dirname(reflex_site.__file__)!r}); "
        f"from reflex_install.main import main; main({str(_VENV)!r}, {str(REASON)!r})"
    )
    command = shlex.join([sys.executable, "-Ic", start])
    _write_program(PROGRAM, f'#!/bin/sh\n{reflex_site.WITHOUT_TREE}=1 exec {command} "$@"\n')


def _adopt_projects(environment: Environment, own: Project) -> None:
    """Installs again, in our way, each project of the tree that the user's set-up installed. A copy
    of its files or of its extensions would otherwise stand in for every later tree."""
    folders = [it for it in installed.source_folders(_VENV) if it.is_relative_to(TOP)]
    copy = installed.packages(installed.site_folder(_VENV)).get(name_of(own.name or ""))
    folders += [TOP] if copy and not installed.is_ours(copy) else []
    generated = {path for it in records.load(_VENV).values() for path in it.generated}
    new = builder.stamps(TOP).keys() - _files_before - generated
    for path in new:
        if _BUILT.search(path) or (folders and path.endswith((".so", ".o", ".c", ".cpp"))):
            records.remove_from(TOP, TOP / path)
    if folders:
        environment.run(_VENV / "bin" / PROGRAM, "--no-deps", *map(_as_item, folders))


def _hidden_modules(own: Project, path: list[str]) -> set[str]:
    """Returns the top modules of the tree's projects, and of installed packages of their names."""
    names = {name_of(it.name) for it in records.load(_VENV).values()} | {name_of(own.name or "")}
    present = (it for folder in path for it in installed.packages(folder).items())
    copies = [package for name, package in present if name in names]
    found = {module for it in copies for module in installed.top_modules(it)}
    ours = filter(installed.is_ours, copies)
    return found.difference(*map(installed.files_at_top, ours))


def _provide_pytest(environment: Environment) -> None:
    """The worker's pytest belongs to the worker's Python."""
    try:
        environment.run(_PYTHON, "-Im", "pip", "install", "--quiet", "pytest")
    except SetupFailed:
        try:
            tools.provide([f"python={_describe(environment)[0]}", "pytest>=7.3"], environment)
        except SetupFailed as error:
            environment.warnings.append(f"this Python has no pytest: {error}")


def _describe(environment: Environment) -> tuple[str, list[str]]:
    """Returns the environment's version of Python, and its folders of installed packages."""
    said = environment.run(_PYTHON, "-Ic", _QUESTION, captures=True)
    version, path = json.loads(said.splitlines()[-1])
    return version, [it for it in path if it.endswith("-packages")]


def finish(environment: Environment) -> list[str]:
    try:
        own = manifest.read(TOP)
    except Refused as error:
        raise SetupFailed(str(error)) from None
    _adopt_projects(environment, own)
    records.put_away(_VENV, TOP)
    is_system = environment.python and environment.python["is_system"]
    if not is_system:
        _provide_pytest(environment)
    environment.warnings += read_lines(_VENV / WARNINGS)
    version, path = _describe(environment)
    Path(reflex_site.HIDDEN_FILE).write_text("\n".join(sorted(_hidden_modules(own, path))))

    roots = [*installed.packages(path[0]), *read_lines(_VENV / ASKED)]
    roots += [] if is_system else ["pytest"]
    used = installed.needed(roots, installed.packages(*path), version)
    found = [f"{name}=={it.version}" for name, it in used.items() if not installed.is_ours(it)]
    return found if is_system else [f"python=={version}", *found]
