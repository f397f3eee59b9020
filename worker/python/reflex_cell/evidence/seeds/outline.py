"""Finds the public functions of a changed file through which its changed functions are reached."""

import ast
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from reflex_cell.evidence import change
from reflex_cell.evidence.change import Definition
from reflex_cell.evidence.subject import Subject
from reflex_cell.evidence.syntax import exported, span_of, top_level
from reflex_cell.reading import syntax
from reflex_probe.recorder.project import is_private

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
CONSTRUCTORS = ("__init__", "__new__", "__post_init__")
_ASSIGNMENTS = (ast.Assign, ast.AnnAssign)
_CALLERS_MAX = 12
_FILE_BYTES_MAX = 2 << 20


@dataclass(eq=False)
class Target:
    """A function or a method, with the changed functions that a call of it may reach."""

    node: Definition
    owner: ast.ClassDef | None
    keys: set[str] = field(default_factory=set)
    is_changed: bool = False

    @property
    def name(self) -> str:
        return f"{self.owner.name}.{self.node.name}" if self.owner else self.node.name

    @property
    def called_as(self) -> str:
        return self.owner.name if self.owner and self.node.name in CONSTRUCTORS else self.node.name

    def has_decorator(self, *endings: str) -> bool:
        return any(ast.unparse(it).endswith(endings) for it in self.node.decorator_list)

    @cached_property
    def parameters(self) -> list[syntax.Parameter]:
        """These are the ones that a caller gives, which leaves out `self`."""
        found = syntax.parameters(self.node)
        is_bound = self.owner and not self.has_decorator("staticmethod")
        return found[1:] if is_bound and found and found[0].name.isidentifier() else found


def text_of(source: bytes | None) -> str:
    return re.sub(r"\r\n?", "\n", (source or b"").decode("utf-8-sig", "replace"))


def read_text(path: Path) -> str:
    try:
        is_fit = path.is_file() and path.stat().st_size <= _FILE_BYTES_MAX
        return text_of(path.read_bytes()) if is_fit else ""
    except OSError:
        return ""


