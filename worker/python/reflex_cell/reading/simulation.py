"""The simulate job: what the reflex takes, returns, imports, reads, writes and may not do."""

import ast
import importlib.machinery
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from reflex_cell import rules
from reflex_cell.reading import declared_grants, effects, syntax

_ITEMS_MAX = 100
_USED = ("network", "program", "memory", "llm", "secret")
_READABLE = (*rules.WRITABLE, "/data/", "/usr/lib/", "/usr/share/", "/dev/", "/proc/self/")


def run() -> dict[str, Any]:
    tree = syntax.parse_own()[1]
    declared = syntax.Declarations(tree)
    names = effects.Names(tree)
    found = effects.find(tree, names)
    function = syntax.find_run(tree)
    lists: dict[str, list[Any]] = {
        "takes": [_parameter(each) for each in syntax.parameters(function)] if function else [],
        "raises": sorted(set(_raised(tree, names))),
        "imports": sorted(names.imports),
        "reads": [_entry(each) for each in found if each.kind in ("read", "variable")],
        "writes": [_entry(each) for each in found if each.kind == "write"],
        "uses": [_entry(each) for each in found if each.kind in _USED],
        "blocked": list(_blocked(found, names, declared)),
        "unknown": [_entry(each) for each in found if each.kind == "opaque"],
    }
    return {
        "entry": syntax.entry_of(tree),
        "summary": syntax.summary_of(tree),
        "returns": _returns(function) if function else [],
        **{key: items[:_ITEMS_MAX] for key, items in lists.items()},
    }


def _parameter(parameter: syntax.Parameter) -> dict[str, Any]:
    return {
        "name": parameter.name,
        "type": syntax.shown(parameter.annotation),
        "default": syntax.shown(parameter.default),
    }


def _returns(function: syntax.Function) -> Sequence[str | None]:
    if isinstance(function, ast.Lambda):
        return [syntax.shown(function.body)]
    if function.returns:
        return [syntax.shown(function.returns)]
    values, pending = [], list[ast.AST](function.body)
    while pending:
        node = pending.pop(0)
        if isinstance(node, ast.Return):
            values.append((node.lineno, syntax.shown(node.value) or "None"))
        elif not isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            pending += ast.iter_child_nodes(node)
    return list(dict.fromkeys(text for _, text in sorted(values)))[:_ITEMS_MAX] or ["None"]


def _raised(tree: ast.AST, names: effects.Names) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Raise) and node.exc:
            if name := names.of(node.exc.func if isinstance(node.exc, ast.Call) else node.exc):
                yield name


def _entry(effect: effects.Effect, what: str | None = None) -> dict[str, Any]:
    target = repr(effect.target[:100]) if effect.target else None
    usual = {
        "read": target or f"a computed path ({effect.call})",
        "write": target or f"a computed path ({effect.call})",
        "variable": f"the variable {target or 'with a computed name'}",
        "network": f"the network: {target or effect.call}",
        "program": f"the program {target or 'with a computed name'}",
        "memory": "its memory, which is the main one only once it is verified",
        "llm": "llm(), which spends the model's tokens once it is verified or allowed",
        "secret": f"the secret {target or 'with a computed name'}, a mock until it is verified",
        "opaque": f"{effect.call}, whose effects the source does not show",
    }
    return {"line": effect.line, "what": syntax.storable(what or usual[effect.kind])}


def _why_blocked(effect: effects.Effect, declared: syntax.Declarations) -> str | None:
    if effect.kind == "network" and (hosts := declared_grants.hosts(declared)):
        return f"any host but {', '.join(hosts)}, and those until it is verified or allowed"
    if effect.kind == "network" and declared_grants.wants_whole_network(declared):
        return "the network, unless a person has run `reflex allow` on this version"
    if effect.kind == "read" and effects.is_outside(effect.target, _READABLE):
        return f"reading {effect.target!r}: a cell does not see the host's files"
    return effects.why_undeclared(effect, declared)


def _blocked(
    found: list[effects.Effect], names: effects.Names, declared: syntax.Declarations
) -> Iterator[dict[str, Any]]:
    for effect in found:
        if why := _why_blocked(effect, declared):
            yield _entry(effect, why)
    for module, line in names.imports.items():
        top = module.partition(".")[0]
        is_there = top in sys.stdlib_module_names or importlib.machinery.PathFinder.find_spec(top)
        if not is_there and not declared.get("requires", list):
            yield {"line": line, "what": f"importing {top}, which is not installed; see `requires`"}
