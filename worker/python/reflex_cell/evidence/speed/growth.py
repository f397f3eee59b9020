"""Turns a seed into recipes for larger inputs of the same shape.

A recipe is a script that reads the variable `input_size`. Its items are all distinct, since a loop
over a few repeated values hides what a search through a list costs.
"""

import ast
import re
from collections.abc import Container, Iterator

from reflex_cell.evidence import syntax
from reflex_probe.stopwatch import FILLING, GROWN, SIZE

# Each size is a prime, so a search for its factors finds none, and _SCRAMBLED repeats no item.
SIZES = (11, 67, 521, 4099, 32771, 262147)
_ASCENDING = f"i in range({SIZE})"
_SCRAMBLED = f"i in (it * 104729 % {SIZE} for it in range({SIZE}))"
_DISPLAYS = (ast.List, ast.Tuple, ast.Set, ast.Dict)
_SEPARATOR = re.compile(r"\r?\n|[,;] ?|[ \t/&|]")
_ALONE_MAX = 3


def _parsed(source: str) -> ast.expr:
    return ast.parse(source, mode="eval").body


def _numbered(value: object) -> str | None:
    """Returns an expression for a value like this one, which differs for each `i`."""
    if isinstance(value, str | bytes) and value.isdigit():
        return "str(i)" if isinstance(value, str) else "b'%d' % i"
    if isinstance(value, str):
        return f"{value[:20]!r} + str(i)"
    if isinstance(value, bytes):
        return f"{value[:20]!r} + b'%d' % i"
    if type(value) in (int, float):
        return "i + 1" if isinstance(value, int) else "i + 0.5"
    return None


def _constants(node: ast.AST) -> Iterator[ast.Constant]:
    """Yields the constants that are data, which the keys of a record are not."""
    if isinstance(node, ast.Constant):
        yield node
    elif not isinstance(node, ast.Lambda | ast.JoinedStr):
        for child in node.values if isinstance(node, ast.Dict) else ast.iter_child_nodes(node):
            yield from _constants(child)


def _item(example: ast.AST, kept: Container[object] = ()) -> str:
    sources = {it: _numbered(it.value) for it in _constants(example) if it.value not in kept}
    edits: dict[ast.AST, ast.AST] = {node: _parsed(it) for node, it in sources.items() if it}
    return ast.unparse(syntax.replaced(example, edits))


def _longer_text(text: str, order: str) -> str:
    separator = _SEPARATOR.search(text.strip())
    if not separator:
        return f"({text or 'ab'!r} * {SIZE})[:{SIZE} // {len(text) or 2} * {len(text) or 2}]"
    word = text.strip()[: separator.start()]
    if word.isalnum():
        return f"{separator[0]!r}.join({_numbered(word)} for {order})"
    return f"{separator[0]!r}.join([{text!r}] * ({SIZE} // {len(text)} + 1))"


def _longer(node: ast.AST, order: str) -> str | None:
    """Returns an expression for a longer collection or text, if the node is one."""
    match node:
        case ast.Constant(str(text)):
            return _longer_text(text, order)
        case ast.Constant(bytes(data)):
            return f"{data or b'ab'!r} * ({SIZE} // {len(data) or 2} + 1)"
        case ast.Call(ast.Name("range")):
            return f"range({SIZE})"
        case ast.Dict([*_, ast.expr() as key], [*_, value]):
            return f"{{{_item(key)}: {_item(value)} for {order}}}"
        case ast.Dict([]):
            return f"{{str(i): i for {order}}}"
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            example = max(items, key=lambda it: len(list(_constants(it))), default=ast.Constant(1))
            if isinstance(example, ast.Starred):
                return None
            made = f"[{_item(example)} for {order}]"
            return made if isinstance(node, ast.List) else f"{type(node).__name__.lower()}({made})"
    return None


def _slots(node: ast.AST, goes_inside: bool = False) -> Iterator[ast.AST]:
    """Yields the values that may grow. Those inside a display count only if it is to stay."""
    is_display = isinstance(node, _DISPLAYS) and not isinstance(getattr(node, "ctx", 0), ast.Store)
    if is_display and goes_inside:
        items = node.values if isinstance(node, ast.Dict) else getattr(node, "elts")
        yield from [it for each in items for it in _slots(each) if isinstance(it, _DISPLAYS)][:2]
    elif is_display or isinstance(node, ast.Constant):
        yield node
    elif isinstance(node, ast.Call) and getattr(node.func, "id", "") == "range":
        yield node
    elif not isinstance(node, ast.Lambda | ast.JoinedStr | ast.FunctionDef | ast.ClassDef):
        for child in ast.iter_child_nodes(node):
            yield from _slots(child, goes_inside)