class Outline:
    def __init__(self, module: change.Module, subject: Subject, keys: set[str]) -> None:
        """`keys` are those of the changed functions in every file."""
        self.module, self._subject, self._keys = module, subject, keys
        self.title = subject.module_of(module.file.path)
        self.tree = module.trees["new"]
        self._lines = text_of(module.file.new).split("\n")
        self._texts: dict[ast.stmt, str] = {}
        self._inherited: dict[tuple[Target, ast.ClassDef], Target] = {}
        # A reflex is called only through its own file. Nothing in a helper module is public.
        self.is_reflex = subject.is_reflex and module.file is subject.files[0]
        self.classes: dict[str, ast.ClassDef] = {}
        self.definitions: dict[str, Target] = {}
        # A function that the change deletes can still be called on the old side.
        self._define(module.trees["old"])
        before = set(self.definitions.values())
        self._define(self.tree)
        self._present = [it for it in self.definitions.values() if it not in before]

    def _define(self, tree: ast.Module) -> None:
        for node in top_level(tree.body):
            owner = node if isinstance(node, ast.ClassDef) else None
            if owner:
                self.classes[owner.name] = owner
            for it in top_level(owner.body) if owner else [node]:
                if isinstance(it, FUNCTIONS):
                    target = Target(it, owner)
                    if not target.has_decorator(".setter", ".deleter", "overload"):
                        self.definitions[target.name] = target

    def family(self, name: str) -> list[ast.ClassDef]:
        """Returns a class and its subclasses in this file."""
        found = [self.classes[name]]
        for it in self.classes.values():
            bases = {ast.unparse(base).partition("[")[0] for base in it.bases}
            if it not in found and bases & {known.name for known in found}:
                found.append(it)
        return found

    def method(self, owner: ast.ClassDef, name: str) -> Target | None:
        """Looks in a class, and then in those of its bases that are in this file."""
        lineage = [owner]
        for it in lineage:
            if target := self.definitions.get(f"{it.name}.{name}"):
                return target
            bases = (self.classes.get(ast.unparse(base).partition("[")[0]) for base in it.bases)
            lineage += [base for base in bases if base and base not in lineage]
        return None

    def _mentions(self, node: ast.stmt, words: set[str], field: str) -> bool:
        """A look at the text spares most walks of a tree."""
        if node not in self._texts:
            first, last = span_of(node)
            self._texts[node] = "\n".join(self._lines[first - 1 : last])
        is_likely = any(it in self._texts[node] for it in words)
        return is_likely and any(getattr(it, field, None) in words for it in ast.walk(node))

    def _globals_through(self, callee: Target) -> set[str]:
        """Returns the globals that hold a function, or that it fills as the module is imported."""
        words = {callee.called_as}
        for node in top_level(self.tree.body):
            if isinstance(node, _ASSIGNMENTS) and self._mentions(node, words, "id"):
                words |= {name for name, _ in syntax.bindings(node)}
            elif isinstance(node, ast.Expr) and self._mentions(node, {callee.called_as}, "id"):
                names = (it.id for it in ast.walk(callee.node) if isinstance(it, ast.Name))
                words |= {it for it in names if isinstance(self._globals.get(it), _ASSIGNMENTS)}
        return words

    def _callers(self, callee: Target) -> list[Target]:
        is_method = bool(callee.owner) and callee.called_as == callee.node.name
        words = {callee.called_as} if is_method else self._globals_through(callee)
        others = (it for it in self._present if it.node is not callee.node)
        part = "attr" if is_method else "id"
        found = [it for it in others if self._mentions(it.node, words, part)]
        found = [self._as_inherited(it, callee.owner) for it in found] if is_method else found
        return sorted(found, key=lambda it: it.owner is not callee.owner)

    def _as_inherited(self, caller: Target, owner: ast.ClassDef | None) -> Target:
        """A base's method reaches a subclass's only if it is called on that subclass."""
        if not owner or not caller.owner or owner not in self.family(caller.owner.name)[1:]:
            return caller
        return self._inherited.setdefault((caller, owner), Target(caller.node, owner))

    @cached_property
    def _exported(self) -> list[str]:
        return exported(self.tree) or []

    def home_of(self, name: str) -> str | None:
        """Returns the public module from which a user imports one of this file's names."""
        parts, place = (self.title or "_").split("."), Path(self.module.file.path)
        place = place.parent if place.stem == "__init__" else place
        while any(map(is_private, parts)):
            inner, place = parts.pop(), place.parent
            text = read_text(self._subject.top("new") / place / "__init__.py") if parts else ""
            if not re.search(rf"\b{name}\b|\b{inner} import \*", text):
                return None
        return ".".join(parts)

    def is_public(self, target: Target) -> bool:
        if self._subject.is_reflex:
            return self.is_reflex and target.name == "run"
        if is_private(target.node.name):
            return False
        if target.owner:
            return any(self.is_public_class(it.name) for it in self.family(target.owner.name))
        is_helper = self._exported and target.name not in self._exported and self._callers(target)
        return not is_helper and bool(self.home_of(target.name))

    def is_public_class(self, name: str) -> bool:
        return not is_private(name) and bool(self.home_of(name))

    @cached_property
    def reaching(self) -> list[Target]:
        """These are the changed functions and then their callers, whether public or not."""
        found: dict[Target, None] = {}
        for function in self.module.functions:
            if changed := self.definitions.get(function.name):
                changed.is_changed = True
                chain = [changed]
                for it in chain:
                    it.keys.add(function.key)
                    if it is changed or not self.is_public(it):
                        more = [caller for caller in self._callers(it) if caller not in chain]
                        chain += more[: _CALLERS_MAX - len(chain)]
                found.update(dict.fromkeys(chain))
        if self.is_reflex and (run := self.definitions.get("run")):
            run.keys |= self._keys
            found[run] = None
        return sorted(found, key=lambda it: not it.is_changed)

    @cached_property
    def targets(self) -> list[Target]:
        return [it for it in self.reaching if self.is_public(it)] if self.title else []

    @cached_property
    def _globals(self) -> dict[str, ast.stmt]:
        found: dict[str, ast.stmt] = {}
        for node in top_level(self.module.trees["old"].body + self.tree.body):
            if isinstance(node, ast.Import | ast.ImportFrom):
                found.update((it.asname or it.name.partition(".")[0], node) for it in node.names)
            elif isinstance(node, DEFINITIONS):
                found[node.name] = node
            found.update((name, node) for name, _ in syntax.bindings(node))
        return found

    def definition_of(self, name: str) -> ast.stmt | None:
        return self._globals.get(name)

    def import_of(self, name: str) -> ast.stmt | None:
        """Returns the statement that gives a script one of this file's globals."""
        node = self._globals.get(name)
        if isinstance(node, ast.Import) or (isinstance(node, ast.ImportFrom) and not node.level):
            return node
        if node is None or is_private(name):
            return ast.Import([ast.alias(name)]) if name == self.title else None
        return ast.ImportFrom(self.home_of(name) or self.title, [ast.alias(name)], 0)
