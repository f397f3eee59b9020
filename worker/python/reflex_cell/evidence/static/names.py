"""Finds the names that Python code uses and nothing defines, by pyflakes.

pyflakes reads a file once from top to bottom, and knows nothing of other files. So each of its
messages is only a suspicion, which the rest of this module tries to explain away.
"""

import ast
import fnmatch
import functools
import itertools
import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from reflex_cell.evidence import Side, change
from reflex_cell.evidence.static import Problem, Unchecked, conventions, environments, guards
from reflex_cell.evidence.static import lookup, namespaces, python, references
from reflex_cell.evidence.static.inspection import Inspection
from reflex_cell.evidence.static.tree import Tree
from reflex_cell.evidence.subject import File

try:
    from pyflakes import checker, messages
except ImportError:
    raise ImportError("pyflakes is missing; install Debian's python3-pyflakes") from None

_KINDS = (
    messages.UndefinedName,
    messages.UndefinedLocal,
    messages.UndefinedExport,
    messages.ImportStarUsage,
)
# The site module, newer Pythons and well-known hosts provide these.
_BUILTINS = (
    "exit quit help copyright credits license __path__ __cached__ __annotate__ __IPYTHON__ "
    "PythonFinalizationError get_ipython get_config snakemake dbutils __compiled__".split()
)
_OF_HOSTS = {"tags", "display", "c", "spark", "profile", "const", "env", "Import"}
_OF_PYTHON_2 = set(
    "unicode basestring long xrange unichr raw_input reduce cmp file buffer execfile reload apply "
    "intern coerce StandardError".split()
)
_KNOWS_PYTHON_2 = re.compile(rb"\b(PY[23]\w*|[Pp]y[23]k?|six|version_info)\b")
_ASKS_FOR_NAMES = re.compile(r"(?i)version_info|pypy|jython| in (globals|locals|vars|dir)\(")
_CODES = r"(?!:)|:[\w, ]*\b(F|F8|F82\d?|F405)\b"
_SILENCED = re.compile(rf"(?i)#.*(noqa({_CODES})|undefined-(all-)?variable|name-defined)".encode())
_ALL_SILENCED = re.compile(
    rf"(?im)^# *((flake8|ruff)[:=] *noqa({_CODES})|pylint:.*undefined-variable)".encode()
)
_LINT_SETTINGS = r"(^|/)(setup\.cfg|tox\.ini|\.flake8|\.?pylintrc|pyproject\.toml|\.?ruff\.toml)$"
_FILES_COMPARED_MAX = 4


class _Use(NamedTuple):
    name: str
    scope: str
    node: Any  # It is the statement that assigns __all__, if the name is one of those.

    @property
    def key(self) -> str:
        return f"{self.scope}:{self.name}"

    @property
    def is_export(self) -> bool:
        return not isinstance(self.node, ast.Name)


class _Checker(checker.Checker):  # type: ignore[misc]
    """Keeps the node of each message, where pyflakes keeps only its line."""

    def report(self, kind: type, *arguments: Any, **keywords: Any) -> None:
        if kind in _KINDS:
            self.messages.append(arguments[:2])


def _is_bound_in_time(around: guards.Guards, use: _Use) -> bool:
    """pyflakes overlooks a loop's earlier turns, and that a function may run before a `del`."""
    scope = around.scope(use.node)
    for parent, _ in around.around(use.node):
        if isinstance(parent, ast.For | ast.AsyncFor | ast.While) and around.scope(parent) is scope:
            if use.name in map(namespaces.bound_by, ast.walk(parent)):
                return True
    nodes = [it for it in ast.walk(around.tree) if namespaces.bound_by(it) == use.name]
    is_deleted = any(isinstance(getattr(it, "ctx", None), ast.Del) for it in nodes)
    if is_deleted and len(nodes) > 1:
        return True
    # An outer scope may only declare the name, for other code to assign.
    declarations = [it for it in nodes if isinstance(around.parent(it), ast.AnnAssign)]
    scopes = {around.scope(it) for it in declarations}
    outer = {it for it, _ in around.around(scope) if not isinstance(it, ast.ClassDef)}
    return bool(scopes & outer) and not _is_local(around, use)


