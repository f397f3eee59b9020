"""Finds the changed functions that need no test, as their syntax shows that they do what they did.

Such a function has the same form on both sides, wherever it now is. A form leaves out the names of
local variables, `typing.cast` and the words of messages. Only coverage passes over these functions.
"""

import ast
import builtins
import contextlib
import itertools
import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from reflex_cell.evidence import Side, change, syntax
from reflex_cell.evidence.change import Function, Module
from reflex_cell.evidence.static import Unchecked
from reflex_cell.evidence.static.tree import Tree

_PLACEHOLDER = re.compile(r"%(?:\(\w*\))?[\W\d]*.?|\{[^{}]*\}|[{}]")
_LOGGING = ("debug", "info", "warn", "warning", "error", "exception", "critical")
_SEES_LOCALS = {"locals", "vars", "dir", "eval", "exec", "f_locals"}
_MAKES_UP_NAMES = re.compile(rb"getattr\([^,]*,(?! *['\"]\w+['\"] *[,)])|\b(globals|vars|dir)\(")
_CASTS = {("typing", "cast"), ("typing_extensions", "cast")}


def _messages(node: ast.AST) -> Iterator[ast.AST]:
    """Yields the texts that are for people. One word may be a code, bar in Python's own errors."""
    match node:
        case ast.Raise(ast.Call(kind, [text, *_])):
            is_prose = hasattr(builtins, getattr(kind, "id", ""))
        case ast.Expr(ast.Call(ast.Attribute(_, level), [text, *_])) if level in _LOGGING:
            is_prose = False
        case ast.Assert(_, ast.expr() as text):
            is_prose = True
        case _:
            return
    match text:
        case ast.BinOp(pattern, ast.Mod()) | ast.Call(ast.Attribute(pattern, "format")):
            text = pattern
    for it in text.values if isinstance(text, ast.JoinedStr) else [text]:
        if isinstance(it, ast.Constant) and isinstance(it.value, str):
            yield from [it] * (is_prose or " " in it.value)


def _meanings(module: Module, side: Side) -> dict[str, set[object]]:
    """Returns what each global is known by: where it is from, and what is assigned to it."""
    path = PurePath(module.file.path)
    home = path.parent.name if path.stem == "__init__" else path.stem
    found: dict[str, set[object]] = {}
    for node in syntax.top_level(module.trees[side].body):
        if isinstance(node, ast.Import | ast.ImportFrom):
            source = (getattr(node, "module", None) or "").rpartition(".")[2]
            for it in node.names:
                found[it.asname or it.name.partition(".")[0]] = {(source, it.name)}
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            found[node.name] = {(home, node.name), change.shape(node)}
        else:
            found |= {it: {(home, it), change.shape(node)} for it in syntax.names_assigned(node)}
    return found


class _Version:
    """One side of a changed function."""

    def __init__(self, function: Function, side: Side, meanings: dict[str, set[object]]) -> None:
        self.function, self._meanings = function, meanings
        self._definitions: list[change.Definition] = getattr(function, side)
        nodes = [it for each in self._definitions for it in ast.walk(each)]
        self._messages = {it for node in nodes for it in _messages(node)}
        names = [it for it in nodes if isinstance(it, ast.Name)]
        self._read = {it.id for it in names}
        # A name that is also bound in another way, or further out, need not be one variable.
        fields = (getattr(it, name, None) for it in nodes for name in ("arg", "name", "asname"))
        fixed = {*fields, *(name for it in nodes if type(it) is ast.Global for name in it.names)}
        stored = {it.id for it in names if isinstance(it.ctx, ast.Store)}
        self._locals = stored - fixed - meanings.keys() - vars(builtins).keys()
        if self._read & _SEES_LOCALS or any(isinstance(it, ast.ClassDef) for it in nodes):
            self._locals = set()
        self._read -= fixed

    def _is_cast(self, node: ast.expr) -> bool:
        if isinstance(node, ast.Attribute) and node.attr == "cast":
            return ("", "typing") in self._meanings.get(getattr(node.value, "id", ""), ())
        return not _CASTS.isdisjoint(self._meanings.get(getattr(node, "id", ""), ()))

    def form(self, renames: dict[str, str]) -> object:
        numbers: dict[str, int] = {}

        def view(node: Any) -> Any:
            match node:
                case ast.Call(called, [_, value], []) if self._is_cast(called):
                    return view(value)
                case ast.Constant(text) if node in self._messages:
                    return ast.Constant(tuple(_PLACEHOLDER.findall(text)))
                case ast.Name(name, context) if name in self._locals:
                    return ast.Name(str(numbers.setdefault(name, len(numbers))), context)
                case ast.Name(name, context):
                    return ast.Name(renames.get(name, name), context)
                case ast.Attribute(value, name, context):
                    return ast.Attribute(value, renames.get(name, name), context)
            return node

        forms = []
        for it in self._definitions:
            body = it.body[ast.get_docstring(it) is not None :]
            forms.append(change.shape(it, ("name", "body"), view))
            forms += [change.shape(statement, (), view) for statement in body]
        return tuple(forms)

    def reads_like(self, other: "_Version") -> bool:
        """In another file, the same name may stand for something else."""
        both = ((self._meanings.get(it), other._meanings.get(it)) for it in self._read)
        is_at_home = self.function.path == other.function.path
        return is_at_home or all(a & b if a and b else a == b for a, b in both)


