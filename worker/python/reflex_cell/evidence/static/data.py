"""Parses JSON, YAML and TOML, in the dialect that each file is meant to have."""

import json
import os
import re
import tomllib

import yaml

from reflex_cell.evidence import Side
from reflex_cell.evidence.static import Error, Unchecked
from reflex_cell.evidence.static.inspection import Inspection
from reflex_cell.evidence.subject import File

FORMATS = {".json": "JSON", ".jsonc": "JSON", ".yaml": "YAML", ".yml": "YAML", ".toml": "TOML"}
_SLOW_BYTES_MAX = 1 << 20  # It is for the formats that are parsed in Python, wholly or in part.
_YAML_DEPTH_MAX = 200  # libyaml takes the square of the depth.
_SECOND_OPINION_SIZE_MAX = 64 << 10

_ALLOWS_COMMENTS = re.compile(
    r"(?i)\.jsonc$|(^|/)\.(vscode|devcontainer|zed)/|(^|/)(\.?devcontainer|[tj]sconfig|\.\w+rc|"
    r"deno|biome|turbo|nx|rush|tslint|typedoc|api-extractor|\.?cspell|appsettings|launchSettings|"
    r"pyrightconfig|language-configuration|renovate|wrangler)([.-][^/]*)?\.json$"
)
_STRING = r'("(?:[^"\\\n]|\\.)*+")'
_COMMENT = re.compile(_STRING + r"|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)")
_LAST_COMMA = re.compile(_STRING + r"|,(?=\s*+[]}])")
_CONTROL_TAG = re.compile(r"\{%|<%|(?<!\$)\{\{(-|[ ]*(if|range|with|end|include|define|[#/]))")
_VALUE_TAG = re.compile(r"\$?\{\{[^{}\n]*\}\}|\$\{[^{}\n]*\}|\$[A-Z_]+|@\w+@|%\(\w+\)s")


def _json_error(text: str) -> Error | None:
    try:
        json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        return Error(error.lineno, error.msg)
    return None


def _without(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda it: it[1] or "\n" * it[0].count("\n"), text)


def _json(text: str, file: File) -> Error | None:
    if not text.strip() or not (error := _json_error(text)):
        return None
    bare = _without(_COMMENT, text)
    old = (file.old or b"").decode("utf-8-sig", "replace")
    if _ALLOWS_COMMENTS.search(file.path) or _without(_COMMENT, old) != old:
        return _json_error(_without(_LAST_COMMA, bare)) if bare.strip() else None
    if not old.strip():
        is_commented = bare != text and not _json_error(_without(_LAST_COMMA, bare))
        if is_commented or not any(map(_json_error, filter(str.strip, text.split("\n")))):
            raise Unchecked("it is not strict JSON, but has comments or a value on each line")
    return error


def _yaml_error(text: str, loader: type) -> Error | None:
    """Only events are read. So any tag will do, and an alias is not expanded."""
    anchors, depth = set(), 0
    try:
        for event in yaml.parse(text, loader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > _YAML_DEPTH_MAX:
                raise RecursionError
            if not isinstance(event, yaml.AliasEvent):
                anchors.add(getattr(event, "anchor", None))
            elif event.anchor not in anchors:
                return Error(event.start_mark.line + 1, f"the alias *{event.anchor} has no anchor")
    except yaml.MarkedYAMLError as error:
        return Error(error.problem_mark.line + 1, error.problem)
    except yaml.YAMLError:
        raise Unchecked("it has characters that the YAML parser refuses") from None
    return None


def _yaml(text: str, file: File) -> Error | None:
    error = _yaml_error(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    if error and len(text) <= _SECOND_OPINION_SIZE_MAX:  # Each refuses some valid YAML.
        return _yaml_error(text, yaml.BaseLoader)
    return error


def _toml(text: str, file: File) -> Error | None:
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        place = re.search(r" \(at (?:line (\d+)|end).*", str(error))
        lines = text.rstrip().split("\n")
        line = min(int(place[1]), len(lines)) if place and place[1] else len(lines)
        # TOML 1.1 lets an inline table span lines and end in a comma. Python's tools do not.
        is_table = re.search(r"[{,]\s*(#.*)?$|,\s*\}", lines[line - 1]) and "{" in lines[line - 1]
        if is_table and text.count("{") == text.count("}") and "pyproject" not in file.path:
            raise Unchecked("it is not TOML 1.0, but may be TOML 1.1") from None
        return Error(line, str(error)[: place.start() if place else None])
    return None


def parse(inspection: Inspection, side: Side, file: File) -> Error | None:
    content, name = getattr(file, side) or b"", FORMATS[os.path.splitext(file.path)[1].lower()]
    if name != "JSON" and len(content) > _SLOW_BYTES_MAX:
        raise Unchecked(f"it is larger than {_SLOW_BYTES_MAX >> 20} MiB")
    if content.startswith((b"version https://git-lfs", b"$ANSIBLE_VAULT", b"\0GITCRYPT")):
        return None
    text = content.decode(json.detect_encoding(content), "replace")
    error_of = {"JSON": _json, "YAML": _yaml, "TOML": _toml}[name]
    if error := error_of(text, file):
        filled = _VALUE_TAG.sub("0", text)
        if _CONTROL_TAG.search(text) or (filled != text and not error_of(filled, file)):
            raise Unchecked("it looks like a template")
    return error