def _is_local(around: guards.Guards, use: _Use) -> bool:
    """Returns whether the function that reads the name also binds it, and so hides any other."""
    scope = around.scope(use.node)
    bindings = [it for it in namespaces.own_nodes(scope) if namespaces.bound_by(it) == use.name]
    return isinstance(scope, namespaces.FUNCTIONS) and any(
        not any(isinstance(parent, ast.comprehension) for parent, _ in around.around(it))
        for it in bindings
    )


def _is_silenced(source: bytes, use: _Use) -> bool:
    around, node, lines = guards.of(source), use.node, source.splitlines()
    statement = next((it for it, _ in around.around(node) if isinstance(it, ast.stmt)), node)
    rows = {node.lineno, statement.lineno, node.end_lineno or 1}
    is_marked = any(_SILENCED.search(lines[it - 1]) for it in rows if it <= len(lines))
    return is_marked or bool(_ALL_SILENCED.search(source))


def _is_expected(source: bytes, use: _Use, has_lazy_annotations: bool) -> bool:
    """Returns whether the file itself shows that the use is no mistake."""
    around, node = guards.of(source), use.node
    if use.name in _OF_PYTHON_2:
        if _KNOWS_PYTHON_2.search(source) or around.is_caught(node, "Exception|ImportError"):
            return True
    return (
        around.is_never_evaluated(node, has_lazy_annotations)
        or around.is_caught(node, "NameError|UnboundLocalError")
        or any(_ASKS_FOR_NAMES.search(ast.unparse(it)) for it in around.conditions(node))
        or _is_bound_in_time(around, use)
    )


@functools.cache
def _uses(source: bytes | None, has_lazy_annotations: bool) -> list[_Use]:
    """Returns the uses of undefined names that nothing in the file explains, in their order."""
    found = _Checker(change.parse(source), builtins=_BUILTINS, withDoctest=False).messages
    if not found or not source:
        return []
    uses = [_Use(name, guards.of(source).scope_name(node), node) for node, name in found]
    uses = [it for it in uses if not _is_expected(source, it, has_lazy_annotations)]
    return sorted(uses, key=lambda it: int(it.node.lineno))


def _is_injected(tree: Tree, path: str, name: str) -> bool:
    """Returns whether the project makes the name a builtin, or tells its linter of such a thing."""
    word = re.escape(name)
    builtins = rf"builtins?_*(\.{word}\b.*=|(\.__dict__)?(\[|, *|\.setdefault\()[\"']{word}[\"'])"
    if tree.has(builtins) or tree.has(rf"builtins *=[^=]*(?<!\w){word}\b", _LINT_SETTINGS):
        return True
    if re.fullmatch("_|N_|n?p?gettext", name) and tree.has(r"(?s)gettext.*\binstall\("):
        return True
    for _, settings in tree.search("old", "F821", _LINT_SETTINGS):
        globs = re.findall(r"([\w./*-]+)[\"']? *[:=][^:=]*F821", settings.decode(errors="replace"))
        if any(fnmatch.fnmatch(path, f"*{it}") for it in globs):
            return True
    return False


def _is_customary(tree: Tree, path: str, name: str) -> bool:
    """A host may run the files of a folder with names of its own, which they all then just use."""
    folder = re.escape(os.path.join(os.path.dirname(path), ""))
    used = rf"(?<![\w.]){re.escape(name)}[.(\[]"
    files = tree.search("old", used, rf"^{folder}[^/]+\.py$")
    sources = [it for _, it in itertools.islice(files, _FILES_COMPARED_MAX)]
    lacking = [any(use.name == name for use in _uses(it, False)) for it in sources]
    return len(lacking) > 1 and all(lacking)


