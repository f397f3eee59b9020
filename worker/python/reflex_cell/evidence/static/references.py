"""Lists what a Python file expects of other modules: its imports, and the attributes it reads."""

import ast
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace

from reflex_cell.evidence import change
from reflex_cell.evidence.static import namespaces
from reflex_cell.evidence.subject import Subject


@dataclass(frozen=True)
class Reference:
    path: str  # The file that has it.
    node: ast.stmt | ast.expr
    parts: tuple[str, ...]  # Its absolute dotted name.
    modules: int  # So many of the first parts must be modules. The others may be attributes.
    root: str | None = None  # For a relative import, the folder in which the first part is.
    is_importable: bool = True  # It is false in a package whose name the tests do not know.

    @property
    def name(self) -> str:
        return ".".join(self.parts)

    @property
    def is_assigned(self) -> bool:
        return isinstance(getattr(self.node, "ctx", None), ast.Store)


def source_of(subject: Subject, path: str, node: ast.ImportFrom) -> Reference | None:
    """Returns the module that a `from` statement imports from."""
    parts = tuple(node.module.split(".")) if node.module else ()
    if not node.level:
        return Reference(path, node, parts, len(parts))
    folders = path.split("/")[: -node.level]
    if not folders:
        return None
    name = subject.module_of(os.path.join(*folders, "__init__.py"))
    package = name.split(".") if name else folders[-1:]
    root = "/".join(folders[: -len(package)])
    return Reference(path, node, (*package, *parts), len(package) + len(parts), root, bool(name))


def _imports(subject: Subject, path: str, node: ast.AST) -> Iterator[tuple[ast.alias, Reference]]:
    if isinstance(node, ast.Import):
        for alias in node.names:
            parts = tuple(alias.name.split("."))
            yield alias, Reference(path, node, parts, len(parts))
    elif isinstance(node, ast.ImportFrom) and (module := source_of(subject, path, node)):
        for alias in node.names:
            name = () if alias.name == "*" else (alias.name,)
            yield alias, replace(module, parts=module.parts + name)


def of(subject: Subject, path: str, source: bytes | None) -> list[Reference]:
    nodes = list(ast.walk(change.parse(source)))
    imports = dict(it for node in nodes for it in _imports(subject, path, node))
    # An attribute is followed only from a name that means one thing throughout the file.
    meanings: dict[str | None, dict[str, Reference | None]] = {}
    for node in nodes:
        meaning = imports.get(node) if isinstance(node, ast.alias) else None
        if meaning and isinstance(meaning.node, ast.Import) and not getattr(node, "asname"):
            meaning = replace(meaning, parts=meaning.parts[:1], modules=1)
        known = meanings.setdefault(namespaces.bound_by(node), {})
        known[meaning.name if meaning else ""] = meaning

    found = list(imports.values())
    inner = {it.value for it in nodes if isinstance(it, ast.Attribute)}
    for node in nodes:
        if isinstance(node, ast.Attribute) and node not in inner:
            first: ast.expr = node
            names: tuple[str, ...] = ()
            while isinstance(first, ast.Attribute):
                names = (first.attr, *names)
                first = first.value
            choices = list(meanings.get(getattr(first, "id", ""), {}).values())
            if len(choices) == 1 and (module := choices[0]):
                found.append(replace(module, node=node, parts=module.parts + names))
    return sorted(found, key=lambda it: it.node.lineno)
