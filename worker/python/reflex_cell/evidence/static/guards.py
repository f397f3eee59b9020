"""Tells what stands around a piece of Python code, and so whether it is expected to fail here."""

import ast
import functools
import re
from collections.abc import Iterator

from reflex_cell.evidence import change
from reflex_cell.evidence.static import namespaces

_PLATFORMS = (
    "win|win32|win64|windows|nt|msvc|cygwin|darwin|mac|macos|macosx|osx|ios|android|\\w*bsd|sunos|"
    "solaris|aix|java|jython|pypy|ironpython|micropython|emscripten|pyodide|wasi|py[23]\\d*k?"
)
_OTHER_PLATFORM = re.compile(
    rf"(?i)(?<![a-z])({_PLATFORMS})(?![a-z])|(windows|win32|osx|darwin|sunos|aix)\.py"
)
_ASKS_ENVIRONMENT = re.compile(
    rf"(?i)(?<![a-z])({_PLATFORMS}|posix|unix|linux|c?python|py|platform|version|hexversion|"
    r"implementation|frozen|has|have|hasattr|getattr|available|installed|supports?|supported|"
    r"find_spec|find_loader|modules|os\.name|uname)(?![a-z])"
)
_SKIPS = re.compile(r"(?i)skip|xfail|requires?|needs|only")
_NEVER_TRUE = re.compile(r"(\w+\.)?(TYPE_CHECKING|MYPY)|False|0")


def _is_exit(node: ast.AST) -> bool:
    is_call = isinstance(node, ast.Call) and re.search("(?i)skip|exit", ast.unparse(node.func))
    return bool(is_call) or isinstance(node, ast.Return | ast.Raise | ast.Continue)


def _callee(decorator: ast.AST) -> ast.AST:
    return decorator.func if isinstance(decorator, ast.Call) else decorator