def _is_defined_outside(inspection: Inspection, side: Side, file: File, use: _Use) -> bool:
    """Returns whether a star import, or code that runs on import, defines the name after all."""
    source = getattr(file, side) or b""
    space, around = namespaces.of(source), guards.of(source)
    if _is_local(around, use):
        return False
    # A package gets the name of each of its modules that anything imports.
    siblings = inspection.tree.beside(file.path) if file.path.endswith("__init__.py") else []
    is_submodule = use.name in (it.partition(".")[0] for it in siblings)
    if use.is_export and (is_submodule or "__getattr__" in space.names):
        return True
    for star in space.stars:
        module = references.source_of(inspection.subject, file.path, star)
        if not module or star not in around.tree.body:
            raise Unchecked(f"`{use.name}` may come from an `import *` that does not always run")
        gap = lookup.missing(inspection, side, replace(module, parts=(*module.parts, use.name)))
        if not gap:
            return True
        if gap.is_foreign or gap.place < module.modules:
            raise Unchecked(f"a name may come from {module.name}, which is not installed")
    if is_global := inspection.has_global(side, file.path, use.name):
        return True
    if is_submodule and is_global is None:
        raise Unchecked(f"`{use.name}` may be a module of the package, which does not load")
    if space.is_written_later or (space.is_written_at_import and is_global is None):
        raise Unchecked(f"`{use.name}` looks undefined, but the file adds to its own globals")
    return False


def _new_uses(inspection: Inspection, file: File, uses: list[_Use]) -> list[_Use]:
    """Leaves out the uses that the base has, perhaps in a function that was renamed or moved."""
    earlier, is_lazy = inspection.tree.earlier(file), inspection.has_lazy_annotations
    if earlier and not namespaces.of(earlier.old or b"").is_readable:
        raise Unchecked("it has undefined names, and did not parse before the change")
    names = {it.name for it in uses}
    old = [it for it in _uses(earlier and earlier.old, is_lazy) if it.name in names]
    if earlier and namespaces.of(earlier.old or b"").is_open:
        old = [it for it in old if not _is_defined_outside(inspection, "old", earlier, it)]
    # A module that got past an undefined name at its top level is given that name by its host.
    given = {it.name for it in old if not it.scope and not it.is_export}
    # Only the base's comments vouch for a name. A change must not be able to excuse itself.
    given |= {it.name for it in old if earlier and _is_silenced(earlier.old or b"", it)}
    known = {it.key for it in old}
    uses = [it for it in uses if it.key not in known and it.name not in given]
    left: Counter[str] = Counter()
    for other in inspection.tree.changed.values():
        source = other.old if other.old and other.path.endswith(".py") else b""
        if any(it.name.encode() in source for it in uses) and not namespaces.of(source).stars:
            gone = {it.key for it in _uses(source, is_lazy)}
            if gone:
                gone -= {it.key for it in _uses(other.new, is_lazy)}
            left.update(it.partition(":")[2] for it in gone)
    added = Counter(it.partition(":")[2] for it in {use.key for use in uses})
    return [it for it in uses if added[it.name] > left[it.name]]


def _described(use: _Use) -> str:
    if use.is_export:
        return f"`__all__` has `{use.name}`, which is not defined"
    return f"`{use.name}` is not defined" + f" where `{use.scope}` uses it" * bool(use.scope)


def find(inspection: Inspection, file: File) -> Iterator[Problem]:
    if not (pruned := python.readable(inspection, file)):
        return
    tree, uses = inspection.tree, _uses(pruned.new, inspection.has_lazy_annotations)
    is_hosted = file.path.endswith("config.py")
    if uses and environments.may_have_newer_python(inspection, file):
        is_hosted, uses = True, _uses(pruned.new, True)
    undefined = []
    for use in {it.key: it for it in reversed(uses)}.values():
        if is_hosted and use.name in _OF_HOSTS and not use.scope:
            continue
        try:
            if not _is_defined_outside(inspection, "new", pruned, use):
                undefined.append(use)
        except Unchecked as why:
            inspection.skip(f"{file.path}:{use.node.lineno}", str(why))
    for use in _new_uses(inspection, file, undefined) if undefined else []:
        if not any(it(tree, file.path, use.name) for it in (_is_injected, _is_customary)):
            conventions.require_plain(tree, file)
            advice = f"Define or import `{use.name}` before it is used, or correct its spelling."
            yield Problem("names", file.path, use.node.lineno, use.key, _described(use), advice)


def forget() -> None:
    _uses.cache_clear()


def show(inspection: Inspection, side: Side, problem: Problem) -> str | None:
    file = inspection.tree.changed[problem.path]
    for use in _uses(getattr(file, side), inspection.has_lazy_annotations):
        if use.key == problem.about and not _is_defined_outside(inspection, side, file, use):
            return f"line {use.node.lineno}: {_described(use)}"
    return None
