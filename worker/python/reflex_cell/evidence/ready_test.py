"""Writes the pytest file that would claim a difference: it passes on the new side, and fails on
the old. It asserts only what stays the same from one run to the next."""

import ast
import builtins
import math
import re
import textwrap
from typing import Any

from reflex_cell.evidence import descriptions, literals
from reflex_cell.evidence.descriptions import Steps, tag_of
from reflex_cell.evidence.differences import Difference
from reflex_probe import scripts
from reflex_probe.description import DRAWN_MAX

_LITERAL_MAX = 300
_MASKS = ("<top>", "<scratch>", " at 0x")
_CLASSES = {"set": "(set, frozenset)", "list": "list", "tuple": "tuple", "dict": "dict"}
_IMPORTS = {
    "asyncio.": "import asyncio",
    "inspect.": "import inspect",
    "itertools.": "import itertools",
    "pytest.": "import pytest",
}
_HELPERS = {
    "wait_for(": "async def wait_for(awaitable):\n    return await awaitable",
    "draw(": """async def draw(source, count):
    items = []
    async for item in source:
        items.append(item)
        if len(items) == count:
            break
    return items""",
}


def _literal(node: Any) -> str | None:
    """Returns source for a description that says all there is to say about a plain value."""
    tag = tag_of(node)
    if not tag:
        is_masked = isinstance(node, str) and any(it in node for it in _MASKS)
        return None if is_masked or node != node else literals.write(node)
    if tag == "value" and node[1] == "bytes" and re.fullmatch(r"b'([^'\\\n]|\\.)*'", node[2]):
        return str(node[2])
    if tag not in _CLASSES or node[1] != len(node[2]):
        return None
    inner = [it for pair in node[2] for it in pair[2]] if tag == "dict" else node[2]
    items = [it for it in map(_literal, inner) if it]
    if len(items) < len(inner) or (tag == "set" and "set" in map(tag_of, inner)):
        return None
    if tag == "dict":
        items = list(map(": ".join, zip(items[::2], items[1::2])))
    text = ", ".join(sorted(items) if tag == "set" else items)
    if tag == "tuple":
        return f"({text}{',' * (len(items) == 1)})"
    return f"[{text}]" if tag == "list" else f"{{{text}}}" if text or tag == "dict" else "set()"


def _drawn(expression: str, tag: str, count: int = DRAWN_MAX) -> str:
    if tag == "async iterator":
        return f"asyncio.run(draw({expression}, {count}))"
    return f"list(itertools.islice({expression}, {count}))"


def path_of(expression: str, steps: Steps, count: int = DRAWN_MAX) -> str:
    """Returns the expression that leads into a value. `count` items are drawn from the first."""
    for place, (how, which) in enumerate(steps):
        if how == "drawn":
            expression = _drawn(expression, which, DRAWN_MAX if place else count)
        elif how == "view" and which[0] == ".":
            expression += which
        elif how == "view":
            expression = _drawn(expression, "") if which == "list" else f"{which}({expression})"
        elif how == "key" and not _literal(which):
            expression = f"next(v for k, v in {expression}.items() if repr(k) == {descriptions.show(which)!r})"
        else:
            expression += f"[{_literal(which)}]"
    return expression


def _claim(value: str, old: Any, new: Any, count: int) -> str | None:
    """Returns a condition that holds of the new value, and not of the old."""
    tag, literal = tag_of(new), _literal(new)
    if literal and len(literal) <= _LITERAL_MAX:
        return f"{value} is {literal}" if new is None else f"{value} == {literal}"
    if isinstance(new, float) and math.isnan(new):
        return f"repr({value}) == 'nan'"
    if tag == "value" and not new[2].startswith("<") and _literal(new[2]):
        return f"repr({value}) == {new[2]!r}"
    if tag == "callable":
        return f"inspect.isroutine({value}) or callable({value})"
    if tag.endswith("iterator"):
        if tag != tag_of(old):
            return f"hasattr({value}, '__{'a' * (tag != 'iterator')}next__')"
        value, new = _drawn(value, tag, count), ["list", *new[1:]]
        return _claim(value, ["list", *old[1:]], new, DRAWN_MAX)
    if tag in _CLASSES and tag != tag_of(old) and tag_of(old) != "bag":
        return f"isinstance({value}, {_CLASSES[tag]})"
    if tag in (*_CLASSES, "bag") and new[1] != old[1]:
        return f"len({value}) == {new[1]}"
    if tag in ("object", "value") and (tag_of(old) != tag or old[1] != new[1]):
        return f"type({value}).__name__ == {new[1]!r}"
    if tag == "object":
        lost = next(it for it in old[2] if it[0] == "." and it not in new[2])
        return f"not hasattr({value}, {lost.strip('.()')!r})"
    if literal:
        return f"{value} == {literal}"
    before = _literal(old)
    return before and f"{value} != {before}"


