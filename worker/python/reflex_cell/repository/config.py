"""Reads a repository's reflex.yaml, which plan.py lays over what it detects, and writes one.

Every value is read as text, so that `3.10` stays as it is written. A mistake is reported with its
line and a suggestion.
"""

import difflib
import json
import os
import re
import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from reflex_cell.repository import TOP, Unusable

NAME = "reflex.yaml"
VARIANTS_MAX = 32
_BYTES_MAX = 64 << 10
_ITEMS_MAX = 256
_SHELL = ["sh", "-ec"]
_QUOTED = re.compile(r"""'[^']*'|"[^"$`\\]*\"""")
_NEEDS_SHELL = re.compile(r"""[][|&;<>(){}$`\\"'*?~#!\n]|^\s*(cd|exit|exec|export|set|\.)(\s|$)""")
# These are what other CI services call our keys.
_ALIASES = {"script": "test", "run": "test", "command": "test", "install": "setup"}
_VARIABLE_KEYS = ("env", "environment", "variables")
_ABOUT_VARIABLES = "give a variable with `reflex ci --setenv NAME=VALUE`, or a secret in `secrets`"

Values = dict[str, Any]
Node = Any  # A node of PyYAML, which is imported only for a repository that has the file.


@dataclass
class Config:
    name: str = NAME
    values: Values = field(default_factory=dict)  # The keys that the file has, but for `matrix`.
    matrix: dict[str, list[Any]] = field(default_factory=dict)
    lines: dict[str, int] = field(default_factory=dict)

    def refuse(self, key: str, problem: str) -> Unusable:
        return Unusable(f"{self.name}, line {self.lines[key]}: {problem}")


class _Mistake(Exception):
    def __init__(self, node: Node, problem: str) -> None:
        super().__init__(f"line {node.start_mark.line + 1}: {problem}")


def _is_null(node: Node) -> bool:
    return node.id == "scalar" and not node.style and node.value in ("", "~", "null")


def _scalar(node: Node, what: str) -> str:
    if node.id != "scalar":
        raise _Mistake(node, f"{what} must be text; put it in quotes if it has a colon or brackets")
    if re.search("[\0\ud800-\udfff]", node.value):
        raise _Mistake(node, f"{what} has a character that no command can hold; remove it")
    return str(node.value).strip()


def _items(node: Node, key: str) -> list[Node]:
    """A single value stands for a list of one."""
    items = node.value if node.id == "sequence" else [] if _is_null(node) else [node]
    if len(items) > _ITEMS_MAX:
        raise _Mistake(node, f"`{key}` may have at most {_ITEMS_MAX} items")
    return list(items)


def _list_of(pattern: str, example: str) -> Callable[[Node, str], list[str]]:
    def read(node: Node, key: str) -> list[str]:
        texts = []
        for item in _items(node, key):
            if item.id != "scalar" or not re.fullmatch(pattern, text := _scalar(item, key)):
                shown = repr(item.value[:80]) if item.id == "scalar" else "this item"
                raise _Mistake(item, f"`{key}` cannot take {shown}; write {example}")
            texts.append(text)
        return list(dict.fromkeys(texts))

    return read


def _script(node: Node, key: str) -> str | None:
    """A list is a script with a line for each item."""
    return "\n".join(_scalar(item, f"`{key}`") for item in _items(node, key)).strip() or None


def _command(node: Node, key: str) -> list[str]:
    """A command that needs no shell is started directly, so that its runner is recognised."""
    if not (text := _script(node, key)):
        raise _Mistake(node, f"`{key}` is empty; give a command, or remove the key")
    return [*_SHELL, text] if _NEEDS_SHELL.search(_QUOTED.sub("", text)) else shlex.split(text)


_INSIDE = r"(?!/|(.*/)?\.\.(/|$))[^\n]+"
_READERS: dict[str, Callable[[Node, str], Any]] = {
    "tools": _list_of(r"\w[\w.-]* *([=<>!~][\w.*,|=<>!~ ]+)?", "it as in [python=3.13, nodejs]"),
    "setup": _script,
    "setup_inputs": _list_of(_INSIDE, "paths inside the tree, as in [pyproject.toml, deps/*]"),
    "build": _script,
    "test": _command,
    "artifacts": _list_of(_INSIDE, "paths inside the tree, as in [dist/*, coverage.xml]"),
    "caches": _list_of(
        r"(?!/|(.*/)?\.\.?(/|$)|~/?$|~[^/])[^\s*?]+",
        "folders beneath ~ or in the tree, as in [~/.cache/go-build, target]",
    ),
    "secrets": _list_of(r"[A-Za-z_][A-Za-z0-9_]*", "names of variables, as in [PAYMENTS_KEY]"),
    "hosts": _list_of(r"[A-Za-z0-9][A-Za-z0-9.-]*(:\d+)?", "host names, as in [api.example.com]"),
}
_MATRIX_KEYS = ("tools", "setup", "build", "test")


