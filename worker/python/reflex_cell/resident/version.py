"""One version of a service's files. The supervisor checks and writes them, and executes none."""

import ast
import binascii
import json
import os
import shutil

from reflex_cell.reading import inspector, syntax
from reflex_cell.resident.agent import Call, Refusal

_FOLDER = "/tmp/.service"
_CHILDREN_MAX = 64


def _binds(tree: ast.Module, name: str) -> bool:
    return any(
        isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef)) and statement.name == name
        for statement in tree.body
    )


def _check(path: str, source: bytes) -> bool:
    """Checks a file's syntax and tags, and returns whether the module is a child."""
    is_module = "/" not in path and path != "__init__.py"
    try:
        tree, _ = syntax.parse(source)
        if is_module:
            inspector.read_tags(syntax.Declarations(tree))
    except syntax.Refusal as refusal:
        raise Refusal("invalid", f"{path}: {refusal.kind}: {refusal.message}")
    return is_module and _binds(tree, "init")


def _in_order(found: list[str], wanted: list[str]) -> list[str]:
    """Returns the children that service.yaml lists, and then the others by name."""
    listed = list(dict.fromkeys(name.removesuffix(".py") for name in wanted))
    for name in listed:
        if name not in found:
            raise Refusal(
                "invalid", f"service.yaml lists the child {name}, but no {name}.py has `def init`"
            )
    if not 0 < len(found) <= _CHILDREN_MAX:
        raise Refusal(
            "invalid",
            f"a service needs 1 to {_CHILDREN_MAX} modules with `def init()` in its folder",
        )
    return listed + sorted(set(found) - set(listed))


class Version:
    def __init__(self, call: Call) -> None:
        self.id: int = call.extra["id"]
        self.label: str = call.extra["label"]
        self.strategy: str = call.extra["plan"]["strategy"]
        self.folder = f"{_FOLDER}/{self.id}"
        files = json.loads(call.data.partition(b"\n")[0])  # Saved state may follow.
        self.files = {path: binascii.a2b_base64(text) for path, text in files.items()}
        sources = {
            path: source for path, source in self.files.items() if path.lower().endswith(".py")
        }
        self.modules = {path[:-3]: path for path, source in sources.items() if _check(path, source)}
        self.children = _in_order(list(self.modules), call.extra["plan"].get("children", []))

    def source_of(self, child: str) -> bytes | None:
        return self.files.get(self.modules.get(child, ""))

    def write(self) -> None:
        for path, content in self.files.items():
            os.makedirs(os.path.dirname(f"{self.folder}/{path}"), exist_ok=True)
            with open(f"{self.folder}/{path}", "wb") as file:
                file.write(content)

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
