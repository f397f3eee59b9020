"""Guesses from a Python repository's usual files what its tests need, for python.py.

The guesses are items of `reflex-install`, which reflex_install/items.py describes.
"""

import os
import platform
import re
from typing import Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from reflex_cell.repository import TOP, Unusable
from reflex_install.manifest import Project, read_ini, read_text, read_toml, table, texts

_FOR_TESTS, _FOR_DEVELOPERS = ("test", "tests", "testing"), ("dev", "develop", "development")
_FILE_NAMES = """
    requirements-{}.txt requirements_{}.txt {}-requirements.txt {}_requirements.txt
    requirements/{}.txt {}/requirements.txt
""".split()


def _named(project: Project, names: tuple[str, ...]) -> list[str]:
    files = [pattern.format(name) for name in names for pattern in _FILE_NAMES]
    return [
        *(f".[{it}]" for it in names if it in project.extras),
        *(f"group:{it}" for it in names if it in project.groups),
        *(it for it in files if os.path.isfile(TOP / it)),
    ]


def _of_tox(project: Project) -> list[str]:
    """Returns what tox gives all its environments, which leaves out the lines with a condition."""
    settings: dict[str, Any] = read_ini(TOP / "tox.ini").get("testenv") or table(
        read_toml(TOP / "pyproject.toml"), "tool", "tox", "env_run_base"
    )

    def lines(key: str) -> list[str]:
        found = (re.sub(r"\{tox_?(inidir|root)\}/?", "", it) for it in texts(settings.get(key)))
        return [it for it in found if not re.search(r"[{}]|^[\w,!.-]+ *:(?!//)", it)]

    def names(key: str) -> list[str]:
        return re.findall(r"[\w.-]+", " ".join(lines(key)))

    files = {it: re.sub(r"^-r *", "", it) for it in lines("deps")}
    return [
        *(f".[{it}]" for it in names("extras") if it in project.extras),
        *(f"group:{it}" for it in names("dependency_groups") if it in project.groups),
        *(it for it in files if not it.startswith("-")),
        *(path for it, path in files.items() if it != path and os.path.isfile(TOP / path)),
    ]


def for_tests(project: Project) -> list[str]:
    """What is meant for developers has linters too, so it counts only if nothing else does."""
    found = [*_named(project, _FOR_TESTS), *project.tests_require]
    found = [*(found or _named(project, _FOR_DEVELOPERS)), *_of_tox(project)]
    return list(dict.fromkeys(found))


def preferred_python() -> str | None:
    """Returns the minor version that .python-version names."""
    found = re.match(r"\s*(?:c?python[-@]?)?(3\.\d+)", read_text(TOP / ".python-version"))
    return found[1] if found else None


def required_python(project: Project) -> str | None:
    """Returns a tool if the project refuses the worker's Python. The nearest version is the one
    that packages most likely have wheels for."""
    try:
        allowed = SpecifierSet(project.requires_python or "")
    except InvalidSpecifier:
        raise Unusable(
            f"the project's requires-python, {project.requires_python!r}, is not a version "
            "specifier; write it as in >=3.11"
        ) from None
    if platform.python_version() in allowed:
        return None
    own = int(platform.python_version_tuple()[1])
    nearest = [f"3.{it}" for it in sorted(range(6, 30), key=lambda it: abs(it - own))]
    for version in filter(None, [preferred_python(), *nearest]):
        if f"{version}.99" in allowed:
            return f"python={version}"
    return f"python{allowed}"