def _raising(body: list[str], difference: Difference) -> list[str]:
    names = [name for _, name in difference.new.classes]
    builtin = next((it for module, it in difference.new.classes if module == "builtins"), "")
    builtin = builtin if isinstance(getattr(builtins, builtin, None), type) else "BaseException"
    block = textwrap.indent("\n".join(body), "    ")
    if builtin == names[0] and all(it != builtin for _, it in difference.old.classes):
        return [f"with pytest.raises({builtin}):", block]
    check = f"assert caught.type.__qualname__ == {names[0]!r}"
    return [f"with pytest.raises({builtin}) as caught:", block, check]


def _body(setup: list[str], call: ast.stmt, difference: Difference) -> list[str] | None:
    old, new, mismatch = difference.old, difference.new, difference.mismatch
    if mismatch.part.startswith(("argument_", "receiver")) and isinstance(call, ast.Expr):
        named = scripts.name_arguments(call.value)
        setup = setup + [ast.unparse(it) for it in named]
    source = ast.unparse(call)
    if not isinstance(call, ast.Expr):
        setup, source = [*setup, source], "None"
    if new.kind == "unbuilt" or (new.classes and not isinstance(call, ast.Expr)):
        return _raising(setup, difference)
    if old.is_awaited != new.is_awaited and not (old.classes or new.classes):
        return [*setup, f"assert {'not ' * old.is_awaited}inspect.isawaitable({source})"]
    source = f"asyncio.run(wait_for({source}))" if new.is_awaited else source
    result = new.parts.get("result")
    is_drawn = tag_of(result).endswith("iterator")
    count = result[1] if is_drawn and new.classes else DRAWN_MAX  # type: ignore[index]
    is_short = mismatch.part == "result" and not mismatch.steps and tag_of(mismatch.old) == tag_of(result)
    if new.classes and (not mismatch.part or (is_short and mismatch.old[1] > count)):
        return [*setup, *_raising([_drawn(source, tag_of(result), count + 1) if is_drawn else source], difference)]
    if not mismatch.part:  # The old side raised, and so it fails at the call.
        claim = _claim("result", None, ["list", *result[1:]] if is_drawn else result, count)  # type: ignore[index]
        source = _drawn(source, tag_of(result)) if is_drawn else source
        is_plain = claim and " == " in claim or result is None
        return [*setup, f"result = {source}", f"assert {claim}"] if is_plain else [*setup, source]
    if mismatch.part != "result" and is_drawn:
        source = _drawn(source, tag_of(result))
    value = "capsys.readouterr().out" if mismatch.part == "printed" else mismatch.part
    whole = _literal(new.parts[mismatch.part])
    if whole and len(whole) <= _LITERAL_MAX:
        claim = _claim(value, None, new.parts[mismatch.part], count)
    else:
        inner = path_of(value, mismatch.steps, count)
        claim = _claim(inner, mismatch.old, mismatch.new, DRAWN_MAX if mismatch.steps else count)
    step = f"result = {source}" if mismatch.part == "result" else source
    return [*setup, step, f"assert {claim}"] if claim else None


def write(difference: Difference, name: str) -> str | None:
    """There is none for a hang or a crash, or for a value that no assertion can pin down."""
    new = difference.new
    if new.kind not in ("returned", "refused", "raised", "unbuilt"):
        return None
    *statements, call = ast.parse(difference.script).body
    # An import stays in the test if it is what fails. Otherwise the file opens with it.
    failing = statements[new.step : new.step + 1] if new.kind == "unbuilt" else []
    imports = [it for it in statements if isinstance(it, ast.Import | ast.ImportFrom) and it not in failing]
    setup = [ast.unparse(it) for it in statements if it not in imports]
    if not (body := _body(setup, call, difference)):
        return None
    text = textwrap.indent("\n".join(body), "    ")
    fixtures = "capsys" * (difference.mismatch.part == "printed")
    head = [line for word, line in _IMPORTS.items() if word in text] + list(map(ast.unparse, imports))
    helpers = [source for word, source in _HELPERS.items() if f"asyncio.run({word}" in text]
    test = f"def test_{re.sub(r'[^0-9a-z]+', '_', name.lower()).strip('_')}_has_changed({fixtures}):\n{text}"
    return "\n\n\n".join(filter(None, ["\n".join(dict.fromkeys(head)), *helpers, test])) + "\n"
