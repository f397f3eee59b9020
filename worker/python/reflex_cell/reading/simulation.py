"""The simulate job: what the reflex takes, returns, imports, reads, writes and may not do."""

import ast
from collections.abc import Iterator, Sequence
from typing import Any

from reflex_cell import own_files, preload, rules
from reflex_cell.reading import declared_grants, effects, syntax

_ITEMS_MAX = 100
_USED = ("network", "program", "memory", "llm", "secret")
_READABLE = (*rules.WRITABLE, "/data/", "/usr/lib/", "/usr/share/", "/dev/", "/proc/self/")


def run() -> dict[str, Any]:
    tree = syntax.parse_own()[1]
    declared = syntax.Declarations(tree)
    function = syntax.find_run(tree)
    parameters = syntax.parameters(function) if function else []
    lists = _lists_of(tree, declared)
    for path, _, helper in syntax.parse_helpers():
        for key, items in _lists_of(helper, declared).items():
            lists[key] += [_in_file(path, it) for it in items if it not in lists[key]]
    return {
        "entry": syntax.entry_of(tree),
        "summary": syntax.summary_of(tree),
        "returns": _returns(function) if function else [],
        "takes": [_parameter(each) for each in parameters[:_ITEMS_MAX]],
        **{key: items[:_ITEMS_MAX] for key, items in lists.items()},
    }


def _in_file(path: str, item: Any) -> Any:
    """An item is a name, or else an entry whose line is one of this helper's."""
    return item if isinstance(item, str) else item | {"what": f"in {path}, {item['what']}"}


def _lists_of(tree: ast.Module, declared: syntax.Declarations) -> dict[str, list[Any]]:
    names = effects.Names(tree)
    found = effects.find(tree, names)
    return {
        "raises": sorted(set(_raised(tree, names))),
        "imports": sorted(names.imports),
        "reads": [_entry(each) for each in found if each.kind in ("read", "variable")],
        "writes": [_entry(each) for each in found if each.kind == "write"],
        "uses": [_entry(each) for each in found if each.kind in _USED],
        "blocked": list(_blocked(found, names, declared)),
        "unknown": [_entry(each) for each in found if each.kind == "opaque"],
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
        is_there = preload.is_installed(top) or top in own_files.top_modules(own_files.paths)
        if not is_there and not declared.get("requires", list):
            yield {"line": line, "what": f"importing {top}, which is not installed; see `requires`"}
