"""Writes the pytest file that would claim a difference: it passes on the new side, and fails on
the old. It asserts only what stays the same from one run to the next."""

import ast
import builtins
import math
import re
import textwrap
from typing import Any

from reflex_cell.evidence.behaviour.differences import Difference
from reflex_cell.evidence.calls import descriptions, literals
from reflex_cell.evidence.calls.answers import SLEEP
from reflex_cell.evidence.calls.descriptions import Steps, tag_of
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
    "time.monotonic()": "import time",
}
_WRITTEN_FILES = [
    "paths = [it.relative_to(tmp_path) for it in tmp_path.rglob('*') if it.is_file()]",
    "written_files = {str(it): it.read_text('utf-8', 'replace') for it in paths}",
]
_FIXTURES = {"printed": "capsys", "written_files": "monkeypatch, tmp_path"}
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


def _is_plain(node: Any) -> bool:
    return 0 < len(_literal(node) or "") <= _LITERAL_MAX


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
            key = descriptions.show(which)
            expression = f"next(v for k, v in {expression}.items() if repr(k) == {key!r})"
        else:
            expression += f"[{_literal(which)}]"
    return expression


def _claim(value: str, old: Any, new: Any, count: int) -> str | None:
    """Returns a condition that holds of the new value, and not of the old."""
    tag, literal = tag_of(new), _literal(new)
    if _is_plain(new):
        return f"{value} is {literal}" if new is None else f"{value} == {literal}"
    if isinstance(new, float) and math.isnan(new):
        return f"repr({value}) == 'nan'"
    if tag == "value" and not new[2].startswith("<") and _literal(new[2]):
        return f"repr({value}) == {new[2]!r}"
    if tag == "callable":
        return f"callable({value})"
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


def _of_ending(source: str, difference: Difference) -> list[str] | None:
    """Returns the lines for a difference in whether the call raises, or in when it does."""
    new, mismatch = difference.new, difference.mismatch
    result: Any = new.parts.get("result")
    tag = tag_of(result) if tag_of(result).endswith("iterator") else ""
    if new.classes:
        is_sooner = not mismatch.steps and tag and tag_of(mismatch.old) == tag
        if mismatch.part and not (is_sooner and mismatch.old[1] > result[1]):
            return None
        return _raising([_drawn(source, tag, result[1] + 1) if tag else source], difference)
    if mismatch.part:
        return None
    # The old side raises, so it fails whatever is asserted.
    source, result = (_drawn(source, tag), ["list", *result[1:]]) if tag else (source, result)
    claim = _is_plain(result) and _claim("result", None, result, DRAWN_MAX)
    return [f"result = {source}", f"assert {claim}"] if claim else [source]


def _of_value(source: str, difference: Difference) -> list[str] | None:
    new, mismatch = difference.new, difference.mismatch
    result: Any = new.parts.get("result")
    # To draw more than an iterator gave would meet its exception.
    count = result[1] if new.classes and tag_of(result).endswith("iterator") else DRAWN_MAX
    value = "capsys.readouterr().out" if mismatch.part == "printed" else mismatch.part
    if _is_plain(new.parts[mismatch.part]):
        claim = _claim(value, None, new.parts[mismatch.part], count)
    else:
        inner = path_of(value, mismatch.steps, count)
        claim = _claim(inner, mismatch.old, mismatch.new, DRAWN_MAX if mismatch.steps else count)
    if mismatch.part == "result":
        source = f"result = {source}"
    elif tag_of(result).endswith("iterator"):
        source = _drawn(source, tag_of(result))
    lines = _raising([source], difference) if new.classes and result is None else [source]
    lines += _WRITTEN_FILES * (mismatch.part == "written_files")
    return [*lines, f"assert {claim}"] if claim else None


def _body(setup: list[str], call: ast.stmt, difference: Difference) -> list[str] | None:
    old, new = difference.old, difference.new
    is_call = isinstance(call, ast.Expr)
    if new.kind == "unbuilt" or (new.classes and not is_call):
        return _raising([*setup, ast.unparse(call)], difference)
    if is_call and difference.mismatch.part.startswith(("argument_", "receiver")):
        setup = setup + list(map(ast.unparse, scripts.name_arguments(getattr(call, "value"))))
    source = ast.unparse(call)
    if not is_call and not difference.mismatch.part:
        return [*setup, source]
    if old.is_awaited != new.is_awaited and not (old.classes or new.classes):
        return [*setup, f"assert {'not ' * old.is_awaited}inspect.isawaitable({source})"]
    source = f"asyncio.run(wait_for({source}))" if new.is_awaited else source
    if difference.mismatch.part == SLEEP:
        tag = tag_of(new.parts.get("result"))
        source = _drawn(source, tag) if tag.endswith("iterator") else source
        claim = f"assert time.monotonic() - start < {old.slept_s:g}"
        return [*setup, "start = time.monotonic()", source, claim]
    lines = _of_ending(source, difference) or _of_value(source, difference)
    return lines and setup + lines


def write(difference: Difference, name: str) -> str | None:
    """There is none for a hang or a crash, or for a value that no assertion can pin down."""
    new = difference.new
    if new.kind not in ("returned", "refused", "raised", "unbuilt"):
        return None
    *statements, call = ast.parse(difference.script).body
    # An import stays in the test if it is what fails. Otherwise the file opens with it.
    failing = statements[new.step : new.step + 1] if new.kind == "unbuilt" else []
    imports = [it for it in statements if literals.is_import(it) and it not in failing]
    setup = [ast.unparse(it) for it in statements if it not in imports]
    if not (body := _body(setup, call, difference)):
        return None
    if difference.mismatch.part == "written_files":
        body.insert(0, "monkeypatch.chdir(tmp_path)")
    text = textwrap.indent("\n".join(body), "    ")
    head = [line for word, line in _IMPORTS.items() if word in text]
    head += map(ast.unparse, imports)
    helpers = [source for word, source in _HELPERS.items() if f"asyncio.run({word}" in text]
    words = "_".join(re.findall(r"[0-9a-z]+", name.lower()))
    fixtures = _FIXTURES.get(difference.mismatch.part, "")
    test = f"def test_{words}_has_changed({fixtures}):\n{text}"
    return "\n\n\n".join(filter(None, ["\n".join(dict.fromkeys(head)), *helpers, test])) + "\n"
