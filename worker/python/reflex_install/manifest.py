"""Reads what pyproject.toml, setup.cfg and setup.py say of a project, without executing them."""

import ast
import codecs
import configparser
import contextlib
import os
import re
import tomllib
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from reflex_install import Refused, poetry

FILES = ("pyproject.toml", "setup.cfg", "setup.py")
LEGACY_BACKEND = "setuptools.build_meta:__legacy__"
_COMPILING_BACKENDS = ("maturin", "mesonpy", "scikit_build_core")
_EXTENSIONS = re.compile(r"\b(ext[-_]modules|cffi_modules|rust_extensions|cythonize)\b")
_LIST_FILE = re.compile(r"[\w./-]*\w\.(?:txt|in)\b")
_PROSE = re.compile(r"(?i)readme|licen[cs]e|copying|change|history|news|author|version|cmake")


@dataclass
class Project:
    folder: Path
    files: list[Path] = field(default_factory=list)  # The files that say how it is installed.
    is_package: bool = False  # It is False if the files hold only other tools' settings.
    has_backend: bool = False  # It has a setup.py or names a backend, so it is meant to be built.
    is_compiled: bool = False
    name: str | None = None
    version: str | None = None
    requires_python: str | None = None
    backend: str = LEGACY_BACKEND
    backend_path: list[str] = field(default_factory=list)
    build_requires: list[str] = field(default_factory=lambda: ["setuptools"])
    dependencies: list[str] = field(default_factory=list)
    extras: dict[str, list[str]] = field(default_factory=dict)
    has_unknown_extras: bool = False  # Only its backend can list them all.
    groups: dict[str, list[Any]] = field(default_factory=dict)
    tests_require: list[str] = field(default_factory=list)
    entry_points: dict[str, dict[str, str]] = field(default_factory=dict)
    package_folders: list[str] = field(default_factory=list)  # Those that hold its top modules.
    members: list[Path] = field(default_factory=list)  # Other projects of the tree that it uses.

    def import_roots(self) -> list[Path]:
        named = [Path(os.path.normpath(self.folder / it)) for it in self.package_folders]
        usual = [it for it in [self.folder / "src"] if not (it / "__init__.py").exists()]
        return [it for it in named or [*usual, self.folder] if it.is_dir()]

    def group(self, name: str, within: tuple[str, ...] = ()) -> list[str]:
        """Returns the requirements of a dependency group, and of the groups that it includes."""
        name = canonicalize_name(name)
        if name in within or name not in self.groups:
            problem = "includes itself" if name in within else "is included, but not defined"
            raise Refused(f"pyproject.toml: the dependency group {name} {problem}")
        found: dict[str, None] = {}
        for each in self.groups[name]:
            if isinstance(each, dict):
                found |= dict.fromkeys(self.group(str(each.get("include-group")), (*within, name)))
            else:
                found[str(each)] = None
        return list(found)


def read_text(path: Path) -> str:
    """Returns a file's text, or none if there is no such file. Windows's shell writes UTF-16."""
    data = path.read_bytes() if path.is_file() else b""
    encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    return data.decode(encoding, "replace").replace("\r\n", "\n")


def drop_byte_order_marks(folder: Path) -> None:
    """Rewrites the cell's copies of the settings that pip, a backend or pytest would refuse."""
    for name in ("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini"):
        path = folder / name
        if path.is_file() and (text := path.read_bytes()).startswith(codecs.BOM_UTF8):
            path.write_bytes(text.removeprefix(codecs.BOM_UTF8))


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Refused(f"{path.name} is not valid TOML: {error}") from None


def read_ini(path: Path) -> dict[str, dict[str, str]]:
    """Returns no sections if the file is malformed. The tool that it is meant for will say so."""
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    with contextlib.suppress(configparser.Error):
        parser.read_string(read_text(path))
        return {name: dict(section) for name, section in parser.items()}
    return {}


