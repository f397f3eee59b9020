"""Puts the table [tool.poetry] of pyproject.toml in the standard's terms, for manifest.py."""

import re
from typing import Any


def _table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _clause(operator: str, version: str) -> str:
    numbers = [int(it) for it in re.findall(r"\d+", re.split(r"[^\d.]", version)[0])]
    if operator not in ("^", "~") or not numbers:
        return ("==" if operator in ("", "=") else operator) + version
    if operator == "^":
        place = next((n for n, it in enumerate(numbers) if it), len(numbers) - 1)
    else:
        place = min(1, len(numbers) - 1)
    return f">={version},<{'.'.join(map(str, [*numbers[:place], numbers[place] + 1]))}"


def specifier(constraint: str) -> str:
    """Returns the PEP 440 form. That has no alternatives, so with any it allows each version."""
    clauses = re.findall(r"([<>=!~^]*)\s*(\d[\w.*+!-]*)", "" if "|" in constraint else constraint)
    return ",".join(_clause(*each) for each in clauses)


def _requirement(name: str, about: dict[str, Any]) -> str:
    markers = [f"({about['markers']})"] if "markers" in about else []
    for clause in filter(None, specifier(str(about.get("python", ""))).split(",")):
        markers.append(re.sub(r"(\D+)(.*)", r"python_version \1 '\2'", clause))
    if "platform" in about:
        markers.append(f"sys_platform == '{about['platform']}'")
    if isinstance(extras := about.get("extras"), list):
        name += f"[{','.join(map(str, extras))}]"
    if "git" in about:
        revision = about.get("rev") or about.get("tag") or about.get("branch")
        name += f" @ git+{about['git']}{f'@{revision}' if revision else ''}"
    elif "url" in about:
        name += f" @ {about['url']}"
    else:
        name += specifier(str(about.get("version", "")))
    return f"{name} ; {' and '.join(markers)}" if markers else name


def _requirements(dependencies: Any, are_optional: bool = False) -> list[str]:
    found = []
    for name, value in _table(dependencies).items():
        for each in value if isinstance(value, list) else [value]:
            about = each if isinstance(each, dict) else {"version": each}
            if name != "python" and bool(about.get("optional")) == are_optional:
                found.append(_requirement(name, about))
    return found


def groups(poetry: dict[str, Any]) -> dict[str, list[str]]:
    found = {
        name: _requirements(_table(each).get("dependencies"))
        for name, each in _table(poetry.get("group")).items()
    }
    if older := _requirements(poetry.get("dev-dependencies")):
        found["dev"] = found.get("dev", []) + older
    return found


def as_standard(poetry: dict[str, Any]) -> dict[str, Any]:
    """Returns the table [project] that would say the same."""
    if "name" not in poetry and "dependencies" not in poetry:
        return {}
    dependencies = _table(poetry.get("dependencies"))
    extras = {
        extra: _requirements({it: dependencies.get(it) for it in map(str, names)}, True)
        for extra, names in _table(poetry.get("extras")).items()
        if isinstance(names, list)
    }
    return {
        "name": poetry.get("name"),
        "version": poetry.get("version"),
        "requires-python": specifier(str(dependencies.get("python", ""))),
        "dependencies": _requirements(dependencies),
        "optional-dependencies": extras,
        "scripts": poetry.get("scripts"),
        "entry-points": poetry.get("plugins"),
    }