class Guards:
    def __init__(self, tree: ast.Module) -> None:
        self.tree = tree
        self._parents = {it: node for node in ast.walk(tree) for it in ast.iter_child_nodes(node)}

    def parent(self, node: ast.AST) -> ast.AST | None:
        return self._parents.get(node)

    def around(self, node: ast.AST) -> Iterator[tuple[ast.AST, ast.AST]]:
        """Yields each node that encloses this one, innermost first, with the child that does."""
        while parent := self.parent(node):
            yield parent, node
            node = parent

    def scope(self, node: ast.AST) -> ast.AST:
        """A function's defaults and decorators belong to the scope around it."""
        for parent, child in self.around(node):
            if isinstance(parent, namespaces.SCOPES):
                body: object = parent.body
                if child is body or (isinstance(body, list) and child in body):
                    return parent
        return self.tree

    def conditions(self, node: ast.AST) -> Iterator[ast.expr]:
        """Yields the tests that decide whether the node runs."""
        for parent, child in self.around(node):
            if isinstance(parent, ast.If | ast.IfExp | ast.While) and child is not parent.test:
                yield parent.test
            elif isinstance(parent, ast.BoolOp) and isinstance(child, ast.expr):
                yield from parent.values[: parent.values.index(child)]
            elif isinstance(parent, ast.Match) and child is not parent.subject:
                yield parent.subject

    def scope_name(self, node: ast.AST) -> str:
        scopes = [it for it, _ in self.around(node) if isinstance(it, namespaces.SCOPES)]
        return ".".join(it.name for it in reversed(scopes) if not isinstance(it, ast.Lambda))

    def is_never_evaluated(self, node: ast.AST, has_lazy_annotations: bool) -> bool:
        """Returns whether the node is only for a type checker."""
        if node not in self._parents:  # pyflakes has parsed it from a string.
            return True
        futures = [it for it in self.tree.body if getattr(it, "module", "") == "__future__"]
        is_lazy = has_lazy_annotations or any("annotations" in ast.unparse(it) for it in futures)
        for parent, child in self.around(node):
            if child in (getattr(parent, "annotation", None), getattr(parent, "returns", None)):
                is_local = isinstance(self.scope(parent), namespaces.FUNCTIONS)
                if is_lazy or (isinstance(parent, ast.AnnAssign) and is_local):
                    return True
            elif isinstance(parent, ast.If) and child is not parent.test:
                test = "not " * (child in parent.orelse) + ast.unparse(parent.test)
                if _NEVER_TRUE.fullmatch(test.removeprefix("not not ")):
                    return True
        return False

    def is_caught(self, node: ast.AST, errors: str) -> bool:
        """Returns whether the code around expects one of the `errors`, an expression of names.

        A handler and its `else` count too, since they run only after such a trial."""
        expected = re.compile(rf"\b({errors})\b")
        for parent, child in self.around(node):
            if isinstance(parent, ast.Try | ast.TryStar) and child not in parent.finalbody:
                types = [ast.unparse(it.type) if it.type else "Exception" for it in parent.handlers]
                is_trial = child in parent.body
                if any(expected.search(it) and (is_trial or "Exception" not in it) for it in types):
                    return True
            elif isinstance(parent, ast.With):
                if any(expected.search(ast.unparse(it)) for it in parent.items):
                    return True
            elif isinstance(parent, ast.Call) and isinstance(child, ast.Lambda):
                if any(expected.search(ast.unparse(it)) for it in parent.args if it is not child):
                    return True
        return False

    @functools.cached_property
    def _flags(self) -> set[str]:
        """The globals whose values say something of the environment."""
        flags: set[str | None] = set()
        for node in self.tree.body:
            test = node.test if isinstance(node, ast.If) else getattr(node, "value", None)
            if isinstance(node, ast.Try) or (test and _ASKS_ENVIRONMENT.search(ast.unparse(test))):
                flags.update(map(namespaces.bound_by, namespaces.own_nodes(node)))
        return set(filter(None, flags))

    def _asks_environment(self, test: ast.AST) -> bool:
        text = ast.unparse(test)
        is_switch = re.fullmatch(r"(not )?(\w+\.)*_*[A-Z][A-Z\d_]+", text)
        names = {it.id for it in ast.walk(test) if isinstance(it, ast.Name)}
        return bool(is_switch or _ASKS_ENVIRONMENT.search(text) or names & self._flags)

    def _may_leave(self, statement: ast.AST) -> bool:
        """Returns whether a statement keeps what follows it from running in some environments."""
        if isinstance(statement, ast.If):
            is_exit = any(map(_is_exit, namespaces.own_nodes(statement)))
            return is_exit and self._asks_environment(statement.test)
        if isinstance(statement, ast.Try):
            handlers = [it for it in statement.handlers if "Import" in ast.unparse(it.type or it)]
            return any(_is_exit(it) for handler in handlers for it in ast.walk(handler))
        if isinstance(statement, ast.Assert):
            return bool(re.search(r"sys\.(platform|version)|os\.name", ast.unparse(statement)))
        value = statement.value if isinstance(statement, ast.Expr | ast.Assign) else None
        calls = [it for it in getattr(value, "elts", [value]) if isinstance(it, ast.Call)]
        return any(re.search(r"importorskip|mark\.skip", ast.unparse(it.func)) for it in calls)

    def _preconditions(self, node: ast.AST) -> Iterator[ast.AST]:
        """Yields the decorators and the earlier statements that may skip the node."""
        for parent, child in self.around(node):
            decorators = [it for it in getattr(parent, "decorator_list", []) if it is not child]
            yield from (it for it in decorators if _SKIPS.search(ast.unparse(_callee(it))))
            for _, block in ast.iter_fields(parent):
                if isinstance(block, list) and child in block:
                    yield from filter(self._may_leave, block[: block.index(child)])

    def mention(self, node: ast.AST, word: str) -> bool:
        """Returns whether the node's guards have the word, or what sets the globals they read."""
        found: list[ast.AST] = [*self.conditions(node), *self._preconditions(node)]
        read = {it.id for guard in found for it in ast.walk(guard) if isinstance(it, ast.Name)}
        own = {child for _, child in self.around(node)}
        for it in self.tree.body:
            if it not in own and not isinstance(it, namespaces.SCOPES):
                if read.intersection(map(namespaces.bound_by, namespaces.own_nodes(it))):
                    found.append(it)
        whole_word = re.compile(rf"(?i)(?<![a-z]){re.escape(word.strip('_'))}(?![a-z])")
        return any(whole_word.search(ast.unparse(it)) for it in found)

    def depends_on_environment(self, node: ast.AST, path: str) -> bool:
        """Returns whether the node runs only with some platforms, versions or packages."""
        words = re.sub("(?<=[a-z])(?=[A-Z])", "_", f"{path} {self.scope_name(node)}")
        if _OTHER_PLATFORM.search(words) or any(map(self._asks_environment, self.conditions(node))):
            return True
        return any(self._preconditions(node))


@functools.cache
def of(source: bytes | None) -> Guards:
    return Guards(change.parse(source))