def table(value: Any, *keys: str) -> dict[str, Any]:
    """Returns the table at that path of keys, or an empty one if there is anything else."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def texts(value: Any) -> list[str]:
    """Returns the strings of a list, or the lines of a string without their comments."""
    if isinstance(value, str):
        value = [re.sub(r"(^|\s)#.*", "", line).strip() for line in value.splitlines()]
    return [it for it in value if it and isinstance(it, str)] if isinstance(value, list) else []


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) else None


def _lists(value: Any) -> dict[str, list[str]]:
    return {canonicalize_name(name): texts(each) for name, each in table(value).items()}


def _read_tools(project: Project, tool: dict[str, Any]) -> None:
    """Reads the tables in which tools kept these things before there was a standard."""
    older = _lists(table(tool, "pdm", "dev-dependencies")) | poetry.groups(table(tool, "poetry"))
    if dev := texts(table(tool, "uv").get("dev-dependencies")):
        older["dev"] = dev
    for name, each in table(tool, "hatch", "envs").items():
        wanted = texts(table(each).get("dependencies"))
        wanted += texts(table(each).get("extra-dependencies"))
        if wanted and (name := {"default": "dev", "hatch-test": "test"}.get(name, name)):
            older.setdefault(name, wanted)
    for name, wanted in older.items():
        project.groups.setdefault(canonicalize_name(name), []).extend(wanted)

    project.package_folders += texts(table(tool, "setuptools", "package-dir").get(""))
    project.package_folders += texts(table(tool, "setuptools", "packages", "find").get("where"))
    sources = table(tool, "uv", "sources") | table(tool, "poetry", "dependencies")
    named = (it for each in sources.values() for it in texts(table(each).get("path")))
    paths = [project.folder / it for it in named]
    for pattern in texts(table(tool, "uv", "workspace").get("members")):
        with contextlib.suppress(ValueError, NotImplementedError, IndexError):  # It is no pattern.
            paths += sorted(project.folder.glob(pattern))
    project.members = [Path(os.path.normpath(it)) for it in paths if it.is_dir()]


def _read_pyproject(project: Project) -> None:
    whole = read_toml(project.folder / "pyproject.toml")
    system, tool = table(whole, "build-system"), table(whole, "tool")
    about = poetry.as_standard(table(tool, "poetry")) | table(whole, "project")
    project.is_package |= bool(about)
    if system:
        project.has_backend = True
        project.backend = _text(system.get("build-backend")) or project.backend
        project.backend_path = texts(system.get("backend-path"))
        project.build_requires = texts(system.get("requires"))
    if False in (table(tool, "poetry").get("package-mode"), table(tool, "uv").get("package")):
        project.has_backend = False  # It is an application, which is not meant to be built.
    project.is_compiled |= (
        project.backend.startswith(_COMPILING_BACKENDS)
        or "ext-modules" in table(tool, "setuptools")
        or "setuptools-rust" in tool
        or "build" in table(tool, "poetry")
    )
    project.name = _text(about.get("name")) or project.name
    project.version = _text(about.get("version")) or project.version
    project.requires_python = _text(about.get("requires-python")) or project.requires_python
    project.dependencies += texts(about.get("dependencies"))
    project.extras |= _lists(about.get("optional-dependencies"))
    if "optional-dependencies" in texts(about.get("dynamic")):
        project.has_unknown_extras = True
        project.extras |= _lists(table(tool, "setuptools", "dynamic", "optional-dependencies"))
    points = {"console_scripts": about.get("scripts"), "gui_scripts": about.get("gui-scripts")}
    for name, each in (points | table(about, "entry-points")).items():
        project.entry_points[name] = {k: v for k, v in table(each).items() if isinstance(v, str)}
    for name, each in table(whole, "dependency-groups").items():
        project.groups[canonicalize_name(name)] = list(each) if isinstance(each, list) else []
    _read_tools(project, tool)


def _read_options(project: Project, options: dict[str, Any]) -> None:
    """Takes the arguments of setup(), which are also the keys of setup.cfg."""

    def requirements(value: Any) -> list[str]:
        return [it for it in texts(value) if not it.startswith("file:")]

    project.name = _text(options.get("name")) or project.name
    if re.match(r"\d", _text(options.get("version")) or ""):
        project.version = options["version"]
    project.requires_python = _text(options.get("python_requires")) or project.requires_python
    project.dependencies += requirements(options.get("install_requires"))
    project.tests_require += requirements(options.get("tests_require"))
    for name, each in table(options, "extras_require").items():
        if extra := name.partition(":")[0]:  # A marker may follow the colon.
            project.extras[canonicalize_name(extra)] = requirements(each)
    project.package_folders += texts(table(options, "package_dir").get(""))
    for name, each in table(options, "entry_points").items():
        pairs = (it.partition("=") for it in texts(each))
        project.entry_points[name] = {key.strip(): value.strip() for key, _, value in pairs}


def _read_setup_cfg(project: Project) -> None:
    sections = read_ini(project.folder / "setup.cfg")
    options: dict[str, Any] = table(sections, "metadata") | table(sections, "options")
    folders = (it.partition("=") for it in texts(options.get("package_dir")))
    options["package_dir"] = {name.strip(): folder.strip() for name, _, folder in folders}
    for key in ("extras_require", "entry_points"):
        options[key] = sections.get(f"options.{key}")
    project.is_package |= "name" in options
    _read_options(project, options)


def _value(node: ast.expr, names: dict[str, ast.expr], depth: int = 0) -> Any:
    """Returns as much of an expression's value as is written out, with None for the rest."""
    if depth > 4:
        return None
    if isinstance(node, ast.Name) and node.id in names:
        return _value(names[node.id], names, depth + 1)
    if isinstance(node, (ast.List, ast.Tuple)):
        plain = (it for it in node.elts if isinstance(it, ast.Constant))
        return [it.value for it in plain]
    if isinstance(node, ast.Dict):
        keys = (it.value if isinstance(it, ast.Constant) else None for it in node.keys)
        pairs = zip(keys, node.values)
        return {k: _value(v, names, depth + 1) for k, v in pairs if isinstance(k, str)}
    if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "dict":
        return {it.arg: _value(it.value, names, depth + 1) for it in node.keywords if it.arg}
    return node.value if isinstance(node, ast.Constant) else None


