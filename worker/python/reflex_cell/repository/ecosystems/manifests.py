"""Reads a tree's manifests, such as package.json or Cargo.toml, for the ecosystems' detect().

Paths are relative to the top of the tree. A file that is missing, or that leads out of the tree,
reads as empty. A value of the wrong type reads as empty too, since the ecosystem's own installer
will say better what is wrong with it.
"""

import codecs
import glob
import json
import os
import tomllib
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from reflex_cell.repository import TOP, Unusable

_BYTES_MAX = 4 << 20
Table = dict[str, Any]
_Value = TypeVar("_Value", str, list[Any], Table)


def is_inside(path: str) -> bool:
    try:
        return f"{os.path.realpath(TOP / path)}/".startswith(f"{TOP}/")
    except ValueError:  # The path has a character that no file's name can have.
        return False


def exists(path: str) -> bool:
    return os.path.isfile(TOP / path) and is_inside(path)


def first(*paths: str) -> str | None:
    return next((it for it in paths if exists(it)), None)


def join(*parts: str) -> str:
    return os.path.normpath(os.path.join(*parts))


def text(path: str, is_whole: bool = True) -> str:
    """Returns the text with no byte-order mark, and with Unix's line ends. Without `is_whole`, only
    the file's start is read."""
    if not exists(path):
        return ""
    with open(TOP / path, "rb") as file:
        content = file.read(_BYTES_MAX + 1 if is_whole else 4096)
    if len(content) > _BYTES_MAX:
        raise Unusable(f"{path} is over {_BYTES_MAX >> 20} MiB, which is too long for a manifest")
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return content.decode("utf-16" if is_wide else "utf-8-sig", "replace").replace("\r\n", "\n")


def refuse(path: str, language: str, problem: object) -> Unusable:
    return Unusable(f"{path} is not valid {language}: {' '.join(str(problem).split())}; correct it")


def _table(path: str, language: str, parse: Callable[[str], Any]) -> Table:
    if not exists(path):
        return {}
    try:
        table = parse(text(path))
    except (ValueError, RecursionError) as error:
        raise refuse(path, language, error) from None
    if not isinstance(table, dict):
        raise refuse(path, language, "it must have keys at its top")
    return table


def json_table(path: str) -> Table:
    return _table(path, "JSON", json.loads)


def toml_table(path: str) -> Table:
    return _table(path, "TOML", tomllib.loads)


def _parse_yaml(content: str) -> Any:
    import yaml

    try:
        return yaml.load(content, yaml.BaseLoader) or {}
    except yaml.YAMLError as error:
        raise ValueError(error) from None


def yaml_table(path: str) -> Table:
    """Every value in it is text."""
    return _table(path, "YAML", _parse_yaml)


def get(kind: type[_Value], table: Any, *keys: str) -> _Value:
    """Returns the value beneath the keys if it is of that kind, or else an empty one."""
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table if isinstance(table, kind) else kind()


def strings(values: Iterable[Any]) -> list[str]:
    return [it for it in values if isinstance(it, str)]


def matching(pattern: str) -> list[str]:
    """Returns the files that match a glob, in order."""
    if not is_inside(pattern):
        return []
    return sorted(join(it) for it in glob.glob(pattern, root_dir=TOP, recursive=True) if exists(it))


def folders_with(name: str, patterns: Iterable[str]) -> list[str]:
    """Returns the folders that match one of the globs, and have a file of that name."""
    files = (it for pattern in patterns for it in matching(os.path.join(pattern, name)))
    return list(dict.fromkeys(os.path.dirname(it) or "." for it in files))


def newest(versions: Iterable[str]) -> str:
    """Returns the highest of some versions that are all numbers, or "" if there is none."""
    return max(versions, key=lambda it: [(len(n), n) for n in it.split(".")], default="")