def _pairs(node: Node, known: Iterable[str], whose: str) -> Iterable[tuple[str, Node, Node]]:
    """Yields each key in lower case, with its node and its value's."""
    if node.id != "mapping":
        raise _Mistake(node, f"{whose} must have keys, as in `test: pytest -q`")
    seen = set()
    for name, value in node.value:
        key = _scalar(name, "a key").lower().replace("-", "_")
        if key not in known:
            close = _ALIASES.get(key) or next(iter(difflib.get_close_matches(key, known, 1)), None)
            advice = f"did you mean `{close}`?" if close else f"its keys are {', '.join(known)}"
            advice = _ABOUT_VARIABLES if key in _VARIABLE_KEYS else advice
            raise _Mistake(name, f"{whose} has no key {key[:80]!r}; {advice}")
        if key in seen:
            raise _Mistake(name, f"`{key}` is given twice; keep one")
        seen.add(key)
        yield key, name, value


def _matrix(node: Node) -> dict[str, list[Any]]:
    matrix, size = {}, 1
    for key, name, value in _pairs(node, _MATRIX_KEYS, "`matrix`"):
        if value.id != "sequence" or not value.value:
            raise _Mistake(name, "give a list of choices, as in `tools: [[go=1.22], [go=1.23]]`")
        size *= len(value.value)
        if size > VARIANTS_MAX:
            raise _Mistake(name, f"`matrix` may have at most {VARIANTS_MAX} combinations")
        matrix[key] = [_READERS[key](choice, key) for choice in value.value]
        if len(set(map(repr, matrix[key]))) < len(matrix[key]):
            raise _Mistake(name, f"`{key}` has the same choice twice; keep one")
    return matrix


def parse(content: bytes, name: str = NAME) -> Config:
    import yaml

    config = Config(name)
    try:
        top = yaml.compose(content, yaml.BaseLoader)
        if top is None or _is_null(top):
            return config
        for key, at, value in _pairs(top, [*_READERS, "matrix"], "the file"):
            config.lines[key] = at.start_mark.line + 1
            if key != "matrix":
                config.values[key] = _READERS[key](value, key)
            elif not _is_null(value):
                config.matrix = _matrix(value)
    except _Mistake as mistake:
        raise Unusable(f"{name}, {mistake}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise Unusable(
            f"{name}, line {line}: {error.problem}; indent with spaces, and put quotes around a "
            "value that has a colon or begins with a sign such as *"
        ) from None
    except (yaml.YAMLError, ValueError, OverflowError):
        raise Unusable(f"{name} has bytes or escapes that are not text; save it as UTF-8") from None
    except RecursionError:
        raise Unusable(f"{name} is nested too deeply; no key takes more than two levels") from None
    return config


def load() -> Config:
    """Returns an empty Config if the tree has no such file."""
    names = sorted(it for it in os.listdir(TOP) if it.lower() in (NAME, "reflex.yml"))
    if not names:
        return Config()
    if len(names) > 1:
        raise Unusable(f"the repository has both {names[0]} and {names[1]}; keep one")
    path = TOP / names[0]
    if not path.is_file() or not path.resolve().is_relative_to(TOP):
        raise Unusable(f"{path.name} must be a file inside the repository")
    if path.stat().st_size > _BYTES_MAX:
        raise Unusable(f"{path.name} is over {_BYTES_MAX >> 10} KiB; move its commands to scripts")
    return parse(path.read_bytes(), path.name)


def command_text(words: list[str]) -> str:
    return words[2] if words[:2] == _SHELL and len(words) == 3 else shlex.join(words)


def _written(value: Any, in_list: bool = False) -> str:
    """Quotes only what needs it. A JSON string is a YAML string too."""
    if isinstance(value, list):
        return f"[{', '.join(_written(it, True) for it in value)}]"
    unsafe = r"^[^\w./~]|^(~|null)$|[:\s]$|: | #|[^ -~]" + (r"|[][{},?:]" if in_list else "")
    if value and not re.search(unsafe, value):
        return str(value)
    quoted = json.dumps(value or "", ensure_ascii=False)
    return re.sub("[\x7f-\x9f\u2028\u2029\ufffe\uffff]", _escape, quoted)


def _escape(found: re.Match[str]) -> str:
    return f"\\u{ord(found[0]):04x}"


def write(values: Values, matrix: dict[str, list[Any]]) -> str:
    """Returns a file that parse() reads as the same values."""

    def plain(key: str, value: Any) -> Any:
        return command_text(value) if key == "test" else value

    lines = [f"{key}: {_written(plain(key, values[key]))}" for key in _READERS if key in values]
    if matrix:
        lines.append("matrix:")
    for key, choices in matrix.items():
        lines.append(f"  {key}: {_written([plain(key, it) for it in choices])}")
    return "".join(f"{line}\n" for line in lines)