def _is_number(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and type(node.value) is int


def _grown(tree: ast.Module, slots: list[ast.AST], order: str = _ASCENDING) -> str:
    own = {name for it in tree.body for name in syntax.names_assigned(it)}
    own |= {it.name for it in tree.body if isinstance(it, ast.FunctionDef | ast.ClassDef)}
    edits: dict[ast.AST, ast.AST] = {}
    first = [ast.unparse(it) for it in tree.body if isinstance(it, ast.Import | ast.ImportFrom)]
    for slot in slots:
        if _is_number(slot):
            edits[slot] = ast.Name(SIZE)
        elif (source := _longer(slot, order)) and own & syntax.names_read(slot):
            edits[slot] = _parsed(source)
        elif source:
            edits[slot] = ast.Name(name := f"{GROWN}{len(edits) + 1}")
            first.append(f"{name} = {source}")
    rest = [it for it in tree.body if not isinstance(it, ast.Import | ast.ImportFrom)]
    lines = [*first, *(ast.unparse(syntax.replaced(it, edits)) for it in rest)]
    return "\n".join(lines) if edits else ""


def _step_of(statement: ast.stmt, objects: set[str]) -> str | None:
    """Returns what a statement does to one of the script's objects, such as `c.add`."""
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), method))) if name in objects:
            return f"{name}.{method}"
        case ast.Expr(ast.Subscript(ast.Name(name)) | ast.Compare(comparators=[ast.Name(name)])):
            return f"{name}[]" if name in objects else None
        case ast.Assign([ast.Subscript(ast.Name(name))]) if name in objects:
            return f"{name}[]="
    return None


def _repeated(tree: ast.Module, repeats_the_call: bool) -> str:
    """Takes each step that builds an object many times, and gives the object room for that."""
    objects = {name for it in tree.body for name in syntax.names_assigned(it)}
    lines, seen = [], set()
    for statement in tree.body:
        step = _step_of(statement, objects)
        is_call = statement is tree.body[-1]
        if step and (repeats_the_call if is_call else step not in seen):
            seen.add(step)
            lines.append(f"for {_SCRAMBLED}:\n    {_item(statement)}")
        if syntax.names_assigned(statement):
            numbers = filter(_is_number, _slots(statement))
            statement = syntax.replaced(statement, {it: _parsed(f"{SIZE} * 2") for it in numbers})
        lines.append(ast.unparse(statement))
    return "\n".join(lines) if seen else ""


def _root(node: ast.AST) -> str:
    """Returns the name at which a chain of calls, attributes and subscripts begins."""
    while isinstance(node, ast.Expr | ast.Call | ast.Attribute | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


def _is_chained(statement: ast.stmt) -> bool:
    return sum(isinstance(it, ast.Call) for it in ast.walk(statement)) > 1


def _episodes(setup: list[ast.stmt], needed: set[str]) -> Iterator[list[ast.stmt]]:
    """Yields the groups of statements that may add something to a state that outlives them."""
    for at, statement in enumerate(setup):
        match statement:
            case ast.Assign([ast.Name(name)], ast.Call()) if name not in needed:
                later = (it for it in setup[at + 1 :] if isinstance(it, ast.Expr))
                yield [statement, *(it for it in later if name in syntax.names_read(it))]
            case ast.Expr(ast.Call(function, arguments)):
                is_of_local = any(_root(function) in syntax.names_assigned(it) for it in setup)
                is_shared = _root(function) in needed or not is_of_local
                if is_shared and (arguments or _is_chained(statement)):
                    yield [statement]


def _filled(tree: ast.Module, is_numbered: bool) -> str:
    """Repeats one episode of the set-up, such as making a job and tagging it, before the call.

    The values that the call mentions stay as they are, so that it finds all that was added.
    """
    *setup, call = tree.body
    asked = {it.value for it in _constants(call)}

    def shared(episode: list[ast.stmt]) -> int:
        return len(asked & {it.value for each in episode for it in _constants(each)})

    episodes = _episodes(setup, syntax.names_read(call))
    if not (episode := max(episodes, key=lambda it: (shared(it), len(it)), default=None)):
        return ""
    # The same values add something each time only if a new object is made from them.
    if not is_numbered and not (isinstance(episode[0], ast.Assign) or _is_chained(episode[0])):
        return ""
    steps = [_item(it, asked) if is_numbered else ast.unparse(it) for it in episode]
    loop = [f"for {FILLING} in range({SIZE}):", *[f"    i = {FILLING}"] * is_numbered]
    lines = [*map(ast.unparse, setup), *loop, *(f"    {it}" for it in steps), ast.unparse(call)]
    return "\n".join(lines)


def recipes(script: str) -> list[str]:
    """Returns the ways in which a script can grow, the most telling first."""
    tree = ast.parse(script)
    slots = list(_slots(tree))
    numbers = list(filter(_is_number, slots))
    texts = [it for it in slots if isinstance(getattr(it, "value", None), str | bytes)]
    collections = [it for it in slots if not isinstance(it, ast.Constant)]
    inner = [it for it in _slots(tree, goes_inside=True) if it not in slots]
    sized = collections or texts
    found = [
        _filled(tree, is_numbered=False),
        _grown(tree, sized, _SCRAMBLED),
        _repeated(tree, repeats_the_call=True),
        _grown(tree, inner, _SCRAMBLED),
        _grown(tree, sized + numbers),
        _filled(tree, is_numbered=True),
        _repeated(tree, repeats_the_call=False),
        *(_grown(tree, [it]) for it in [*collections, *texts, *numbers][:_ALONE_MAX]),
    ]
    return list(dict.fromkeys(filter(None, found)))


def at(recipe: str, size: int) -> str:
    lines = recipe.split("\n")
    imports = [it for it in lines if it.startswith(("import ", "from "))]
    return "\n".join([*imports, f"{SIZE} = {size}", *(it for it in lines if it not in imports)])


def shape(script: str) -> str:
    """Returns what seeds have in common if they differ only in their data."""
    tree = ast.parse(script)
    kinds = {it: type(getattr(it, "value", it)).__name__ for it in _slots(tree)}
    return ast.unparse(syntax.replaced(tree, {it: ast.Name(kind) for it, kind in kinds.items()}))