def _last(function: Function) -> str:
    return function.name.rpartition(".")[2]


def _is_only_called_by_name(function: Function, module: Module) -> bool:
    """A decorator, a base class or a name that is made up may lead to a function too."""
    owner, _, name = function.name.rpartition(".")
    classes = (it for it in module.trees["old"].body if isinstance(it, ast.ClassDef))
    is_plain = not owner or any(it.name == owner and not it.bases + it.keywords for it in classes)
    is_hidden = name.startswith("_") and not name.endswith("_")
    is_decorated = any(it.decorator_list for it in function.old)
    is_looked_up = _MAKES_UP_NAMES.search(module.file.old or b"")
    return is_plain and is_hidden and not is_decorated and not is_looked_up


def _mentions(tree: Tree, side: Side, name: str) -> int:
    word = rf"\b{re.escape(name)}\b"
    files = itertools.islice(tree.search(side, word), 2)
    return sum(len(re.findall(word.encode(), source)) for _, source in files)


def _versions(modules: list[Module], side: Side) -> list[_Version]:
    found = []
    for module in modules:
        meanings = _meanings(module, side) if module.functions else {}
        found += [_Version(it, side, meanings) for it in module.functions if getattr(it, side)]
    return found


def _harmless(modules: list[Module], tree: Tree) -> Iterator[Function]:
    if not (old := _versions(modules, "old")):
        return
    new, by_path = _versions(modules, "new"), {it.file.path: it for it in modules}
    added = {
        (it.function.key.removesuffix(_last(it.function)), it.form({})): it.function
        for it in new
        if not it.function.old
    }
    renames: dict[str, str] = {}
    for it in old:
        gone, name = it.function, _last(it.function)
        if gone.new or not _is_only_called_by_name(gone, by_path[gone.path]):
            continue
        if heir := added.get((gone.key.removesuffix(name), it.form({}))):
            # Every use must have followed, and the new name must not take over any other.
            if not _mentions(tree, "new", name) and not _mentions(tree, "old", _last(heir)):
                renames[name] = _last(heir)
                yield from (gone, heir)
        elif _mentions(tree, "old", name) == 1:
            yield gone
    namesakes: dict[str, list[_Version]] = {}
    for it in new:
        namesakes.setdefault(it.function.name, []).append(it)
    for it in old:
        for other in namesakes.get(it.function.name, ()):
            is_moved = not it.function.new and not other.function.old
            if (is_moved or it.function is other.function) and it.reads_like(other):
                if it.form(renames) == other.form({}):
                    yield from (it.function, other.function)


def functions(modules: list[Module], tree: Tree) -> set[str]:
    """Returns their keys."""
    found = set()
    with contextlib.suppress(Unchecked):
        for it in _harmless(modules, tree):
            found.add(it.key)
    return found