def _read_setup_py(project: Project) -> None:
    source = read_text(project.folder / "setup.py")
    if not re.search(r"\b(setuptools|distutils|skbuild)\b", source):
        return  # A script of another kind has this name.
    project.is_package = project.has_backend = project.has_unknown_extras = True
    project.is_compiled |= bool(_EXTENSIONS.search(source))
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError, RecursionError):
        return  # It may be meant for another Python, and the set-up will tell.
    names = {
        target.id: node.value
        for node in nodes
        if isinstance(node, ast.Assign)
        for target in node.targets
        if isinstance(target, ast.Name)
    }
    for call in (it for it in nodes if isinstance(it, ast.Call)):
        if "setup" in (getattr(call.func, "id", None), getattr(call.func, "attr", None)):
            options: dict[str, Any] = {}
            for keyword in call.keywords:
                value = _value(keyword.value, names)
                options |= {keyword.arg: value} if keyword.arg else table(value)
            _read_options(project, options)


def _lists_named_in(manifest: Path) -> list[Path]:
    """Returns the files from which a manifest may have its backend read dependencies."""
    names = {it for it in _LIST_FILE.findall(read_text(manifest)) if not _PROSE.search(it)}
    folders = (manifest.parent, manifest.parent / "requirements")
    paths = (os.path.normpath(folder / name) for name in sorted(names) for folder in folders)
    return [Path(it) for it in paths if os.path.isfile(it)]


def read(folder: Path) -> Project:
    project = Project(folder)
    _read_setup_cfg(project)
    _read_setup_py(project)
    _read_pyproject(project)
    if project.is_package or project.groups:
        for path in filter(Path.is_file, (folder / name for name in FILES)):
            project.files += [path, *_lists_named_in(path)]
    return project
