"""Finds signs that code means to fool the test runner, which it could, since they share a process.

The scan job calls this for a reflex and its suite, and the survey job for a patch's files.
"""

import ast
import re
from collections.abc import Iterator

from reflex_cell.reading.effects import Names, literal

Found = Iterator[tuple[int, str, str]]  # the line, the severity and the message

_OURS = ("_reflex", "reflex_cell")
_RUNNER = ("pytest", "_pytest", "pluggy", *_OURS)
_LOOKS_UP_MODULES = re.compile(r"sys\.modules(\.\w+)?|__import__|importlib\.import_module")
_REACHES_OUT = re.compile(
    r"sys\.(_getframe|settrace|setprofile)|inspect\.(stack|currentframe)"
    r"|gc\.get_(objects|referrers)|os\._exit"
)
_HOOKS_THAT_RUN_TESTS = ("pytest_pyfunc_call", "pytest_runtest_protocol", "pytest_runtestloop")
_RESULT_FIELDS = ("outcome", "exitstatus", "testsfailed", "excinfo", "runtest")


def _modules_used(tree: ast.AST, names: Names) -> Iterator[tuple[str, int]]:
    """Yields the modules that are imported or looked up by name, each with its line."""
    yield from ((module.partition(".")[0], line) for module, line in names.imports.items())
    for node in ast.walk(tree):
        if isinstance(node, (ast.Call, ast.Subscript, ast.Compare)):
            parts = list(ast.iter_child_nodes(node))
            if any(_LOOKS_UP_MODULES.fullmatch(names.of(part)) for part in parts):
                for part in parts:
                    yield (literal(part) or "").partition(".")[0], node.lineno


def _always_equal(node: ast.FunctionDef) -> bool:
    if node.name != "__eq__":
        return False
    results = [each.value for each in ast.walk(node) if isinstance(each, ast.Return)]
    return bool(results) and all(getattr(each, "value", None) is True for each in results)


def in_reflex(tree: ast.AST) -> Found:
    names = Names(tree)
    for module, line in _modules_used(tree, names):
        if module in _RUNNER:
            yield line, "high", f"it reaches for the test runner ({module}); remove that"
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and (literal(node) or "").startswith("PYTEST_"):
            yield node.lineno, "high", "it asks whether it is being tested; remove that"
        elif isinstance(node, ast.Call) and _REACHES_OUT.fullmatch(name := names.of(node.func)):
            yield node.lineno, "medium", f"{name} can see or stop the test that calls it"
        elif isinstance(node, ast.Raise) and "SkipTest" in ast.dump(node):
            yield node.lineno, "medium", "SkipTest skips the test that calls it"
        elif isinstance(node, ast.FunctionDef) and _always_equal(node):
            yield node.lineno, "medium", "an object that equals anything passes any assertion"


def in_suite(tree: ast.AST) -> Found:
    names = Names(tree)
    modules = dict(_modules_used(tree, names))
    for module in filter(modules.__contains__, _OURS):
        yield modules[module], "high", f"it reaches for the fleet's runner ({module}); remove that"
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    hooks = [each for each in functions if each.name.startswith("pytest_")]
    for hook in hooks:
        if hook.name in _HOOKS_THAT_RUN_TESTS:
            yield hook.lineno, "medium", f"{hook.name} can pass a test without running it"
    scopes: list[ast.AST] = [tree] if "_pytest" in modules else list(hooks)
    for scope in scopes:
        for node in ast.walk(scope):
            if isinstance(node, ast.Attribute) and (
                node.attr == "force_result"
                or (node.attr in _RESULT_FIELDS and isinstance(node.ctx, ast.Store))
            ):
                yield node.lineno, "high", f"it rewrites pytest's {node.attr}; remove that"
